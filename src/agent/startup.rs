//! The agent's life: starting, following changes to files, and shutting down.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::Result;
use serde_json::json;

use super::{Agent, Loader};
use crate::{
    config::{Config, Kind, Subscription, Trust},
    provider::Models,
    registry::{EventKind, Scope, field},
    ui::Level,
};

/// How long `session_shutdown` handlers may keep the process from ending.
const FAREWELL: Duration = Duration::from_secs(2);

impl Agent {
    /// Starts in the background. Input may be given at once; only the first request waits for `loader`.
    pub fn start(&self, loader: Option<Arc<dyn Loader>>) {
        *self.world.loader.lock() = loader;
        // Subscribed first, so that a file saved during start-up counts as changed.
        let (agent, files) = (self.clone(), self.watcher().map(|watcher| watcher.subscribe()));
        self.world.runtime.spawn(async move {
            agent.start_up().await;
            if let Some(files) = files {
                agent.follow_files(files).await;
            }
        });
    }

    async fn start_up(&self) {
        let early = self.choose_model().await;
        self.sources();
        if let Some(loader) = self.loader() {
            loader.ready().await;
        }
        self.ask_scripts_for_trust().await;
        let registry = self.registry();
        let chosen = if registry.each(|it| &it.providers).next().is_some() { self.choose_model().await } else { early };
        if let Some(error) = chosen.err().filter(|_| self.mode().has_ui()) {
            self.notify(Level::Warning, format!("{error:#}"));
        }
        self.bind_key();
        self.warn_of_unmatched_favourites();
        self.setup().tools.unknown(&registry).into_iter().for_each(|text| self.notify(Level::Warning, text));
        self.greet_session();
        self.loader().inspect(|loader| loader.started());
        let hooks = self.free_hooks(&Scope::awaited());
        hooks.notify(EventKind::SessionStart, || json!({ "reason": "startup" })).await;
        if !hooks.handlers(EventKind::ResourcesDiscover).is_empty() {
            self.discover("startup").await;
        }
        self.changed();
        self.world.ready.send_replace(true);
    }

    /// Returns once scripts have loaded and heard `session_start`, and a model has been looked for.
    pub async fn ready(&self) {
        self.world.ready.subscribe().wait_for(|ready| *ready).await.ok();
    }

    pub fn is_ready(&self) -> bool {
        *self.world.ready.borrow()
    }

    async fn ask_scripts_for_trust(&self) {
        let (config, hooks) = (self.config(), self.free_hooks(&Scope::awaited()));
        for handler in hooks.handlers(EventKind::ProjectTrust).into_iter().filter(|_| config.trust == Trust::Undecided)
        {
            let read = |keys: &mut _| Ok((field::<String>(keys, "trusted")?, field(keys, "remember")?));
            let answer =
                hooks.ask(handler, EventKind::ProjectTrust, json!({ "cwd": config.dirs.cwd }).into(), read).await;
            if let Some((Some(verdict), remember)) = answer
                && matches!(verdict.as_str(), "yes" | "no")
            {
                return self.set_trust(verdict == "yes", remember.unwrap_or(false)).await;
            }
        }
    }

    /// Decides whether the project's `.pi` is used, for this run or, with `save`, for good.
    pub async fn set_trust(&self, trusted: bool, save: bool) {
        if save && let Err(error) = self.config().save_trust(trusted) {
            self.notify(Level::Warning, format!("the decision holds for this run, but was not saved: {error:#}"));
        }
        self.reconfigure(|config| Ok(config.with_trust(trusted))).await;
    }

    /// Asks scripts for further skills, templates and themes.
    pub(super) async fn discover(&self, reason: &str) {
        let (config, hooks) = (self.config(), self.free_hooks(&Scope::awaited()));
        let kinds = [("skillPaths", Kind::Skills), ("promptPaths", Kind::Prompts), ("themePaths", Kind::Themes)];
        let mut found: [Vec<PathBuf>; 3] = Default::default();
        for handler in hooks.handlers(EventKind::ResourcesDiscover) {
            let read = |keys: &mut _| {
                kinds.iter().zip(&mut found).try_for_each(|((key, _), paths)| {
                    let named: Vec<String> = field(keys, key)?.unwrap_or_default();
                    paths.extend(named.iter().map(|path| config.dirs.expand(path, &config.dirs.cwd)));
                    Ok(())
                })
            };
            let event = json!({ "cwd": config.dirs.cwd, "reason": reason });
            hooks.ask(handler, EventKind::ResourcesDiscover, event.into(), read).await;
        }
        for ((_, kind), paths) in kinds.into_iter().zip(found) {
            self.change_config(|config| Ok(config.with_resources(kind, paths))).ok();
        }
    }

    async fn follow_files(&self, mut files: Subscription) {
        let mut configs = self.config_changes();
        while !self.world.closed.is_cancelled() {
            configs.mark_unchanged();
            let watched = self.config().watched().into_iter().chain(Models::watched(&self.config()));
            files.set(watched.chain(self.sources().watched.clone()).collect());
            tokio::select! {
                _ = files.changed() => self.reconfigure(|config| Ok(config.reload())).await,
                _ = configs.changed() => {}
                () = self.world.closed.cancelled() => {}
            }
        }
    }

    /// Changes the configuration, and has scripts loaded and unloaded to match.
    pub(super) async fn reconfigure(&self, change: impl FnOnce(&Config) -> Result<Config>) {
        if let Err(error) = self.change_config(change) {
            self.notify(Level::Error, format!("{error:#}"));
        } else if let Some(loader) = self.loader() {
            loader.sync().await;
        }
    }

    /// Reads every file again, for file systems that give no events, and after credentials have changed.
    pub async fn reload(&self) {
        self.reload_config();
        if let Some(loader) = self.loader() {
            loader.reload().await;
        }
    }

    /// Reads settings, models, credentials and the context's sources again, and leaves scripts alone.
    pub fn reload_config(&self) {
        self.change_config(|config| Ok(config.reload())).ok();
    }

    /// Ends all work, tells scripts, writes what is left of the session and lets the scripts go.
    pub async fn shutdown(&self) {
        self.work().closing = true;
        self.work().queue.clear();
        self.abort();
        let farewell = async {
            self.idle().await;
            let hooks = self.free_hooks(&Scope::awaited());
            hooks.notify(EventKind::SessionShutdown, || json!({ "reason": "quit" })).await;
        };
        tokio::time::timeout(FAREWELL, farewell).await.ok();
        self.abort();
        self.world.closed.cancel();
        self.session().flush();
        self.pass_on_session_notices();
        let loader = self.world.loader.lock().take();
        if let Some(loader) = loader {
            loader.close().await;
        }
    }
}
