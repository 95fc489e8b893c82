//! OpenAI Responses, also as Azure serves it. Nothing is stored at the vendor, so reasoning travels with the history.

use serde_json::{Value, json};

use super::{Ids, Parts, Plan, Turn, Wire, call_id, data_url, function, put, some};
use crate::{
    chat::{Assistant, Content, Message, StopReason, Usage, text_of},
    provider::{
        Json, Model,
        answer::{Answer, Prose},
        failure::Fault,
    },
};

pub struct Responses;

impl Wire for Responses {
    fn path(&self, _: &Model) -> String {
        "/responses".into()
    }

    fn ids(&self) -> Ids {
        Ids::Paired
    }

    fn head(&self, plan: &Plan) -> Value {
        let compat = &plan.model.compat;
        let mut head = json!({ "model": plan.model.wire_id(), "stream": true, "store": false });
        let limited = compat.supports_max_output_tokens != Some(false);
        put(&mut head, "max_output_tokens", limited.then_some(plan.max_tokens.max(16)));
        put(&mut head, "prompt_cache_key", plan.cache_key(true));
        match compat.supports_explicit_prompt_cache_mode {
            true => put(&mut head, "prompt_cache_options", plan.long_cache.then(|| json!({ "ttl": "30m" }))),
            false => put(&mut head, "prompt_cache_retention", plan.long_cache.then_some("24h")),
        }
        let tools = plan.request.tools.iter().map(|tool| {
            let mut entry = function(tool);
            // Strict, which is the default here, would make every optional parameter a required one.
            (entry["type"], entry["strict"]) = ("function".into(), false.into());
            entry
        });
        put(&mut head, "tools", some(tools));
        if plan.model.reasoning {
            head["include"] = json!(["reasoning.encrypted_content"]);
            if compat.supports_reasoning_effort != Some(false) {
                head["reasoning"] = json!({ "effort": plan.effort().unwrap_or("none") });
                let summarised = plan.thinks() && compat.supports_reasoning_summary != Some(false);
                put(&mut head["reasoning"], "summary", summarised.then_some("auto"));
            }
        }
        plan.add_sampling(&mut head);
        head
    }

    fn list(&self) -> &'static str {
        "input"
    }

    fn leading(&self, plan: &Plan) -> Option<Value> {
        let developer = plan.model.reasoning && plan.model.compat.supports_developer_role != Some(false);
        Some(json!({ "role": if developer { "developer" } else { "system" }, "content": plan.system()? }))
    }

    fn message(&self, _: &Model, message: &Message, _: Option<&Value>) -> Parts {
        let content = message.content();
        let parts = || content.iter().filter_map(input_part).collect::<Value>();
        match message {
            Message::Assistant(answer) => Parts::new(Turn::Loose, replay(answer)),
            Message::ToolResult(result) => {
                let mut item = json!({ "type": "function_call_output", "call_id": call_id(&result.tool_call_id) });
                let plain = content.iter().all(|block| block.as_text().is_some());
                item["output"] = if plain { text_of(content).into() } else { parts() };
                Parts::new(Turn::Loose, [item])
            }
            _ => Parts::new(Turn::Loose, [json!({ "role": "user", "content": parts() })]),
        }
    }

    fn event(&self, name: &str, data: &Value, answer: &mut Answer) -> Result<(), Fault> {
        let (item, response) = (&data["item"], &data["response"]);
        match data["type"].as_str().unwrap_or(name).trim_start_matches("response.") {
            "created" => answer.set_id(&response["id"]),
            "output_item.added" => drop(begin(data, answer)),
            "output_text.delta"
            | "refusal.delta"
            | "reasoning_text.delta"
            | "reasoning_summary_text.delta"
            | "function_call_arguments.delta" => {
                if let Some(at) = find(data, answer) {
                    answer.push(at, data["delta"].text());
                }
            }
            "reasoning_summary_part.added" if data["summary_index"].count() > 0 => {
                if let Some(at) = find(data, answer) {
                    answer.push(at, "\n\n");
                }
            }
            "output_item.done" => {
                if let Some(at) = find(data, answer).or_else(|| begin(data, answer)) {
                    settle(at, item, answer);
                }
            }
            "completed" | "done" | "incomplete" => finish(response, answer),
            "failed" => {
                count(&response["usage"], answer);
                let error = response.get("error").filter(|error| !error.is_null());
                return Err(error.map_or_else(|| Fault::stopped("failed"), Fault::reported));
            }
            _ => {}
        }
        Ok(())
    }
}

fn input_part(block: &Content) -> Option<Value> {
    match block {
        Content::Image(image) => Some(json!({ "type": "input_image", "detail": "auto", "image_url": data_url(image) })),
        _ => Some(json!({ "type": "input_text", "text": block.as_text()? })),
    }
}

