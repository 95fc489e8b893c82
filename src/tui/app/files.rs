//! The files that the interface reads for itself, and again on each save: the theme, the keys and Git's HEAD.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Result;

use super::App;
use crate::{
    config::{self, Config, Kind, Subscription},
    tui::{
        keys::Keymap,
        theme::{Appearance, Theme},
    },
    ui::Level,
};

#[derive(Default)]
pub struct Files {
    /// The configuration by which they were read.
    config: Option<Arc<Config>>,
    /// What the terminal said of its background.
    appearance: Option<Appearance>,
    /// The warnings that stand, so that each is given once.
    warnings: Vec<String>,
}

impl Files {
    pub fn are_of(&self, config: &Arc<Config>) -> bool {
        self.config.as_ref().is_some_and(|own| Arc::ptr_eq(own, config))
    }
}

impl App {
    /// Where a file has a mistake, what was last good stays.
    pub(super) fn read_files(&mut self) {
        let config = self.env.agent.config();
        let mut warnings: Vec<_> =
            Arc::make_mut(&mut self.keys).reload(&config).iter().map(ToString::to_string).collect();
        match Theme::load(&config, &config.settings.theme, self.files.appearance) {
            Ok(theme) => self.theme = theme,
            // A script may yet supply it, and the project may yet be trusted.
            Err(_) if !self.outbox.is_open() => {}
            Err(error) => warnings.push(format!("{error:#}")),
        }
        let known = std::mem::take(&mut self.files.warnings);
        for warning in warnings.iter().filter(|warning| !known.contains(warning)) {
            self.notice(Level::Warning, warning.clone());
        }
        self.footer.branch = head(&config).and_then(|head| branch(&head));
        (self.files.config, self.files.warnings) = (Some(config), warnings);
    }

    pub(super) fn follow_files(&self, mut files: Subscription) {
        let mut configs = self.env.agent.config_changes();
        let config = configs.borrow_and_update().clone();
        let themes = config.resources(Kind::Themes).watched;
        let own = Keymap::files(&config).into_iter().chain(head(&config)).chain(self.theme.path().map(Into::into));
        files.set(own.chain(themes).collect());
        let change = async move {
            tokio::select! { _ = files.changed() => {}, _ = configs.changed() => {} }
            files
        };
        self.spawn(change, |app, files| {
            app.read_files();
            app.show_header();
            app.follow_files(files);
        });
    }

    pub(super) fn set_appearance(&mut self, dark: bool) {
        self.files.appearance = Some(if dark { Appearance::Dark } else { Appearance::Light });
        self.read_files();
    }

    /// Changes the theme for this run.
    pub(super) fn set_theme(&mut self, name: &str) -> Result<()> {
        self.theme = Theme::load(&self.env.agent.config(), name, self.files.appearance)?;
        self.env.agent.set_setting("theme", name.into(), false)
    }
}

/// In a linked work tree or a submodule, `.git` is a file that names the real folder.
fn head(config: &Config) -> Option<PathBuf> {
    let root = config.repository()?;
    let git = root.join(".git");
    let git = if git.is_dir() { git } else { root.join(config::read_text(&git).ok()?.strip_prefix("gitdir:")?.trim()) };
    Some(git.canonicalize().ok()?.join("HEAD"))
}

/// The branch, or the start of the commit's id where there is none.
fn branch(head: &Path) -> Option<String> {
    let head = config::read_text(head).ok()?;
    match head.trim().strip_prefix("ref: ") {
        // A repository in the reftable format keeps only this placeholder here.
        Some("refs/heads/.invalid") => None,
        Some(name) => Some(name.strip_prefix("refs/heads/").unwrap_or(name).into()),
        None => head.get(..7).map(Into::into),
    }
}
