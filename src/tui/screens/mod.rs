//! The slash commands, and the screens that they open.

mod browse;
mod context;
mod general;
mod login;
mod model;
mod resume;
mod settings;
mod share;
mod tree;
mod trust;

use std::sync::Arc;

use futures_util::future::BoxFuture;

pub use login::offer_local;
pub use trust::ask as ask_for_trust;

use super::kit::{Row, Ui};
use crate::{agent::Agent, script::Host};

/// What a command works with.
#[derive(Clone)]
pub struct Env {
    pub ui: Ui,
    pub agent: Agent,
    pub host: Arc<Host>,
}

/// Gets the text after the command's name. An error is shown to the user.
pub type Run = fn(Env, String) -> BoxFuture<'static, anyhow::Result<()>>;

/// Every argument on offer: the label is what is typed in. The menu narrows them. It runs off the drawing thread.
pub type Complete = fn(&Env) -> Vec<Row>;

/// A slash command of the terminal interface.
pub struct Command {
    pub name: &'static str,
    /// Its arguments, such as `[name]`.
    pub hint: &'static str,
    pub help: &'static str,
    pub run: Run,
    pub complete: Option<Complete>,
}

impl Command {
    /// `Command::new("name", "[name]", "Name the session", |env, text| Box::pin(name(env, text)))`
    pub const fn new(name: &'static str, hint: &'static str, help: &'static str, run: Run) -> Self {
        Self { name, hint, help, run, complete: None }
    }

    pub const fn completing(self, complete: Complete) -> Self {
        Self { complete: Some(complete), ..self }
    }
}

/// Each file's commands, in the order of the menu.
const GROUPS: &[&[Command]] = &[
    // Models and logins.
    model::COMMANDS,
    login::COMMANDS,
    // Sessions.
    resume::COMMANDS,
    tree::COMMANDS,
    share::COMMANDS,
    // The context.
    context::COMMANDS,
    // Scripts.

    // The interface.
    settings::COMMANDS,
    trust::COMMANDS,
    general::COMMANDS,
];

pub fn commands() -> impl Iterator<Item = &'static Command> {
    GROUPS.iter().copied().flatten()
}

pub fn find(name: &str) -> Option<&'static Command> {
    commands().find(|command| command.name == name)
}
