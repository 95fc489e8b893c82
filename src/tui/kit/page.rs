//! The lines that a screen draws.

use ratatui::{
    buffer::Buffer,
    layout::{Position, Rect},
    style::Style,
    text::{Line, Span},
};

use crate::{
    tui::{
        keys::{Action, Keymap},
        text,
        theme::Theme,
    },
    ui::{self, Role},
};

/// Filled from the top. All that is put on it is cleaned and cut to the width.
pub struct Page<'a> {
    pub theme: &'a Theme,
    pub keys: &'a Keymap,
    pub width: usize,
    /// The most rows that it may take.
    pub height: usize,
    /// For the ends of the rule above it.
    pub title: String,
    pub corner: String,
    lines: Vec<Line<'static>>,
    foot: Vec<Line<'static>>,
    cursor: Option<(usize, usize)>,
}

impl<'a> Page<'a> {
    pub fn new(theme: &'a Theme, keys: &'a Keymap, width: usize, height: usize) -> Self {
        let (title, corner, lines, foot) = Default::default();
        Self { theme, keys, width, height, title, corner, lines, foot, cursor: None }
    }

    pub fn span(&self, text: impl Into<String>, role: Role) -> Span<'static> {
        Span::styled(text.into(), self.theme.fg(role))
    }

    pub fn push(&mut self, line: impl Into<Line<'static>>) {
        self.lines.push(text::truncate(line.into(), self.width));
    }

    pub fn blank(&mut self) {
        self.lines.push(Line::default());
    }

    /// Text of any number of lines, wrapped.
    pub fn paragraph(&mut self, text: &str, role: Role) {
        self.lines.extend(text::lines(text, self.theme.fg(role), self.width));
    }

    /// A script's lines, as many as there is room for.
    pub fn styled(&mut self, lines: &[ui::Line]) {
        lines.iter().take(self.room()).for_each(|line| self.push(text::styled(line, self.theme, self.width)));
    }

    /// One line of the page's width, with `right` at its end. Where both do not fit, `left` is cut.
    pub fn spread(&self, left: impl Into<Line<'static>>, right: impl Into<Line<'static>>) -> Line<'static> {
        let right = text::truncate(right.into(), self.width * 2 / 3);
        let room = self.width.saturating_sub(text::line_width(&right));
        let mut line = text::truncate(left.into(), room.saturating_sub(if right.width() > 0 { 2 } else { 0 }));
        line.spans.push(Span::raw(" ".repeat(room.saturating_sub(text::line_width(&line)))));
        line.spans.extend(right.spans);
        line
    }

    /// Key hints, which go at the bottom. Give them first, so that [`Self::room`] allows for them.
    pub fn hints(&mut self, hints: &[(Action, &str)]) {
        let mut rows = vec![Line::default()];
        for (action, what) in hints {
            let key = self.keys.label(*action);
            let Some(row) = rows.last_mut().filter(|_| !key.is_empty() && !what.is_empty()) else { continue };
            let hint = [self.span(key, Role::Muted), self.span(format!(" {what}"), Role::Dim)];
            if row.spans.is_empty() {
                row.spans.extend(hint);
            } else if row.width() + 3 + hint.iter().map(Span::width).sum::<usize>() <= self.width {
                row.spans.extend([self.span(" · ", Role::Dim)].into_iter().chain(hint));
            } else {
                rows.push(Line::from(hint.to_vec()));
            }
        }
        // In a very small window the content comes first.
        if self.height > rows.len() * 2 + 3 {
            self.foot = [Line::default()].into_iter().chain(rows).collect();
        }
    }

    /// The rows still free.
    pub fn room(&self) -> usize {
        self.height.saturating_sub(self.lines.len() + self.foot.len())
    }

    /// The rows taken so far.
    pub fn rows(&self) -> u16 {
        (self.height - self.room()) as u16
    }

    /// The number of the row that the next line will be.
    pub fn next_row(&self) -> usize {
        self.lines.len()
    }

    /// Puts the terminal's cursor at a column, `down` rows after the next line to be pushed.
    pub fn cursor_at(&mut self, column: usize, down: usize) {
        self.cursor = Some((column, self.lines.len() + down));
    }

    /// Draws the page with its hints on the last rows of `area`, and says where the cursor is.
    pub fn paint(&self, area: Rect, cells: &mut Buffer) -> Option<Position> {
        let body = usize::from(area.height).saturating_sub(self.foot.len());
        let rows = area.rows().take(body).zip(&self.lines).chain(area.rows().skip(body).zip(&self.foot));
        rows.for_each(|(row, line)| text::draw(line, row, cells));
        let (column, row) = self.cursor.filter(|(column, row)| *column < area.width.into() && *row < body)?;
        Some(Position::new(area.x + column as u16, area.y + row as u16))
    }
}

/// A horizontal rule with a label near each end. The right one gives way.
pub fn rule(left: Line<'static>, right: Line<'static>, style: Style, width: usize) -> Line<'static> {
    let label = |line: Line<'static>, room: usize| match line.width() {
        0 => Vec::new(),
        _ => [vec![Span::raw(" ")], text::truncate(line, room).spans, vec![Span::raw(" ")]].concat(),
    };
    let dashes = |count: usize| vec![Span::styled("─".repeat(count), style)];
    let size = |spans: &[Span]| spans.iter().map(Span::width).sum::<usize>();
    let left = label(left, width.saturating_sub(6));
    let free = width.saturating_sub(size(&left) + 4);
    let right = if right.width() + 4 <= free { label(right, free) } else { Vec::new() };
    Line::from([dashes(2), left, dashes(free.saturating_sub(size(&right))), right, dashes(2)].concat())
}
