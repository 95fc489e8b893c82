//! A script's function, as the rest of the program holds it.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use async_trait::async_trait;
use serde_json::Value as Json;
use tokio_util::sync::CancellationToken;

use super::{Cx, Script, Value, Waiting, meter::Call};
use crate::registry::{Callback, EventKind, Payload, Scope};

/// It can be called from any thread, and runs on its script's. The script's state lives while one of these does.
#[derive(Clone)]
pub struct Function(Arc<Inner>);

struct Inner {
    script: Arc<Script>,
    origin: String,
    body: Box<dyn Fn(Vec<Value>, Call) -> Waiting + Send + Sync>,
}

/// An error that a script raised for others to read, without its position. Only the log has the traceback.
#[derive(Debug, thiserror::Error)]
#[error("{explained}")]
pub(super) struct Bare {
    pub message: String,
    pub explained: String,
}

impl Function {
    pub(super) fn new(
        script: Arc<Script>,
        origin: String,
        body: impl Fn(Vec<Value>, Call) -> Waiting + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(Inner { script, origin, body: Box::new(body) }))
    }

    /// Dropping the future cancels the call. An error starts with `file:line` and ends with the traceback, unless a
    /// script that has loaded raised it with `error(text, 0)`.
    pub async fn call(&self, arguments: Vec<Value>, scope: Scope) -> Result<Value> {
        self.call_unless(None, arguments, scope).await
    }

    /// Gives null, and calls nothing, if `withdrawn` has fired by the time that the script is free to begin.
    pub async fn call_unless(
        &self,
        withdrawn: Option<CancellationToken>,
        arguments: Vec<Value>,
        scope: Scope,
    ) -> Result<Value> {
        let Inner { script, origin, body } = &*self.0;
        let cancel = script.commons.closing.child_token();
        let _cancel_on_drop = cancel.clone().drop_guard();
        let call = Call {
            cx: Cx { script: script.clone(), scope },
            cancel,
            withdrawn,
            event: None,
            _open: script.commons.open.subscribe(),
        };
        let result = tokio::select! {
            biased;
            () = script.meter.stuck() => Err(anyhow!(
                "the script is stuck in a step that cannot be stopped, such as a pattern match; change it or /reload"
            )),
            result = async { body(arguments, call).await } => result,
        };
        result.map_err(|error| {
            let text = format!("{error:#}");
            let is_located = script.sources.is_located(&text) || text.starts_with(&format!("{origin}:"));
            let text = if is_located { text } else { format!("{origin}: {text}") };
            // A failure to load is shown beside the log.
            if script.is_staged() {
                return anyhow!(text);
            }
            script.log.write(&text);
            anyhow!(error.downcast().map_or(text, |Bare { message, .. }| message))
        })
    }

    /// As the handler of an event, in which reading an unknown field is an error.
    pub fn handling(self, event: EventKind) -> Self {
        Self::new(self.0.script.clone(), self.0.origin.clone(), move |arguments, call| {
            (self.0.body)(arguments, Call { event: Some(event), ..call })
        })
    }

    /// Where it is defined, as `file:line`, for errors about what it returned.
    pub fn origin(&self) -> &str {
        &self.0.origin
    }

    /// As a function of one JSON argument, whose lazy fields stay lazy.
    pub fn callback(self) -> Arc<dyn Callback> {
        Arc::new(OneArgument(self))
    }
}

struct OneArgument(Function);

#[async_trait]
impl Callback for OneArgument {
    async fn call(&self, payload: Payload, scope: Scope) -> Result<Json> {
        let result = self.0.call(vec![payload.into()], scope).await?;
        result.into_json().with_context(|| format!("{}: what the function returned is not usable", self.0.origin()))
    }
}
