//! What a package offers: what its manifest lists or its usual folders hold, narrowed by the user's filters.

use std::path::Path;

use serde_json::Value;
use strum::VariantArray;

use super::{Filter, Kind, Reach, Resources, Search, is_plain};
use crate::config::{Config, Package, PackageFilter, Problem, Scope, read::read_object};

/// Whether a folder is laid out as a package, and not as one script or a folder of them.
pub fn is_package(dir: &Path) -> bool {
    let has_manifest = || read_object(&dir.join("package.json")).is_ok_and(|manifest| manifest.contains_key("pi"));
    Kind::VARIANTS.iter().any(|kind| dir.join(kind.name()).is_dir()) || has_manifest()
}

impl Config {
    /// Whether the files of a package hold any resource, if only for Pi.
    pub(in crate::config) fn offers_anything(&self, root: &Path) -> bool {
        Kind::VARIANTS.iter().any(|&kind| {
            let mut search = Search { config: self, kind, out: Resources::default() };
            search.offered(root, Scope::Temporary);
            !search.out.found.is_empty()
        })
    }
}

impl Kind {
    fn list(self, entry: &PackageFilter) -> Option<impl Iterator<Item = &str>> {
        let list = match self {
            Self::Extensions => &entry.extensions,
            Self::Skills => &entry.skills,
            Self::Prompts => &entry.prompts,
            Self::Themes => &entry.themes,
        };
        list.as_ref().map(|list| list.iter().map(String::as_str))
    }
}

impl Search<'_> {
    pub(super) fn package(&mut self, package: &Package) {
        let (config, kind, start) = (self.config, self.kind, self.out.found.len());
        let Some(root) = &package.root else {
            if package.layer.scope == Scope::Temporary && kind == Kind::Extensions {
                self.out.problems.push(Problem::new(&package.entry.source, "it has not been fetched"));
            }
            return;
        };
        self.offered(root, package.layer.scope);

        let filter = |entry: &PackageFilter| kind.list(entry).map(|list| Filter::new(list, root, &config.dirs));
        let same = config.packages().iter().filter(|other| other.is_same(package));
        let switches: Vec<_> =
            same.filter(|one| one.entry.autoload == Some(false)).flat_map(|one| filter(&one.entry)).collect();
        let own = filter(&package.entry);
        let closed =
            package.entry.autoload == Some(false) || kind.list(&package.entry).is_some_and(|list| list.count() == 0);
        self.keep(start, |path| {
            let switched = switches.iter().rev().find_map(|switch| switch.verdict(path));
            switched.unwrap_or_else(|| !closed && own.as_ref().is_none_or(|own| own.allows(path)))
        });
        for resource in &mut self.out.found[start..] {
            resource.package = Some(package.entry.source.clone());
        }
    }

    fn offered(&mut self, root: &Path, scope: Scope) {
        let (kind, start) = (self.kind, self.out.found.len());
        if !is_package(root) {
            // A single script or skill, or a folder of scripts.
            let is_skill = root.join("SKILL.md").exists();
            if kind == if is_skill { Kind::Skills } else { Kind::Extensions } {
                self.folder(root, Reach::Named, scope);
            }
            return;
        }
        let path = root.join("package.json");
        let manifest = read_object(&path).map_err(|problem| self.out.skipped.push(problem)).unwrap_or_default();
        self.out.watched.push(path);
        // Pi would fail on a Lua file in the manifest, so a package made for both keeps those in the usual places.
        if !manifest.contains_key("pi") || kind == Kind::Extensions {
            for path in self.conventional(root) {
                self.folder(&path, Reach::Named, scope);
            }
        }
        let listed = manifest.get("pi").and_then(|pi| pi.get(kind.name())?.as_array());
        let (plain, rules): (Vec<_>, Vec<_>) =
            listed.into_iter().flatten().filter_map(Value::as_str).partition(|entry| is_plain(entry));
        let faults = self.out.problems.len();
        for entry in plain {
            self.entry(entry, root, scope);
        }
        // The user cannot mend a manifest, which may well list what only its build would make.
        self.out.skipped.extend(self.out.problems.drain(faults..));
        let filter = Filter::new(rules, root, &self.config.dirs);
        self.keep(start, |path| filter.allows(path));
    }
}
