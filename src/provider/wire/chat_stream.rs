//! OpenAI Chat Completions: the answer, in all the shapes that hosts give it.

use serde::de::IgnoredAny;
use serde_json::Value;

use crate::{
    chat::{Content, StopReason, Usage},
    provider::{
        Json,
        answer::{Answer, Prose},
        failure::Fault,
    },
};

pub const THINKING_FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_text"];

pub fn event(name: &str, data: &Value, answer: &mut Answer) -> Result<(), Fault> {
    let unmarked_end = answer.request.model.compat.supports_finish_reason == Some(false);
    if name == "[DONE]" {
        if unmarked_end && !answer.whole {
            finish("stop", answer);
        }
        answer.closed = true;
        return Ok(());
    }
    answer.set_id(&data["id"]);
    let choice = &data["choices"][0];
    if let Some(usage) =
        [&data["usage"], &choice["usage"], &data["x_groq"]["usage"]].into_iter().find(|it| it.is_object())
    {
        count(usage, answer);
    }
    if choice["error"].is_object() {
        return Err(Fault::reported(&choice["error"]));
    }
    // A server that does not stream sends the whole `message`.
    let delta = choice.get("delta").unwrap_or(&choice["message"]);
    if let Some((field, text)) = THINKING_FIELDS.into_iter().find_map(|field| Some((field, delta[field].filled()?))) {
        let at = answer.flow(Prose::Thinking, text);
        field.clone_into(answer.signature(at));
    }
    delta["reasoning_details"].items().iter().for_each(|detail| add_detail(detail, answer));
    add_content(&delta["content"], Prose::Text, answer);
    add_content(&delta["refusal"], Prose::Text, answer);
    delta["tool_calls"].items().iter().for_each(|fragment| add_fragment(fragment, answer));
    if let Some(reason) = choice["finish_reason"].filled() {
        finish(reason, answer);
    }
    Ok(())
}

fn finish(word: &str, answer: &mut Answer) {
    let reason = match word {
        "stop" | "end" | "eos" | "end_turn" | "tool_calls" | "function_call" => Some(StopReason::Stop),
        "length" | "model_length" => Some(StopReason::Length),
        _ => None,
    };
    answer.stop(word, reason);
    answer.whole = true;
    for at in 0..answer.drafts.len() {
        if !answer.drafts[at].details.is_empty() {
            *answer.signature(at) = Value::from(answer.drafts[at].details.clone()).to_string();
        }
    }
    answer.end_all();
}

fn count(usage: &Value, answer: &mut Answer) {
    let details = &usage["prompt_tokens_details"];
    let hits = [&details["cached_tokens"], &usage["prompt_cache_hit_tokens"], &usage["cached_tokens"]];
    let (cache_read, cache_write) =
        (hits.into_iter().map(Json::count).max().unwrap_or(0), details["cache_write_tokens"].count());
    let input = usage["prompt_tokens"].count().saturating_sub(cache_read).saturating_sub(cache_write);
    let output = usage["completion_tokens"].count();
    answer.set_usage(Usage { input, output, cache_read, cache_write, ..Usage::default() });
    // OpenRouter says what it charged, which depends on the host that it chose.
    if let Some(charged) = usage["cost"].as_f64().filter(|charged| *charged > 0.0) {
        answer.message.usage.cost.total = charged;
    }
}

/// Text is a string or, from Mistral, a list of parts among which thinking is nested.
fn add_content(content: &Value, kind: Prose, answer: &mut Answer) {
    if let Some(text) = content.filled() {
        answer.flow(kind, text);
    }
    for part in content.items() {
        add_content(&part["thinking"], Prose::Thinking, answer);
        add_content(&part["text"], kind, answer);
    }
}

/// OpenRouter's details must go back whole, so the pieces of one are joined.
fn add_detail(detail: &Value, answer: &mut Answer) {
    let Some(fields) = detail.as_object() else { return };
    let known = answer.message.content.iter().position(|block| matches!(block, Content::Thinking { .. }));
    let at = known.unwrap_or_else(|| answer.flow(Prose::Thinking, ""));
    let details = &mut answer.drafts[at].details;
    let continues = |last: &&mut Value| last["type"] == detail["type"] && last["index"] == detail["index"];
    let Some(last) = details.last_mut().filter(continues).filter(|_| !fields.contains_key("data")) else {
        return details.push(detail.clone());
    };
    for (name, value) in fields {
        match &mut last[name] {
            Value::String(text) if name == "text" || name == "summary" => *text += value.text(),
            old if old.is_null() || value.filled().is_some() => *old = value.clone(),
            _ => {}
        }
    }
}

/// Fragments are joined by index, else by id, else to the last call.
fn add_fragment(fragment: &Value, answer: &mut Answer) {
    let (id, name) = (fragment["id"].text(), fragment["function"]["name"].text());
    let arguments = match &fragment["function"]["arguments"] {
        Value::Object(_) => fragment["function"]["arguments"].to_string().into(),
        text => std::borrow::Cow::from(text.text()),
    };
    let index = fragment["index"].as_u64();
    let by_id = || answer.drafts.iter().rposition(|draft| draft.given_id == id).filter(|_| !id.is_empty());
    let known = index.is_none().then(by_id).flatten().or(answer.slots.get(&index.unwrap_or(u64::MAX)).copied());
    // Some hosts give every call the same index, or the same id, so a name may begin another call.
    let another = |at: &usize| {
        let draft = &answer.drafts[*at];
        let renamed = !id.is_empty() && !draft.given_id.is_empty() && draft.given_id != id;
        let reopened = arguments.starts_with('{') && draft.arguments.ends_with('}');
        !name.is_empty() && (renamed || reopened && serde_json::from_str::<IgnoredAny>(&draft.arguments).is_ok())
    };
    let at = known.filter(|at| !another(at)).unwrap_or_else(|| answer.begin_call(id, name));
    answer.slots.insert(index.unwrap_or(u64::MAX), at);
    if let Content::ToolCall(call) = &mut answer.message.content[at]
        && call.name.is_empty()
    {
        call.name = name.into();
    }
    if let Some(signature) = fragment["extra_content"]["google"]["thought_signature"].filled() {
        signature.clone_into(answer.signature(at));
    }
    answer.push(at, &arguments);
}
