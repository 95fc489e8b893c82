//! Every wire API against a strict mock of its vendor, and models, keys and networks as users set them up.

mod answers;
mod catalogue;
mod choosing;
mod keys;
mod local;
mod network;
mod properties;
mod screens;
mod scripted;
mod streams;
mod switching;
mod vendor;

use std::time::Duration;

use pi_lua::{Assistant, Content, Delta, Event, Message, Model, Request, ThinkingLevel, ToolSpec};
use serde_json::json;

use crate::support::Sandbox;
use vendor::Target;

/// A picture of one pixel, in Base64.
const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

/// One model through the library, for tests that make too many requests to start a process for each.
struct Client {
    model: Model,
    runtime: tokio::runtime::Runtime,
}

/// How a first attempt went wrong.
#[derive(Debug, PartialEq)]
enum Failed {
    /// It would be made again after this long.
    ForNow(Duration),
    ForGood(String),
}

/// The sandbox's wait before a first retry.
const BACKOFF: Failed = Failed::ForNow(Duration::from_millis(1));

impl Client {
    fn new(sandbox: &Sandbox, target: Target) -> Self {
        Self::thinking(sandbox, target, ThinkingLevel::High)
    }

    fn thinking(sandbox: &Sandbox, target: Target, level: ThinkingLevel) -> Self {
        let options = sandbox.options().model(target.key()).thinking(level);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        Self { model: runtime.block_on(Model::find(options)).unwrap(), runtime }
    }

    /// Makes one attempt.
    fn send(&self, request: &Request, mut on: impl FnMut(Delta) + Send) -> Result<Assistant, Failed> {
        let (retry, mut retries) = tokio::sync::mpsc::unbounded_channel();
        let answer = self.model.complete(request, |event| match event {
            Event::Delta(delta) => on(delta),
            Event::Retry { delay, .. } => retry.send(delay).unwrap(),
            _ => {}
        });
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                Some(delay) = retries.recv() => Err(Failed::ForNow(delay)),
                answer = answer => answer.map_err(|error| Failed::ForGood(error.to_string())),
            }
        })
    }

    fn greet(&self) -> Result<Assistant, Failed> {
        self.send(&request(vec![Message::user("hi")]), drop)
    }
}

/// Its one tool has a schema that Claude, OpenAI and Gemini each refuse as it stands.
fn request(messages: Vec<Message>) -> Request {
    let choices = json!([{"properties": {"paths": {"type": "array"}}}, {"properties": {"all": {"const": "yes"}}}]);
    let parameters = json!({"type": "object", "anyOf": choices});
    let tools = vec![ToolSpec { name: "read".into(), description: "Read a file".into(), parameters }];
    Request { system: "Be brief.".into(), messages, tools, max_tokens: None }
}

/// Runs a test for each target, side by side, on a thread that bears the target's name.
fn for_each(targets: &[Target], test: impl Fn(Target) + Sync) {
    std::thread::scope(|scope| {
        for target in targets {
            std::thread::Builder::new().name(target.key()).spawn_scoped(scope, || test(*target)).unwrap();
        }
    });
}

/// The `provider/id` that a run with these arguments starts with, and its thinking level.
#[track_caller]
fn starts_with(sandbox: &Sandbox, args: &[&str]) -> String {
    let state = sandbox.rpc(args).get("get_state");
    let [provider, id, level] = [&state["model"]["provider"], &state["model"]["id"], &state["thinkingLevel"]];
    format!("{provider}/{id}:{level}").replace('"', "")
}

/// The blocks of an answer without ids and signatures, a line each.
fn gist(content: &[Content]) -> Vec<String> {
    let line = |block: &Content| match block {
        Content::Text { text, .. } => (!text.is_empty()).then(|| text.clone()),
        Content::Thinking { thinking, .. } => Some(format!("({thinking})")),
        Content::ToolCall(call) => Some(format!("{} {}", call.name, call.arguments)),
        other => panic!("an answer holds {other:?}"),
    };
    content.iter().filter_map(line).collect()
}
