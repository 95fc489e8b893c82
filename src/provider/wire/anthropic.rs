//! Anthropic Messages.

use serde_json::{Value, json};

use super::{IMAGE_FOLLOWS, Parts, Plan, Turn, Wire, marked, put, schema, some};
use crate::{
    chat::{Content, Message, StopReason, ThinkingLevel, ToolResult},
    provider::{
        Json, Model, Request,
        answer::{Answer, Prose},
        failure::Fault,
    },
};

pub struct Anthropic;

/// The least thinking that the API grants.
const MIN_BUDGET: u64 = 1024;

impl Wire for Anthropic {
    fn path(&self, model: &Model) -> String {
        if model.base_url.trim_end_matches('/').ends_with("/v1") { "/messages" } else { "/v1/messages" }.into()
    }

    fn key_header(&self) -> &'static str {
        "x-api-key"
    }

    fn headers(&self, request: &Request) -> Vec<(&'static str, String)> {
        let model = &request.model;
        let beta = beta(model, binds(model)).filter(|_| model.clamp(request.thinking) != ThinkingLevel::Off);
        // Where tools cannot ask for it, this keeps a long call from arriving in one piece after a long silence.
        let eager = model.compat.supports_eager_tool_input_streaming == Some(false) && !request.tools.is_empty();
        let betas: Vec<_> = beta.into_iter().chain(eager.then_some("fine-grained-tool-streaming-2025-05-14")).collect();
        let betas = (!betas.is_empty()).then(|| ("anthropic-beta", betas.join(",")));
        [("anthropic-version", "2023-06-01".into())].into_iter().chain(betas).collect()
    }

    fn head(&self, plan: &Plan) -> Value {
        let (compat, mark) = (&plan.model.compat, plan.cache_control());
        let mut head = json!({ "model": plan.model.wire_id(), "stream": true, "max_tokens": plan.max_tokens });
        let system = plan.system().map(|text| json!({ "type": "text", "text": text }));
        put(&mut head, "system", some(marked(system, Some(&mark))));
        let eager = (compat.supports_eager_tool_input_streaming != Some(false)).then_some(true);
        let tools = plan.request.tools.iter().map(|tool| {
            let mut entry = json!({ "name": tool.name, "description": tool.description });
            entry["input_schema"] = schema::plain(&tool.parameters);
            put(&mut entry, "eager_input_streaming", eager);
            entry
        });
        let tool_mark = Some(&mark).filter(|_| compat.supports_cache_control_on_tools != Some(false));
        put(&mut head, "tools", some(marked(tools, tool_mark)));
        ask_to_think(plan, binds(plan.model), &mut head);
        head
    }

    fn cache_mark(&self, plan: &Plan) -> Option<Value> {
        Some(plan.cache_control())
    }

    fn message(&self, model: &Model, message: &Message, mark: Option<&Value>) -> Parts {
        let blocks = || sendable(message).iter().filter_map(|content| block(model, content));
        match message {
            Message::Assistant(_) => Parts::new(Turn::Assistant, blocks()),
            Message::ToolResult(ToolResult { tool_call_id, is_error, .. }) => {
                // The result of a call that failed may hold no image.
                let (after_results, mut inside) =
                    blocks().partition::<Vec<_>, _>(|it| *is_error && it["type"] == "image");
                if inside.is_empty() {
                    inside.push(json!({ "type": "text", "text": IMAGE_FOLLOWS }));
                }
                let mut result = json!({ "type": "tool_result", "tool_use_id": tool_call_id, "is_error": is_error });
                result["content"] = inside.into();
                Parts { after_results, ..Parts::new(Turn::User, marked([result], mark)) }
            }
            _ => Parts::new(Turn::User, marked(blocks(), mark)),
        }
    }

    fn event(&self, name: &str, data: &Value, answer: &mut Answer) -> Result<(), Fault> {
        let (index, delta) = (data["index"].count(), &data["delta"]);
        match (data["type"].as_str().unwrap_or(name), answer.slots.get(&index).copied()) {
            ("message_start", _) => {
                answer.set_id(&data["message"]["id"]);
                count(&data["message"]["usage"], answer);
            }
            ("content_block_start", _) => {
                match begin(&data["content_block"], answer) {
                    Some(at) => answer.slots.insert(index, at),
                    None => answer.slots.remove(&index),
                };
            }
            ("content_block_delta", Some(at)) => match delta["type"].text() {
                "text_delta" => answer.push(at, delta["text"].text()),
                "thinking_delta" => answer.push(at, delta["thinking"].text()),
                "input_json_delta" => answer.push(at, delta["partial_json"].text()),
                "signature_delta" => *answer.signature(at) += delta["signature"].text(),
                _ => {}
            },
            ("content_block_stop", Some(at)) => {
                // Some hosts give the input whole when the block starts.
                if let Some(input) = answer.drafts[at].details.pop().filter(|_| answer.written(at).is_empty()) {
                    answer.push(at, &input.to_string());
                }
                answer.end(at);
            }
            ("message_delta", _) => {
                count(&data["usage"], answer);
                if let Some(word) = delta["stop_reason"].filled() {
                    answer.stop(word, stop_reason(word));
                    if let Some(why) = delta["stop_details"]["explanation"].filled().filter(|_| word == "refusal") {
                        return Err(Fault::fatal(format!("{}: {why}", Fault::stopped(word))));
                    }
                }
            }
            ("message_stop", _) => (answer.whole, answer.closed) = (true, true),
            _ => {}
        }
        Ok(())
    }
}

