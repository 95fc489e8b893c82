//! From what was typed to a message: commands, `input` hooks, templates and skills, then a run or a queue.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Agent, Deliver, queue::Outgoing};
use crate::{
    chat::{Content, Custom, Image, Message, Owner, User, now_ms},
    context::Charge,
    registry::{Callback, Dispatch, EventKind, Scope, field},
};

#[derive(Clone, Debug, Default)]
pub struct Input {
    pub text: String,
    pub images: Vec<Image>,
    pub source: Source,
    /// Needed while a run is under way; a script's input is then a follow-up by default.
    pub deliver: Option<Deliver>,
    /// Takes the text as it is, even if it names a command, a template or a skill.
    pub literal: bool,
}

#[derive(Clone, Debug, Default)]
pub enum Source {
    #[default]
    Interactive,
    Rpc,
    Script(Owner, Scope),
}

impl<T: Into<String>> From<T> for Input {
    fn from(text: T) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Disposition {
    /// A run began; `AgentSettled` ends it.
    Started,
    Queued,
    /// A command or an `input` hook dealt with it.
    Handled,
}

/// Something that `/name` does in every mode.
#[derive(Clone, Debug)]
pub struct CommandInfo {
    pub name: String,
    pub description: Option<String>,
    pub hint: Option<String>,
    /// extension, prompt or skill.
    pub source: &'static str,
    pub path: PathBuf,
}

impl Agent {
    /// Takes one input. A command has finished when this returns; a run has only begun.
    pub async fn prompt(&self, input: impl Into<Input>) -> Result<Disposition> {
        let input = input.into();
        let (_busy, epoch) = (self.busy(), self.work().epoch.clone());
        let (scope, in_order) = match &input.source {
            Source::Script(_, scope) => (scope.nested()?, None),
            _ => {
                let turn = async { (self.own.intake.lock().await, self.ready().await).0 };
                (Scope::default(), Some(epoch.run_until_cancelled(turn).await.context("aborted")?))
            }
        };
        scope.refuse_in_preview("sending a message")?;

        if let Some((name, args)) = command_line(&input)
            && let Some(command) = self.registry().command(name)
        {
            drop(in_order);
            let ran = self.hooks(&scope, &epoch).invoke(command.handler.as_ref(), Value::from(args).into()).await;
            if let Some(error) = ran.err().filter(|_| !epoch.is_cancelled()) {
                self.report(&command.owner, &format!("command:{name}"), &error);
            }
            return Ok(Disposition::Handled);
        }

        let from_script = in_order.is_none();
        let deliver = input.deliver.or(from_script.then_some(Deliver::FollowUp));
        let hooks = self.hooks(&Scope { awaited: true, ..scope }, &epoch);
        let Some(message) = self.prepare(input, &hooks).await? else { return Ok(Disposition::Handled) };
        if !from_script {
            epoch.run_until_cancelled(self.require_model()).await.transpose()?;
        }
        ensure!(!epoch.is_cancelled(), "aborted");
        self.submit(message, deliver)
    }

    /// Queues a message of the user's for the run under way, or else for the next. It never begins one.
    pub async fn enqueue(&self, input: Input, deliver: Deliver) -> Result<Disposition> {
        let (_in_order, hooks) = (self.own.intake.lock().await, self.free_hooks(&Scope::awaited()));
        if let Some((name, _)) = command_line(&input).filter(|(name, _)| hooks.registry.command(name).is_some()) {
            bail!("/{name} is a command, which cannot be queued; send it as a prompt");
        }
        let input = Input { deliver: Some(deliver), ..input };
        let Some(message) = self.prepare(input, &hooks).await? else { return Ok(Disposition::Handled) };
        let mut work = self.work();
        work.queue.push(message, Some(deliver));
        self.emit(work.queue.update());
        Ok(Disposition::Queued)
    }

    /// Runs a script's shortcut or other callback for the user, whose abort ends it. A failure is reported.
    pub async fn run_callback(&self, owner: &Owner, what: &str, callback: &dyn Callback, argument: Value) {
        let (_busy, hooks) = (self.busy(), self.free_hooks(&Scope::default()));
        if let Err(error) = hooks.invoke(callback, argument.into()).await {
            hooks.failed(owner, what, &error);
        }
    }

