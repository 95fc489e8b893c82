//! The environment, and the folders that follow from it.

use std::{
    collections::BTreeMap,
    path::{Component, Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};

use super::Flags;

/// A snapshot of the environment, so that agents in one process can each have their own.
#[derive(Clone, Default)]
pub struct Env(Arc<BTreeMap<String, String>>);

impl Env {
    /// This process's variables, but for those that are not UTF-8.
    pub fn current() -> Self {
        let text = std::env::vars_os().map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        text.flatten().collect()
    }

    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Whether a switch such as `PI_OFFLINE` is on.
    pub fn is_on(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| ["1", "true", "yes"].iter().any(|on| value.eq_ignore_ascii_case(on)))
    }
}

impl FromIterator<(String, String)> for Env {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(variables: I) -> Self {
        Self(Arc::new(variables.into_iter().collect()))
    }
}

/// All are absolute, and only `cwd` is sure to exist.
#[derive(Clone, Debug)]
pub struct Dirs {
    pub home: PathBuf,
    /// The user's configuration, shared with Pi: `~/.pi/agent`.
    pub agent: PathBuf,
    /// The working folder, with links resolved.
    pub cwd: PathBuf,
    /// Our own folder under `XDG_STATE_HOME`.
    pub state: PathBuf,
    /// Our own folder under `XDG_CACHE_HOME`.
    pub cache: PathBuf,
    /// Our own folder under `XDG_DATA_HOME`.
    pub data: PathBuf,
}

impl Dirs {
    pub(super) fn locate(env: &Env, flags: &Flags) -> Result<Self> {
        let cwd = flags.cwd.as_deref().unwrap_or(Path::new("."));
        let cwd = cwd.canonicalize().with_context(|| format!("cannot use {} as the working folder", cwd.display()))?;
        ensure!(cwd.is_dir(), "cannot use {} as the working folder: it is a file", cwd.display());
        let home = env.get("HOME").map(PathBuf::from).or_else(std::env::home_dir);
        let home = tidy(&cwd.join(home.context("cannot find the home folder; set HOME")?));
        let xdg = |variable, fallback| {
            let base = env.get(variable).map(PathBuf::from).filter(|base| base.is_absolute());
            base.unwrap_or_else(|| home.join(fallback)).join(env!("CARGO_PKG_NAME"))
        };
        let agent = flags.agent_dir.as_deref().or(env.get("PI_CODING_AGENT_DIR").map(Path::new));
        Ok(Self {
            agent: expand(&home, agent.unwrap_or(Path::new("~/.pi/agent")), &cwd),
            state: xdg("XDG_STATE_HOME", ".local/state"),
            cache: xdg("XDG_CACHE_HOME", ".cache"),
            data: xdg("XDG_DATA_HOME", ".local/share"),
            home,
            cwd,
        })
    }

    /// A path as typed: `~` is the home folder, and a relative path starts at `base`.
    pub fn expand(&self, typed: &str, base: &Path) -> PathBuf {
        expand(&self.home, Path::new(typed), base)
    }

    /// A path for people to read, with `~` for the home folder.
    pub fn shorten(&self, path: &Path) -> String {
        match path.strip_prefix(&self.home) {
            Ok(rest) if self.home.parent().is_some() => tidy(&Path::new("~").join(rest)).display().to_string(),
            _ => path.display().to_string(),
        }
    }

    /// As [`Self::shorten`], but a path in the working folder is given from there.
    pub fn relative(&self, path: &Path) -> String {
        path.strip_prefix(&self.cwd).map_or_else(|_| self.shorten(path), |it| it.display().to_string())
    }

    /// Text with `./` and `~/` for the working and home folders in the paths that it names.
    pub fn shorten_within(&self, text: &str) -> String {
        let folders = [(&self.cwd, "./"), (&self.home, "~/")].into_iter().filter(|(it, _)| it.parent().is_some());
        folders
            .fold(text.into(), |text: String, (folder, short)| text.replace(&format!("{}/", folder.display()), short))
    }
}

fn expand(home: &Path, typed: &Path, base: &Path) -> PathBuf {
    tidy(&typed.strip_prefix("~").map_or_else(|_| base.join(typed), |rest| home.join(rest)))
}

/// Drops `.`, and resolves `..` by the letters of the path, as Pi does with the paths that users write.
fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(tidy.pop()),
            part => tidy.push(part),
        }
    }
    tidy
}
