//! The slash commands, and the screens that they open.

mod browse;
mod context;
mod general;
mod login;
mod model;
mod resume;
mod scripts;
mod settings;
mod share;
mod tree;
mod trust;

use std::sync::Arc;

use futures_util::future::BoxFuture;

pub use login::offer_local;
pub use trust::ask as ask_for_trust;

use super::kit::{Row, Ui};
use crate::{
    agent::{Agent, CommandInfo},
    script::Host,
};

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
    scripts::COMMANDS,
    // The interface.
    settings::COMMANDS,
    trust::COMMANDS,
    general::COMMANDS,
];

fn commands() -> impl Iterator<Item = &'static Command> {
    GROUPS.iter().copied().flatten()
}

/// All that `/name` can run: ours, whose source is empty, then scripts' commands, templates and skills. A script's
/// command takes the place of ours, and a template does not.
pub fn listing(env: &Env) -> Vec<CommandInfo> {
    let registry = env.agent.registry();
    let ours = commands().filter(|command| registry.command(command.name).is_none()).map(|command| CommandInfo {
        name: command.name.into(),
        description: Some(command.help.into()),
        hint: Some(command.hint.into()),
        source: "",
        path: Default::default(),
    });
    let others = env.agent.commands().into_iter().filter_map(|other| match other.source {
        "extension" => Some(CommandInfo { source: "script", ..other }),
        _ => find(&other.name).is_none().then_some(other),
    });
    ours.chain(others).collect()
}

pub fn find(name: &str) -> Option<&'static Command> {
    commands().find(|command| command.name == name)
}
