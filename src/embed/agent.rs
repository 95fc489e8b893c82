//! An agent inside another program.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use strum::VariantNames;
use tokio::{
    runtime::Handle,
    sync::{Mutex, MutexGuard},
};

use super::{Event, Options};
use crate::{
    agent::{self, Deliver, Events, Input, Setup},
    chat::{Image, Message, Owner, Usage, did_you_mean},
    registry::{Contribution, EventKind, Hook, Rank, Scope},
    script::Host,
    session::{Item, Origin, Session},
};

/// One conversation, with its own tools, scripts, settings and environment. Agents share nothing, so a process can
/// have any number.
///
/// Dropping it shuts it down in the background; [`shutdown`](Self::shutdown) waits for that.
pub struct Agent {
    inner: agent::Agent,
    /// Held by the current [`Run`].
    events: Mutex<Events>,
    /// `None` once it has been shut down.
    runtime: Option<Handle>,
}

/// The work on one prompt, until nothing more follows by itself. Dropping it aborts the work.
#[must_use = "dropping a run aborts it"]
pub struct Run<'a> {
    agent: &'a agent::Agent,
    events: MutexGuard<'a, Events>,
    answer: Option<Arc<Message>>,
    aborted: bool,
}

impl Agent {
    /// Reads the configuration and loads the scripts. It fails if a script cannot load or no model can be had.
    pub async fn start(options: Options) -> Result<Self> {
        let config = options.config()?;
        let hook = |(name, handler): (String, _)| {
            let unknown =
                || format!("there is no event \"{name}\"{}", did_you_mean(&name, EventKind::VARIANTS.iter().copied()));
            Ok(Hook { event: name.parse().ok().with_context(unknown)?, handler })
        };
        let own = Contribution {
            hooks: options.hooks.into_iter().map(hook).collect::<Result<_>>()?,
            tools: options.tools.into_iter().map(|tool| tool.0).collect(),
            ..Contribution::new(Owner::builtin("program"), Rank::Embedder)
        };
        let cwd = &config.dirs.cwd;
        let session = match &options.session {
            Some(file) => Session::open_or_create(&cwd.join(file), cwd)?,
            None => Session::memory(cwd, Origin::default()),
        };
        let setup = Setup { no_session: options.session.is_none(), ..options.setup };
        let (inner, events) = agent::Agent::new(agent::Options { config, session, setup });
        inner.register(own);
        let host = Host::start(&inner);
        inner.start(Some(host.clone()));

        let agent = Self { inner, events: Mutex::new(events), runtime: Some(Handle::current()) };
        agent.inner.ready().await;
        let failures: Vec<_> = host.failures().into_iter().map(|(_, error)| error).collect();
        ensure!(failures.is_empty(), "{}", failures.join("\n"));
        agent.inner.require_model().await?;
        Ok(agent)
    }

    /// Sends a prompt and waits for the answer's text.
    pub async fn ask(&self, text: impl Into<String>) -> Result<String> {
        self.prompt(text).await?.answer().await
    }

    /// Sends a prompt, once the last [`Run`] is gone. A `/name` at its start runs a command, a template or a skill.
    pub async fn prompt(&self, text: impl Into<String>) -> Result<Run<'_>> {
        self.prompt_with_images(text, Vec::new()).await
    }

    /// As [`prompt`](Self::prompt), with images.
    pub async fn prompt_with_images(&self, text: impl Into<String>, images: Vec<Image>) -> Result<Run<'_>> {
        let mut events = self.events.lock().await;
        self.inner.idle().await;
        // What is left of a run that was dropped is not this one's. Notices still stand.
        let left: Vec<_> = std::iter::from_fn(|| events.try_recv()).collect();
        for event in left.into_iter().filter_map(Event::of) {
            if let Event::Notice(text) = event {
                self.inner.notify(Default::default(), text);
            }
        }
        let run = Run { agent: &self.inner, events, answer: None, aborted: false };
        self.inner.prompt(Input { text: text.into(), images, ..Input::default() }).await?;
        Ok(run)
    }

    /// Gives the current run a message before its next request. Tool calls that have not begun are skipped.
    pub async fn steer(&self, text: impl Into<String>) -> Result<()> {
        self.inner.enqueue(Input::from(text), Deliver::Steer).await.map(drop)
    }

    /// Gives the current run a message for when it would otherwise end.
    pub async fn follow_up(&self, text: impl Into<String>) -> Result<()> {
        self.inner.enqueue(Input::from(text), Deliver::FollowUp).await.map(drop)
    }

    /// Ends the current run and the commands that it started, and drops the messages that wait.
    pub fn abort(&self) {
        stop(&self.inner);
    }

    /// Goes on with another model, named as for [`Options::model`].
    pub async fn set_model(&self, pattern: &str) -> Result<()> {
        let (model, thinking) = self.inner.models().resolve(None, Some(pattern)).await?;
        self.inner.set_model(model, thinking);
        Ok(())
    }

    /// Replaces older messages with a summary now, and gives it. This also happens by itself when the window is full.
    pub async fn compact(&self, instructions: Option<&str>) -> Result<String> {
        Ok(self.inner.compact(instructions.map(Into::into), &Scope::default()).await?.summary)
    }

    /// The conversation, as far as the model still gets it.
    pub fn messages(&self) -> Vec<Arc<Message>> {
        self.inner.session().context().iter().filter_map(Item::message).collect()
    }

    /// The tokens and the cost of the whole session.
    pub async fn usage(&self) -> Usage {
        self.inner.stats().await.usage
    }

    /// Ends all work, tells the scripts and ends what they started, and finishes the session's file.
    pub async fn shutdown(mut self) {
        self.inner.shutdown().await;
        self.runtime = None;
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            let inner = self.inner.clone();
            runtime.spawn(async move { inner.shutdown().await });
        }
    }
}

fn stop(agent: &agent::Agent) {
    agent.clear_queue();
    agent.abort();
}

impl Run<'_> {
    /// The next event; `None` once the run has ended. Cancel-safe. Events wait in memory until they are read.
    pub async fn next(&mut self) -> Option<Event> {
        loop {
            let event = tokio::select! {
                biased;
                event = self.events.recv() => event?,
                () = self.agent.idle() => self.events.try_recv()?,
            };
            match &event {
                agent::Event::MessageEnd { message } if message.as_assistant().is_some() => {
                    self.answer = Some(message.clone())
                }
                agent::Event::AgentSettled { aborted } => self.aborted = *aborted,
                _ => {}
            }
            if let Some(event) = Event::of(event) {
                return Some(event);
            }
        }
    }

    /// Waits for the end, and gives the text of the last answer. That is empty if a command dealt with the prompt.
    /// A failed request, an abort and an answer that the length limit cut off are errors.
    pub async fn answer(mut self) -> Result<String> {
        while self.next().await.is_some() {}
        if let Some(why) = agent::shortfall(self.answer.as_deref(), self.aborted) {
            bail!("{why}");
        }
        Ok(self.answer.as_ref().map(|answer| answer.text().into()).unwrap_or_default())
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        if !self.agent.is_idle() {
            stop(self.agent);
        }
    }
}
