//! What every run without the terminal interface shares: signals, messages on stderr, and an orderly end.

use std::{io, process::ExitCode, time::Duration};

use anyhow::Result;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::{sink::Sink, start::Started, stdio::note};
use crate::{
    agent::{Event, Events},
    ui::{Level, Request},
};

/// After a signal, how long a slow reader has to take the last records.
const LAST_WORDS: Duration = Duration::from_millis(500);

/// SIGINT, SIGTERM and SIGHUP. Listen before an agent starts, as its scripts may start processes at once.
pub struct Signals([(Signal, u8); 3]);

impl Signals {
    pub fn listen() -> io::Result<Self> {
        let listen = |kind: SignalKind| signal(kind).map(|signal| (signal, 128 + kind.as_raw_value() as u8));
        Ok(Self([listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?, listen(SignalKind::hangup())?]))
    }

    /// The status that a shell gives a process which the signal ended.
    async fn next(&mut self) -> ExitCode {
        std::future::poll_fn(|context| {
            let came = self.0.iter_mut().find_map(|(it, status)| it.poll_recv(context).is_ready().then_some(*status));
            came.map_or(std::task::Poll::Pending, |status| std::task::Poll::Ready(status.into()))
        })
        .await
    }
}

/// The agent's events. In a long answer they are taken in batches: waking two threads for each delta of a fast stream
/// would cost more than all else that is done with it.
pub struct Feed {
    events: Events,
    /// How many deltas have come since any other event.
    deltas: usize,
}

impl Feed {
    const LONG: usize = 32;
    const PAUSE: Duration = Duration::from_millis(4);

    /// Cancel-safe.
    pub async fn recv(&mut self) -> Option<Event> {
        if self.deltas > Self::LONG {
            tokio::time::sleep(Self::PAUSE).await;
        }
        self.events.recv().await.inspect(|event| self.count(event))
    }

    fn try_recv(&mut self) -> Option<Event> {
        self.events.try_recv().inspect(|event| self.count(event))
    }

    fn count(&mut self, event: &Event) {
        self.deltas = if matches!(event, Event::MessageUpdate { .. }) { self.deltas + 1 } else { 0 };
    }
}

/// A headless mode.
pub trait Front {
    /// Does the work. It is dropped when a signal comes.
    async fn run(&mut self, events: &mut Feed, sink: &mut Sink) -> Result<ExitCode>;

    fn show(&mut self, event: Event, sink: &mut Sink);

    /// Shows the events that are waiting.
    fn show_waiting(&mut self, events: &mut Feed, sink: &mut Sink) {
        while let Some(event) = events.try_recv() {
            self.show(event, sink);
        }
    }

    /// Shows events until `work` is done. Fails if stdout does.
    async fn during<T>(&mut self, events: &mut Feed, sink: &mut Sink, work: impl Future<Output = T>) -> Result<T> {
        let mut work = std::pin::pin!(work);
        loop {
            self.show_waiting(events, sink);
            tokio::select! {
                biased;
                watched = sink.watch(false) => watched?,
                done = &mut work => {
                    self.show_waiting(events, sink);
                    return Ok(done);
                }
                Some(event) = events.recv() => self.show(event, sink),
            }
        }
    }
}

/// Runs `front`, and shuts the agent down however that ends. A second signal does not wait for scripts.
pub async fn drive(started: Started, mut signals: Signals, mut front: impl Front) -> Result<ExitCode> {
    let Started { agent, events, .. } = started;
    let (mut events, mut sink) = (Feed { events, deltas: 0 }, Sink::new()?);
    let (mut status, mut signalled) = tokio::select! {
        biased;
        status = signals.next() => (Ok(status), true),
        status = front.run(&mut events, &mut sink) => (status, false),
    };
    let mut shutdown = std::pin::pin!(agent.shutdown());
    loop {
        tokio::select! {
            biased;
            () = &mut shutdown => break,
            killed = signals.next() => match std::mem::replace(&mut signalled, true) {
                true => return Ok(killed),
                false => status = Ok(killed),
            },
            Some(event) = events.recv() => front.show(event, &mut sink),
        }
    }
    front.show_waiting(&mut events, &mut sink);
    // The process ends next; freeing a long conversation piece by piece would only delay that.
    std::mem::forget(agent.clone());
    tokio::select! {
        written = sink.finish() => match written {
            Err(error) if status.is_ok() && !signalled => Err(error.into()),
            _ => status,
        },
        () = tokio::time::sleep(LAST_WORDS), if signalled => status,
        killed = signals.next() => Ok(killed),
    }
}

/// Writes to stderr what an event has to tell a person.
pub fn tell(event: &Event) {
    match event {
        Event::Ui(Request::Notify { text, level: Level::Info }) => note(text),
        Event::Ui(Request::Notify { text, level: Level::Warning }) => note(format!("warning: {text}")),
        Event::Ui(Request::Notify { text, level: Level::Error }) => note(format!("error: {text}")),
        Event::ExtensionError { extension_path, event, error } => {
            note(format!("{} failed in {event}: {error}", extension_path.name()))
        }
        Event::AutoRetryStart { attempt, max_attempts, delay_ms, error_message } => {
            let seconds = *delay_ms as f64 / 1000.0;
            note(format!("{error_message}; retry {attempt} of {max_attempts} in {seconds:.1} s"))
        }
        Event::CompactionEnd { error_message: Some(error), .. } => note(format!("warning: {error}")),
        _ => {}
    }
}

/// A subcommand's work with an agent.
pub struct Task<F>(Option<F>);

impl<F: Future<Output = Result<ExitCode>>> Task<F> {
    pub fn new(work: F) -> Self {
        Self(Some(work))
    }
}

impl<F: Future<Output = Result<ExitCode>>> Front for Task<F> {
    async fn run(&mut self, events: &mut Feed, sink: &mut Sink) -> Result<ExitCode> {
        let Some(work) = self.0.take() else { return Ok(ExitCode::SUCCESS) };
        self.during(events, sink, work).await?
    }

    fn show(&mut self, event: Event, _: &mut Sink) {
        tell(&event);
    }
}
