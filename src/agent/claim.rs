//! Who has the conversation. A run, a compaction and a change of session each hold a [`Claim`], one at a time.

use anyhow::{Result, bail};
use tokio_util::sync::CancellationToken;

use super::{Agent, Event, OnDrop, Work};
use crate::{
    registry::{Dispatch, Scope},
    ui::Level,
};

/// What keeps the agent from being idle.
#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    claimed: bool,
    background: usize,
}

/// The right to change the conversation. When it is dropped, messages that wait start a run.
pub(super) struct Claim {
    pub agent: Agent,
    pub cancel: CancellationToken,
    /// The scope of the calls made under it.
    pub scope: Scope,
}

/// Keeps the agent from counting as idle while it lives.
pub(super) struct Busy(Agent);

impl Claim {
    /// The hooks as they are now, so that a script saved in mid-run takes part from the next event.
    pub fn hooks(&self) -> Dispatch {
        self.agent.hooks(&self.scope, &self.cancel)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let agent = &self.agent;
        let mut work = agent.work();
        work.compacting = false;
        work.overrides.clear();
        for aside in work.queue.take_asides() {
            agent.store_now(aside);
        }
        // Sent under the lock, so that a client who hears it finds the agent ready for more.
        if std::mem::take(&mut work.running) {
            agent.emit(Event::AgentSettled { aborted: self.cancel.is_cancelled() });
        }
        agent.hand_on(&mut work);
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.own.load.send_modify(|load| load.background -= 1);
    }
}

impl Agent {
    /// Whether a run, a compaction or a change of session is under way.
    pub fn is_claimed(&self) -> bool {
        self.own.load.borrow().claimed
    }

    /// The caller holds `work`, and has seen that there is no claim or that it is handing over its own.
    pub(super) fn claim(&self, work: &mut Work, scope: &Scope) -> Claim {
        self.own.load.send_modify(|load| load.claimed = true);
        work.claim = work.epoch.child_token();
        Claim { agent: self.clone(), cancel: work.claim.clone(), scope: Scope { awaited: true, ..scope.clone() } }
    }

    /// Gives the conversation, which nobody is using, to the messages that wait, or else leaves it free.
    fn hand_on(&self, work: &mut Work) {
        if work.queue.waiting() > 0 && work.takers == 0 && !work.closing {
            self.spawn_run(work);
        } else {
            self.own.load.send_modify(|load| load.claimed = false);
        }
    }

    /// Waits for the conversation. The user's own request ends the run that has it; a script's lets it finish.
    pub(super) async fn take_over(&self, scope: &Scope) -> Result<Claim> {
        if scope.awaited {
            bail!("the agent is waiting for this call, so it has to be put off until the agent is idle");
        }
        let epoch = self.work().epoch.clone();
        let turn = async {
            self.ready().await;
            let mut load = self.own.load.subscribe();
            let by_user = usize::from(scope.depth == 0);
            self.work().takers += by_user;
            let _waiting = OnDrop(|| {
                let mut work = self.work();
                work.takers -= by_user;
                if !self.is_claimed() {
                    self.hand_on(&mut work);
                }
            });
            loop {
                {
                    let mut work = self.work();
                    if !self.is_claimed() {
                        return self.claim(&mut work, scope);
                    } else if scope.depth == 0 {
                        work.claim.cancel();
                    }
                }
                load.changed().await.ok();
            }
        };
        epoch.run_until_cancelled(turn).await.ok_or_else(|| anyhow::anyhow!("aborted"))
    }

    /// Runs something that needs the conversation, such as `compact` or `fork`, on a script's behalf. Where the agent
    /// is waiting for that script it is put off until the agent is idle, and the result is `None`.
    pub async fn when_idle<T, F>(&self, scope: &Scope, work: impl FnOnce(Agent, Scope) -> F) -> Result<Option<T>>
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        scope.refuse_in_preview("changing the session")?;
        let work = work(self.clone(), Scope { depth: scope.depth.max(1), ..Scope::default() });
        if !scope.awaited {
            return work.await.map(Some);
        }
        self.in_background(|agent| async move {
            if let Err(error) = work.await {
                agent.notify(Level::Error, format!("{error:#}"));
            }
        });
        Ok(None)
    }

    pub(super) fn busy(&self) -> Busy {
        self.own.load.send_modify(|load| load.background += 1);
        Busy(self.clone())
    }

    pub(super) fn in_background<F: Future<Output = ()> + Send + 'static>(&self, task: impl FnOnce(Agent) -> F) {
        let (busy, task) = (self.busy(), task(self.clone()));
        self.world.runtime.spawn(async move {
            task.await;
            drop(busy);
        });
    }

    /// Whether no run, compaction or command of the user's is under way or put off.
    pub fn is_idle(&self) -> bool {
        self.own.load.borrow().is_idle()
    }

    pub async fn idle(&self) {
        self.own.load.subscribe().wait_for(Load::is_idle).await.ok();
    }

    /// Returns when no run or compaction is under way. A command can wait for this, where it would itself keep the
    /// agent from being idle.
    pub async fn unclaimed(&self) {
        self.own.load.subscribe().wait_for(|load| !load.claimed).await.ok();
    }

    /// The user's abort: ends the run, the compaction, and every command and handler being waited for.
    /// Messages still queued then start a new run; [`clear_queue`](Self::clear_queue) first to stop for good.
    pub fn abort(&self) {
        let mut work = self.work();
        work.shell = None;
        std::mem::take(&mut work.epoch).cancel();
    }

    /// Ends the run or the compaction alone, so that the script which asks goes on.
    pub fn abort_run(&self) {
        self.work().claim.cancel();
    }

    /// Ends the wait before a retry, and the retries with it.
    pub fn abort_retry(&self) {
        self.work().retry.cancel();
    }
}

impl Load {
    fn is_idle(&self) -> bool {
        !self.claimed && self.background == 0
    }
}
