//! The command line, the headless modes and the library.

mod arguments;
mod dialogs;
mod examples;
mod library;
mod print;
mod rpc;
mod sessions;
mod signals;

use serde_json::{Value, json};

use crate::support::{Reply, Sandbox, call, until_some};

/// One white pixel.
const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

/// A command that starts a child, notes the child's id in `pid`, and never ends.
const ENDLESS: &str = "sleep 600 & echo $! > pid.new; mv pid.new pid; wait";

fn endless_call() -> Reply {
    call("bash", json!({"command": ENDLESS}))
}

/// The id of the child of [`ENDLESS`], once it runs.
#[track_caller]
fn endless_child(sandbox: &Sandbox) -> String {
    until_some("the command to start", || std::fs::read_to_string(sandbox.project.join("pid")).ok())
}

fn types(records: &[Value]) -> Vec<&str> {
    records.iter().map(|record| record["type"].as_str().unwrap()).collect()
}
