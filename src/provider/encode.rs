//! Writes a request in a model's wire API, encoding each message only once.

use std::{convert::Infallible, sync::Arc};

use anyhow::Result;
use bytes::Bytes;
use serde_json::Value;

use super::{
    Model,
    wire::{self, Plan, Turn, Wire},
};
use crate::{
    chat::{Message, PerMessage, ThinkingLevel, ToolSpec},
    config::Config,
};

/// All that a model is asked.
#[derive(Clone)]
pub struct Request {
    pub model: Arc<Model>,
    pub thinking: ThinkingLevel,
    pub system: String,
    pub tools: Vec<Arc<ToolSpec>>,
    /// As [`super::Repair`] gave them.
    pub messages: Vec<Arc<Message>>,
    pub session_id: String,
    /// A limit on the answer, below the model's own.
    pub max_tokens: Option<u64>,
    /// An estimate of the request's size, by which the answer's limit is kept inside the window.
    pub input_tokens: u64,
}

/// The bytes of a request, in pieces that are shared with the [`Encoder`].
#[derive(Clone, Default)]
pub struct Body(Arc<Vec<Bytes>>);

impl From<Vec<u8>> for Body {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Arc::new(vec![bytes.into()]))
    }
}

impl Body {
    pub fn len(&self) -> usize {
        self.0.iter().map(Bytes::len).sum()
    }

    pub fn to_vec(&self) -> Vec<u8> {
        self.0.concat()
    }

    /// The pieces are joined as they are sent, into writes that are few but never a copy of the whole.
    pub(super) fn upload(&self) -> reqwest::Body {
        const WRITE: usize = 96 << 10;
        let (pieces, mut next) = (self.0.clone(), 0);
        let writes = std::iter::from_fn(move || {
            let (start, mut size) = (next, 0);
            while let Some(piece) = pieces.get(next).filter(|piece| next == start || size + piece.len() <= WRITE) {
                size += piece.len();
                next += 1;
            }
            match &pieces[start..next] {
                [] => None,
                [only] => Some(only.clone()),
                several => Some(Bytes::from(several.concat())),
            }
        });
        reqwest::Body::wrap_stream(futures_util::stream::iter(writes.map(Ok::<_, Infallible>)))
    }
}

/// Keeps the bytes of each message of the last request.
#[derive(Default)]
pub struct Encoder {
    model: Option<Arc<Model>>,
    known: PerMessage<Encoded>,
}

struct Encoded {
    turn: Turn,
    items: Bytes,
    after_results: Bytes,
}

impl Encoder {
    pub fn encode(&mut self, request: &Request, config: &Config) -> Result<Body> {
        let (model, messages) = (&request.model, &request.messages);
        let (wire, plan) = (wire::of(model)?, Plan::new(request, config));
        if self.model.replace(model.clone()).is_none_or(|last| last != *model) {
            self.known = PerMessage::default();
        }
        // The last message may carry a mark for the vendor's cache, and is then encoded for this request alone.
        let mark = wire.cache_mark(&plan).filter(|_| messages.last().is_some_and(|it| it.as_assistant().is_none()));
        let (plain, marked) = messages.split_at(messages.len() - usize::from(mark.is_some()));
        let marked = marked.first().map(|message| Encoded::new(wire, model, message, mark.as_ref()));
        let known = self.known.of(plain, |message| Encoded::new(wire, model, message, None));

        let (mut list, mut after_results) = (List::open(wire, &plan)?, Vec::new());
        for (at, encoded) in known.into_iter().chain(&marked).enumerate() {
            list.add(encoded.turn, encoded.items.clone());
            after_results.push(encoded.after_results.clone());
            if !matches!(messages.get(at + 1).map(AsRef::as_ref), Some(Message::ToolResult(_))) {
                after_results.drain(..).for_each(|items| list.add(Turn::User, items));
            }
        }
        Ok(list.close())
    }
}

impl Encoded {
    fn new(wire: &dyn Wire, model: &Model, message: &Message, mark: Option<&Value>) -> Self {
        let parts = wire.message(model, message, mark);
        let (items, after_results) = (join(&parts.items), join(&parts.after_results));
        Self { turn: parts.turn, items, after_results }
    }
}

/// JSON values with commas between them, in an allocation of just their size.
fn join(items: &[Value]) -> Bytes {
    if items.is_empty() {
        return Bytes::new();
    }
    let mut list = Vec::with_capacity(16 << 10);
    serde_json::to_writer(&mut list, items).expect("a JSON value can be written");
    Bytes::copy_from_slice(&list[1..list.len() - 1])
}

/// A body that is written up to its last field, the list of messages.
struct List<'a> {
    wire: &'a dyn Wire,
    model: &'a Model,
    pieces: Vec<Bytes>,
    /// The turn of the last items; `None` while the list is empty.
    turn: Option<Turn>,
}

impl<'a> List<'a> {
    fn open(wire: &'a dyn Wire, plan: &Plan<'a>) -> Result<Self> {
        let mut head = wire.head(plan);
        let leading = wire.leading(plan);
        let turn = leading.is_some().then_some(Turn::Loose);
        if let Some(fields) = head.as_object_mut() {
            fields.shift_remove(wire.list());
            fields.insert(wire.list().into(), Value::from_iter(leading));
        }
        let mut head = serde_json::to_vec(&head)?;
        head.truncate(head.len() - "]}".len());
        Ok(Self { wire, model: plan.model, pieces: vec![head.into()], turn })
    }

    /// Items of the same turn as the last go into the same message.
    fn add(&mut self, turn: Turn, items: Bytes) {
        if items.is_empty() {
            return;
        }
        let last = self.turn.replace(turn);
        let separator = match last {
            None => "",
            Some(last) if last == turn || last == Turn::Loose => ",",
            Some(_) => "]},",
        };
        self.pieces.push(separator.into());
        if last != Some(turn) && turn != Turn::Loose {
            self.pieces.push(self.wire.opening(self.model, turn).into());
        }
        self.pieces.push(items);
    }

    fn close(mut self) -> Body {
        self.pieces.push(if self.turn.is_some_and(|turn| turn != Turn::Loose) { "]}]}" } else { "]}" }.into());
        Body(Arc::new(self.pieces))
    }
}
