//! How long a script runs, and what ends a call that runs too long.
//!
//! The limit is on one stretch of running, from the start of a call or the end of a wait to the next wait. The
//! interpreter asks [`Call::check`] as it goes. Where it cannot, as within one pattern match, callers give up on it.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow, bail};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::Cx;
use crate::{config::ScriptLimits, registry::EventKind};

/// How long past the limit a script has to notice it, before it counts as stuck.
const GRACE: Duration = Duration::from_millis(500);

pub(super) struct Meter {
    pub running: Duration,
    pub memory: usize,
    /// When the present stretch began.
    since: watch::Sender<Option<Instant>>,
    spent: Arc<Mutex<Duration>>,
}

/// A stretch of running, which ends when this is dropped.
pub(super) struct Stretch<'a>(&'a Meter);

impl Drop for Stretch<'_> {
    fn drop(&mut self) {
        self.0.pause();
    }
}

impl Meter {
    pub fn new(limits: &ScriptLimits, spent: Arc<Mutex<Duration>>) -> Self {
        let running = Duration::from_millis(limits.running_ms.get().into());
        let memory = (limits.memory_mb.get() as usize).saturating_mul(1 << 20);
        Self { running, memory, since: watch::Sender::default(), spent }
    }

    pub fn stretch(&self) -> Stretch<'_> {
        self.resume();
        Stretch(self)
    }

    pub fn resume(&self) {
        self.since.send_replace(Some(Instant::now()));
    }

    pub fn pause(&self) {
        *self.spent.lock() += self.since.send_replace(None).map(|since| since.elapsed()).unwrap_or_default();
    }

    /// The length of the present stretch.
    pub fn elapsed(&self) -> Duration {
        self.since.borrow().map(|since| since.elapsed()).unwrap_or_default()
    }

    pub fn is_stuck(&self) -> bool {
        self.elapsed() >= self.running + GRACE
    }

    /// Returns once the script is stuck. It does not wake while the script only waits.
    pub async fn stuck(&self) {
        let mut stretches = self.since.subscribe();
        while !self.is_stuck() {
            tokio::time::sleep(self.running + GRACE - self.elapsed().min(self.running)).await;
            stretches.wait_for(Option::is_some).await.ok();
        }
    }

    pub fn out_of_memory(&self) -> anyhow::Error {
        anyhow!("it needs more than its {} MB of memory (scriptLimits.memoryMb)", self.memory >> 20)
    }
}

/// One call of a script's function, as the interpreter holds it.
pub(super) struct Call {
    pub cx: Cx,
    /// Fires when the caller stops waiting, or the host closes.
    pub cancel: CancellationToken,
    /// Matters only before the call begins.
    pub withdrawn: Option<CancellationToken>,
    /// Its argument is this event, so a field that is not there may be a mistake.
    pub event: Option<EventKind>,
    /// The host does not close until this is dropped.
    pub _open: watch::Receiver<()>,
}

impl Call {
    pub fn is_withdrawn(&self) -> bool {
        self.withdrawn.as_ref().is_some_and(CancellationToken::is_cancelled)
    }

    /// Fails if the call must not go on.
    pub fn check(&self) -> Result<()> {
        let meter = &self.cx.meter;
        if self.cancel.is_cancelled() {
            bail!("the call was cancelled");
        } else if meter.elapsed() > meter.running {
            bail!("it ran for more than {} ms without waiting (scriptLimits.runningMs)", meter.running.as_millis());
        }
        Ok(())
    }
}
