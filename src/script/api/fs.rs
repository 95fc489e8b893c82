//! `pi.fs`: files on this machine.

use std::{
    fs::{self, File, Metadata, OpenOptions},
    io::{self, ErrorKind, Read, Seek, SeekFrom, Write},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Component, Path, PathBuf},
    time::{SystemTime, UNIX_EPOCH},
};

use anyhow::{Context, Result, anyhow, ensure};
use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use tempfile::TempDir;

use super::{
    Area,
    args::{Bytes, Options},
    reader::MAX_BYTES,
    text::globs,
};
use crate::{
    config::bundled,
    script::{Cx, Value},
    tools,
};

/// As many as the kernel follows.
const MAX_LINKS: usize = 40;

pub const AREA: Area = Area {
    title: "Files",
    doc: "These work on this machine, wherever the tools are, and pass no guard. A relative path starts at the working \
          folder, and `~` is the home folder.",
    functions: functions! {
        /// A file's content, of up to 64 MiB, or nothing if there is no such file. `tail` reads only that many bytes
        /// from its end.
        "fs.read"("path": "string", "options?": "{ tail?: integer }") -> "string?" = now, read;
        /// Makes a file and its folders, or replaces its content. After a failure it is as it was.
        "fs.write"("path": "string", "content": "string") = now writes, write;
        /// Adds to a file, which is made if need be.
        "fs.append"("path": "string", "content": "string") = now writes, append;
        /// Makes a folder and those above it.
        "fs.mkdir"("path": "string") = now writes, |cx, path: String| at(cx, &path, |path| fs::create_dir_all(path));
        /// Removes a file, a link or an empty folder, if it is there. `recursive` removes a full folder too.
        "fs.remove"("path": "string", "options?": "{ recursive?: boolean }") = now writes, remove;
        /// Moves a file or a folder, in place of any file at the new path.
        "fs.rename"("from": "string", "to": "string") = now writes, rename;
        /// What a folder holds, by name. One that is not there is empty.
        "fs.list"("folder": "string") -> "{ name: string, path: string, type: pi.FileType }[]" = now, list;
        /// The files under a folder whose relative paths match a glob such as `**/*.md`, as sorted absolute paths.
        /// What Git ignores is left out.
        "fs.find"("glob": "string|string[]", "folder?": "string") -> "string[]" = waits, find;
        /// What is at a path, after any links; or nothing.
        "fs.stat"("path": "string") -> "pi.Stat?" = now, stat;
        /// The absolute path that the built-in tools take a path to mean. Links are not followed.
        "fs.resolve"("path": "string", "base?": "string") -> "string" = now, resolve;
        /// As `resolve`, with every link followed, even where the file at the end does not exist.
        "fs.realpath"("path": "string") -> "string" = now, realpath;
        /// Makes a private folder, which is removed when the script is unloaded.
        "fs.temp_dir"() -> "string" = now writes, temp_dir;
    },
    types: types! {
        Alias "pi.FileType" (r#""file"|"folder"|"other""#);
        Open "pi.Stat" {
            "type": "pi.FileType",
            "size": "integer",
            "modified": "integer" => "As `pi.now` counts.",
            "link": "boolean" => "The path itself is a symbolic link.",
            "links": "integer" => "How many hard links the file has.",
            "inode": "integer",
            "device": "integer",
        };
    },
};

pub fn absolute(cx: &Cx, typed: &str) -> PathBuf {
    let dirs = &cx.agent.config().dirs;
    dirs.expand(typed, &dirs.cwd)
}

pub fn shown(path: &Path) -> String {
    path.to_string_lossy().into()
}

pub fn millis(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64
}

/// Does something to a path, and names the path in any error.
fn at<T>(cx: &Cx, typed: &str, act: impl FnOnce(&Path) -> io::Result<T>) -> Result<T> {
    // It would mean the working folder, and comes from a mistake far more often than from that wish.
    ensure!(!typed.is_empty(), "the path is empty");
    let path = absolute(cx, typed);
    act(&path).map_err(|error| anyhow!("{}: {error}", path.display()))
}

/// The path, once its folder exists.
fn with_folder(path: &Path) -> io::Result<&Path> {
    path.parent().map_or(Ok(()), fs::create_dir_all).map(|()| path)
}

fn if_there<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

fn kind(about: &Metadata) -> &'static str {
    match about {
        _ if about.is_file() => "file",
        _ if about.is_dir() => "folder",
        _ => "other",
    }
}

/// Opening a pipe or a device could block the script's thread for ever.
fn regular(path: &Path) -> io::Result<Option<Metadata>> {
    match if_there(fs::metadata(path))? {
        Some(about) if !about.is_file() => Err(io::Error::other("it is not a regular file")),
        about => Ok(about),
    }
}

fn read(cx: &Cx, path: String, mut options: Options) -> Result<Option<Value>> {
    if let Some(text) = bundled::at(Path::new(&path)) {
        return Ok(Some(text.into()));
    }
    let tail: Option<usize> = options.take("tail")?;
    at(cx, &path, |path| {
        let Some(about) = regular(path)? else { return Ok(None) };
        let skipped = tail.map_or(0, |tail| about.len().saturating_sub(tail as u64));
        if about.len() - skipped > MAX_BYTES as u64 {
            return Err(io::Error::other(format!("it is larger than {} MiB", MAX_BYTES >> 20)));
        }
        let (mut file, mut bytes) = (File::open(path)?, Vec::new());
        file.seek(SeekFrom::Start(skipped))?;
        file.take(MAX_BYTES as u64).read_to_end(&mut bytes)?;
        let torn = bytes.iter().take(3).take_while(|byte| skipped > 0 && **byte & 0xc0 == 0x80).count();
        bytes.drain(..torn);
        Ok(Some(Value::from_bytes(bytes)))
    })
}

