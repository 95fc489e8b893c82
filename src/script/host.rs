//! Which scripts are loaded.

use std::{path::Path, sync::Arc, time::Duration};

use anyhow::{Result, bail};
use async_trait::async_trait;

use crate::{
    agent::{Agent, Loader},
    chat::Owner,
    registry::Contribution,
};

pub struct Host;

/// One script, as `/scripts` and `pi check` show it.
pub struct Status {
    pub owner: Owner,
    /// A version of it is registered. With `error`, that is the last good one.
    pub live: bool,
    /// Why the file as it is now does not run.
    pub error: Option<String>,
    /// Running time, without waiting time.
    pub spent: Duration,
    pub log: Vec<String>,
}

impl Host {
    /// Begins to load scripts in the background. Hand the result to [`Agent::start`].
    pub fn start(_agent: &Agent) -> Arc<Self> {
        Arc::new(Self)
    }

    /// The scripts that could not load, each with an error that starts with `file:line`.
    pub fn failures(&self) -> Vec<(Owner, String)> {
        self.scripts().into_iter().filter_map(|script| Some((script.owner, script.error?))).collect()
    }

    /// In order of loading.
    pub fn scripts(&self) -> Vec<Status> {
        Vec::new()
    }

    /// Runs Lua in a state that lasts until exit, and shows what it printed and returned.
    pub async fn eval(&self, _code: &str) -> Result<String> {
        bail!("no script is loaded")
    }
}

#[async_trait]
impl Loader for Host {
    async fn ready(&self) {}

    async fn sync(&self) {}

    async fn reload(&self) {}

    async fn touched(&self, _path: &Path) -> Option<String> {
        None
    }

    async fn bundled(&self, name: &str) -> Result<Contribution> {
        bail!("builtin:{name} is not loaded")
    }

    async fn close(&self) {}
}
