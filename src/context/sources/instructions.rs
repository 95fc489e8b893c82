//! SYSTEM.md, APPEND_SYSTEM.md, and AGENTS.md with its kin.

use std::{
    collections::HashSet,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use super::{Source, Sources};
use crate::{
    chat::Owner,
    config::{Config, NOT_TRUSTED, Problem, read_optional},
};

/// A folder's instructions are the first of these that it has.
const NAMES: [&str; 5] = ["AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD"];
const SYSTEM: &str = "SYSTEM.md";
const APPEND: &str = "APPEND_SYSTEM.md";
/// The mode bit of folders that all programs share, such as /tmp.
const STICKY: u32 = 0o1000;

/// The AGENTS.md of one folder, or what stands in for it.
pub fn instructions_in(dir: &Path) -> Option<Source> {
    read(&candidates(dir).next()?).ok()?
}

fn candidates(dir: &Path) -> impl Iterator<Item = PathBuf> {
    NAMES.iter().map(move |name| dir.join(name)).filter(|path| path.is_file())
}

/// A blank file says nothing.
fn read(path: &Path) -> Result<Option<Source>, Problem> {
    let text = read_optional(path)?.filter(|text| !text.trim().is_empty());
    Ok(text.map(|text| Source { owner: Owner::file(path), text }))
}

impl Sources {
    fn read(&mut self, path: &Path) -> Option<Source> {
        self.watched.push(path.into());
        read(path).map_err(|problem| self.problems.push(problem)).ok()?
    }

    /// The value of a flag that takes text or the path of a file.
    fn read_flag(&mut self, config: &Config, flag: &str, value: &str) -> Option<Source> {
        let path = config.dirs.expand(value, &config.dirs.cwd);
        if path.is_file() {
            return self.read(&path);
        }
        (!value.is_empty()).then(|| Source { owner: Owner::builtin(flag), text: value.into() })
    }

    pub(super) fn load_system(&mut self, config: &Config) {
        let mut systems = Vec::new();
        let mut appended = Vec::new();
        for layer in &config.layers {
            systems.extend(self.read(&layer.dir.join(SYSTEM)));
            appended.extend(self.read(&layer.dir.join(APPEND)));
        }
        let mut seen = HashSet::new();
        appended.retain(|source| seen.insert(fs::canonicalize(source.owner.as_str()).ok()));
        if let Some(value) = &config.flags.system_prompt {
            systems.extend(self.read_flag(config, "system-prompt", value));
        }
        for value in &config.flags.append_system_prompt {
            appended.extend(self.read_flag(config, "append-system-prompt", value));
        }
        (self.system, self.append) = (systems.pop(), appended);

        let replaced = systems.iter().map(|source| Problem::new(source.owner.as_str(), "a nearer system prompt wins"));
        self.skipped.extend(replaced);
        let held = config.untrusted().flat_map(|dir| [dir.join(SYSTEM), dir.join(APPEND)]).filter(|path| path.exists());
        self.skipped.extend(held.map(|path| Problem::new(path, NOT_TRUSTED)));
    }

    pub(super) fn load_instructions(&mut self, config: &Config) {
        let mut dirs: Vec<&Path> = config.dirs.cwd.ancestors().chain([&*config.dirs.agent]).collect();
        dirs.reverse();
        let twin = config.repository().and_then(main_checkout);
        let mut seen = HashSet::new();
        for dir in dirs {
            // A watch on a folder such as /tmp would wake us for every other program's files.
            let shared = fs::metadata(dir).is_ok_and(|about| about.permissions().mode() & STICKY != 0);
            if !shared || dir == config.dirs.cwd {
                self.watched.extend(NAMES.iter().map(|name| dir.join(name)));
            }
            let mut found = candidates(dir);
            let Some(path) = found.next() else { continue };
            if twin.as_deref() == Some(dir) {
                self.skipped.push(Problem::new(path, "this worktree has its own copy"));
                continue;
            }
            if seen.insert(path.canonicalize().ok()) {
                let source = self.read(&path);
                self.files.extend(source);
            }
            let why = format!("{} beside it comes first", path.file_name().unwrap_or_default().display());
            let others = found.filter(|other| !seen.contains(&other.canonicalize().ok()));
            self.skipped.extend(others.map(|other| Problem::new(other, &why)));
        }
    }
}

/// The main checkout of a linked worktree that has instructions of its own. It often lies above the worktree.
fn main_checkout(worktree: &Path) -> Option<PathBuf> {
    let pointer = fs::read_to_string(worktree.join(".git")).ok()?;
    let git_dir = worktree.join(pointer.strip_prefix("gitdir:")?.trim()).canonicalize().ok()?;
    let worktrees = git_dir.parent().filter(|dir| dir.ends_with(".git/worktrees"))?;
    candidates(worktree).next().and(worktrees.ancestors().nth(2)).map(Path::to_owned)
}
