//! Which scripts are loaded: finding them, and following changes to their files, to the settings and to trust.

mod findings;
mod slot;
mod stand_in;
mod touched;

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::Result;
use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::Notify;

use self::{findings::Findings, slot::Slot};
use super::{
    Function, Script, Value, lua,
    sources::Sources,
    version::{Commons, Record},
};
use crate::{
    agent::{Agent, Loader},
    chat::Owner,
    config::{Subscription, bundled},
    registry::{Contribution, Rank, Scope},
    ui::Level,
};

/// How long closing waits for calls and tasks to be dropped. Only a script that is stuck takes this long.
const CLOSING: Duration = Duration::from_millis(200);

pub struct Host {
    this: Weak<Self>,
    commons: Arc<Commons>,
    roster: Mutex<Roster>,
    /// The paths to watch may have changed.
    rewatch: Arc<Notify>,
    /// `session_start` has fired.
    started: AtomicBool,
    console: Mutex<Option<(Arc<Script>, Function)>>,
}

#[derive(Default)]
struct Roster {
    /// In order of loading, and then those on their way out.
    slots: Vec<Arc<Slot>>,
    /// Where scripts may appear.
    folders: Vec<PathBuf>,
    /// The warnings that stand, so that each is given once.
    warned: HashSet<String>,
}

/// Why the scripts are looked over.
#[derive(Clone, Copy, PartialEq)]
enum Cause {
    Start,
    /// The settings or the trust changed.
    Config,
    Files,
    /// Every script loads again, changed or not.
    Reload,
}

/// One script, as `/scripts` and `pi check` show it.
pub struct Status {
    pub owner: Owner,
    /// A version of it is registered. With `error`, that is the last good one.
    pub live: bool,
    /// Why the file as it is now does not run.
    pub error: Option<String>,
    /// What it has registered, as [`Contribution::describe`] gives it.
    pub registered: Vec<String>,
    /// Running time, without waiting time.
    pub spent: Duration,
    pub log: Vec<String>,
}

impl Host {
    /// Begins to load scripts in the background. Hand the result to [`Agent::start`].
    pub fn start(agent: &Agent) -> Arc<Self> {
        let commons = Arc::new(Commons {
            agent: agent.clone(),
            runtime: tokio::runtime::Handle::current(),
            shelf: Arc::default(),
            closing: Default::default(),
            open: Default::default(),
        });
        let host = Arc::new_cyclic(|this| Self {
            this: this.clone(),
            commons,
            roster: Mutex::default(),
            rewatch: Arc::default(),
            started: AtomicBool::new(false),
            console: Mutex::default(),
        });
        let files = agent.watcher().map(|watcher| watcher.subscribe());
        host.refresh(Cause::Start);
        if let Some(files) = files {
            tokio::spawn(host.clone().follow(files));
        }
        host
    }

    /// The scripts that could not load, each with an error that starts with `file:line`.
    pub fn failures(&self) -> Vec<(Owner, String)> {
        self.scripts().into_iter().filter_map(|script| Some((script.owner, script.error?))).collect()
    }

    /// In order of loading.
    pub fn scripts(&self) -> Vec<Status> {
        self.slots().iter().filter_map(|slot| slot.status()).collect()
    }

    /// Runs Lua in a state that lasts until exit or `/reload`, and shows what it printed and returned.
    pub async fn eval(&self, code: &str) -> Result<String> {
        let (script, console) = self.console()?;
        script.log.clear();
        let shown = console.call(vec![code.into()], Scope::default()).await?;
        let mut lines = script.log.lines();
        lines.extend(if let Value::Text(text) = shown { Some(text).filter(|text| !text.is_empty()) } else { None });
        Ok(lines.join("\n"))
    }

    fn console(&self) -> Result<(Arc<Script>, Function)> {
        let mut console = self.console.lock();
        if let Some(open) = console.as_ref().filter(|(script, _)| !script.meter.is_stuck()) {
            return Ok(open.clone());
        }
        let script = Script::new(self.commons.clone(), self.sources("lua".into()), Record::default());
        let function = lua::start(&script, lua::Entry::Console)?;
        script.go_live(Rank::Script(usize::MAX), console.as_ref().map(|(stuck, _)| &**stuck));
        Ok(console.insert((script, function)).clone())
    }

    fn close_console(&self) {
        if let Some((script, _)) = self.console.lock().take() {
            script.retire();
            self.commons.agent.unregister(&script.owner);
        }
    }

