//! The commands that concern the interface itself.

use anyhow::Result;

use super::{Command, Env, listing};
use crate::{
    agent::CommandInfo,
    session::one_line,
    tui::{
        keys::Keymap,
        kit::{Action, Picker, Row},
    },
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

/// Where an action's keys need more columns than this, its row has only the first.
const KEYS_WIDTH: usize = 18;

async fn copy(env: Env) -> Result<()> {
    env.ui.ask(|reply| Request::RunAction { name: Action::CopyMessage.name().into(), reply }).await?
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
    let marks = [
        ("@", "Search for a file, and put its path in the prompt"),
        ("!", "Run a command, and show the model its output"),
        ("!!", "Run a command, and keep it from the model"),
    ];
    let mut rows: Vec<_> = marks.map(|(mark, help)| Row::new(mark).detail(help).about(help)).into();
    for CommandInfo { name, description, hint, source, path } in listing(&env) {
        let (help, hint) = (one_line(&description.unwrap_or_default()), hint.unwrap_or_default());
        let from = env.agent.config().dirs.shorten(&path);
        let about = format!("/{name} {hint}{}\n{help}", if from.is_empty() { from } else { format!(" (from {from})") });
        rows.push(Row::new(format!("/{name}")).detail(help).note(source).about(about));
    }
    let picker = Picker::new("Commands", rows.clone()).action(Action::Confirm, "put it in the editor");
    if let Some(Row { label, .. }) =
        env.ui.pick(picker.action(Action::Cancel, "close").full()).await.map(|at| &rows[at])
    {
        env.ui.request(Request::InsertText(format!("{label}{}", if label.starts_with('/') { " " } else { "" })));
    }
    Ok(())
}

async fn hotkeys(env: Env) -> Result<()> {
    let (keys, registry, config) = (env.ui.keys().await, env.agent.registry(), env.agent.config());
    let file = config.dirs.shorten(&Keymap::files(&config)[1]);
    let scripts = registry.shortcuts().iter().map(|it| {
        let row = Row::new(it.chord.to_string()).detail(one_line(it.description.as_deref().unwrap_or_default()));
        row.note(it.owner.name()).about(format!("A shortcut of {}", config.dirs.shorten_within(it.owner.as_str())))
    });
    let ours = keys.bindings().map(|(spec, chords)| {
        let chords: Vec<_> = chords.iter().map(ToString::to_string).collect();
        let all = if chords.is_empty() { "no key".into() } else { chords.join(" ") };
        let about = format!("{all}: {}\nSet \"{}\" in {file}", spec.help, spec.name);
        let place = spec.group.trim_start_matches("In ").split([',', ' ']).next().unwrap_or_default();
        Row::new(if all.len() <= KEYS_WIDTH { &all } else { &chords[0] }).detail(spec.help).note(place).about(about)
    });
    let picker = Picker::new("Keys", scripts.chain(ours).collect()).action(Action::Confirm, "");
    env.ui.pick(picker.action(Action::Cancel, "close").full()).await;
    Ok(())
}
