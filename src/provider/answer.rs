//! Builds an answer from the pieces in which it arrives, for every wire API, and reports each step.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::{
    Failure, Outcome, Progress, Request,
    failure::Fault,
    frames::{Surrogates, parse},
    wire::{self, call_id},
};
use crate::chat::{Assistant, Content, Delta, Message, StopReason, ToolCall, Usage, now_ms};

/// Deeper arguments could not be read back from a session file, whose parser stops at 128 levels.
const MAX_DEPTH: usize = 100;
const CUT_OFF: &str = "the answer reached the output limit, so the arguments may be cut off";
/// Past this many bytes, fragments of arguments that arrive within `BURST` of the last delta wait for the next. Each
/// delta wakes the front end, which for a large file from a fast server costs more than all the rest.
const LONG_ARGUMENTS: usize = 16 << 10;
const BURST: Duration = Duration::from_millis(10);
/// Reasons to stop that another attempt may not meet. Google and Bedrock withhold a call that is not valid JSON.
const MISHAPS: [&str; 7] = [
    "MALFORMED_RESPONSE",
    "error",
    "network_error",
    "insufficient_system_resource",
    "MALFORMED_FUNCTION_CALL",
    "malformed_tool_use",
    "malformed_model_output",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Prose {
    Text,
    Thinking,
}

/// What is known about a block beyond its content.
#[derive(Default)]
pub(super) struct Draft {
    pub ended: bool,
    /// The id that the vendor gave it.
    pub given_id: String,
    /// A call's arguments as they have arrived.
    pub arguments: String,
    /// What the wire API sets aside until the block ends.
    pub details: Vec<Value>,
    /// The end of the arguments that no delta has told yet, and when the last one was sent.
    untold: String,
    told_at: Option<Instant>,
}

/// A block is known by its position, `at`.
pub(super) struct Answer<'a> {
    pub request: &'a Request,
    pub message: Assistant,
    /// One for each block.
    pub drafts: Vec<Draft>,
    /// The position of each block by the vendor's number for it.
    pub slots: HashMap<u64, usize>,
    /// The stream may end here and the answer be whole.
    pub whole: bool,
    /// No event of any use will follow.
    pub closed: bool,
    /// How many of the tokens written to the cache stay for an hour.
    pub hour_writes: u64,
    pub on: &'a mut (dyn FnMut(Progress) + Send),
    flowing: Option<(Prose, usize)>,
}

impl<'a> Answer<'a> {
    pub fn new(request: &'a Request, on: &'a mut (dyn FnMut(Progress) + Send)) -> Self {
        let message = Assistant {
            api: request.model.api.clone(),
            provider: request.model.provider.clone(),
            model: request.model.id.clone(),
            stop_reason: StopReason::Pending,
            thinking_level: Some(request.thinking),
            timestamp: now_ms(),
            ..Assistant::default()
        };
        let (drafts, slots) = Default::default();
        Self { request, message, drafts, slots, whole: false, closed: false, hour_writes: 0, on, flowing: None }
    }

    fn emit(&mut self, delta: Delta) {
        (self.on)(Progress::Delta(delta, self.message.usage));
    }

    fn add(&mut self, block: Content, start: impl FnOnce(usize) -> Delta) -> usize {
        if let Some((_, at)) = self.flowing.take() {
            self.end(at);
        }
        let at = self.drafts.len();
        self.message.content.push(block);
        self.drafts.push(Draft::default());
        self.emit(start(at));
        at
    }

    pub fn begin(&mut self, kind: Prose) -> usize {
        match kind {
            Prose::Text => self.add(Content::text(""), |content_index| Delta::TextStart { content_index }),
            Prose::Thinking => self.add(
                Content::Thinking { thinking: String::new(), thinking_signature: None, redacted: false },
                |content_index| Delta::ThinkingStart { content_index },
            ),
        }
    }

