//! Folding: some rows of a long text, and a hint at the rest. What is folded away is never laid out.

use ratatui::{style::Style, text::Span};

use super::Pen;
use crate::{
    session::grouped,
    tui::text::{Listing, Row},
    ui::Role,
};

/// More than a cell's worth of any text but the oddest, so that a huge line can be cut before it is wrapped.
const BYTES_A_CELL: usize = 8;

/// The rows that stay when a text is folded.
#[derive(Clone, Copy)]
pub enum Keep {
    Head(usize),
    Tail(usize),
    /// As `Tail`, also when expanded: for text that changes with each frame.
    Last(usize),
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number as u64), if number == 1 { "" } else { "s" })
}

pub fn line_count(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count() + usize::from(!text.is_empty() && !text.ends_with('\n'))
}

impl Pen<'_> {
    /// Text in one style, beside the gutter.
    pub(super) fn plain(&self, text: &str, style: Style, keep: Keep) -> Vec<Row> {
        self.fold(text, keep, |line| Row::wrap(Span::styled(line, style), self.inner()))
    }

    /// A program's output. Of a line that was written over, as a progress bar is, the last state shows.
    pub(super) fn output(&self, text: &str, keep: Keep) -> Vec<Row> {
        self.fold(text.trim_matches('\n'), keep, |line| {
            let last = line.rsplit('\r').find(|state| !state.is_empty()).unwrap_or_default();
            Row::wrap(Span::styled(last, self.theme.fg(Role::ToolOutput)), self.inner())
        })
    }

    /// The start of a file's text, with line numbers from `first`.
    pub(super) fn listing(&self, text: &str, path: &str, first: usize, folded_rows: usize) -> Vec<Row> {
        let shown = if self.open { line_count(text) } else { line_count(text).min(folded_rows + 1) };
        let digits = first.saturating_add(shown.max(1) - 1).to_string().len();
        let (mut listing, mut number) = (Listing::new(path), first);
        self.fold(text, Keep::Head(folded_rows), |line| {
            let width = self.inner().saturating_sub(digits + 1).max(1);
            let mut rows = listing.push(line, self.theme.fg(Role::MdCodeBlock), width);
            let mut label = number.to_string();
            rows.iter_mut().for_each(|row| {
                row.decorate(self.span(format!("{:>digits$} ", std::mem::take(&mut label)), Role::Dim));
            });
            number = number.saturating_add(1);
            rows
        })
    }

    /// The rows that `lay_out` gives for each line. A hint never stands in for a single row.
    fn fold(&self, text: &str, keep: Keep, mut lay_out: impl FnMut(&str) -> Vec<Row>) -> Vec<Row> {
        let (most, from_end) = match keep {
            Keep::Head(_) | Keep::Tail(_) if self.open => return text.lines().flat_map(lay_out).collect(),
            Keep::Head(rows) => (rows, false),
            Keep::Tail(rows) | Keep::Last(rows) => (rows, true),
        };
        let bytes = (most + 2) * self.width * BYTES_A_CELL;
        let (mut lines, mut rows, mut whole_lines) = (text.lines(), Vec::new(), 0);
        while rows.len() <= most + 1 {
            let Some(line) = (if from_end { lines.next_back() } else { lines.next() }) else { break };
            match from_end {
                true => {
                    let start = line.ceil_char_boundary(line.len().saturating_sub(bytes));
                    rows.extend(lay_out(&line[start..]).into_iter().rev());
                }
                false => rows.extend(lay_out(&line[..line.floor_char_boundary(bytes)])),
            }
            whole_lines += usize::from(rows.len() <= most);
        }
        if rows.len() > most + 1 {
            rows.truncate(most);
            let noun = if from_end { "earlier line" } else { "more line" };
            rows.push(self.hint(&count(line_count(text) - whole_lines, noun), !matches!(keep, Keep::Last(_))));
        }
        if from_end {
            rows.reverse();
        }
        rows
    }

    /// The first of rows that are laid out already.
    pub(super) fn fold_rows(&self, mut rows: Vec<Row>, most: usize) -> Vec<Row> {
        if !self.open && rows.len() > most + 1 {
            let hidden = rows.drain(most..).len();
            rows.push(self.hint(&count(hidden, "more line"), true));
        }
        rows
    }

    pub(super) fn hint(&self, hidden: &str, can_expand: bool) -> Row {
        let key = self.key_hint(if can_expand { &self.look.keys[0] } else { "" });
        Row::cut(vec![self.span(format!("… {hidden}"), Role::Dim), key], self.inner())
    }
}
