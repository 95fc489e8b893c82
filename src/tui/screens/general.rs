//! The commands that concern the interface itself.

use std::fmt::Write;

use anyhow::Result;
use tokio::sync::oneshot;

use super::{Command, Env};
use crate::{
    session::one_line,
    tui::kit::{Action, Pager},
    ui::Request,
};

pub const COMMANDS: &[Command] = &[
    Command::new("copy", "", "Copy the last answer", |env, _| Box::pin(copy(env))),
    Command::new("search", "[text]", "Search the transcript", |env, text| Box::pin(search(env, text))),
    Command::new("reload", "", "Read settings, scripts and every other file again", |env, _| Box::pin(reload(env))),
    Command::new("help", "", "List the commands", |env, _| Box::pin(help(env))),
    Command::new("hotkeys", "", "List the keys", |env, _| Box::pin(hotkeys(env))),
    Command::new("quit", "", "Quit", |env, _| Box::pin(quit(env))),
];

async fn copy(env: Env) -> Result<()> {
    let (reply, done) = oneshot::channel();
    env.ui.request(Request::RunAction { name: Action::CopyMessage.name().into(), reply });
    done.await?
}

async fn search(env: Env, text: String) -> Result<()> {
    env.ui.search(text);
    Ok(())
}

async fn reload(env: Env) -> Result<()> {
    let reload = tokio::spawn(async move { env.agent.reload().await });
    if env.ui.busy("Reloading", reload).await.transpose()?.is_some() {
        env.ui.info("Reloaded");
    }
    Ok(())
}

async fn quit(env: Env) -> Result<()> {
    env.ui.request(Request::Quit);
    Ok(())
}

async fn help(env: Env) -> Result<()> {
    let usage = |name: &str, hint: &str| format!("/{name} {hint}").trim_end().to_owned();
    let typed = [
        ("@", "Search for a file, and put its path in the prompt"),
        ("!command", "Run a command; the model gets its output with your next prompt"),
        ("!!command", "Run a command, and keep it from the model"),
    ];
    let mut text = table("In the prompt", "Type", typed.map(|(what, help)| (what.into(), help.into())));
    text += &table("Commands", "Command", super::commands().map(|it| (usage(it.name, it.hint), it.help.into())));
    let others = env.agent.commands();
    for (source, heading) in [("extension", "From scripts"), ("prompt", "Templates"), ("skill", "Skills")] {
        let rows = others.iter().filter(|it| it.source == source).map(|it| {
            (usage(&it.name, it.hint.as_deref().unwrap_or_default()), it.description.clone().unwrap_or_default())
        });
        text += &table(heading, "Command", rows);
    }
    env.ui.show(Pager::new("Commands", text).markdown()).await;
    Ok(())
}

async fn hotkeys(env: Env) -> Result<()> {
    let registry = env.agent.registry();
    let shortcuts = registry.shortcuts().iter();
    let shortcuts =
        shortcuts.map(|it| (it.chord.to_string(), it.description.clone().unwrap_or(it.owner.name().into())));
    let text = format!("{}{}", table("From scripts", "Keys", shortcuts), env.ui.keys().await.markdown());
    env.ui.show(Pager::new("Keys", text).markdown()).await;
    Ok(())
}

/// Markdown for things to type and what they do; nothing if there are none. The words stay as they are written.
fn table(heading: &str, column: &str, rows: impl IntoIterator<Item = (String, String)>) -> String {
    let mut body = String::new();
    for (typed, help) in rows {
        let literal = |char: char| char.is_ascii_punctuation().then_some('\\').into_iter().chain([char]);
        let help: String = one_line(&help).chars().flat_map(literal).collect();
        _ = writeln!(body, "| `` {} `` | {help} |", one_line(&typed).replace('|', "\\|"));
    }
    if body.is_empty() { body } else { format!("### {heading}\n\n| {column} | Does |\n|---|---|\n{body}\n") }
}
