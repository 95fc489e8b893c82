//! What is known about one model.

use std::{collections::BTreeMap, fmt, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use serde_json::Value;
use strum::VariantArray;
use url::Url;

use super::failure::Objection;
use crate::chat::{Assistant, Cost, Message, Object, ThinkingLevel, Usage};

/// A model at one provider. It reads as an entry of models.json, and is written without what may hold a secret.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Model {
    pub id: String,
    pub name: String,
    pub api: String,
    pub provider: String,
    #[serde(serialize_with = "without_password")]
    pub base_url: String,
    pub reasoning: bool,
    pub input: Vec<Input>,
    pub cost: Prices,
    #[serde(deserialize_with = "above_zero")]
    pub context_window: u64,
    #[serde(deserialize_with = "above_zero")]
    pub max_tokens: u64,
    /// The vendor's word for each level; null hides the level.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub thinking_level_map: BTreeMap<ThinkingLevel, Option<String>>,
    #[serde(skip_serializing)]
    pub(super) sampling_params: Object,
    #[serde(skip_serializing)]
    pub(super) sampling_params_by_thinking_level: BTreeMap<ThinkingLevel, Object>,
    #[serde(skip_serializing)]
    pub(super) headers: BTreeMap<String, String>,
    #[serde(skip_serializing)]
    pub(super) compat: Compat,
    /// The name that Azure knows it by, where that is not its id.
    #[serde(skip)]
    pub(super) deployment: Option<String>,
    /// A script carries its requests.
    #[serde(skip)]
    pub(super) scripted: bool,
}

fn without_password<S: Serializer>(address: &str, serializer: S) -> Result<S::Ok, S::Error> {
    let mut url = Url::parse(address).ok().filter(|url| url.password().is_some());
    url.iter_mut().for_each(|url| _ = url.set_password(None));
    serializer.serialize_str(url.as_ref().map_or(address, Url::as_str))
}

/// It may be written with a point, as Lua's `2^17` is.
fn above_zero<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    let whole = Value::deserialize(deserializer)?.as_f64().filter(|number| *number >= 1.0 && number.fract() == 0.0);
    whole.map(|number| number as u64).ok_or_else(|| D::Error::custom("invalid value, expected a whole number above 0"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Input {
    Text,
    Image,
}

/// US dollars for a million tokens.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    /// Set on a tier, which prices the whole of a request that is larger than this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_tokens_above: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tiers: Vec<Prices>,
}

/// Input and output, such as `$3/$15`; nothing if they are not known.
impl fmt::Display for Prices {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [input, output] = [self.input, self.output].map(|price| (price * 1e3).round() / 1e3);
        if input > 0.0 || output > 0.0 { write!(f, "${input}/${output}") } else { Ok(()) }
    }
}

/// How a host departs from its API. docs/models.md describes each switch.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Compat {
    pub supports_store: bool,
    pub supports_developer_role: Option<bool>,
    pub supports_reasoning_effort: Option<bool>,
    pub supports_reasoning_summary: Option<bool>,
    pub supports_usage_in_streaming: Option<bool>,
    pub supports_finish_reason: Option<bool>,
    pub supports_max_output_tokens: Option<bool>,
    pub max_tokens_field: Option<String>,
    pub requires_tool_result_name: bool,
    pub requires_assistant_after_tool_result: bool,
    pub requires_non_null_assistant_content: bool,
    pub requires_tools_with_tool_history: bool,
    pub requires_thinking_as_text: bool,
    pub requires_reasoning_content_on_assistant_messages: bool,
    pub thinking_format: ThinkingFormat,
    pub thinking_token_budget_field: Option<String>,
    pub supports_thinking_token_budget: bool,
    pub chat_template_kwargs: Object,
    pub chat_template_args: Object,
    pub open_router_routing: Option<Value>,
    pub vercel_gateway_routing: Option<Value>,
    pub vllm_priority: Option<i64>,
    pub zai_tool_stream: bool,
    pub cache_control_format: Option<String>,
    pub prompt_cache_key_mode: Option<String>,
    pub send_session_affinity_headers: bool,
    pub session_affinity_format: Option<String>,
    pub supports_long_cache_retention: Option<bool>,
    pub supports_explicit_prompt_cache_mode: bool,
    pub supports_cache_control_on_tools: Option<bool>,
    pub supports_eager_tool_input_streaming: Option<bool>,
    pub force_adaptive_thinking: Option<bool>,
    pub allow_empty_signature: bool,
    /// The endpoint has `thinking.block_binding`.
    pub supports_mid_convo_effort: bool,
    pub supports_reasoning_replay: Option<bool>,
    pub thinking_config: Option<String>,
    pub requires_tool_call_id: Option<bool>,
}

/// How a Chat Completions host is asked to think.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum ThinkingFormat {
    #[default]
    Openai,
    Openrouter,
    #[serde(alias = "ant-ling")]
    Deepseek,
    Together,
    Baseten,
    Zai,
    Qwen,
    ChatTemplate,
    QwenChatTemplate,
    StringThinking,
}

