//! What an agent shares with its children: configuration, the registry, models, and the way to the user.

use std::{
    collections::HashSet,
    path::Path,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use anyhow::Result;
use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{oneshot, watch};

use super::{Agent, Event, OnDrop, Setup, event::Sender};
use crate::{
    chat::Owner,
    config::{Config, Watcher},
    context::sources::Sources,
    provider::{Http, Memory, Models},
    registry::{Contribution, EventKind, Payload, Registry, Report, Scope},
    tools,
    ui::{Answer, Dialog, Level, Mode, Request},
};

/// Whatever loads scripts into the registry.
#[async_trait]
pub trait Loader: Send + Sync {
    /// Returns when each script found at start-up has loaded or failed.
    async fn ready(&self);
    /// `session_start` is about to fire. A script that loads after this must be told on its own.
    fn started(&self);
    /// The configuration or the trust changed: loads and unloads to match.
    async fn sync(&self);
    /// Loads every script again.
    async fn reload(&self);
    /// A tool changed this file. If scripts depend on it, loads them, and says for the model how that went.
    async fn touched(&self, path: &Path) -> Option<String>;
    /// Loads a bundled script that the user's has replaced, without registering it. It lives while the result does.
    async fn bundled(&self, name: &str) -> Result<Contribution>;
    /// Unloads every script, and ends what they started.
    async fn close(&self);
}

pub(super) struct World {
    pub setup: Setup,
    pub config: watch::Sender<Arc<Config>>,
    pub loader: Mutex<Option<Arc<dyn Loader>>>,
    pub ready: watch::Sender<bool>,
    pub closed: tokio_util::sync::CancellationToken,
    pub watcher: Option<Watcher>,
    memory: Memory,
    pub report: Report,
    /// Scripts call from threads of their own, so tasks are spawned through this.
    pub runtime: tokio::runtime::Handle,
    registry: Mutex<Arc<Registry>>,
    /// Each is worked out on first use, and replaced by an empty cell when what it came from changes.
    sources: Mutex<Arc<OnceLock<Arc<Sources>>>>,
    models: Mutex<Option<Arc<Models>>>,
    /// The warnings that stand, so that each is given once.
    announced: Mutex<HashSet<String>>,
    open_dialogs: AtomicUsize,
    events: Sender,
}

impl World {
    pub fn new(config: Arc<Config>, setup: Setup, events: Sender) -> Self {
        let errors = events.clone();
        let report: Report = Arc::new(move |owner, event, error| {
            let (extension_path, error) = (owner.clone(), format!("{error:#}"));
            errors.send(Event::ExtensionError { extension_path, event: event.into(), error });
        });
        let warnings = events.clone();
        let alarm = move |cause: String| {
            let text = format!("A saved file may go unnoticed until /reload, since {cause}");
            warnings.send(Event::Ui(Request::Notify { text, level: Level::Warning }));
        };
        Self {
            registry: Mutex::new(Arc::new(Registry::default().with(tools::builtin(&config)))),
            config: watch::Sender::new(config),
            loader: Mutex::default(),
            ready: watch::Sender::default(),
            closed: Default::default(),
            watcher: setup.watch.then(|| Watcher::new(alarm)),
            setup,
            memory: Memory::default(),
            report,
            runtime: tokio::runtime::Handle::current(),
            sources: Mutex::default(),
            models: Mutex::default(),
            announced: Mutex::default(),
            open_dialogs: AtomicUsize::new(0),
            events,
        }
    }
}

impl Agent {
    pub fn setup(&self) -> &Setup {
        &self.world.setup
    }

    pub fn mode(&self) -> Mode {
        self.world.setup.mode
    }

    pub fn config(&self) -> Arc<Config> {
        self.world.config.borrow().clone()
    }

    pub fn config_changes(&self) -> watch::Receiver<Arc<Config>> {
        self.world.config.subscribe()
    }

    pub fn registry(&self) -> Arc<Registry> {
        self.world.registry.lock().clone()
    }

    /// The instructions, skills and templates. They are read on first use.
    pub fn sources(&self) -> Arc<Sources> {
        let cell = self.world.sources.lock().clone();
        cell.get_or_init(|| Arc::new(Sources::load(&self.config()))).clone()
    }

    pub fn models(&self) -> Arc<Models> {
        let build = || {
            let models = Models::new(self.config(), &self.registry(), self.setup().model.api_key.clone());
            Arc::new(models.remembering(self.world.memory.clone()))
        };
        self.world.models.lock().get_or_insert_with(build).clone()
    }

    pub fn http(&self) -> &Http {
        self.world.memory.http()
    }

    /// The file watcher, if files apply on save in this mode.
    pub fn watcher(&self) -> Option<Watcher> {
        self.world.watcher.clone()
    }

    pub(super) fn loader(&self) -> Option<Arc<dyn Loader>> {
        self.world.loader.lock().clone()
    }

    /// Puts `contribution` in place of its owner's last one. It holds from the next request or tool call.
    pub fn register(&self, contribution: Contribution) {
        let owner = contribution.owner.clone();
        self.change_registry(&owner, |registry| registry.with(contribution));
    }

    pub fn unregister(&self, owner: &Owner) {
        self.change_registry(owner, |registry| registry.without(owner));
    }

    fn change_registry(&self, owner: &Owner, change: impl FnOnce(&Registry) -> Registry) {
        let (old, new) = {
            let mut registry = self.world.registry.lock();
            let new = Arc::new(change(&registry));
            (std::mem::replace(&mut *registry, new.clone()), new)
        };
        let mut own = old.contributions().iter().chain(new.contributions()).filter(|it| it.owner == *owner);
        let provides = own.clone().any(|it| !it.providers.is_empty());
        if provides {
            self.world.models.lock().take();
        }
        // What is missing once the scripts are let go at the end is no news.
        if self.is_ready() && !self.world.closed.is_cancelled() {
            if provides {
                self.refresh_model();
            }
            if own.any(|it| it.hooks.iter().any(|hook| hook.event == EventKind::ResourcesDiscover)) {
                self.in_background(|agent| async move { agent.discover("reload").await });
            }
            self.changed();
        }
    }

    /// Replaces the configuration with what `change` makes of it.
    pub(super) fn change_config(&self, change: impl FnOnce(&Config) -> Result<Config>) -> Result<()> {
        let mut result = Ok(());
        self.world.config.send_if_modified(|config| {
            result = change(config).map(|changed| *config = Arc::new(changed));
            result.is_ok()
        });
        result?;
        *self.world.sources.lock() = Arc::default();
        self.world.models.lock().take();
        self.refresh_model();
        self.register(tools::builtin(&self.config()));
        Ok(())
    }

    /// Changes a setting, given by its dotted key. With `save` it goes to settings.toml; if it cannot, it holds for
    /// this run and the user is told.
    pub fn set_setting(&self, key: &str, value: Value, save: bool) -> Result<()> {
        self.change_config(|config| config.with_setting(key, value.clone()))?;
        if save && let Err(error) = self.config().save_setting(key, value) {
            self.notify(Level::Warning, format!("{key} holds for this run, but was not saved: {error:#}"));
        }
        Ok(())
    }

    /// Tells the client that something it may show has changed, and warns of each new problem.
    pub(super) fn changed(&self) {
        self.work().fixed_is_known = false;
        let (config, sources, models) = (self.config(), self.sources(), self.models());
        let problems = config.problems.iter().chain(&sources.problems).chain(models.problems());
        let standing: Vec<_> = problems.map(ToString::to_string).chain(self.registry().notices().to_vec()).collect();
        let known = std::mem::replace(&mut *self.world.announced.lock(), standing.iter().cloned().collect());
        standing.into_iter().filter(|text| !known.contains(text)).for_each(|text| self.notify(Level::Warning, text));
        self.world.events.send(Event::Changed);
    }

    /// Passes a request to the front end.
    pub fn ui(&self, request: Request) {
        self.world.events.send(Event::Ui(request));
    }

    pub fn notify(&self, level: Level, text: impl Into<String>) {
        self.ui(Request::Notify { text: text.into(), level });
    }

    /// Tells the client that a script failed in `what`.
    pub fn report(&self, owner: &Owner, what: &str, error: &anyhow::Error) {
        (self.world.report)(owner, what, error);
    }

    /// Asks the user. `None` if they cancel, if the time runs out, or if nobody is there.
    pub async fn ask(&self, dialog: Dialog, timeout: Option<Duration>) -> Option<Answer> {
        if !self.mode().has_ui() {
            return None;
        }
        let _open = OnDrop(|| {
            if self.world.open_dialogs.fetch_sub(1, Ordering::Relaxed) == 1 {
                self.announce(EventKind::UiPromptEnd, json!({}));
            }
        });
        if self.world.open_dialogs.fetch_add(1, Ordering::Relaxed) == 0 {
            let fields = json!(dialog);
            self.announce(EventKind::UiPromptStart, json!({ "kind": fields["method"], "title": fields["title"] }));
        }
        let (reply, answer) = oneshot::channel();
        self.ui(Request::Dialog { dialog, timeout_ms: timeout.map(|limit| limit.as_millis() as u64), reply });
        match timeout {
            Some(limit) => tokio::time::timeout(limit, answer).await.ok()?.ok(),
            None => answer.await.ok(),
        }
    }

    /// Tells an event's handlers, without waiting for them.
    pub(super) fn announce(&self, event: EventKind, fields: Value) {
        let hooks = self.free_hooks(&Scope::default());
        if !hooks.handlers(event).is_empty() {
            self.world.runtime.spawn(async move { hooks.notify(event, || fields).await });
        }
    }

    /// Tells the handlers of one owner alone, as when only that script starts or ends.
    pub async fn fire_for(&self, owner: &Owner, event: EventKind, fields: Value) {
        let hooks = self.free_hooks(&Scope::awaited());
        for handler in hooks.handlers(event).into_iter().filter(|handler| handler.owner == *owner) {
            hooks.ask(handler, event, Payload::from(fields.clone()), |_| Ok(())).await;
        }
    }
}
