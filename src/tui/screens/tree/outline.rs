//! Which entries `/tree` lists, and in what order.
//!
//! The shape comes from the session's index alone. What needs an entry's text (its cost, whether it says anything,
//! whether it matches the search) is read in slices, the latest entries first, so that no size of session delays a key.

use std::collections::HashSet;

use crate::{
    chat::map_parallel,
    config::TreeFilterMode as Filter,
    session::{Digest, Kind, Query, Snapshot, Spent},
};

/// Entries that are read between two looks at the keyboard: a few milliseconds' worth.
const SLICE: usize = 1024;

pub struct Row {
    /// The entry's position in the snapshot.
    pub at: usize,
    /// How many side branches lead to it.
    pub depth: usize,
    /// Whether it is the first row of one of several branches.
    pub is_head: bool,
    /// Whether it is the first row of a side branch.
    pub turns_off: bool,
}

pub struct Outline {
    pub snapshot: Snapshot,
    pub filter: Filter,
    /// The first entries of branches whose other rows are hidden.
    pub folded: HashSet<usize>,
    pub rows: Vec<Row>,
    /// The last message of the active branch.
    pub here: Option<usize>,
    query: Query,
    // For each entry:
    active: Vec<bool>,
    children: Vec<u32>,
    /// An answer that is nothing but tool calls. The rows of their results stand for it.
    silent: Vec<bool>,
    /// Not ruled out by the search.
    found: Vec<bool>,
    listed: Vec<bool>,
    /// Its own, until all are surveyed; then with all that descend from it.
    spent: Vec<Spent>,
    // The entries before these positions are yet to be read.
    unsurveyed: usize,
    unsearched: usize,
}

impl Outline {
    pub fn new(snapshot: Snapshot, filter: Filter) -> Self {
        let count = snapshot.entries.len();
        let (mut active, mut children, branch) = (vec![false; count], vec![0; count], snapshot.branch());
        branch.iter().for_each(|&at| active[at] = true);
        snapshot.parents.iter().flatten().for_each(|&parent| children[parent] += 1);
        let mut outline = Self {
            here: branch.into_iter().rfind(|&at| snapshot.entries[at].kind().is_conversation()),
            snapshot,
            filter,
            folded: HashSet::new(),
            rows: Vec::new(),
            query: Query::default(),
            active,
            children,
            silent: vec![false; count],
            found: vec![true; count],
            listed: Vec::new(),
            spent: vec![Spent::default(); count],
            unsurveyed: count,
            unsearched: 0,
        };
        outline.survey();
        outline.arrange();
        outline
    }

    pub fn is_active(&self, at: usize) -> bool {
        self.active[at]
    }

    pub fn label(&self, at: usize) -> Option<&str> {
        self.snapshot.labels.get(self.snapshot.entries[at].id()).map(|label| &*label.text)
    }

    pub fn query(&self) -> &Query {
        &self.query
    }

    /// Begins a search, which [`Self::read_on`] carries out.
    pub fn search(&mut self, query: Query) {
        if !query.narrows(&self.query) {
            self.found.fill(true);
        }
        self.unsearched = self.found.len();
        self.query = query;
        self.folded.clear();
    }

    pub fn is_searching(&self) -> bool {
        self.unsearched > 0
    }

    pub fn is_reading(&self) -> bool {
        self.is_searching() || self.unsurveyed > 0
    }

    /// Reads the next slice. True if that ended a pass, so that the rows should be arranged anew.
    pub fn read_on(&mut self) -> bool {
        if self.is_searching() {
            let slice = if self.query.is_empty() { 0 } else { SLICE };
            let open: Vec<_> = (0..self.unsearched).rev().filter(|&at| self.found[at]).take(slice).collect();
            let found = map_parallel(&open, |&at| self.matches(at));
            open.iter().zip(found).for_each(|(&at, found)| self.found[at] = found);
            self.unsearched = open.get(SLICE - 1).copied().unwrap_or(0);
            !self.is_searching()
        } else if self.is_reading() {
            self.survey();
            !self.is_reading()
        } else {
            false
        }
    }

