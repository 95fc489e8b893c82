//! Folders, settings, trust, resources, packages and the file watcher.
//!
//! A [`Config`] is what the files said at one moment. It never changes: a save or a new answer makes another.

pub mod bundled;
mod env;
pub mod packages;
mod problem;
mod read;
mod resources;
mod settings;
#[cfg(test)]
mod tests;
mod trust;
mod watch;
mod write;

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::FileTypeExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::trust::Project;
pub use self::{
    env::{Dirs, Env},
    packages::{NOT_INSTALLED, Package},
    problem::Problem,
    read::{overlay, read_document, read_optional, read_pair, read_required, read_text, with_lf},
    resources::{Kind, Resource},
    settings::*,
    trust::Trust,
    watch::{Subscription, Watcher},
    write::update_private_json,
};

/// Why something of a project's was passed over.
pub const NOT_TRUSTED: &str = "the project is not trusted; use /trust or --approve";

/// What the command line says about configuration.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    pub cwd: Option<PathBuf>,
    pub agent_dir: Option<PathBuf>,
    /// Whether the project is trusted for this run.
    pub approve: Option<bool>,
    pub extensions: Vec<String>,
    pub skills: Vec<String>,
    pub prompts: Vec<String>,
    pub themes: Vec<String>,
    pub no_extensions: bool,
    /// Keeps the bundled `mcp` script off, whatever names it.
    pub no_mcp: bool,
    pub no_skills: bool,
    pub no_prompts: bool,
    pub no_themes: bool,
    pub no_context_files: bool,
    /// Text, or the path of a file.
    pub system_prompt: Option<String>,
    /// Each is text, or the path of a file.
    pub append_system_prompt: Vec<String>,
}

/// Where something came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Scope {
    Bundled,
    User,
    Project,
    /// The command line or a script, for this run.
    Temporary,
}

/// A folder of configuration: the user's, or a `.pi` of the project. It need not exist.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layer {
    pub dir: PathBuf,
    pub scope: Scope,
}

impl Layer {
    /// The later lies over the earlier.
    fn settings_paths(&self) -> [PathBuf; 2] {
        ["settings.json", "settings.toml"].map(|name| self.dir.join(name))
    }
}

#[derive(Clone)]
pub struct Config {
    pub env: Env,
    pub dirs: Dirs,
    pub flags: Flags,
    pub settings: Settings,
    /// The user's, then the project's trusted ones, outermost first.
    pub layers: Vec<Layer>,
    /// What is wrong in the settings, trust.json and the declared packages.
    pub problems: Vec<Problem>,
    pub trust: Trust,
    project: Project,
    files: Vec<SettingsFile>,
    packages: Vec<Package>,
    /// Dotted keys that were set for this run, oldest first.
    overrides: Vec<(String, Value)>,
    merged: Value,
    discovered: BTreeMap<Kind, Vec<PathBuf>>,
}

impl Config {
    /// Fails only when there is no working or home folder; what is wrong in a file is among the `problems`.
    pub fn load(env: Env, mut flags: Flags) -> Result<Self> {
        // A pipe, as from `<(command)`, can be read only once.
        for value in flags.system_prompt.iter_mut().chain(&mut flags.append_system_prompt) {
            if fs::metadata(&value).is_ok_and(|about| about.file_type().is_fifo()) {
                *value = fs::read_to_string(&value).with_context(|| format!("cannot read {value}"))?;
            }
        }
        let empty = Self {
            dirs: Dirs::locate(&env, &flags)?,
            env,
            flags,
            settings: Settings::default(),
            layers: Vec::new(),
            problems: Vec::new(),
            trust: Trust::NotNeeded,
            project: Project::default(),
            files: Vec::new(),
            packages: Vec::new(),
            overrides: Vec::new(),
            merged: Value::Null,
            discovered: BTreeMap::new(),
        };
        Ok(empty.reload())
    }

