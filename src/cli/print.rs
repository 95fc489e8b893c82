//! `pi -p` and `pi --mode json`: the prompts of the command line, and then the end.

use std::{process::ExitCode, sync::Arc};

use anyhow::{Result, anyhow, ensure};

use super::{
    flags::Misuse,
    headless::{Feed, Front, tell},
    sink::Sink,
    stdio::printable,
};
use crate::{
    agent::{Agent, Event, Input, shortfall},
    chat::Message,
    ui::{Mode, Request},
};

pub struct Print<F> {
    agent: Agent,
    /// Gives the prompts, once scripts have loaded.
    inputs: Option<F>,
    /// The model's last message.
    answer: Option<Arc<Message>>,
    aborted: bool,
    /// A script's command failed.
    failed: bool,
    /// A script asked for the end.
    quit: bool,
}

impl<F> Print<F> {
    pub fn new(agent: Agent, inputs: F) -> Self {
        Self { agent, inputs: Some(inputs), answer: None, aborted: false, failed: false, quit: false }
    }

    /// Fails if the last prompt got no whole answer.
    fn verdict(&self) -> Result<()> {
        shortfall(self.answer.as_deref(), self.aborted).map_or(Ok(()), |why| Err(anyhow!("{why}")))
    }
}

impl<F: Future<Output = Result<Vec<Input>>>> Front for Print<F> {
    async fn run(&mut self, events: &mut Feed, sink: &mut Sink) -> Result<ExitCode> {
        let agent = self.agent.clone();
        if agent.mode() == Mode::Json {
            sink.record(agent.session().header());
        }
        let Some(inputs) = self.inputs.take() else { return Ok(ExitCode::SUCCESS) };
        let inputs = self.during(events, sink, inputs).await??;
        // A script may have begun a run of its own.
        self.during(events, sink, agent.idle()).await?;
        ensure!(
            !inputs.is_empty() || self.answer.is_some() || self.quit,
            Misuse("there is no prompt; give one as an argument, or on stdin".into())
        );
        for input in inputs {
            if self.quit || self.failed || self.verdict().is_err() {
                break;
            }
            self.answer = None;
            self.during(events, sink, agent.prompt(input)).await??;
            self.during(events, sink, agent.idle()).await?;
        }
        let whole_or_cut = |message: &&Message| message.as_assistant().is_some_and(|answer| !answer.failed());
        if let Some(text) = self.answer.as_deref().filter(whole_or_cut).map(Message::text)
            && agent.mode() == Mode::Print
            && !text.is_empty()
        {
            sink.line(&printable(&text));
            sink.send();
        }
        self.verdict().map(|()| if self.failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    fn show(&mut self, event: Event, sink: &mut Sink) {
        tell(&event);
        if self.agent.mode() == Mode::Json {
            sink.event(&event);
        }
        match event {
            Event::MessageEnd { message } if message.as_assistant().is_some() => self.answer = Some(message),
            Event::AgentSettled { aborted } => self.aborted = aborted,
            Event::ExtensionError { event, .. } => self.failed |= event.starts_with("command:"),
            Event::Ui(Request::Quit) => self.quit = true,
            _ => {}
        }
    }
}
