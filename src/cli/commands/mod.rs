//! The subcommands, one file a topic.

pub mod auth;
pub mod config;
pub mod context;
pub mod export;
pub mod manual;
pub mod models;
pub mod packages;
pub mod scripts;

use std::{process::ExitCode, sync::Arc};

use anyhow::Result;

use super::{
    args::{AgentArgs, Global},
    flags::ScriptFlag,
    start,
};

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    Config(config::Command),

    #[command(flatten)]
    Packages(packages::Command),

    #[command(flatten)]
    Manual(manual::Command),
}

impl Command {
    pub async fn run(self, global: &Global, _flags: &[ScriptFlag]) -> Result<ExitCode> {
        let config = || start::config(global, &AgentArgs::default()).map(Arc::new);
        match self {
            Self::Config(command) => command.run(config()?).await,

            Self::Packages(command) => command.run(config()?).await,

            Self::Manual(command) => command.run(),
        }
    }
}
