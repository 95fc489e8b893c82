//! Which sessions `/resume` lists, and in what order.
//!
//! At first only the headers are known. Files are read in batches off the drawing thread: those near the pointer
//! first, and their whole text only once something is searched for.

use std::{
    collections::HashMap,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use crate::{
    session::{Listing, Query, Summary},
    tui::kit::fuzzy::Fuzzy,
};

/// How long a batch may keep its findings from the screen, and the next query waiting.
const BATCH_TIME: Duration = Duration::from_millis(25);
const BATCH_SIZE: usize = 256;
/// More rows than a terminal shows on either side of the pointer.
const NEAR: usize = 60;
/// Deeper forks are not indented further.
const DEEPEST: usize = 6;

#[derive(Clone)]
pub struct Item {
    pub listing: Arc<Listing>,
    pub summary: Option<Arc<Summary>>,
    text: Option<Arc<str>>,
    /// `None` until it has been held against the query.
    verdict: Option<Verdict>,
}

/// Best first.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    InTitle,
    /// With an excerpt.
    InText(String),
    LikeName,
    No,
}

impl Item {
    pub fn name(&self) -> Option<&str> {
        self.summary.as_ref()?.name.as_deref()
    }

    /// Its name or else its opening; `None` until it has been read.
    pub fn title(&self) -> Option<&str> {
        let opening = &self.summary.as_ref()?.opening;
        Some(self.name().unwrap_or(if opening.is_empty() { "(no prompt)" } else { opening }))
    }

    /// Where the search found it, if not in its title.
    pub fn excerpt(&self) -> Option<&str> {
        if let Some(Verdict::InText(excerpt)) = &self.verdict { Some(excerpt) } else { None }
    }

    fn read(&mut self, query: &Query) {
        self.summary.get_or_insert_with(|| self.listing.summary().into());
        self.verdict = (!query.is_empty()).then(|| self.judge(query));
    }

    fn judge(&mut self, query: &Query) -> Verdict {
        let (title, header) = (self.title().unwrap_or_default().to_owned(), &self.listing.header);
        // Any few letters and digits are somewhere in some id.
        if query.matches(&[&title]) || header.id.starts_with(query.typed()) {
            return Verdict::InTitle;
        }
        let text = self.text.get_or_insert_with(|| self.listing.text().into());
        if query.matches(&[&title, &header.cwd.file_name().unwrap_or_default().to_string_lossy(), text]) {
            return Verdict::InText(query.excerpt(text).unwrap_or_default());
        }
        let is_like = self.name().is_some_and(|name| Fuzzy::new(query.typed()).score(name).is_some());
        if is_like { Verdict::LikeName } else { Verdict::No }
    }
}

/// Copies of some items, to be read on another thread.
pub struct Batch {
    query: Query,
    items: Vec<(usize, Item)>,
}

impl Batch {
    pub fn read(mut self) -> Self {
        let start = Instant::now();
        let late = self.items.iter_mut().position(|(_, item)| {
            item.read(&self.query);
            start.elapsed() > BATCH_TIME
        });
        self.items.truncate(late.map_or(usize::MAX, |last| last + 1));
        self
    }
}

#[derive(Default)]
pub struct Shelf {
    /// Newest first.
    pub items: Vec<Item>,
    /// Each row's item, and how many of its origins are listed above it.
    pub rows: Vec<(usize, usize)>,
    pub by_date: bool,
    pub only_named: bool,
    query: Query,
}

impl Shelf {
    /// What was read of a file that has not changed is kept.
    pub fn stock(&mut self, listings: Vec<Listing>) {
        let mut old: HashMap<_, _> = self.items.drain(..).map(|item| (item.listing.path.clone(), item)).collect();
        self.items.extend(listings.into_iter().map(|listing| {
            let same = old.remove(&listing.path).filter(|old| old.listing.size == listing.size);
            same.unwrap_or_else(|| Item { listing: listing.into(), summary: None, text: None, verdict: None })
        }));
    }

    pub fn query(&self) -> &Query {
        &self.query
    }

