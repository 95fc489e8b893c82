//! The loop: tool calls, steering, follow-ups and abort.

mod calls;
mod queues;

use serde_json::{Value, json};

use crate::support::{Reply, Request, call};

/// A command that runs until the file `go` exists, having made the file `began`.
fn waiting_command() -> Value {
    json!({"command": "touch began; until [ -e go ]; do sleep 0.01; done; echo waited"})
}

fn bash(command: &str) -> Reply {
    call("bash", json!({"command": command}))
}

/// The roles of a request's messages, after the system prompt.
fn roles(request: &Request) -> Vec<String> {
    let body = request.json();
    body["messages"].as_array().unwrap()[1..].iter().map(|it| it["role"].as_str().unwrap().to_owned()).collect()
}
