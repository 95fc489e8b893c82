//! Makes any history valid for one model, and leaves the stored history alone.
//!
//! What comes out starts with the user; has no failed or empty answer; gives each call a distinct id that the vendor
//! accepts, and exactly one result, directly after it and in the order of the calls; and holds no signature of
//! another model and no image that the model cannot take. A message that needs no change is passed on as it is.

use std::{borrow::Cow, collections::HashSet, sync::Arc};

use super::{
    Model,
    failure::Objection,
    wire::{self, Ids},
};
use crate::chat::{Assistant, Content, Message, ToolCall, ToolResult, User};

#[derive(Clone, Debug)]
pub struct Repaired {
    pub message: Arc<Message>,
    /// The index of the message that this one was made from; `None` when it was made up.
    pub source: Option<usize>,
}

/// Remembers the last history, and works only from the first turn that differs.
#[derive(Default)]
pub struct Repair {
    target: Option<(Model, bool)>,
    input: Vec<Arc<Message>>,
    output: Vec<Repaired>,
    turns: Vec<Mark>,
    /// The ids given out, in order and as a set.
    ids: Vec<String>,
    taken: HashSet<String>,
    /// Where the model last refused its own thinking, and an image. Those that came before are left out.
    refusals: [Option<usize>; 2],
}

/// How far each list had come when a turn began. A turn is an answer and all up to the next answer.
#[derive(Clone, Copy, Default)]
struct Mark {
    input: usize,
    output: usize,
    ids: usize,
}

impl Repair {
    pub fn run(&mut self, model: &Model, block_images: bool, messages: &[Arc<Message>]) -> Vec<Repaired> {
        let mut same = self.input.iter().zip(messages).take_while(|(old, new)| Arc::ptr_eq(old, new)).count();
        let refusals = [Objection::Thinking, Objection::Images].map(|it| model.last_objected(it, messages));
        if self.target.as_ref().is_none_or(|(last, blocked)| last != model || *blocked != block_images)
            || refusals != self.refusals
        {
            (self.target, self.refusals) = (Some((model.clone(), block_images)), refusals);
            same = 0;
        }
        let start = self.rewind(same);
        let undone = self.output.split_off(start.output);
        self.input.truncate(same);
        self.input.extend_from_slice(&messages[same..]);

        let image_note = match (block_images, model.sees_images()) {
            (true, _) => Some("[An image was left out: images are blocked.]"),
            (_, false) => Some("[An image was left out: this model cannot see images.]"),
            _ => None,
        };
        let ids = wire::of(model).map_or(Ids::Plain, |wire| wire.ids());
        let mut first = start.input;
        for turn in messages[first..].chunk_by(|_, next| next.as_assistant().is_none()) {
            self.turns.push(Mark { input: first, output: self.output.len(), ids: self.ids.len() });
            let [stale, unseen] = refusals.map(|refusal| Some(first) < refusal);
            let refused = unseen.then_some("[An image was left out: the provider refused the images so far.]");
            self.add_turn(&Rules { model, ids, image_note: image_note.or(refused) }, first, turn, stale);
            first += turn.len();
        }
        // What came out the same keeps its address, and with it its place in the caches.
        for (new, old) in self.output[start.output..].iter_mut().zip(undone) {
            if Arc::ptr_eq(&new.message, &old.message) || new.message == old.message {
                new.message = old.message;
            }
        }
        self.output.clone()
    }

    /// Forgets the turn that holds the last of the first `same` messages, which may have grown, and all later turns.
    fn rewind(&mut self, same: usize) -> Mark {
        let kept = self.turns.partition_point(|turn| turn.input < same).saturating_sub(1);
        let start = self.turns.drain(kept..).next().unwrap_or_default();
        for id in self.ids.drain(start.ids..) {
            self.taken.remove(&id);
        }
        start
    }

    fn add_turn(&mut self, rules: &Rules, first: usize, turn: &[Arc<Message>], stale: bool) {
        let numbered = || (first..).zip(turn);
        if let Some(answer) = turn[0].as_assistant().filter(|answer| !answer.failed() && says_something(answer)) {
            let own = rules.model.wrote(answer) && !stale;
            let ids: Vec<_> = answer.tool_calls().map(|call| self.claim(rules.ids, &call.id, own)).collect();
            if self.output.is_empty() {
                self.make_up(Message::User(User { content: vec![Content::text("(start)")], timestamp: 0 }));
            }
            self.add(first, &turn[0], clean_answer(answer, own, &ids).map(|content| turn[0].with_content(content)));
            let mut results: Vec<_> = numbered().filter_map(|(at, it)| Some((at, it, as_result(it)?))).collect();
            for (call, id) in answer.tool_calls().zip(ids) {
                let blank = ToolResult { tool_call_id: id, tool_name: tool_name(call).into(), ..ToolResult::default() };
                match results.iter().position(|(.., result)| result.tool_call_id == call.id) {
                    Some(found) => {
                        let (at, message, result) = results.remove(found);
                        self.add(at, message, rules.clean_result(result, blank));
                    }
                    None => {
                        let content = vec![Content::text("The call was interrupted and has no result.")];
                        self.make_up(Message::ToolResult(ToolResult { content, is_error: true, ..blank }));
                    }
                }
            }
        }
        for (at, message) in numbered() {
            let Some(said) = message.for_model().filter(|said| matches!(**said, Message::User(_))) else { continue };
            if rules.model.compat.requires_assistant_after_tool_result
                && self.output.last().is_some_and(|last| as_result(&last.message).is_some())
            {
                let content = vec![Content::text("I have the results.")];
                self.make_up(Message::Assistant(Assistant { content, ..Assistant::default() }));
            }
            let changed = match (rules.clean(said.content(), "(empty message)"), said) {
                (Some(content), said) => Some(said.with_content(content)),
                (None, Cow::Owned(said)) => Some(said),
                (None, Cow::Borrowed(_)) => None,
            };
            self.add(at, message, changed);
        }
    }

