//! Changing a user's file without harm: under a lock, whole or not at all, and through links.

use std::{
    fs::{self, Permissions},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use toml_edit::DocumentMut;

use super::read::{MAX_BYTES, parse, read_object, read_verbatim};
use crate::chat::Object;

/// As many links as the kernel follows.
pub(super) const MAX_LINKS: usize = 40;
/// Pi refreshes a lock that it holds more often than this, so an older one has no owner.
const STALE_LOCK: Duration = Duration::from_secs(30);

/// Changes a JSON file that only the user may read, such as auth.json. One that does not parse is left alone.
pub fn update_private_json<T>(path: &Path, change: impl FnOnce(&mut Object) -> Result<T>) -> Result<T> {
    update_json(path, Some(0o600), change)
}

/// Without a `mode` the file keeps the one that it has.
pub(super) fn update_json<T>(
    path: &Path,
    mode: Option<u32>,
    change: impl FnOnce(&mut Object) -> Result<T>,
) -> Result<T> {
    update(path, mode, || {
        let mut object = read_object(path)?;
        let answer = change(&mut object)?;
        Ok((serde_json::to_string_pretty(&object)? + "\n", answer))
    })
}

/// Changes a TOML file, keeping its comments, layout and line ends. One that does not parse is left alone.
pub(super) fn update_toml(path: &Path, change: impl FnOnce(&mut DocumentMut) -> Result<()>) -> Result<()> {
    update(path, None, || {
        let before = read_verbatim(path)?.unwrap_or_default();
        parse(path, &before)?;
        let mut document: DocumentMut = before.replace("\r\n", "\n").parse()?;
        change(&mut document)?;
        let after = document.to_string();
        Ok((if before.contains("\r\n") { after.replace('\n', "\r\n") } else { after }, ()))
    })
}

fn update<T>(path: &Path, mode: Option<u32>, produce: impl FnOnce() -> Result<(String, T)>) -> Result<T> {
    let attempt = || {
        let target = follow(path)?;
        let folder = target.parent().context("it is not a file")?;
        fs::DirBuilder::new().recursive(true).mode(if mode.is_some() { 0o700 } else { 0o777 }).create(folder)?;
        let existing = fs::metadata(&target).ok().map(|about| about.permissions());
        if existing.as_ref().is_some_and(Permissions::readonly) {
            bail!("it is read-only");
        }
        // Pi locks auth.json beside the link's target, and trust.json beside the link.
        let _locks = (Lock::take(&target)?, (target != path).then(|| Lock::take(path).ok()));
        let (text, answer) = produce()?;
        ensure!(text.len() as u64 <= MAX_BYTES, "it would be larger than the limit of {} MiB", MAX_BYTES >> 20);
        let usual = Permissions::from_mode(mode.unwrap_or(0o666));
        let mut draft = tempfile::Builder::new().permissions(usual).tempfile_in(folder)?;
        if let Some(permissions) = mode.map(Permissions::from_mode).or(existing) {
            draft.as_file().set_permissions(permissions)?;
        }
        draft.write_all(text.as_bytes())?;
        draft.as_file().sync_all()?;
        draft.persist(&target)?;
        anyhow::Ok(answer)
    };
    attempt().map_err(|error| anyhow!("cannot save {}: {error:#}", path.display()))
}

/// Where the links at `path` lead, whether or not a file is there yet.
fn follow(path: &Path) -> Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    bail!("its links form a loop")
}

/// Pi's lock: a folder named `FILE.lock`, held until dropped.
struct Lock(PathBuf);

impl Lock {
    fn take(file: &Path) -> Result<Self> {
        let (folder, start) = (file.with_added_extension("lock"), Instant::now());
        loop {
            match fs::create_dir(&folder) {
                Ok(()) => return Ok(Self(folder)),
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error.into()),
                Err(_) => {}
            }
            let age = fs::metadata(&folder).and_then(|about| about.modified()).ok().and_then(|at| at.elapsed().ok());
            if age.is_some_and(|age| age > STALE_LOCK) && fs::remove_dir(&folder).is_ok() {
                continue;
            }
            if start.elapsed() > Duration::from_secs(5) {
                bail!("another program holds {}", folder.display());
            }
            thread::sleep(Duration::from_millis(fastrand::u64(2..20)));
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        fs::remove_dir(&self.0).ok();
    }
}
