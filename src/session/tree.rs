//! Entries and their links.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use super::{Body, Entry, Header, Kind};

/// Every parent comes before its children and no id occurs twice, so no walk can loop.
#[derive(Clone, Default)]
pub(super) struct Tree {
    pub entries: Vec<Entry>,
    pub parents: Vec<Option<usize>>,
    positions: HashMap<Arc<str>, usize>,
    /// By the id of the entry that it marks.
    pub labels: HashMap<String, Label>,
    pub name: Option<String>,
    pub has_conversation: bool,
}

/// A bookmark.
#[derive(Clone)]
pub struct Label {
    pub text: String,
    /// The entry that set it.
    pub entry: Entry,
}

/// A session as it was at one moment. It shares the session's entries.
#[derive(Clone)]
pub struct Snapshot {
    pub header: Header,
    /// Its file, if it has one.
    pub path: Option<PathBuf>,
    pub name: Option<String>,
    /// Each parent before its children.
    pub entries: Vec<Entry>,
    /// For each entry, the position of its parent.
    pub parents: Vec<Option<usize>>,
    pub leaf: Option<usize>,
    /// By the id of the entry that it marks.
    pub labels: HashMap<String, Label>,
}

impl Tree {
    /// `None` unless the entries already keep the tree's rules.
    pub fn in_order(entries: &[Entry]) -> Option<Self> {
        let mut tree = Self::default();
        tree.positions.reserve(entries.len());
        for entry in entries {
            tree.push(entry.clone());
            let orphan = entry.parent_id().is_some() && tree.parents.last() == Some(&None);
            if orphan || tree.positions.len() < tree.entries.len() {
                return None;
            }
        }
        Some(tree)
    }

    pub fn push(&mut self, entry: Entry) {
        match entry.kind() {
            Kind::Label | Kind::SessionInfo => self.note(&entry),
            kind => self.has_conversation |= kind.is_conversation(),
        }
        let follows_last = entry.parent_id() == self.entries.last().map(Entry::id);
        let parent = if follows_last {
            self.entries.len().checked_sub(1)
        } else {
            entry.parent_id().and_then(|id| self.position(id))
        };
        self.parents.push(parent);
        self.positions.insert(entry.shared_id().clone(), self.entries.len());
        self.entries.push(entry);
    }

    /// Labels and the name hold for the whole file, whichever branch set them.
    fn note(&mut self, entry: &Entry) {
        let filled = |text: Option<String>| text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
        match entry.peek() {
            Body::SessionInfo { name } => self.name = filled(name),
            Body::Label { target_id, label } => match filled(label) {
                Some(text) => _ = self.labels.insert(target_id, Label { text, entry: entry.clone() }),
                None => _ = self.labels.remove(&target_id),
            },
            _ => {}
        }
    }

    pub fn position(&self, id: &str) -> Option<usize> {
        self.positions.get(id).copied()
    }

    /// The entries from the root to `leaf`.
    pub fn branch(&self, leaf: Option<usize>) -> Vec<Entry> {
        path(&self.parents, leaf).into_iter().map(|at| self.entries[at].clone()).collect()
    }
}

impl Snapshot {
    /// The positions from the root to the leaf.
    pub fn branch(&self) -> Vec<usize> {
        path(&self.parents, self.leaf)
    }
}

fn path(parents: &[Option<usize>], leaf: Option<usize>) -> Vec<usize> {
    let mut path: Vec<_> = std::iter::successors(leaf, |&at| parents[at]).collect();
    path.reverse();
    path
}
