//! Amazon Bedrock Converse.

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use serde_json::{Value, json};

use super::{Parts, Plan, Turn, Wire, anthropic, put, schema, some};
use crate::{
    chat::{Content, Message, StopReason, Usage},
    provider::{
        Json, Model,
        answer::{Answer, Prose},
        failure::Fault,
    },
};

pub struct Bedrock;

impl Wire for Bedrock {
    fn path(&self, model: &Model) -> String {
        format!("/model/{}/converse-stream", model.id.replace(':', "%3A").replace('/', "%2F"))
    }

    fn head(&self, plan: &Plan) -> Value {
        let mut head = json!({ "inferenceConfig": { "maxTokens": plan.max_tokens } });
        let system = plan.system().map(|text| std::iter::once(json!({ "text": text })).chain(self.cache_mark(plan)));
        put(&mut head, "system", system.and_then(some));
        let spec = |name: &str, description: &str, schema: &Value| {
            let mut spec = json!({ "name": name, "inputSchema": { "json": schema::plain(schema) } });
            put(&mut spec, "description", Some(description).filter(|text| !text.is_empty()));
            json!({ "toolSpec": spec })
        };
        let tools = some(plan.request.tools.iter().map(|tool| spec(&tool.name, &tool.description, &tool.parameters)));
        // Calls in the history are refused unless some tool is declared.
        let stand_in = || plan.has_tool_history().then(|| vec![spec("none", "Never call this.", &Value::Null)]);
        put(&mut head, "toolConfig", tools.or_else(stand_in).map(|tools| json!({ "tools": tools })));
        put(&mut head, "additionalModelRequestFields", thinking(plan));
        head
    }

    fn cache_mark(&self, plan: &Plan) -> Option<Value> {
        let mut mark = json!({ "cachePoint": { "type": "default" } });
        put(&mut mark["cachePoint"], "ttl", plan.long_cache.then_some("1h"));
        (plan.model.version_of("claude") >= Some((3, 7))).then_some(mark)
    }

    fn message(&self, model: &Model, message: &Message, mark: Option<&Value>) -> Parts {
        let blocks = anthropic::sendable(message).iter().filter_map(|content| block(model, content));
        match message {
            Message::Assistant(_) => Parts::new(Turn::Assistant, blocks),
            Message::ToolResult(result) => {
                let status = if result.is_error { "error" } else { "success" };
                // Only Claude and Nova take images inside a result, and only when the call went well.
                let nests = !result.is_error && (is_claude(model) || model.id.contains("nova"));
                let (inside, after_results) = blocks.partition::<Vec<_>, _>(|it| nests || it["image"].is_null());
                let mut item = json!({ "toolResult": { "toolUseId": result.tool_call_id, "status": status } });
                item["toolResult"]["content"] =
                    some(inside).map_or_else(|| json!([{ "text": super::IMAGE_FOLLOWS }]), Value::from);
                Parts { after_results, ..Parts::new(Turn::User, std::iter::once(item).chain(mark.cloned())) }
            }
            _ => Parts::new(Turn::User, blocks.chain(mark.cloned())),
        }
    }

    fn event(&self, name: &str, data: &Value, answer: &mut Answer) -> Result<(), Fault> {
        let index = data["contentBlockIndex"].count();
        match (name, answer.slots.get(&index).copied()) {
            ("contentBlockStart", _) if data["start"]["toolUse"].is_object() => {
                let call = &data["start"]["toolUse"];
                let at = answer.begin_call(call["toolUseId"].text(), call["name"].text());
                answer.slots.insert(index, at);
            }
            ("contentBlockDelta", known) => add_delta(index, known, &data["delta"], answer),
            ("contentBlockStop", Some(at)) => answer.end(at),
            ("messageStop", _) => {
                let word = data["stopReason"].text();
                let full = (word == "model_context_window_exceeded").then_some(StopReason::Length);
                answer.stop(word, anthropic::stop_reason(word).or(full));
                answer.whole = true;
            }
            ("metadata", _) => {
                let usage = &data["usage"];
                let hourly = usage["cacheDetails"].items().iter().filter(|detail| detail["ttl"] == "1h");
                answer.hour_writes = hourly.map(|detail| detail["inputTokens"].count()).fold(0, u64::saturating_add);
                let [input, output, cache_read, cache_write] =
                    ["inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens"]
                        .map(|name| usage[name].count());
                answer.set_usage(Usage { input, output, cache_read, cache_write, ..Usage::default() });
                answer.closed = answer.whole;
            }
            _ => {}
        }
        Ok(())
    }
}

