//! One node of the tree, parsed only when something asks what it says.

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use serde::{Deserialize, Serialize, Serializer, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    Body, Kind, json,
    store::{Place, Store},
};
use crate::chat::Message;

/// Cheap to clone, and usable without its session. It serialises as it is stored, unknown fields included.
#[derive(Clone)]
pub struct Entry(Arc<Record>);

struct Record {
    id: Arc<str>,
    parent: Option<Arc<str>>,
    kind: Kind,
    source: Source,
    body: OnceLock<Box<Body>>,
    /// The message that it holds or stands for; for a context edit, the edited message.
    message: OnceLock<Option<Arc<Message>>>,
}

enum Source {
    Stored(Arc<Store>, Place),
    /// Made by this process, so the body is known.
    Made {
        timestamp: i64,
    },
}

impl Entry {
    fn with(id: Arc<str>, parent: Option<Arc<str>>, kind: Kind, source: Source, body: OnceLock<Box<Body>>) -> Self {
        Self(Arc::new(Record { id, parent, kind, source, body, message: OnceLock::new() }))
    }

    pub(super) fn stored(id: Arc<str>, parent: Option<Arc<str>>, kind: Kind, store: Arc<Store>, place: Place) -> Self {
        Self::with(id, parent, kind, Source::Stored(store, place), OnceLock::new())
    }

    pub(super) fn made(id: Arc<str>, parent: Option<Arc<str>>, timestamp: i64, body: Body) -> Self {
        Self::with(id, parent, body.kind(), Source::Made { timestamp }, Box::new(body).into())
    }

    /// Holds the place of an entry that was lost, so that its children keep their history.
    pub(super) fn stand_in(id: Arc<str>, parent: Option<Arc<str>>, timestamp: i64) -> Self {
        Self::made(id, parent, timestamp, Body::Custom { custom_type: "lost-entry".into(), data: Value::Null })
    }

    pub(super) fn with_parent(&self, parent: Option<Arc<str>>) -> Self {
        Self::made(self.0.id.clone(), parent, self.timestamp(), self.peek())
    }

    pub fn id(&self) -> &str {
        &self.0.id
    }

    pub(super) fn shared_id(&self) -> &Arc<str> {
        &self.0.id
    }

    pub fn parent_id(&self) -> Option<&str> {
        self.0.parent.as_deref()
    }

    pub fn kind(&self) -> Kind {
        self.0.kind
    }

    /// Milliseconds since the epoch. It costs a read of the line.
    pub fn timestamp(&self) -> i64 {
        #[derive(Deserialize)]
        struct Stored {
            #[serde(default)]
            timestamp: Value,
        }
        match self.0.source {
            Source::Made { timestamp } => timestamp,
            Source::Stored(..) => {
                self.read::<Stored>().and_then(|stored| stored.timestamp.as_str().map(json::from_iso)).unwrap_or(0)
            }
        }
    }

    /// Parses the entry and keeps the result.
    pub fn body(&self) -> &Body {
        self.0.body.get_or_init(|| Box::new(self.peek()))
    }

    /// As [`Self::body`], but keeps nothing: for a pass over a long history.
    pub fn peek(&self) -> Body {
        match (self.0.body.get(), self.0.message.get()) {
            (Some(body), _) => (**body).clone(),
            (_, Some(Some(message))) if self.holds_message() => Body::Message { message: message.clone() },
            _ => self.parse(),
        }
    }

    /// The same `Arc` each time. Custom messages, compactions and branch summaries have one too.
    pub fn message(&self) -> Option<Arc<Message>> {
        self.kind().ne(&Kind::ContextEdit).then(|| self.keep_message(|| self.peek_message())).flatten()
    }

    /// As [`Self::message`], but keeps nothing.
    pub fn peek_message(&self) -> Option<Arc<Message>> {
        match self.0.message.get() {
            Some(kept) if self.kind() != Kind::ContextEdit => kept.clone(),
            _ => self.peek().message(|| self.timestamp()),
        }
    }

    pub(super) fn keep_message(&self, make: impl FnOnce() -> Option<Arc<Message>>) -> Option<Arc<Message>> {
        self.0.message.get_or_init(make).clone()
    }

