//! One version of one script, and all that it owns.
//!
//! It is staged while its file first runs, live once that has succeeded, and retired when it is replaced or unloaded,
//! or has failed to load. Only a live version changes the registry or the screen's slots.

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    runtime::Handle,
    sync::watch,
    task::{AbortHandle, JoinSet},
};
use tokio_util::sync::CancellationToken;

use super::{Log, meter::Meter, sources::Sources};
use crate::{
    agent::Agent,
    chat::Owner,
    registry::{Contribution, Rank},
    ui::Request,
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Staged,
    Live,
    Retired,
}

/// One value of each type that is asked for.
pub struct Shelf(Mutex<Option<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>>);

impl Default for Shelf {
    fn default() -> Self {
        Self(Mutex::new(Some(HashMap::new())))
    }
}

impl Shelf {
    pub fn get<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut shelf = self.0.lock();
        let Some(values) = &mut *shelf else { return Arc::default() };
        let any = values.entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(T::default())).clone();
        any.downcast().expect("each value is filed under its own type")
    }

    /// Lets go of the values, and keeps none from now on: they may hold a script's functions, and so its state.
    pub(super) fn close(&self) {
        let _values = self.0.lock().take();
    }
}

/// What all of one host's scripts have in common.
pub(super) struct Commons {
    pub agent: Agent,
    pub runtime: Handle,
    pub shelf: Arc<Shelf>,
    pub closing: CancellationToken,
    /// Each call and each task holds a receiver, so that closing can wait until their processes are gone.
    pub open: watch::Sender<()>,
}

/// What a script keeps from one version to the next.
#[derive(Clone, Default)]
pub(super) struct Record {
    pub log: Arc<Log>,
    pub spent: Arc<Mutex<Duration>>,
}

pub struct Script {
    pub agent: Agent,
    pub owner: Owner,
    /// The file as it was reached, or `builtin:NAME`.
    pub path: PathBuf,
    pub log: Arc<Log>,
    /// Shared by all scripts, until exit.
    pub shared: Arc<Shelf>,
    /// This version's alone. It is emptied when the version retires.
    pub local: Shelf,
    pub(super) commons: Arc<Commons>,
    pub(super) sources: Arc<Sources>,
    pub(super) meter: Meter,
    phase: watch::Sender<Phase>,
    owned: Mutex<Owned>,
}

struct Owned {
    contribution: Contribution,
    /// What was asked of the screen while staged.
    held: Vec<Request>,
    tasks: JoinSet<()>,
}

impl Script {
    pub(super) fn new(commons: Arc<Commons>, sources: Arc<Sources>, record: Record) -> Arc<Self> {
        let owner = Owner::file(&sources.main);
        let contribution = Contribution::new(owner.clone(), Rank::Script(0));
        Arc::new(Self {
            agent: commons.agent.clone(),
            owner,
            path: sources.main.clone(),
            log: record.log,
            shared: commons.shelf.clone(),
            local: Shelf::default(),
            meter: Meter::new(&commons.agent.config().settings.script_limits, record.spent),
            commons,
            sources,
            phase: watch::Sender::new(Phase::Staged),
            owned: Mutex::new(Owned { contribution, held: Vec::new(), tasks: JoinSet::new() }),
        })
    }

    pub fn is_rhai(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("rhai"))
    }

    fn phase(&self) -> Phase {
        *self.phase.borrow()
    }

    /// Its file is running for the first time. At start-up the agent waits for that, so it must not wait for the agent.
    pub fn is_staged(&self) -> bool {
        self.phase() == Phase::Staged
    }

    /// Waits while the version is staged, and says whether it is now live.
    pub async fn went_live(&self) -> bool {
        self.phase.subscribe().wait_for(|phase| *phase != Phase::Staged).await.is_ok_and(|phase| *phase == Phase::Live)
    }

    /// Changes what the script has registered: at the swap if it is staged, at once if it is live.
    pub fn contribute<T>(&self, change: impl FnOnce(&mut Contribution) -> T) -> T {
        let mut owned = self.owned.lock();
        let result = change(&mut owned.contribution);
        match self.phase() {
            Phase::Staged => {}
            Phase::Live => self.agent.register(owned.contribution.clone()),
            Phase::Retired => owned.contribution = Contribution::new(self.owner.clone(), owned.contribution.rank),
        }
        result
    }

    /// Fills or empties a slot of the screen. The slots are emptied when the version retires.
    pub fn place(&self, request: Request) {
        let mut owned = self.owned.lock();
        match self.phase() {
            Phase::Staged => owned.held.push(request),
            Phase::Live => self.agent.ui(request),
            Phase::Retired => {}
        }
    }

    /// Runs a timer, a process or an overlay. It starts at once, and is dropped when the version retires.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) -> AbortHandle {
        let mut owned = self.owned.lock();
        while owned.tasks.try_join_next().is_some() {}
        let open = self.commons.open.subscribe();
        let task = async move {
            let _open = open;
            task.await;
        };
        let task = owned.tasks.spawn_on(task, &self.commons.runtime);
        if self.phase() == Phase::Retired {
            task.abort();
        }
        task
    }

    pub(super) fn contribution(&self) -> Contribution {
        self.owned.lock().contribution.clone()
    }

    /// Registers this version in place of `old`, with no moment at which neither is registered.
    pub(super) fn go_live(&self, rank: Rank, old: Option<&Script>) {
        if let Some(old) = old {
            old.retire();
        }
        let mut owned = self.owned.lock();
        owned.contribution.rank = rank;
        self.agent.register(owned.contribution.clone());
        owned.held.drain(..).for_each(|request| self.agent.ui(request));
        self.phase.send_replace(Phase::Live);
        if let Some(old) = old.filter(|old| old.owner != self.owner) {
            self.agent.unregister(&old.owner);
        }
    }

    /// Ends all that the version owns, but leaves the registry to the caller. Calls in flight go on.
    pub(super) fn retire(&self) {
        let mut owned = self.owned.lock();
        if self.phase.send_replace(Phase::Retired) == Phase::Live {
            self.agent.ui(Request::Clear { owner: self.owner.clone() });
        }
        let contribution = Contribution::new(self.owner.clone(), owned.contribution.rank);
        let gone = std::mem::replace(&mut *owned, Owned { contribution, held: Vec::new(), tasks: JoinSet::new() });
        drop(owned);
        drop(gone);
        self.local.close();
    }
}