/// The name counts too, since the id of an inference profile does not say what is behind it.
fn is_claude(model: &Model) -> bool {
    model.id.contains("claude") || model.name.to_lowercase().contains("claude")
}

fn thinking(plan: &Plan) -> Option<Value> {
    let model = plan.model;
    if is_claude(model) {
        if !plan.thinks() {
            return None;
        }
        let government = model.id.contains("us-gov");
        let (mut fields, binds) = (json!({}), !government && model.version_of("claude") >= Some((4, 7)));
        anthropic::ask_to_think(plan, binds, &mut fields);
        put(&mut fields, "anthropic_beta", anthropic::beta(model, binds).map(|beta| vec![beta]));
        fields["thinking"].as_object_mut()?.retain(|name, _| !government || name != "display");
        return Some(fields);
    }
    let is = |family: &&str| model.id.contains(family);
    let effort = plan.portable_effort().filter(|_| is(&"gpt-") || !model.thinking_level_map.is_empty())?;
    match ["gpt-oss", "kimi", "glm"].iter().any(is) {
        true => Some(json!({ "reasoning_effort": effort })),
        false => plan.thinks().then(|| json!({ "reasoning": { "effort": effort } })),
    }
}

fn block(model: &Model, content: &Content) -> Option<Value> {
    Some(match content {
        Content::Text { text, .. } => json!({ "text": text }),
        Content::Image(image) => {
            let format = image.mime_type.trim_start_matches("image/");
            json!({ "image": { "format": format, "source": { "bytes": image.data } } })
        }
        Content::Thinking { .. } if model.compat.supports_reasoning_replay == Some(false) => return None,
        Content::Thinking { thinking_signature: Some(data), redacted: true, .. } => {
            json!({ "reasoningContent": { "redactedContent": data } })
        }
        Content::Thinking { thinking, thinking_signature, .. } => {
            let mut reasoning = json!({ "text": thinking });
            match thinking_signature.as_deref().filter(|signature| !signature.is_empty()) {
                Some(signature) if is_claude(model) => reasoning["signature"] = signature.into(),
                _ if is_claude(model) || thinking.trim_start().is_empty() => return None,
                _ => {}
            }
            json!({ "reasoningContent": { "reasoningText": reasoning } })
        }
        Content::ToolCall(call) => {
            let mut item = json!({ "toolUse": { "toolUseId": call.id, "name": call.name, "input": call.arguments } });
            remove_empty_keys(&mut item["toolUse"]["input"]);
            item
        }
        Content::Unknown => return None,
    })
}

fn remove_empty_keys(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(remove_empty_keys),
        Value::Object(fields) => {
            fields.shift_remove("");
            fields.values_mut().for_each(remove_empty_keys);
        }
        _ => {}
    }
}

/// Text and reasoning have no event that starts them.
fn add_delta(index: u64, known: Option<usize>, delta: &Value, answer: &mut Answer) {
    let reasoning = &delta["reasoningContent"];
    let at = match known {
        Some(at) => at,
        None if reasoning.is_object() => answer.begin(Prose::Thinking),
        None if delta["text"].is_string() => answer.begin(Prose::Text),
        None => return,
    };
    answer.slots.insert(index, at);
    for text in [&delta["text"], &reasoning["text"], &delta["toolUse"]["input"]] {
        answer.push(at, text.text());
    }
    if let Some(signature) = reasoning["signature"].filled() {
        *answer.signature(at) += signature;
    }
    // The pieces are bytes, each in Base64 of its own, which cannot simply be joined.
    if let Some(more) = reasoning["redactedContent"].filled() {
        let bytes = [&**answer.signature(at), more].map(|piece| BASE64.decode(piece).unwrap_or_default());
        answer.redact(at, BASE64.encode(bytes.concat()));
    }
}
