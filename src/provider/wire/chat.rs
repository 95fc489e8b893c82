//! OpenAI Chat Completions, and Mistral's dialect of it: the request.

use serde_json::{Value, json};

use super::{IMAGE_FOLLOWS, Ids, Parts, Plan, Turn, Wire, chat_stream, data_url, function, marked, put, some};
use crate::{
    chat::{Assistant, Content, Message, Object, ToolResult, text_of},
    provider::{Json, Model, Request, answer::Answer, failure::Fault, model::ThinkingFormat},
};

pub struct Chat {
    pub mistral: bool,
}

impl Wire for Chat {
    fn path(&self, model: &Model) -> String {
        let bare = self.mistral && !model.base_url.trim_end_matches('/').ends_with("/v1");
        if bare { "/v1/chat/completions" } else { "/chat/completions" }.into()
    }

    fn headers(&self, request: &Request) -> Vec<(&'static str, String)> {
        if self.mistral { vec![("x-affinity", request.session_id.clone())] } else { Vec::new() }
    }

    fn ids(&self) -> Ids {
        if self.mistral { Ids::Nine } else { Ids::Own }
    }

    fn head(&self, plan: &Plan) -> Value {
        let compat = &plan.model.compat;
        let mut head = json!({ "model": plan.model.wire_id(), "stream": true });
        let limit = if self.mistral { "max_tokens" } else { "max_completion_tokens" };
        head[compat.max_tokens_field.as_deref().unwrap_or(limit)] = plan.max_tokens.into();
        let wants_usage = compat.supports_usage_in_streaming.unwrap_or(!self.mistral);
        put(&mut head, "stream_options", wants_usage.then(|| json!({ "include_usage": true })));
        put(&mut head, "store", compat.supports_store.then_some(false));
        let cache_key = plan.cache_key(self.mistral);
        put(
            &mut head,
            "prompt_cache_retention",
            (plan.long_cache && cache_key.is_some() && !self.mistral).then_some("24h"),
        );
        put(&mut head, "prompt_cache_key", cache_key);

        let tools = plan.request.tools.iter().map(|tool| json!({ "type": "function", "function": function(tool) }));
        let tools = marked(tools, self.cache_mark(plan).as_ref());
        put(&mut head, "tool_stream", (compat.zai_tool_stream && !tools.is_empty()).then_some(true));
        let needs_list = compat.requires_tools_with_tool_history && plan.has_tool_history();
        put(&mut head, "tools", some(tools).or(needs_list.then(Vec::new)));

        if self.mistral && plan.model.thinking_level_map.is_empty() {
            put(&mut head, "prompt_mode", plan.thinks().then_some("reasoning"));
        } else if plan.model.reasoning {
            ask_to_think(plan, &mut head);
        }
        put(&mut head, "provider", compat.open_router_routing.clone());
        put(&mut head, "providerOptions", compat.vercel_gateway_routing.as_ref().map(|it| json!({ "gateway": it })));
        put(&mut head, "priority", compat.vllm_priority);
        plan.add_sampling(&mut head);
        head
    }

    fn leading(&self, plan: &Plan) -> Option<Value> {
        let developer = plan.model.reasoning && plan.model.compat.supports_developer_role == Some(true);
        let message = json!({ "role": if developer { "developer" } else { "system" } });
        Some(with_content(message, &[Content::text(plan.system()?)], self.cache_mark(plan).as_ref()))
    }

    fn opening(&self, model: &Model, _: Turn) -> &'static str {
        match model.compat.requires_assistant_after_tool_result {
            true => r#"{"role":"assistant","content":"I see."},{"role":"user","content":["#,
            false => r#"{"role":"user","content":["#,
        }
    }

    fn cache_mark(&self, plan: &Plan) -> Option<Value> {
        (plan.model.compat.cache_control_format.as_deref() == Some("anthropic")).then(|| plan.cache_control())
    }

    fn message(&self, model: &Model, message: &Message, mark: Option<&Value>) -> Parts {
        match message {
            Message::Assistant(answer) => Parts::new(Turn::Loose, [self.answer(model, answer)]),
            Message::ToolResult(result) => self.result(model, result, mark),
            _ => Parts::new(Turn::Loose, [with_content(json!({ "role": "user" }), message.content(), mark)]),
        }
    }

    fn event(&self, name: &str, data: &Value, answer: &mut Answer) -> Result<(), Fault> {
        chat_stream::event(name, data, answer)
    }
}

