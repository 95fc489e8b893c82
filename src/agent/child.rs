//! Models at a script's service: one call, or a child agent with a history of its own.

use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};

use super::{Agent, Conversation, Event, Events, Input, OnDrop, Work, event};
use crate::{
    chat::{Assistant, Message, Owner, StopReason, ThinkingLevel, Usage, text_of},
    context::{estimate, sources::Source},
    provider::{Failure, Model, Outcome, Request, Step},
    registry::Scope,
    session::{Body, Origin, Session},
};

/// One request, outside any conversation.
#[derive(Clone, Default)]
pub struct Completion {
    /// As for `--model`. Without it, the agent's own.
    pub model: Option<String>,
    pub thinking: Option<ThinkingLevel>,
    pub system: String,
    pub messages: Vec<Arc<Message>>,
    pub max_tokens: Option<u64>,
}

/// A task for a child agent. It has its parent's instructions, and passes the same guards.
#[derive(Clone)]
pub struct Child {
    /// What its events carry as `agent`.
    pub name: String,
    pub prompt: String,
    /// Further instructions, and whose they are.
    pub system: Option<(Owner, String)>,
    pub model: Option<String>,
    pub thinking: Option<ThinkingLevel>,
    /// Without it, the parent's.
    pub tools: Option<Vec<String>>,
}

/// A child agent at work. Dropping it aborts the child; its cost is counted either way.
pub struct ChildRun {
    child: Agent,
    parent: Agent,
    scope: Scope,
    events: Events,
    settled: bool,
    last: Option<Arc<Message>>,
    /// What it has spent so far.
    pub usage: Usage,
}

impl Agent {
    async fn model_for(&self, pattern: Option<&str>) -> Result<(Arc<Model>, Option<ThinkingLevel>)> {
        match pattern {
            Some(pattern) => self.models().resolve(None, Some(pattern)).await,
            None => Ok((self.require_model().await?, None)),
        }
    }

    /// Calls a model once, with retries and no hooks. The cost is counted. An answer that the length limit cut
    /// off is returned as such; any other failure is an error.
    pub async fn complete(&self, completion: Completion, scope: &Scope) -> Result<Assistant> {
        scope.refuse_in_preview("calling a model")?;
        let (config, models) = (self.config(), self.models());
        let (model, suffix) = self.model_for(completion.model.as_deref()).await?;
        let request = Request {
            thinking: model.clamp(completion.thinking.or(suffix).unwrap_or_default()),
            input_tokens: estimate::text(&completion.system)
                + completion.messages.iter().map(|it| estimate::message(it)).sum::<u64>(),
            session_id: uuid::Uuid::now_v7().to_string(),
            system: completion.system,
            tools: Vec::new(),
            max_tokens: completion.max_tokens,
            messages: completion.messages,
            model: model.clone(),
        };
        let (cancel, mut retrying) = (self.work().epoch.child_token(), None);
        let mut relay = |step| match step {
            Step::Delta(_) => {}
            Step::Retry { attempt, delay, error } => {
                retrying.get_or_insert_with(|| OnDrop(|| self.emit(Event::SummarizationRetryFinished)));
                self.emit(Event::SummarizationRetryScheduled {
                    attempt,
                    max_attempts: config.settings.retry.max_retries,
                    delay_ms: delay.as_millis() as u64,
                    error_message: error,
                });
            }
            Step::Resumed => self.emit(Event::SummarizationRetryAttemptStart),
        };
        let Outcome { message, failure } = models.complete(self.http(), request, &cancel, scope, &mut relay).await?;
        self.charge(scope, message.usage, Some(&model));
        if let Some(ledger) = scope.ledger.as_ref().filter(|_| message.stop_reason == StopReason::Length) {
            ledger.lock().cut_off.push(text_of(&message.content).into());
        }
        let error = message.error_message.as_deref().unwrap_or("the request failed");
        match failure {
            None => Ok(message),
            // Scripts that summarise in pieces look for this word.
            Some(Failure::Overflow) => Err(anyhow!("overflow: {error}")),
            Some(_) => Err(anyhow!("{error}")),
        }
    }

