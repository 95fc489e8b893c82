//! The loop: ask the model, run its calls, deliver what was queued, and go round until nothing is left.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Agent, Deliver, Event, Reason, Work, answer::Answered, claim::Claim, queue::Outgoing};
use crate::{
    chat::{Message, StopReason},
    context::Charge,
    provider::Failure,
    registry::{Dispatch, EventKind, Payload, field},
    session::{Body, Entry},
};

/// One run, from a prompt until the agent settles.
pub(super) struct Run {
    pub claim: Claim,
    /// What the next turn begins with.
    pending: Vec<Outgoing>,
    /// Stored since the last `agent_start`.
    messages: Vec<Arc<Message>>,
    turns: usize,
    /// The next request has its share of steering.
    pub steered: bool,
    /// Requests that have failed in a row.
    pub attempts: u32,
    /// The last request was too long, and history has been compacted for it.
    pub overflowed: bool,
    /// Compaction failed at the threshold, and is not tried before every further request.
    pub gave_up_compacting: bool,
}

impl Agent {
    /// Begins a run with the opening message, or else with those that wait.
    pub(super) fn spawn_run(&self, work: &mut Work) {
        work.running = true;
        let (claim, pending) = (self.claim(work, &self.own.scope), work.queue.opening.take().into_iter().collect());
        let run = Run {
            claim,
            pending,
            messages: vec![],
            turns: 0,
            steered: false,
            attempts: 0,
            overflowed: false,
            gave_up_compacting: false,
        };
        self.world.runtime.spawn(run.drive());
    }

    /// Appends a message to the session, with a record of who is charged for it.
    pub(super) fn store(&self, outgoing: &Outgoing) -> Entry {
        let body = match outgoing.message.as_ref() {
            Message::Custom(custom) => Body::CustomMessage {
                custom_type: custom.custom_type.clone(),
                content: custom.content.clone(),
                display: custom.display,
                details: custom.details.clone(),
            },
            _ => Body::Message { message: outgoing.message.clone() },
        };
        let entry = {
            let mut session = self.session();
            let entry = session.append(body);
            if !outgoing.charges.is_empty() {
                session.append(Charge::entry(entry.id(), &outgoing.charges));
            }
            entry
        };
        self.pass_on_session_notices();
        entry
    }

    /// Stores a message outside a turn, where no hook hears of it.
    pub(super) fn store_now(&self, outgoing: Outgoing) {
        self.store(&outgoing);
        // The user's command has had events of its own.
        if !matches!(*outgoing.message, Message::BashExecution(_)) {
            self.emit(Event::MessageStart { message: outgoing.message.clone() });
            self.emit(Event::MessageEnd { message: outgoing.message });
        }
    }
}

impl Outgoing {
    /// Lets `message_end` hooks replace the message, and charges them for it.
    pub async fn revise(&mut self, hooks: &Dispatch) {
        for handler in hooks.handlers(EventKind::MessageEnd) {
            let given = self.message.clone();
            let event = Payload::default().with_lazy("message", move || json!(given));
            let read = |keys: &mut _| {
                let new = field::<Message>(keys, "message")?;
                let role = std::mem::discriminant(self.message.as_ref());
                ensure!(new.iter().all(|new| std::mem::discriminant(new) == role), "the message must keep its role");
                Ok(new)
            };
            if let Some(Some(mut new)) = hooks.ask(handler, EventKind::MessageEnd, event, read).await {
                new.keep_malformed(&self.message);
                self.charges.extend(Charge::change(&handler.owner, &self.message.text(), &new.text()));
                self.message = Arc::new(new);
            }
        }
    }
}

impl Run {
    pub fn agent(&self) -> &Agent {
        &self.claim.agent
    }

    pub fn is_aborted(&self) -> bool {
        self.claim.cancel.is_cancelled()
    }

    async fn drive(mut self) {
        if !self.open().await {
            return;
        }
        loop {
            self.agent().emit(Event::AgentStart);
            self.claim.hooks().notify(EventKind::AgentStart, || json!({})).await;
            let last = self.turns().await;

            let settings = &self.agent().config().settings;
            let overflow =
                matches!(last.failure, Some(Failure::Overflow)) && settings.compaction.enabled && !self.overflowed;
            let delay = last.failure.as_ref().and_then(|failure| failure.retry_delay(self.attempts + 1, settings));
            self.end(overflow || delay.is_some()).await;
            let again = match delay {
                _ if overflow => self.compact(Reason::Overflow).await,
                Some(delay) => self.wait_to_retry(delay, &last.message).await,
                None if last.failure.is_some() || self.is_aborted() => false,
                None => self.boundary(EventKind::AgentBeforeSettle, || json!({})).await || self.take_next(true),
            };
            // A message that has left its queue is stored, even if an abort came just then.
            if (!again || self.is_aborted()) && self.pending.is_empty() {
                self.end_retries(&last.message);
                break;
            }
            self.overflowed |= overflow;
        }
        self.claim.hooks().notify(EventKind::AgentSettled, || json!({ "aborted": self.is_aborted() })).await;
    }

    /// Works out the messages that the run begins with. False if the user has taken them back meanwhile.
    async fn open(&mut self) -> bool {
        let agent = self.agent().clone();
        self.claim.cancel.run_until_cancelled(agent.ready()).await;
        for result in agent.interrupted_calls() {
            agent.store_now(Outgoing::new(result, Vec::new()));
        }
        agent.record_choice();
        if self.pending.is_empty() && !self.take_next(true) {
            return false;
        }
        self.pending.extend(agent.take_queued(Deliver::NextTurn));
        let (overrides, added) = agent.before_start(&self.pending[0].message, &self.claim.hooks()).await;
        agent.work().overrides = overrides;
        self.pending.extend(added);
        true
    }

