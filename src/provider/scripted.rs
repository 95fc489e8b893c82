//! A wire API that a script supplies. It gets the request in the agent's own vocabulary.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{
    Call, Model,
    answer::{Answer, Prose},
    failure::Fault,
    wire::{Parts, Plan, Turn, Wire},
};
use crate::{
    chat::{Content, Message, StopReason, ToolOutput, text_of},
    config::Config,
    registry::{Execute, Job},
};

pub(super) struct Scripted;

impl Wire for Scripted {
    fn path(&self, _: &Model) -> String {
        String::new()
    }

    fn head(&self, plan: &Plan) -> Value {
        let request = plan.request;
        json!({
            "model": plan.model, "system": request.system, "tools": request.tools, "thinking": plan.level,
            "maxTokens": plan.max_tokens, "sessionId": request.session_id,
        })
    }

    fn message(&self, _: &Model, message: &Message, _: Option<&Value>) -> Parts {
        let mut value = json!(message);
        // They are for renderers, and are never sent.
        value.as_object_mut().map(|fields| fields.shift_remove("details"));
        Parts::new(Turn::Loose, [value])
    }

    /// A script gives blocks, not events.
    fn event(&self, _: &str, _: &Value, _: &mut Answer) -> Result<(), Fault> {
        Ok(())
    }
}

/// Runs the script. `access` holds the request's `apiKey` and `headers`.
pub(super) async fn run(
    script: &dyn Execute,
    call: &Call<'_>,
    access: Value,
    config: &Config,
    answer: &mut Answer<'_>,
) -> Result<(), Fault> {
    let mut request: Value = serde_json::from_slice(&call.body.to_vec()).map_err(|e| Fault::fatal(e.to_string()))?;
    if let (Some(request), Value::Object(access)) = (request.as_object_mut(), access) {
        request.extend(access);
    }
    let (sender, mut updates) = mpsc::unbounded_channel::<ToolOutput>();
    let job = Job {
        id: call.request.session_id.clone(),
        cwd: config.dirs.cwd.clone(),
        place: None,
        env: Vec::new(),
        cancel: call.cancel.clone(),
        update: Arc::new(move |update| drop(sender.send(update))),
        scope: call.scope.nested().map_err(|error| Fault::fatal(error.to_string()))?,
    };
    let mut running = script.execute(request, job);
    let result = loop {
        tokio::select! {
            biased;
            Some(update) = updates.recv() => add(&update.content, answer),
            result = &mut running => break result,
        }
    };
    while let Ok(update) = updates.try_recv() {
        add(&update.content, answer);
    }
    let whole = result.map_err(|error| Fault::reported(&format!("{error:#}").into()))?;
    whole.usage.into_iter().for_each(|usage| answer.set_usage(usage));
    if whole.is_error {
        return Err(Fault::reported(&json!({ "message": text_of(&whole.content), "code": whole.details["status"] })));
    }
    // What is returned is the whole answer, of which the updates were a preview that is not told again.
    let previewed = !answer.drafts.is_empty();
    if previewed && !whole.content.is_empty() {
        let mut untold = |_| {};
        let mut again = Answer::new(call.request, &mut untold);
        add(&whole.content, &mut again);
        again.end_all();
        answer.end_all();
        (answer.message.content, answer.drafts) = (again.message.content, again.drafts);
    } else {
        add(&whole.content, answer);
    }
    let cut_off = whole.details["stopReason"] == "length";
    answer.message.stop_reason = if cut_off { StopReason::Length } else { StopReason::Stop };
    answer.whole = true;
    Ok(())
}

fn add(blocks: &[Content], answer: &mut Answer) {
    for block in blocks {
        let (at, signature) = match block {
            Content::Text { text, text_signature } => (answer.flow(Prose::Text, text), text_signature),
            Content::Thinking { thinking, thinking_signature, .. } => {
                (answer.flow(Prose::Thinking, thinking), thinking_signature)
            }
            Content::ToolCall(call) => {
                let at = answer.begin_call(&call.id, &call.name);
                // Lua has one kind of empty table.
                answer.push(at, &if call.arguments == json!([]) { String::new() } else { call.arguments.to_string() });
                answer.end(at);
                (at, &call.thought_signature)
            }
            _ => continue,
        };
        signature.iter().for_each(|signature| signature.clone_into(answer.signature(at)));
    }
}
