//! One frame. From the bottom: the footer, widgets, the editor or a panel between two rules, what waits, and in the
//! rest the transcript. Each part takes what it needs of the rows that the parts more needed than it have left.

use std::time::Instant;

use ratatui::{
    buffer::Buffer,
    layout::{Margin, Position, Rect},
    style::Style,
    text::{Line, Span},
    widgets::{Block, BorderType, Clear, Widget},
};

use super::{App, layers::Open, status::TICK};
use crate::{
    session::one_line,
    tui::{
        kit::{Action, Page, Placement, rule},
        text,
    },
    ui::Role,
};

/// The rows that the transcript keeps, in a window high enough for them.
const TRANSCRIPT_ROWS: u16 = 3;
const WAITING_ROWS: usize = 5;

impl App {
    pub(super) fn draw(&mut self) {
        (self.last_frame, self.next_frame) = (Instant::now(), None);
        if !self.terminal.is_ours() {
            return;
        }
        let mut cells = self.terminal.take_cells();
        let open: Vec<_> = self.layers.all().collect();
        let base = open.iter().rposition(|open| !matches!(open.placement, Placement::Floating { .. }));
        let mut cursor = match base.map(|at| &open[at]) {
            Some(full) if full.placement == Placement::Full => self.draw_full(full, &mut cells),
            panel => self.draw_main(panel, &mut cells),
        };
        for floating in &open[base.map_or(0, |at| at + 1)..] {
            cursor = self.draw_floating(floating, &mut cells);
        }
        let shows_progress = self.env.agent.config().settings.terminal.show_terminal_progress;
        self.terminal.set_progress(shows_progress && self.status.is_working() && open.is_empty());
        let escapes = self.transcript.escapes(&cells);
        if self.terminal.present(cells, cursor, &escapes).is_err() {
            self.quit();
        }

        let spins = open.last().map_or(self.status.is_working(), |top| self.status.has_job_since(top.since));
        if spins || self.transcript.is_animating() {
            self.redraw_at(self.last_frame + TICK);
        }
        if let Some((_, until)) = self.status.remark() {
            self.redraw_at(until);
        }
    }

