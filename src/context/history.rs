//! The messages of a request: the session's, as `context` hooks leave them.

use std::{collections::HashMap, sync::Arc};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Charge, Edits, Section};
use crate::{
    chat::{Content, Message, Owner},
    registry::{Dispatch, EventKind, Payload, field},
    session::{self, Entry, Item},
};

/// One message on its way to the model.
#[derive(Clone)]
pub struct Line {
    pub message: Arc<Message>,
    pub origin: Origin,
    /// What hooks did to it that the session does not record.
    pub charges: Vec<Charge>,
}

#[derive(Clone)]
pub enum Origin {
    Stored(Entry),
    /// A message that only this request has, with its section's id.
    Added(Arc<str>),
}

impl Line {
    pub fn added(id: &str, message: Arc<Message>, charges: Vec<Charge>) -> Self {
        Self { message, origin: Origin::Added(id.into()), charges }
    }

    /// The id that scripts see on the message: its entry's, or else its section's.
    pub(super) fn key(&self) -> &str {
        match &self.origin {
            Origin::Stored(entry) => entry.id(),
            Origin::Added(id) => id,
        }
    }

    pub(super) fn section_id(&self) -> String {
        match &self.origin {
            Origin::Stored(entry) => format!("message:{}", entry.id()),
            Origin::Added(id) => id.to_string(),
        }
    }

    fn to_value(&self) -> Value {
        let mut value = json!(self.message);
        value["id"] = self.key().into();
        value
    }
}

#[derive(Default)]
pub struct History {
    pub lines: Vec<Line>,
    /// What is not sent after all, and why.
    pub left_out: Vec<(Line, String)>,
}

impl History {
    pub async fn build(items: &[Item], unsent: &[Line], hooks: &Dispatch, edits: &Edits) -> Self {
        session::load_all(items);
        let stored = items.iter().filter_map(|item| {
            Some(Line { message: item.message()?, origin: Origin::Stored(item.entry.clone()), charges: Vec::new() })
        });
        let mut history = Self { lines: stored.chain(unsent.iter().cloned()).collect(), left_out: Vec::new() };
        for handler in hooks.handlers(EventKind::Context) {
            let given = Arc::new(std::mem::take(&mut history.lines));
            let shared = given.clone();
            let event = Payload::default().with_lazy("messages", move || shared.iter().map(Line::to_value).collect());
            let read = |keys: &mut _| {
                field(keys, "messages")?.map(|list| Self::filtered(&given, list, &handler.owner, edits)).transpose()
            };
            match hooks.ask(handler, EventKind::Context, event, read).await.flatten() {
                Some(mut next) => {
                    history.lines = next.lines;
                    history.left_out.append(&mut next.left_out);
                }
                None => history.lines = Arc::unwrap_or_clone(given),
            }
        }
        history
    }

    /// Matches what a handler returned with what it was given. An unchanged message keeps its identity, and with
    /// that its encoded bytes.
    fn filtered(given: &[Line], returned: Vec<Value>, by: &Owner, edits: &Edits) -> Result<Self> {
        let mut unused: HashMap<&str, &Line> = given.iter().map(|line| (line.key(), line)).collect();
        let (mut history, mut added) = (Self::default(), 0);
        for (index, value) in returned.iter().enumerate() {
            let known = value["id"].as_str().and_then(|id| unused.remove(id));
            if let Some(line) = known.filter(|line| alike(&line.to_value(), value)) {
                history.lines.push(line.clone());
                continue;
            }
            let message = Message::deserialize(value).with_context(|| format!("message {}", index + 1))?;
            ensure!(message != Message::Unknown, "message {} has the unknown role {}", index + 1, value["role"]);
            match known {
                Some(line) => {
                    let mut charges = line.charges.clone();
                    charges.extend(Charge::change(by, &describe(&line.message), &describe(&message)));
                    let is_off = edits.off(&Section::script_id(by, &line.section_id())).is_some();
                    let message = if is_off { line.message.clone() } else { Arc::new(message) };
                    history.lines.push(Line { message, origin: line.origin.clone(), charges });
                }
                None => {
                    added += 1;
                    let id = Section::script_id(by, &format!("message{added}"));
                    let line = Line::added(&id, Arc::new(message), vec![Charge::whole(by)]);
                    match edits.off(&id) {
                        Some(why) => history.left_out.push((line, why.into())),
                        None => history.lines.push(line),
                    }
                }
            }
        }
        let dropped = given.iter().filter(|line| unused.contains_key(line.key()));
        history.left_out.extend(dropped.map(|line| (line.clone(), format!("left out by {}", by.name()))));
        Ok(history)
    }
}

/// Equal but for what a trip through a script loses: nulls, the kind of an empty table, the kind of a number.
fn alike(a: &Value, b: &Value) -> bool {
    let empty = |value: &Value| *value == json!([]) || *value == json!({});
    match (a, b) {
        (Value::Object(x), Value::Object(y)) => {
            x.iter().all(|(key, value)| alike(value, &b[key]))
                && y.iter().all(|(key, value)| value.is_null() || x.contains_key(key))
        }
        (Value::Array(x), Value::Array(y)) => x.len() == y.len() && x.iter().zip(y).all(|(a, b)| alike(a, b)),
        (Value::Number(x), Value::Number(y)) => x.as_f64() == y.as_f64(),
        _ => a == b || (empty(a) && empty(b)),
    }
}

/// All that a message tells the model, as text.
pub(super) fn describe(message: &Message) -> String {
    let sent = message.for_model();
    let blocks = sent.as_deref().unwrap_or(message).content().iter().filter_map(|block| match block {
        Content::Text { text, .. } => Some(text.clone()),
        Content::Thinking { thinking, .. } => Some(format!("[thinking] {thinking}")),
        Content::ToolCall(call) => Some(format!("{} {}", call.name, call.arguments)),
        Content::Image(image) => Some(format!("[{}]", image.mime_type)),
        Content::Unknown => None,
    });
    blocks.collect::<Vec<_>>().join("\n")
}