impl Chat {
    fn answer(&self, model: &Model, answer: &Assistant) -> Value {
        let compat = &model.compat;
        let text: String = answer.content.iter().filter_map(Content::as_text).collect();
        let (mut thinking, mut field, mut details) = (String::new(), None, Vec::new());
        for block in &answer.content {
            let Content::Thinking { thinking: thought, thinking_signature, .. } = block else { continue };
            thinking += thought;
            // The signature is the name of the field that the thinking came in, or OpenRouter's list of details.
            let signature = thinking_signature.as_deref().unwrap_or_default();
            field = field.or(chat_stream::THINKING_FIELDS.into_iter().find(|name| *name == signature));
            details.extend(serde_json::from_str::<Vec<Value>>(signature).unwrap_or_default());
        }
        let mut message = json!({ "role": "assistant", "content": "" });
        if self.mistral && !thinking.is_empty() {
            let thought = json!({ "type": "thinking", "thinking": [{ "type": "text", "text": thinking }] });
            let said = (!text.is_empty()).then(|| json!({ "type": "text", "text": text }));
            message["content"] = std::iter::once(thought).chain(said).collect();
        } else if compat.requires_thinking_as_text && !thinking.is_empty() {
            message["content"] = format!("<thinking>\n{thinking}\n</thinking>\n{text}").into();
        } else {
            let null = text.is_empty() && !compat.requires_non_null_assistant_content;
            message["content"] = if null { Value::Null } else { text.into() };
            match (some(details), field) {
                (Some(details), _) => message["reasoning_details"] = details.into(),
                (None, Some(field)) => message[field] = thinking.into(),
                (None, None) => {}
            }
        }
        if compat.requires_reasoning_content_on_assistant_messages && model.reasoning {
            message["reasoning_content"] = message["reasoning_content"].text().into();
        }
        let calls = answer.tool_calls().map(|call| {
            let mut entry = json!({ "id": call.id, "type": "function", "function": { "name": call.name } });
            entry["function"]["arguments"] = serde_json::to_string(&call.arguments).unwrap_or_default().into();
            let signature = call.thought_signature.as_ref();
            put(&mut entry, "extra_content", signature.map(|it| json!({ "google": { "thought_signature": it } })));
            entry
        });
        put(&mut message, "tool_calls", some(calls));
        message
    }

    fn result(&self, model: &Model, result: &ToolResult, mark: Option<&Value>) -> Parts {
        let mut message = json!({ "role": "tool", "tool_call_id": result.tool_call_id });
        put(
            &mut message,
            "name",
            (self.mistral || model.compat.requires_tool_result_name).then_some(&*result.tool_name),
        );
        if self.mistral {
            let flag = result.is_error.then(|| Content::text("The tool failed:"));
            let blocks: Vec<_> = flag.into_iter().chain(result.content.iter().cloned()).collect();
            return Parts::new(Turn::Loose, [with_content(message, &blocks, mark)]);
        }
        let text = text_of(&result.content);
        let said = [Content::text(if text.is_empty() { IMAGE_FOLLOWS } else { &text })];
        let images = result.content.iter().filter(|block| matches!(block, Content::Image(_)));
        let mut after_results: Vec<_> = images.filter_map(part).collect();
        if !after_results.is_empty() {
            after_results.insert(0, json!({ "type": "text", "text": format!("From {}:", result.tool_name) }));
        }
        Parts { after_results, ..Parts::new(Turn::Loose, [with_content(message, &said, mark)]) }
    }
}

fn part(block: &Content) -> Option<Value> {
    match block {
        Content::Image(image) => Some(json!({ "type": "image_url", "image_url": { "url": data_url(image) } })),
        _ => Some(json!({ "type": "text", "text": block.as_text()? })),
    }
}

/// Plain text goes as a string, which every host takes.
fn with_content(mut message: Value, blocks: &[Content], mark: Option<&Value>) -> Value {
    let plain = mark.is_none() && blocks.iter().all(|block| block.as_text().is_some());
    message["content"] =
        if plain { text_of(blocks).into() } else { marked(blocks.iter().filter_map(part), mark).into() };
    message
}

fn ask_to_think(plan: &Plan, head: &mut Value) {
    use ThinkingFormat::*;
    let (compat, on) = (&plan.model.compat, plan.thinks());
    let switch = json!({ "type": if on { "enabled" } else { "disabled" } });
    match compat.thinking_format {
        Openai => {}
        Openrouter => head["reasoning"] = json!({ "effort": plan.effort().unwrap_or("none") }),
        StringThinking => head["thinking"] = plan.effort().unwrap_or("none").into(),
        Zai if on => head["thinking"] = json!({ "type": "enabled", "clear_thinking": false }),
        Deepseek | Zai => head["thinking"] = switch,
        Together => head["reasoning"] = json!({ "enabled": on }),
        Qwen => head["enable_thinking"] = on.into(),
        QwenChatTemplate => head["chat_template_kwargs"] = json!({ "enable_thinking": on, "preserve_thinking": true }),
        ChatTemplate => put(head, "chat_template_kwargs", fill(&compat.chat_template_kwargs, plan)),
        Baseten => put(head, "chat_template_args", fill(&compat.chat_template_args, plan)),
    }
    let takes_effort = match compat.thinking_format {
        Openai | Baseten => compat.supports_reasoning_effort != Some(false),
        Deepseek | Together => on && compat.supports_reasoning_effort != Some(false),
        Zai | Qwen => on && compat.supports_reasoning_effort == Some(true),
        Openrouter | StringThinking | QwenChatTemplate | ChatTemplate => false,
    };
    put(head, "reasoning_effort", plan.effort().filter(|_| takes_effort));
    let usual = compat.supports_thinking_token_budget.then_some("thinking_token_budget");
    if let Some(field) = compat.thinking_token_budget_field.as_deref().or(usual) {
        put(head, field, (plan.budget > 0).then_some(plan.budget));
    }
}

/// Arguments for a chat template, with each `{ "$var": NAME }` replaced or left out.
fn fill(arguments: &Object, plan: &Plan) -> Option<Object> {
    let value = |given: &Value| match given["$var"].as_str() {
        None => Some(given.clone()),
        Some(_) if given["omitWhenOff"] == true && !plan.thinks() => None,
        Some("thinking.enabled") => Some(plan.thinks().into()),
        Some("thinking.budget") => plan.thinks().then(|| plan.budget.into()),
        Some(_) => plan.effort().map(Value::from),
    };
    let filled = arguments.iter().filter_map(|(name, given)| Some((name.clone(), value(given)?)));
    Some(filled.collect()).filter(|filled: &Object| !filled.is_empty())
}