    fn page(&self, width: u16, height: u16) -> Page<'_> {
        Page::new(&self.theme, &self.keys, width.into(), height.into())
    }

    fn draw_main(&mut self, panel: Option<&Open>, cells: &mut Buffer) -> Option<Position> {
        let mut rest = cells.area;
        let config = self.env.agent.config();
        // The editor's row and its rules come before all else.
        let mut footer = self.page(rest.width, rest.height.saturating_sub(3).min(rest.height / 3));
        if !self.slots.draw_footer(&mut footer) {
            self.footer.draw(&mut footer);
        }
        self.slots.draw_statuses(&mut footer);
        if panel.is_none() {
            footer.paint(take_bottom(&mut rest, footer.rows()), cells);
            let mut below = self.page(rest.width, rest.height / 4);
            self.slots.draw_widgets(&mut below, true);
            below.paint(take_bottom(&mut rest, below.rows()), cells);
        } else if rest.height >= 16 {
            footer.paint(take_bottom(&mut rest, footer.rows()), cells);
        }

        let cursor = match panel {
            Some(panel) => self.draw_panel(panel, &mut rest, cells),
            None => self.draw_editor(config.settings.editor_padding_x, &mut rest, cells),
        };
        let over = rest;
        let mut above = self.page(rest.width, rest.height.saturating_sub(TRANSCRIPT_ROWS).min(rest.height * 2 / 3));
        self.slots.draw_pins(&mut above, &config.dirs);
        self.draw_waiting(&mut above);
        self.slots.draw_widgets(&mut above, false);
        above.paint(take_bottom(&mut rest, above.rows()), cells);

        // A blank row parts the conversation from all this.
        let gap = rest.height > 2 * TRANSCRIPT_ROWS;
        take_bottom(&mut rest, gap.into());
        let in_search = self.transcript.draw(rest, cells, &self.theme, &self.keys);
        if panel.is_none() {
            self.draw_menu(config.settings.autocomplete_max_visible, over, cells);
        }
        if panel.is_none() && self.transcript.is_searching() { in_search } else { cursor }
    }

    fn draw_editor(&mut self, padding: u16, rest: &mut Rect, cells: &mut Buffer) -> Option<Position> {
        let padding = padding.min(rest.width / 4);
        let rows = (cells.area.height * 3 / 10).max(5).min(rest.height.saturating_sub(2)).max(1);
        let mut page = Page::new(&self.theme, &self.keys, (rest.width - 2 * padding).into(), rows.into());
        let hidden = self.editor.draw(&mut page, "", rows.into());
        let (style, mode) = match () {
            _ if self.editor.starts_with("!!") => (self.theme.fg(Role::BashMode), "shell, hidden from the model"),
            _ if self.editor.starts_with("!") => (self.theme.fg(Role::BashMode), "shell"),
            _ => (self.theme.thinking(self.footer.thinking), ""),
        };
        let remark = self.status.remark().map_or("", |(remark, _)| remark);
        // Under an overlay the spinner would stand still, and Esc would not do what it says.
        let status = if self.layers.top().is_none() { self.status.line(&page) } else { Line::default() };
        let top = rule(status, page.span(remark, Role::Accent).into(), style, rest.width.into());
        let corner = page.span(hidden.to_string(), Role::Muted).into();
        let bottom = rule(Span::styled(mode, style).into(), corner, style, rest.width.into());
        self.editor_area = between(&top, page.rows(), &bottom, rest, cells).inner(Margin::new(padding, 0));
        page.paint(self.editor_area, cells)
    }

    fn draw_panel(&mut self, panel: &Open, rest: &mut Rect, cells: &mut Buffer) -> Option<Position> {
        let kept = if rest.height > 16 { TRANSCRIPT_ROWS } else { 0 };
        let mut page = self.page(rest.width.saturating_sub(2), rest.height.saturating_sub(2 + kept).max(1));
        panel.layer.lock().draw(&mut page);
        let (top, bottom) = (self.title_rule(&page, rest.width), self.job_rule(panel, &page, rest.width));
        let area = between(&top, page.rows(), &bottom, rest, cells).inner(Margin::new(1, 0));
        let cursor = page.paint(area, cells);
        self.layers.area = area;
        cursor
    }

    fn draw_full(&mut self, full: &Open, cells: &mut Buffer) -> Option<Position> {
        let mut rest = cells.area;
        let noted = self.status.has_job_since(full.since) || self.status.remark().is_some();
        let foot = take_bottom(&mut rest, noted.into());
        // What the screen shows may come from the last good version of a script.
        let mut pins = self.page(rest.width, rest.height / 4);
        self.slots.draw_pins(&mut pins, &self.env.agent.config().dirs);
        pins.paint(take_bottom(&mut rest, pins.rows()), cells);
        let area = Rect { y: 1, height: rest.height.saturating_sub(1), ..rest }.inner(Margin::new(1, 0));
        let mut page = self.page(area.width, area.height);
        full.layer.lock().draw(&mut page);
        text::draw(&self.title_rule(&page, rest.width), rest, cells);
        text::draw(&self.job_rule(full, &page, rest.width), foot, cells);
        let cursor = page.paint(area, cells);
        self.layers.area = area;
        cursor
    }

    fn draw_floating(&mut self, floating: &Open, cells: &mut Buffer) -> Option<Position> {
        let (Placement::Floating { width, height }, all) = (floating.placement, cells.area) else { return None };
        let outer = |inner: Option<u16>, most: u16| inner.map_or(most, |inner| inner.saturating_add(2).min(most));
        let (width, height) = (outer(width, all.width), outer(height, all.height));
        let frame = Rect::new((all.width - width) / 2, (all.height - height) / 2, width, height);
        let area = frame.inner(Margin::new(1, 1));
        let mut page = self.page(area.width, area.height);
        floating.layer.lock().draw(&mut page);
        Clear.render(frame, cells);
        // A wide character that begins just before the box would hide its edge.
        for y in (frame.top()..frame.bottom()).filter(|_| frame.x > 0) {
            if text::width(cells[(frame.x - 1, y)].symbol()) > 1 {
                cells[(frame.x - 1, y)].set_symbol(" ");
            }
        }
        let border = Block::bordered().border_type(BorderType::Rounded).border_style(self.theme.fg(Role::Border));
        border.render(frame, cells);
        let top = Rect { x: area.x, width: area.width, height: 1, ..frame };
        Clear.render(top, cells);
        text::draw(&self.title_rule(&page, area.width), top, cells);
        let cursor = page.paint(area, cells);
        self.layers.area = area;
        cursor
    }

    /// The menu lies over the rows above the editor, so that nothing moves as it opens and narrows.
    fn draw_menu(&mut self, rows: u16, mut over: Rect, cells: &mut Buffer) {
        let rows = rows.max(1).min(over.height.saturating_sub(1));
        let mut page = Page::new(&self.theme, &self.keys, over.width.saturating_sub(1).into(), rows.into());
        self.menu.draw(&mut page);
        let area = take_bottom(&mut over, page.rows());
        self.menu_area = area;
        if area.height > 0 {
            let top = take_bottom(&mut over, 1);
            Clear.render(area.union(top), cells);
            let (hint, corner) = (page.span(&page.title, Role::Dim), page.span(&page.corner, Role::Dim));
            let style = self.theme.fg(Role::BorderMuted);
            text::draw(&rule(hint.into(), corner.into(), style, top.width.into()), top, cells);
            page.paint(area, cells);
        }
    }

    fn draw_waiting(&self, page: &mut Page) {
        let queued = self.queued.iter().map(|(kind, text)| (*kind, text.as_str()));
        let waiting: Vec<_> = queued.chain(self.outbox.waiting().map(|text| ("waiting", text))).collect();
        let shown = waiting.len().min(WAITING_ROWS).min(page.room());
        for (at, (kind, text)) in waiting.iter().take(shown).enumerate() {
            let (key, more) = (self.keys.label(Action::Dequeue), waiting.len() - shown);
            let note = match at + 1 == shown {
                true if more > 0 => format!("and {more} more "),
                true if !key.is_empty() => format!("{key} to edit "),
                _ => String::new(),
            };
            let text = one_line(text);
            let left = vec![page.span(format!(" ↳ {kind}: "), Role::Dim), page.span(text, Role::Muted)];
            page.push(page.spread(left, page.span(note, Role::Dim)));
        }
    }

    fn title_rule(&self, page: &Page, width: u16) -> Line<'static> {
        let title = Span::styled(page.title.clone(), self.theme.fg(Role::Accent).patch(Style::new().bold()));
        rule(title.into(), page.span(&page.corner, Role::Muted).into(), self.theme.fg(Role::Border), width.into())
    }

    /// The rule below a screen, which tells of work that the screen began.
    fn job_rule(&self, open: &Open, page: &Page, width: u16) -> Line<'static> {
        let job = if self.status.has_job_since(open.since) { self.status.line(page) } else { Line::default() };
        let remark = page.span(self.status.remark().map_or("", |(remark, _)| remark), Role::Accent);
        rule(job, remark.into(), self.theme.fg(Role::Border), width.into())
    }
}

fn take_bottom(rest: &mut Rect, rows: u16) -> Rect {
    let height = rows.min(rest.height);
    rest.height -= height;
    Rect { y: rest.bottom(), height, ..*rest }
}

/// Takes `rows` and a rule on each side of them off the bottom, and gives the rows. The rules give way first.
fn between(top: &Line, rows: u16, bottom: &Line, rest: &mut Rect, cells: &mut Buffer) -> Rect {
    text::draw(bottom, take_bottom(rest, (rest.height >= rows + 2).into()), cells);
    let inner = take_bottom(rest, rows);
    text::draw(top, take_bottom(rest, 1), cells);
    inner
}
