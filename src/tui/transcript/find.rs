//! Stretches of the transcript's text, which may run over the breaks that wrapping made.

use std::ops::Range;

use regex::Regex;

use super::document::Spot;
use crate::tui::text::{self, Row};

/// The left edge of a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    pub spot: Spot,
    pub column: usize,
}

/// Each match among some of a block's rows, with its text.
pub fn find(pattern: &Regex, block: usize, rows: &[Row], among: Range<usize>) -> Vec<(Range<Point>, String)> {
    let (mut text, mut starts) = (String::new(), Vec::with_capacity(among.len()));
    for row in &rows[among.clone()] {
        text.push_str(&row.separator());
        starts.push(text.len());
        text.extend(row.split().1.iter().map(|span| &*span.content));
    }
    // A byte between two rows counts for the upper, as does the end of a match at the start of the lower.
    let point = |at: usize, is_end: bool| {
        let index = starts.partition_point(|start| start + usize::from(is_end) <= at).max(1) - 1;
        let column = rows[among.start + index].indent() + text::width(&text[starts[index].min(at)..at]);
        Point { spot: Spot { block, row: among.start + index + 1 }, column }
    };
    pattern.find_iter(&text).map(|it| (point(it.start(), false)..point(it.end(), true), it.as_str().into())).collect()
}

/// The rows from the start of the line that `rows` begin in to the end of the one that they end in.
pub fn whole_lines(all: &[Row], rows: Range<usize>) -> Range<usize> {
    /// A line may be a whole file, of which a frame looks only at what is near.
    const FARTHEST: usize = 50;
    let continues = |row: &&Row| row.joint.is_some();
    let before = all.iter().take(rows.start + 1).rev().take(FARTHEST.min(rows.start)).take_while(continues).count();
    rows.start - before..rows.end + all.iter().skip(rows.end).take(FARTHEST).take_while(continues).count()
}

/// The columns of a row's text that lie within a stretch.
pub fn columns(stretch: &Range<Point>, spot: Spot, row: &Row) -> Range<usize> {
    if !(stretch.start.spot..=stretch.end.spot).contains(&spot) {
        return 0..0;
    }
    let start = if spot == stretch.start.spot { stretch.start.column } else { 0 };
    let end = if spot == stretch.end.spot { stretch.end.column } else { usize::MAX };
    start.max(row.indent())..end.min(text::line_width(&row.line))
}
