//! Which of a project's folders may configure the agent. Decisions are kept in Pi's trust.json.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::{Dirs, Problem, ProjectTrust, read::read_object, update_private_json};
use crate::chat::Object;

/// What a `.pi` can hold that has an effect. One with none of these needs no decision.
const PROTECTED: [&str; 12] = [
    "settings.json",
    "settings.toml",
    "mcp.json",
    "init.lua",
    "lua",
    "extensions",
    "skills",
    "prompts",
    "themes",
    "agents",
    "SYSTEM.md",
    "APPEND_SYSTEM.md",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Trust {
    /// The project has nothing that needs it.
    NotNeeded,
    Trusted,
    Denied,
    /// Something is held back until the user answers.
    Undecided,
}

/// A `.pi` or an `.agents/skills`, existing or not.
#[derive(Clone, Debug)]
pub(super) struct Place {
    pub dir: PathBuf,
    /// The folder whose decision governs it.
    folder: PathBuf,
    pub is_layer: bool,
    pub has_content: bool,
    pub trusted: Option<bool>,
}

/// The places where a project can keep configuration, outermost first.
#[derive(Clone, Debug, Default)]
pub(super) struct Project {
    pub places: Vec<Place>,
    /// The repository's top folder.
    pub root: Option<PathBuf>,
}

impl Project {
    /// `answer` is the one given for this run; it outranks saved ones, which outrank `fallback`.
    pub fn survey(dirs: &Dirs, answer: Option<bool>, fallback: ProjectTrust, problems: &mut Vec<Problem>) -> Self {
        let root = dirs.cwd.ancestors().find(|folder| folder.join(".git").exists());
        let saved = read_object(&file(dirs)).map_err(|problem| problems.push(problem));
        let fallback = match fallback {
            // A file that cannot be read may hold a refusal.
            ProjectTrust::Always if saved.is_ok() => Some(true),
            ProjectTrust::Never => Some(false),
            _ => None,
        };
        let saved = saved.unwrap_or_default();
        // Trusting a folder says nothing of those above it, but refusing it keeps them out as well.
        let refused = closest(&saved, &dirs.cwd).filter(|trusted| !trusted);
        let decide = |folder: &Path| answer.or(refused).or_else(|| closest(&saved, folder)).or(fallback);

        let (home, agent) = (dirs.home.canonicalize().ok(), dirs.agent.canonicalize().ok());
        let mut places = Vec::new();
        for folder in dirs.cwd.ancestors().take_while(|folder| root.is_none_or(|root| folder.starts_with(root))) {
            if home.as_deref() == Some(folder) {
                continue;
            }
            let dir = folder.join(".pi");
            if (root.is_some() || folder == dirs.cwd) && agent.as_ref() != Some(&dir) {
                let has_content = dir.is_dir() && PROTECTED.iter().any(|name| dir.join(name).exists());
                places.push(Place { dir, folder: folder.into(), is_layer: true, has_content, trusted: decide(folder) });
            }
            let dir = folder.join(".agents/skills");
            let has_content = dir.exists();
            if has_content || root.is_some() || folder == dirs.cwd {
                let folder = dirs.cwd.clone();
                places.push(Place { dir, trusted: decide(&folder), folder, is_layer: false, has_content });
            }
        }
        places.reverse();
        Self { places, root: root.map(Path::to_owned) }
    }

    pub fn trust(&self) -> Trust {
        let answers: Vec<_> = self.places.iter().filter(|place| place.has_content).map(|place| place.trusted).collect();
        match () {
            _ if answers.is_empty() => Trust::NotNeeded,
            _ if answers.contains(&None) => Trust::Undecided,
            _ if answers.contains(&Some(false)) => Trust::Denied,
            _ => Trust::Trusted,
        }
    }

    /// The paths whose coming or going changes what [`Self::survey`] finds.
    pub fn watched(&self, dirs: &Dirs) -> Vec<PathBuf> {
        let mut paths = vec![file(dirs)];
        for place in self.places.iter().filter(|place| !place.has_content) {
            match place.is_layer {
                true => paths.extend(PROTECTED.iter().map(|name| place.dir.join(name))),
                false => paths.push(place.dir.clone()),
            }
        }
        paths
    }

    /// Saves an answer for the working folder. Trust also goes to each folder above it that is being held back.
    pub fn save(&self, dirs: &Dirs, trusted: bool) -> Result<()> {
        let held = self.places.iter().filter(|place| trusted && place.has_content);
        update_private_json(&file(dirs), |saved| {
            for folder in held.map(|place| &place.folder).filter(|folder| **folder != dirs.cwd) {
                if closest(saved, folder) != Some(true) {
                    saved.insert(folder.to_string_lossy().into(), true.into());
                }
            }
            saved.insert(dirs.cwd.to_string_lossy().into(), trusted.into());
            Ok(())
        })
    }
}

fn file(dirs: &Dirs) -> PathBuf {
    dirs.agent.join("trust.json")
}

fn closest(saved: &Object, folder: &Path) -> Option<bool> {
    folder.ancestors().find_map(|folder| saved.get(folder.to_string_lossy().as_ref()).and_then(Value::as_bool))
}
