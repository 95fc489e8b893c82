//! A script's function, as the rest of the program holds it.

use std::sync::Arc;

use anyhow::{Context, Result};
use async_trait::async_trait;
use serde_json::Value as Json;

use super::Value;
use crate::registry::{Callback, Payload, Scope};

/// It can be called from any thread, and runs on its script's. That thread lives while one of these does.
#[derive(Clone)]
pub struct Function(Arc<str>);

impl Function {
    /// Dropping the future cancels the call. An error carries the script's traceback.
    pub async fn call(&self, _arguments: Vec<Value>, _scope: Scope) -> Result<Value> {
        anyhow::bail!("{} has been unloaded", self.0)
    }

    /// Where it is defined, as `file:line`, for errors about what it returned.
    pub fn origin(&self) -> &str {
        &self.0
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
