//! The terminal interface: a client of the agent, like every other mode.
//!
//! `app` is the event loop and the main view. `screens` holds the slash commands, which are built from `kit`.

mod app;
mod complete;
pub mod editor;
pub mod keys;
pub mod kit;
pub mod markdown;
pub mod screens;
pub mod terminal;
pub mod text;
pub mod theme;
pub mod transcript;

use std::{process::ExitCode, sync::Arc};

use anyhow::Result;
use futures_util::future::LocalBoxFuture;

use crate::{
    agent::{Agent, Events, Input},
    script::Host,
};

/// What the command line asks of the interface.
pub struct Launch {
    /// Awaited once scripts have loaded; an error ends the program. Each is sent when the one before it is answered.
    pub inputs: LocalBoxFuture<'static, Result<Vec<Input>>>,
    /// Opens the list of sessions at once.
    pub resume: bool,
}

/// Has the terminal until the user quits or a signal comes, and then shuts the agent down.
pub async fn run(agent: Agent, events: Events, host: Arc<Host>, launch: Launch) -> Result<ExitCode> {
    app::App::open(agent, events, host)?.run(launch).await
}
