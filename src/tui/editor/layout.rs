//! The editor's text as rows on the screen. Only the lines near the caret are laid out, so a key costs the same in a
//! text of any number of lines.

use std::{borrow::Cow, fmt, ops::Range};

use ratatui::{
    style::Style,
    text::{Line, Span},
};
use unicode_segmentation::UnicodeSegmentation;

use super::Editor;
use crate::{
    tui::{kit::Page, text},
    ui::Role,
};

/// The lines of text that are out of view.
#[derive(Clone, Copy, Default)]
pub struct Hidden {
    above: usize,
    below: usize,
}

impl fmt::Display for Hidden {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.above, self.below) {
            (0, 0) => Ok(()),
            (above, 0) => write!(f, "↑ {above} more"),
            (0, below) => write!(f, "↓ {below} more"),
            (above, below) => write!(f, "↑ {above} ↓ {below} more"),
        }
    }
}

impl Editor {
    /// Draws at most `rows` rows, after `prefix`, and puts the page's cursor on the caret.
    pub fn draw(&mut self, page: &mut Page, prefix: &str, rows: usize) -> Hidden {
        let indent = text::width(prefix);
        // The last column is for the caret.
        self.width = page.width.saturating_sub(indent + 1).max(1);
        self.height = rows.max(1);
        let (all, here) = self.rows_near(self.height);
        let last_top = all.len().saturating_sub(self.height).min(here);
        let top =
            all.partition_point(|row| row.start < self.top).clamp((here + 1).saturating_sub(self.height), last_top);
        let visible = &all[top..all.len().min(top + self.height)];
        self.top = all[top].start;

        page.cursor_at(indent + self.measure(all[here].start..self.caret), here - top);
        for (index, row) in visible.iter().enumerate() {
            let lead = if index == 0 { prefix.to_owned() } else { " ".repeat(indent) };
            let mut spans = vec![page.span(lead, Role::Accent), Span::raw("")];
            for grapheme in self.text[row.clone()].graphemes(true) {
                let folded = grapheme.starts_with(|char| self.folds.get(char).is_some());
                let style = if folded { page.theme.fg(Role::Accent) } else { Style::new() };
                match spans.last_mut().filter(|span| span.style == style) {
                    Some(span) => span.content.to_mut().push_str(&self.shown(grapheme)),
                    None => spans.push(Span::styled(self.shown(grapheme).into_owned(), style)),
                }
            }
            if self.text.is_empty() {
                spans.push(page.span(&self.placeholder, Role::Dim));
            }
            page.push(Line::from(spans));
        }
        let lines = |text: &str| memchr::memchr_iter(b'\n', text.as_bytes()).count();
        let (before, after) = (&self.text[..self.top], &self.text[visible[visible.len() - 1].end..]);
        Hidden { above: lines(before).max(top), below: lines(after).max(all.len() - top - visible.len()) }
    }

    /// Moves the caret by rows, keeping to its column. False if it is already on the first or last.
    pub(super) fn move_rows(&mut self, by: isize, goal: Option<usize>) -> bool {
        let (rows, here) = self.rows_near(by.unsigned_abs());
        let there = here.saturating_add_signed(by).min(rows.len() - 1);
        let goal = goal.unwrap_or_else(|| self.measure(rows[here].start..self.caret));
        self.last = super::Last::Vertical { goal };
        if there != here {
            self.caret = self.offset_at(&rows, there, goal);
        }
        there != here
    }

    /// Puts the caret at a cell, counted from the first that was drawn after the prefix.
    pub fn click(&mut self, column: usize, row: usize) {
        let (rows, _) = self.rows_near(self.height);
        let row = rows.partition_point(|row| row.start < self.top) + row;
        self.caret = self.offset_at(&rows, row.min(rows.len() - 1), column);
        self.last = super::Last::Other;
    }

    fn offset_at(&self, rows: &[Range<usize>], row: usize, column: usize) -> usize {
        let (range, mut used) = (rows[row].clone(), 0);
        // The end of a wrapped row is the start of the next.
        let wrapped = rows.get(row + 1).is_some_and(|next| next.start == range.end);
        for (at, grapheme) in self.text[range.clone()].grapheme_indices(true) {
            used += self.width_of(grapheme);
            if used > column || (wrapped && at + grapheme.len() == range.len()) {
                return range.start + at;
            }
        }
        range.end
    }

    /// The rows of the caret's line and of `reach` lines on either side, and which of them has the caret.
    fn rows_near(&self, reach: usize) -> (Vec<Range<usize>>, usize) {
        let mut start = self.text[..self.caret].rmatch_indices('\n').nth(reach).map_or(0, |(at, _)| at + 1);
        let end =
            self.text[self.caret..].match_indices('\n').nth(reach).map_or(self.text.len(), |(at, _)| self.caret + at);
        let mut rows = Vec::new();
        for line in self.text[start..end].split('\n') {
            self.wrap(start, line, &mut rows);
            start += line.len() + 1;
        }
        let here = rows.partition_point(|row| row.start <= self.caret) - 1;
        (rows, here)
    }

    /// Breaks after a space where it can. One space may hang past the width.
    fn wrap(&self, offset: usize, line: &str, rows: &mut Vec<Range<usize>>) {
        let (mut start, mut used) = (0, 0);
        let mut word: Option<(usize, usize)> = None;
        for (at, grapheme, cells) in text::cells(line) {
            let width = if grapheme.len() == 1 && cells == 1 { 1 } else { self.width_of(grapheme) };
            while used + width > self.width + usize::from(grapheme == " ") && at > start {
                let (cut, before) = word.take().unwrap_or((at, used));
                rows.push(offset + start..offset + cut);
                (start, used) = (cut, used - before);
            }
            used += width;
            if grapheme == " " {
                word = Some((at + 1, used));
            }
        }
        if used > self.width {
            rows.push(offset + start..offset + line.len());
            start = line.len();
        }
        rows.push(offset + start..offset + line.len());
    }

    fn measure(&self, range: Range<usize>) -> usize {
        self.text[range].graphemes(true).map(|grapheme| self.width_of(grapheme)).sum()
    }

    fn width_of(&self, grapheme: &str) -> usize {
        text::width(&self.shown(grapheme))
    }

    fn shown<'a>(&'a self, grapheme: &'a str) -> Cow<'a, str> {
        match grapheme.chars().next().and_then(|char| self.folds.get(char)) {
            _ if self.masked => "•".into(),
            Some(fold) => text::truncate(fold.label.as_str().into(), self.width).to_string().into(),
            None if grapheme == "\t" => "    "[..self.width.min(4)].into(),
            // What would take no room is given some, so that the caret can be seen to pass it.
            None => Some(text::clean(grapheme)).filter(|clean| text::width(clean) > 0).unwrap_or("\u{fffd}".into()),
        }
    }
}
