//! Tools written in Rust.

use std::path::Path;

use anyhow::{Context, Result};
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    chat::{ToolOutput, ToolSpec},
    registry::{self, ToolDef},
};

/// A tool for [`Options::tool`](crate::Options::tool). One with the name of a built-in tool replaces it.
#[derive(Clone)]
pub struct Tool(pub(super) ToolDef);

/// One call of a [`Tool`].
pub struct Job(registry::Job);

impl Tool {
    /// A tool whose parameters are the fields of `A`, with their doc comments as descriptions.
    ///
    /// `run` returns text or a [`ToolOutput`]. Its error goes to the model, as do arguments that do not fit `A`.
    /// On abort its future is dropped.
    pub fn new<A, O, F>(name: &str, description: &str, run: impl Fn(A, Job) -> F + Send + Sync + 'static) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        O: Into<ToolOutput>,
        F: Future<Output = Result<O>> + Send,
    {
        Self::with_schema(ToolSpec::of::<A>(name, description), move |arguments, job| {
            let running = serde_json::from_value(arguments).map(|arguments| run(arguments, job));
            async move { running.context("the arguments do not fit")?.await }
        })
    }

    /// A tool whose JSON Schema is known only at run time. The arguments have been checked against it.
    pub fn with_schema<O, F>(spec: ToolSpec, run: impl Fn(Value, Job) -> F + Send + Sync + 'static) -> Self
    where
        O: Into<ToolOutput>,
        F: Future<Output = Result<O>> + Send,
    {
        Self(ToolDef::new(&spec.name, &spec.description, spec.parameters, move |arguments, job| {
            let running = run(arguments, Job(job));
            async move { running.await.map(Into::into) }
        }))
    }

    /// Says that it changes nothing, so that it may run beside other such tools.
    pub fn read_only(self) -> Self {
        Self(ToolDef { read_only: Some(true), ..self.0 })
    }

    /// Adds a rule for its use to the system prompt.
    pub fn guideline(mut self, text: impl Into<String>) -> Self {
        self.0.guidelines.get_or_insert_default().push(text.into());
        self
    }
}

impl Job {
    /// The agent's working folder, which need not be the process's.
    pub fn cwd(&self) -> &Path {
        &self.0.cwd
    }

    /// Reports progress as an [`Event::ToolUpdate`](crate::Event::ToolUpdate). Each report replaces the last.
    pub fn update(&self, progress: impl Into<ToolOutput>) {
        (self.0.update)(progress.into());
    }

    /// Returns when the run is aborted. The tool then has a moment to return what it has.
    pub async fn aborted(&self) {
        self.0.cancel.cancelled().await;
    }
}

impl ToolSpec {
    /// A declaration whose parameters are the fields of `A`.
    pub fn of<A: JsonSchema>(name: &str, description: &str) -> Self {
        // Not every vendor follows references.
        let settings = SchemaSettings::draft07().with(|it| (it.inline_subschemas, it.meta_schema) = (true, None));
        let mut schema = settings.into_generator().into_root_schema_for::<A>();
        schema.remove("title");
        Self { name: name.into(), description: description.into(), parameters: schema.into() }
    }
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

impl From<&str> for ToolOutput {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}
