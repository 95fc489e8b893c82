//! The built-in tools. The tests of the scripts that guard or move them use these helpers too.

mod bash;
mod change;
mod declarations;
mod read;
mod search;

use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

const ALL_TOOLS: [&str; 2] = ["--tools", "read,bash,edit,write,grep,find,ls"];

/// What a tool gave back.
#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub text: String,
    pub is_error: bool,
    pub result: Value,
}

impl Outcome {
    /// The results among a run's events, in the order of the calls.
    pub fn all(events: &[Value]) -> Vec<Self> {
        let ended = events.iter().filter(|event| event["type"] == "message_end").map(|event| &event["message"]);
        let outcome = |result: &Value| Self {
            text: result["content"][0]["text"].as_str().unwrap().into(),
            is_error: result["isError"] == true,
            result: result.clone(),
        };
        ended.filter(|message| message["role"] == "toolResult").map(outcome).collect()
    }

    #[track_caller]
    pub fn ok(&self) -> &str {
        assert!(!self.is_error, "{}", self.text);
        &self.text
    }

    #[track_caller]
    pub fn fails(&self, part: &str) {
        assert!(self.is_error, "expected an error, not: {}", self.text);
        assert_has(&self.text, part);
    }
}

/// Has the model make these calls in one reply, with all seven tools on.
#[track_caller]
pub fn run<const N: usize>(sandbox: &Sandbox, made: [(&str, Value); N]) -> [Outcome; N] {
    run_with(sandbox, &[], made)
}

#[track_caller]
pub fn run_with<const N: usize>(sandbox: &Sandbox, args: &[&str], made: [(&str, Value); N]) -> [Outcome; N] {
    sandbox.model.script([calls(made)]);
    let events = sandbox.run(&[&ALL_TOOLS, args, &["--mode", "json", "go"]].concat()).ok().records();
    Outcome::all(&events).try_into().unwrap()
}

/// Runs `test` twice: on this machine as it is, and through a place, where each operation is a shell script.
fn on_each_machine(test: impl Fn(&mut Sandbox)) {
    test(&mut Sandbox::new());
    eprintln!("now through a place");
    let mut placed = Sandbox::new();
    let place = r#"pi.set_place { command = function(script) return { "sh", "-c", script } end }"#;
    placed.put_agent("extensions/place.lua", place);
    test(&mut placed);
}

/// Sets the scene with a shell command in the project.
#[track_caller]
pub fn prepare(sandbox: &Sandbox, script: &str) {
    let mut command = Command::new("sh");
    command.args(["-ec", script]).env_clear().envs(&sandbox.env).current_dir(&sandbox.project);
    assert!(command.status().unwrap().success(), "{script}");
}

/// The process id that a command wrote to `file`, once it has.
pub fn pid_in(sandbox: &Sandbox, file: &str) -> String {
    let written = || std::fs::read_to_string(sandbox.project.join(file)).ok().filter(|text| text.ends_with('\n'));
    until_some("a process id", written).trim().into()
}

pub fn bash(command: &str) -> (&'static str, Value) {
    ("bash", json!({ "command": command }))
}

pub fn read(path: &str) -> (&'static str, Value) {
    ("read", json!({ "path": path }))
}

pub fn write(path: &str, content: &str) -> (&'static str, Value) {
    ("write", json!({ "path": path, "content": content }))
}

pub fn edit(path: &str, old: &str, new: &str) -> (&'static str, Value) {
    ("edit", json!({ "path": path, "edits": [{ "oldText": old, "newText": new }] }))
}

fn numbered(lines: std::ops::RangeInclusive<u32>) -> String {
    lines.map(|number| format!("{number}\n")).collect()
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}
