//! One script through its versions. Each change is a transaction: stage the new version, and swap only on success.
//!
//! A change runs as a task, and a later change cancels it up to the moment at which it begins to swap.

use std::{
    path::PathBuf,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use serde_json::json;
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{Cause, Host, Status, findings::Found, stand_in::ask_first};
use crate::{
    agent::Agent,
    chat::Owner,
    config::{Config, Problem},
    registry::{EventKind, Rank, Scope},
    script::{Script, Value, lua, rhai, sources::Sources, version::Record},
    ui::{Level, Mode, Request},
};

/// A file that is half written is often valid, so a change that drops a guard must stand for this long first.
const QUIET: Duration = Duration::from_millis(250);
/// The first request waits for every script's file to run, so that may not take for ever.
const MAX_LOAD: Duration = Duration::from_secs(30);
/// How long a swap waits for the old version's `session_shutdown`, and for the new one's `session_start`.
const FAREWELL: Duration = Duration::from_millis(500);
const GREETING: Duration = Duration::from_secs(5);

pub struct Slot {
    record: Record,
    state: Mutex<State>,
    /// Held while swapping.
    turn: tokio::sync::Mutex<()>,
    /// How many changes are under way.
    changes: watch::Sender<usize>,
}

struct State {
    rank: Rank,
    /// What the latest change read, whether or not it succeeded.
    sources: Arc<Sources>,
    problem: Option<Problem>,
    cancel: CancellationToken,
    live: Option<Arc<Script>>,
    /// `live` runs no code of the script's, and only asks before the first tool call.
    is_stand_in: bool,
    error: Option<(Owner, String)>,
    is_leaving: bool,
}

/// Runs a staged script's file.
pub async fn run(script: &Arc<Script>) -> Result<()> {
    let main = if script.is_rhai() { rhai::start(script) } else { lua::start(script, lua::Entry::File)? };
    let late = |_| {
        let (owner, limit) = (&script.owner, MAX_LOAD.as_secs());
        anyhow!("{owner}: it was still loading after {limit} s; do slow work in a handler or with pi.after")
    };
    let is_wrapped = timeout(MAX_LOAD, main.call(Vec::new(), Scope::awaited())).await.map_err(late)??;
    if matches!(is_wrapped, Value::Bool(true)) {
        let name = script.agent.config().dirs.shorten_within(script.owner.as_str());
        let advice = "use pi at the top level of a script, and keep modules in lua/";
        script.agent.notify(Level::Warning, format!("{name} returns a function, which nothing calls; {advice}"));
    }
    Ok(())
}

/// How many things a version does that may keep the tools from doing harm.
fn guards(script: &Script) -> usize {
    let all = script.contribution();
    all.hooks.iter().filter(|hook| hook.event == EventKind::ToolCall).count() + usize::from(all.place.is_some())
}

impl Slot {
    pub fn new(sources: Arc<Sources>) -> Arc<Self> {
        let state = Mutex::new(State {
            rank: Rank::Script(0),
            sources,
            problem: None,
            cancel: CancellationToken::new(),
            live: None,
            is_stand_in: false,
            error: None,
            is_leaving: false,
        });
        Arc::new(Self { record: Record::default(), state, turn: Default::default(), changes: Default::default() })
    }

    pub fn path(&self) -> PathBuf {
        self.state.lock().sources.main.clone()
    }

    /// The paths that the running version and the latest one depend on.
    pub fn files(&self) -> Vec<PathBuf> {
        let state = self.state.lock();
        let live = state.live.iter().flat_map(|live| live.sources.paths());
        live.chain(state.sources.paths()).chain([state.sources.main.clone()]).collect()
    }

    pub fn status(&self) -> Option<Status> {
        let state = self.state.lock();
        let running = state.live.as_ref().map(|live| live.meter.elapsed()).unwrap_or_default();
        let live = state.live.as_ref().filter(|_| !state.is_stand_in);
        (!state.is_leaving).then(|| Status {
            owner: Owner::file(&state.sources.main),
            live: live.is_some(),
            registered: live.map(|live| live.contribution().describe()).unwrap_or_default(),
            error: state.error.as_ref().map(|(_, error)| error.clone()),
            spent: *self.record.spent.lock() + running,
            log: self.record.log.lines(),
        })
    }

    pub fn is_current(&self, config: &Config, found: &Found) -> bool {
        let state = self.state.lock();
        !state.is_leaving && state.problem == found.problem && !state.sources.is_stale(config)
    }

    pub fn has_left(&self) -> bool {
        self.state.lock().is_leaving && *self.changes.borrow() == 0
    }

    pub async fn settled(&self) {
        self.changes.subscribe().wait_for(|changes| *changes == 0).await.ok();
    }

    pub fn set_rank(&self, rank: Rank) {
        let mut state = self.state.lock();
        if std::mem::replace(&mut state.rank, rank) != rank
            && let Some(live) = &state.live
        {
            live.contribute(|all| all.rank = rank);
        }
    }

    /// Cancels the change before this one, and runs this one in the background.
    fn begin<F>(self: &Arc<Self>, host: &Host, change: impl FnOnce(Arc<Self>, CancellationToken) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let cancel = host.commons.closing.child_token();
        self.changes.send_modify(|changes| *changes += 1);
        std::mem::replace(&mut self.state.lock().cancel, cancel.clone()).cancel();
        let (slot, change) = (self.clone(), change(self.clone(), cancel));
        host.commons.runtime.spawn(async move {
            change.await;
            slot.changes.send_modify(|changes| *changes -= 1);
        });
    }

    pub fn load(self: &Arc<Self>, host: &Arc<Host>, found: Found, cause: Cause) {
        let script = Script::new(host.commons.clone(), host.sources(found.path), self.record.clone());
        {
            let mut state = self.state.lock();
            (state.sources, state.problem, state.is_leaving) = (script.sources.clone(), found.problem.clone(), false);
        }
        self.begin(host, |slot, cancel| {
            let host = host.clone();
            async move {
                let staged = cancel.run_until_cancelled(slot.stage(&host, &script, found.problem)).await;
                let turn = slot.turn.lock().await;
                match staged.filter(|_| !cancel.is_cancelled()) {
                    None => script.retire(),
                    Some(Err(error)) => slot.fail(&host, &script, &error, cause),
                    Some(Ok(())) => {
                        slot.swap(&host, Some(&script)).await;
                        drop(turn);
                        cancel.run_until_cancelled(greet(&host, &script, cause)).await;
                    }
                }
            }
        });
    }

    pub fn unload(self: &Arc<Self>, host: &Arc<Host>) {
        if std::mem::replace(&mut self.state.lock().is_leaving, true) {
            return;
        }
        self.begin(host, |slot, cancel| {
            let host = host.clone();
            async move {
                let path = slot.path();
                if path.is_absolute() && !path.exists() {
                    cancel.run_until_cancelled(slot.outwait_save(&host, None)).await;
                }
                let _turn = slot.turn.lock().await;
                if !cancel.is_cancelled() {
                    slot.swap(&host, None).await;
                }
            }
        });
    }

    async fn stage(&self, host: &Host, script: &Arc<Script>, problem: Option<Problem>) -> Result<()> {
        if let Some(problem) = problem {
            return Err(problem.into());
        }
        run(script).await?;
        self.outwait_save(host, Some(script)).await;
        Ok(())
    }

    /// Waits if a change looks like a save caught halfway: it drops a guard, or has emptied a file. A file that has
    /// changed again by then cancels the change.
    async fn outwait_save(&self, host: &Host, new: Option<&Script>) {
        let is_doubtful = {
            let state = self.state.lock();
            state.live.as_ref().is_some_and(|live| {
                (!state.is_stand_in && guards(live) > new.map_or(0, guards))
                    || new.is_some_and(|new| new.sources.has_empty_file() && !live.sources.has_empty_file())
            })
        };
        if is_doubtful {
            sleep(QUIET).await;
            host.refresh(Cause::Files);
        }
    }

    /// Puts `new`, or nothing, in place of the live version.
    async fn swap(&self, host: &Host, new: Option<&Arc<Script>>) {
        let agent = &host.commons.agent;
        let old = self.state.lock().live.clone();
        if let Some(old) = old.filter(|_| host.started.load(Ordering::SeqCst)) {
            let reason = json!({ "reason": "reload" });
            timeout(FAREWELL, agent.fire_for(&old.owner, EventKind::SessionShutdown, reason)).await.ok();
        }
        let mut state = self.state.lock();
        state.pin(agent, None);
        state.is_stand_in = false;
        match new {
            Some(new) if host.commons.closing.is_cancelled() => new.retire(),
            Some(new) => new.go_live(state.rank, state.live.replace(new.clone()).as_deref()),
            None => state.remove(),
        }
    }

    fn fail(&self, host: &Host, script: &Script, error: &anyhow::Error, cause: Cause) {
        script.retire();
        let (agent, mut state) = (&host.commons.agent, self.state.lock());
        state.pin(agent, Some((script.owner.clone(), format!("{error:#}"))));
        // The other modes end at once, and say why.
        if cause != Cause::Start || agent.mode() == Mode::Tui {
            agent.report(&script.owner, "load", error);
        }
        // A file that is new and broken has never guarded anything, and the model must be free to mend it.
        if state.live.is_none() && matches!(cause, Cause::Start | Cause::Config) {
            let stand_in = Script::new(host.commons.clone(), script.sources.clone(), Record::default());
            stand_in.contribute(|all| all.hooks.push(ask_first(agent, &script.owner)));
            stand_in.go_live(state.rank, None);
            (state.live, state.is_stand_in) = (Some(stand_in), true);
        }
    }

    pub fn close(&self) {
        self.state.lock().remove();
    }
}

impl State {
    fn pin(&mut self, agent: &Agent, error: Option<(Owner, String)>) {
        if let Some((owner, _)) = std::mem::replace(&mut self.error, error.clone()) {
            agent.ui(Request::Pin { owner, error: None });
        }
        if let Some((owner, error)) = error {
            agent.ui(Request::Pin { owner, error: Some(error) });
        }
    }

    fn remove(&mut self) {
        if let Some(old) = self.live.take() {
            old.retire();
            old.agent.unregister(&old.owner);
        }
    }
}

/// Tells a script that came after the session began. A slow handler goes on in the background.
async fn greet(host: &Host, script: &Arc<Script>, cause: Cause) {
    if !host.started.load(Ordering::SeqCst) {
        return;
    }
    let (agent, owner) = (script.agent.clone(), script.owner.clone());
    if cause == Cause::Files && agent.mode() == Mode::Tui {
        agent.notify(Level::Info, format!("Loaded {}", agent.config().dirs.shorten_within(owner.as_str())));
    }
    let (done, greeted) = tokio::sync::oneshot::channel::<()>();
    script.spawn(async move {
        agent.fire_for(&owner, EventKind::SessionStart, json!({ "reason": "reload" })).await;
        drop(done);
    });
    timeout(GREETING, greeted).await.ok();
}
