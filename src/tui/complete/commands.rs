//! Commands, templates and skills, and the arguments of commands.

use super::{Item, scripts};
use crate::{
    chat::Owner,
    session::one_line,
    tui::{
        kit::{Row, fuzzy},
        screens::{self, Env},
    },
};

fn item(name: &str, hint: &str, help: &str, source: &str) -> Item {
    let note = [hint, source].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ");
    let row = Row::new(name).detail(one_line(help)).note(note);
    Item { row, text: format!("/{name} "), unfinished: hint.starts_with('<') }
}

pub fn names(word: &str, env: &Env) -> Vec<Item> {
    let registry = env.agent.registry();
    let ours = screens::commands().filter(|command| registry.command(command.name).is_none());
    let mut items: Vec<_> = ours.map(|command| item(command.name, command.hint, command.help, "")).collect();
    for other in env.agent.commands() {
        let source = match other.source {
            "extension" => format!("{} script", Owner::file(&other.path).name()),
            _ if screens::find(&other.name).is_some() => continue,
            source => source.into(),
        };
        let [hint, help] = [other.hint, other.description].map(Option::unwrap_or_default);
        items.push(item(&other.name, &hint, &help, &source));
    }
    narrow(word, items)
}

pub async fn arguments(name: String, word: String, env: Env) -> Vec<Item> {
    if let Some(command) = env.agent.registry().command(&name) {
        let Some(complete) = &command.complete else { return Vec::new() };
        return scripts::ask(&command.owner, complete.as_ref(), &word, "", &env.agent).await;
    }
    let Some(complete) = screens::find(&name).and_then(|command| command.complete) else { return Vec::new() };
    let list = move || {
        let items = complete(&env).into_iter().map(|row| Item { text: row.label.clone(), row, unfinished: false });
        narrow(&word, items.collect())
    };
    tokio::task::spawn_blocking(list).await.unwrap_or_default()
}

/// Those whose label matches, best first.
fn narrow(word: &str, items: Vec<Item>) -> Vec<Item> {
    let order = fuzzy::rank(word, items.iter().map(|item| &item.row.label));
    let mut items: Vec<_> = items.into_iter().map(Some).collect();
    order.into_iter().filter_map(|at| items[at].take()).collect()
}
