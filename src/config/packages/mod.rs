//! Packages of scripts, skills, templates and themes.
//!
//! The settings declare a package, the layer's packages.lock pins it, and its files lie in our data folder, one folder
//! a version. Loading only looks; fetching happens when the user asks.

mod fetch;
mod lock;
mod manage;
pub mod source;
#[cfg(test)]
mod tests;

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use sha2::{Digest, Sha256};

use self::{lock::Pin, source::Source};
use super::{Config, Layer, PackageEntry, PackageFilter, Problem, Scope, bundled, resources::is_package};

/// The file, beside a package's versions, that names the one fetched last. It stands in where there is no pin.
const LATEST: &str = ".latest";

/// One declaration of a package, in the settings or by `-e`.
#[derive(Clone, Debug)]
pub struct Package {
    /// The source as it is declared, and the filters.
    pub entry: PackageFilter,
    pub layer: Layer,
    /// The settings file that declares it.
    pub declared_in: PathBuf,
    /// The version that is in use. A local package has none, nor has one that Pi installed.
    pub version: Option<String>,
    /// Its files; `None` when it is not installed.
    pub root: Option<PathBuf>,
    source: Source,
    pin: Option<Pin>,
    /// The folder of its versions.
    shelf: PathBuf,
}

impl Package {
    fn locate(config: &Config, entry: PackageFilter, layer: &Layer, pin: Option<Pin>) -> anyhow::Result<Self> {
        let source = Source::parse(&entry.source, &layer.dir, &config.dirs)?;
        let (store, owner) = match layer.scope {
            Scope::Temporary => (&config.dirs.cache, Path::new("")),
            _ => (&config.dirs.data, &*layer.dir),
        };
        // Each layer has its own copy, so that updating or removing one cannot take it from another project.
        let identity = source.identity();
        let name = identity.rsplit(['/', ':']).next().unwrap_or_default().trim_start_matches('.');
        let key = digest(format!("{}\0{identity}\0{}", owner.display(), entry.source).as_bytes());
        let shelf = store.join("packages").join(format!("{name}-{key}"));
        let version =
            pin.as_ref().map(|pin| pin.version.clone()).or_else(|| fs::read_to_string(shelf.join(LATEST)).ok());
        let root = match (&source, &version) {
            (Source::Local(path), _) => Some(path.clone()),
            (_, Some(version)) => Some(shelf.join(version)),
            (_, None) if layer.scope == Scope::Temporary => None,
            // Until we install it, the copy that Pi installed will do.
            (Source::Npm { name, .. }, None) => Some(layer.dir.join("npm/node_modules").join(name)),
            (Source::Git { place, .. }, None) => Some(layer.dir.join(format!("git/{place}"))),
            (Source::Tarball(_), None) => None,
        };
        let root = root.filter(|root| root.exists());
        Ok(Self { entry, layer: layer.clone(), declared_in: PathBuf::new(), version, root, source, pin, shelf })
    }

    /// Whether the declaration only switches the package off.
    pub fn is_off(&self) -> bool {
        self.entry == PackageFilter { source: self.entry.source.clone(), autoload: Some(false), ..Default::default() }
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        self.source.identity() == other.source.identity()
    }
}

/// A short name for some bytes.
fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().take(8).map(|byte| format!("{byte:02x}")).collect()
}

impl Config {
    /// What the layers declare, user first, and then what `-e` names.
    pub fn packages(&self) -> &[Package] {
        &self.packages
    }

    pub(super) fn find_packages(&mut self) {
        let (mut all, mut problems) = (Vec::<Package>::new(), Vec::new());
        for file in &self.files {
            let Some(Ok(entries)) = file.values.get("packages").map(Vec::<PackageEntry>::deserialize) else { continue };
            let pins = lock::read(&file.layer).map_err(|problem| problems.push(problem)).unwrap_or_default();
            for entry in entries.into_iter().map(PackageFilter::from) {
                let pin = pins.get(&entry.source).cloned();
                match Package::locate(self, entry, &file.layer, pin) {
                    Ok(package) => {
                        all.retain(|earlier| earlier.layer != package.layer || !earlier.is_same(&package));
                        all.push(Package { declared_in: file.path.clone(), ..package });
                    }
                    Err(error) => problems.push(Problem::new(&file.path, error)),
                }
            }
        }
        let command_line = Layer { dir: self.dirs.cwd.clone(), scope: Scope::Temporary };
        for source in self.flags.extensions.iter().filter(|entry| !entry.starts_with(bundled::PREFIX)) {
            let entry = PackageFilter { source: source.clone(), ..Default::default() };
            let package = Package::locate(self, entry, &command_line, None).ok();
            all.extend(package.filter(|package| !matches!(&package.source, Source::Local(path) if !is_package(path))));
        }
        self.packages = all;
        let missing = self.loaded_packages().filter(|package| package.root.is_none() && !package.is_off());
        problems.extend(missing.filter(|package| package.layer.scope != Scope::Temporary).map(|package| {
            let remedy = if matches!(package.source, Source::Local(_)) { "is not there" } else { NOT_INSTALLED };
            Problem::new(&package.declared_in, format!("the package {} {remedy}", package.entry.source))
        }));
        problems.dedup();
        self.problems.extend(problems);
    }

    /// The declarations that count: a nearer one replaces a farther, unless it only adjusts it by `autoload = false`.
    pub(super) fn loaded_packages(&self) -> impl Iterator<Item = &Package> {
        let counts = |(index, package): &(usize, &Package)| {
            let (farther, nearer) = (&self.packages[..*index], &self.packages[index + 1..]);
            let adjusts = |package: &Package| package.entry.autoload == Some(false);
            let is_adjustment = adjusts(package) && farther.iter().any(|other| other.is_same(package));
            !is_adjustment && nearer.iter().all(|other| adjusts(other) || !other.is_same(package))
        };
        self.packages.iter().enumerate().filter(counts).map(|(_, package)| package)
    }

    /// The paths that change when a package is installed or updated.
    pub(super) fn watched_for_packages(&self) -> impl Iterator<Item = PathBuf> {
        let declared = self.packages.iter().filter(|package| package.layer.scope != Scope::Temporary);
        declared.flat_map(|package| [lock::path(&package.layer), package.shelf.join(LATEST)])
    }
}

/// How the problem of a declared package that was never fetched ends.
pub const NOT_INSTALLED: &str = "is not installed; run `pi install`";
