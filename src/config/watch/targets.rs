//! Works out what the system must watch so that a set of paths is seen to change, whatever links lead there.

use std::{
    collections::{HashMap, HashSet},
    ffi::OsStr,
    fs,
    path::{Component, Path, PathBuf},
};

use crate::config::write::MAX_LINKS;

/// Bounds what a path such as `~` in a setting can cost. Each folder takes one of the user's inotify watches.
pub const MAX_FOLDERS: usize = 4096;

/// Real paths, free of links, each with the paths by which the subscriber knows it.
#[derive(Default)]
pub struct Targets {
    /// Single names in a folder: the end of a path, each link on the way, or its first missing part.
    entries: HashMap<PathBuf, HashSet<PathBuf>>,
    /// Folders in which every name counts.
    folders: HashMap<PathBuf, PathBuf>,
}

impl Targets {
    pub fn of(paths: &[PathBuf]) -> Self {
        let mut targets = Self::default();
        for path in paths.iter().filter(|path| path.is_absolute()) {
            targets.follow(PathBuf::new(), path, path);
        }
        targets
    }

    /// Walks `rest` from the real folder `real`, as the kernel would.
    fn follow(&mut self, mut real: PathBuf, rest: &Path, known_as: &Path) {
        let (mut rest, mut links) = (rest.to_owned(), 0);
        'path: loop {
            let mut parts = rest.components();
            while let Some(part) = parts.next() {
                match part {
                    Component::ParentDir => drop(real.pop()),
                    Component::CurDir => {}
                    part => real.push(part),
                }
                let Ok(about) = real.symlink_metadata() else { break 'path };
                if about.is_symlink() {
                    links += 1;
                    let Some(target) = fs::read_link(&real).ok().filter(|_| links < MAX_LINKS) else { break 'path };
                    self.entries.entry(real.clone()).or_default().insert(known_as.into());
                    real.pop();
                    rest = target.join(parts.as_path());
                    continue 'path;
                }
            }
            self.descend(&real, known_as);
            break;
        }
        self.entries.entry(real).or_default().insert(known_as.into());
    }

    fn descend(&mut self, real: &Path, known_as: &Path) {
        if self.is_full() || self.folders.contains_key(real) {
            return;
        }
        let Ok(entries) = fs::read_dir(real) else { return };
        self.folders.insert(real.into(), known_as.into());
        for entry in entries.flatten() {
            let name = entry.file_name();
            match entry.file_type() {
                _ if is_noise(&name) => {}
                Ok(kind) if kind.is_dir() => self.descend(&entry.path(), &known_as.join(name)),
                Ok(kind) if kind.is_symlink() => self.follow(real.into(), Path::new(&name), &known_as.join(&name)),
                _ => {}
            }
        }
    }

    pub fn is_full(&self) -> bool {
        self.folders.len() >= MAX_FOLDERS
    }

    /// The folders to watch, each without those below it.
    pub fn watches(&self) -> impl Iterator<Item = &Path> {
        self.entries.keys().filter_map(|entry| entry.parent()).chain(self.folders.keys().map(PathBuf::as_path))
    }

    /// The subscriber's paths that an event at the real path `at` bears on.
    pub fn affected(&self, at: &Path, is_watched_folder: bool) -> Vec<PathBuf> {
        let mut paths: Vec<PathBuf> = match is_watched_folder {
            true => {
                self.entries.iter().filter(|(real, _)| real.starts_with(at)).flat_map(|(_, p)| p).cloned().collect()
            }
            false => self.entries.get(at).into_iter().flatten().cloned().collect(),
        };
        let folder = at.parent().and_then(|parent| self.folders.get(parent));
        paths.extend(folder.zip(at.file_name().filter(|name| !is_noise(name))).map(|(folder, name)| folder.join(name)));
        paths
    }

    /// Whether `at` is part of the way to something, so that a change there calls for new targets.
    pub fn is_entry(&self, at: &Path) -> bool {
        self.entries.contains_key(at)
    }
}

/// Editors' swap, backup and probe files, repositories and dependencies.
fn is_noise(name: &OsStr) -> bool {
    let bytes = name.as_encoded_bytes();
    matches!(bytes, [b'.' | b'#', ..] | [.., b'~'] | b"4913" | b"node_modules" | b"__pycache__")
}
