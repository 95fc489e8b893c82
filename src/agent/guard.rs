//! The hooks around a tool call: `tool_call` before it, which fails closed, and `tool_result` after.

use std::sync::Arc;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::CallId;
use crate::{
    chat::{Object, Owner, ToolOutput, blocks, text_of},
    context::Charge,
    registry::{Dispatch, EventKind, Handler, Payload, Tool, field},
    tools::check_arguments,
};

pub(super) enum Verdict {
    /// Run the tool with these arguments.
    Run(Box<Tool>, Value),
    /// Do not; this is the result.
    Answer { output: Box<ToolOutput>, by: Option<Owner>, terminate: bool },
}

impl Verdict {
    pub fn refuse(why: impl Into<String>) -> Self {
        Self::Answer { output: ToolOutput::error(why).into(), by: None, terminate: false }
    }

    fn block(by: &Owner, why: &str, terminate: bool) -> Self {
        let output = ToolOutput::error(format!("Blocked by {}: {why}", by.name())).into();
        Self::Answer { output, by: Some(by.clone()), terminate }
    }
}

/// What one handler said, short of blocking.
struct Opinion {
    input: Option<Value>,
    result: Option<ToolOutput>,
}

/// Checks the arguments and asks every guard. Each one sees the call in the form in which it will run.
pub(super) async fn guard(hooks: &Dispatch, id: &CallId, tool: Tool, arguments: Value) -> Verdict {
    let mut input = match check_arguments(&tool.spec, arguments) {
        Ok(input) => Arc::new(input),
        Err(why) => return Verdict::refuse(why),
    };
    let handlers = hooks.handlers(EventKind::ToolCall);
    let (mut outdated, mut answer) = (0, None);
    for (index, handler) in handlers.iter().enumerate() {
        let opinion = match consult(hooks, handler, id, &input).await {
            Ok(opinion) => opinion,
            Err(block) => return block,
        };
        answer = answer.or(opinion.result.map(|output| (output, handler.owner.clone())));
        if let Some(rewritten) = opinion.input.filter(|new| *new != *input) {
            match check_arguments(&tool.spec, rewritten) {
                Ok(checked) => (input, outdated) = (Arc::new(checked), index),
                Err(why) => {
                    return Verdict::block(&handler.owner, &format!("its rewritten call is not valid. {why}"), false);
                }
            }
        }
    }
    // Those before the last rewrite saw another call. They may still block, but have had their turn to rewrite.
    for handler in &handlers[..outdated] {
        if let Err(block) = consult(hooks, handler, id, &input).await {
            return block;
        }
    }
    match answer {
        Some((output, by)) => Verdict::Answer { output: output.into(), by: Some(by), terminate: false },
        None => Verdict::Run(tool.into(), Arc::unwrap_or_clone(input)),
    }
}

async fn consult(hooks: &Dispatch, handler: &Handler, id: &CallId, input: &Arc<Value>) -> Result<Opinion, Verdict> {
    let read = |keys: &mut Object| {
        if field(keys, "block")? == Some(true) {
            let why = field::<String>(keys, "reason")?.unwrap_or("no reason given".into());
            return Ok(Err(Verdict::block(&handler.owner, &why, field(keys, "terminate")?.unwrap_or(false))));
        }
        let result = match keys.get("result") {
            Some(Value::String(text)) => Some(ToolOutput::text(text)),
            _ => field(keys, "result")?,
        };
        anyhow::Ok(Ok(Opinion { input: field(keys, "input")?, result }))
    };
    let said = hooks.call(handler, EventKind::ToolCall, about(id, input)).await.and_then(|mut keys| read(&mut keys));
    let failed = |error| {
        hooks.failed(&handler.owner, EventKind::ToolCall.name(), &error);
        let first_line = format!("{error:#}").lines().next().unwrap_or_default().to_owned();
        Err(Verdict::block(&handler.owner, &format!("its check failed: {first_line}"), false))
    };
    said.unwrap_or_else(failed)
}

fn about(id: &CallId, input: &Arc<Value>) -> Payload {
    let input = input.clone();
    Payload::from(json!(id)).with_lazy("input", move || Value::clone(&input))
}

/// Lets `tool_result` hooks change `output`, and charges them for it.
pub(super) async fn review(
    hooks: &Dispatch,
    id: &CallId,
    input: &Arc<Value>,
    output: &mut ToolOutput,
    charges: &mut Vec<Charge>,
) {
    #[derive(Deserialize)]
    struct Blocks(#[serde(deserialize_with = "blocks")] Vec<crate::chat::Content>);

    for handler in hooks.handlers(EventKind::ToolResult) {
        let mut event = about(id, input);
        event.set("content", json!(output.content));
        event.set("details", output.details.clone());
        event.set("isError", output.is_error.into());
        let read = |keys: &mut _| {
            Ok(ToolOutput {
                content: field::<Blocks>(keys, "content")?.map_or_else(|| output.content.clone(), |it| it.0),
                details: field(keys, "details")?.unwrap_or_else(|| output.details.clone()),
                is_error: field(keys, "isError")?.unwrap_or(output.is_error),
                usage: field(keys, "usage")?.or(output.usage),
            })
        };
        if let Some(new) = hooks.ask(handler, EventKind::ToolResult, event, read).await {
            charges.extend(Charge::change(&handler.owner, &text_of(&output.content), &text_of(&new.content)));
            *output = new;
        }
    }
}