    /// Reads the files again and checks trust anew. A file that no longer parses keeps its last good values, and a
    /// setting made for this run lasts until a file changes that very key.
    pub fn reload(&self) -> Self {
        let mut next = Self { layers: Vec::new(), problems: Vec::new(), files: Vec::new(), ..self.clone() };
        next.add_layer(Layer { dir: self.dirs.agent.clone(), scope: Scope::User }, &self.files);
        let fallback = next.files.iter().rev().find_map(|file| file.values.get("defaultProjectTrust"));
        let fallback = fallback.and_then(|value| ProjectTrust::deserialize(value).ok()).unwrap_or_default();
        let project = Project::survey(&self.dirs, self.flags.approve, fallback, &mut next.problems);
        for place in project.places.iter().filter(|place| place.is_layer && place.trusted == Some(true)) {
            next.add_layer(Layer { dir: place.dir.clone(), scope: Scope::Project }, &self.files);
        }
        (next.trust, next.project) = (project.trust(), project);
        next.find_packages();
        let (before, after) = (merge(&self.files), merge(&next.files));
        next.overrides.retain(|(key, _)| lookup(&before, key) == lookup(&after, key));
        next.settle()
    }

    fn add_layer(&mut self, layer: Layer, last_good: &[SettingsFile]) {
        for path in layer.settings_paths() {
            let file = SettingsFile::read(&path, &layer, &mut self.problems).unwrap_or_else(|problem| {
                self.problems.push(problem);
                last_good.iter().find(|file| file.path == path).cloned()
            });
            self.files.extend(file);
        }
        self.layers.push(layer);
    }

    /// Works out the settings from the files and the overrides.
    fn settle(mut self) -> Self {
        let mut merged = merge(&self.files);
        for (key, value) in &self.overrides {
            overlay(&mut merged, nest(key, value.clone()));
        }
        self.merged = merged.into();
        // Each part was checked by itself, and valid parts merge into a valid whole.
        self.settings = Settings::deserialize(&self.merged).unwrap_or_default();
        self
    }

    /// The paths whose change calls for [`Self::reload`].
    pub fn watched(&self) -> Vec<PathBuf> {
        let settings = self.layers.iter().flat_map(Layer::settings_paths);
        settings.chain(self.project.watched(&self.dirs)).chain(self.watched_for_packages()).collect()
    }

    /// The same configuration with a key such as `compaction.enabled` changed for this run.
    pub fn with_setting(&self, dotted_key: &str, value: Value) -> Result<Self> {
        check_override(&nest(dotted_key, value.clone()))?;
        let mut next = self.clone();
        next.overrides.retain(|(key, _)| key != dotted_key);
        next.overrides.push((dotted_key.into(), value));
        Ok(next.settle())
    }

    /// Writes one key to the user's settings.toml, whose path is returned. Null removes the key.
    pub fn save_setting(&self, dotted_key: &str, value: Value) -> Result<PathBuf> {
        if !value.is_null() {
            check_override(&nest(dotted_key, value.clone()))?;
        }
        let path = self.dirs.agent.join("settings.toml");
        save(&path, dotted_key, &value)?;
        Ok(path)
    }

    /// The same configuration with the project trusted, or not, for this run.
    pub fn with_trust(&self, trusted: bool) -> Self {
        Self { flags: Flags { approve: Some(trusted), ..self.flags.clone() }, ..self.clone() }.reload()
    }

    /// Records the answer in trust.json, for later runs.
    pub fn save_trust(&self, trusted: bool) -> Result<()> {
        self.project.save(&self.dirs, trusted)
    }

    /// The project's folders that hold configuration and are not in use, for want of trust.
    pub fn untrusted(&self) -> impl Iterator<Item = &Path> {
        let held = self.project.places.iter().filter(|place| place.has_content && place.trusted != Some(true));
        held.map(|place| place.dir.as_path())
    }

    /// The top folder of the repository that holds the working folder.
    pub fn repository(&self) -> Option<&Path> {
        self.project.root.as_deref()
    }

    /// The same configuration with paths that scripts discovered, in place of the last such list of this kind.
    pub fn with_resources(&self, kind: Kind, paths: Vec<PathBuf>) -> Self {
        let mut next = self.clone();
        next.discovered.insert(kind, paths);
        next
    }
}