    /// The message that `input` becomes, unless a hook deals with it.
    pub(super) async fn prepare(&self, input: Input, hooks: &Dispatch) -> Result<Option<Outgoing>> {
        let (source, mut charges, typed) = match &input.source {
            Source::Interactive => ("interactive", vec![], Some(input.text.clone())),
            Source::Rpc => ("rpc", vec![], Some(input.text.clone())),
            Source::Script(owner, _) => ("extension", vec![Charge::whole(owner)], None),
        };
        let (mut text, mut images): (_, Vec<_>) = (input.text, input.images.into_iter().map(Content::Image).collect());
        for handler in hooks.handlers(EventKind::Input) {
            let behavior = input.deliver.filter(|_| self.is_claimed());
            let event = json!({ "text": text, "images": images, "source": source, "streamingBehavior": behavior });
            let read = |keys: &mut _| {
                let action = field::<String>(keys, "action")?;
                let known = matches!(action.as_deref(), None | Some("continue" | "transform" | "handled"));
                ensure!(known, "the action is \"continue\", \"transform\" or \"handled\"");
                Ok((action, field::<String>(keys, "text")?, field(keys, "images")?))
            };
            let Some((action, new_text, new_images)) = hooks.ask(handler, EventKind::Input, event.into(), read).await
            else {
                continue;
            };
            if action.as_deref() == Some("handled") {
                return Ok(None);
            }
            charges.extend(new_text.as_ref().and_then(|new| Charge::change(&handler.owner, &text, new)));
            (text, images) = (new_text.unwrap_or(text), new_images.unwrap_or(images));
        }
        if !input.literal {
            text = self.sources().expand(&text)?.unwrap_or(text);
        }
        ensure!(!text.trim().is_empty() || !images.is_empty(), "the message is empty");
        let content = (!text.is_empty()).then(|| Content::text(text)).into_iter().chain(images).collect();
        Ok(Some(Outgoing { typed, ..Outgoing::new(Message::User(User { content, timestamp: now_ms() }), charges) }))
    }

    /// Adds a script's message. With `trigger` the model answers it; without, it is only stored. During a run
    /// it waits until the turn's results are in.
    pub fn send_message(&self, owner: &Owner, message: Custom, deliver: Option<Deliver>, trigger: bool) -> Result<()> {
        let message =
            Outgoing::new(Message::Custom(Custom { timestamp: now_ms(), ..message }), vec![Charge::whole(owner)]);
        match deliver {
            _ if trigger => drop(self.submit(message, deliver.or(Some(Deliver::Steer)))?),
            Some(Deliver::NextTurn) => self.work().queue.push(message, deliver),
            _ => self.set_aside(message, deliver),
        }
        Ok(())
    }

    /// Stores a message now if the agent is idle, and else queues it.
    pub(super) fn set_aside(&self, message: Outgoing, deliver: Option<Deliver>) {
        let mut work = self.work();
        match self.is_claimed() {
            true => work.queue.push(message, deliver),
            false => self.store_now(message),
        }
    }

    fn submit(&self, message: Outgoing, deliver: Option<Deliver>) -> Result<Disposition> {
        let mut work = self.work();
        ensure!(!work.closing, "the agent is shutting down");
        if !self.is_claimed() && deliver != Some(Deliver::NextTurn) {
            work.queue.opening = Some(message);
            self.spawn_run(&mut work);
            return Ok(Disposition::Started);
        }
        if work.running && deliver.is_none() {
            bail!("the agent is working; send the message as \"steer\" or \"followUp\" to queue it");
        }
        work.queue.push(message, deliver.or(Some(Deliver::FollowUp)));
        self.emit(work.queue.update());
        Ok(Disposition::Queued)
    }

    /// Scripts' commands, then templates, then skills.
    pub fn commands(&self) -> Vec<CommandInfo> {
        let (registry, sources) = (self.registry(), self.sources());
        let scripts = registry.commands().iter().map(|it| CommandInfo {
            name: it.name.clone(),
            description: it.description.clone(),
            hint: it.hint.clone(),
            source: "extension",
            path: it.owner.as_str().into(),
        });
        let templates =
            sources.templates.iter().filter(|it| registry.command(&it.name).is_none()).map(|it| CommandInfo {
                name: it.name.clone(),
                description: Some(it.description.clone()),
                hint: it.hint.clone(),
                source: "prompt",
                path: it.path.clone(),
            });
        let listed = self.config().settings.enable_skill_commands;
        let skills = sources.skills.iter().filter(|_| listed).map(|it| CommandInfo {
            name: format!("skill:{}", it.name),
            description: Some(it.description.clone()),
            hint: None,
            source: "skill",
            path: it.path.clone(),
        });
        scripts.chain(templates).chain(skills).collect()
    }
}

/// The name and the arguments of an input like `/name arguments`.
pub(super) fn command_line(input: &Input) -> Option<(&str, &str)> {
    let line = input.text.strip_prefix('/').filter(|_| !input.literal)?;
    Some(line.split_once(char::is_whitespace).map_or((line, ""), |(name, args)| (name, args.trim())))
}
