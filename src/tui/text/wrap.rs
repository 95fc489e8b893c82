//! Fitting styled text to a width.

use std::ops::Range;

use ratatui::{
    style::Style,
    text::{Line, Span},
};

use super::{cells, clean, line_width};

/// One row of a wrapped line.
pub struct Piece {
    pub line: Line<'static>,
    /// Its bytes in the cleaned text. Only spaces lie between one piece and the next.
    pub range: Range<usize>,
}

/// Cleans a line and breaks it between words, or within a word that is too long. There is always one piece.
pub fn pieces(line: Line, width: usize) -> Vec<Piece> {
    let line = cleaned(line);
    let length = line.iter().map(|span| span.content.len()).sum();
    // No grapheme has more cells than bytes.
    if length <= width {
        return vec![Piece { line, range: 0..length }];
    }
    let text: String = line.iter().map(|span| &*span.content).collect();
    let (mut spans, mut start) = (&line.spans[..], 0);
    let cut = |range: Range<usize>| {
        let mut piece = Line::default().style(line.style);
        while let [span, later @ ..] = spans {
            let end = start + span.content.len();
            let shared = start.max(range.start)..end.min(range.end);
            if !shared.is_empty() {
                piece.push_span(Span::styled(text[shared].to_owned(), span.style));
            }
            if end > range.end {
                break;
            }
            (spans, start) = (later, end);
        }
        Piece { line: piece, range }
    };
    breaks(&text, width).into_iter().map(cut).collect()
}

pub fn wrap(line: Line, width: usize) -> Vec<Line<'static>> {
    pieces(line, width).into_iter().map(|piece| piece.line).collect()
}

/// Text of any number of lines, cleaned and wrapped.
pub fn lines(text: &str, style: Style, width: usize) -> Vec<Line<'static>> {
    text.lines().flat_map(|line| wrap(Span::styled(line, style).into(), width)).collect()
}

/// Cleans a line, and ends it with an ellipsis if it is too wide.
pub fn truncate(line: Line, width: usize) -> Line<'static> {
    let mut line = cleaned(line);
    if line_width(&line) <= width {
        return line;
    }
    let Some(mut room) = width.checked_sub(1) else { return Line::default() };
    for (index, span) in line.spans.iter_mut().enumerate() {
        let overflow =
            cells(&span.content).find(|(_, _, width)| room.checked_sub(*width).map(|left| room = left).is_none());
        if let Some((at, ..)) = overflow {
            span.content = format!("{}…", &span.content[..at]).into();
            line.spans.truncate(index + 1);
            break;
        }
    }
    line
}

fn cleaned(line: Line) -> Line<'static> {
    let spans = line.spans.into_iter().map(|span| Span::styled(clean(&span.content).into_owned(), span.style));
    Line { spans: spans.collect(), style: line.style, alignment: line.alignment }
}

fn breaks(text: &str, width: usize) -> Vec<Range<usize>> {
    let mut rows = Vec::new();
    // The row so far: where it starts, where its last word ends, and the cells used.
    let (mut start, mut end, mut used) = (0, 0, 0);
    // The last place to break: where the row would end, where the next would start, and the cells before that.
    let mut chance = None;
    let mut after_wide = false;
    for (at, grapheme, cells) in cells(text) {
        if grapheme == " " {
            used += 1;
            continue;
        }
        // Chinese and Japanese have no spaces, and break between any two characters.
        if end > start && (at > end || after_wide || cells > 1) {
            chance = Some((end, at, used));
        }
        while used + cells > width && at > start {
            let (row_end, next, before) = chance.take().unwrap_or((end.max(start), at, used));
            rows.push(start..row_end);
            (start, used) = (next, used - before);
        }
        (end, used, after_wide) = (at + grapheme.len(), used + cells, cells > 1);
    }
    rows.push(start..if used <= width { text.len() } else { end });
    rows
}
