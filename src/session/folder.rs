//! Where sessions are kept, and finding them there.

use std::{
    fs::{self, DirBuilder, Metadata},
    io::{self, ErrorKind},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::SystemTime,
};

use anyhow::{Context, Result, anyhow, bail};
use rustix::{
    fs::{Access, access},
    io::Errno,
};

use super::{
    Body, Entry, Header, Kind, Session, one_line,
    open::file_in,
    store::Store,
    writer::{Held, Refusal},
};
use crate::config::Config;

/// The longest name that file systems allow, less the dashes around it.
const FOLDER_NAME_LIMIT: usize = 251;

/// A session file, of which only the header has been read.
#[derive(Clone, Debug)]
pub struct Listing {
    pub path: PathBuf,
    pub modified: SystemTime,
    pub size: u64,
    pub header: Header,
}

/// What a list of sessions shows of one.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub name: Option<String>,
    /// The first thing that the user said.
    pub opening: String,
    /// The last thing that the model said.
    pub closing: String,
    pub messages: usize,
}

/// Where [`find`] found a session.
#[derive(Clone, Debug)]
pub enum Found {
    /// At the path that was typed, which may not exist yet, or among the working folder's sessions.
    Here(PathBuf),
    /// Among those of another working folder.
    Elsewhere(Box<Listing>),
}

/// The folder for new sessions. `flag` is `--session-dir`.
pub fn dir_for(config: &Config, flag: Option<&Path>) -> PathBuf {
    let dirs = &config.dirs;
    let flag = flag.map(Path::to_string_lossy);
    let chosen =
        flag.as_deref().or(config.env.get("PI_CODING_AGENT_SESSION_DIR")).or(config.settings.session_dir.as_deref());
    match chosen.filter(|dir| !dir.is_empty()) {
        Some(dir) => dirs.expand(dir, &dirs.cwd),
        None => {
            // The agent folder may be read-only for good, as one in a Nix store is.
            let usual = dirs.agent.join("sessions");
            let root = if is_read_only(&usual) { dirs.state.join("sessions") } else { usual };
            root.join(folder_name(&dirs.cwd))
        }
    }
}

/// Whether the folder, or else the nearest above it that exists, refuses writes.
fn is_read_only(dir: &Path) -> bool {
    let answer = dir.ancestors().map(|dir| access(dir, Access::WRITE_OK)).find(|answer| *answer != Err(Errno::NOENT));
    matches!(answer, Some(Err(Errno::ACCESS | Errno::ROFS | Errno::PERM)))
}

fn folder_name(cwd: &Path) -> String {
    let name = cwd.strip_prefix("/").unwrap_or(cwd).to_string_lossy().replace(['/', '\\', ':'], "-");
    format!("--{}--", &name[..name.floor_char_boundary(FOLDER_NAME_LIMIT)])
}

/// The sessions of `cwd`, newest first. Each header is read when the iterator reaches it.
pub fn list(dir: &Path, cwd: &Path) -> impl Iterator<Item = Listing> + Send + use<> {
    // Several working folders can share `dir`: by choice, or because `a/b` and `a-b` get one name.
    let (cwd, is_own) = (cwd.to_owned(), dir.ends_with(folder_name(cwd)));
    newest_first(children(dir))
        .filter(move |listing| listing.header.cwd == cwd || (is_own && !listing.header.cwd.is_dir()))
}

/// As [`list`], for every working folder. `dir` is the folder for new sessions.
pub fn list_all(dir: &Path) -> impl Iterator<Item = Listing> + Send + use<> {
    newest_first(match default_root(dir) {
        Some(root) => children(root).iter().flat_map(|folder| children(folder)).collect(),
        None => children(dir),
    })
}

/// The folder above `dir`, unless the user chose `dir` for the sessions of all working folders.
fn default_root(dir: &Path) -> Option<&Path> {
    let is_default = dir.file_name()?.as_encoded_bytes().starts_with(b"--");
    dir.parent().filter(|root| is_default && root.ends_with("sessions"))
}

pub fn latest(dir: &Path, cwd: &Path) -> Option<PathBuf> {
    list(dir, cwd).next().map(|listing| listing.path)
}

/// The session of `cwd` that has exactly this id.
pub fn find_id(dir: &Path, cwd: &Path, id: &str) -> Option<PathBuf> {
    list(dir, cwd).find(|listing| listing.header.id == id).map(|listing| listing.path)
}

/// Finds the session that a user means by a path, an id or the start of an id.
pub fn find(config: &Config, dir: &Path, typed: &str) -> Result<Found> {
    let cwd = &config.dirs.cwd;
    if typed.contains('/') || typed.ends_with(".jsonl") {
        return Ok(Found::Here(config.dirs.expand(typed, cwd)));
    }
    if let Some(listing) = by_id(list(dir, cwd), typed)? {
        return Ok(Found::Here(listing.path));
    }
    let elsewhere =
        by_id(list_all(dir), typed)?.with_context(|| format!("no session has an id that starts with {typed:?}"))?;
    Ok(Found::Elsewhere(elsewhere.into()))
}