    fn survey(&mut self) {
        let start = self.unsurveyed.saturating_sub(SLICE);
        let facts = map_parallel(&self.snapshot.entries[start..self.unsurveyed], |entry| {
            let digest = if entry.kind() == Kind::User { Digest::default() } else { Digest::of(entry) };
            (digest.text.is_empty() && !digest.calls.is_empty(), digest.spent)
        });
        (start..).zip(facts).for_each(|(at, facts)| (self.silent[at], self.spent[at]) = facts);
        self.unsurveyed = start;
        if start == 0 {
            self.spent = self.snapshot.totals(|at| self.spent[at]);
        }
    }

    /// The entry's tag and all its text, and for a tool's result the arguments of its call.
    pub fn texts(&self, at: usize) -> [String; 3] {
        let digest = Digest::whole(&self.snapshot.entries[at]);
        let call = digest.answers.and_then(|id| self.snapshot.call(at, &id));
        [digest.tag + ":", digest.text, call.map(|call| call.arguments.to_string()).unwrap_or_default()]
    }

    fn matches(&self, at: usize) -> bool {
        let [tag, text, arguments] = self.texts(at);
        self.query.matches(&[&tag, self.label(at).unwrap_or_default(), &arguments, &text])
    }

    fn passes_filter(&self, at: usize) -> bool {
        let kind = self.snapshot.entries[at].kind();
        let is_labelled = || !self.snapshot.labels.is_empty() && self.label(at).is_some();
        let speaks = kind.is_conversation() && (!self.silent[at] || self.here == Some(at));
        match self.filter {
            Filter::Default => speaks || is_labelled(),
            Filter::NoTools => kind != Kind::ToolResult && (speaks || is_labelled()),
            Filter::UserOnly => kind == Kind::User,
            Filter::LabeledOnly => is_labelled(),
            Filter::All => true,
        }
    }

    /// Makes the rows, from the filter, the search and the folds.
    pub fn arrange(&mut self) {
        self.listed = (0..self.found.len()).map(|at| self.found[at] && self.passes_filter(at)).collect();
        let runs = self.snapshot.runs(|at| self.listed[at]);
        let mut is_closed = Vec::with_capacity(runs.len());
        self.rows.clear();
        for run in runs {
            let is_hidden = run.parent.is_some_and(|parent| is_closed[parent]);
            let is_folded = run.has_siblings && self.folded.contains(&run.entries[0]);
            is_closed.push(is_hidden || is_folded);
            let shown = if is_hidden || is_folded { usize::from(!is_hidden) } else { run.entries.len() };
            self.rows.extend(run.entries[..shown].iter().enumerate().map(|(place, &at)| Row {
                at,
                depth: run.depth,
                is_head: place == 0 && run.has_siblings,
                turns_off: place == 0 && run.is_side,
            }));
        }
    }

    /// The row of the entry, or else of its nearest ancestor that has one.
    pub fn row_near(&self, at: usize) -> Option<usize> {
        let mut row_of = vec![None; self.found.len()];
        self.rows.iter().enumerate().for_each(|(number, row)| row_of[row.at] = Some(number));
        std::iter::successors(Some(at), |&at| self.snapshot.parents[at]).find_map(|at| row_of[at])
    }

    /// What the branch whose first row is `head` cost, with all that follows from it; `None` until that is known.
    pub fn cost(&self, head: usize) -> Option<Spent> {
        // The branch begins at the fork, which may be some hidden entries earlier.
        let within = |&at: &usize| self.snapshot.parents[at].filter(|&up| !self.listed[up] && self.children[up] == 1);
        let start = std::iter::successors(Some(head), within).last()?;
        (self.unsurveyed == 0).then(|| self.spent[start])
    }
}
