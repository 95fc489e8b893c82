//! One version of one script, and all that it owns.
//!
//! It is staged while its file first runs, live once that has succeeded, and retired when it is replaced or unloaded,
//! or has failed to load. Only a live version changes the registry or the screen's slots.

use std::{
    any::{Any, TypeId},
    collections::{HashMap, VecDeque},
    path::PathBuf,
    sync::Arc,
};

use parking_lot::Mutex;
use tokio::{
    runtime::Handle,
    sync::watch,
    task::{AbortHandle, JoinSet},
};

use crate::{
    agent::Agent,
    chat::Owner,
    registry::{Contribution, Rank},
    ui::Request,
};

/// How many lines of a script's log are kept, and how many bytes of each.
const LOG_LINES: usize = 500;
const LOG_WIDTH: usize = 2000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Staged,
    Live,
    Retired,
}

/// One value of each type that is asked for.
#[derive(Default)]
pub struct Shelf(Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>);

impl Shelf {
    pub fn get<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let any = self.0.lock().entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(T::default())).clone();
        any.downcast().expect("each value is filed under its own type")
    }
}

/// What a script has printed, over all its versions.
#[derive(Default)]
pub struct Log(Mutex<VecDeque<String>>);

impl Log {
    pub fn write(&self, text: &str) {
        let mut lines = self.0.lock();
        for line in text.lines() {
            if lines.len() == LOG_LINES {
                lines.pop_front();
            }
            lines.push_back(line[..line.floor_char_boundary(LOG_WIDTH)].into());
        }
    }

    pub fn lines(&self) -> Vec<String> {
        self.0.lock().iter().cloned().collect()
    }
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
    runtime: Handle,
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
    pub fn new(agent: Agent, path: PathBuf, rank: Rank, log: Arc<Log>, shared: Arc<Shelf>) -> Arc<Self> {
        let owner = Owner::file(&path);
        let contribution = Contribution::new(owner.clone(), rank);
        let owned = Mutex::new(Owned { contribution, held: Vec::new(), tasks: JoinSet::new() });
        let (runtime, phase) = (Handle::current(), watch::Sender::new(Phase::Staged));
        Arc::new(Self { agent, owner, path, log, shared, local: Shelf::default(), runtime, phase, owned })
    }

    fn phase(&self) -> Phase {
        *self.phase.borrow()
    }

    pub fn is_live(&self) -> bool {
        self.phase() == Phase::Live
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
        let task = owned.tasks.spawn_on(task, &self.runtime);
        if self.phase() == Phase::Retired {
            task.abort();
        }
        task
    }
}
