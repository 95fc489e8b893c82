//! Gets a package's files with the user's own git and npm, which carry their credentials and mirrors.
//!
//! Nothing of the package runs: there are no hooks, submodules or install scripts.

use std::{
    fs,
    io::{IsTerminal, stderr},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{
    Pin, Source, digest,
    source::{is_registry_name, is_registry_range},
};
use crate::config::{Config, read::read_object};

/// Under a git hook these point at the user's own repository.
const REPOSITORY_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];

/// A package that is not in place yet. It is removed when dropped.
pub struct Fetched {
    pub pin: Pin,
    staging: TempDir,
}

impl Fetched {
    pub fn files(&self) -> PathBuf {
        self.staging.path().join("package")
    }
}

/// Fetches exactly `wanted`, or else the newest that the source allows, into a temporary folder in `store`.
pub fn fetch(config: &Config, source: &Source, wanted: Option<&Pin>, store: &Path) -> Result<Fetched> {
    fs::create_dir_all(store).with_context(|| format!("cannot make {}", store.display()))?;
    let staging = tempfile::Builder::new().prefix(".fetch-").tempdir_in(store)?;
    let fetcher = Fetcher { config, staging: staging.path(), files: staging.path().join("package") };
    let version = wanted.map(|pin| pin.version.as_str());
    let pin = match source {
        Source::Git { url, reference, .. } => fetcher.git(url, version.or(reference.as_deref()))?,
        Source::Npm { name, range } => fetcher.npm(name, version.or(range.as_deref()).unwrap_or("latest"))?,
        Source::Tarball(path) | Source::Local(path) => {
            let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            fetcher.unpack(path)?;
            Pin { version: digest(&bytes), integrity: None }
        }
    };
    ensure!(pin.is_sound(), "{:?} is not a version", pin.version);
    let agrees = |wanted: &Pin| wanted.version == pin.version && (wanted.integrity.is_none() || *wanted == pin);
    ensure!(wanted.is_none_or(agrees), "it differs from what packages.lock records; `pi update` accepts the change");
    fetcher.dependencies()?;
    Ok(Fetched { pin, staging })
}

struct Fetcher<'a> {
    config: &'a Config,
    staging: &'a Path,
    files: PathBuf,
}

impl Fetcher<'_> {
    /// Runs a program in the staging folder and gives its output. At a terminal it shows its own progress.
    fn run(&self, words: &[&str]) -> Result<String> {
        let variables = self.config.env.iter().filter(|(name, _)| !REPOSITORY_VARIABLES.contains(name));
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).current_dir(self.staging).env_clear().envs(variables).stdin(Stdio::null());
        command.stderr(if stderr().is_terminal() { Stdio::inherit() } else { Stdio::piped() });
        let output = command.output().with_context(|| format!("cannot run {}", words[0]))?;
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{}", format!("{} failed\n{said}", words[0]).trim_end());
        Ok(String::from_utf8_lossy(&output.stdout).trim().into())
    }

    fn git(&self, url: &str, reference: Option<&str>) -> Result<Pin> {
        let safe = ["git", "-c", "core.hooksPath=/dev/null", "-c", "protocol.ext.allow=never"];
        let git = |words: &[&str]| self.run(&[&safe, words].concat());
        // A local path would be copied whole, hooks and all, and deaf to --depth.
        let url = if url.starts_with('/') { format!("file://{}", url.replace('%', "%25")) } else { url.into() };
        let clone = |options: &[&str]| {
            let plain = ["clone", "--no-recurse-submodules", "-c", "advice.detachedHead=false"];
            git(&[&plain, options, &["--", &url, "package"]].concat())
        };
        match reference {
            Some(commit) if commit.len() >= 7 && commit.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                clone(&["--no-checkout", "--filter=blob:none"])?;
                git(&["-C", "package", "checkout", "--quiet", commit, "--"])?
            }
            Some(name) => clone(&["--depth=1", "--branch", name])?,
            None => clone(&["--depth=1"])?,
        };
        let version = git(&["-C", "package", "rev-parse", "--verify", "HEAD"])?;
        fs::remove_dir_all(self.files.join(".git"))?;
        Ok(Pin { version, integrity: None })
    }

    fn run_npm(&self, words: &[&str]) -> Result<String> {
        let mut command: Vec<&str> = self.config.settings.npm_command.iter().map(String::as_str).collect();
        // Pi can use these too, but they cannot fetch a package without installing it.
        if command.last().is_none_or(|last| ["pnpm", "bun", "yarn"].iter().any(|other| last.ends_with(other))) {
            command = vec!["npm"];
        }
        self.run(
            &[
                &command,
                words,
                &["--ignore-scripts", "--git=false", "--loglevel=error", "--no-update-notifier", "--prefix=."],
            ]
            .concat(),
        )
    }

    fn npm(&self, name: &str, range: &str) -> Result<Pin> {
        let report: Value = serde_json::from_str(&self.run_npm(&["pack", "--json", &format!("{name}@{range}")])?)?;
        let packed = report.get(0).or_else(|| report.get(name)).context("npm did not say what it fetched")?;
        let mut files = fs::read_dir(self.staging)?.flatten().map(|entry| entry.path());
        self.unpack(&files.find(|path| path.extension() == Some("tgz".as_ref())).context("npm left no archive")?)?;
        Ok(serde_json::from_value(packed.clone())?)
    }

    fn unpack(&self, archive: &Path) -> Result<()> {
        fs::create_dir(&self.files)?;
        let archive = archive.to_string_lossy();
        self.run(&["tar", "-xzf", &archive, "-C", "package", "--strip-components=1", "--no-same-owner"]).map(drop)
    }

    /// A skill's JavaScript helpers need the package's dependencies. Those of TypeScript extensions are of no use here.
    fn dependencies(&self) -> Result<()> {
        let manifest = read_object(&self.files.join("package.json"))?;
        let mut wanted = manifest.get("dependencies").and_then(Value::as_object).cloned().unwrap_or_default();
        wanted.retain(|name, range| is_registry_name(name) && range.as_str().is_some_and(is_registry_range));
        let files = |dir: &Path| {
            ignore::WalkBuilder::new(dir).parents(false).build().flatten().map(ignore::DirEntry::into_path)
        };
        let is_javascript =
            |path: PathBuf| ["js", "mjs", "cjs"].iter().any(|end| path.extension() == Some(end.as_ref()));
        let mut skills = files(&self.files).filter(|path| path.ends_with("SKILL.md"));
        let modules = self.files.join("node_modules");
        if wanted.is_empty()
            || modules.exists()
            || !skills.any(|skill| files(&skill.with_file_name("")).any(is_javascript))
        {
            return Ok(());
        }
        // From a manifest of our own, so that the package's .npmrc has no say.
        fs::write(self.staging.join("package.json"), json!({ "dependencies": wanted }).to_string())?;
        self.run_npm(&["install", "--legacy-peer-deps", "--no-audit", "--no-fund", "--no-package-lock"])?;
        Ok(fs::rename(self.staging.join("node_modules"), modules)?)
    }
}
