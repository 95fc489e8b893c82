//! The files that one version of a script is made of: finding its modules, noticing changes, quoting lines in errors.

use std::{
    fmt::Write,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use anyhow::{Result, bail, ensure};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::config::{Config, Problem, bundled, read_optional};

/// How many calls a traceback shows, and how many bytes of each one's line.
const MAX_FRAMES: usize = 12;
const MAX_QUOTE: usize = 120;

/// `None` for a file that is not there.
type Content = Result<Option<Arc<str>>, Problem>;

pub(super) struct Sources {
    pub main: PathBuf,
    config: Arc<Config>,
    /// Each path that was tried, since a module that appears in an earlier place is a change too.
    files: Mutex<Vec<(PathBuf, Content)>>,
    /// The layers' module folders, once one was searched.
    searched: OnceLock<Vec<PathBuf>>,
    /// Told of each new path.
    grown: Arc<Notify>,
}

fn content(path: &Path) -> Content {
    read_optional(path).map(|text| text.map(Into::into))
}

/// The nearest layer first. A project's is there only while it is trusted.
fn module_folders(config: &Config) -> Vec<PathBuf> {
    config.layers.iter().rev().map(|layer| layer.dir.join("lua")).collect()
}

impl Sources {
    pub fn new(main: PathBuf, config: Arc<Config>, grown: Arc<Notify>) -> Arc<Self> {
        Arc::new(Self { main, config, files: Mutex::default(), searched: OnceLock::new(), grown })
    }

    /// A file's text. It is read once, so that a version never mixes two saves of it.
    pub fn read(&self, path: &Path) -> Content {
        if let Some((_, known)) = self.files.lock().iter().find(|(known, _)| known == path) {
            return known.clone();
        }
        let found = content(path);
        self.files.lock().push((path.into(), found.clone()));
        self.grown.notify_one();
        found
    }

    pub fn main_text(&self) -> Result<Arc<str>> {
        Ok(self.read(&self.main)?.ok_or_else(|| Problem::new(&self.main, "no such file"))?)
    }

    /// Finds `name.EXTENSION` or `name/init.EXTENSION` beside the script, in the layers, at one of `more`, or among the
    /// bundled modules. A bundled script has only the last, so that no project can replace a part of a guard.
    pub fn module(&self, name: &str, extension: &str, more: Vec<PathBuf>) -> Result<(PathBuf, Arc<str>)> {
        ensure!(!name.is_empty(), "a module needs a name");
        let mut paths = Vec::new();
        if bundled::at(&self.main).is_none() {
            let real = self.main.canonicalize().ok();
            let beside = [Some(&self.main), real.as_ref()].into_iter().flatten().filter_map(|main| main.parent());
            let layers = self.searched.get_or_init(|| module_folders(&self.config));
            for folder in beside.filter(|folder| folder.is_absolute()).chain(layers.iter().map(PathBuf::as_path)) {
                let forms = [format!("{name}.{extension}"), format!("{name}/init.{extension}")];
                let new: Vec<_> = forms.iter().map(|form| folder.join(form)).filter(|it| !paths.contains(it)).collect();
                paths.extend(new);
            }
            paths.extend(more.iter().map(|path| self.config.dirs.cwd.join(path)));
        }
        let inside = PathBuf::from(format!("{}scripts/lua/{name}.{extension}", bundled::PREFIX));
        for path in paths.iter().chain(bundled::at(&inside).map(|_| &inside)) {
            if let Some(text) = self.read(path)? {
                return Ok((path.clone(), text));
            }
        }
        let tried: String = paths.iter().map(|path| format!("\n  no file {}", path.display())).collect();
        bail!("module \"{name}\" was not found{tried}")
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.files.lock().iter().map(|(path, _)| path.clone()).collect()
    }

    pub fn has_empty_file(&self) -> bool {
        self.files.lock().iter().any(|(_, text)| matches!(text, Ok(Some(text)) if text.is_empty()))
    }

    /// Whether `word` occurs anywhere in the files.
    pub fn mention(&self, word: &str) -> bool {
        self.files.lock().iter().any(|(_, text)| matches!(text, Ok(Some(text)) if text.contains(word)))
    }

    /// Whether loading the script now would read something else.
    pub fn is_stale(&self, config: &Config) -> bool {
        let files = self.files.lock().clone();
        self.searched.get().is_some_and(|searched| *searched != module_folders(config))
            || files.iter().any(|(path, known)| path.is_absolute() && content(path) != *known)
    }

    /// The file, and the line if there is one, that `text` starts with.
    pub fn place_in(&self, text: &str) -> Option<(PathBuf, Option<usize>)> {
        self.files.lock().iter().find_map(|(path, _)| {
            let rest = text.strip_prefix(&*path.to_string_lossy())?.strip_prefix(':')?;
            Some((path.clone(), rest.split(':').next()?.parse().ok()))
        })
    }

    pub fn is_located(&self, message: &str) -> bool {
        self.place_in(message).is_some()
    }

    /// An error as the author reads it: `file:line: message`, then each call that led there with its line of code.
    pub fn explain(&self, message: &str, mut frames: Vec<(PathBuf, usize)>) -> String {
        let mut text = match (self.place_in(message), frames.first()) {
            (None, Some((path, line))) => format!("{}:{line}: {message}", path.display()),
            (Some((path, Some(line))), _) if !frames.contains(&(path.clone(), line)) => {
                frames.insert(0, (path, line));
                message.to_owned()
            }
            _ => message.to_owned(),
        };
        frames.dedup();
        for (path, line) in frames.iter().take(MAX_FRAMES) {
            let Ok(Some(source)) = self.read(path) else { continue };
            let Some(code) = source.lines().nth(line.saturating_sub(1)).map(str::trim) else { continue };
            write!(text, "\n  at {}:{line}: {}", path.display(), &code[..code.floor_char_boundary(MAX_QUOTE)]).ok();
        }
        text
    }
}
