//! The answers to RPC's larger questions. None keeps an old message in memory.

use anyhow::{Context, Result};
use serde_json::{json, value::RawValue};

use super::commands::{Data, data};
use crate::{
    agent::Agent,
    config,
    registry::Scope,
    session::{Entry, Item, Kind, Snapshot},
};

/// For JSON that was put together as text, which takes a fraction of the memory of a tree of values.
fn raw(text: String) -> Result<Data> {
    Ok(Some(RawValue::from_string(text)?))
}

pub fn messages(agent: &Agent) -> Result<Data> {
    let items = agent.session().context().to_vec();
    let messages: Vec<_> = items.iter().filter_map(Item::peek).collect();
    raw(format!(r#"{{"messages":{}}}"#, serde_json::to_string(&messages)?))
}

pub fn entries(agent: &Agent, since: Option<&str>) -> Result<Data> {
    let session = agent.session();
    let all = session.entries();
    let find = |id| all.iter().rposition(|entry| entry.id() == id).with_context(|| format!("Entry not found: {id}"));
    let entries = &all[since.map(find).transpose()?.map_or(0, |at| at + 1)..];
    let leaf = json!(session.leaf().as_ref().map(Entry::id));
    raw(format!(r#"{{"entries":{},"leafId":{leaf}}}"#, serde_json::to_string(entries)?))
}

/// The tree is as deep as the conversation is long, so it is written without recursion.
pub fn tree(agent: &Agent) -> Result<Data> {
    let Snapshot { entries, parents, leaf, labels, .. } = agent.session().snapshot();
    let (mut roots, mut children) = (Vec::new(), vec![Vec::new(); entries.len()]);
    for (index, parent) in parents.iter().enumerate() {
        parent.map_or(&mut roots, |parent| &mut children[parent]).push(index);
    }
    let (mut text, mut path) = (String::from(r#"{"tree":["#), vec![roots.iter()]);
    while let Some(siblings) = path.last_mut() {
        let Some(&index) = siblings.next() else {
            path.pop();
            text += if path.is_empty() { "]" } else { "]}" };
            continue;
        };
        text += if text.ends_with('[') { r#"{"entry":"# } else { r#",{"entry":"# };
        text.push_str(&serde_json::to_string(&entries[index])?);
        if let Some(label) = labels.get(entries[index].id()) {
            let (label, time) = (json!(label.text), &json!(label.entry)["timestamp"]);
            text.push_str(&format!(r#","label":{label},"labelTimestamp":{time}"#));
        }
        text += r#","children":["#;
        path.push(children[index].iter());
    }
    raw(format!(r#"{text},"leafId":{}}}"#, json!(leaf.map(|leaf| entries[leaf].id()))))
}

pub fn fork_messages(agent: &Agent) -> Result<Data> {
    let session = agent.session();
    let said = session.entries().iter().filter(|entry| entry.kind() == Kind::User);
    let row = |entry: &Entry| Some(json!({ "entryId": entry.id(), "text": entry.peek_message()?.text() }));
    data(json!({ "messages": said.filter_map(row).filter(|row| row["text"] != "").collect::<Vec<_>>() }))
}

pub fn last_answer(agent: &Agent) -> Result<Data> {
    let session = agent.session();
    let answers = session.context().iter().rev().filter(|item| item.entry.kind() == Kind::Assistant);
    let mut texts = answers.filter_map(|item| Some(item.peek()?.text().trim().to_owned()));
    data(json!({ "text": texts.find(|text| !text.is_empty()) }))
}

pub async fn stats(agent: &Agent) -> Result<Data> {
    let (stats, state) = (agent.stats().await, agent.state());
    let usage = stats.usage;
    let mut fields = json!({
        "sessionFile": state.session_file.as_deref().map(|path| path.to_string_lossy()),
        "sessionId": state.session_id,
        "userMessages": stats.user_messages,
        "assistantMessages": stats.assistant_messages,
        "toolCalls": stats.tool_calls,
        "toolResults": stats.tool_results,
        "totalMessages": stats.total_messages,
        "tokens": {
            "input": usage.input,
            "output": usage.output,
            "cacheRead": usage.cache_read,
            "cacheWrite": usage.cache_write,
            "total": usage.prompt_tokens().saturating_add(usage.output),
        },
        "cost": usage.cost.total,
        "contextUsage": agent.context_usage(&Scope::default()).await,
    });
    if let Some(fields) = fields.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    data(fields)
}

pub fn commands(agent: &Agent) -> Result<Data> {
    let config = agent.config();
    let kinds = [config::Kind::Extensions, config::Kind::Prompts, config::Kind::Skills];
    let resources: Vec<_> = kinds.into_iter().flat_map(|kind| config.resources(kind).found).collect();
    let rows = agent.commands().into_iter().map(|command| {
        let resource = resources.iter().find(|resource| resource.path == command.path);
        let package = resource.and_then(|resource| resource.package.as_deref());
        let (source, scope) = match resource.map(|resource| resource.scope) {
            Some(config::Scope::Bundled) => ("builtin", config::Scope::Temporary),
            Some(config::Scope::Temporary) | None => ("cli", config::Scope::Temporary),
            Some(scope) => ("auto", scope),
        };
        let mut row = json!({
            "name": command.name,
            "source": command.source,
            "sourceInfo": {
                "path": command.path.to_string_lossy(),
                "source": package.unwrap_or(source),
                "scope": scope,
                "origin": if package.is_some() { "package" } else { "top-level" },
            },
        });
        if let Some(description) = command.description {
            row["description"] = description.into();
        }
        row
    });
    data(json!({ "commands": rows.collect::<Vec<_>>() }))
}