    pub fn search(&mut self, query: Query) {
        let narrows = query.narrows(&self.query);
        for item in self.items.iter_mut().filter(|item| !narrows || item.verdict != Some(Verdict::No)) {
            // Titles are judged at once, so that the rows do not blink at each key.
            let in_title = !query.is_empty() && item.title().is_some_and(|title| query.matches(&[title]));
            item.verdict = in_title.then_some(Verdict::InTitle);
        }
        self.query = query;
    }

    fn is_unread(&self, at: usize) -> bool {
        if self.query.is_empty() { self.items[at].summary.is_none() } else { self.items[at].verdict.is_none() }
    }

    fn is_narrowed(&self) -> bool {
        self.only_named || !self.query.is_empty()
    }

    /// Whether more rows may yet appear.
    pub fn is_searching(&self) -> bool {
        self.is_narrowed() && (0..self.items.len()).any(|at| self.is_unread(at))
    }

    /// What should be read next, with the pointer on this row.
    pub fn batch(&self, pointer: usize) -> Option<Batch> {
        let near = self.rows.iter().skip(pointer.saturating_sub(NEAR)).take(2 * NEAR).map(|(at, _)| *at);
        let wanted: Vec<_> = if self.is_narrowed() { (0..self.items.len()).collect() } else { near.collect() };
        let unread = wanted.into_iter().filter(|&at| self.is_unread(at)).take(BATCH_SIZE);
        let items: Vec<_> = unread.map(|at| (at, self.items[at].clone())).collect();
        (!items.is_empty()).then(|| Batch { query: self.query.clone(), items })
    }

    /// The shelf may have been stocked or searched anew since the batch left.
    pub fn learn(&mut self, batch: Batch) {
        let is_current = batch.query.typed() == self.query.typed();
        for (at, read) in batch.items {
            if let Some(item) = self.items.get_mut(at).filter(|item| Arc::ptr_eq(&item.listing, &read.listing)) {
                let verdict = if is_current { read.verdict } else { item.verdict.take() };
                *item = Item { verdict, ..read };
            }
        }
    }

    pub fn arrange(&mut self) {
        let is_found =
            |item: &Item| self.query.is_empty() || item.verdict.as_ref().is_some_and(|it| *it != Verdict::No);
        let passes = |item: &Item| is_found(item) && (!self.only_named || item.name().is_some());
        let mut listed: Vec<_> = (0..self.items.len()).filter(|&at| passes(&self.items[at])).collect();
        if !self.by_date && self.query.is_empty() {
            return self.rows = self.threads(&listed);
        } else if !self.by_date {
            listed.sort_by_key(|&at| match &self.items[at].verdict {
                Some(Verdict::InText(_)) => Some(Verdict::InText(String::new())),
                other => other.clone(),
            });
        }
        self.rows = listed.into_iter().map(|at| (at, 0)).collect();
    }

    /// Each fork under its origin. A family stands where its newest member would.
    fn threads(&self, listed: &[usize]) -> Vec<(usize, usize)> {
        // By file name, which holds the id and survives a move of the folder.
        let by_name: HashMap<_, _> = listed.iter().map(|&at| (self.items[at].listing.path.file_name(), at)).collect();
        let origin = |at: usize| {
            let path = self.items[at].listing.header.parent_session.as_deref()?;
            by_name.get(&Path::new(path).file_name()).copied()
        };
        // The roots are the forks of the last place. An item is placed once, which also cuts any loop.
        let top = self.items.len();
        let (mut forks, mut placed_by) = (vec![Vec::new(); top + 1], vec![None; top]);
        for &newest in listed {
            let mut at = newest;
            while at != top && placed_by[at].is_none() {
                placed_by[at] = Some(newest);
                let above = origin(at).filter(|&above| placed_by[above] != Some(newest)).unwrap_or(top);
                forks[above].push(at);
                at = above;
            }
        }
        let mut rows = Vec::with_capacity(listed.len());
        let mut stack: Vec<_> = forks[top].iter().rev().map(|&at| (at, 0)).collect();
        while let Some((at, depth)) = stack.pop() {
            rows.push((at, depth));
            stack.extend(forks[at].iter().rev().map(|&fork| (fork, DEEPEST.min(depth + 1))));
        }
        rows
    }
}
