//! Text on its way to the terminal: made harmless, measured by grapheme, wrapped and drawn.

mod ansi;
mod clean;
mod row;
#[cfg(test)]
mod tests;
mod wrap;

use std::{num::NonZeroU16, ops::Range, time::Duration};

use ratatui::{
    buffer::{Buffer, CellDiffOption, CellWidth},
    layout::Rect,
    style::Style,
    text::{Line, Span},
};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

pub use ansi::ansi;
pub use clean::clean;
pub use row::{Code, Listing, Row};
use wrap::pieces;
pub use wrap::{lines, truncate, wrap};

use super::theme::Theme;
use crate::ui;

/// Each grapheme with its byte offset and the cells that it takes. A control character takes none.
pub fn cells(text: &str) -> impl Iterator<Item = (usize, &str, usize)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let rest = &text[at..];
        let (grapheme, width) = match rest.as_bytes() {
            // Most text is ASCII, where segmenting would be the main cost of a frame.
            [b' '..=b'~'] | [b' '..=b'~', 0..0x80, ..] => (&rest[..1], 1),
            _ => {
                let grapheme = rest.graphemes(true).next()?;
                (grapheme, if grapheme.contains(char::is_control) { 0 } else { grapheme.width() })
            }
        };
        at += grapheme.len();
        Some((at - grapheme.len(), grapheme, width))
    })
}

/// The cells that one clean line takes.
pub fn width(text: &str) -> usize {
    cells(text).map(|(_, _, width)| width).sum()
}

/// A count in few columns: 950, 1.2k, 86k, 1.0M.
pub fn count(number: u64) -> String {
    match number {
        ..1_000 => number.to_string(),
        1_000..9_950 => format!("{:.1}k", number as f64 / 1e3),
        9_950..999_500 => format!("{:.0}k", number as f64 / 1e3),
        _ => format!("{:.1}M", number as f64 / 1e6),
    }
}

pub fn seconds(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds => format!("{}m {:02}s", seconds / 60, seconds % 60),
    }
}

pub fn line_width(line: &Line) -> usize {
    line.iter().map(|span| width(&span.content)).sum()
}

/// A script's line in the theme's colours. Spans that fill share what the others leave of `columns`.
pub fn styled(line: &ui::Line, theme: &Theme, columns: usize) -> Line<'static> {
    let taken: usize = line.0.iter().filter(|span| !span.fill).map(|span| width(&clean(&span.text))).sum();
    let mut free = columns.saturating_sub(taken);
    let mut fills = line.0.iter().filter(|span| span.fill).count();
    let spans = line.0.iter().map(|span| {
        let mut text = clean(&span.text).into_owned();
        if span.fill {
            let share = free / fills;
            (free, fills) = (free - share, fills - 1);
            text = text.repeat(share.checked_div(width(&text)).unwrap_or(0));
            text += &" ".repeat(share.saturating_sub(width(&text)));
        }
        Span::styled(text, theme.span(span))
    });
    spans.collect()
}

/// The spans with more style on some bytes of their text. The ranges are in order, and do not overlap.
pub fn restyle<'a>(spans: &'a [Span], ranges: impl IntoIterator<Item = (Range<usize>, Style)>) -> Vec<Span<'a>> {
    let (mut ranges, mut pieces, mut at) = (ranges.into_iter().peekable(), Vec::new(), 0);
    for span in spans {
        let mut rest = &*span.content;
        while !rest.is_empty() {
            while ranges.next_if(|(range, _)| range.end <= at).is_some() {}
            let (length, style) = match ranges.peek() {
                Some((range, style)) if range.start <= at => (range.end - at, span.style.patch(*style)),
                Some((range, _)) => (range.start - at, span.style),
                None => (rest.len(), span.style),
            };
            let piece;
            (piece, rest) = rest.split_at(rest.ceil_char_boundary(length));
            pieces.push(Span::styled(piece, style));
            at += piece.len();
        }
    }
    pieces
}

/// Draws a line on the first row of `area`, cut at its edge. The line's own style covers the whole row.
pub fn draw(line: &Line, area: Rect, buffer: &mut Buffer) {
    let mut rest = Rect { height: area.height.min(1), ..area }.intersection(buffer.area);
    if line.style != Style::new() {
        buffer.set_style(rest, line.style);
    }
    line.iter().for_each(|span| put(&span.content, span.style, &mut rest, buffer));
}

/// Draws text at the left of `rest`, which lies within the buffer, and takes those cells off it.
pub fn put(text: &str, style: Style, rest: &mut Rect, buffer: &mut Buffer) {
    if rest.is_empty() {
        return;
    }
    let mut at = buffer.index_of(rest.x, rest.y);
    for (_, grapheme, width) in cells(text).filter(|(_, _, width)| *width > 0) {
        let Some(left) = usize::from(rest.width).checked_sub(width) else {
            rest.width = 0;
            return;
        };
        // Ratatui counts a half-width sound mark twice, and would leave out the character after it.
        let own = NonZeroU16::new(width as u16).filter(|width| width.get() != grapheme.cell_width());
        let option = own.map_or(CellDiffOption::None, CellDiffOption::ForcedWidth);
        buffer.content[at].set_symbol(grapheme).set_style(style).set_diff_option(option);
        buffer.content[at + 1..at + width].iter_mut().for_each(|hidden| hidden.reset());
        at += width;
        (rest.x, rest.width) = (rest.x + width as u16, left as u16);
    }
}
