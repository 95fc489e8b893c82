//! Installing, updating and removing. The files are fetched aside and the settings change last, so a failure changes
//! nothing.

use std::{fs, path::Path};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use toml_edit::{Array, DocumentMut};

use super::{
    LATEST, Package, Pin, Source,
    fetch::{Fetched, fetch},
    lock,
};
use crate::config::{Config, Layer, NOT_TRUSTED, PackageFilter, Scope, settings::to_toml, write::update_toml};

/// Tells the user what is going on.
type Progress<'a> = &'a dyn Fn(&str);

impl Config {
    /// Fetches a package and declares it in the user's settings, or with `local` in the working folder's.
    pub fn install(&self, typed: &str, local: bool, progress: Progress) -> Result<Package> {
        let layer = self.layer_to_change(local)?;
        let source = Source::parse(typed, &self.dirs.cwd, &self.dirs)?;
        let declared = source.declaration(typed, |path| self.spell(path, &layer));
        let old = self.packages.iter().find(|old| old.layer == layer && old.source.identity() == source.identity());
        // Another version keeps the filters that were set for the package.
        let filters = old.filter(|old| !old.is_off()).map(|old| old.entry.clone()).unwrap_or_default();
        let package = Package::locate(self, PackageFilter { source: declared, ..filters }, &layer, None)?;
        let fetched = self.fetch(&package, None, progress)?;
        let files = fetched.as_ref().map(Fetched::files).or_else(|| package.root.clone());
        let files =
            files.with_context(|| format!("{typed} is not there; a source is a path, npm:NAME or git:HOST/PATH"))?;
        ensure!(self.offers_anything(&files), "{typed} has no scripts, skills, templates or themes");

        let replaced = old.filter(|old| old.entry.source != package.entry.source);
        let record = || match &fetched {
            Some(fetched) => package.shelve(fetched, || {
                let gone = Vec::from_iter(replaced.map(|old| old.entry.source.as_str()));
                lock::write(&layer, &gone, Some((&package.entry.source, &fetched.pin)))
            }),
            None => Ok(()),
        };
        match old {
            Some(old) if old.entry == package.entry => record()?,
            _ => self.declare(&package, Some(&package.entry), record)?,
        }
        if let Some(old) = replaced {
            fs::remove_dir_all(&old.shelf).ok();
        }
        package.settled(self, fetched)
    }

    /// Brings a declared package to its pinned version, or with `update` to the newest that its source allows.
    pub fn sync_package(&self, package: &Package, update: bool, progress: Progress) -> Result<Package> {
        let pins = lock::read(&package.layer)?;
        let wanted = pins.get(&package.entry.source).filter(|_| !update);
        if wanted.is_some() && package.root.is_some() {
            return Ok(package.clone());
        }
        let Some(fetched) = self.fetch(package, wanted, progress)? else {
            ensure!(package.root.is_some(), "{} is not there", package.entry.source);
            return Ok(package.clone());
        };
        package.shelve(&fetched, || {
            if package.pin.as_ref() == Some(&fetched.pin) {
                return Ok(());
            }
            // Read-only dotfiles with no pin still get their packages.
            match lock::write(&package.layer, &[], Some((&package.entry.source, &fetched.pin))) {
                Err(error) if package.pin.is_none() => progress(&format!("The version is not recorded: {error:#}")),
                written => written?,
            }
            Ok(())
        })?;
        package.settled(self, Some(fetched))
    }

    /// Takes a package out of the settings and deletes the files that we fetched.
    pub fn uninstall(&self, typed: &str, local: bool) -> Result<&Package> {
        let layer = self.layer_to_change(local)?;
        let named = self.packages_named(typed)?;
        let Some(package) = named.into_iter().find(|package| package.layer == layer) else {
            bail!("{typed} is not declared there; try {} -l", if local { "without" } else { "with" });
        };
        // settings.json is never written, so an entry there is overruled.
        let in_json = self.files.iter().filter(|file| file.path == layer.dir.join("settings.json"));
        let mut entries = in_json.filter_map(|file| file.values.get("packages")?.as_array()).flatten();
        let stays = entries.any(|entry| self.declares(entry.get("source").unwrap_or(entry).as_str(), package));
        let off = PackageFilter { source: package.entry.source.clone(), autoload: Some(false), ..Default::default() };
        self.declare(package, stays.then_some(&off), || lock::write(&layer, &[&package.entry.source], None))?;
        fs::remove_dir_all(&package.shelf).ok();
        Ok(package)
    }

