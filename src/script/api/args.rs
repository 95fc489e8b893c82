//! A script's values as Rust's types.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::shape::{At, conform};
use crate::{
    registry::{Callback, Payload, Scope},
    script::{Function, Map, Value},
};

/// The arguments of one call, taken from the left.
pub struct Args(std::vec::IntoIter<Value>);

impl Args {
    /// As they came, for the methods of handles.
    pub fn of(values: Vec<Value>) -> Self {
        Self(values.into_iter())
    }

    /// Surplus arguments are dropped, as in Lua itself: `f(text:gsub(...))` passes one more than it seems to.
    pub fn checked(params: &[(&str, &'static str)], mut values: Vec<Value>) -> Result<Self> {
        values.resize(params.len(), Value::Null);
        for ((name, kind), value) in params.iter().zip(&mut values) {
            if !(name.ends_with('?') && value.is_null()) {
                conform(value, kind, At::Root(name.trim_end_matches('?')))?;
            }
        }
        Ok(Self::of(values))
    }

    pub fn take<T: Arg>(&mut self, name: &str) -> Result<T> {
        T::read(self.0.next().unwrap_or_default()).with_context(|| name.trim_end_matches('?').to_owned())
    }
}

pub trait Arg: Sized {
    fn read(value: Value) -> Result<Self>;
}

/// A table of options, whose keys have been checked. Left out, it is empty.
#[derive(Default)]
pub struct Options(pub Map);

impl Options {
    pub fn take<T: Arg>(&mut self, key: &str) -> Result<T> {
        T::read(self.0.remove(key).unwrap_or_default()).with_context(|| format!("\"{key}\""))
    }

    /// The value of an option, or `usual` if it is left out.
    pub fn or<T: Arg>(&mut self, key: &str, usual: T) -> Result<T> {
        Ok(self.take::<Option<T>>(key)?.unwrap_or(usual))
    }

    pub fn data<T: DeserializeOwned>(&mut self, key: &str) -> Result<T> {
        Ok(self.take::<Data<T>>(key)?.0)
    }

    /// For a parameter that is a table, or else just the value of its main key.
    pub fn or_just(key: &str, value: Value) -> Self {
        match value {
            Value::Map(options) => Self(options),
            other => Self(Map::from([(key.to_owned(), other)])),
        }
    }
}

/// Anything that has a JSON form.
pub struct Data<T>(pub T);

/// A string, UTF-8 or not.
pub struct Bytes(pub Vec<u8>);

fn wrong<T>(wanted: &str, value: &Value) -> Result<T> {
    bail!("expected {wanted}, not {}", value.kind())
}

impl Arg for Value {
    fn read(value: Value) -> Result<Self> {
        Ok(value)
    }
}

impl Arg for Json {
    fn read(value: Value) -> Result<Self> {
        value.into_json()
    }
}

impl<T: DeserializeOwned> Arg for Data<T> {
    fn read(value: Value) -> Result<Self> {
        Ok(Self(serde_path_to_error::deserialize(value.into_json()?)?))
    }
}

impl Arg for Options {
    fn read(value: Value) -> Result<Self> {
        match value {
            Value::Null => Ok(Self::default()),
            Value::Map(options) => Ok(Self(options)),
            other => wrong("a table", &other),
        }
    }
}

impl Arg for Bytes {
    fn read(value: Value) -> Result<Self> {
        match value {
            Value::Text(text) => Ok(Self(text.into_bytes())),
            Value::Bytes(bytes) => Ok(Self(bytes)),
            other => wrong("a string", &other),
        }
    }
}

impl Arg for String {
    fn read(value: Value) -> Result<Self> {
        match value {
            Value::Text(text) => Ok(text),
            Value::Bytes(bytes) => Ok(String::from_utf8_lossy(&bytes).into()),
            other => wrong("a string", &other),
        }
    }
}

impl Arg for bool {
    fn read(value: Value) -> Result<Self> {
        if let Value::Bool(flag) = value { Ok(flag) } else { wrong("a boolean", &value) }
    }
}

impl Arg for f64 {
    fn read(value: Value) -> Result<Self> {
        match value {
            Value::Int(number) => Ok(number as f64),
            Value::Float(number) if number.is_nan() => bail!("it is NaN"),
            Value::Float(number) => Ok(number),
            other => wrong("a number", &other),
        }
    }
}

/// A fraction is rounded down.
impl Arg for usize {
    fn read(value: Value) -> Result<Self> {
        let number = f64::read(value)?;
        ensure!(number >= 0.0, "it cannot be negative");
        Ok(number as usize)
    }
}

/// Milliseconds.
impl Arg for Duration {
    fn read(value: Value) -> Result<Self> {
        // Adding a longer one to the clock could overflow it.
        const YEAR: f64 = 365.0 * 86400.0;
        Ok(Self::from_secs_f64((f64::read(value)? / 1000.0).clamp(0.0, YEAR)))
    }
}

impl Arg for Function {
    fn read(value: Value) -> Result<Self> {
        if let Value::Function(function) = value { Ok(function) } else { wrong("a function", &value) }
    }
}

impl<T: Arg> Arg for Option<T> {
    fn read(value: Value) -> Result<Self> {
        (!value.is_null()).then(|| T::read(value)).transpose()
    }
}

/// Left out, it is empty; one item may stand alone.
impl<T: Arg> Arg for Vec<T> {
    fn read(value: Value) -> Result<Self> {
        match value {
            Value::Null => Ok(Vec::new()),
            Value::List(items) => items.into_iter().map(T::read).collect(),
            one => Ok(vec![T::read(one)?]),
        }
    }
}

/// What `function` returned, as a `kind`. `false`, as from `return wanted and result`, counts as nothing.
pub fn returned(function: &Function, mut result: Value, kind: &'static str) -> Result<Value> {
    if matches!(result, Value::Null | Value::Bool(false)) {
        return Ok(Value::Null);
    }
    conform(&mut result, kind, At::Root("the result")).with_context(|| function.origin().to_owned())?;
    Ok(result)
}

/// A callback that gives null or a `kind`.
pub fn callback(function: Function, kind: &'static str) -> Arc<dyn Callback> {
    Arc::new(move |payload: Payload, scope: Scope| {
        let function = function.clone();
        async move { returned(&function, function.call(vec![payload.into()], scope).await?, kind)?.into_json() }
    })
}

/// A callback whose result is of no interest.
pub fn procedure(function: Function) -> Arc<dyn Callback> {
    Arc::new(move |payload: Payload, scope: Scope| {
        let function = function.clone();
        async move { function.call(vec![payload.into()], scope).await.map(|_| Json::Null) }
    })
}
