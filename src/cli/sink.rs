//! Stdout for the headless modes. A thread does the writing, so that a reader who stalls holds up no signal.

use std::{
    io::{self, Write},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
    thread,
};

use serde::Serialize;
use serde_json::json;
use tokio::sync::watch;

use super::stdio::Stream;
use crate::agent::{Event, Reason};

/// With this many bytes unread, the reader is behind: nothing that can wait, or be left out, is added.
const BACKLOG: usize = 1 << 20;
/// The most that may be added all the same while the reader is behind, by a run or by a script that never falls silent.
const OVERFLOW: usize = 256 << 20;

pub struct Sink {
    batch: Vec<u8>,
    batches: mpsc::Sender<Vec<u8>>,
    sent: usize,
    /// How much was added since the reader last kept up.
    overflow: usize,
    /// How many bytes have been written, or why no more can be.
    written: watch::Receiver<Result<usize, io::ErrorKind>>,
    /// The count that is being waited for. Progress short of it wakes nobody.
    goal: Arc<AtomicUsize>,
    compacting: Option<Reason>,
}

impl Sink {
    pub fn new() -> io::Result<Self> {
        let mut stdout = Stream::of(io::stdout())?;
        let (batches, queue) = mpsc::channel::<Vec<u8>>();
        let (progress, written) = watch::channel(Ok(0));
        let goal = Arc::new(AtomicUsize::new(usize::MAX));
        let awaited = goal.clone();
        thread::Builder::new().name("stdout".into()).spawn(move || {
            let mut total = Ok(0);
            for batch in queue {
                total = total.and_then(|total| match stdout.write_all(&batch) {
                    Ok(()) => Ok(total + batch.len()),
                    Err(error) => Err(error.kind()),
                });
                progress.send_if_modified(|written| {
                    *written = total;
                    !total.is_ok_and(|total| total < awaited.load(Ordering::SeqCst))
                });
            }
        })?;
        Ok(Self { batch: Vec::new(), batches, sent: 0, overflow: 0, written, goal, compacting: None })
    }

    pub fn line(&mut self, text: &str) {
        self.batch.extend(text.as_bytes());
        self.batch.push(b'\n');
    }

    /// Adds one line of JSON.
    pub fn record(&mut self, record: &impl Serialize) {
        if self.overflow > OVERFLOW {
            return;
        }
        let (start, was_behind) = (self.batch.len(), self.is_behind());
        match serde_json::to_writer(&mut self.batch, record) {
            Ok(()) => self.batch.push(b'\n'),
            Err(error) => {
                self.batch.truncate(start);
                super::stdio::note(format!("a record cannot be written as JSON: {error}"));
            }
        }
        self.overflow = if was_behind { self.overflow + self.batch.len() - start } else { 0 };
    }

    /// Adds a public event. A reader who is behind misses tools' partial results, which the final one replaces.
    pub fn event(&mut self, event: &Event) {
        match event {
            Event::ToolExecutionUpdate { .. } if self.is_behind() => return,
            Event::CompactionStart { reason } => self.compacting = Some(*reason),
            Event::CompactionEnd { .. } => self.compacting = None,
            // The call is a script's, which does not know what it is part of.
            Event::SummarizationRetryAttemptStart => {
                let mut record = json!(event);
                record["source"] = if self.compacting.is_some() { "compaction" } else { "extension" }.into();
                if let Some(reason) = self.compacting {
                    record["reason"] = json!(reason);
                }
                return self.record(&record);
            }
            _ => {}
        }
        if event.is_public() {
            self.record(event);
        }
    }

    /// Hands what was added to the writing thread.
    pub fn send(&mut self) {
        if !self.batch.is_empty() {
            self.sent += self.batch.len();
            self.batches.send(std::mem::take(&mut self.batch)).ok();
        }
    }

    pub fn is_behind(&self) -> bool {
        self.written.borrow().is_ok_and(|written| self.sent + self.batch.len() - written > BACKLOG)
    }

    /// Fails when stdout does. It returns only if the reader `was_behind`, once it has caught up.
    pub async fn watch(&mut self, was_behind: bool) -> io::Result<()> {
        self.send();
        self.reach(if was_behind { self.sent.saturating_sub(BACKLOG / 2) } else { usize::MAX }).await
    }

    /// Returns when all has been written.
    pub async fn finish(&mut self) -> io::Result<()> {
        self.send();
        self.reach(self.sent).await
    }

    async fn reach(&mut self, goal: usize) -> io::Result<()> {
        if self.overflow > OVERFLOW {
            return Err(io::Error::other(format!("stdout is not being read, and {} MB are waiting", OVERFLOW >> 20)));
        }
        self.goal.store(goal, Ordering::SeqCst);
        let reached = self.written.wait_for(|written| !written.is_ok_and(|written| written < goal)).await;
        let written = *reached.map_err(io::Error::other)?;
        written.map(drop).map_err(|kind| io::Error::new(kind, format!("cannot write to stdout: {kind}")))
    }
}
