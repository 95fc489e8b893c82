//! Tools, and what a running one is given.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use async_trait::async_trait;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{Place, Scope};
use crate::chat::{Owner, ToolOutput, ToolSpec};

/// The body of a tool. An error becomes a result that tells the model what went wrong.
#[async_trait]
pub trait Execute: Send + Sync {
    /// `arguments` has been checked against the tool's schema.
    async fn execute(&self, arguments: Value, job: Job) -> Result<ToolOutput>;
}

#[async_trait]
impl<F, Fut> Execute for F
where
    F: Fn(Value, Job) -> Fut + Send + Sync,
    Fut: Future<Output = Result<ToolOutput>> + Send,
{
    async fn execute(&self, arguments: Value, job: Job) -> Result<ToolOutput> {
        self(arguments, job).await
    }
}

/// One run of a tool.
#[derive(Clone)]
pub struct Job {
    /// The tool call's id.
    pub id: String,
    pub cwd: PathBuf,
    /// Where files are and commands run, when that is not this machine as it is.
    pub place: Option<Place>,
    /// Variables for commands that the tool starts; `None` unsets one.
    pub env: Vec<(&'static str, Option<String>)>,
    /// Fires on abort. The tool has a moment to return what it has, and is then dropped.
    pub cancel: CancellationToken,
    /// Shows progress. Each update replaces the last.
    pub update: Arc<dyn Fn(ToolOutput) + Send + Sync>,
    pub scope: Scope,
}

/// A tool as it is registered. What it leaves out comes from the tool of that name that it overrides.
#[derive(Clone, Default)]
pub struct ToolDef {
    pub name: String,
    pub description: Option<String>,
    pub parameters: Option<Value>,
    /// Rules for the system prompt, where each follows the tool's name.
    pub guidelines: Option<Vec<String>>,
    /// It changes nothing, so it may run beside others.
    pub read_only: Option<bool>,
    /// False keeps it off until it is asked for by name.
    pub active: Option<bool>,
    pub execute: Option<Arc<dyn Execute>>,
}

impl ToolDef {
    pub fn new<F, Fut>(name: &str, description: &str, parameters: Value, execute: F) -> Self
    where
        F: Fn(Value, Job) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<ToolOutput>> + Send,
    {
        Self {
            name: name.into(),
            description: Some(description.into()),
            parameters: Some(parameters),
            execute: Some(Arc::new(execute)),
            ..Self::default()
        }
    }
}

/// A tool with every field settled.
#[derive(Clone)]
pub struct Tool {
    pub owner: Owner,
    pub spec: Arc<ToolSpec>,
    pub guidelines: Vec<String>,
    pub read_only: bool,
    pub active: bool,
    /// It is one of the tools that ship with the agent, or overrides one.
    pub core: bool,
    pub execute: Arc<dyn Execute>,
}

impl Tool {
    /// `None` when neither `def` nor the tool that it overrides has a body.
    pub(super) fn settle(def: &ToolDef, owner: &Owner, core: bool, base: Option<&Self>) -> Option<Self> {
        let def = def.clone();
        let description = def.description.or_else(|| Some(base?.spec.description.clone()));
        let parameters = def.parameters.or_else(|| Some(base?.spec.parameters.clone()));
        Some(Self {
            owner: owner.clone(),
            spec: Arc::new(ToolSpec {
                name: def.name,
                description: description.unwrap_or_default(),
                parameters: parameters.unwrap_or_else(|| json!({ "type": "object", "properties": {} })),
            }),
            guidelines: def.guidelines.or_else(|| Some(base?.guidelines.clone())).unwrap_or_default(),
            read_only: def.read_only.or(base.map(|base| base.read_only)).unwrap_or(false),
            active: def.active.or(base.map(|base| base.active)).unwrap_or(true),
            core: core || base.is_some_and(|base| base.core),
            execute: def.execute.or_else(|| Some(base?.execute.clone()))?,
        })
    }
}
