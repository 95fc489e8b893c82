//! A conversation as a tree of entries, and its file in Pi's format.
//!
//! The file only grows: each entry is a line, written as it happens. Opening a file indexes its lines and changes
//! nothing. One process writes a file; any other that would goes on in a copy.

mod body;
mod context;
mod entry;
pub mod export;
mod folder;
mod head;
mod header;
mod index;
mod json;
mod legacy;
mod open;
mod outline;
mod query;
mod stats;
mod store;
#[cfg(test)]
mod tests;
mod tree;
mod writer;

use std::{
    path::Path,
    sync::{Arc, OnceLock},
};

use anyhow::{Context, Result};
pub use body::{Body, Kind};
pub use context::{Item, load_all};
pub use entry::Entry;
pub use folder::{Found, Listing, Summary, delete, dir_for, find, find_id, import, latest, list, list_all, rename};
pub use header::{Header, Origin, check_id};
pub use json::parse as parse_json;
pub use outline::{Digest, Run, Spent, grouped, one_line, subject};
pub use query::Query;
pub use stats::Stats;
use store::Store;
pub use tree::Snapshot;
use tree::Tree;
use writer::{Refusal, Writer};

use crate::chat::now_ms;

pub struct Session {
    header: Header,
    tree: Tree,
    /// From the root to the leaf.
    branch: Vec<Entry>,
    /// Emptied by whatever changes it other than at its end.
    context: OnceLock<Vec<Item>>,
    /// The file that the older entries are read from.
    store: Option<Arc<Store>>,
    writer: Option<Writer>,
    /// Why the last write failed.
    failure: Option<String>,
    notices: Vec<String>,
}

impl Session {
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// It changes, as the path does, if the session has to go on in a copy.
    pub fn id(&self) -> &str {
        &self.header.id
    }

    pub fn cwd(&self) -> &Path {
        &self.header.cwd
    }

    /// Where it is saved, or will be once there is a message.
    pub fn path(&self) -> Option<&Path> {
        self.writer.as_ref().map(|writer| &*writer.path)
    }

    pub fn name(&self) -> Option<String> {
        self.tree.name.clone()
    }

    pub fn label(&self, id: &str) -> Option<String> {
        self.tree.labels.get(id).map(|label| label.text.clone())
    }

    pub fn get(&self, id: &str) -> Option<Entry> {
        self.tree.position(id).map(|at| self.tree.entries[at].clone())
    }

    /// All branches, each parent before its children.
    pub fn entries(&self) -> &[Entry] {
        &self.tree.entries
    }

    /// From the root to the leaf.
    pub fn branch(&self) -> &[Entry] {
        &self.branch
    }

    pub fn leaf(&self) -> Option<Entry> {
        self.branch.last().cloned()
    }

    /// Chooses the parent of the next entry; `None` starts another root.
    pub fn set_leaf(&mut self, id: Option<&str>) -> Result<()> {
        self.branch = self.branch_to(id)?;
        self.context.take();
        Ok(())
    }

    /// From the root to any entry.
    pub fn branch_to(&self, id: Option<&str>) -> Result<Vec<Entry>> {
        let leaf = id.map(|id| self.tree.position(id).with_context(|| format!("the session has no entry {id:?}")));
        Ok(self.tree.branch(leaf.transpose()?))
    }

    /// What the model gets: the branch after its last compaction and its edits, without system messages.
    pub fn context(&self) -> &[Item] {
        self.context.get_or_init(|| context::project(&self.branch))
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            header: self.header.clone(),
            path: self.file().map(Into::into),
            name: self.name(),
            entries: self.tree.entries.clone(),
            parents: self.tree.parents.clone(),
            leaf: self.branch.last().and_then(|leaf| self.tree.position(leaf.id())),
            labels: self.tree.labels.clone(),
        }
    }

    /// Adds a child of the leaf, which becomes the leaf. If it cannot be written it waits, and there is a notice.
    pub fn append(&mut self, mut body: Body) -> Entry {
        let id = loop {
            let id = format!("{:08x}", fastrand::u32(..));
            if self.tree.position(&id).is_none() {
                break id;
            }
        };
        if let Body::Compaction { first_kept_entry_id: kept, .. } = &mut body {
            kept.get_or_insert_with(|| id.clone());
        }
        let entry = Entry::made(id.into(), self.branch.last().map(|leaf| leaf.shared_id().clone()), now_ms(), body);
        self.tree.push(entry.clone());
        self.branch.push(entry.clone());
        match (entry.kind(), self.context.get_mut()) {
            (Kind::Compaction | Kind::ContextEdit, _) => _ = self.context.take(),
            (kind, Some(items)) if kind.is_conversation() => items.push(Item { entry: entry.clone(), edit: None }),
            _ => {}
        }
        // Starting up records these, and that alone should not make, copy or convert a file.
        let routine = matches!(entry.kind(), Kind::ModelChange | Kind::ThinkingLevelChange | Kind::System);
        if (self.tree.has_conversation && !routine) || self.writer.as_ref().is_some_and(|writer| !writer.is_unstarted())
        {
            self.save();
        }
        entry
    }

    /// A last try at writing what waits, before the session is closed. There is a notice if it fails.
    pub fn flush(&mut self) {
        if self.failure.is_some() {
            self.save();
            let lost = self.failure.as_ref().map(|failure| format!("{failure}. The latest entries were not saved."));
            self.notices.extend(lost);
        }
    }

    /// What the user has yet to be told of: damage, a full disk, another writer.
    pub fn take_notices(&mut self) -> Vec<String> {
        self.notices.extend(self.store.as_ref().and_then(|store| store.take_notice()));
        std::mem::take(&mut self.notices)
    }

    /// The file that has its entries now.
    fn file(&self) -> Option<&Path> {
        self.path().filter(|path| path.exists()).or(self.store.as_ref().map(|store| &*store.path))
    }

    fn save(&mut self) {
        let Some(writer) = &mut self.writer else { return };
        let outcome = writer.write(&self.tree.entries);
        let path = writer.path.clone();
        match outcome {
            Ok(()) => {
                let recovered =
                    self.failure.take().map(|_| "The session is being saved again; nothing was lost.".into());
                self.notices.extend(recovered);
            }
            Err(refusal @ Refusal::Io(_)) => {
                let failure = format!("The session {} {refusal}", path.display());
                if self.failure.replace(failure.clone()).is_none() {
                    self.notices.push(format!("{failure}. Entries wait in memory until it can."));
                }
            }
            // The copy has a name of its own, so this does not happen twice.
            Err(refusal) => {
                self.move_to_copy(&path, &refusal);
                self.save();
            }
        }
    }

    /// Leaves the file at `path` to whoever has it.
    fn move_to_copy(&mut self, path: &Path, why: &Refusal) {
        self.header = Header::new(self.cwd(), Origin { id: None, parent: Some(path.into()) });
        let copy = open::file_in(writer::folder_of(path), &self.header);
        self.notices.push(format!(
            "The session {} {why}, so this one goes on in a fork: {}",
            path.display(),
            copy.display()
        ));
        self.writer = Some(Writer::new(copy, &self.header));
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.flush();
    }
}
