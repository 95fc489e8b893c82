//! The user's own commands: `!`, `!!` and RPC's `bash`.

use std::sync::Arc;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::{Agent, Event, queue::Outgoing};
use crate::{
    chat::{BashExecution, Message, ToolOutput, now_ms, text_of},
    context::Charge,
    registry::{Dispatch, EventKind, Job, Scope, field},
    tools,
    ui::Mode,
};

impl Agent {
    /// Runs a command and adds its output to the conversation, where `exclude` keeps it from the model.
    /// `id` is repeated in RPC's updates.
    pub async fn bash(&self, command: &str, exclude: bool, id: Option<Value>) -> Result<BashExecution> {
        let _busy = self.busy();
        let cancel = {
            let mut work = self.work();
            let fresh = work.epoch.child_token();
            work.shell.get_or_insert(fresh).clone()
        };
        cancel.run_until_cancelled(self.ready()).await;
        let hooks = self.hooks(&Scope::awaited(), &cancel);
        let (command, answer, charges) = self.offer_to_hooks(command.into(), exclude, &hooks).await?;

        self.emit(Event::ShellStart { command: command.clone(), exclude_from_context: exclude });
        let ran = match answer {
            Some(answer) => Ok(answer),
            None if cancel.is_cancelled() => Ok(BashExecution { cancelled: true, ..BashExecution::default() }),
            None => self.run_command(&command, id, &hooks).await,
        };
        let ran = ran.unwrap_or_else(|error| BashExecution {
            output: format!("{error:#}"),
            exit_code: Some(127),
            ..Default::default()
        });
        let ran = BashExecution { command, exclude_from_context: exclude, timestamp: now_ms(), ..ran };
        let outgoing = Outgoing::new(Message::BashExecution(ran.clone()), charges);
        let message = outgoing.message.clone();
        self.set_aside(outgoing, None);
        self.emit(Event::ShellEnd { message });
        Ok(ran)
    }

    /// Ends the user's commands that are running.
    pub fn abort_bash(&self) {
        self.work().shell.take().inspect(|running| running.cancel());
    }

    /// Gives the command to run, or a hook's result in its place. A hook that fails blocks the command, as it may have
    /// been meant to move it elsewhere.
    async fn offer_to_hooks(
        &self,
        mut command: String,
        exclude: bool,
        hooks: &Dispatch,
    ) -> Result<(String, Option<BashExecution>, Vec<Charge>)> {
        let mut charges = Vec::new();
        for handler in hooks.handlers(EventKind::UserBash) {
            let event = json!({ "command": command, "excludeFromContext": exclude, "cwd": self.config().dirs.cwd });
            let mut keys = hooks.call(handler, EventKind::UserBash, event.into()).await?;
            if field(&mut keys, "block")? == Some(true) {
                let why = field::<String>(&mut keys, "reason")?.unwrap_or("no reason given".into());
                bail!("blocked by {}: {why}", handler.owner.name());
            }
            if let Some(result) = field::<BashExecution>(&mut keys, "result")? {
                let exit_code = result.exit_code.or(Some(0));
                return Ok((command, Some(BashExecution { exit_code, ..result }), vec![Charge::whole(&handler.owner)]));
            }
            if let Some(new) = field::<String>(&mut keys, "command")? {
                charges.extend(Charge::change(&handler.owner, &command, &new));
                command = new;
            }
        }
        Ok((command, None, charges))
    }

    async fn run_command(&self, command: &str, id: Option<Value>, hooks: &Dispatch) -> Result<BashExecution> {
        let (events, named) = (self.own.events.clone(), command.to_owned());
        let update = move |tail: ToolOutput| {
            events.send(Event::ShellUpdate { command: named.clone(), output: text_of(&tail.content).into() })
        };
        let job = Job { update: Arc::new(update), ..self.job(hooks) };
        let relay = |delta: &str| self.emit(Event::BashExecutionUpdate { id: id.clone(), delta: delta.into() });
        let relay = (self.mode() == Mode::Rpc).then_some(&relay as &(dyn Fn(&str) + Sync));
        tools::run_shell(&self.config(), command, &job, None, relay).await
    }
}
