//! packages.lock, beside a layer's settings: the exact version of each package, for other machines to match.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::config::{Layer, Problem, read::read_object, write::update_json};

/// One exact version of a package.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pin {
    /// A commit, an npm version, or the start of a tarball's hash. It names a folder.
    pub version: String,
    /// The hash of an npm package's archive.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub integrity: Option<String>,
}

impl Pin {
    pub(super) fn is_sound(&self) -> bool {
        self.version.starts_with(|first: char| first.is_ascii_alphanumeric())
            && self.version.chars().all(|letter| letter.is_ascii_alphanumeric() || ".+-".contains(letter))
    }
}

/// Where settings.toml is a link into a repository, a new lock goes there too.
pub fn path(layer: &Layer) -> PathBuf {
    let here = layer.dir.join("packages.lock");
    let settings = layer.dir.join("settings.toml");
    let linked = (settings.is_symlink() && here.symlink_metadata().is_err()).then(|| settings.canonicalize().ok());
    linked.flatten().map_or(here, |real| real.with_file_name("packages.lock"))
}

/// The pins, by source as it is declared.
pub fn read(layer: &Layer) -> Result<BTreeMap<String, Pin>, Problem> {
    let path = path(layer);
    let pins: BTreeMap<String, Pin> =
        serde_json::from_value(read_object(&path)?.into()).map_err(|error| Problem::new(&path, error))?;
    match pins.iter().find(|(_, pin)| !pin.is_sound()) {
        Some((source, pin)) => Err(Problem::new(&path, format!("{:?} is not a version of {source}", pin.version))),
        None => Ok(pins),
    }
}

/// Takes out the pins of `gone`, and puts in the new one.
pub fn write(layer: &Layer, gone: &[&str], new: Option<(&str, &Pin)>) -> Result<()> {
    if new.is_none() && !path(layer).exists() {
        return Ok(());
    }
    update_json(&path(layer), None, |pins| {
        pins.retain(|source, _| !gone.contains(&source.as_str()));
        if let Some((source, pin)) = new {
            pins.insert(source.into(), serde_json::to_value(pin)?);
        }
        pins.sort_keys();
        Ok(())
    })
}
