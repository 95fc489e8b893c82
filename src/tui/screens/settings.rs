//! `/settings` and `/theme`. A change holds at once, and is saved to the user's settings.toml.

use anyhow::Result;
use serde_json::Value;

use super::{Command, Env};
use crate::{
    config::{Config, Settings},
    tui::{
        kit::{Action, Pick, Picker, Row, Ui},
        theme,
    },
    ui::{Level, Request},
};

pub const COMMANDS: &[Command] = &[
    Command::new("settings", "", "Change settings", |env, text| Box::pin(settings(env, text))),
    Command::new("theme", "[name]", "Choose a theme", |env, name| Box::pin(choose_theme(env, name)))
        .completing(|env| theme::names(&env.agent.config()).0.into_iter().map(Row::new).collect()),
];

const SWITCH: &str = "true false";

/// The label, the key, and the values that Enter goes through. What each one does is told by the settings' schema.
const SETTINGS: &[(&str, &str, &str)] = &[
    ("Theme", "theme", ""),
    ("Thinking at the start", "defaultThinkingLevel", "off minimal low medium high xhigh max"),
    ("Fold thinking", "hideThinkingBlock", SWITCH),
    ("Compact automatically", "compaction.enabled", SWITCH),
    ("Retry failed requests", "retry.enabled", SWITCH),
    ("Steering messages", "steeringMode", "one-at-a-time all"),
    ("Follow-up messages", "followUpMode", "one-at-a-time all"),
    ("Show images", "terminal.showImages", SWITCH),
    ("Image width", "terminal.imageWidthCells", "40 60 80 120"),
    ("Shrink images", "images.autoResize", SWITCH),
    ("Block images", "images.blockImages", SWITCH),
    ("Skills in the menu", "enableSkillCommands", SWITCH),
    ("Rows of the menu", "autocompleteMaxVisible", "3 5 7 10 15 20"),
    ("Quiet start", "quietStartup", "false header true"),
    ("Esc twice", "doubleEscapeAction", "tree fork none"),
    ("Filter of /tree", "treeFilterMode", "default no-tools user-only labeled-only all"),
    ("Editor padding", "editorPaddingX", "0 1 2 3"),
    ("Transcript padding", "outputPad", "0 1"),
    ("Scrollbar", "fullscreenScrollbar", "auto always hidden"),
    ("Lines of a wheel step", "fullscreenWheelScrollLines", "auto 1 2 3 5 10"),
    ("Copy on select", "fullscreenCopyOnSelect", SWITCH),
    ("Left behind on exit", "fullscreenExitOutput", "transcript resume-hint"),
    ("Progress in the tab", "terminal.showTerminalProgress", SWITCH),
    ("Command time limit", "bashTimeout", "120 600 1800 3600"),
    ("Server silence limit", "httpIdleTimeoutMs", "30000 60000 120000 300000 disabled"),
    ("Trust in new projects", "defaultProjectTrust", "ask always never"),
];

/// The setting's value, as the table writes it.
fn current(settings: &Value, key: &str) -> String {
    match key.split('.').fold(settings, |table, name| &table[name]) {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn rows(config: &Config, schema: &Value) -> Result<Vec<Row>> {
    let (settings, effective) = (serde_json::to_value(&config.settings)?, config.effective());
    let row = |(label, key, _): &(&str, &str, &str)| {
        let about = key.split('.').fold(schema, |table, name| &table["properties"][name])["description"].as_str();
        let file = effective.iter().find(|it| it.key.join(".") == *key).and_then(|it| it.files.last());
        let outranked = file.filter(|file| file.parent() != Some(&config.dirs.agent));
        let warning = outranked.map(|file| format!(" {} sets it, and outranks yours.", config.dirs.shorten(file)));
        let about = format!("{}{}", about.unwrap_or_default(), warning.unwrap_or_default());
        Row::new(*label).detail(current(&settings, key)).note(*key).about(about)
    };
    Ok(SETTINGS.iter().map(row).collect())
}

async fn settings(env: Env, query: String) -> Result<()> {
    let schema = Settings::schema();
    let picker = Picker::new("Settings", rows(&env.agent.config(), &schema)?).query(&query);
    let mut shown = env.ui.open(picker.action(Action::Confirm, "change").action(Action::Cancel, "close"));
    while let Pick::Chosen(at) = shown.outcome().await {
        let (_, key, values) = SETTINGS[at];
        if values.is_empty() {
            choose_theme(env.clone(), String::new()).await?;
        } else {
            let now = current(&serde_json::to_value(&env.agent.config().settings)?, key);
            let mut later = values.split(' ').skip_while(|value| *value != now).skip(1).chain(values.split(' '));
            let next = later.next().unwrap_or_default();
            env.agent.set_setting(key, serde_json::from_str(next).unwrap_or(next.into()), true)?;
        }
        let rows = rows(&env.agent.config(), &schema)?;
        shown.with(|picker| {
            picker.set_rows(rows);
            picker.select(at);
        });
    }
    Ok(())
}

async fn show_theme(ui: &Ui, name: &str) -> Result<()> {
    ui.ask(|reply| Request::SetTheme { name: name.into(), reply }).await?
}

async fn choose_theme(env: Env, mut name: String) -> Result<()> {
    if name.is_empty() {
        let config = env.agent.config();
        let ((mut names, problems), before) = (theme::names(&config), &config.settings.theme);
        problems.iter().for_each(|problem| env.ui.notify(Level::Warning, problem.to_string()));
        if before.contains('/') {
            names.insert(0, before.clone());
        }
        let rows = names.iter().map(|name| Row::new(name).ticked(name == before)).collect();
        let at = names.iter().position(|name| name == before).unwrap_or(0);
        let mut shown = env.ui.open(Picker::new("Theme", rows).at(at).report_moves());
        name = loop {
            match shown.outcome().await {
                Pick::Moved(at) => show_theme(&env.ui, &names[at]).await?,
                Pick::Chosen(at) => break names.swap_remove(at),
                _ => return env.agent.set_setting("theme", before.as_str().into(), false),
            }
        };
    }
    show_theme(&env.ui, &name).await?;
    env.agent.set_setting("theme", name.into(), true)
}