    fn add(&mut self, source: usize, message: &Arc<Message>, changed: Option<Message>) {
        self.output.push(Repaired { message: changed.map_or_else(|| message.clone(), Arc::new), source: Some(source) });
    }

    fn make_up(&mut self, message: Message) {
        self.output.push(Repaired { message: Arc::new(message), source: None });
    }

    /// The id under which a call is sent. It depends only on the history before it, so that caches keep hitting.
    fn claim(&mut self, rule: Ids, given: &str, own: bool) -> String {
        let call = wire::call_id(given);
        let mut id = call.to_owned();
        let mut salt = self.ids.len() as u64;
        while !rule.allows(&id, own) || self.taken.contains(&id) {
            id = hashed(given, salt);
            salt += 1;
        }
        self.taken.insert(id.clone());
        self.ids.push(id.clone());
        if own && rule == Ids::Paired { id + &given[call.len()..] } else { id }
    }
}

struct Rules<'a> {
    model: &'a Model,
    ids: Ids,
    /// What stands in for images, if they cannot be sent.
    image_note: Option<&'static str>,
}

impl Rules<'_> {
    /// The blocks of a user's message or a result, if they have to change.
    fn clean(&self, content: &[Content], if_empty: &str) -> Option<Vec<Content>> {
        let fit = |block: &Content| match block {
            Content::Text { text, .. } => !text.trim_start().is_empty(),
            Content::Image(image) => self.image_note.is_none() && IMAGE_TYPES.contains(&&*image.mime_type),
            _ => false,
        };
        if !content.is_empty() && content.iter().all(fit) {
            return None;
        }
        let note = Content::text(self.image_note.unwrap_or("[An image was left out: its format is not supported.]"));
        let stand_in = |block: &Content| matches!(block, Content::Image(_)).then(|| note.clone());
        let mut kept: Vec<_> =
            content.iter().filter_map(|it| if fit(it) { Some(it.clone()) } else { stand_in(it) }).collect();
        kept.dedup_by(|block, before| *block == note && *before == note);
        Some(if kept.is_empty() { vec![Content::text(if_empty)] } else { kept })
    }

    /// The result with the id and name of `named`, if it has to change.
    fn clean_result(&self, result: &ToolResult, named: ToolResult) -> Option<Message> {
        let content = self.clean(&result.content, "(no output)");
        let same = result.tool_call_id == named.tool_call_id && result.tool_name == named.tool_name;
        let content = content.or_else(|| (!same).then(|| result.content.clone()))?;
        Some(Message::ToolResult(ToolResult {
            content,
            is_error: result.is_error,
            timestamp: result.timestamp,
            ..named
        }))
    }
}

const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

fn as_result(message: &Message) -> Option<&ToolResult> {
    match message {
        Message::ToolResult(result) => Some(result),
        _ => None,
    }
}

fn says_something(answer: &Assistant) -> bool {
    let mut texts = answer.content.iter().filter_map(Content::as_text);
    answer.tool_calls().next().is_some() || texts.any(|text| !text.trim_start().is_empty())
}

/// The blocks of an answer with its calls under `ids`, if they have to change.
fn clean_answer(answer: &Assistant, own: bool, ids: &[String]) -> Option<Vec<Content>> {
    let mut ids = ids.iter();
    let cleaned = answer.content.iter().filter_map(|block| match block {
        Content::Text { text_signature: Some(_), .. } | Content::Thinking { .. } if own => Some(Cow::Borrowed(block)),
        Content::Text { text, .. } if text.trim_start().is_empty() => None,
        Content::Text { text, text_signature: Some(_) } => Some(Cow::Owned(Content::text(text))),
        Content::Text { .. } => Some(Cow::Borrowed(block)),
        Content::ToolCall(call) => {
            let (id, name) = (ids.next()?, tool_name(call));
            let signed_right = own || call.thought_signature.is_none();
            if *id == call.id && name == call.name && call.arguments.is_object() && signed_right {
                return Some(Cow::Borrowed(block));
            }
            Some(Cow::Owned(Content::ToolCall(ToolCall {
                id: id.clone(),
                name: name.into(),
                arguments: call.arguments.as_object().cloned().unwrap_or_default().into(),
                thought_signature: call.thought_signature.clone().filter(|_| own),
                malformed: None,
            })))
        }
        _ => None,
    });
    let cleaned: Vec<_> = cleaned.collect();
    let changed = cleaned.len() != answer.content.len() || cleaned.iter().any(|it| matches!(it, Cow::Owned(_)));
    changed.then(|| cleaned.into_iter().map(Cow::into_owned).collect())
}

/// A model may call a name that no vendor would accept back.
fn tool_name(call: &ToolCall) -> Cow<'_, str> {
    match &call.name[..] {
        "" => "unnamed".into(),
        name if wire::is_plain(name, 64) => name.into(),
        name => name.chars().take(64).map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect(),
    }
}

/// Nine letters and digits, which every vendor accepts. FNV-1a, since it has to be the same in every build.
fn hashed(id: &str, salt: u64) -> String {
    let bytes = id.bytes().chain(salt.to_le_bytes());
    let hash =
        bytes.fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    (0..9).filter_map(|place| char::from_digit((hash / 36u64.pow(place) % 36) as u32, 36)).collect()
}
