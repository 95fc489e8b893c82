//! Copies of long output in the temporary folder: private, capped, and cleared away by later ones.

use std::{
    cmp::Reverse,
    fmt, fs,
    io::{self, Write},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::Duration,
};

use tempfile::NamedTempFile;

use crate::config::Config;

const PREFIX: &str = "pi-output-";
const MAX_MB: usize = 16;
/// Copies are removed once they are this old, or once newer ones fill `MAX_TOTAL`.
const MAX_AGE: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_TOTAL: u64 = 256 << 20;

pub fn folder(config: &Config) -> PathBuf {
    config.env.get("TMPDIR").unwrap_or("/tmp").into()
}

/// One of these copies, or a file that a script has named like one in its own temporary folder.
pub fn is_saved_output(config: &Config, path: &Path) -> bool {
    let (folder, Some(parent)) = (folder(config), path.parent()) else { return false };
    let is_of_a_script = || {
        parent.parent() == Some(&folder)
            && parent.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"pi-"))
            && !parent.is_symlink()
    };
    (parent == folder || is_of_a_script()) && ours(path).is_some()
}

fn ours(path: &Path) -> Option<fs::Metadata> {
    path.file_name()?.to_str()?.strip_prefix(PREFIX)?.strip_suffix(".log")?;
    path.symlink_metadata().ok().filter(|file| file.is_file() && file.uid() == rustix::process::geteuid().as_raw())
}

fn clear_old(folder: &Path) {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut copies: Vec<_> = paths.filter_map(|path| Some((ours(&path)?, path))).collect();
    copies.sort_by_key(|(file, _)| Reverse(file.modified().ok()));
    let mut total = 0;
    for (file, path) in copies {
        total += file.len();
        if total > MAX_TOTAL || file.modified().is_ok_and(|at| at.elapsed().is_ok_and(|age| age > MAX_AGE)) {
            // Another agent may have been quicker.
            let _ = fs::remove_file(path);
        }
    }
}

/// A copy that is being written. One that fails, or is dropped, leaves no file.
pub struct Saving {
    file: io::Result<NamedTempFile>,
    room: usize,
    is_capped: bool,
}

impl Saving {
    pub fn start(folder: &Path, so_far: &[u8]) -> Self {
        clear_old(folder);
        let file = tempfile::Builder::new().prefix(PREFIX).suffix(".log").tempfile_in(folder);
        let mut saving = Self { file, room: MAX_MB << 20, is_capped: false };
        saving.push(so_far);
        saving
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let fitting = &bytes[..bytes.len().min(self.room)];
        self.room -= fitting.len();
        self.is_capped |= fitting.len() < bytes.len();
        if let Ok(file) = &mut self.file
            && let Err(error) = file.write_all(fitting)
        {
            self.file = Err(error);
        }
    }

    pub fn finish(self) -> Result<Saved, String> {
        let (_, path) = self.file.and_then(|file| Ok(file.keep()?)).map_err(|error| error.to_string())?;
        Ok(Saved { path: path.to_string_lossy().into(), is_capped: self.is_capped })
    }
}

pub struct Saved {
    pub path: String,
    pub is_capped: bool,
}

impl fmt::Display for Saved {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.is_capped {
            true => write!(f, "Only the first {MAX_MB} MB are saved, in {}", self.path),
            false => write!(f, "All of the output is in {}", self.path),
        }
    }
}
