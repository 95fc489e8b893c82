//! `cargo test` builds the examples, but `cargo test --test suite` does not, so these are run on request.

use std::{path::Path, process::Command};

use serde_json::json;

use crate::support::{Process, Sandbox, assert_has, assert_lacks, call, say};

#[track_caller]
fn example(sandbox: &Sandbox, name: &str, args: &[&str]) -> String {
    let mut command = Command::new(Path::new(Sandbox::PROGRAM).with_file_name("examples").join(name));
    command.args(args).env_clear().envs(&sandbox.env).current_dir(&sandbox.project);
    Process::spawn(command.stdout(std::process::Stdio::piped())).wait().ok().stdout
}

#[test]
#[ignore = "needs `cargo build --examples`"]
fn tool() {
    let sandbox = Sandbox::new();
    sandbox.model.script([call("add", json!({"numbers": [1234, 5678]})), say("It is 6912.")]);
    assert_eq!(example(&sandbox, "tool", &[]), "It is 6912.\n");
    assert_eq!(sandbox.model.last().last("tool"), "6912");
}

#[test]
#[ignore = "needs `cargo build --examples`"]
fn stream() {
    let sandbox = Sandbox::new();
    sandbox.put(".env", "hunter2");
    sandbox.model.script([call("read", json!({"path": ".env"})), say("I may not.")]);
    assert_has(example(&sandbox, "stream", &["Read .env"]), "[read {\"path\":\".env\"}]\nI may not.\n[");
    assert_lacks(sandbox.model.last().text(), "hunter2");
}

#[test]
#[ignore = "needs `cargo build --examples`"]
fn several() {
    let sandbox = Sandbox::new();
    ["a/README", "b/README"].iter().for_each(|file| drop(sandbox.put(file, "")));
    sandbox.model.otherwise(say("Nothing yet."));
    let output = example(&sandbox, "several", &["a", "b"]);
    ["a: Nothing yet.", "b: Nothing yet."].iter().for_each(|line| assert_has(&output, line));
}

#[test]
#[ignore = "needs `cargo build --examples`"]
fn model() {
    let sandbox = Sandbox::new();
    sandbox.model.script([call("count", json!({"text": "strawberry"})), say("Ten.")]);
    assert_eq!(example(&sandbox, "model", &["mock/m"]), "Ten.\n[mock/m]\n");
    assert_eq!(sandbox.model.last().last("tool"), "10");
}
