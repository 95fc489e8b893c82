//! Which rows are in view. The view follows the end until the user leaves it, and then holds on to a place in the
//! text, which neither new output nor another width moves.

use super::document::{Document, Spot};
use crate::tui::text::Row;

#[derive(Default)]
pub struct View {
    /// The first row; `None` follows the end.
    top: Option<Spot>,
    /// The characters of its block before it. Kept through new layouts, so that resizing back and forth does not drift.
    offset: Option<usize>,
    epoch: u64,
    pub height: usize,
    /// The rows of the last frame.
    pub shown: Vec<Spot>,
}

/// Spaces do not count, as wrapping takes some of them.
fn characters(row: &Row) -> usize {
    row.split().1.iter().flat_map(|span| span.content.chars()).filter(|char| *char != ' ').count()
}

impl View {
    pub fn is_following(&self) -> bool {
        self.top.is_none()
    }

    pub fn go(&mut self, top: Option<Spot>, document: &Document) {
        (self.top, self.offset, self.epoch) = (top, None, document.epoch());
    }

    /// Notes the place in the text. Call it before the look changes.
    pub fn hold(&mut self, document: &mut Document) {
        if let (Some(top), None) = (self.top, self.offset) {
            let above = document.layout(top.block).rows.iter().take(top.row.saturating_sub(1));
            self.offset = Some(above.map(characters).sum());
        }
    }

    /// The first row in view, unless there are none at all.
    pub fn top(&mut self, document: &mut Document) -> Option<Spot> {
        if let (Some(top), Some(offset)) = (&mut self.top, self.offset)
            && self.epoch != document.epoch()
            && top.row > 1
        {
            let mut passed = 0;
            let rows = document.layout(top.block).rows.iter().take_while(|row| {
                passed += characters(row);
                passed <= offset
            });
            top.row = rows.count() + 1;
        }
        self.epoch = document.epoch();
        self.top.and_then(|top| document.settle(top)).or_else(|| {
            let last = document.last_before(document.len())?;
            Some(step(last, 1 - self.height.max(1) as isize, document))
        })
    }

    /// Finds the rows for a frame. A view that reaches the end follows it again.
    pub fn fill(&mut self, document: &mut Document) {
        let top = self.top(document);
        self.shown.clear();
        self.shown.extend(std::iter::successors(top, |spot| document.below(*spot)).take(self.height + 1));
        if self.shown.len() <= self.height && self.top.is_some() {
            self.go(None, document);
            return self.fill(document);
        }
        self.shown.truncate(self.height);
    }

    pub fn scroll(&mut self, rows: isize, document: &mut Document) {
        let top = self.top(document).map(|top| step(top, rows, document));
        self.go(top, document);
    }

    /// Brings a row into view, some way from the top, unless it is there.
    pub fn show(&mut self, spot: Spot, document: &mut Document) {
        self.fill(document);
        if !self.shown.contains(&spot) {
            let top = step(spot, -(self.height as isize) / 3, document);
            self.go(Some(top), document);
        }
    }

    /// Puts the prompt before the first row, or the one after it, at the top.
    pub fn jump_to_prompt(&mut self, forward: bool, document: &mut Document) {
        let Some(top) = self.top(document) else { return };
        let prompts = (0..document.len()).filter(|at| document.is_prompt(*at));
        let mut prompts = prompts.map(|block| Spot { block, row: 1 });
        let target = match forward {
            true => prompts.find(|spot| *spot > top),
            false => prompts.rfind(|spot| *spot < top).or(Some(Spot { block: 0, row: 0 })),
        };
        self.go(target, document);
    }
}

/// The row so far below another, or above it, or else the last on the way there.
fn step(from: Spot, rows: isize, document: &mut Document) -> Spot {
    let mut spot = from;
    for _ in 0..rows.unsigned_abs() {
        let Some(next) = (if rows < 0 { document.above(spot) } else { document.below(spot) }) else { break };
        spot = next;
    }
    spot
}