    /// Takes turns until one fails or nothing asks for another. Gives the last answer.
    async fn turns(&mut self) -> Answered {
        loop {
            let index = self.turns;
            self.turns += 1;
            self.agent().emit(Event::TurnStart);
            self.claim.hooks().notify(EventKind::TurnStart, || json!({ "turnIndex": index })).await;

            let answered = self.answer().await;
            let (results, wants_answer) = self.run_calls(&answered.message).await;
            let asides = self.agent().work().queue.take_asides();
            asides.into_iter().for_each(|aside| self.agent().store_now(aside));

            let outcome = match answered.message.as_assistant().map(|answer| answer.stop_reason) {
                _ if self.is_aborted() => "aborted",
                Some(StopReason::Error) => "error",
                _ => "completed",
            };
            let fields = || {
                let (message, id) = (&answered.message, answered.entry.id());
                json!({ "turnIndex": index, "message": message, "messageEntryId": id, "toolResults": results, "outcome": outcome })
            };
            let asked = self.boundary(EventKind::TurnEnd, fields).await;
            self.agent().emit(Event::TurnEnd { message: answered.message.clone(), tool_results: results });

            let going_on = wants_answer || asked;
            if outcome != "completed" || self.is_aborted() || !(self.take_next(!going_on) || going_on) {
                return answered;
            }
        }
    }

    /// Moves the steering that is due, or else `or_follow_up`, to the next turn. Whether there was any.
    fn take_next(&mut self, or_follow_up: bool) -> bool {
        if self.is_aborted() {
            return false;
        }
        self.pending = self.agent().take_queued(Deliver::Steer);
        self.steered = !self.pending.is_empty();
        if self.pending.is_empty() && or_follow_up {
            self.pending = self.agent().take_queued(Deliver::FollowUp);
        }
        !self.pending.is_empty()
    }

    /// Adds what the turn begins with, then any steering that has come since, as during a retry's wait or a compaction.
    pub async fn deliver(&mut self) {
        while !self.pending.is_empty() || (!self.steered && self.take_next(false)) {
            for outgoing in std::mem::take(&mut self.pending) {
                self.add(outgoing).await;
            }
        }
    }

    async fn end(&mut self, will_retry: bool) {
        let messages = std::mem::take(&mut self.messages);
        let all = messages.clone();
        let event = || Payload::from(json!({ "willRetry": will_retry })).with_lazy("messages", move || json!(all));
        self.claim.hooks().notify(EventKind::AgentEnd, event).await;
        self.agent().emit(Event::AgentEnd { messages, will_retry });
    }

    /// Adds a whole message to the conversation.
    pub async fn add(&mut self, outgoing: Outgoing) -> Arc<Message> {
        self.begin(outgoing.message.clone()).await;
        self.finish(outgoing).await.0
    }

    pub async fn begin(&self, message: Arc<Message>) {
        self.agent().emit(Event::MessageStart { message: message.clone() });
        self.claim.hooks().notify(EventKind::MessageStart, || json!({ "message": message })).await;
    }

    /// Lets hooks replace a message that has begun, then stores it.
    pub async fn finish(&mut self, mut outgoing: Outgoing) -> (Arc<Message>, Entry) {
        outgoing.revise(&self.claim.hooks()).await;
        let entry = self.agent().store(&outgoing);
        self.agent().emit(Event::MessageEnd { message: outgoing.message.clone() });
        self.messages.push(outgoing.message.clone());
        (outgoing.message, entry)
    }

    /// Lets hooks propose entries to store, and ask for one more request. Whether they asked.
    async fn boundary(&self, kind: EventKind, fields: impl Fn() -> Value) -> bool {
        let hooks = self.claim.hooks();
        let (mut proposed, mut again) = (Vec::<(Value, Body, _)>::new(), false);
        for handler in hooks.handlers(kind) {
            let mut event = Payload::from(fields());
            event.set("entries", proposed.iter().map(|(value, ..)| value.clone()).collect());
            event.set("continue", again.into());
            let author =
                |value: &Value| proposed.iter().find(|(old, ..)| old == value).map_or(&handler.owner, |it| it.2);
            let entry = |value: Value| Ok((value.clone(), self.proposed_entry(&value)?, author(&value)));
            let read = |keys: &mut _| {
                let entries = field::<Vec<Value>>(keys, "entries")?;
                let entries = entries.map(|list| list.into_iter().map(entry).collect::<Result<_>>()).transpose()?;
                Ok((entries, field(keys, "continue")?))
            };
            if let Some((entries, more)) = hooks.ask(handler, kind, event, read).await {
                (proposed, again) = (entries.unwrap_or(proposed), more.unwrap_or(again));
            }
        }
        for (value, body, owner) in proposed {
            match body {
                Body::CustomMessage { .. } => {
                    let message = Message::Custom(Deserialize::deserialize(value).unwrap_or_default());
                    self.agent().store_now(Outgoing::new(message, vec![Charge::whole(owner)]));
                }
                other => drop(self.agent().append(other)),
            }
        }
        again
    }

    fn proposed_entry(&self, value: &Value) -> Result<Body> {
        match Body::deserialize(value)? {
            Body::ContextEdit { target_id, .. } if self.agent().session().get(&target_id).is_none() => {
                bail!("the session has no entry {target_id}")
            }
            body @ (Body::Custom { .. } | Body::CustomMessage { .. } | Body::ContextEdit { .. }) => Ok(body),
            _ => bail!("an entry's type is \"custom\", \"custom_message\" or \"context_edit\""),
        }
    }
}
