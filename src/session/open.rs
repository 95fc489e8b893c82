//! The ways in which a session begins.

use std::{
    path::{self, Path, PathBuf},
    sync::{Arc, OnceLock},
};

use anyhow::{Context, Result, bail};

use super::{
    Body, Entry, Header, Origin, Session, check_id,
    index::index,
    store::Store,
    tree::Tree,
    writer::{Held, Writer},
};

impl Session {
    /// A session that is never saved.
    pub fn memory(cwd: &Path, origin: Origin) -> Self {
        Self::with(Header::new(cwd, origin), Tree::default(), Vec::new())
    }

    /// A session whose file appears in `dir` with the first message.
    pub fn create(dir: &Path, cwd: &Path, origin: Origin) -> Self {
        let mut session = Self::memory(cwd, origin);
        session.writer = Some(Writer::new(file_in(dir, &session.header), &session.header));
        session
    }

    /// Continues the session at `path`. If another process has it, or it is read-only, new entries go to a fork.
    pub fn open(path: &Path) -> Result<Self> {
        let path = &path::absolute(path)?;
        // Locked before it is read, so that no other pi adds to it in between.
        let held = path.is_file().then(|| Held::open(path));
        let (mut session, store, len) = Self::load(path)?;
        match held.with_context(|| format!("{} appeared while it was being opened", path.display()))? {
            Ok(held) => session.writer = Some(Writer::resume(held, &store, len, session.tree.entries.len())),
            Err(refusal) => session.move_to_copy(path, &refusal),
        }
        Ok(session)
    }

    /// As [`Self::open`], but a file that is absent or empty becomes a new session in `cwd`.
    pub fn open_or_create(path: &Path, cwd: &Path) -> Result<Self> {
        if path.metadata().is_ok_and(|metadata| !metadata.is_file() || metadata.len() > 0) {
            return Self::open(path);
        }
        let mut session = Self::memory(cwd, Origin::default());
        session.writer = Some(Writer::new(path::absolute(path)?, &session.header));
        Ok(session)
    }

    /// Neither locks nor writes the file. Entries that are added stay in memory.
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self::load(&path::absolute(path)?)?.0)
    }

    /// A new session with the branch up to `leaf` and its labels. It is saved in `dir`, if there is one.
    pub fn fork(&self, dir: Option<&Path>, cwd: &Path, leaf: Option<&str>, id: Option<String>) -> Result<Self> {
        let branch = self.branch_to(leaf)?;
        let tree = Tree::in_order(&branch).context("a branch is in order")?;
        let mut fork = self.derive(cwd, id, tree, branch.clone())?;
        for entry in &branch {
            // Another branch may have set or cleared it.
            let label = self.label(entry.id());
            if fork.label(entry.id()) != label {
                fork.append(Body::Label { target_id: entry.id().into(), label });
            }
        }
        fork.saved_in(dir)
    }

    /// As [`Self::fork`], with every branch.
    pub fn copy(&self, dir: Option<&Path>, cwd: &Path, id: Option<String>) -> Result<Self> {
        self.derive(cwd, id, self.tree.clone(), self.branch.clone())?.saved_in(dir)
    }

    fn with(header: Header, tree: Tree, branch: Vec<Entry>) -> Self {
        let (store, writer, failure) = (None, None, None);
        Self { header, tree, branch, context: OnceLock::new(), store, writer, failure, notices: Vec::new() }
    }

    /// Also gives the file, and how much of it was read.
    fn load(path: &Path) -> Result<(Self, Arc<Store>, u64)> {
        let (header, store) = Store::open(path)?;
        let store = Arc::new(store);
        let index = index(&header, &store).with_context(|| format!("cannot read the session {}", path.display()))?;
        let branch = index.tree.branch(index.leaf);
        let mut session = Self::with(header, index.tree, branch);
        session.notices = index.notices;
        session.store = Some(store.clone());
        Ok((session, store, index.len))
    }

    fn derive(&self, cwd: &Path, id: Option<String>, tree: Tree, branch: Vec<Entry>) -> Result<Self> {
        id.as_deref().map(check_id).transpose()?;
        let parent = self.file();
        let mut session = Self::with(Header::new(cwd, Origin { id, parent: parent.map(Into::into) }), tree, branch);
        session.store = self.store.clone();
        Ok(session)
    }

    fn saved_in(mut self, dir: Option<&Path>) -> Result<Self> {
        self.writer = dir.map(|dir| Writer::new(file_in(dir, &self.header), &self.header));
        if self.tree.has_conversation {
            self.save();
        }
        if let (Some(failure), Some(path)) = (self.failure.take(), self.path()) {
            // Half a copy would pass for the latest session.
            _ = std::fs::remove_file(path);
            bail!(failure);
        }
        Ok(self)
    }
}

pub(super) fn file_in(dir: &Path, header: &Header) -> PathBuf {
    dir.join(header.file_stem() + ".jsonl")
}
