//! From a file's lines to a tree, whatever state the file is in.
//!
//! A message's line is only skimmed, so damage deep inside one is found, and reported, when it is first parsed.

use std::{
    collections::{HashMap, HashSet},
    io,
    sync::Arc,
};

use super::{
    Entry, Header,
    head::Head,
    json,
    store::{Place, Store},
    tree::Tree,
};

pub(super) struct Index {
    pub tree: Tree,
    /// The position of the file's last entry.
    pub leaf: Option<usize>,
    /// How many bytes were read.
    pub len: u64,
    pub notices: Vec<String>,
}

#[derive(Default)]
struct Lines {
    entries: Vec<Entry>,
    /// The parent that each damaged line names, where that much can be read.
    damaged: HashMap<String, Option<Arc<str>>>,
    /// Where the last entry is, if it was only skimmed.
    unchecked: Option<Place>,
    any_damage: bool,
}

pub(super) fn index(header: &Header, store: &Arc<Store>) -> io::Result<Index> {
    let mut lines = Lines::default();
    let mut past_header = false;
    let len = store.scan(|place, line| {
        let line = line.trim_ascii();
        if !line.is_empty() && std::mem::replace(&mut past_header, true) {
            lines.add(store, place, line);
        }
    })?;
    // New entries will hang from the last, and Pi cannot follow a link to a line that it cannot parse.
    if let Some(place) = lines.unchecked.filter(|place| Head::parse(&store.line(*place)).is_none()) {
        store.note_damage(place.number);
        lines.entries.pop();
    }

    let last = lines.entries.last().cloned();
    let mut notices = Vec::new();
    let tree = Tree::in_order(&lines.entries).unwrap_or_else(|| {
        let (tree, faults) = mend(&lines, json::from_iso(&header.timestamp));
        notices.extend(faults.into_iter().map(|fault| format!("{}: {fault}", store.path.display())));
        tree
    });
    Ok(Index { leaf: last.and_then(|last| tree.position(last.id())), tree, len, notices })
}

impl Lines {
    fn add(&mut self, store: &Arc<Store>, place: Place, line: &[u8]) {
        let skimmed = Head::skim(line).filter(|_| line.ends_with(b"}}"));
        let unchecked = skimmed.is_some().then_some(place);
        let Some(head) = skimmed.or_else(|| Head::parse(line)) else {
            store.note_damage(place.number);
            self.any_damage = true;
            self.damaged.extend(Head::skim(line).map(|head| (head.id.into(), head.parent.map(Arc::from))));
            return;
        };
        let previous = self.entries.last().map(Entry::shared_id);
        let parent =
            head.parent.map(|id| previous.filter(|previous| ***previous == *id).cloned().unwrap_or_else(|| id.into()));
        self.entries.push(Entry::stored(head.id.into(), parent, head.kind, store.clone(), place));
        self.unchecked = unchecked;
    }
}

/// Builds the tree from entries whose links are out of order, lead nowhere or loop, and says what was wrong.
/// A missing entry gets a stand-in, which hangs where the entry did if that is known, and else from the line before.
fn mend(lines: &Lines, timestamp: i64) -> (Tree, Vec<&'static str>) {
    // Of lines with one id, the last counts.
    let by_id = |entry: &Entry| (entry.shared_id().clone(), entry.clone());
    let mut waiting: HashMap<_, _> = lines.entries.iter().map(by_id).collect();
    let mut tree = Tree::default();
    let (mut missing, mut looped) = (false, false);
    let mut previous: Option<Arc<str>> = None;
    for entry in &lines.entries {
        // The entry and those of its ancestors that are not yet in the tree, youngest first.
        let mut chain: Vec<Entry> = waiting.remove(entry.id()).into_iter().collect();
        let mut met: HashSet<_> = chain.iter().map(|entry| entry.shared_id().clone()).collect();
        while let Some(id) = chain.last().and_then(Entry::parent_id).filter(|id| tree.position(id).is_none()) {
            if !met.insert(id.into()) {
                looped = true;
                // The link that is cut is the one by which the loop was entered: its first in the file, as a rule.
                let entered = chain.iter().take_while(|entry| entry.id() != id).count();
                waiting.extend(chain.split_off(entered + 1).iter().map(by_id));
                chain[entered] = chain[entered].with_parent(previous.clone());
                break;
            }
            let parent = waiting.remove(id).unwrap_or_else(|| {
                missing = true;
                Entry::stand_in(id.into(), lines.damaged.get(id).unwrap_or(&previous).clone(), timestamp)
            });
            chain.push(parent);
        }
        chain.into_iter().rev().for_each(|entry| tree.push(entry));
        previous = Some(entry.shared_id().clone());
    }
    let faults = [
        (missing && !lines.any_damage, "an entry is missing; the history on both sides of it is kept."),
        (looped, "its entries link in a loop, which was cut."),
    ];
    (tree, faults.into_iter().filter_map(|(found, fault)| found.then_some(fault)).collect())
}