fn write(cx: &Cx, path: String, content: Bytes) -> Result<()> {
    at(cx, &path, |path| tools::write_file(path, &content.0).map_err(|error| io::Error::other(format!("{error:#}"))))
}

pub fn open_to_append(cx: &Cx, path: &str) -> Result<File> {
    at(cx, path, |path| {
        regular(path).and_then(|_| OpenOptions::new().append(true).create(true).open(with_folder(path)?))
    })
}

fn append(cx: &Cx, path: String, content: Bytes) -> Result<()> {
    open_to_append(cx, &path)?.write_all(&content.0).context(path)
}

fn remove(cx: &Cx, path: String, mut options: Options) -> Result<()> {
    let recursive = options.or("recursive", false)?;
    at(cx, &path, |path| match if_there(fs::symlink_metadata(path))? {
        None => Ok(()),
        Some(about) if !about.is_dir() => fs::remove_file(path),
        Some(_) if recursive => fs::remove_dir_all(path),
        Some(_) => fs::remove_dir(path),
    })
}

fn rename(cx: &Cx, from: String, to: String) -> Result<()> {
    let to = at(cx, &to, |to| with_folder(to).map(Path::to_owned))?;
    at(cx, &from, |from| fs::rename(from, to))
}

fn list(cx: &Cx, folder: String) -> Result<Json> {
    let mut entries = at(cx, &folder, |folder| {
        if_there(fs::read_dir(folder))?.into_iter().flatten().collect::<io::Result<Vec<_>>>()
    })?;
    entries.sort_by_cached_key(fs::DirEntry::file_name);
    let entries = entries.iter().map(|entry| {
        let kind = fs::metadata(entry.path()).as_ref().map_or("other", kind);
        json!({ "name": entry.file_name().to_string_lossy(), "path": shown(&entry.path()), "type": kind })
    });
    Ok(entries.collect())
}

async fn find(cx: Cx, patterns: Vec<String>, folder: Option<String>) -> Result<Vec<String>> {
    let (wanted, root) = (globs(&patterns, false)?, absolute(&cx, folder.as_deref().unwrap_or(".")));
    let search = move || {
        let mut walk = ignore::WalkBuilder::new(&root);
        walk.hidden(false).filter_entry(|entry| entry.file_name() != ".git").sort_by_file_path(Ord::cmp);
        let paths = walk.build().flatten().map(ignore::DirEntry::into_path);
        let matches = |path: &PathBuf| path.strip_prefix(&root).is_ok_and(|it| wanted.is_match(it)) && path.is_file();
        paths.filter(matches).map(|path| shown(&path)).collect()
    };
    Ok(tokio::task::spawn_blocking(search).await?)
}

fn stat(cx: &Cx, path: String) -> Result<Option<Json>> {
    at(cx, &path, |path| {
        let Some(about) = if_there(fs::metadata(path))? else { return Ok(None) };
        Ok(Some(json!({
            "type": kind(&about), "size": about.len(), "modified": millis(about.modified()?), "link": path.is_symlink(),
            "links": about.nlink(), "inode": about.ino().cast_signed(), "device": about.dev().cast_signed(),
        })))
    })
}

fn resolve(cx: &Cx, path: String, base: Option<String>) -> Result<String> {
    Ok(shown(&tools::resolve_path(&cx.agent.config(), &absolute(cx, base.as_deref().unwrap_or(".")), &path)))
}

fn realpath(cx: &Cx, path: String) -> Result<String> {
    let config = cx.agent.config();
    follow_links(&tools::resolve_path(&config, &config.dirs.cwd, &path)).map(|real| shown(&real))
}

/// Where the kernel would make or open the file at an absolute path.
pub fn follow_links(path: &Path) -> Result<PathBuf> {
    let (mut real, mut rest, mut links) = (PathBuf::new(), path.to_owned(), 0);
    loop {
        let mut parts = rest.components();
        match parts.next() {
            None => return Ok(real),
            Some(Component::CurDir) => {}
            Some(Component::ParentDir) => drop(real.pop()),
            Some(part) => real.push(part),
        }
        rest = parts.as_path().into();
        if let Ok(target) = fs::read_link(&real) {
            links += 1;
            ensure!(links <= MAX_LINKS, "{}: its links form a loop", path.display());
            real.pop();
            rest = target.join(rest);
        }
    }
}

#[derive(Default)]
struct TempDirs(Mutex<Vec<TempDir>>);

fn temp_dir(cx: &Cx) -> Result<String> {
    let (config, private) = (cx.agent.config(), fs::Permissions::from_mode(0o700));
    let base = crate::tools::temp_folder(&config);
    let folder = tempfile::Builder::new().prefix("pi-").permissions(private).tempdir_in(&base);
    let folder = folder.with_context(|| format!("cannot make a folder in {}", base.display()))?;
    let path = shown(folder.path());
    cx.local.get::<TempDirs>().0.lock().push(folder);
    Ok(path)
}
