//! A stretch of history as a reader meets it: each tool's result with its call.

use std::sync::Arc;

use crate::{
    chat::{Message, ToolCall, ToolResult},
    session::{Body, Digest, Kind, Snapshot, Spent, Stats, grouped, json},
};

pub(super) struct Step {
    /// The entry's position in the snapshot.
    pub at: usize,
    pub body: Body,
    /// What the entry holds or stands for.
    pub message: Option<Arc<Message>>,
    /// The results that answer this step's calls, with their positions.
    results: Vec<(usize, ToolResult)>,
}

impl Step {
    pub fn result(&self, call: &ToolCall) -> Option<&(usize, ToolResult)> {
        self.results.iter().find(|(_, result)| result.tool_call_id == call.id)
    }

    fn awaits(&self, result: &ToolResult) -> bool {
        let mut calls =
            self.message.iter().filter_map(|message| message.as_assistant()).flat_map(|answer| answer.tool_calls());
        calls.any(|call| call.id == result.tool_call_id && self.result(call).is_none())
    }
}

/// A result whose call is not among `positions` is a step of its own.
pub(super) fn steps(snapshot: &Snapshot, positions: &[usize]) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    let mut answer = None;
    for &at in positions {
        let entry = &snapshot.entries[at];
        let body = entry.peek();
        let message = body.message(|| 0);
        if let Some(Message::ToolResult(result)) = message.as_deref()
            && let Some(caller) =
                answer.and_then(|answer| steps.get_mut(answer)).filter(|step: &&mut Step| step.awaits(result))
        {
            caller.results.push((at, result.clone()));
            continue;
        }
        if entry.kind() == Kind::Assistant {
            answer = Some(steps.len());
        }
        steps.push(Step { at, body, message, results: Vec::new() });
    }
    steps
}

/// The change that a tool reported, as `edit` does, as a unified patch.
pub fn patch(result: &ToolResult) -> Option<String> {
    let text = |key: &str| result.details[key].as_str().filter(|_| !result.is_error);
    text("patch").map(String::from).or_else(|| text("diff").map(unified)).filter(|patch| patch.contains("@@"))
}

/// Older sessions of Pi's have only its own form: a sign, a line number and the text, or dots for a gap.
fn unified(numbered: &str) -> String {
    fn read(line: &str) -> Option<(&str, u64, &str)> {
        let (sign, rest) = line.split_at_checked(1)?;
        let (number, text) = rest.trim_start().split_once(' ')?;
        Some((sign, number.parse().ok()?, text))
    }
    let lines: Vec<_> = numbered.lines().map(read).collect();
    let mut patch = String::new();
    for hunk in lines.split(Option::is_none) {
        patch.extend(hunk.iter().flatten().next().map(|(_, start, _)| format!("@@ -{start} +{start} @@\n")));
        patch.extend(hunk.iter().flatten().map(|(sign, _, text)| format!("{sign}{text}\n")));
    }
    patch
}

/// What a call was given beyond its one-line subject, and the language of that.
pub(super) fn input<'a>(call: &'a ToolCall, result: Option<&ToolResult>) -> Option<(String, &'a str)> {
    let text = |key: &str| call.arguments[key].as_str();
    let is_brief = call.arguments.as_object().is_some_and(|arguments| arguments.keys().all(|key| key == "path"));
    match (&*call.name, text("command"), text("content")) {
        ("bash", Some(command), _) => Some((command.into(), "bash")),
        ("write", _, Some(content)) => Some((content.into(), text("path").unwrap_or_default())),
        _ if is_brief || result.and_then(patch).is_some() => None,
        _ => Some((format!("{:#}", call.arguments), "json")),
    }
}

/// The language of what a call gave back.
pub(super) fn output_language<'a>(call: &'a ToolCall, result: &ToolResult) -> &'a str {
    call.arguments["path"].as_str().filter(|_| call.name == "read" && !result.is_error).unwrap_or_default()
}

/// The session's name, or else how it opens.
pub fn title(snapshot: &Snapshot) -> String {
    let opening = || {
        let said = snapshot.entries.iter().find(|entry| entry.kind() == Kind::User)?;
        let text = Digest::of(said).text;
        Some(if text.len() > 90 { format!("{}…", &text[..text.floor_char_boundary(80)]) } else { text })
    };
    snapshot.name.clone().or_else(opening).unwrap_or_else(|| "Session".into())
}

/// The day and minute, in UTC.
pub(super) fn when(ms: i64) -> String {
    jiff::Timestamp::from_millisecond(ms).unwrap_or_default().strftime("%Y-%m-%d %H:%M UTC").to_string()
}

/// The headline figures for the entries at `positions`, by name.
pub(super) fn facts(snapshot: &Snapshot, positions: &[usize]) -> Vec<(&'static str, String)> {
    let entries = || positions.iter().map(|&at| &snapshot.entries[at]);
    let stats = Stats::of(entries());
    let mut models: Vec<String> = Vec::new();
    for message in entries().filter(|entry| entry.kind() == Kind::Assistant).filter_map(|entry| entry.peek_message()) {
        let model = message.as_assistant().map(|answer| answer.model.clone());
        models.extend(model.filter(|model| !models.contains(model)));
    }
    let usage = stats.usage;
    let facts = [
        ("Started", when(json::from_iso(&snapshot.header.timestamp))),
        ("Model", models.join(", ")),
        ("Prompts", grouped(stats.user_messages)),
        ("Tool calls", grouped(stats.tool_calls)),
        ("Tokens", format!("{} in, {} out", grouped(usage.prompt_tokens()), grouped(usage.output))),
        ("Cost", if usage.cost.total > 0.0 { Spent::from(usage).to_string() } else { String::new() }),
    ];
    facts.into_iter().filter(|(_, value)| !value.is_empty()).collect()
}
