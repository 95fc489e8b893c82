//! What `grep`, `find` and `ls` share: globs, the first results in order of path, and how a list is cut.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::Result;
use globset::{GlobBuilder, GlobSet};
use parking_lot::RwLock;
use serde_json::Value;

use super::{
    Call, add_note,
    limits::{Cut, MAX_BYTES},
};
use crate::chat::ToolOutput;

/// A glob for paths under `root`. It matches at any depth, unless it starts with `./`, `/` or `root` itself.
pub struct Glob {
    set: GlobSet,
    root: PathBuf,
}

impl Glob {
    pub fn new(pattern: &str, root: &Path, ignore_case: bool) -> Result<Self> {
        let pattern = pattern.trim_end_matches('/');
        let anchors = [&format!("{}/", root.display()), "./", "/"];
        let anchored = anchors.iter().find_map(|anchor| pattern.strip_prefix(anchor));
        let pattern = anchored.map_or_else(|| format!("**/{pattern}"), str::to_owned);
        let glob = GlobBuilder::new(&pattern).literal_separator(true).case_insensitive(ignore_case).build()?;
        // A set matches common shapes, such as `*.rs`, without a regular expression.
        Ok(Self { set: GlobSet::new([glob])?, root: root.into() })
    }

    pub fn matches(&self, path: &Path) -> bool {
        self.set.is_match(path.strip_prefix(&self.root).unwrap_or(path))
    }
}

/// Keeps the results that come first in order of path, in whatever order threads find them.
pub struct First<T> {
    wanted: usize,
    /// The results by path, and how many there are.
    found: RwLock<(BTreeMap<PathBuf, Vec<T>>, usize)>,
}

impl<T> First<T> {
    pub fn new(wanted: usize) -> Self {
        Self { wanted, found: RwLock::default() }
    }

    /// False once nothing at or under `path` can be among the first.
    pub fn has_room_for(&self, path: &Path) -> bool {
        let (found, count) = &*self.found.read();
        *count < self.wanted || found.last_key_value().is_some_and(|(last, _)| path < last)
    }

    pub fn add(&self, path: &Path, results: Vec<T>) {
        let (found, count) = &mut *self.found.write();
        *count += results.len();
        *count -= found.insert(path.into(), results).map_or(0, |again| again.len());
        while let Some(last) = found.last_entry().filter(|last| *count - last.get().len() >= self.wanted) {
            *count -= last.remove().len();
        }
    }

    pub fn take_results(&self) -> impl Iterator<Item = T> {
        std::mem::take(&mut *self.found.write()).0.into_values().flatten()
    }
}

/// `path` as the other tools take it: from the working folder, if it is inside.
pub fn shown(call: &Call, path: &Path) -> String {
    path.strip_prefix(call.cwd()).unwrap_or(path).to_string_lossy().into_owned()
}

/// A list of results with a limit.
pub struct Listing {
    noun: &'static str,
    /// The field of the details that says that the limit was reached.
    field: &'static str,
    limit: usize,
}

impl Listing {
    pub fn new(noun: &'static str, field: &'static str, limit: Option<usize>, default: usize) -> Self {
        // No result is shorter than two bytes, so a higher limit would only cost memory.
        Self { noun, field, limit: limit.filter(|limit| *limit > 0).unwrap_or(default).min(MAX_BYTES / 2) }
    }

    /// One more than is shown, which tells whether there are more.
    pub fn wanted(&self) -> usize {
        self.limit + 1
    }

    pub fn show(&self, results: impl IntoIterator<Item = String>, if_none: &str, unreadable: usize) -> ToolOutput {
        let (mut text, mut details, Self { noun, field, limit }) = (String::new(), Value::Null, self);
        for (count, result) in results.into_iter().enumerate() {
            if count == *limit {
                details[field] = count.into();
                add_note(&mut text, format!("The first {count} {noun}. For more, raise limit or ask more narrowly."));
                break;
            }
            let room = MAX_BYTES.saturating_sub(text.len() + 1);
            if result.len() > room {
                if count == 0 {
                    text.push_str(&result[..result.floor_char_boundary(room)]);
                }
                details["truncation"] = Cut::Bytes.details(&text, None);
                add_note(&mut text, format!("The first 50KB of {noun}. For the others, ask more narrowly."));
                break;
            }
            text.extend([if count == 0 { "" } else { "\n" }, &result]);
        }
        if text.is_empty() {
            add_note(&mut text, if_none);
        }
        // Past a limit, the count would depend on which thread got where first.
        if unreadable > 0 && details.is_null() {
            add_note(&mut text, format!("Files or folders that could not be read: {unreadable}."));
        }
        ToolOutput { details, ..ToolOutput::text(text) }
    }
}
