//! The one place where scripts, skills, templates and themes are discovered.
//!
//! The order is bundled, packages, user, project, command line; where names clash, the later should win.

mod builtin;
mod filter;
mod package;
mod walk;

use std::{
    collections::HashSet,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use serde_json::Value;

pub(super) use self::package::is_package;
use self::{
    filter::{Filter, is_glob, is_plain},
    walk::{Reach, walk},
};
use super::{Config, Layer, Package, Problem, Scope, bundled};

/// What Pi loads as an extension; package.json stands for a folder that it describes.
const PI_EXTENSIONS: [&str; 6] = ["ts", "js", "mjs", "cjs", "mts", "json"];

/// Each is named as its folder and its setting are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Extensions,
    Skills,
    Prompts,
    Themes,
}

impl Kind {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether a file in a folder of this kind is one of them.
    fn takes(self, path: &Path) -> bool {
        match self {
            Self::Extensions => has_extension(path, &["lua", "rhai", "ts", "js"]),
            Self::Skills | Self::Prompts => has_extension(path, &["md"]),
            Self::Themes => has_extension(path, &["json", "toml"]),
        }
    }
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|extension| found.eq_ignore_ascii_case(extension)))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resource {
    /// A file as it was reached, links and all; or a `builtin:` path. [`super::read_text`] reads both.
    pub path: PathBuf,
    pub scope: Scope,
    /// The source of the package that it came in.
    pub package: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Resources {
    pub found: Vec<Resource>,
    /// Passed over by design: Pi's extensions, and what is not trusted.
    pub skipped: Vec<Problem>,
    /// Asked for and not to be had, such as a `-e` that names no file.
    pub problems: Vec<Problem>,
    /// The paths whose change could alter the above, or what a resource holds.
    pub watched: Vec<PathBuf>,
}

impl Config {
    pub fn resources(&self, kind: Kind) -> Resources {
        let flags = &self.flags;
        let (off, named) = match kind {
            Kind::Extensions => (flags.no_extensions, &Vec::new()),
            Kind::Skills => (flags.no_skills, &flags.skills),
            Kind::Prompts => (flags.no_prompts, &flags.prompts),
            Kind::Themes => (flags.no_themes, &flags.themes),
        };
        let mut search = Search { config: self, kind, out: Resources::default() };
        search.bundled(off);
        let (tried, declared): (Vec<_>, Vec<_>) =
            self.loaded_packages().partition(|one| one.layer.scope == Scope::Temporary);
        if !off {
            search.layers(&declared);
        }
        for entry in &flags.extensions {
            match tried.iter().find(|package| package.entry.source == *entry) {
                Some(package) => search.package(package),
                None if kind != Kind::Extensions || entry.starts_with(bundled::PREFIX) => {}
                None => search.entry(entry, &self.dirs.cwd, Scope::Temporary),
            }
        }
        for entry in named {
            search.entry(entry, &self.dirs.cwd, Scope::Temporary);
        }
        for path in self.discovered.get(&kind).into_iter().flatten() {
            search.named(&self.dirs.cwd.join(path), Scope::Temporary);
        }
        search.finish()
    }

    /// The entries of a layer's list for this kind, from both its settings files.
    fn entries<'a>(&'a self, layer: &'a Layer, kind: Kind) -> impl Iterator<Item = &'a str> {
        let lists = self.files.iter().filter(move |file| file.layer == *layer);
        lists.filter_map(move |file| file.values.get(kind.name())?.as_array()).flatten().filter_map(Value::as_str)
    }
}

struct Search<'a> {
    config: &'a Config,
    kind: Kind,
    out: Resources,
}