impl Default for Model {
    fn default() -> Self {
        Self {
            id: String::new(),
            name: String::new(),
            api: String::new(),
            provider: String::new(),
            base_url: String::new(),
            reasoning: false,
            input: vec![Input::Text],
            cost: Prices::default(),
            context_window: 128_000,
            max_tokens: 16_384,
            thinking_level_map: BTreeMap::new(),
            sampling_params: Object::new(),
            sampling_params_by_thinking_level: BTreeMap::new(),
            headers: BTreeMap::new(),
            compat: Compat::default(),
            deployment: None,
            scripted: false,
        }
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.key())
    }
}

impl Model {
    /// `provider/id`
    pub fn key(&self) -> String {
        format!("{}/{}", self.provider, self.id)
    }

    /// Whether both are the same model at the same provider, however each is described.
    pub fn is(&self, other: &Self) -> bool {
        self.id == other.id && self.provider == other.provider
    }

    pub fn sees_images(&self) -> bool {
        self.input.contains(&Input::Image)
    }

    /// The thinking levels that it offers, lowest first; never none.
    pub fn levels(&self) -> Vec<ThinkingLevel> {
        let offered = |level: &ThinkingLevel| match self.thinking_level_map.get(level) {
            Some(word) => word.is_some(),
            None => *level <= ThinkingLevel::High,
        };
        let levels: Vec<_> = ThinkingLevel::VARIANTS.iter().copied().filter(offered).collect();
        if self.reasoning && !levels.is_empty() { levels } else { vec![ThinkingLevel::Off] }
    }

    /// The lowest offered level that is at least `level`, or else the highest.
    pub fn clamp(&self, level: ThinkingLevel) -> ThinkingLevel {
        let levels = self.levels();
        *levels.iter().find(|offered| **offered >= level).or(levels.last()).unwrap_or(&level)
    }

    /// The name to put in a request.
    pub(super) fn wire_id(&self) -> &str {
        self.deployment.as_deref().unwrap_or(&self.id)
    }

    /// Whether the signatures in `answer` mean anything to this model.
    pub(super) fn wrote(&self, answer: &Assistant) -> bool {
        answer.model == self.id && answer.provider == self.provider && answer.api == self.api
    }

    /// Where in `history` this model last made that objection. It is stored with the session, so it outlasts a restart.
    pub(super) fn last_objected(&self, objection: Objection, history: &[Arc<Message>]) -> Option<usize> {
        let objects = |answer: &Assistant| {
            answer
                .error_message
                .as_deref()
                .is_some_and(|said| self.wrote(answer) && Objection::of(said) == Some(objection))
        };
        history.iter().rposition(|message| message.as_assistant().is_some_and(objects))
    }

    /// The model without what `history` shows that the user's account may not ask of it.
    pub fn as_allowed(self: Arc<Self>, history: &[Arc<Message>]) -> Arc<Self> {
        if self.last_objected(Objection::Summaries, history).is_none() {
            return self;
        }
        let mut model = Arc::unwrap_or_clone(self);
        model.compat.supports_reasoning_summary = Some(false);
        Arc::new(model)
    }

    /// The major and minor version that follow `family` in the id or name: (4, 5) for `claude-haiku-4-5-20251001`.
    pub(super) fn version_of(&self, family: &str) -> Option<(u8, u8)> {
        [&self.id, &self.name].into_iter().find_map(|name| {
            let name = name.to_lowercase();
            let words = name.split_once(family)?.1.split(['-', '.', ' ', ':', '@']);
            let mut numbers = words.map(str::parse).skip_while(Result::is_err).map_while(Result::ok);
            Some((numbers.next()?, numbers.next().unwrap_or(0)))
        })
    }

    /// Fills in the total and the cost. `hour_writes` of the cache writes last an hour, at twice the input price.
    pub(super) fn price(&self, usage: &mut Usage, hour_writes: u64) {
        let prompt = usage.prompt_tokens();
        let tiers = self.cost.tiers.iter().filter(|tier| tier.input_tokens_above < Some(prompt));
        let prices = tiers.max_by_key(|tier| tier.input_tokens_above).unwrap_or(&self.cost);
        let dollars = |tokens: u64, price: f64| tokens as f64 * price.max(0.0) / 1e6;
        let hour_writes = hour_writes.min(usage.cache_write);
        let input = dollars(usage.input, prices.input);
        let output = dollars(usage.output, prices.output);
        let cache_read = dollars(usage.cache_read, prices.cache_read);
        let cache_write =
            dollars(usage.cache_write - hour_writes, prices.cache_write) + dollars(hour_writes, 2.0 * prices.input);
        usage.total_tokens = prompt.saturating_add(usage.output);
        usage.cost = Cost { input, output, cache_read, cache_write, total: input + output + cache_read + cache_write };
    }
}