    fn slots(&self) -> Vec<Arc<Slot>> {
        self.roster.lock().slots.clone()
    }

    fn sources(&self, main: PathBuf) -> Arc<Sources> {
        Sources::new(main, self.commons.agent.config(), self.rewatch.clone())
    }

    /// Begins to load what is new or changed, and to unload what is gone.
    fn refresh(&self, cause: Cause) {
        let mut roster = self.roster.lock();
        let Some(host) = self.this.upgrade().filter(|_| !self.commons.closing.is_cancelled()) else { return };
        let config = self.commons.agent.config();
        let mut old = std::mem::take(&mut roster.slots);
        old.retain(|slot| !slot.has_left());
        // A named file that is deleted while it runs is simply unloaded; one that was never there is a failure.
        let is_awaited = |path: &Path| match old.iter().find(|slot| slot.path() == path) {
            Some(slot) => slot.status().is_some_and(|status| !status.live),
            None => !roster.folders.iter().any(|known| known == path),
        };
        let findings = Findings::of(&config, is_awaited);

        let mut take = |wanted: &dyn Fn(&Slot) -> bool| old.iter().position(|it| wanted(it)).map(|at| old.remove(at));
        let same: Vec<_> = findings.scripts.iter().map(|found| take(&|slot| slot.path() == found.path)).collect();
        for (index, (found, slot)) in findings.scripts.into_iter().zip(same).enumerate() {
            let is_current =
                slot.as_ref().is_some_and(|slot| cause != Cause::Reload && slot.is_current(&config, &found));
            let slot = slot.or_else(|| take(&|slot| succeeds(&found.path, &slot.path())));
            let slot = slot.unwrap_or_else(|| Slot::new(self.sources(found.path.clone())));
            slot.set_rank(Rank::Script(index));
            if !is_current {
                slot.load(&host, found, cause);
            }
            roster.slots.push(slot);
        }
        old.iter().for_each(|slot| slot.unload(&host));
        roster.slots.extend(old);

        let known = std::mem::replace(&mut roster.warned, findings.warnings.iter().cloned().collect());
        for warning in findings.warnings.into_iter().filter(|warning| !known.contains(warning)) {
            self.commons.agent.notify(Level::Warning, warning);
        }
        roster.folders = findings.watched;
        self.rewatch.notify_one();
    }

    async fn follow(self: Arc<Self>, mut files: Subscription) {
        let mut watched = Vec::new();
        loop {
            tokio::select! {
                _ = files.changed() => self.refresh(Cause::Files),
                () = self.rewatch.notified() => {
                    let mut paths = self.roster.lock().folders.clone();
                    paths.extend(self.slots().iter().flat_map(|slot| slot.files()));
                    paths.sort();
                    paths.dedup();
                    if paths != watched {
                        watched.clone_from(&paths);
                        files.set(paths);
                    }
                }
                () = self.commons.closing.cancelled() => return,
            }
        }
    }
}

/// Whether `new` takes the place of `old`, which is no longer found: it was ejected, or moved to a folder or to Rhai.
/// The old version then runs until the new one has loaded.
fn succeeds(new: &Path, old: &Path) -> bool {
    Owner::file(new).name() == Owner::file(old).name() && (bundled::at(new).is_some() || !old.exists())
}

#[async_trait]
impl Loader for Host {
    async fn ready(&self) {
        for slot in self.slots() {
            slot.settled().await;
        }
    }

    fn started(&self) {
        self.started.store(true, Ordering::SeqCst);
    }

    async fn sync(&self) {
        self.refresh(Cause::Config);
        self.ready().await;
    }

    async fn reload(&self) {
        self.close_console();
        self.refresh(Cause::Reload);
        self.ready().await;
    }

    async fn touched(&self, path: &Path) -> Option<String> {
        self.load_touched(path).await
    }

    async fn bundled(&self, name: &str) -> Result<Contribution> {
        let sources = self.sources(Owner::builtin(name).as_str().into());
        let script = Script::new(self.commons.clone(), sources, Record::default());
        let contribution = slot::run(&script).await.map(|()| script.contribution());
        script.retire();
        contribution
    }

    async fn close(&self) {
        self.commons.closing.cancel();
        self.slots().iter().for_each(|slot| slot.close());
        self.close_console();
        self.commons.shelf.close();
        tokio::time::timeout(CLOSING, self.commons.open.closed()).await.ok();
    }
}
