//! Adding lines to a session's file. Whatever cannot be written now is written by a later call.

use std::{
    fs::{DirBuilder, File, TryLockError},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{Entry, Header, json, store::Store};

/// How much of a copied history goes out in one write.
const BATCH: usize = 256 << 10;

pub(super) struct Writer {
    pub path: PathBuf,
    /// Absent until the first write.
    file: Option<Held>,
    /// A file in an older format, which the first write replaces.
    outdated: Option<Arc<Store>>,
    /// How many of the session's entries are in the file or in `waiting`.
    taken: usize,
    /// May start in the middle of a line that was partly written.
    waiting: Vec<u8>,
}

/// A file that we have locked.
pub(super) struct Held {
    file: File,
    /// Its length after our last write.
    len: u64,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("is open in another pi")]
    Busy,
    #[error("was changed or removed by another program")]
    Changed,
    #[error("cannot be written ({0})")]
    Io(#[from] io::Error),
}

impl Held {
    pub fn open(path: &Path) -> Result<Self, Refusal> {
        Self::lock(File::options().read(true).append(true).open(path)?)
    }

    fn lock(file: File) -> Result<Self, Refusal> {
        // Where the file system has no locks, the check before each write still notices a second writer.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(Refusal::Busy);
        }
        Ok(Self { len: file.metadata()?.len(), file })
    }

    /// Pi takes no lock, so its writes can only be noticed.
    fn is_unchanged_at(&self, path: &Path) -> io::Result<bool> {
        let ours = self.file.metadata()?;
        Ok(ours.len() == self.len && path.metadata().is_ok_and(|there| there.ino() == ours.ino()))
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        // A child process that is just starting shares the descriptor, and would keep the lock a moment longer.
        _ = self.file.unlock();
    }
}

impl Writer {
    /// For a file that is absent or empty.
    pub fn new(path: PathBuf, header: &Header) -> Self {
        let mut waiting = json::line(header);
        waiting.push(b'\n');
        Self { path, file: None, outdated: None, taken: 0, waiting }
    }

    /// For a file of which `store` has read `len` bytes, and found `entries` entries.
    pub fn resume(mut held: Held, store: &Arc<Store>, len: u64, entries: usize) -> Self {
        let outdated = store.converted().map(|_| store.clone());
        let mut last = [b'\n'];
        if outdated.is_none() {
            held.len = len;
            _ = held.file.read_at(&mut last, len.saturating_sub(1));
        }
        let waiting = if last == [b'\n'] { Vec::new() } else { vec![b'\n'] };
        Self { path: store.path.clone(), file: Some(held), outdated, taken: entries, waiting }
    }

    /// Whether the next write is one that makes or replaces the file.
    pub fn is_unstarted(&self) -> bool {
        self.file.is_none() || self.outdated.is_some()
    }

    /// Brings the file up to date with the session's entries.
    pub fn write(&mut self, entries: &[Entry]) -> Result<(), Refusal> {
        let held = match &mut self.file {
            Some(held) if !held.is_unchanged_at(&self.path)? => return Err(Refusal::Changed),
            Some(held) => held,
            absent => absent.insert(create(&self.path)?),
        };
        if let Some(converted) = self.outdated.as_ref().and_then(|store| store.converted()) {
            *held = replace(&self.path, converted)?;
            self.outdated = None;
        }
        loop {
            while let Some(entry) = entries.get(self.taken).filter(|_| self.waiting.len() < BATCH) {
                self.waiting.append(&mut entry.line());
                self.taken += 1;
            }
            if self.waiting.is_empty() {
                self.waiting = Vec::new();
                return Ok(());
            }
            let written = held.file.write(&self.waiting)?;
            if written == 0 {
                return Err(Refusal::Io(io::ErrorKind::WriteZero.into()));
            }
            held.len += written as u64;
            self.waiting.drain(..written);
        }
    }
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new("."))
}

fn create(path: &Path) -> Result<Held, Refusal> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder_of(path))?;
    let held = Held::lock(File::options().append(true).create(true).mode(0o600).open(path)?)?;
    if held.len == 0 { Ok(held) } else { Err(Refusal::Changed) }
}

/// Swaps the file's content in one step, through any link.
fn replace(path: &Path, content: &[u8]) -> Result<Held, Refusal> {
    let path = path.canonicalize()?;
    let mut fresh = tempfile::Builder::new().append(true).tempfile_in(folder_of(&path))?;
    fresh.write_all(content)?;
    fresh.as_file().sync_all()?;
    Held::lock(fresh.persist(path).map_err(io::Error::from)?)
}