impl Search<'_> {
    fn add(&mut self, paths: impl IntoIterator<Item = PathBuf>, scope: Scope) {
        self.out.found.extend(paths.into_iter().map(|path| Resource { path, scope, package: None }));
    }

    fn folder(&mut self, path: &Path, reach: Reach, scope: Scope) {
        let found = walk(self.kind, path, reach, &mut self.out.problems);
        self.add(found, scope);
        self.out.watched.push(path.into());
    }

    fn named(&mut self, path: &Path, scope: Scope) {
        if let Err(error) = fs::metadata(path) {
            self.out.problems.push(Problem::new(path, error));
        }
        self.folder(path, Reach::Named, scope);
    }

    /// A path or a glob, as a setting, flag or manifest gives it.
    fn entry(&mut self, entry: &str, base: &Path, scope: Scope) {
        let dirs = &self.config.dirs;
        let path = dirs.expand(entry, base);
        if !is_glob(entry) || path.exists() {
            return self.named(&path, scope);
        }
        let fixed: PathBuf = Path::new(entry).iter().take_while(|part| !is_glob(&part.to_string_lossy())).collect();
        let (start, filter) = (self.out.found.len(), Filter::new([entry], base, dirs));
        self.folder(&dirs.expand(&fixed.to_string_lossy(), base), Reach::Named, scope);
        self.keep(start, |path| path.ancestors().any(|path| filter.allows(path)));
    }

    /// Filters what was found since `start`.
    fn keep(&mut self, start: usize, keep: impl Fn(&Path) -> bool) {
        let tail = self.out.found.split_off(start);
        self.out.found.extend(tail.into_iter().filter(|resource| keep(&resource.path)));
    }

    fn filter(&self, layer: &Layer) -> Filter {
        let entries = self.config.entries(layer, self.kind).filter(|entry| !is_plain(entry));
        Filter::new(entries, &layer.dir, &self.config.dirs)
    }

    fn layers(&mut self, packages: &[&Package]) {
        let (config, kind) = (self.config, self.kind);
        let start = self.out.found.len();
        packages.iter().for_each(|package| self.package(package));
        if kind == Kind::Skills {
            self.folder(&config.dirs.home.join(".agents/skills"), Reach::Agents, Scope::User);
        }
        self.layer(&config.layers[0]);
        for place in &config.project.places {
            match (place.trusted == Some(true), place.is_layer) {
                (true, true) => self.layer(&Layer { dir: place.dir.clone(), scope: Scope::Project }),
                (true, false) if kind == Kind::Skills => self.folder(&place.dir, Reach::Agents, Scope::Project),
                (false, is_layer) if place.has_content && (is_layer || kind == Kind::Skills) => {
                    let paths = match is_layer {
                        true => self.conventional(&place.dir),
                        false => vec![place.dir.clone()],
                    };
                    let held = paths.into_iter().filter(|path| path.exists());
                    self.out.skipped.extend(held.map(|path| Problem::new(path, super::NOT_TRUSTED)));
                }
                _ => {}
            }
        }
        let filters: Vec<_> = config.layers.iter().map(|layer| self.filter(layer)).collect();
        self.keep(start, |path| filters.iter().rev().find_map(|filter| filter.verdict(path)).unwrap_or(true));
    }

    /// Where a layer keeps this kind.
    fn conventional(&self, dir: &Path) -> Vec<PathBuf> {
        let init = (self.kind == Kind::Extensions).then(|| dir.join("init.lua"));
        init.into_iter().chain([dir.join(self.kind.name())]).collect()
    }

    fn layer(&mut self, layer: &Layer) {
        for path in self.conventional(&layer.dir) {
            let reach = if path.ends_with("init.lua") { Reach::Named } else { Reach::Layer };
            self.folder(&path, reach, layer.scope);
        }
        for entry in self.config.entries(layer, self.kind).filter(|entry| !entry.contains(bundled::PREFIX)) {
            if is_plain(entry) {
                self.entry(entry, &layer.dir, layer.scope);
            } else if let Some(path) = entry.strip_prefix('+') {
                self.folder(&self.config.dirs.expand(path, &layer.dir), Reach::Named, layer.scope);
            }
        }
    }

    /// Uses each file once, however it was reached, and sets aside what only Pi can run.
    fn finish(mut self) -> Resources {
        let (mut seen, out) = (HashSet::new(), &mut self.out);
        out.found.retain(|resource| {
            let path = &resource.path;
            if resource.scope == Scope::Bundled {
                return true;
            }
            match fs::metadata(path) {
                // Not by inode alone: a Nix store hard-links files that merely have the same content.
                Ok(about)
                    if !seen.insert((
                        about.dev(),
                        about.ino(),
                        (about.nlink() > 1).then(|| path.canonicalize().ok()),
                    )) => {}
                Ok(_) if self.kind != Kind::Extensions || has_extension(path, &["lua", "rhai"]) => return true,
                Ok(_) if has_extension(path, &PI_EXTENSIONS) => {
                    out.skipped.push(Problem::new(path, "an extension for Pi; /port-extension rewrites one in Lua"));
                }
                Ok(_) => out.problems.push(Problem::new(path, "a script's name ends in .lua or .rhai")),
                Err(error) => out.skipped.push(Problem::new(path, format!("a link that leads nowhere: {error}"))),
            }
            false
        });
        let is_mcp = |resource: &Resource| crate::chat::Owner::file(&resource.path).name() == "mcp";
        if self.kind == Kind::Extensions
            && !self.config.flags.no_extensions
            && !self.config.flags.no_mcp
            && !out.found.iter().any(is_mcp)
        {
            let files = self.config.layers.iter().map(|layer| layer.dir.join("mcp.json")).filter(|path| path.exists());
            let why = "its servers are off; add \"builtin:mcp\" to the `extensions` setting to use them";
            out.skipped.extend(files.map(|path| Problem::new(path, why)));
        }
        self.out
    }
}
