//! Google Generative AI, and Vertex AI's form of it for API keys.

use serde_json::{Value, json};

use super::{IMAGE_FOLLOWS, Parts, Plan, Turn, Wire, put, schema, some};
use crate::{
    chat::{Content, Message, StopReason, ToolResult, Usage, text_of},
    provider::{
        Json, Model,
        answer::{Answer, Prose},
        failure::Fault,
    },
};

pub struct Google {
    pub vertex: bool,
}

/// Gemini 3 refuses a call without a signature, and takes this one on calls that it did not make.
const UNSIGNED: &str = "skip_thought_signature_validator";

impl Wire for Google {
    fn path(&self, model: &Model) -> String {
        let publisher = if self.vertex { "/v1/publishers/google" } else { "" };
        format!("{publisher}/models/{}:streamGenerateContent?alt=sse", model.id.trim_start_matches("models/"))
    }

    fn key_header(&self) -> &'static str {
        "x-goog-api-key"
    }

    fn head(&self, plan: &Plan) -> Value {
        let mut head = json!({ "generationConfig": { "maxOutputTokens": plan.max_tokens } });
        put(&mut head["generationConfig"], "thinkingConfig", thinking(plan));
        put(&mut head, "systemInstruction", plan.system().map(|text| json!({ "parts": [{ "text": text }] })));
        let tools = plan.request.tools.iter().map(|tool| {
            let schema = schema::without_const(&tool.parameters);
            json!({ "name": tool.name, "description": tool.description, "parametersJsonSchema": schema })
        });
        put(&mut head, "tools", some(tools).map(|tools| json!([{ "functionDeclarations": tools }])));
        head
    }

    fn list(&self) -> &'static str {
        "contents"
    }

    fn opening(&self, _: &Model, turn: Turn) -> &'static str {
        if turn == Turn::Assistant { r#"{"role":"model","parts":["# } else { r#"{"role":"user","parts":["# }
    }

    fn message(&self, model: &Model, message: &Message, _: Option<&Value>) -> Parts {
        let parts = message.content().iter().filter_map(|block| part(model, block));
        match message {
            Message::Assistant(_) => {
                let mut parts: Vec<_> = parts.collect();
                // Only the first call of an answer is signed.
                if let Some(first) = parts.iter_mut().find(|part| part["functionCall"].is_object())
                    && first["thoughtSignature"].is_null()
                    && is_gemini_3(model)
                {
                    first["thoughtSignature"] = UNSIGNED.into();
                }
                Parts::new(Turn::Assistant, parts)
            }
            Message::ToolResult(result) => response(model, result),
            _ => Parts::new(Turn::User, parts),
        }
    }

    fn event(&self, _: &str, data: &Value, answer: &mut Answer) -> Result<(), Fault> {
        answer.set_id(&data["responseId"]);
        if let Some(usage) = data.get("usageMetadata").filter(|usage| usage["promptTokenCount"].is_number()) {
            let cache_read = usage["cachedContentTokenCount"].count();
            let input = usage["promptTokenCount"].count().saturating_sub(cache_read);
            let output = usage["candidatesTokenCount"].count().saturating_add(usage["thoughtsTokenCount"].count());
            answer.set_usage(Usage { input, output, cache_read, ..Usage::default() });
        }
        if let Some(reason) = data["promptFeedback"]["blockReason"].filled() {
            return Err(Fault::fatal(format!("The prompt was blocked with the reason \"{reason}\"")));
        }
        let candidate = &data["candidates"][0];
        candidate["content"]["parts"].items().iter().for_each(|part| add_part(part, answer));
        if let Some(word) = candidate["finishReason"].filled() {
            let cut_off = matches!(word, "MAX_TOKENS" | "CONTINUATION").then_some(StopReason::Length);
            answer.stop(word, cut_off.or((word == "STOP").then_some(StopReason::Stop)));
            answer.whole = true;
        }
        Ok(())
    }
}

fn is_gemini_3(model: &Model) -> bool {
    let named = || model.version_of("gemini") >= Some((3, 0));
    model.id.contains("gemini") && model.compat.thinking_config.as_deref().map_or_else(named, |kind| kind == "level")
}

fn takes_ids(model: &Model) -> bool {
    model.compat.requires_tool_call_id.unwrap_or_else(|| is_gemini_3(model))
}

fn thinking(plan: &Plan) -> Option<Value> {
    let model = plan.model;
    let by_level = model.compat.thinking_config.as_deref() == Some("level") || is_gemini_3(model);
    model.reasoning.then(|| match (plan.thinks(), by_level) {
        (true, true) => json!({ "includeThoughts": true, "thinkingLevel": plan.effort().map(str::to_uppercase) }),
        (true, false) => json!({ "includeThoughts": true, "thinkingBudget": plan.budget.max(512) }),
        (false, true) => json!({ "thinkingLevel": "LOW" }),
        // Pro cannot stop thinking; this is its least.
        (false, false) => json!({ "thinkingBudget": if model.id.contains("pro") { 128 } else { 0 } }),
    })
}

fn part(model: &Model, block: &Content) -> Option<Value> {
    let (mut part, signature) = match block {
        Content::Text { text, text_signature } => (json!({ "text": text }), text_signature),
        Content::Image(image) => (json!({ "inlineData": { "mimeType": image.mime_type, "data": image.data } }), &None),
        Content::Thinking { thinking, thinking_signature, .. } => {
            (json!({ "text": thinking, "thought": true }), thinking_signature)
        }
        Content::ToolCall(call) => {
            let mut part = json!({ "functionCall": { "name": call.name, "args": call.arguments } });
            put(&mut part["functionCall"], "id", takes_ids(model).then_some(&*call.id));
            (part, &call.thought_signature)
        }
        Content::Unknown => return None,
    };
    put(&mut part, "thoughtSignature", signature.as_deref());
    Some(part)
}

fn response(model: &Model, result: &ToolResult) -> Parts {
    let mut item = json!({ "functionResponse": { "name": result.tool_name } });
    let (response, text) = (&mut item["functionResponse"], text_of(&result.content));
    put(response, "id", takes_ids(model).then_some(&*result.tool_call_id));
    response["response"][if result.is_error { "error" } else { "output" }] =
        if text.is_empty() { IMAGE_FOLLOWS.into() } else { text.into() };
    let images = result.content.iter().filter(|block| block.as_text().is_none()).filter_map(|block| part(model, block));
    let (inside, after_results) = images.partition::<Vec<_>, _>(|_| is_gemini_3(model));
    put(response, "parts", some(inside));
    Parts { after_results, ..Parts::new(Turn::Results, [item]) }
}

fn add_part(part: &Value, answer: &mut Answer) {
    let (call, signature) = (&part["functionCall"], part["thoughtSignature"].filled());
    let at = if call.is_object() {
        let at = answer.begin_call(call["id"].text(), call["name"].text());
        answer.push(at, &call["args"].to_string());
        at
    } else if part["text"].filled().is_some() || signature.is_some() {
        answer.flow(if part["thought"] == true { Prose::Thinking } else { Prose::Text }, part["text"].text())
    } else {
        return;
    };
    if let Some(signature) = signature {
        signature.clone_into(answer.signature(at));
    }
    if call.is_object() {
        answer.end(at);
    }
}