    /// The declarations of the package that the user named, whatever their versions.
    pub fn packages_named(&self, typed: &str) -> Result<Vec<&Package>> {
        let identity = Source::parse(typed, &self.dirs.cwd, &self.dirs)?.identity();
        let live = || self.packages.iter().filter(|package| !package.is_off());
        let named: Vec<_> =
            live().filter(|one| one.entry.source == typed || one.source.identity() == identity).collect();
        let known = || Vec::from_iter(live().map(|package| package.entry.source.as_str())).join(", ");
        ensure!(live().next().is_some(), "{typed} is not among the packages, since there are none");
        ensure!(!named.is_empty(), "{typed} is not among the packages: {}", known());
        Ok(named)
    }

    /// Fetches what `-e` names into the cache. Offline, or when that fails, a copy from an earlier run is used.
    pub fn fetch_tried(self, progress: Progress) -> Result<Self> {
        let mut fetched_any = false;
        for package in self.packages.iter().filter(|package| package.layer.scope == Scope::Temporary) {
            let exact = match &package.source {
                Source::Npm { range: pin, .. } | Source::Git { reference: pin, .. } => *pin == package.version,
                _ => false,
            };
            if package.root.is_some() && (exact || self.env.is_on("PI_OFFLINE")) {
                continue;
            }
            match self.fetch(package, None, progress) {
                Ok(Some(fetched)) => {
                    fetched_any |= package.place(&fetched).and_then(|_| package.mark(&fetched.pin)).map(|()| true)?
                }
                Err(error) if package.root.is_some() => progress(&format!("{error:#}\nUsing the copy from last time")),
                other => drop(other?),
            }
        }
        Ok(if fetched_any { self.reload() } else { self })
    }

    /// `None` for a local package, which is used where it lies.
    fn fetch(&self, package: &Package, wanted: Option<&Pin>, progress: Progress) -> Result<Option<Fetched>> {
        if matches!(package.source, Source::Local(_)) {
            return Ok(None);
        }
        progress(&format!("Fetching {}", package.entry.source));
        let store = package.shelf.parent().unwrap_or(&package.shelf);
        let fetched = fetch(self, &package.source, wanted, store);
        fetched.map(Some).with_context(|| format!("cannot fetch {}", package.entry.source))
    }

    fn layer_to_change(&self, local: bool) -> Result<Layer> {
        if !local {
            return Ok(self.layers[0].clone());
        }
        let layer = Layer { dir: self.dirs.cwd.join(".pi"), scope: Scope::Project };
        let place = self.project.places.iter().find(|place| place.dir == layer.dir);
        let place = place.context("this folder's .pi is your own configuration, not a project's; leave out -l")?;
        ensure!(place.trusted.unwrap_or(!place.has_content), NOT_TRUSTED);
        Ok(layer)
    }

    /// A path as settings that are shared between machines should hold it.
    fn spell(&self, path: &Path, layer: &Layer) -> String {
        let top = if layer.scope == Scope::Project { self.repository().unwrap_or(&self.dirs.cwd) } else { &layer.dir };
        let mut above = layer.dir.ancestors().take_while(|above| above.starts_with(top)).enumerate();
        match above.find_map(|(steps, above)| Some((steps, path.strip_prefix(above).ok()?))) {
            Some((0, rest)) => format!("./{}", rest.display()),
            Some((steps, rest)) => format!("{}{}", "../".repeat(steps), rest.display()),
            None => self.dirs.shorten(path),
        }
    }

