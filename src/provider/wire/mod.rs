//! The wire APIs. Each only translates: messages into its JSON, and its events into steps of an [`Answer`].

mod anthropic;
mod bedrock;
mod chat;
mod chat_stream;
mod google;
mod responses;
mod schema;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::{Model, Request, answer::Answer, failure::Fault, scripted::Scripted};
use crate::{
    chat::{Image, Message, ThinkingLevel, ToolSpec, did_you_mean},
    config::Config,
};

pub(super) const AZURE: &str = "azure-openai-responses";
pub(super) const BEDROCK: &str = "bedrock-converse-stream";

const WIRES: [(&str, &dyn Wire); 8] = [
    ("openai-completions", &chat::Chat { mistral: false }),
    ("mistral-conversations", &chat::Chat { mistral: true }),
    ("openai-responses", &responses::Responses),
    (AZURE, &responses::Responses),
    ("anthropic-messages", &anthropic::Anthropic),
    ("google-generative-ai", &google::Google { vertex: false }),
    ("google-vertex", &google::Google { vertex: true }),
    (BEDROCK, &bedrock::Bedrock),
];

pub(super) fn is_built_in(api: &str) -> bool {
    WIRES.iter().any(|(name, _)| *name == api)
}

pub(super) fn of(model: &Model) -> Result<&'static dyn Wire> {
    match WIRES.iter().find(|(name, _)| *name == model.api) {
        _ if model.scripted => Ok(&Scripted),
        Some((_, wire)) => Ok(*wire),
        None => {
            let hint = did_you_mean(&model.api, WIRES.map(|(name, _)| name));
            bail!("unknown API \"{}\"{hint}", model.api)
        }
    }
}

pub(super) trait Wire: Sync {
    /// What follows the base URL.
    fn path(&self, model: &Model) -> String;

    /// The header that carries the key; `authorization` carries it as a bearer token.
    fn key_header(&self) -> &'static str {
        "authorization"
    }

    fn headers(&self, _request: &Request) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn ids(&self) -> Ids {
        Ids::Plain
    }

    /// The body, but for its list of messages.
    fn head(&self, plan: &Plan) -> Value;

    /// The name of that list.
    fn list(&self) -> &'static str {
        "messages"
    }

    /// An item to put first in it.
    fn leading(&self, _plan: &Plan) -> Option<Value> {
        None
    }

    /// The JSON that opens a message of this turn and its list of blocks.
    fn opening(&self, _model: &Model, turn: Turn) -> &'static str {
        if turn == Turn::Assistant { r#"{"role":"assistant","content":["# } else { r#"{"role":"user","content":["# }
    }

    /// What asks the vendor to cache the request up to there, if it has to be asked.
    fn cache_mark(&self, _plan: &Plan) -> Option<Value> {
        None
    }

    /// Translates a repaired message; the last gets the `mark`. The result is cached, so it depends on nothing else.
    fn message(&self, model: &Model, message: &Message, mark: Option<&Value>) -> Parts;

    /// Applies one event. Those that report an error in the usual way never get here.
    fn event(&self, name: &str, data: &Value, answer: &mut Answer) -> Result<(), Fault>;
}

/// Where items go: neighbours of the same turn share one message, and loose items are whole entries of the list.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Turn {
    Loose,
    User,
    Assistant,
    Results,
}

pub(super) struct Parts {
    pub turn: Turn,
    pub items: Vec<Value>,
    /// Blocks that a result cannot hold. They go in the user's turn after the last result.
    pub after_results: Vec<Value>,
}

impl Parts {
    pub fn new(turn: Turn, items: impl IntoIterator<Item = Value>) -> Self {
        Self { turn, items: items.into_iter().collect(), after_results: Vec::new() }
    }
}

/// The ids that an API accepts for tool calls.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ids {
    Plain,
    /// Plain, or whatever the model itself gave: some read their own ids, such as `functions.read:0`.
    Own,
    /// Plain, and the model's own may be followed by `|` and the id of the item.
    Paired,
    /// Exactly nine letters or digits.
    Nine,
}

impl Ids {
    pub fn allows(self, id: &str, own: bool) -> bool {
        match self {
            Self::Nine => id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()),
            Self::Own if own => !id.is_empty(),
            _ => is_plain(id, if own { 64 } else { 40 }),
        }
    }
}

/// The Responses API's ids are stored as `call|item`, of which the first half names the call.
pub(super) fn call_id(stored: &str) -> &str {
    stored.split('|').next().unwrap_or_default()
}

pub fn is_plain(name: &str, longest: usize) -> bool {
    (1..=longest).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

/// A request with its limits worked out.
pub(super) struct Plan<'a> {
    pub request: &'a Request,
    pub model: &'a Model,
    pub level: ThinkingLevel,
    pub max_tokens: u64,
    /// The tokens that thinking may take, which leaves room for an answer within `max_tokens`.
    pub budget: u64,
    pub long_cache: bool,
}