    /// Counts what was spent on a script's behalf: with the result that `scope` is working towards, or else by itself.
    pub(super) fn charge(&self, scope: &Scope, usage: Usage, model: Option<&Model>) {
        match &scope.ledger {
            _ if usage == Usage::default() => {}
            Some(ledger) => ledger.lock().usage += usage,
            None => {
                let (provider, model) = model.map(|it| (it.provider.clone(), it.id.clone())).unwrap_or_default();
                self.session().append(Body::Usage { kind: "script".into(), provider, model, usage });
                self.emit(Event::Changed);
            }
        }
    }

    /// Starts a child agent in this process.
    pub async fn run_child(&self, task: Child, scope: &Scope) -> Result<ChildRun> {
        scope.refuse_in_preview("running an agent")?;
        ensure!(self.is_ready(), "a child agent cannot run before the scripts have loaded and the session has started");
        let config = self.config();
        let (model, suffix) = self.model_for(task.model.as_deref()).await?;
        let edits = self.edits();
        let mut tools = task.tools.unwrap_or_else(|| self.active_tools());
        tools.retain(|name| edits.off(&format!("tool:{name}")).is_none());

        let (thinking, epoch) = (task.thinking.or(suffix).unwrap_or(self.thinking()), self.work().epoch.child_token());
        let work = Work { model: Some(model), thinking, model_picked: true, epoch, ..Work::default() };
        let own_scope = Scope { agent: Some(task.name.into()), ledger: None, ..scope.nested()? };
        let brief = task.system.map(|(owner, text)| Source { owner, text });
        let (sender, events) = event::channel();
        let session = Session::memory(&config.dirs.cwd, Origin::default());
        let child = Agent {
            world: self.world.clone(),
            own: Conversation::new(session, work, sender, own_scope.clone(), brief),
        };
        child.set_active_tools(&tools)?;
        let source = super::Source::Script(Owner::builtin("agent"), own_scope);
        let run = ChildRun {
            child,
            parent: self.clone(),
            scope: scope.clone(),
            events,
            settled: false,
            last: None,
            usage: Usage::default(),
        };
        run.child.prompt(Input { source, literal: true, ..task.prompt.into() }).await?;
        Ok(run)
    }
}

impl ChildRun {
    /// Its next public event; `None` once it has settled. Cancel-safe.
    pub async fn next(&mut self) -> Option<Event> {
        while !self.settled {
            let event = self.events.recv().await?;
            self.note(&event);
            if event.is_public() {
                return Some(event);
            }
        }
        None
    }

    fn note(&mut self, event: &Event) {
        let spent = match event {
            Event::MessageEnd { message } => match message.as_ref() {
                Message::Assistant(answer) => {
                    self.last = Some(message.clone());
                    Some(answer.usage)
                }
                Message::ToolResult(result) => result.usage,
                _ => None,
            },
            Event::CompactionEnd { result, .. } => result.as_ref().and_then(|result| result.usage),
            _ => None,
        };
        self.usage += spent.unwrap_or_default();
        self.settled |= matches!(event, Event::AgentSettled { .. });
    }

    /// Waits for its last answer. A failure or an abort is an error.
    pub async fn finish(&mut self) -> Result<Assistant> {
        while self.next().await.is_some() {}
        match self.last.as_deref().and_then(Message::as_assistant) {
            Some(answer) if !answer.failed() && answer.stop_reason != StopReason::ToolUse => Ok(answer.clone()),
            other => Err(anyhow!(other.and_then(|it| it.error_message.clone()).unwrap_or("aborted".into()))),
        }
    }
}

impl Drop for ChildRun {
    fn drop(&mut self) {
        self.child.abort();
        while let Some(event) = self.events.try_recv() {
            self.note(&event);
        }
        self.parent.charge(&self.scope, self.usage, self.child.model().as_deref());
    }
}
