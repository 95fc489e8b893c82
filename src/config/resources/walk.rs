//! Finds the resources of one kind under a path.

use std::{
    collections::HashSet,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::Kind;
use crate::config::Problem;

/// Deeper than any tree of skills or templates.
const MAX_DEPTH: usize = 16;
const IGNORE_FILES: [&str; 3] = [".gitignore", ".ignore", ".fdignore"];
const SCRIPT_ENTRIES: [&str; 5] = ["init.lua", "init.rhai", "index.ts", "index.js", "package.json"];

/// How far a folder is searched.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// A layer's own folder, where templates and themes are direct children.
    Layer,
    /// A folder that a setting, flag or package names.
    Named,
    /// An `.agents/skills`, where only folders are skills.
    Agents,
}

pub struct Walk<'a> {
    kind: Kind,
    reach: Reach,
    problems: &'a mut Vec<Problem>,
    /// Links can lead in circles.
    visited: HashSet<(u64, u64)>,
    ignores: Vec<Gitignore>,
    found: Vec<PathBuf>,
}

/// The resources in a folder, by name; or the file itself. Pi's extensions are among them, for the caller to report.
pub fn walk(kind: Kind, path: &Path, reach: Reach, problems: &mut Vec<Problem>) -> Vec<PathBuf> {
    let mut walk = Walk { kind, reach, problems, visited: HashSet::new(), ignores: Vec::new(), found: Vec::new() };
    match fs::metadata(path) {
        Ok(about) if about.is_dir() => walk.folder(path, 0),
        Ok(_) if reach == Reach::Named => walk.found.push(path.into()),
        _ => {}
    }
    walk.found
}

impl Walk<'_> {
    fn folder(&mut self, dir: &Path, depth: usize) {
        let entries: &[&str] = match self.kind {
            Kind::Skills => &["SKILL.md"],
            Kind::Extensions if depth > 0 => &SCRIPT_ENTRIES,
            Kind::Extensions if self.reach == Reach::Named => &SCRIPT_ENTRIES[..2],
            _ => &[],
        };
        if let Some(entry) = entries.iter().map(|name| dir.join(name)).find(|entry| entry.symlink_metadata().is_ok()) {
            return self.found.push(entry);
        }
        let descends = self.kind == Kind::Skills || (self.kind != Kind::Extensions && self.reach == Reach::Named);
        if depth > 0 && !descends {
            return;
        } else if depth > MAX_DEPTH {
            return self.problems.push(Problem::new(dir, format!("folders are searched only {MAX_DEPTH} deep")));
        }
        if let Err(error) = self.list(dir, depth) {
            self.problems.push(Problem::new(dir, error));
        }
    }

    fn list(&mut self, dir: &Path, depth: usize) -> std::io::Result<()> {
        let about = fs::metadata(dir)?;
        if !self.visited.insert((about.dev(), about.ino())) {
            return Ok(());
        }
        let mut entries = Vec::new();
        for entry in fs::read_dir(dir)? {
            let entry = entry?;
            entries.push((entry.file_name(), entry.file_type()?));
        }
        entries.sort_by(|a, b| a.0.cmp(&b.0));

        let outer = self.ignores.len();
        for (name, _) in entries.iter().filter(|(name, _)| IGNORE_FILES.iter().any(|file| name == file)) {
            let mut rules = GitignoreBuilder::new(dir);
            rules.add(dir.join(name));
            self.ignores.extend(rules.build());
        }
        for (name, kind) in entries {
            if name.as_encoded_bytes().starts_with(b".") || name == "node_modules" {
                continue;
            }
            let path = dir.join(name);
            let is_dir = kind.is_dir() || (kind.is_symlink() && path.is_dir());
            let ruling = self.ignores.iter().rev().map(|rules| rules.matched(&path, is_dir)).find(|m| !m.is_none());
            if ruling.is_some_and(|ruling| ruling.is_ignore()) {
                continue;
            } else if is_dir {
                self.folder(&path, depth + 1);
            } else if self.kind.takes(&path)
                && (self.kind != Kind::Skills || (depth == 0) != (self.reach == Reach::Agents))
            {
                self.found.push(path);
            }
        }
        self.ignores.truncate(outer);
        Ok(())
    }
}
