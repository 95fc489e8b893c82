//! `pi.llm` and `pi.agent`: models at a script's service.

use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::{Value as Json, json};

use super::{Area, args::Options};
use crate::{
    agent::{Child, Completion},
    chat::{Assistant, Message, text_of},
    script::{Cx, Function, Value},
};

pub const AREA: Area = Area {
    title: "Models",
    doc: "What these spend is counted in the session's cost. Under `pi check` and `pi context` they are refused, as is \
          a message that the model would answer.",
    functions: functions! {
        /// Calls a model once, with retries and no hooks. If the request is too long, the error contains `overflow:`.
        "llm.complete"("request": "string|pi.CompleteOptions") -> "pi.Answer" = waits writes, complete;
        /// Runs a child agent with a history of its own, and gives its last answer, with the `usage` of the whole run.
        /// It fires only the tool hooks, so it passes the same guards.
        "agent.run"("task": "string|pi.RunOptions") -> "pi.Answer" = waits writes, run;
    },
    types: types! {
        Record "pi.CompleteOptions" {
            "prompt?": "string" => "A message from the user, after any `messages`.",
            "messages?": "pi.Message[]",
            "system?": "string",
            "model?": "string" => "As for `--model`; the agent's own by default.",
            "thinking?": "pi.ThinkingLevel" => "`off` by default.",
            "max_tokens?": "integer",
        };
        Record "pi.RunOptions" {
            "prompt": "string",
            "name?": "string" => "What its events carry as `agent`; the script's name by default.",
            "system?": "string" => "Instructions beside its parent's.",
            "model?": "string",
            "thinking?": "pi.ThinkingLevel",
            "tools?": "string[]" => "Its parent's by default.",
            "on_event?": "fun(event: table<string, any>)" => "Gets its events as `--mode json` prints them.",
        };
        /// An assistant's message, with its text.
        Open "pi.Answer" {
            "text": "string",
            "role": r#""assistant""#,
            "content": "pi.Content[]",
            "provider": "string",
            "model": "string",
            "stopReason": r#""stop"|"length"|"toolUse""#,
            "usage": "pi.Usage",
        };
    },
};

/// Fails under `pi check` and its kin, where scripts load and hear `session_start` outside any preview.
pub fn permit(cx: &Cx) -> Result<()> {
    ensure!(!cx.agent.setup().only_looks, "no model is called while scripts are only being checked or inspected");
    Ok(())
}

fn answer(message: Assistant) -> Json {
    let text = json!(text_of(&message.content));
    let mut answer = json!(Message::Assistant(message));
    answer["text"] = text;
    answer
}

async fn complete(cx: Cx, request: Value) -> Result<Json> {
    permit(&cx)?;
    let mut request = Options::or_just("prompt", request);
    let mut messages = request.data::<Option<Vec<Arc<Message>>>>("messages")?.unwrap_or_default();
    messages.extend(request.take::<Option<String>>("prompt")?.map(|text| Arc::new(Message::user(text))));
    ensure!(!messages.is_empty(), "the request needs a prompt or messages");
    let completion = Completion {
        model: request.take("model")?,
        thinking: request.data("thinking")?,
        system: request.or("system", String::new())?,
        max_tokens: request.data("max_tokens")?,
        messages,
    };
    cx.agent.complete(completion, &cx.scope).await.map(answer)
}

async fn run(cx: Cx, task: Value) -> Result<Json> {
    permit(&cx)?;
    let mut task = Options::or_just("prompt", task);
    let listener: Option<Function> = task.take("on_event")?;
    let child = Child {
        name: task.or("name", cx.owner.name().into())?,
        prompt: task.take("prompt")?,
        system: task.take::<Option<String>>("system")?.map(|text| (cx.owner.clone(), text)),
        model: task.take("model")?,
        thinking: task.data("thinking")?,
        tools: task.take("tools")?,
    };
    let mut run = cx.agent.run_child(child, &cx.scope).await?;
    if let Some(listener) = listener {
        while let Some(event) = run.next().await {
            let event = json!(event).into();
            listener.call(vec![event], cx.scope.clone()).await?;
        }
    }
    let last = run.finish().await?;
    Ok(answer(Assistant { usage: run.usage, ..last }))
}
