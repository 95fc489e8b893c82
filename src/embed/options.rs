//! What an embedding program chooses before it starts.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use serde_json::Value;

use super::Tool;
use crate::{
    agent::Setup,
    chat::ThinkingLevel,
    config::{Config, Env, Flags},
    registry::{Callback, Payload, Scope},
};

/// How to start an [`Agent`](crate::Agent) or a [`Model`](crate::Model).
///
/// What is left out is as for the `pi` command in the same folder, but that the conversation stays in memory.
#[derive(Clone, Default)]
#[must_use]
pub struct Options {
    env: Option<Env>,
    flags: Flags,
    settings: Vec<(String, Value)>,
    pub(super) setup: Setup,
    pub(super) session: Option<PathBuf>,
    pub(super) tools: Vec<Tool>,
    pub(super) hooks: Vec<(String, Arc<dyn Callback>)>,
}

impl Options {
    /// The user's own configuration, in this process's working folder and environment.
    pub fn new() -> Self {
        Self::default()
    }

    /// The model, as `--model` takes it: an id or a part of one, optionally as `provider/id:thinking`.
    pub fn model(mut self, pattern: impl Into<String>) -> Self {
        self.setup.model.model = Some(pattern.into());
        self
    }

    /// How hard the model thinks. It gets the nearest level that it has.
    pub fn thinking(mut self, level: ThinkingLevel) -> Self {
        self.setup.model.thinking = Some(level);
        self
    }

    /// The key for the provider of [`model`](Self::model), in place of the user's.
    pub fn api_key(mut self, key: impl Into<String>) -> Self {
        self.setup.model.api_key = Some(key.into());
        self
    }

    /// The folder in which tools work, and whose `AGENTS.md` and `.pi` count.
    pub fn cwd(mut self, folder: impl Into<PathBuf>) -> Self {
        self.flags.cwd = Some(folder.into());
        self
    }

    /// The folder of settings, models, keys and scripts, in place of `~/.pi/agent`.
    pub fn agent_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.flags.agent_dir = Some(folder.into());
        self
    }

    /// The whole environment, in place of this process's: where keys are looked up, and what commands inherit.
    pub fn env(mut self, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        self.env = Some(variables.into_iter().collect());
        self
    }

    /// Sets a key of the settings, such as `retry.maxRetries`. No file changes.
    pub fn setting(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.settings.push((key.into(), value.into()));
        self
    }

    /// Whether the project's `.pi` is used, whatever the user has decided for the `pi` command.
    pub fn trust_project(mut self, trusted: bool) -> Self {
        self.flags.approve = Some(trusted);
        self
    }

    /// Looks for no scripts, skills, templates or `AGENTS.md`.
    pub fn no_discovery(mut self) -> Self {
        let Flags { no_extensions, no_skills, no_prompts, no_context_files, .. } = &mut self.flags;
        (*no_extensions, *no_skills, *no_prompts, *no_context_files) = (true, true, true, true);
        self
    }

    /// Replaces the system prompt with this text, or with that of the file at this path.
    pub fn system_prompt(mut self, text: impl Into<String>) -> Self {
        self.flags.system_prompt = Some(text.into());
        self
    }

    /// Adds this text, or that of the file at this path, to the system prompt.
    pub fn append_system_prompt(mut self, text: impl Into<String>) -> Self {
        self.flags.append_system_prompt.push(text.into());
        self
    }

    /// Continues the session in this file, or begins one there.
    pub fn session(mut self, file: impl Into<PathBuf>) -> Self {
        self.session = Some(file.into());
        self
    }

    /// Adds a tool.
    pub fn tool(mut self, tool: Tool) -> Self {
        self.tools.push(tool);
        self
    }

    /// Gives the model only these tools, as `--tools` does. The list counts for added tools too.
    pub fn only_tools(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.setup.tools.allow = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Loads a Lua or Rhai script by its path, or a bundled one as `builtin:NAME`.
    pub fn script(mut self, path: impl Into<String>) -> Self {
        self.flags.extensions.push(path.into());
        self
    }

    /// Handles an event as a script's `pi.on` does, after every script. The handler gets the event's fields, and
    /// returns null or its result, such as `{"block": true, "reason": "..."}` for `tool_call`.
    pub fn on<F>(mut self, event: &str, handler: impl Fn(Value) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Value>> + Send,
    {
        self.hooks.push((event.into(), Arc::new(move |payload: Payload, _: Scope| handler(payload.into_value()))));
        self
    }

    pub(super) fn config(&self) -> Result<Arc<Config>> {
        let config = Config::load(self.env.clone().unwrap_or_else(Env::current), self.flags.clone())?;
        self.settings
            .iter()
            .try_fold(config, |config, (key, value)| config.with_setting(key, value.clone()))
            .map(Arc::new)
    }
}
