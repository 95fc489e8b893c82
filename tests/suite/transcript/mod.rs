//! The transcript and its themes, in an emulated terminal.

mod content;
mod media;
mod moving;
mod renderers;
mod themes;
mod tools;

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Sandbox, terminal::Terminal, until_some};

/// The binary without its start screen, 80 columns wide.
#[track_caller]
pub fn open(sandbox: &Sandbox, args: &[&str], rows: u16) -> Terminal {
    sandbox.settings(json!({"quietStartup": true}));
    let terminal = Terminal::spawn(sandbox, &[&[Sandbox::PROGRAM], args].concat(), 80, rows);
    terminal.wait_for("──");
    terminal
}

/// The rows above the editor, without the padding.
pub fn rows(screen: &str) -> String {
    let rows = screen.lines().take_while(|row| !row.starts_with("──"));
    rows.map(|row| format!("{}\n", row.strip_prefix(' ').unwrap_or(row))).collect::<String>().trim_end().into()
}

/// The row and column at which a text starts, once it is in view.
#[track_caller]
pub fn place(terminal: &Terminal, text: &str) -> (u16, u16) {
    let screen = terminal.wait_for(text);
    let (row, before) = screen.lines().enumerate().find_map(|(row, it)| Some((row, it.split_once(text)?.0))).unwrap();
    (row as u16, before.chars().count() as u16)
}

#[track_caller]
pub fn cell(terminal: &Terminal, text: &str) -> vt100::Cell {
    let (row, column) = place(terminal, text);
    terminal.screen().cell(row, column).unwrap().clone()
}

#[track_caller]
pub fn wait_for_colour(terminal: &Terminal, text: &str, colour: vt100::Color) {
    until_some(&format!("{text:?} in {colour:?}"), || (cell(terminal, text).fgcolor() == colour).then_some(()));
}

/// Saves entries, or bare messages, as one branch.
fn session(sandbox: &Sandbox, entries: impl IntoIterator<Item = Value>) -> PathBuf {
    let time = "2025-01-01T00:00:00.000Z";
    let header = json!({"type": "session", "version": 3, "id": "s", "timestamp": time, "cwd": sandbox.project});
    let lines = entries.into_iter().enumerate().map(|(at, entry)| {
        let parent = at.checked_sub(1).map(|parent| format!("e{parent}"));
        let mut line = json!({"type": "message", "id": format!("e{at}"), "parentId": parent, "timestamp": time});
        match entry {
            Value::Object(fields) if fields.contains_key("type") => line.as_object_mut().unwrap().extend(fields),
            message => line["message"] = message,
        }
        line
    });
    let text: String = [header].into_iter().chain(lines).map(|line| format!("{line}\n")).collect();
    sandbox.put(sandbox.root.join("session.jsonl"), text)
}

#[track_caller]
fn resume(sandbox: &Sandbox, entries: impl IntoIterator<Item = Value>, rows: u16) -> Terminal {
    open(sandbox, &["--session", session(sandbox, entries).to_str().unwrap()], rows)
}

fn user(text: &str) -> Value {
    json!({"role": "user", "content": text})
}

fn answer(text: &str) -> Value {
    json!({"role": "assistant", "content": [{"type": "text", "text": text}], "stopReason": "stop"})
}

/// A stored call and its result.
fn used(tool: &str, arguments: Value, content: Value) -> [Value; 2] {
    let call = json!({"type": "toolCall", "id": "c", "name": tool, "arguments": arguments});
    [
        json!({"role": "assistant", "content": [call], "stopReason": "toolUse"}),
        json!({"role": "toolResult", "toolCallId": "c", "toolName": tool, "content": content}),
    ]
}

fn numbered(word: &str, count: usize) -> String {
    (1..=count).map(|number| format!("{word} {number}\n")).collect()
}

/// A mouse event at a row and column from 0: 0 presses, 32 drags, and 64 and 65 turn the wheel.
fn mouse(button: u8, (row, column): (u16, u16)) -> String {
    format!("\x1b[<{button};{};{}M", column + 1, row + 1)
}

fn release((row, column): (u16, u16)) -> String {
    format!("\x1b[<0;{};{}m", column + 1, row + 1)
}

fn click(at: (u16, u16)) -> String {
    [mouse(0, at), release(at)].concat()
}
