//! The agent: methods in, [`Event`]s out. Every front end, script and embedding program is a client of [`Agent`].
//!
//! A [`World`](world::World) holds what a process's agents share: configuration, the registry, models. Each agent adds
//! one conversation. One piece of work at a time has the conversation (see `claim`): a run, a compaction or a
//! change of session. Locks are held for moments, and never across a hook.

mod answer;
mod calls;
mod child;
mod claim;
mod compact;
mod event;
mod guard;
mod input;
mod inspect;
mod model;
mod options;
mod queue;
mod run;
mod sessions;
mod shell;
mod startup;
mod stats;
mod subfolders;
mod toolset;
mod tree;
mod world;

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use parking_lot::{Mutex, MutexGuard};
use serde::Serialize;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub use child::{Child, Completion};
pub use compact::{Compacted, NothingToCompact, Reason};
pub use event::{CallId, Event, Events, shortfall};
pub use input::{CommandInfo, Disposition, Input, Source};
pub use options::{ModelChoice, Options, Setup, ToolChoice};
pub use queue::Deliver;
pub use sessions::Moved;
pub use tree::Navigation;
pub use world::Loader;

use crate::{
    chat::ThinkingLevel,
    config::QueueMode,
    context::{Assembler, Override, sources},
    provider::Model,
    registry::{Dispatch, Scope},
    session::{Entry, Session},
};

/// A handle on one agent. Clones share it.
#[derive(Clone)]
pub struct Agent {
    world: Arc<world::World>,
    own: Arc<Conversation>,
}

struct Conversation {
    session: Mutex<Session>,
    /// The length of the branch when the client was last told to read it.
    announced: AtomicUsize,
    /// Never taken while `session` is held. Mind that a guard lives to the end of its statement.
    work: Mutex<Work>,
    load: watch::Sender<claim::Load>,
    /// Keeps the user's inputs in order while hooks look at them.
    intake: tokio::sync::Mutex<()>,
    assembler: Assembler,
    tally: Mutex<stats::Tally>,
    events: event::Sender,
    /// What each of its calls starts from. A child's carries its name and its depth.
    scope: Scope,
    /// A child's own instructions.
    brief: Option<sources::Source>,
}

/// What changes as the agent works.
#[derive(Default)]
struct Work {
    model: Option<Arc<Model>>,
    /// The level asked for. What a model gets is the nearest that it has.
    thinking: ThinkingLevel,
    /// The model was picked since start-up, so start-up must not pick another.
    model_picked: bool,
    /// Patterns that stand in for `--models` and the setting.
    favourites: Option<Vec<String>>,
    /// Tools that were switched on or off by name.
    switched: std::collections::HashMap<String, bool>,
    queue: queue::Queue,
    running: bool,
    compacting: bool,
    /// Requests of the user's that wait for the conversation. They go before the queue.
    takers: usize,
    /// Shutdown has begun, so no further run does.
    closing: bool,
    /// The `tokens_before` of the last compaction preview, and the id of the last message that there was then.
    previewed: Option<(u64, String)>,
    /// What `before_agent_start` hooks did to this run's prompt.
    overrides: Vec<Override>,
    /// The tokens of the prompt and the tools, and whether something may have changed them since.
    fixed: u64,
    fixed_is_known: bool,
    /// Ends all that the user is waiting for. The next three are its children.
    epoch: CancellationToken,
    claim: CancellationToken,
    retry: CancellationToken,
    shell: Option<CancellationToken>,
}

/// The agent at one moment. It serialises as RPC's `get_state`.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct State {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<Arc<Model>>,
    pub thinking_level: ThinkingLevel,
    pub is_streaming: bool,
    pub is_compacting: bool,
    pub steering_mode: QueueMode,
    pub follow_up_mode: QueueMode,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_file: Option<std::path::PathBuf>,
    pub session_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_name: Option<String>,
    pub auto_compaction_enabled: bool,
    pub message_count: usize,
    pub pending_message_count: usize,
}

impl Conversation {
    fn new(
        session: Session,
        work: Work,
        events: event::Sender,
        scope: Scope,
        brief: Option<sources::Source>,
    ) -> Arc<Self> {
        Arc::new(Self {
            announced: session.branch().len().into(),
            session: Mutex::new(session),
            work: Mutex::new(work),
            load: watch::Sender::default(),
            intake: Default::default(),
            assembler: Assembler::default(),
            tally: Default::default(),
            events,
            scope,
            brief,
        })
    }
}

impl Agent {
    /// An agent that does nothing until it is [started](Self::start), and the one stream of its events.
    pub fn new(options: Options) -> (Self, Events) {
        let (sender, events) = event::channel();
        let world = Arc::new(world::World::new(options.config, options.setup, sender.clone()));
        let own = Conversation::new(options.session, Work::default(), sender, Scope::default(), None);
        (Self { world, own }, events)
    }

    pub fn state(&self) -> State {
        let settings = &self.config().settings;
        let (model, thinking_level) = (self.model(), self.thinking());
        let work = self.work();
        let session = self.session();
        State {
            model,
            thinking_level,
            is_streaming: work.running,
            is_compacting: work.compacting,
            steering_mode: settings.steering_mode,
            follow_up_mode: settings.follow_up_mode,
            session_file: session.path().map(Into::into),
            session_id: session.id().into(),
            session_name: session.name(),
            auto_compaction_enabled: settings.compaction.enabled,
            message_count: session.context().len(),
            pending_message_count: work.queue.waiting(),
        }
    }

    /// The session, to read. Hold it briefly, and call no other method of the agent meanwhile.
    pub fn session(&self) -> MutexGuard<'_, Session> {
        self.own.session.lock()
    }

    /// The branch as it was at the start, or at the last [`Event::BranchChanged`]. Events tell of all that followed.
    pub fn history(&self) -> Vec<Entry> {
        self.session().branch().iter().take(self.own.announced.load(Ordering::Relaxed)).cloned().collect()
    }

    fn announce_branch(&self) {
        self.own.announced.store(self.session().branch().len(), Ordering::Relaxed);
        self.emit(Event::BranchChanged);
    }

    fn work(&self) -> MutexGuard<'_, Work> {
        self.own.work.lock()
    }

    fn emit(&self, event: Event) {
        self.own.events.send(event);
    }

    /// The hooks as they are now, for calls on behalf of `scope` that `cancel` ends.
    fn hooks(&self, scope: &Scope, cancel: &CancellationToken) -> Dispatch {
        let (scope, cancel) = (scope.clone(), cancel.clone());
        Dispatch { registry: self.registry(), scope, cancel, report: self.world.report.clone() }
    }

    /// The same, for calls that only the user's abort ends.
    fn free_hooks(&self, scope: &Scope) -> Dispatch {
        let epoch = self.work().epoch.clone();
        self.hooks(scope, &epoch)
    }
}

/// Runs its function when the future that holds it ends, or is dropped.
struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}
