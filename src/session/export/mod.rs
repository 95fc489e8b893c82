//! A session as a file for others to read.

mod blocks;
mod markdown;
mod markup;
mod page;
mod secrets;
mod steps;

use std::{
    fs::{self, File},
    io::Write,
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
pub use markdown::markdown;
pub use page::html;
pub use secrets::{Secret, mask_secrets};
pub use steps::{patch, title};

use super::{Snapshot, json, store::Store, writer::folder_of};

/// The active branch, as a session that can be imported.
pub fn jsonl(snapshot: &Snapshot) -> String {
    let mut lines = json::line(&snapshot.header);
    lines.push(b'\n');
    lines.extend(snapshot.branch().into_iter().flat_map(|at| snapshot.entries[at].line()));
    String::from_utf8_lossy(&lines).into()
}

/// Writes JSONL or Markdown if the name ends so, and else HTML. Given a folder, or nothing for the session's
/// working folder, it chooses the name. A new file is private to the user.
pub fn write(snapshot: &Snapshot, path: Option<&Path>) -> Result<PathBuf> {
    let mut path = path.unwrap_or(&snapshot.header.cwd).to_owned();
    if path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
        path.push(format!("pi-session-{}.html", snapshot.header.file_stem()));
    }
    let inode = |path: &Path| path.metadata().map(|metadata| (metadata.dev(), metadata.ino())).ok();
    let is_source = snapshot.path.as_deref().and_then(inode).is_some_and(|source| Some(source) == inode(&path));
    let is_other = Store::open(&path).is_ok_and(|(header, _)| header.id != snapshot.header.id);
    ensure!(!is_source && !is_other, "{} holds a session; export to another file", path.display());

    let text = match path.extension().map(|extension| extension.to_string_lossy().to_lowercase()).as_deref() {
        Some("jsonl") => jsonl(snapshot),
        Some("md" | "markdown") => markdown(snapshot),
        _ => html(snapshot),
    };
    fs::create_dir_all(folder_of(&path))
        .and_then(|()| File::options().write(true).create(true).truncate(true).mode(0o600).open(&path))
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}