pub fn stop_reason(word: &str) -> Option<StopReason> {
    match word {
        "end_turn" | "stop_sequence" | "pause_turn" | "tool_use" => Some(StopReason::Stop),
        "max_tokens" => Some(StopReason::Length),
        _ => None,
    }
}

fn block(model: &Model, content: &Content) -> Option<Value> {
    Some(match content {
        Content::Text { text, .. } => json!({ "type": "text", "text": text }),
        Content::Image(image) => {
            let source = json!({ "type": "base64", "media_type": image.mime_type, "data": image.data });
            json!({ "type": "image", "source": source })
        }
        Content::Thinking { thinking_signature: Some(data), redacted: true, .. } => {
            json!({ "type": "redacted_thinking", "data": data })
        }
        Content::Thinking { thinking, thinking_signature, .. } => {
            match thinking_signature.as_deref().unwrap_or_default() {
                "" if thinking.trim_start().is_empty() => return None,
                "" if !model.compat.allow_empty_signature => json!({ "type": "text", "text": thinking }),
                signature => json!({ "type": "thinking", "thinking": thinking, "signature": signature }),
            }
        }
        Content::ToolCall(call) => {
            json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments })
        }
        Content::Unknown => return None,
    })
}

/// The blocks of a message but for thinking at its end, as the output limit may leave it, which Claude refuses.
pub fn sendable(message: &Message) -> &[Content] {
    let content = message.content();
    let said = |block: &Content| !matches!(block, Content::Thinking { .. });
    &content[..content.iter().rposition(said).map_or(0, |last| last + 1)]
}

fn is_adaptive(model: &Model) -> bool {
    model.compat.force_adaptive_thinking.unwrap_or_else(|| model.version_of("claude") >= Some((4, 6)))
}

/// Whether signed thinking is bound to the prompt and tools, and can be dropped by the vendor when they change.
fn binds(model: &Model) -> bool {
    model.compat.supports_mid_convo_effort
}

/// The beta feature that the model's way of thinking needs.
pub fn beta(model: &Model, binds: bool) -> Option<&'static str> {
    match is_adaptive(model) {
        true => binds.then_some("thinking-binding-controls-2026-08-01"),
        false => model.version_of("claude").map(|_| "interleaved-thinking-2025-05-14"),
    }
}

pub fn ask_to_think(plan: &Plan, binds: bool, fields: &mut Value) {
    if plan.thinks() && is_adaptive(plan.model) {
        fields["thinking"] = json!({ "type": "adaptive", "display": "summarized" });
        put(
            &mut fields["thinking"],
            "block_binding",
            binds.then(|| json!({ "prefix_mismatch_behavior": "drop_block" })),
        );
        fields["output_config"] = json!({ "effort": plan.portable_effort() });
    } else if plan.budget > 0 && plan.max_tokens >= 2 * MIN_BUDGET && !continues_unthinking_turn(plan) {
        fields["thinking"] = json!({ "type": "enabled", "budget_tokens": plan.budget.max(MIN_BUDGET) });
    } else if plan.model.reasoning {
        fields["thinking"] = json!({ "type": "disabled" });
    }
}

/// With a budget, Claude cannot start to think in the middle of a run of calls, such as one that another model began.
fn continues_unthinking_turn(plan: &Plan) -> bool {
    let back = plan.request.messages.iter().rev().skip_while(|message| message.as_assistant().is_none());
    let mut turn =
        back.take_while(|it| !matches!(***it, Message::User(_))).filter_map(|it| it.as_assistant()).peekable();
    plan.model.version_of("claude").is_some()
        && turn.peek().is_some_and(|last| last.tool_calls().next().is_some())
        && !turn.last().is_some_and(|first| matches!(first.content.first(), Some(Content::Thinking { .. })))
}

fn begin(block: &Value, answer: &mut Answer) -> Option<usize> {
    let at = match block["type"].text() {
        "text" => answer.begin(Prose::Text),
        "thinking" | "redacted_thinking" => answer.begin(Prose::Thinking),
        "tool_use" => answer.begin_call(block["id"].text(), block["name"].text()),
        _ => return None,
    };
    answer.push(at, block["text"].filled().unwrap_or(block["thinking"].text()));
    if let Some(signature) = block["signature"].filled() {
        *answer.signature(at) += signature;
    }
    if let Some(data) = block["data"].filled() {
        answer.redact(at, data.into());
    }
    answer.drafts[at].details.extend(block.get("input").cloned());
    Some(at)
}

/// An event overwrites only the counters that it carries.
fn count(given: &Value, answer: &mut Answer) {
    let mut usage = answer.message.usage;
    for (name, counter) in [
        ("input_tokens", &mut usage.input),
        ("output_tokens", &mut usage.output),
        ("cache_read_input_tokens", &mut usage.cache_read),
        ("cache_creation_input_tokens", &mut usage.cache_write),
    ] {
        *counter = given[name].as_u64().filter(|count| *count > 0).unwrap_or(*counter);
    }
    answer.hour_writes = answer.hour_writes.max(given["cache_creation"]["ephemeral_1h_input_tokens"].count());
    answer.set_usage(usage);
}
