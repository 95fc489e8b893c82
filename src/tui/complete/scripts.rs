//! Completions that scripts offer.

use anyhow::Context;
use serde::Deserialize;
use serde_json::Value;

use super::Item;
use crate::{
    agent::Agent,
    chat::Owner,
    registry::{Callback, Scope},
    tui::kit::Row,
};

#[derive(Deserialize)]
#[serde(untagged)]
enum Offer {
    Plain(String),
    Described { value: String, label: Option<String>, description: Option<String> },
}

/// What every completer of this trigger offers for the rest of the word.
pub async fn words(trigger: String, word: String, agent: Agent) -> Vec<Item> {
    let (registry, mut items) = (agent.registry(), Vec::new());
    let completers: Vec<_> = registry.each(|it| &it.completers).filter(|(_, it)| it.trigger == trigger).collect();
    for (owner, completer) in completers {
        items.extend(ask(owner, completer.complete.as_ref(), &word, " ", &agent).await);
    }
    items
}

/// Each value goes in with `suffix` after it. A failure is reported, and offers nothing.
pub async fn ask(owner: &Owner, complete: &dyn Callback, word: &str, suffix: &str, agent: &Agent) -> Vec<Item> {
    let offers = complete.call(Value::from(word).into(), Scope::default()).await.and_then(|offers| match offers {
        Value::Null | Value::Bool(false) => Ok(Vec::new()),
        // Lua's empty table.
        Value::Object(fields) if fields.is_empty() => Ok(Vec::new()),
        offers => Vec::deserialize(offers).ok().context("give a list of strings, or of { value, label, description }"),
    });
    let item = |offer| {
        let (value, label, description) = match offer {
            Offer::Plain(value) => (value, None, None),
            Offer::Described { value, label, description } => (value, label, description),
        };
        let row = Row::new(label.unwrap_or_else(|| value.clone())).detail(description.unwrap_or_default());
        Item { row, text: format!("{value}{suffix}"), unfinished: false }
    };
    offers.inspect_err(|error| agent.report(owner, "complete", error)).into_iter().flatten().map(item).collect()
}
