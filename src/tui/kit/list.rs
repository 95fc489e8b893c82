//! A list with one row chosen. Only the rows in view are built.

use crossterm::event::MouseEventKind;
use ratatui::text::{Line, Span};

use super::{Page, Press};
use crate::{tui::text, ui::Role};

/// The least width at which a row has both its detail and its note.
const THREE_COLUMNS: usize = 48;

/// The usual row: a label, a quieter detail in a second column, and a note at the right edge.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub label: String,
    pub detail: String,
    pub note: String,
    /// Shown below the list while the row is chosen.
    pub about: String,
    /// `Some` gives the row a place for a tick.
    pub ticked: Option<bool>,
}

impl Row {
    pub fn new(label: impl Into<String>) -> Self {
        Self { label: label.into(), ..Self::default() }
    }

    pub fn detail(self, detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..self }
    }

    pub fn note(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }

    pub fn about(self, about: impl Into<String>) -> Self {
        Self { about: about.into(), ..self }
    }

    pub fn ticked(self, ticked: bool) -> Self {
        Self { ticked: Some(ticked), ..self }
    }

    /// The width of the first column in a list of these rows.
    pub fn column<'a>(rows: impl Iterator<Item = &'a Self>) -> usize {
        rows.filter(|row| !row.detail.is_empty()).map(|row| text::width(&row.label)).max().unwrap_or(0)
    }

    pub fn line(&self, page: &Page, column: usize) -> Line<'static> {
        let tick = self.ticked.map_or("", |ticked| if ticked { "✓ " } else { "  " });
        let label = text::clean(&self.label).into_owned();
        let gap = " ".repeat(column.min(page.width / 2).saturating_sub(text::width(&label)) + 2);
        let mut left = vec![page.span(tick, Role::Success), Span::raw(label)];
        if !self.detail.is_empty() {
            left.push(page.span(gap + self.detail.as_str(), Role::Muted));
        }
        let crowded = page.width < THREE_COLUMNS && !self.detail.is_empty();
        page.spread(left, page.span(if crowded { "" } else { &self.note }, Role::Dim))
    }
}

#[derive(Default)]
pub struct List {
    pub selected: usize,
    top: usize,
    /// Where on the page it was last drawn.
    drawn: std::ops::Range<usize>,
}

impl List {
    /// Moves among `len` rows by key, wheel or click. False if the press means nothing here.
    pub fn press(&mut self, press: &Press, len: usize) -> bool {
        let click = press.mouse().filter(|mouse| matches!(mouse.kind, MouseEventKind::Down(_)));
        let last = len.saturating_sub(1);
        self.selected = match (press.rows(self.drawn.len()), click.map(|mouse| usize::from(mouse.row))) {
            // The arrows go round; the wheel and the page keys stop at the ends.
            (Some(-1), _) if press.mouse().is_none() && self.selected == 0 => last,
            (Some(1), _) if press.mouse().is_none() && self.selected >= last => 0,
            (Some(rows), _) => self.selected.saturating_add_signed(rows).min(last),
            (_, Some(row)) if self.drawn.contains(&row) => (self.top + row - self.drawn.start).min(last),
            _ => return false,
        };
        true
    }

    /// Draws at most `rows` of `len` rows. `line` gets a page as wide as is left beside the pointer.
    pub fn draw(
        &mut self,
        page: &mut Page,
        len: usize,
        rows: usize,
        mut line: impl FnMut(&Page, usize) -> Line<'static>,
    ) {
        let rows = rows.max(1).min(len);
        self.selected = self.selected.min(len.saturating_sub(1));
        // Where there is room, a row beyond the chosen one stays in view.
        let margin = usize::from(rows > 4);
        let lowest = (self.selected + margin + 1).saturating_sub(rows.max(1));
        self.top = self.top.min(self.selected.saturating_sub(margin)).max(lowest).min(len - rows);
        self.drawn = page.next_row()..page.next_row() + rows;
        let inner = Page::new(page.theme, page.keys, page.width.saturating_sub(2), 1);
        for at in self.top..self.top + rows {
            let mut line = line(&inner, at);
            if at == self.selected {
                let accent = page.theme.fg(Role::Accent).bold();
                line.spans
                    .iter_mut()
                    .filter(|span| span.style == Default::default())
                    .for_each(|span| span.style = accent);
            }
            line.spans.insert(0, page.span(if at == self.selected { "→ " } else { "  " }, Role::Accent));
            page.push(line);
        }
        if len > rows {
            page.corner = format!("{}/{len}", self.selected + 1);
        }
    }
}