/// The vendor pairs a reasoning item with the item after it, by id, and refuses either one without the other.
fn replay(answer: &Assistant) -> Vec<Value> {
    let read = |signature: &Option<String>| signature.as_ref().and_then(|it| serde_json::from_str::<Value>(it).ok());
    let (mut items, mut waiting, mut paired) = (Vec::new(), Vec::new(), false);
    for block in &answer.content {
        let (mut item, id) = match block {
            Content::Thinking { thinking_signature, .. } => {
                let usable =
                    |item: &Value| item["encrypted_content"].is_string() || !item["content"].items().is_empty();
                waiting.extend(read(thinking_signature).filter(usable));
                continue;
            }
            Content::Text { text, text_signature } => {
                let signature = read(text_signature).unwrap_or_default();
                let mut item = json!({ "type": "message", "role": "assistant", "status": "completed" });
                item["content"] = json!([{ "type": "output_text", "text": text, "annotations": [] }]);
                put(&mut item, "phase", signature["phase"].filled());
                (item, signature["id"].filled().map(String::from))
            }
            Content::ToolCall(call) => {
                let mut item = json!({ "type": "function_call", "call_id": call_id(&call.id), "name": call.name });
                item["status"] = "completed".into();
                item["arguments"] = serde_json::to_string(&call.arguments).unwrap_or_default().into();
                (item, call.id.split('|').nth(1).filter(|id| id.starts_with("fc")).map(String::from))
            }
            _ => continue,
        };
        paired |= !waiting.is_empty();
        put(&mut item, "id", id.filter(|id| paired && id.len() <= 64));
        items.append(&mut waiting);
        items.push(item);
    }
    items
}

/// The id by which events name an item. llama.cpp gives a call none but its `call_id`.
fn item_id(data: &Value) -> &str {
    [&data["item_id"], &data["item"]["id"], &data["item"]["call_id"]]
        .into_iter()
        .find_map(Json::filled)
        .unwrap_or_default()
}

fn find(data: &Value, answer: &Answer) -> Option<usize> {
    let by_id = || answer.drafts.iter().position(|draft| !draft.ended && draft.given_id == item_id(data));
    data["output_index"].as_u64().map_or_else(by_id, |index| answer.slots.get(&index).copied())
}

fn begin(data: &Value, answer: &mut Answer) -> Option<usize> {
    let item = &data["item"];
    let at = match item["type"].text() {
        "message" => answer.begin(Prose::Text),
        "reasoning" => answer.begin(Prose::Thinking),
        "function_call" => {
            let id = match (item["call_id"].text(), item["id"].filled()) {
                (call, Some(item)) => format!("{call}|{item}"),
                (call, None) => call.into(),
            };
            answer.begin_call(&id, item["name"].text())
        }
        _ => return None,
    };
    answer.drafts[at].given_id = item_id(data).into();
    answer.slots.extend(data["output_index"].as_u64().map(|index| (index, at)));
    Some(at)
}

/// The finished item is the authority, whatever its deltas said.
fn settle(at: usize, item: &Value, answer: &mut Answer) {
    let texts = |list: &str, separator| {
        let texts = item[list].items().iter().filter_map(|part| part["text"].filled().or(part["refusal"].filled()));
        texts.collect::<Vec<_>>().join(separator)
    };
    let whole = match item["type"].text() {
        "reasoning" => {
            *answer.signature(at) = item.to_string();
            texts(if item["summary"].items().is_empty() { "content" } else { "summary" }, "\n\n")
        }
        "message" => {
            let mut signature = json!({ "v": 1, "id": item["id"] });
            put(&mut signature, "phase", item["phase"].filled());
            *answer.signature(at) = signature.to_string();
            texts("content", "")
        }
        _ if item["status"] == "incomplete" => return,
        _ => item["arguments"].text().into(),
    };
    match whole.strip_prefix(answer.written(at).as_str()) {
        Some(rest) => answer.push(at, rest),
        None if whole.is_empty() => {}
        None => *answer.written(at) = whole,
    }
    answer.end(at);
}

fn finish(response: &Value, answer: &mut Answer) {
    answer.set_id(&response["id"]);
    count(&response["usage"], answer);
    // Azure may give the encrypted reasoning only here.
    for item in response["output"].items().iter().filter(|item| item["encrypted_content"].filled().is_some()) {
        if let Some(at) = answer.drafts.iter().position(|draft| draft.given_id == item["id"].text())
            && serde_json::from_str(answer.signature(at))
                .is_ok_and(|it: Value| it["encrypted_content"].filled().is_none())
        {
            *answer.signature(at) = item.to_string();
        }
    }
    match response["incomplete_details"]["reason"].filled().or(response["status"].filled()).unwrap_or("completed") {
        word @ "completed" => answer.stop(word, Some(StopReason::Stop)),
        word => answer.stop(word, (word == "max_output_tokens").then_some(StopReason::Length)),
    }
    (answer.whole, answer.closed) = (true, true);
}

fn count(usage: &Value, answer: &mut Answer) {
    let details = &usage["input_tokens_details"];
    let (cache_read, cache_write) = (details["cached_tokens"].count(), details["cache_write_tokens"].count());
    let input = usage["input_tokens"].count().saturating_sub(cache_read).saturating_sub(cache_write);
    answer.set_usage(Usage {
        input,
        output: usage["output_tokens"].count(),
        cache_read,
        cache_write,
        ..Usage::default()
    });
}
