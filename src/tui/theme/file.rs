//! Theme files: finding them by name, and settling their variables.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;
use strum::{VariantArray, VariantNames};

use super::{Appearance, color::Paint};
use crate::{
    chat::{Object, did_you_mean},
    config::{self, Config, Kind, Problem, bundled},
    ui::Role,
};

pub const SYSTEM: &str = "system";

/// Chains of variables, and of themes that extend others, end by here unless they are circles.
const LONGEST_CHAIN: usize = 32;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    #[serde(default, rename = "$schema")]
    _schema: Option<String>,
    #[serde(default)]
    pub name: String,
    pub appearance: Option<Appearance>,
    extends: Option<String>,
    #[serde(default)]
    vars: Object,
    #[serde(default)]
    colors: Object,
    #[serde(default)]
    export: Object,
    /// `None` for a bundled theme.
    #[serde(skip)]
    pub path: Option<PathBuf>,
}

impl File {
    pub fn bundled(name: &str) -> Option<Self> {
        toml::from_str(bundled::get(&format!("themes/{name}.toml"))?).ok()
    }

    fn read(path: &Path) -> Result<Self, Problem> {
        let problem = |message: String| Problem { path: path.into(), line: None, message };
        let mut file: Self = serde_path_to_error::deserialize(config::read_document(path)?)
            .map_err(|error| problem(error.to_string()))?;
        if file.name.is_empty() {
            file.name = path.file_stem().unwrap_or_default().to_string_lossy().into();
        }
        if file.name == SYSTEM || file.name.contains('/') {
            return Err(problem(format!("a theme's name cannot be \"{SYSTEM}\" or contain \"/\"")));
        }
        Ok(Self { path: Some(path.into()), ..file })
    }

    /// The paint of each role, in the order in which roles are declared.
    pub fn paints(&self) -> Result<Vec<Paint>> {
        if let Some(key) = self.colors.keys().find(|key| key.parse::<Role>().is_err()) {
            bail!("unknown colour \"{key}\"{}", did_you_mean(key, <Role as VariantNames>::VARIANTS.iter().copied()));
        }
        let paint = |role: &Role| {
            let name: &str = role.into();
            let value = self.colors.get(name).or_else(|| self.colors.get(<&str>::from(fallback(*role)?)));
            self.resolve(value.with_context(|| format!("colors.{name} is missing"))?)
                .with_context(|| format!("colors.{name}"))
        };
        <Role as VariantArray>::VARIANTS.iter().map(paint).collect()
    }

    /// The background that the theme was designed on, if it says.
    pub fn page(&self) -> Result<Option<Paint>> {
        self.export.get("pageBg").map(|value| self.resolve(value).context("export.pageBg")).transpose()
    }

    fn resolve<'a>(&'a self, mut value: &'a Value) -> Result<Paint> {
        for _ in 0..LONGEST_CHAIN {
            let Some(text) = value.as_str() else {
                let index = u8::deserialize(value).ok();
                return index.map(Paint::Indexed).with_context(|| format!("{value} is not a colour, nor 0 to 255"));
            };
            value = match (self.vars.get(text), Paint::parse(text)) {
                (Some(next), _) => next,
                (None, Some(paint)) => return paint,
                _ => bail!("unknown variable \"{text}\"{}", did_you_mean(text, self.vars.keys().map(String::as_str))),
            };
        }
        bail!("its variables refer to each other in a circle")
    }

    /// This theme over `base`.
    fn over(self, mut base: Self) -> Self {
        base.vars.extend(self.vars);
        base.colors.extend(self.colors);
        base.export.extend(self.export);
        Self { name: self.name, path: self.path, appearance: self.appearance.or(base.appearance), ..base }
    }
}

fn fallback(role: Role) -> Option<Role> {
    Some(match role {
        Role::ScrollbarTrack => Role::Muted,
        Role::ScrollbarThumb | Role::SearchMatchText => Role::Text,
        Role::SearchMatchBg => Role::SelectedBg,
        Role::ThinkingMax => Role::ThinkingXhigh,
        _ => return None,
    })
}

/// The user's themes, the nearest last.
pub struct Library {
    pub files: Vec<File>,
    pub problems: Vec<Problem>,
}

impl Library {
    pub fn read(config: &Config) -> Self {
        let mut library = Self { files: Vec::new(), problems: Vec::new() };
        // Bundled themes are parsed only when they are asked for.
        for found in config.resources(Kind::Themes).found.iter().filter(|found| bundled::at(&found.path).is_none()) {
            match File::read(&found.path) {
                Ok(file) => library.files.push(file),
                Err(problem) => library.problems.push(problem),
            }
        }
        library
    }

    pub fn names(&self) -> Vec<String> {
        let bundled = bundled::list("themes").filter_map(|(path, _)| Path::new(path).file_stem()?.to_str());
        let mut names: Vec<&str> = bundled.chain(self.files.iter().map(|file| &*file.name)).collect();
        names.sort_unstable_by_key(|name| (![SYSTEM, "dark", "light"].contains(name), *name != SYSTEM, *name));
        names.dedup();
        names.into_iter().map(String::from).collect()
    }

    /// The theme of this name, merged with those that it extends.
    pub fn get(&self, name: &str) -> Result<File> {
        // A file that is broken for the moment must not let a bundled theme of its name show through.
        if let Some(problem) = self.problems.iter().find(|it| it.path.file_stem().is_some_and(|stem| stem == name)) {
            bail!("{problem}");
        }
        self.settle(self.find(name)?)
    }

    pub fn settle(&self, mut file: File) -> Result<File> {
        // A bundled theme builds on a bundled one, whatever the user has under that name.
        let (mut name, mut is_bundled) = (file.name.clone(), file.path.is_none());
        let mut depth = 0;
        while let Some(parent) = file.extends.take() {
            depth += 1;
            ensure!(depth < LONGEST_CHAIN, "theme \"{}\" extends itself", file.name);
            let bundled = (is_bundled || parent == name).then(|| File::bundled(&parent)).flatten();
            let base =
                bundled.map_or_else(|| self.find(&parent).with_context(|| format!("what \"{name}\" extends")), Ok)?;
            (name, is_bundled) = (parent, base.path.is_none());
            file = file.over(base);
        }
        Ok(file)
    }

    fn find(&self, name: &str) -> Result<File> {
        let found = self.files.iter().rfind(|file| file.name == name).cloned().or_else(|| File::bundled(name));
        found.with_context(|| {
            let has_stem = |path: &&Path| path.file_stem().is_some_and(|stem| stem == name);
            let misnamed =
                self.files.iter().find_map(|file| Some((file.path.as_deref().filter(has_stem)?, &file.name)));
            let hint = match misnamed {
                Some((path, own)) => format!("; the name in {} is \"{own}\"", path.display()),
                None => did_you_mean(name, self.names().iter().map(|it| &**it)),
            };
            format!("unknown theme \"{name}\"{hint}")
        })
    }
}