    pub(super) fn kept_message(&self) -> Option<&Option<Arc<Message>>> {
        self.0.message.get()
    }

    /// Whether [`Self::peek`] would have to go to the file.
    pub(super) fn is_unread(&self) -> bool {
        self.0.body.get().is_none() && self.0.message.get().is_none()
    }

    pub fn holds_message(&self) -> bool {
        matches!(self.kind(), Kind::User | Kind::Assistant | Kind::ToolResult | Kind::System | Kind::BashExecution)
    }

    fn parse(&self) -> Body {
        // Knowing the role spares serde from buffering the whole line twice in search of its tags.
        let direct = match self.kind() {
            Kind::User => self.read_message(Message::User),
            Kind::Assistant => self.read_message(Message::Assistant),
            Kind::ToolResult => self.read_message(Message::ToolResult),
            _ => None,
        };
        let body = direct.map(Body::from).or_else(|| salvage(self.read_value()?));
        body.unwrap_or_else(|| {
            self.note_damage();
            Body::Unknown
        })
    }

    fn read_message<T: DeserializeOwned>(&self, wrap: fn(T) -> Message) -> Option<Message> {
        #[derive(Deserialize)]
        struct Stored<T> {
            id: String,
            message: T,
        }
        self.read::<Stored<T>>().filter(|stored| stored.id == self.id()).map(|stored| wrap(stored.message))
    }

    /// The id is compared because the file may have been rewritten since it was indexed.
    fn read_value(&self) -> Option<Value> {
        self.read::<Value>().filter(|value| value["id"] == self.id())
    }

    /// Some fields of the line.
    pub(super) fn read<T: DeserializeOwned>(&self) -> Option<T> {
        json::parse(&self.raw()).ok()
    }

    fn note_damage(&self) {
        if let Source::Stored(store, place) = &self.0.source {
            store.note_damage(place.number);
        }
    }

    fn raw(&self) -> Vec<u8> {
        let timestamp = match &self.0.source {
            Source::Stored(store, place) => return store.line(*place),
            Source::Made { timestamp } => json::iso(*timestamp),
        };
        // The links go straight after the type, where the index looks for them.
        let mut line = json::line(self.body());
        let after_type = line.iter().position(|byte| *byte == b',').unwrap_or(line.len() - 1);
        let links =
            format!(r#","id":{},"parentId":{},"timestamp":"{timestamp}""#, json!(self.id()), json!(self.parent_id()));
        line.splice(after_type..after_type, links.bytes());
        line
    }

    /// Its line for a file, with the newline. A damaged one gives a stand-in, so that a copy is whole.
    pub(super) fn line(&self) -> Vec<u8> {
        #[derive(Deserialize)]
        struct Stored {
            id: String,
        }
        let mut line = self.raw();
        if matches!(self.0.source, Source::Stored(..))
            && !json::parse::<Stored>(&line).is_ok_and(|stored| stored.id == self.id())
        {
            self.note_damage();
            line = Self::stand_in(self.0.id.clone(), self.0.parent.clone(), 0).raw();
        }
        line.truncate(line.trim_ascii_end().len());
        line.push(b'\n');
        line
    }
}

/// Parses an entry, doing without any optional field that has a value we do not expect.
fn salvage(mut entry: Value) -> Option<Body> {
    if let Ok(body) = Body::deserialize(&entry) {
        return Some(body);
    }
    if let Some(message) = entry.get_mut("message").and_then(Value::as_object_mut) {
        let role = message.get("role").cloned();
        message
            .retain(|key, value| key == "content" || Message::deserialize(json!({ "role": role, key: value })).is_ok());
    } else if entry["type"] == "thinking_level_change" {
        return Some(Body::Unknown);
    } else {
        entry.as_object_mut()?.retain(|key, _| !matches!(&**key, "usage" | "tokensBefore" | "fromHook" | "display"));
    }
    Body::deserialize(&entry).ok()
}

impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // What is nested too deeply to parse still has a place in the tree.
        let stand_in = || Self::stand_in(self.0.id.clone(), self.0.parent.clone(), 0).read();
        self.read_value().or_else(stand_in).serialize(serializer)
    }
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?} {}", self.kind(), self.id())
    }
}