fn by_id(listings: impl Iterator<Item = Listing>, start: &str) -> Result<Option<Listing>> {
    let mut found: Vec<_> = listings.filter(|listing| listing.header.id.starts_with(start)).collect();
    if let Some(exact) = found.iter().position(|listing| listing.header.id == start) {
        return Ok(Some(found.swap_remove(exact)));
    }
    if let [first, second, ..] = &found[..] {
        let (count, first, second) = (found.len(), &first.header.id, &second.header.id);
        bail!("{count} sessions have ids that start with {start:?}, such as {first} and {second}; give more of the id");
    }
    Ok(found.pop())
}

fn children(dir: &Path) -> Vec<PathBuf> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|child| child.path()).collect()
}

fn newest_first(paths: Vec<PathBuf>) -> impl Iterator<Item = Listing> + Send {
    let sessions = paths.into_iter().filter(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
    let mut dated: Vec<_> = sessions.filter_map(|path| Some((path.metadata().ok()?, path))).collect();
    dated.sort_unstable_by(|a, b| (b.0.modified().ok(), &b.1).cmp(&(a.0.modified().ok(), &a.1)));
    dated.into_iter().filter_map(|(metadata, path)| Listing::new(path, &metadata).ok())
}

impl Listing {
    fn new(path: PathBuf, metadata: &Metadata) -> Result<Self> {
        Ok(Self { header: Store::open(&path)?.0, path, modified: metadata.modified()?, size: metadata.len() })
    }

    /// Indexes the file.
    pub fn summary(&self) -> Summary {
        let Ok(session) = Session::read(&self.path) else { return Summary::default() };
        let of_kind = |kind| move |entry: &&Entry| entry.kind() == kind;
        let line = |entry: &Entry| Some(one_line(&entry.peek_message()?.text())).filter(|line| !line.is_empty());
        Summary {
            name: session.name(),
            opening: session.entries().iter().filter(of_kind(Kind::User)).find_map(line).unwrap_or_default(),
            closing: session.branch().iter().rev().filter(of_kind(Kind::Assistant)).find_map(line).unwrap_or_default(),
            messages: session.entries().iter().filter(|entry| entry.kind().is_conversation()).count(),
        }
    }

    /// All that the user and the model said, for searching.
    pub fn text(&self) -> String {
        let Ok(session) = Session::read(&self.path) else { return String::new() };
        let said = session.entries().iter().filter(|entry| matches!(entry.kind(), Kind::User | Kind::Assistant));
        said.filter_map(|entry| entry.peek_message())
            .fold(String::new(), |text, message| text + &*message.text() + "\n")
    }
}

/// Copies a session, with its id, to those of its own working folder. Nothing is overwritten.
/// `dir` is the folder for new sessions, which takes it if its working folder is gone.
pub fn import(path: &Path, dir: &Path) -> Result<Listing> {
    let session = Session::read(path)?;
    let own = default_root(dir).filter(|_| session.cwd().is_dir()).map(|root| root.join(folder_name(session.cwd())));
    let dir = own.as_deref().unwrap_or(dir);
    if path.canonicalize()?.parent() == dir.canonicalize().ok().as_deref() {
        return Listing::new(path.into(), &path.metadata()?);
    }
    let wanted = file_in(dir, &session.header);
    let mut names =
        std::iter::once(wanted.clone()).chain((2..).map(|number| wanted.with_extension(format!("{number}.jsonl"))));
    let copy = names.find(|name| name.symlink_metadata().is_err()).context("no name is free")?;
    // Byte for byte, so that damaged lines are still there to be rescued.
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(dir)
        .with_context(|| format!("cannot make {}", dir.display()))?;
    let write = || {
        let mut fresh = tempfile::NamedTempFile::new_in(dir)?;
        io::copy(&mut fs::File::open(path)?, &mut fresh)?;
        fresh.persist_noclobber(&copy)?.metadata()
    };
    let metadata: io::Result<_> = write();
    Listing::new(copy.clone(), &metadata.with_context(|| format!("cannot write {}", copy.display()))?)
}

/// Names a session that is not open. That does not make it the latest.
pub fn rename(path: &Path, name: &str) -> Result<()> {
    drop(Held::open(path).map_err(|refusal| anyhow!("that session {refusal}"))?);
    let (modified, mut session) = (path.metadata()?.modified()?, Session::open(path)?);
    session.append(Body::SessionInfo { name: Some(name.into()) });
    _ = fs::File::open(path).and_then(|file| file.set_modified(modified));
    session.failure.take().map_or(Ok(()), |failure| Err(anyhow!(failure)))
}

/// Removes a session that is not open, with the `trash` program if there is one. Says whether that was used.
pub fn delete(config: &Config, path: &Path) -> Result<bool> {
    let _held = match Held::open(path) {
        Err(refusal @ Refusal::Busy) => bail!("that session {refusal}"),
        held => held.ok(),
    };
    let mut trash = Command::new("trash");
    trash.arg(std::path::absolute(path)?).env_clear().envs(config.env.iter()).stdin(Stdio::null());
    match trash.output() {
        Ok(output) if output.status.success() => Ok(true),
        Ok(output) => bail!("trash failed: {}", String::from_utf8_lossy(&output.stderr).trim()),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            fs::remove_file(path).with_context(|| format!("cannot delete {}", path.display()))?;
            Ok(false)
        }
        Err(error) => Err(error).context("cannot run trash"),
    }
}
