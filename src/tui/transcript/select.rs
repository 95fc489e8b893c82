//! Text chosen with the mouse. It is copied as it was written: without gutters, and without the breaks of wrapping.

use std::ops::Range;

use super::{
    document::{Document, Spot},
    find::{Point, columns, whole_lines},
};
use crate::tui::text;

pub struct Selection {
    /// What the first click took: a cell, a word or a line.
    anchor: Range<Point>,
    /// All that is taken; `None` while it is a plain click.
    pub stretch: Option<Range<Point>>,
    /// 1 takes cells, 2 words and 3 lines.
    clicks: u8,
    /// The look in which it was made, and outside which it means nothing.
    pub epoch: u64,
}

impl Selection {
    pub fn new(at: Point, clicks: u8, document: &mut Document) -> Self {
        let anchor = unit(at, clicks, document);
        Self { stretch: (clicks > 1).then(|| anchor.clone()), anchor, clicks, epoch: document.epoch() }
    }

    pub fn extend(&mut self, to: Point, document: &mut Document) {
        let head = unit(to, self.clicks, document);
        if self.stretch.is_some() || head != self.anchor {
            self.stretch = Some(self.anchor.start.min(head.start)..self.anchor.end.max(head.end));
        }
    }

    pub fn text(&self, document: &mut Document) -> Option<String> {
        let stretch = self.stretch.as_ref()?;
        let (mut text, mut next) = (String::new(), Some(stretch.start.spot));
        while let Some(spot) = next.filter(|spot| *spot <= stretch.end.spot) {
            let row = document.row(spot).cloned().unwrap_or_default();
            if spot > stretch.start.spot {
                text.push_str(&row.separator());
            }
            let (taken, mut column) = (columns(stretch, spot, &row), row.indent());
            for (_, grapheme, width) in text::cells(&row.text()) {
                text.extend((column + width > taken.start && column < taken.end).then_some(grapheme));
                column += width;
            }
            next = document.below(spot);
        }
        Some(text.trim_matches('\n').to_owned()).filter(|text| !text.trim().is_empty())
    }
}

/// The cell, word or line at a point.
fn unit(at: Point, clicks: u8, document: &mut Document) -> Range<Point> {
    let (rows, cell) = (&document.layout(at.spot.block).rows, at..Point { column: at.column + 1, ..at });
    let Some(row) = at.spot.row.checked_sub(1).and_then(|index| rows.get(index)).filter(|_| clicks > 1) else {
        return cell;
    };
    if clicks > 2 {
        let line = whole_lines(rows, at.spot.row - 1..at.spot.row);
        let point = |row, column| Point { spot: Spot { row, ..at.spot }, column };
        return point(line.start + 1, 0)..point(line.end, usize::MAX);
    }
    // A word is taken widely, so that a path or an address is one.
    let (text, mut start) = (row.text(), row.indent());
    for piece in text.split_inclusive(is_boundary) {
        let word = piece.trim_end_matches(is_boundary).trim_end_matches(['.', ':']);
        if (start..start + text::width(word)).contains(&at.column) {
            return Point { column: start, ..at }..Point { column: start + text::width(word), ..at };
        }
        start += text::width(piece);
    }
    cell
}

fn is_boundary(char: char) -> bool {
    char.is_whitespace() || "()[]{}<>\"'`,;│".contains(char)
}