impl<'a> Plan<'a> {
    /// The least room that an answer is given.
    const MIN_ANSWER: u64 = 1024;

    pub fn new(request: &'a Request, config: &Config) -> Self {
        let model = &*request.model;
        let level = model.clamp(request.thinking);
        let budgets = &config.settings.thinking_budgets;
        let budget = match level {
            ThinkingLevel::Off => 0,
            ThinkingLevel::Minimal => budgets.minimal.unwrap_or(1024),
            ThinkingLevel::Low => budgets.low.unwrap_or(2048),
            ThinkingLevel::Medium => budgets.medium.unwrap_or(8192),
            _ => budgets.high.unwrap_or(16384),
        };
        // The input's size is an estimate, and vendors refuse a request whose limit does not fit beside the real one.
        let reserved = request.input_tokens.saturating_add((request.input_tokens / 8).max(4096));
        let room = model.context_window.saturating_sub(reserved).max(Self::MIN_ANSWER);
        let asked = request.max_tokens.map_or(u64::MAX, |asked| asked.saturating_add(budget));
        let max_tokens = asked.min(model.max_tokens).min(room).max(1);
        let budget = budget.min(max_tokens.saturating_sub(Self::MIN_ANSWER));
        let long_cache = config.env.get("PI_CACHE_RETENTION") == Some("long")
            && model.compat.supports_long_cache_retention != Some(false);
        Self { request, model, level, max_tokens, budget, long_cache }
    }

    pub fn thinks(&self) -> bool {
        self.level != ThinkingLevel::Off
    }

    /// The vendor's word for the level. `off` has one only if the model's map gives it.
    pub fn effort(&self) -> Option<&'a str> {
        let mapped = self.model.thinking_level_map.get(&self.level).and_then(Option::as_deref);
        mapped.or(self.thinks().then_some(self.level.into())).filter(|_| self.model.reasoning)
    }

    /// The same where the API has no `minimal`, unless the model's map says that this model has.
    pub fn portable_effort(&self) -> Option<&'a str> {
        let unmapped = self.level == ThinkingLevel::Minimal && !self.model.thinking_level_map.contains_key(&self.level);
        if unmapped { Some("low") } else { self.effort() }
    }

    pub fn system(&self) -> Option<&'a str> {
        Some(&*self.request.system).filter(|text| !text.trim_start().is_empty())
    }

    pub fn has_tool_history(&self) -> bool {
        self.request.messages.iter().any(|message| matches!(**message, Message::ToolResult(_)))
    }

    /// The session's id as OpenAI's `prompt_cache_key`, where the host takes one.
    fn cache_key(&self, by_default: bool) -> Option<String> {
        let wanted = match self.model.compat.prompt_cache_key_mode.as_deref() {
            Some("enabled") => true,
            Some("disabled") => false,
            _ => by_default,
        };
        Some(self.request.session_id.chars().take(64).collect()).filter(|key: &String| wanted && !key.is_empty())
    }

    /// Anthropic's `cache_control`, which other hosts have adopted.
    fn cache_control(&self) -> Value {
        if self.long_cache { json!({ "type": "ephemeral", "ttl": "1h" }) } else { json!({ "type": "ephemeral" }) }
    }

    /// Adds the fields that the user's `samplingParams` ask for.
    fn add_sampling(&self, head: &mut Value) {
        let by_level = self.model.sampling_params_by_thinking_level.get(&self.level);
        for (name, value) in self.model.sampling_params.iter().chain(by_level.into_iter().flatten()) {
            head[name] = value.clone();
        }
    }
}

/// Sets a field if there is a value for it.
fn put(object: &mut Value, name: &str, value: Option<impl Into<Value>>) {
    if let Some(value) = value {
        object[name] = value.into();
    }
}

/// A list, unless it is empty: vendors refuse empty ones.
fn some(items: impl IntoIterator<Item = Value>) -> Option<Vec<Value>> {
    Some(Vec::from_iter(items)).filter(|items| !items.is_empty())
}

/// Puts `cache_control` on the last of the blocks.
fn marked(blocks: impl IntoIterator<Item = Value>, mark: Option<&Value>) -> Vec<Value> {
    let mut blocks = Vec::from_iter(blocks);
    if let Some(last) = blocks.last_mut() {
        put(last, "cache_control", mark.cloned());
    }
    blocks
}

/// A tool as both of OpenAI's APIs describe it.
fn function(tool: &ToolSpec) -> Value {
    let mut function = json!({ "name": tool.name, "description": tool.description });
    function["parameters"] = schema::plain(&tool.parameters);
    function
}

fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.mime_type, image.data)
}

/// What a result says in place of images that follow it.
const IMAGE_FOLLOWS: &str = "(see the image that follows)";
