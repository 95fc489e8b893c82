//! The fuzzy search of every file below the working folder.
//!
//! The tree is walked when the menu opens. The first walk is searched as it grows; during a later one the last list
//! answers. Neither walking nor matching happens on the thread that draws.

use std::{
    cmp::Reverse,
    collections::BinaryHeap,
    path::{Path, PathBuf},
    sync::Arc,
};

use futures_util::{StreamExt, stream};
use ignore::WalkBuilder;
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{Found, Item, MOST, Source, paths};
use crate::tui::kit::{Row, fuzzy::Fuzzy};

const MOST_PATHS: usize = 500_000;
const CHUNK_BYTES: usize = 128 << 10;
/// Paths up to this depth are listed first, so that no deep folder can crowd them out.
const SHALLOW: usize = 2;

#[derive(Clone, Default)]
struct Listing {
    /// Paths, each with a newline after it. A folder's ends in a slash.
    chunks: Vec<Arc<str>>,
    is_whole: bool,
}

#[derive(Default)]
pub struct Index {
    root: PathBuf,
    listing: watch::Sender<Listing>,
    /// Ends the walk when it is dropped.
    walk: Option<DropGuard>,
}

impl Index {
    /// The best matches, and better ones whenever the list changes. With `afresh` the tree is walked again.
    pub fn search(&mut self, word: String, root: &Path, afresh: bool) -> Source {
        if self.root != root {
            *self = Self { root: root.into(), ..Self::default() };
        }
        if self.walk.is_none() || afresh && self.listing.borrow().is_whole {
            let (root, listing, cancel) = (self.root.clone(), self.listing.clone(), CancellationToken::new());
            self.walk = Some(cancel.clone().drop_guard());
            tokio::task::spawn_blocking(move || walk(&root, &listing, &cancel));
        }
        let mut changes = self.listing.subscribe();
        if !changes.borrow().chunks.is_empty() {
            changes.mark_changed();
        }
        let next = |(mut changes, word): (watch::Receiver<Listing>, String)| async move {
            changes.changed().await.ok()?;
            let (listing, wanted, cancel) =
                (changes.borrow_and_update().clone(), word.clone(), CancellationToken::new());
            let _ends_search = cancel.clone().drop_guard();
            let search = move || Found { items: best(&wanted, &listing, &cancel), is_all: listing.is_whole };
            Some((tokio::task::spawn_blocking(search).await.ok()?, (changes, word)))
        };
        stream::unfold((changes, word), next).boxed()
    }
}

fn walk(root: &Path, shared: &watch::Sender<Listing>, cancel: &CancellationToken) {
    let is_first = !shared.borrow().is_whole;
    let entries = |deepest| {
        let mut walk = WalkBuilder::new(root);
        walk.hidden(false).require_git(false).max_depth(deepest).filter_entry(|entry| entry.file_name() != ".git");
        walk.build().flatten()
    };
    let shallow = entries(Some(SHALLOW)).filter(|entry| entry.depth() > 0);
    let (mut listing, mut chunk, mut was_shallow) = (Listing::default(), String::new(), true);
    for entry in shallow.chain(entries(None).filter(|entry| entry.depth() > SHALLOW)).take(MOST_PATHS) {
        let is_shallow = entry.depth() <= SHALLOW;
        if std::mem::replace(&mut was_shallow, is_shallow) != is_shallow || chunk.len() > CHUNK_BYTES {
            if cancel.is_cancelled() {
                return;
            }
            listing.chunks.push(std::mem::take(&mut chunk).into());
            if is_first {
                shared.send_replace(listing.clone());
            }
        }
        let path = entry.path().strip_prefix(root).ok().and_then(Path::to_str);
        if let Some(path) = path.filter(|path| !path.contains('\n')) {
            chunk.push_str(path);
            chunk.push_str(if entry.file_type().is_some_and(|kind| kind.is_dir()) { "/\n" } else { "\n" });
        }
    }
    listing.chunks.push(chunk.into());
    // Looked at under the lock, so that this list cannot replace that of a later walk.
    shared.send_if_modified(|shared| {
        (!cancel.is_cancelled()).then(|| *shared = Listing { is_whole: true, ..listing }).is_some()
    });
}

/// A match in the name counts twice. Of equals, the nearer comes first.
fn best(word: &str, listing: &Listing, cancel: &CancellationToken) -> Vec<Item> {
    let (mut fuzzy, mut best) = (Fuzzy::new(word), BinaryHeap::new());
    let browsing = word.is_empty() || word.ends_with('/');
    let chunks = listing.chunks.iter().take_while(|_| !cancel.is_cancelled());
    for path in chunks.flat_map(|chunk| chunk.split_terminator('\n')).filter(|path| !browsing || *path != word) {
        let Some(score) = fuzzy.score(path) else { continue };
        let (folder, name) = split(path);
        let score = if browsing { score } else { score + fuzzy.score(name).unwrap_or(0) };
        let nearness = if browsing { usize::from(name.starts_with('.')) } else { path.len() };
        let rank = (!(browsing && folder == word), Reverse(score), folder.matches('/').count(), nearness, path);
        if best.len() < MOST {
            best.push(rank);
        } else if let Some(mut worst) = best.peek_mut().filter(|worst| rank < **worst) {
            *worst = rank;
        }
    }
    let item = |(.., path): (_, _, _, _, &str)| paths::item("@", path, Row::new(split(path).1).detail(split(path).0));
    best.into_sorted_vec().into_iter().map(item).collect()
}

/// The folder with its slash, and the name.
fn split(path: &str) -> (&str, &str) {
    path.split_at(path.trim_end_matches('/').rfind('/').map_or(0, |at| at + 1))
}
