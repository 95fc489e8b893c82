//! Calling the handlers of an event.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{Callback, EventKind, Owned, Payload, Registry, Scope};
use crate::chat::{Object, Owner};

/// After an abort, handlers still hear that the run ended, but none may hold it up for longer than this.
const GRACE: Duration = Duration::from_millis(100);

pub type Handler = Owned<Arc<dyn Callback>>;

/// Told of each failure: whose it is, in which event, and what it was.
pub type Report = Arc<dyn Fn(&Owner, &str, &anyhow::Error) + Send + Sync>;

/// The hooks of one registry, called on behalf of one scope.
#[derive(Clone)]
pub struct Dispatch {
    pub registry: Arc<Registry>,
    pub scope: Scope,
    pub cancel: CancellationToken,
    pub report: Report,
}

impl EventKind {
    /// The script whose handler does the agent's own work in this event.
    pub fn default_script(self) -> Option<&'static str> {
        match self {
            Self::Assemble => Some("context"),
            Self::SessionBeforeCompact | Self::SessionBeforeTree => Some("compaction"),
            _ => None,
        }
    }

    pub fn is_default_script(self, owner: &Owner) -> bool {
        self.default_script() == Some(owner.name())
    }

    fn concerns_tools(self) -> bool {
        use EventKind::*;
        matches!(self, ToolExecutionStart | ToolCall | ToolExecutionUpdate | ToolResult | ToolExecutionEnd)
    }
}

impl Dispatch {
    /// In order of loading, after the default script's. A child agent has only the default script and the tool hooks.
    pub fn handlers(&self, event: EventKind) -> Vec<&Handler> {
        let heard = |handler: &&Handler| {
            self.scope.agent.is_none() || event.concerns_tools() || event.is_default_script(&handler.owner)
        };
        let mut handlers: Vec<_> = self.registry.hooks(event).iter().filter(heard).collect();
        if event.default_script().is_some() {
            handlers.sort_by_key(|handler| !event.is_default_script(&handler.owner));
        }
        handlers
    }

    /// Calls any callback, giving up soon after an abort.
    pub async fn invoke(&self, callback: &dyn Callback, payload: Payload) -> Result<Value> {
        let overdue = async {
            self.cancel.cancelled().await;
            tokio::time::sleep(GRACE).await;
        };
        tokio::select! {
            biased;
            result = callback.call(payload, self.scope.nested()?) => result,
            () = overdue => bail!("aborted"),
        }
    }

    /// Calls one handler, and gives the keys that it returned.
    pub async fn call(&self, handler: &Handler, event: EventKind, mut payload: Payload) -> Result<Object> {
        payload.set("type", event.name().into());
        if let Some(agent) = &self.scope.agent {
            payload.set("agent", agent.as_ref().into());
        }
        if self.scope.preview.is_some() {
            payload.set("preview", true.into());
        }
        match self.invoke(handler.item.as_ref(), payload).await? {
            Value::Object(keys) => Ok(keys),
            _ => Ok(Object::new()),
        }
    }

    /// Calls one handler and reads its answer. A failure of either is reported, and the event goes on without it.
    pub async fn ask<T>(
        &self,
        handler: &Handler,
        event: EventKind,
        payload: Payload,
        read: impl FnOnce(&mut Object) -> Result<T>,
    ) -> Option<T> {
        let answer = self.call(handler, event, payload).await.and_then(|mut keys| read(&mut keys));
        answer.inspect_err(|error| self.failed(&handler.owner, event.name(), error)).ok()
    }

    /// Tells every handler, in turn. The payload is built only if there is one.
    pub async fn notify<P: Into<Payload>>(&self, event: EventKind, payload: impl FnOnce() -> P) {
        let handlers = self.handlers(event);
        if handlers.is_empty() {
            return;
        }
        let payload = payload().into();
        for handler in handlers {
            self.ask(handler, event, payload.clone(), |_| Ok(())).await;
        }
    }

    /// Whether a handler of the event returned `{ cancel = true }`.
    pub async fn vetoed(&self, event: EventKind, payload: Value) -> bool {
        for handler in self.handlers(event) {
            let cancel = self.ask(handler, event, payload.clone().into(), |keys| field(keys, "cancel")).await;
            if cancel == Some(Some(true)) {
                return true;
            }
        }
        self.cancel.is_cancelled()
    }

    /// Reports a failure, unless an abort or a preview's refusal caused it.
    pub fn failed(&self, owner: &Owner, what: &str, error: &anyhow::Error) {
        if !self.cancel.is_cancelled() && !self.scope.was_refused() {
            (self.report)(owner, what, error);
        }
    }
}

/// Takes one key of a handler's answer. Null counts as absent.
pub fn field<T: DeserializeOwned>(keys: &mut Object, name: &str) -> Result<Option<T>> {
    let value = keys.remove(name).unwrap_or_default();
    serde_json::from_value(value).with_context(|| format!("the returned \"{name}\" is not usable"))
}