    /// A call whose id is empty, could not be sent back, or is already used in the conversation, gets a new one.
    pub fn begin_call(&mut self, given_id: &str, name: &str) -> usize {
        let earlier = self.request.messages.iter().map(AsRef::as_ref).filter_map(Message::as_assistant);
        let calls = earlier.chain([&self.message]).flat_map(Assistant::tool_calls);
        let wanted = call_id(given_id);
        let taken = calls.map(|call| call_id(&call.id)).any(|id| id == wanted);
        let allowed = wire::of(&self.request.model).is_ok_and(|wire| wire.ids().allows(wanted, true));
        let id = match taken || !allowed || matches!(wanted.trim(), "" | "null") {
            // Nine letters and digits suit every vendor.
            true => {
                std::iter::repeat_with(fastrand::alphanumeric).take(9).chain(given_id[wanted.len()..].chars()).collect()
            }
            false => given_id.to_owned(),
        };
        let call = ToolCall { id: id.clone(), name: name.into(), arguments: json!({}), ..ToolCall::default() };
        let start = |content_index| Delta::ToolcallStart { content_index, id, tool_name: name.into() };
        let at = self.add(Content::ToolCall(call), start);
        self.drafts[at].given_id = given_id.into();
        at
    }

    /// For APIs that mark no blocks: adds to the running block of this kind, or ends that block and begins another.
    pub fn flow(&mut self, kind: Prose, text: &str) -> usize {
        let at = match self.flowing {
            Some((running, at)) if running == kind && !self.drafts[at].ended => at,
            _ => self.begin(kind),
        };
        self.flowing = Some((kind, at));
        self.push(at, text);
        at
    }

    /// Adds text, thinking or a fragment of arguments, as the block is.
    pub fn push(&mut self, at: usize, text: &str) {
        if text.is_empty() || self.drafts[at].ended {
            return;
        }
        self.written(at).push_str(text);
        let (content_index, draft) = (at, &mut self.drafts[at]);
        match self.message.content[at] {
            Content::Text { .. } => self.emit(Delta::TextDelta { content_index, delta: text.into() }),
            Content::Thinking { .. } => self.emit(Delta::ThinkingDelta { content_index, delta: text.into() }),
            _ => {
                draft.untold += text;
                if draft.arguments.len() <= LONG_ARGUMENTS || draft.told_at.is_none_or(|then| then.elapsed() >= BURST) {
                    self.tell_arguments(at);
                }
            }
        }
    }

    fn tell_arguments(&mut self, at: usize) {
        let draft = &mut self.drafts[at];
        if !draft.untold.is_empty() {
            draft.told_at = Some(Instant::now());
            let delta = std::mem::take(&mut draft.untold);
            self.emit(Delta::ToolcallDelta { content_index: at, delta });
        }
    }

    /// All that has been pushed to a block.
    pub fn written(&mut self, at: usize) -> &mut String {
        match &mut self.message.content[at] {
            Content::Text { text, .. } | Content::Thinking { thinking: text, .. } => text,
            _ => &mut self.drafts[at].arguments,
        }
    }

    pub fn signature(&mut self, at: usize) -> &mut String {
        match &mut self.message.content[at] {
            Content::Text { text_signature: signature, .. }
            | Content::Thinking { thinking_signature: signature, .. }
            | Content::ToolCall(ToolCall { thought_signature: signature, .. }) => signature.get_or_insert_default(),
            _ => &mut self.drafts[at].arguments,
        }
    }

    /// Makes a block of thinking one that the vendor withheld, and that is to be sent back as `data`.
    pub fn redact(&mut self, at: usize, data: String) {
        let thinking = "[Reasoning redacted]".into();
        self.message.content[at] = Content::Thinking { thinking, thinking_signature: Some(data), redacted: true };
    }

    /// The block has arrived whole.
    pub fn end(&mut self, at: usize) {
        self.tell_arguments(at);
        let draft = &mut self.drafts[at];
        if std::mem::replace(&mut draft.ended, true) {
            return;
        }
        let content_index = at;
        let delta = match &mut self.message.content[at] {
            Content::Text { text, .. } => Delta::TextEnd { content_index, content: text.clone() },
            Content::Thinking { thinking, .. } => Delta::ThinkingEnd { content_index, content: thinking.clone() },
            Content::ToolCall(call) => {
                match read_arguments(&draft.arguments) {
                    _ if call.malformed.is_some() => {}
                    Ok(arguments) => call.arguments = arguments,
                    Err(why) => call.malformed = Some(why),
                }
                Delta::ToolcallEnd { content_index, tool_call: call.clone() }
            }
            _ => return,
        };
        self.emit(delta);
    }

