//! The one path from a session to the bytes of a request.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use parking_lot::Mutex;
use serde_json::Value;

use super::{
    Edits, Gauge, Line, Override, Prompt, Section, Usage,
    charge::added_values,
    gauge::Anchor,
    history::History,
    sent::Sent,
    sources::{Source, Sources},
};
use crate::{
    chat::ThinkingLevel,
    config::Config,
    provider::{Body, Encoder, Model, Repair, Request},
    registry::{Dispatch, EventKind, Payload, Tool, field},
    session::Session,
};

/// What the system prompt and the tools are made from.
pub struct Ingredients {
    pub config: Arc<Config>,
    pub sources: Arc<Sources>,
    pub hooks: Dispatch,
    /// The active tools, including those that an edit switches off.
    pub tools: Vec<Tool>,
    pub cwd: PathBuf,
    pub edits: Edits,
    pub overrides: Vec<Override>,
    /// A child agent's own instructions.
    pub brief: Option<Source>,
}

/// A request, with where each part of it came from.
pub struct Assembly {
    pub prompt: Prompt,
    pub request: Request,
    pub body: Body,
    pub usage: Usage,
    pub(super) history: History,
    /// For each message of the request: its place in the history, unless repair made it up, and its estimate.
    pub(super) messages: Vec<(Option<usize>, u64)>,
    /// What `before_provider_request` hooks put into the body.
    pub(super) payload_changes: Vec<Section>,
}

/// Keeps what earlier requests worked out. No lock is held while a hook runs.
#[derive(Default)]
pub struct Assembler {
    wire: Mutex<(Repair, Encoder)>,
    pub gauge: Mutex<Gauge>,
    pub(super) sent: Mutex<Option<Sent>>,
}

impl Assembler {
    /// Builds the next request. `unsent` are messages that the session does not have yet.
    pub async fn assemble(
        &self,
        from: &Ingredients,
        session: &Mutex<Session>,
        unsent: &[Line],
        (model, thinking): (Arc<Model>, ThinkingLevel),
    ) -> Result<Assembly> {
        let prompt = Prompt::build(from).await;
        let (items, anchor, session_id) = {
            let session = session.lock();
            (session.context().to_vec(), Anchor::of(session.branch(), &model), session.id().to_owned())
        };
        let history = History::build(&items, unsent, &from.hooks, &from.edits).await;

        let stored: Vec<_> = history.lines.iter().map(|line| line.message.clone()).collect();
        let model = model.as_allowed(&stored);
        let repaired = self.wire.lock().0.run(&model, from.config.settings.images.block_images, &stored);
        let (sources, messages): (Vec<_>, Vec<_>) = repaired.into_iter().map(|it| (it.source, it.message)).unzip();
        let anchor = anchor.and_then(|anchor| {
            let is_anchor =
                |source: &Option<usize>| source.is_some_and(|at| history.lines[at].key() == anchor.entry.id());
            Some((sources.iter().rposition(is_anchor)?, anchor))
        });
        let (sizes, input_tokens) = {
            let mut gauge = self.gauge.lock();
            let sizes = gauge.of_messages(&messages);
            let total = gauge.total(prompt.tokens(), &sizes, anchor);
            (sizes, total)
        };

        let usage = Usage::new(input_tokens, &model);
        let (system, tools) = (prompt.system(), prompt.tools.clone());
        let request = Request { model, thinking, system, tools, messages, session_id, max_tokens: None, input_tokens };
        let body = self.wire.lock().1.encode(&request, &from.config)?;
        let (body, payload_changes) = rewrite_body(body, &from.hooks, &from.edits).await;
        let messages = sources.into_iter().zip(sizes).collect();
        Ok(Assembly { prompt, request, body, usage, history, messages, payload_changes })
    }

    /// Forgets the conversation, when another takes its place.
    pub fn reset(&self) {
        *self.wire.lock() = Default::default();
        *self.gauge.lock() = Gauge::default();
        *self.sent.lock() = None;
    }
}

/// Runs the `before_provider_request` hooks. The body is parsed only for one that reads it.
async fn rewrite_body(mut body: Body, hooks: &Dispatch, edits: &Edits) -> (Body, Vec<Section>) {
    let parse = |body: &Body| serde_json::from_slice::<Value>(&body.to_vec()).unwrap_or_default();
    let mut changes = Vec::new();
    for handler in hooks.handlers(EventKind::BeforeProviderRequest) {
        let given = body.clone();
        let event = Payload::default().with_lazy("payload", move || parse(&given));
        let read = |keys: &mut _| field::<Value>(keys, "payload");
        let Some(Some(payload)) = hooks.ask(handler, EventKind::BeforeProviderRequest, event, read).await else {
            continue;
        };
        let mut change = Section::change(&handler.owner, "payload", added_values(&parse(&body), &payload));
        edits.switch(&mut change);
        if change.enabled {
            body = Body::from(payload.to_string().into_bytes());
        }
        changes.push(change);
    }
    (body, changes)
}
