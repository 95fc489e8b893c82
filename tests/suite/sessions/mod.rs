//! Session files, their faults, export, and the screens that move between sessions.

mod export;
mod faults;
mod files;
mod resume;
mod share;
mod tree;

use std::{
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use crate::support::{
    terminal::{Terminal, key::*},
    *,
};

const WHEN: &str = "2026-01-02T03:04:05.000Z";

fn header(id: &str, cwd: &Path) -> Value {
    json!({ "type": "session", "version": 3, "id": id, "timestamp": WHEN, "cwd": cwd })
}

/// An empty `parent` makes a root.
fn entry(id: &str, parent: &str, message: Value) -> Value {
    let parent = Some(parent).filter(|parent| !parent.is_empty());
    json!({ "type": "message", "id": id, "parentId": parent, "timestamp": WHEN, "message": message })
}

fn user(text: &str) -> Value {
    json!({ "role": "user", "content": text, "timestamp": 1 })
}

fn answer(content: Value, dollars: f64) -> Value {
    let usage = json!({ "input": 1200, "output": 34, "cost": { "total": dollars } });
    json!({ "role": "assistant", "content": content, "api": "openai-completions", "provider": "mock", "model": "m",
            "usage": usage, "stopReason": "stop", "timestamp": 2 })
}

fn said(text: &str) -> Value {
    answer(json!([{ "type": "text", "text": text }]), 0.0)
}

fn jsonl(lines: &[Value]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

/// Writes `s.jsonl` in the project, with these entries.
fn stored(s: &Sandbox, entries: &[Value]) -> PathBuf {
    s.put("s.jsonl", jsonl(&[&[header("s", &s.project)], entries].concat()))
}

/// Messages of the user and the model in turn, with ids `e0`, `e1` and so on.
fn talk(texts: &[&str]) -> Vec<Value> {
    let link = |(at, text): (usize, &&str)| {
        let parent = at.checked_sub(1).map(|before| format!("e{before}")).unwrap_or_default();
        entry(&format!("e{at}"), &parent, if at % 2 == 0 { user(text) } else { said(text) })
    };
    texts.iter().enumerate().map(link).collect()
}

fn parsed(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The text of each message of a request, but for the system prompt.
fn sent(s: &Sandbox, request: usize) -> Vec<String> {
    let body = s.model.request(request).json();
    let text = |content: &Value| match content {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        other => other.as_str().unwrap_or_default().to_owned(),
    };
    body["messages"].as_array().unwrap()[1..].iter().map(|message| text(&message["content"])).collect()
}

/// Sends "go" in `s.jsonl`.
fn go_on(s: &Sandbox) -> Run {
    s.run(&["--session", "s.jsonl", "-p", "go"]).ok()
}

/// A question, an edit, and two answers of which the second is current.
fn branched(s: &Sandbox) {
    let edit = json!({ "type": "toolCall", "id": "c", "name": "edit", "arguments": { "path": "a.rs" } });
    let patch = "--- a.rs\n+++ a.rs\n@@ -7 +7 @@\n-let speed = slow;\n+let speed = fast;\n";
    let result = json!({ "role": "toolResult", "toolCallId": "c", "toolName": "edit", "content": "ok", "details": { "patch": patch } });
    let reply = |text: &str, dollars| answer(json!([{ "type": "text", "text": text }]), dollars);
    stored(
        s,
        &[
            entry("a", "", user("Make it quick")),
            entry("b", "a", answer(json!([edit]), 1.0)),
            entry("c", "b", result),
            entry("d", "c", reply("The abandoned way", 0.25)),
            entry("e", "c", reply("The **chosen** way\n```rust\nfn main() {}\n```", 0.5)),
        ],
    );
}

/// Opens `s.jsonl` in a terminal, and runs a command once the last message is in view.
fn command_in(s: &Sandbox, last: &str, command: &str) -> Terminal {
    let mut terminal = s.terminal(&["--session", "s.jsonl"]);
    terminal.wait_for(last);
    terminal.submit(command);
    terminal
}

/// Waits until the row under the pointer has `part`, and gives the screen.
#[track_caller]
fn pointing_at(terminal: &Terminal, part: &str) -> String {
    let is_chosen = |line: &str| line.trim_start().starts_with('→') && line.contains(part);
    terminal.wait_until(&format!("the pointer on {part:?}"), |text| text.lines().any(is_chosen))
}

/// Puts a shell script on the sandbox's `PATH`.
fn stand_in(s: &mut Sandbox, name: &str, script: &str) {
    let path = s.put(s.root.join("bin").join(name), format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
    s.set_env("PATH", format!("{}/bin:{}", s.root.display(), s.env["PATH"].display()));
}
