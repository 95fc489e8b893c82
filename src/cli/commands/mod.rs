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

use anyhow::{Result, bail, ensure};

use super::{
    args::{AgentArgs, Global},
    flags::{Misuse, ScriptFlag},
    inputs, look, start,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the next request: each section with its owner and its cost
    Context {
        /// As if this were sent now; @PATH adds a file
        #[arg(value_name = "MESSAGE")]
        messages: Vec<String>,
        #[command(flatten)]
        args: context::Args,
        #[command(flatten)]
        agent: Box<AgentArgs>,
    },

    #[command(flatten)]
    Scripts(scripts::Command),

    #[command(flatten)]
    Config(config::Command),

    #[command(flatten)]
    Packages(packages::Command),

    #[command(flatten)]
    Auth(auth::Command),

    #[command(flatten)]
    Manual(manual::Command),

    /// Pi's, which must not be taken for a prompt
    #[command(hide = true, disable_help_flag = true)]
    Mcp {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        words: Vec<String>,
    },
}

impl Command {
    pub async fn run(self, global: &Global, flags: &[ScriptFlag]) -> Result<ExitCode> {
        let config = || start::config(global, &AgentArgs::default()).map(Arc::new);
        match self {
            Self::Context { mut messages, args, agent: agent_args } => {
                let typed_in = start::config(global, &AgentArgs::default())?;
                look(global, &agent_args, flags, |agent, host| async move {
                    start::checked(&agent, &host, flags, &mut messages).await?;
                    let mut inputs = inputs::gather_aside(agent.clone(), typed_in, String::new(), messages).await?;
                    ensure!(inputs.len() <= 1, Misuse("give one message; put quotes around its words".into()));
                    args.run(&agent, inputs.pop()).await
                })
                .await
            }

            Self::Scripts(command) => command.run(global, flags).await,

            Self::Config(command) => command.run(config()?).await,

            Self::Packages(command) => command.run(config()?).await,

            Self::Auth(command) => command.run(config()?).await,

            Self::Manual(command) => command.run(),

            Self::Mcp { .. } => {
                bail!(Misuse("there is no `pi mcp`; list servers in mcp.json, and start with -e builtin:mcp".into()))
            }
        }
    }
}