    fn declares(&self, source: Option<&str>, package: &Package) -> bool {
        let source = source.and_then(|source| Source::parse(source, &package.layer.dir, &self.dirs).ok());
        source.is_some_and(|source| source.identity() == package.source.identity())
    }

    /// Makes `entry` the package's one entry in settings.toml. `first` runs once the file is known to be writable.
    fn declare(
        &self,
        package: &Package,
        entry: Option<&PackageFilter>,
        first: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        update_toml(&package.layer.dir.join("settings.toml"), |document| {
            let list = package_list(document)?;
            let is_it = |item: &toml_edit::Value| {
                let source = item.as_inline_table().and_then(|table| table.get("source")).unwrap_or(item);
                self.declares(source.as_str(), package)
            };
            let place = list.iter().position(is_it);
            let entry = entry.map(serde_json::to_value).transpose()?.map(|entry| match entry {
                Value::Object(fields) if fields.len() == 1 => to_toml(&fields["source"]),
                entry => to_toml(&entry),
            });
            match (place, entry.transpose()?) {
                (Some(place), Some(entry)) => drop(list.replace(place, entry)),
                (None, Some(entry)) => push(list, entry),
                (_, None) => list.retain(|item| !is_it(item)),
            }
            first()
        })
    }
}

/// The `packages` list. One written as `[[packages]]` tables is made inline, since it may have to hold plain sources.
fn package_list(document: &mut DocumentMut) -> Result<&mut Array> {
    let item = document.entry("packages").or_insert(Array::new().into());
    item.make_value();
    item.as_array_mut().context("\"packages\" is not a list there")
}

/// Adds an item on a line of its own, leaving a comment that ends the list with the item that it is about.
fn push(list: &mut Array, item: toml_edit::Value) {
    let mut ending = list.trailing().as_str().unwrap_or_default().to_owned();
    if let Some(last) = list.iter_mut().last() {
        ending.insert_str(0, last.decor().suffix().and_then(|suffix| suffix.as_str()).unwrap_or_default());
        last.decor_mut().set_suffix("");
    }
    list.push_formatted(item.decorated(format!("{}\n  ", ending.trim_end()), ""));
    list.set_trailing_comma(true);
    list.set_trailing("\n");
}

impl Package {
    /// Moves the files beside the other versions, and says whether they are new there.
    fn place(&self, fetched: &Fetched) -> Result<bool> {
        let root = self.shelf.join(&fetched.pin.version);
        fs::create_dir_all(&self.shelf)?;
        match fs::rename(fetched.files(), &root) {
            Ok(()) => Ok(true),
            Err(_) if root.is_dir() => Ok(false),
            Err(error) => Err(error).with_context(|| format!("cannot make {}", root.display())),
        }
    }

    fn mark(&self, pin: &Pin) -> Result<()> {
        let draft = tempfile::NamedTempFile::new_in(&self.shelf)?;
        fs::write(&draft, &pin.version)?;
        draft.persist(self.shelf.join(LATEST))?;
        Ok(())
    }

    /// Puts the files in place of the other versions, provided that `record` succeeds.
    fn shelve(&self, fetched: &Fetched, record: impl FnOnce() -> Result<()>) -> Result<()> {
        let (is_new, root) = (self.place(fetched)?, self.shelf.join(&fetched.pin.version));
        if let Err(error) = record() {
            if is_new {
                fs::remove_dir_all(root).and_then(|()| fs::remove_dir(&self.shelf)).ok();
            }
            return Err(error);
        }
        self.mark(&fetched.pin)?;
        for other in fs::read_dir(&self.shelf)?.flatten().map(|entry| entry.path()).filter(|path| *path != root) {
            fs::remove_dir_all(other).ok();
        }
        Ok(())
    }

    /// The same declaration, as it stands after a fetch.
    fn settled(&self, config: &Config, fetched: Option<Fetched>) -> Result<Self> {
        Self::locate(config, self.entry.clone(), &self.layer, fetched.map(|fetched| fetched.pin))
    }
}
