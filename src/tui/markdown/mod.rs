//! Markdown as rows of styled text, whole or as it streams in.

mod table;
#[cfg(test)]
mod tests;
mod writer;

use ratatui::{style::Style, text::Line};

use self::writer::{Fence, Writer};
use super::{text::Row, theme::Theme};
use crate::ui::Role;

/// What a layout depends on, besides the text.
#[derive(Clone, Copy)]
pub struct Format<'a> {
    pub theme: &'a Theme,
    pub width: usize,
    /// The style of plain text.
    pub base: Style,
    pub code_indent: &'a str,
}

/// A finished text, without syntax colours.
pub fn render(text: &str, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let format = Format { theme, width, base: theme.fg(Role::Text), code_indent: "  " };
    rows(text, format).into_iter().map(|row| row.line).collect()
}

/// A finished text.
pub fn rows(text: &str, format: Format) -> Vec<Row> {
    let mut rows = Vec::new();
    Writer::new(format, &mut rows, false, None).write(text);
    rows
}

/// How far the layout of a growing text is final. Only what lies beyond is parsed again: the open block, or the open
/// line of a code fence. A link defined in another block is resolved once the whole text goes through [`rows`].
#[derive(Default)]
pub struct Stream {
    offset: usize,
    rows: usize,
    /// The fence that is open at `offset`.
    fence: Option<Fence>,
}

impl Stream {
    /// Brings `rows` up to date with `text`. Since the last call, the text has only grown and the format is the same.
    pub fn update(&mut self, text: &str, format: Format, rows: &mut Vec<Row>) {
        rows.truncate(self.rows);
        let opening = self.fence.as_ref().map_or("", |fence| &fence.opening);
        let source = [opening, &text[self.offset..]].concat();
        let resumed = self.fence.as_ref().map(|fence| fence.listing.clone());
        if let Some(settled) = Writer::new(format, rows, true, resumed).write(&source) {
            *self = Self { offset: self.offset + settled.offset - opening.len(), ..settled };
        }
    }
}
