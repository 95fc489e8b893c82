//! The host: which scripts load, how they reload, and what a bad one can do.

mod discovery;
mod faults;
mod lua;
mod reload;
mod rhai;
mod screen;
mod tools;
mod values;

use serde_json::{Value, json};

use crate::support::{Rpc, Sandbox, call, say, until};

/// Blocks every call with the reason "guarded".
const GUARD: &str = r#"pi.on("tool_call", function() return { block = true, reason = "guarded" } end)"#;

/// Lua for a command whose description shows which version is live.
fn marked(name: &str, mark: &str) -> String {
    format!("pi.register_command('{name}', {{ description = {mark:?}, handler = function() end }})\n")
}

fn mark_of(rpc: &mut Rpc, name: &str) -> Option<String> {
    let commands = rpc.get("get_commands")["commands"].take();
    let command = commands.as_array().unwrap().iter().find(|command| command["name"] == name)?;
    Some(command["description"].as_str().unwrap_or_default().into())
}

#[track_caller]
fn wait_mark(rpc: &mut Rpc, name: &str, mark: &str) {
    until(&format!("/{name} to be {mark}"), || mark_of(rpc, name).as_deref() == Some(mark));
}

#[track_caller]
fn wait_gone(rpc: &mut Rpc, name: &str) {
    until(&format!("/{name} to go"), || mark_of(rpc, name).is_none());
}

#[track_caller]
fn notice(rpc: &mut Rpc) -> String {
    rpc.expect_ui("notify")["message"].as_str().unwrap().into()
}

#[track_caller]
fn error(rpc: &mut Rpc) -> String {
    rpc.expect("extension_error")["error"].as_str().unwrap().into()
}

/// Has the model make one call, and gives the result as the model gets it.
#[track_caller]
fn result_of(sandbox: &Sandbox, rpc: &mut Rpc, tool: &str, arguments: Value) -> String {
    sandbox.model.script([call(tool, arguments), say("done")]);
    rpc.prompt("go");
    sandbox.model.last().last("tool")
}

#[track_caller]
fn try_bash(sandbox: &Sandbox, rpc: &mut Rpc) -> String {
    result_of(sandbox, rpc, "bash", json!({"command": "echo it ran"}))
}

/// Loads one script, and gives what the model gets from its tool `t`.
#[track_caller]
fn run_tool(sandbox: &Sandbox, file: &str, source: &str) -> String {
    sandbox.put(file, source);
    sandbox.model.script([call("t", json!({"text": "hi"})), say("done")]);
    sandbox.run(&["-e", file, "-p", "go"]).ok();
    sandbox.model.last().last("tool")
}
