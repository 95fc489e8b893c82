//! Searching the whole transcript, folded text included. It goes from the newest block to the oldest, a moment's work
//! in each frame, so that typing never waits for it.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use ratatui::{
    buffer::Buffer,
    layout::{Position, Rect},
};
use regex::{Regex, RegexBuilder};

use super::{
    document::Document,
    find::{Point, find},
    view::View,
};
use crate::{
    session::grouped,
    tui::{
        keys::{Action, Keymap},
        kit::{Editor, Page, Press},
        text,
        theme::Theme,
    },
    ui::Role,
};

const WORK_A_FRAME: Duration = Duration::from_millis(12);

pub struct Search {
    field: Editor,
    query: String,
    pub pattern: Option<Regex>,
    /// The last block in view at the start. The first match to show is the nearest above it.
    origin: usize,
    /// The blocks still to look at, oldest first.
    pending: Vec<usize>,
    /// The blocks that match and how often, newest first.
    hits: Vec<(usize, usize)>,
    /// Which match is shown, counted from the newest.
    chosen: Option<usize>,
    /// Where that is, and the look for which this holds.
    place: Option<(Range<Point>, u64)>,
}

impl Search {
    pub fn new(text: &str, origin: usize) -> Self {
        let (field, query, pending, hits) = (Editor::line(text), String::new(), Vec::new(), Vec::new());
        Self { field, query, pattern: None, origin, pending, hits, chosen: None, place: None }
    }

    pub fn press(&mut self, press: &Press) {
        self.field.press(press);
    }

    /// Goes to an older match or a newer one, and round at the ends.
    pub fn step(&mut self, older: bool) {
        let total = self.total();
        self.chosen = self.chosen.map(|at| (at + if older { 1 } else { total - 1 }) % total);
        self.place = None;
    }

    pub fn is_busy(&self) -> bool {
        !self.pending.is_empty()
    }

    pub fn current(&self) -> Option<&Range<Point>> {
        self.place.as_ref().map(|(place, _)| place)
    }

    fn total(&self) -> usize {
        self.hits.iter().map(|(_, count)| count).sum()
    }

    /// Does a frame's share of the work, and brings a newly chosen match into view.
    pub fn work(&mut self, document: &mut Document, view: &mut View) {
        if self.field.text() != self.query {
            self.restart(document.len());
        }
        let Some(pattern) = &self.pattern else { return };
        let began = Instant::now();
        while let Some(block) = self.pending.pop_if(|_| began.elapsed() < WORK_A_FRAME) {
            let rows = document.unfolded(block);
            let count = find(pattern, block, &rows, 0..rows.len()).len();
            self.hits.extend((count > 0).then_some((block, count)));
        }
        let newer: usize = self.hits.iter().filter(|(block, _)| *block > self.origin).map(|(_, count)| count).sum();
        if self.chosen.is_none() && (newer < self.total() || !self.is_busy()) {
            self.chosen = self.total().checked_sub(1).map(|oldest| newer.min(oldest));
        }
        if self.place.as_ref().is_none_or(|(_, epoch)| *epoch != document.epoch()) {
            let is_new = self.place.is_none();
            self.place = self.locate(document, view).map(|place| (place, document.epoch()));
            if let Some(place) = self.current().filter(|_| is_new) {
                view.show(place.start.spot, document);
            }
        }
    }

    fn restart(&mut self, blocks: usize) {
        let old = std::mem::replace(&mut self.query, self.field.text());
        let builder = RegexBuilder::new(&regex::escape(&self.query)).case_insensitive(true).build();
        self.pattern = builder.ok().filter(|_| !self.query.trim().is_empty());
        let hits = self.hits.drain(..).rev().map(|(block, _)| block);
        match &self.pattern {
            None => self.pending.clear(),
            // A longer text can only be where the shorter was.
            Some(_) if !old.trim().is_empty() && self.query.contains(&old) => self.pending.extend(hits),
            Some(_) => self.pending = (0..blocks).collect(),
        }
        (self.chosen, self.place) = (None, None);
    }

    /// Where the chosen match is. Its block is unfolded if it hides any.
    fn locate(&self, document: &mut Document, view: &mut View) -> Option<Range<Point>> {
        let (pattern, mut later) = (self.pattern.as_ref()?, self.chosen?);
        let (block, count) =
            *self.hits.iter().find(|(_, count)| later.checked_sub(*count).map(|rest| later = rest).is_none())?;
        let matches = |document: &mut Document| {
            let rows = &document.layout(block).rows;
            find(pattern, block, rows, 0..rows.len())
        };
        let mut found = matches(document);
        if found.len() < count {
            view.hold(document);
            document.reveal(Some(block));
            found = matches(document);
        }
        found.into_iter().take(count - later).next_back().map(|(place, _)| place)
    }

    /// Draws the field and the count on one row, and says where the cursor is.
    pub fn draw(&mut self, area: Rect, cells: &mut Buffer, theme: &Theme, keys: &Keymap) -> Option<Position> {
        let (total, more) = (grouped(self.total() as u64), if self.is_busy() { "+" } else { "" });
        let (count, role) = match self.chosen {
            Some(at) => (format!("{} of {total}{more}", grouped(at as u64 + 1)), Role::Accent),
            None if self.is_busy() => ("searching…".into(), Role::Muted),
            None if self.pattern.is_some() => ("no match".into(), Role::Warning),
            None => (String::new(), Role::Muted),
        };
        let hints = [(Action::SelectUp, "older"), (Action::SelectDown, "newer"), (Action::SearchClose, "close")];
        let hints = hints.map(|(action, what)| format!("  {} {what}", keys.label(action))).concat();
        let mut page = Page::new(theme, keys, area.width.into(), 1);
        let hints = page.span(if page.width >= 70 { hints } else { String::new() }, Role::Dim);
        let status = text::truncate(vec![page.span(count, role), hints].into(), page.width * 2 / 3);
        page.width -= text::line_width(&status);
        self.field.draw(&mut page, "Search: ", 1);
        let left = page.width as u16;
        text::draw(&status, Rect { x: area.x + left, width: area.width - left, ..area }, cells);
        page.paint(Rect { width: left, ..area }, cells)
    }
}
