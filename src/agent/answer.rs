//! One request and its answer, and the wait before another attempt.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{Agent, Event, Reason, queue::Outgoing, run::Run};
use crate::{
    chat::{Assistant, Message, Object, StopReason, now_ms},
    context::{Assembly, cut::Budget},
    provider::{Call, Failure, Outcome, Progress},
    registry::{Dispatch, EventKind, field},
    session::Entry,
};

/// An answer as it was stored, good or not.
pub(super) struct Answered {
    pub message: Arc<Message>,
    pub entry: Entry,
    pub failure: Option<Failure>,
}

impl Run {
    pub async fn answer(&mut self) -> Answered {
        let assembly = self.assemble_within_window().await;
        let model = self.agent().model();
        let blank = Assistant {
            api: model.as_ref().map(|model| model.api.clone()).unwrap_or_default(),
            provider: model.as_ref().map(|model| model.provider.clone()).unwrap_or_default(),
            model: model.map(|model| model.id.clone()).unwrap_or_default(),
            stop_reason: StopReason::Pending,
            timestamp: now_ms(),
            ..Assistant::default()
        };
        self.begin(Arc::new(Message::Assistant(blank.clone()))).await;
        let unsent = |stop_reason, error: String, failure| Outcome {
            message: Assistant { stop_reason, error_message: Some(error), ..blank },
            failure: Some(failure),
        };
        let Outcome { message, failure } = match assembly {
            _ if self.is_aborted() => unsent(StopReason::Aborted, "Aborted".into(), Failure::Cancelled),
            Ok(assembly) => self.agent().send(assembly, &self.claim.hooks()).await,
            Err(error) => unsent(StopReason::Error, format!("{error:#}"), Failure::Fatal),
        };
        let (message, entry) = self.finish(Outgoing::new(Message::Assistant(message), Vec::new())).await;
        if failure.is_none() {
            (self.overflowed, self.steered) = (false, false);
            self.end_retries(&message);
        }
        Answered { message, entry, failure }
    }

    /// The next request, with the messages that are due, and after compaction if it would not leave the reserve free.
    async fn assemble_within_window(&mut self) -> Result<Assembly> {
        let agent = self.agent().clone();
        let overrides = agent.work().overrides.clone();
        self.deliver().await;
        let assembly = agent.assemble(self.claim.hooks(), overrides.clone(), &[]).await?;
        if !self.gave_up_compacting && agent.compaction_is_due(&assembly) && self.compact(Reason::Threshold).await {
            self.deliver().await;
            return agent.assemble(self.claim.hooks(), overrides, &[]).await;
        }
        Ok(assembly)
    }

    /// Whether to try again: the wait may be aborted.
    pub async fn wait_to_retry(&mut self, delay: Duration, failed: &Message) -> bool {
        let stop = self.claim.cancel.child_token();
        self.agent().work().retry = stop.clone();
        self.attempts += 1;
        self.agent().emit(Event::AutoRetryStart {
            attempt: self.attempts,
            max_attempts: self.agent().config().settings.retry.max_retries,
            delay_ms: delay.as_millis() as u64,
            error_message: error_of(failed).unwrap_or_default(),
        });
        stop.run_until_cancelled(tokio::time::sleep(delay)).await.is_some()
    }

    /// If there were retries, says that they ended with `last`.
    pub fn end_retries(&mut self, last: &Message) {
        let attempt = std::mem::take(&mut self.attempts);
        if attempt > 0 {
            let final_error = error_of(last);
            self.agent().emit(Event::AutoRetryEnd { success: final_error.is_none(), attempt, final_error });
        }
    }
}

fn error_of(message: &Message) -> Option<String> {
    message.as_assistant()?.error_message.clone()
}

impl Agent {
    pub(super) fn compaction_is_due(&self, assembly: &Assembly) -> bool {
        Budget::compact_at(&self.config().settings, &assembly.request.model)
            .is_some_and(|at| assembly.usage.tokens > at)
    }

    async fn send(&self, mut assembly: Assembly, hooks: &Dispatch) -> Outcome {
        self.own.assembler.commit(&mut assembly, &mut self.session());
        self.pass_on_session_notices();
        let (models, Assembly { request, body, .. }) = (self.models(), assembly);
        let hears = |event| !hooks.handlers(event).is_empty();
        let call = Call {
            request: &request,
            body,
            headers: header_changes(hooks, || models.headers(&request)).await,
            cancel: hooks.cancel.clone(),
            scope: hooks.scope.clone(),
            raw_events: hears(EventKind::ProviderStreamEvent),
        };

        // Hooks hear of the stream beside it, so that a slow one holds up neither the stream nor the screen.
        let (tell, mut told) = mpsc::unbounded_channel::<(EventKind, Value)>();
        let (hears_updates, hears_responses) =
            (hears(EventKind::MessageUpdate), hears(EventKind::AfterProviderResponse));
        let model = &request.model;
        let mut on_progress = move |progress| match progress {
            Progress::Delta(delta, usage) => {
                if hears_updates {
                    tell.send((EventKind::MessageUpdate, json!({ "assistantMessageEvent": delta, "usage": usage })))
                        .ok();
                }
                self.emit(Event::MessageUpdate { usage, delta });
            }
            Progress::Response { status, headers } if hears_responses => {
                let fields = json!({ "status": status, "headers": object(headers) });
                tell.send((EventKind::AfterProviderResponse, fields)).ok();
            }
            Progress::Response { .. } => {}
            Progress::Raw(data) => {
                let fields = json!({ "provider": model.provider, "api": model.api, "model": model.id, "data": data });
                tell.send((EventKind::ProviderStreamEvent, fields)).ok();
            }
        };
        let stream = async move { models.send(self.http(), call, &mut on_progress).await };
        let listen = hooks.cancel.run_until_cancelled(async {
            while let Some((event, fields)) = told.recv().await {
                hooks.notify(event, || fields).await;
            }
        });
        tokio::join!(stream, listen).0
    }
}

fn object(headers: Vec<(String, String)>) -> Object {
    headers.into_iter().map(|(name, value)| (name, value.into())).collect()
}

/// What `before_provider_headers` hooks set, or with `None` remove.
async fn header_changes(hooks: &Dispatch, usual: impl Fn() -> Vec<(String, String)>) -> Vec<(String, Option<String>)> {
    let mut changes: Vec<(String, Option<String>)> = Vec::new();
    for handler in hooks.handlers(EventKind::BeforeProviderHeaders) {
        let mut headers = object(usual());
        headers.extend(changes.iter().map(|(name, value)| (name.clone(), json!(value))));
        let (event, read) = (json!({ "headers": headers }), |keys: &mut _| field::<Object>(keys, "headers"));
        let returned = hooks.ask(handler, EventKind::BeforeProviderHeaders, event.into(), read).await.flatten();
        changes.extend(returned.into_iter().flatten().map(|(name, value)| match value {
            Value::Null | Value::Bool(false) => (name, None),
            Value::String(text) => (name, Some(text)),
            other => (name, Some(other.to_string())),
        }));
    }
    changes
}