    pub fn end_all(&mut self) {
        (0..self.drafts.len()).for_each(|at| self.end(at));
    }

    pub fn set_id(&mut self, id: &Value) {
        if self.message.response_id.is_none() {
            self.message.response_id = id.as_str().map(String::from);
        }
    }

    pub fn set_usage(&mut self, usage: Usage) {
        self.message.usage = usage;
        self.request.model.price(&mut self.message.usage, self.hour_writes);
    }

    /// Records the vendor's word for why it stopped. One that has no `reason` of ours fails the answer in the end,
    /// so that the usage that follows it is still counted.
    pub fn stop(&mut self, word: &str, reason: Option<StopReason>) {
        self.message.raw_stop_reason = Some(word.into());
        self.message.stop_reason = reason.unwrap_or(StopReason::Error);
    }

    /// The outcome, given how reading the stream went.
    pub fn finish(mut self, result: Result<(), Fault>) -> Outcome {
        let fault = result.and_then(|()| self.verdict()).err();
        let cut_off = self.message.stop_reason == StopReason::Length;
        for (block, draft) in self.message.content.iter_mut().zip(&self.drafts) {
            // Some servers close the JSON of a call that the limit cut, so valid JSON proves nothing then.
            if let Content::ToolCall(call) = block
                && (cut_off || !draft.ended)
            {
                call.arguments = json!({});
                call.malformed = Some(if cut_off { CUT_OFF } else { "the call did not arrive whole" }.into());
            }
        }
        if fault.is_none() {
            self.end_all();
        }
        let mut message = self.message;
        message.stop_reason = match &fault {
            Some(Fault { failure: Failure::Cancelled, .. }) => StopReason::Aborted,
            Some(_) => StopReason::Error,
            None if cut_off => StopReason::Length,
            None if message.tool_calls().next().is_some() => StopReason::ToolUse,
            None => StopReason::Stop,
        };
        let (failure, error_message) = fault.map(|fault| (fault.failure, fault.message)).unzip();
        Outcome { message: Assistant { error_message, ..message }, failure }
    }

    fn verdict(&self) -> Result<(), Fault> {
        let Assistant { usage, stop_reason, raw_stop_reason, .. } = &self.message;
        let full = usage.output == 0 && usage.prompt_tokens() >= self.request.model.context_window / 100 * 99;
        let overflow = || Err(Fault::new(Failure::Overflow, "The conversation fills the model's context window"));
        match (stop_reason, raw_stop_reason.as_deref().unwrap_or_default()) {
            (StopReason::Error, "model_context_window_exceeded") => overflow(),
            (StopReason::Error, word) if MISHAPS.contains(&word) => Err(Fault::transient(Fault::stopped(word).message)),
            (StopReason::Error, word) => Err(Fault::stopped(word)),
            _ if !self.whole || *stop_reason == StopReason::Pending => {
                Err(Fault::transient("The stream ended before the answer was complete"))
            }
            (StopReason::Length, _) if full => overflow(),
            _ => Ok(()),
        }
    }
}

fn read_arguments(text: &str) -> Result<Value, String> {
    let read = |text: &str| match text.trim() {
        "" => Ok(Value::Null),
        text => parse(text, &mut Surrogates::default()).map_err(|e| format!("the arguments are not valid JSON: {e}")),
    };
    let arguments = match read(text)? {
        // Some models encode the object twice.
        Value::String(inner) => read(&inner)?,
        other => other,
    };
    match arguments {
        Value::Null => Ok(json!({})),
        _ if depth(&arguments) > MAX_DEPTH => Err(format!("the arguments are nested more than {MAX_DEPTH} deep")),
        Value::Object(_) => Ok(arguments),
        _ => Err("the arguments are not a JSON object".into()),
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
