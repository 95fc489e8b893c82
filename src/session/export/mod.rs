//! A session as a file for others to read.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Snapshot, json};

/// The active branch, as a session that can be imported.
pub fn jsonl(snapshot: &Snapshot) -> String {
    let mut lines = json::line(&snapshot.header);
    lines.push(b'\n');
    lines.extend(snapshot.branch().into_iter().flat_map(|at| snapshot.entries[at].line()));
    String::from_utf8_lossy(&lines).into()
}

pub fn write(snapshot: &Snapshot, path: Option<&Path>) -> Result<PathBuf> {
    let path = path.context("give a path")?;
    std::fs::write(path, jsonl(snapshot))?;
    Ok(path.into())
}
