//! Calls into code that the agent does not know, such as a script's function.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use anyhow::{Result, ensure};
use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;

use crate::chat::{Object, Usage};

/// A function of one JSON argument. Dropping the future cancels the call.
#[async_trait]
pub trait Callback: Send + Sync {
    async fn call(&self, payload: Payload, scope: Scope) -> Result<Value>;
}

#[async_trait]
impl<F, Fut> Callback for F
where
    F: Fn(Payload, Scope) -> Fut + Send + Sync,
    Fut: Future<Output = Result<Value>> + Send,
{
    async fn call(&self, payload: Payload, scope: Scope) -> Result<Value> {
        self(payload, scope).await
    }
}

/// Builds a field when it is first read.
pub type Lazy = Arc<dyn Fn() -> Value + Send + Sync>;

/// An argument whose large fields, such as the history, cost nothing until they are read.
#[derive(Clone, Default)]
pub struct Payload {
    pub value: Value,
    /// Further fields of `value`, which is then an object.
    pub lazy: Vec<(&'static str, Lazy)>,
}

impl From<Value> for Payload {
    fn from(value: Value) -> Self {
        Self { value, lazy: Vec::new() }
    }
}

impl Payload {
    pub fn with_lazy(mut self, name: &'static str, build: impl Fn() -> Value + Send + Sync + 'static) -> Self {
        self.lazy.push((name, Arc::new(build)));
        self
    }

    /// Sets a field, whether or not it was lazy.
    pub fn set(&mut self, name: &str, value: Value) {
        self.lazy.retain(|(lazy, _)| *lazy != name);
        self.value[name] = value;
    }

    /// The argument with every field built.
    pub fn into_value(mut self) -> Value {
        let built: Object = self.lazy.iter().map(|(name, build)| (name.to_string(), build())).collect();
        if let Value::Object(fields) = &mut self.value {
            fields.extend(built);
        }
        self.value
    }
}

/// On whose behalf a call runs. Whatever the call asks of the agent in turn carries it along.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// How many calls enclose this one.
    pub depth: u8,
    /// The agent waits for this call, so the call must not wait for the agent to be idle.
    pub awaited: bool,
    /// The child agent that made the call, if one did.
    pub agent: Option<Arc<str>>,
    /// The tool call within which this one runs.
    pub tool_call: Option<Arc<str>>,
    /// Set while a request is only being inspected. It turns true once something was refused for that reason.
    pub preview: Option<Arc<AtomicBool>>,
    /// Where model calls are charged, when the caller will store their cost with its own result.
    pub ledger: Option<Arc<Mutex<Ledger>>>,
    /// The scripts' locks that the enclosing calls hold.
    pub locks: Vec<String>,
}

/// What the model calls within one scope came to.
#[derive(Debug, Default)]
pub struct Ledger {
    pub usage: Usage,
    /// The text of each answer that the length limit cut off.
    pub cut_off: Vec<String>,
}

impl Scope {
    pub const MAX_DEPTH: u8 = 16;

    /// The scope of a call that the agent waits for.
    pub fn awaited() -> Self {
        Self { awaited: true, ..Self::default() }
    }

    /// The scope of a call made from within this one.
    pub fn nested(&self) -> Result<Self> {
        ensure!(self.depth < Self::MAX_DEPTH, "calls are nested more than {} deep", Self::MAX_DEPTH);
        Ok(Self { depth: self.depth + 1, ..self.clone() })
    }

    /// Whether this is a preview in which something was refused, so that the real request may differ.
    pub fn was_refused(&self) -> bool {
        self.preview.as_ref().is_some_and(|refused| refused.load(Ordering::Relaxed))
    }

    /// Fails during a preview, which must change nothing and call no model.
    pub fn refuse_in_preview(&self, what: &str) -> Result<()> {
        let Some(refused) = &self.preview else { return Ok(()) };
        refused.store(true, Ordering::Relaxed);
        anyhow::bail!("{what} is refused while the context is only being previewed")
    }
}
