//! What scripts keep on the screen.

use std::collections::BTreeMap;

use ratatui::text::Line as Drawn;

use crate::{
    chat::Owner,
    config::Dirs,
    tui::{kit::Page, text},
    ui::{Line, Role, Slot},
};

/// The most rows of one widget or footer, and of one script's error.
const WIDGET_ROWS: usize = 12;
const PIN_ROWS: usize = 4;

#[derive(Default)]
pub struct Slots {
    /// In the order in which they were first filled.
    filled: Vec<(Owner, Slot, Vec<Line>)>,
    pins: BTreeMap<Owner, String>,
    /// What the transcript was last given as its header.
    pub header: Vec<Line>,
}

impl Slots {
    pub fn place(&mut self, owner: Owner, slot: Slot, lines: Option<Vec<Line>>) {
        // A widget that changes sides is still the same widget.
        let same = |other: &Slot| match (other, &slot) {
            (Slot::Widget { key: other, .. }, Slot::Widget { key, .. }) => other == key,
            _ => *other == slot,
        };
        match (self.filled.iter().position(|(by, other, _)| *by == owner && same(other)), lines) {
            (Some(at), Some(lines)) => self.filled[at] = (owner, slot, lines),
            (None, Some(lines)) => self.filled.push((owner, slot, lines)),
            (Some(at), None) => drop(self.filled.remove(at)),
            (None, None) => {}
        }
    }

    pub fn clear(&mut self, owner: &Owner) {
        self.filled.retain(|(by, ..)| by != owner);
    }

    pub fn pin(&mut self, owner: Owner, error: Option<String>) {
        match error {
            Some(error) => self.pins.insert(owner, error),
            None => self.pins.remove(&owner),
        };
    }

    /// Of several headers, footers or titles, the newest.
    pub fn get(&self, slot: &Slot) -> Option<&[Line]> {
        self.filled.iter().rfind(|(_, other, _)| other == slot).map(|(.., lines)| lines.as_slice())
    }

    pub fn draw_widgets(&self, page: &mut Page, side_below: bool) {
        for (_, slot, lines) in &self.filled {
            if matches!(slot, Slot::Widget { below, .. } if *below == side_below) {
                draw_some(page, lines);
            }
        }
    }

    /// False if no script has a footer.
    pub fn draw_footer(&self, page: &mut Page) -> bool {
        self.get(&Slot::Footer).inspect(|lines| draw_some(page, lines)).is_some()
    }

    /// On one line, in the order of their keys.
    pub fn draw_statuses(&self, page: &mut Page) {
        let mut statuses: Vec<_> = self.filled.iter().filter(|(_, slot, _)| matches!(slot, Slot::Status(_))).collect();
        statuses.sort_by_key(|(_, slot, _)| slot);
        let mut spans = Vec::new();
        for line in statuses.iter().flat_map(|(.., lines)| lines).filter(|line| !line.plain().is_empty()) {
            spans.extend((!spans.is_empty()).then(|| page.span(" · ", Role::Dim)));
            spans.extend(text::styled(line, page.theme, 0).spans);
        }
        if !spans.is_empty() {
            page.push(Drawn::from(spans));
        }
    }

    pub fn draw_pins(&self, page: &mut Page, dirs: &Dirs) {
        for (owner, error) in &self.pins {
            let named = if error.contains(owner.name()) { error.clone() } else { format!("{}: {error}", owner.name()) };
            let named = dirs.shorten_within(&named);
            let rows = text::lines(&named, page.theme.fg(Role::Error), page.width.saturating_sub(2));
            for (at, mut row) in rows.into_iter().take(PIN_ROWS.min(page.room())).enumerate() {
                row.spans.insert(0, page.span(if at == 0 { "✗ " } else { "  " }, Role::Error));
                page.push(row);
            }
        }
    }
}

fn draw_some(page: &mut Page, lines: &[Line]) {
    let room = page.room().min(WIDGET_ROWS);
    let shown = if lines.len() > room { room.saturating_sub(1) } else { lines.len() };
    page.styled(&lines[..shown]);
    if shown < lines.len() && room > 0 {
        page.push(page.span(format!("… {} more lines", lines.len() - shown), Role::Dim));
    }
}
