//! `pi --mode rpc`: commands on stdin; responses, events and scripts' dialogs on stdout.
//!
//! Commands begin in the order of their arrival and then run side by side. While the reader of stdout is behind,
//! none is read or carried on, so that neither responses nor the output of `bash` pile up in memory.

pub mod commands;
mod dialogs;
mod lines;
mod views;

use std::{collections::VecDeque, pin::pin, process::ExitCode, time::Duration};

use anyhow::{Result, anyhow};
use futures_util::{FutureExt, StreamExt, future::LocalBoxFuture, stream::FuturesUnordered};
use serde::Serialize;
use serde_json::{Value, value::RawValue};
use tokio::time::sleep;

use self::{
    commands::{Command, Data},
    dialogs::Dialogs,
};
use super::{
    headless::{Feed, Front},
    sink::Sink,
};
use crate::{
    agent::{Agent, Event},
    session::parse_json,
    ui::Request,
};

/// Once stdin has ended, how long the commands that were read have before they are aborted.
const GRACE: Duration = Duration::from_secs(2);

pub struct Rpc {
    agent: Agent,
    /// Ends when the agent is fit to take commands.
    start_up: Option<LocalBoxFuture<'static, Result<()>>>,
    dialogs: Dialogs,
    /// A script asked for the end.
    quit: bool,
}

/// A command that has been read.
struct Call {
    id: Option<Value>,
    name: String,
    command: Result<Command>,
}

#[derive(Serialize)]
struct Response {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<Value>,
    r#type: &'static str,
    command: String,
    success: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

impl Call {
    async fn answer(self, agent: Agent) -> Response {
        let outcome: Result<Data> = async { self.command?.run(&agent, self.id.clone()).await }.await;
        let (data, error) = outcome.map_or_else(|error| (None, Some(format!("{error:#}"))), |data| (data, None));
        Response { id: self.id, r#type: "response", command: self.name, success: error.is_none(), data, error }
    }
}

impl Rpc {
    pub fn new(agent: Agent, start_up: impl Future<Output = Result<()>> + 'static) -> Self {
        Self { agent, start_up: Some(start_up.boxed_local()), dialogs: Dialogs::default(), quit: false }
    }

    /// The command on a line. The answer to a dialog is none, and takes effect at once.
    fn read(&mut self, line: Result<Vec<u8>>) -> Option<Call> {
        let record = line.and_then(|line| Ok(parse_json::<Value>(&line)?));
        let mut record = match record.and_then(|it| it.is_object().then_some(it).ok_or(anyhow!("it is no object"))) {
            Ok(record) => record,
            Err(error) => {
                return Some(Call {
                    id: None,
                    name: "parse".into(),
                    command: Err(error.context("Failed to parse command")),
                });
            }
        };
        let name = record["type"].as_str().unwrap_or("parse").to_owned();
        if name == "extension_ui_response" {
            self.dialogs.answer(&record);
            return None;
        }
        let id = record.as_object_mut().and_then(|fields| fields.remove("id"));
        Some(Call { id, name, command: Command::read(record) })
    }
}

impl Front for Rpc {
    async fn run(&mut self, events: &mut Feed, sink: &mut Sink) -> Result<ExitCode> {
        let (agent, mut lines, mut open) = (self.agent.clone(), lines::read()?, true);
        let mut start_up = self.start_up.take();
        let (mut waiting, mut running) = (VecDeque::<Call>::new(), FuturesUnordered::new());
        // While the session or the model changes, later commands wait, as they are meant for the new one.
        let mut changing = 0_usize;
        let mut grace = pin!(sleep(GRACE));
        loop {
            self.show_waiting(events, sink);
            if !open {
                self.dialogs.cancel_all();
            }
            let may_begin = |call: &Call| changing == 0 || call.command.as_ref().is_ok_and(Command::is_urgent);
            let next = waiting.iter().position(may_begin).filter(|_| start_up.is_none());
            sink.send();
            let keeps_up = !sink.is_behind();
            let is_done = start_up.is_none() && waiting.is_empty() && running.is_empty();
            if is_done && !open {
                return Ok(ExitCode::SUCCESS);
            }
            tokio::select! {
                biased;
                // First, so that a command which never runs out of output cannot keep its own events waiting.
                Some(event) = events.recv() => self.show(event, sink),
                started = async { start_up.as_mut()?.await.into() }, if start_up.is_some() => {
                    Option::transpose(started)?;
                    start_up = None;
                }
                Some((response, was_change)) = running.next(), if keeps_up => {
                    changing -= usize::from(was_change);
                    let response: Response = response;
                    // A run's events follow the response that announces it; any other command's come first.
                    if !commands::starts_a_run(response.data.as_deref()) {
                        self.show_waiting(events, sink);
                    }
                    sink.record(&response);
                }
                () = async {}, if keeps_up && next.is_some() => {
                    if let Some(call) = next.and_then(|at| waiting.remove(at)) {
                        let is_change = call.command.as_ref().is_ok_and(Command::is_change);
                        changing += usize::from(is_change);
                        running.push(call.answer(agent.clone()).map(move |response| (response, is_change)));
                    }
                }
                watched = sink.watch(!keeps_up) => watched?,
                line = lines.recv(), if open && keeps_up => match line {
                    Some(line) => waiting.extend(self.read(line)),
                    None => {
                        open = false;
                        grace.set(sleep(GRACE));
                    }
                },
                () = &mut grace, if !open && keeps_up => {
                    agent.clear_queue();
                    agent.abort();
                    grace.set(sleep(GRACE));
                }
                () = agent.idle(), if is_done && self.quit => return Ok(ExitCode::SUCCESS),
            }
        }
    }

    fn show(&mut self, event: Event, sink: &mut Sink) {
        match event {
            Event::Ui(Request::Quit) => self.quit = true,
            Event::Ui(request) => self.dialogs.forward(request, sink),
            event => sink.event(&event),
        }
    }
}
