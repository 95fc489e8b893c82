//! Commands, templates and skills, and the arguments of commands.

use super::{Item, scripts};
use crate::{
    agent::CommandInfo,
    session::one_line,
    tui::{
        kit::{Row, fuzzy},
        screens::{self, Env},
    },
};

pub fn names(word: &str, env: &Env) -> Vec<Item> {
    let item = |CommandInfo { name, description, hint, source, .. }| {
        let hint = hint.unwrap_or_default();
        let note = [hint.as_str(), source].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ");
        let row = Row::new(&name).detail(one_line(&description.unwrap_or_default())).note(note);
        Item { row, text: format!("/{name} "), unfinished: hint.starts_with('<') }
    };
    narrow(word, screens::listing(env).into_iter().map(item).collect())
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
