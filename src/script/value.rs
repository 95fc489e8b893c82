//! The one type of value that passes between the host and a script of either language.

use std::{collections::BTreeMap, fmt};

use anyhow::{Result, bail, ensure};
use serde_json::Value as Json;

use super::{Function, Native, Script};
use crate::registry::{Lazy, Payload};

/// Sorted by key, since a Lua table's order differs from run to run and a request must not.
pub type Map = BTreeMap<String, Value>;

/// JSON, bytes and functions. A handle, such as a timer, is a map of [`Native`]s.
#[derive(Clone, Default)]
pub enum Value {
    /// `nil` or `()`. A map from Lua has such a field only where the script wrote `pi.null`.
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    /// A Lua string that is not UTF-8, or a Rhai blob.
    Bytes(Vec<u8>),
    List(Vec<Value>),
    /// Also Lua's `{}`, unless that table came from a list.
    Map(Map),
    Function(Function),
    Native(Native),
    /// A map's field that is built when the script first reads it. None comes back from a script.
    Lazy(Lazy),
}

impl Value {
    pub fn map<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        Self::Map(fields.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
    }

    /// Text if the bytes are UTF-8.
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        String::from_utf8(bytes).map_or_else(|error| Self::Bytes(error.into_bytes()), Self::Text)
    }

    /// An integer if it has no fraction, and is small enough for a float to hold exactly.
    pub(super) fn number(number: f64) -> Self {
        let is_whole = number.fract() == 0.0 && number.abs() <= 2f64.powi(f64::MANTISSA_DIGITS as i32);
        if is_whole { Self::Int(number as i64) } else { Self::Float(number) }
    }

    /// On one line if that is short.
    pub(super) fn show(&self) -> String {
        Some(format!("{self:?}")).filter(|line| line.len() <= 80).unwrap_or_else(|| format!("{self:#?}"))
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// What it is, for messages: "a string".
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "nothing",
            Self::Bool(_) => "a boolean",
            Self::Int(_) | Self::Float(_) => "a number",
            Self::Text(_) | Self::Bytes(_) => "a string",
            Self::List(_) => "a list",
            Self::Map(_) | Self::Lazy(_) => "a table",
            Self::Function(_) | Self::Native(_) => "a function",
        }
    }

    /// Bytes are decoded lossily. Functions, infinity and NaN are errors.
    pub fn into_json(self) -> Result<Json> {
        Ok(match self {
            Self::Null => Json::Null,
            Self::Bool(flag) => flag.into(),
            Self::Int(number) => number.into(),
            Self::Float(number) if number.is_finite() => number.into(),
            Self::Float(number) => bail!("JSON has no number {number}"),
            Self::Text(text) => text.into(),
            Self::Bytes(bytes) => String::from_utf8_lossy(&bytes).into(),
            Self::List(items) => items.into_iter().map(Self::into_json).collect::<Result<_>>()?,
            Self::Map(fields) => {
                let fields = fields.into_iter().map(|(key, value)| Ok((key, value.into_json()?)));
                Json::Object(fields.collect::<Result<_>>()?)
            }
            Self::Function(_) | Self::Native(_) => bail!("a function is not data"),
            Self::Lazy(build) => build(),
        })
    }
}

/// Bounds a value as it leaves a script. One that shares its parts can be small there, and vast once copied.
pub(super) struct Budget<'a> {
    script: &'a Script,
    spent: usize,
}

impl<'a> Budget<'a> {
    /// A deeper value could not be read back from a session or a store.
    const MAX_DEPTH: usize = 100;

    pub fn new(script: &'a Script) -> Self {
        Self { script, spent: 0 }
    }

    /// Counts one value, with the bytes of its text.
    pub fn spend(&mut self, depth: usize, bytes: usize) -> Result<()> {
        ensure!(depth <= Self::MAX_DEPTH, "the value contains itself, or is nested more than {} deep", Self::MAX_DEPTH);
        self.spent += size_of::<Value>() + bytes;
        if self.spent > self.script.meter.memory { Err(self.script.meter.out_of_memory()) } else { Ok(()) }
    }
}

/// As `/lua` shows it.
impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(flag) => flag.fmt(f),
            Self::Int(number) => number.fmt(f),
            Self::Float(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
            Self::Bytes(bytes) => write!(f, "\"{}\"", bytes.escape_ascii()),
            Self::List(items) => items.fmt(f),
            Self::Map(fields) => fields.fmt(f),
            Self::Function(_) | Self::Native(_) => f.write_str("function"),
            Self::Lazy(build) => Self::from(build()).fmt(f),
        }
    }
}

impl From<Json> for Value {
    fn from(json: Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => Self::Bool(flag),
            Json::Number(number) => {
                number.as_i64().map_or_else(|| Self::Float(number.as_f64().unwrap_or_default()), Self::Int)
            }
            Json::String(text) => Self::Text(text),
            Json::Array(items) => items.into(),
            Json::Object(fields) => Self::Map(fields.into_iter().map(|(key, value)| (key, value.into())).collect()),
        }
    }
}

impl From<Payload> for Value {
    fn from(payload: Payload) -> Self {
        let mut value = Self::from(payload.value);
        if value.is_null() && !payload.lazy.is_empty() {
            value = Self::Map(Map::new());
        }
        if let Self::Map(fields) = &mut value {
            fields.extend(payload.lazy.into_iter().map(|(name, build)| (name.to_owned(), Self::Lazy(build))));
        }
        value
    }
}

impl From<()> for Value {
    fn from((): ()) -> Self {
        Self::Null
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<Native> for Value {
    fn from(native: Native) -> Self {
        Self::Native(native)
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(option: Option<T>) -> Self {
        option.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}
