//! What a block of the transcript shows, before it has a width or colours.

use std::{sync::Arc, time::Instant};

use serde_json::Value;

use super::partial::Partial;
use crate::{
    chat::{Assistant, BashExecution, Content, Message, StopReason, ToolCall, ToolResult},
    session::{Body, Entry, Kind, grouped},
    ui::{self, Level},
};

pub enum Item {
    /// Several, one below the other.
    Group(Vec<Item>),
    /// What the user typed, and the message that has its images.
    Prompt(String, Arc<Message>),
    Prose(Prose),
    Call(Call),
    /// The user's own command, and since when it has been running.
    Shell(BashExecution, Option<Instant>),
    /// Markdown that is folded to its label: a summary, a skill or an attached file.
    Aside {
        label: &'static str,
        subject: String,
        body: String,
    },
    /// A script's message.
    Custom(Arc<Message>),
    /// A script's entry, which shows only if it has a renderer.
    Entry(String, Entry),
    Notice(Level, String),
    Lines(Vec<ui::Line>),
}

pub struct Prose {
    pub text: String,
    pub is_thinking: bool,
    pub is_streaming: bool,
}

pub struct Call {
    pub name: String,
    pub args: Value,
    pub stage: Stage,
    /// A tool result: the latest update while the tool runs.
    pub result: Option<Arc<Message>>,
}

pub enum Stage {
    Streaming(Partial),
    Waiting,
    Running(Instant),
    /// With no result, it never ran.
    Over,
}

/// Entries of the session that have not been parsed.
pub enum Stored {
    /// An entry, and how many tool results follow it.
    Entry(Entry, usize),
    /// A tool result, and the answer that has its call.
    Result(Entry, Option<Entry>),
}

impl Stored {
    /// What can show of a branch. Nothing is read from the file.
    pub fn list(branch: Vec<Entry>) -> Vec<Self> {
        let (mut list, mut answer) = (Vec::with_capacity(branch.len()), None::<usize>);
        for entry in branch.into_iter().filter(|entry| entry.kind().is_conversation() || entry.kind() == Kind::Custom) {
            answer = (entry.kind() == Kind::Assistant).then_some(list.len()).or(answer);
            let stored = match (entry.kind(), answer.and_then(|at| list.get_mut(at))) {
                (Kind::ToolResult, Some(Self::Entry(answer, results))) => {
                    *results += 1;
                    Self::Result(entry, Some(answer.clone()))
                }
                (Kind::ToolResult, _) => Self::Result(entry, None),
                _ => Self::Entry(entry, 0),
            };
            list.push(stored);
        }
        list
    }

    pub fn is_prompt(&self) -> bool {
        matches!(self, Self::Entry(entry, _) if entry.kind() == Kind::User)
    }

    pub fn read(&self) -> Item {
        let (Self::Entry(entry, _) | Self::Result(entry, _)) = self;
        if entry.kind() == Kind::Custom {
            return Item::of_entry(entry);
        }
        let Some(message) = entry.peek_message() else {
            return Item::Notice(Level::Warning, "An entry here is damaged, and cannot be shown.".into());
        };
        match (self, &*message) {
            (Self::Entry(_, results), Message::Assistant(answer)) => {
                // A call that has a result shows with it.
                let mut answered = 0..*results;
                let parts = answer
                    .content
                    .iter()
                    .filter(|part| !matches!(part, Content::ToolCall(_)) || answered.next().is_none());
                Item::Group(parts.map(|part| Item::of_part(part, false)).chain(Item::of_ending(answer)).collect())
            }
            (Self::Result(_, answer), Message::ToolResult(result)) => {
                let answer = answer.as_ref().and_then(Entry::peek_message);
                let mut calls = answer.iter().filter_map(|it| it.as_assistant()).flat_map(Assistant::tool_calls);
                let args = calls.find(|call| call.id == result.tool_call_id).map(|call| call.arguments.clone());
                let (name, args) = (result.tool_name.clone(), args.unwrap_or_default());
                Item::Call(Call { name, args, stage: Stage::Over, result: Some(message) })
            }
            _ => Item::of_message(&message),
        }
    }
}

impl Item {
    pub const NOTHING: Self = Self::Group(Vec::new());

    /// Any message but an answer or a tool's result, which show in parts.
    pub fn of_message(message: &Arc<Message>) -> Self {
        match &**message {
            Message::User(_) => prompt(message),
            Message::BashExecution(run) => Self::Shell(run.clone(), None),
            Message::Custom(custom) if custom.display => Self::Custom(message.clone()),
            Message::CompactionSummary(past) => Self::compaction(&past.summary, past.tokens_before),
            Message::BranchSummary(left) => {
                Self::Aside { label: "branch summary", subject: String::new(), body: left.summary.clone() }
            }
            _ => Self::NOTHING,
        }
    }

    pub fn of_entry(entry: &Entry) -> Self {
        match entry.peek() {
            Body::Custom { custom_type, .. } => Self::Entry(custom_type, entry.clone()),
            _ => Self::NOTHING,
        }
    }

    /// One finished part of an answer.
    pub fn of_part(part: &Content, will_run: bool) -> Self {
        let prose =
            |text: &str, is_thinking| Self::Prose(Prose { text: text.into(), is_thinking, is_streaming: false });
        match part {
            Content::Text { text, .. } => prose(text, false),
            Content::Thinking { thinking, .. } => prose(thinking, true),
            Content::ToolCall(whole) => {
                let mut call = Call::new(&whole.name, Value::Null, Stage::Waiting);
                call.complete(whole, will_run);
                Self::Call(call)
            }
            Content::Image(_) | Content::Unknown => Self::NOTHING,
        }
    }

    /// Why an answer ended, unless the model chose to end it.
    pub fn of_ending(answer: &Assistant) -> Option<Self> {
        let (level, text) = match answer.stop_reason {
            StopReason::Error => (Level::Error, answer.error_message.as_deref().unwrap_or("The request failed.")),
            StopReason::Aborted => (Level::Warning, "Stopped."),
            StopReason::Length => (Level::Warning, "The answer reached the model's length limit, and was cut off."),
            StopReason::Pending | StopReason::Stop | StopReason::ToolUse => return None,
        };
        Some(Self::Notice(level, text.into()))
    }

    pub fn compaction(summary: &str, tokens_before: u64) -> Self {
        let subject = format!("from {} tokens", grouped(tokens_before));
        Self::Aside { label: "compacted", subject, body: summary.into() }
    }

    /// The message whose images go below it.
    pub fn pictured(&self) -> Option<&Arc<Message>> {
        match self {
            Self::Group(items) => items.iter().find_map(Self::pictured),
            Self::Prompt(_, message) | Self::Custom(message) => Some(message),
            Self::Call(call) => call.result.as_ref(),
            _ => None,
        }
    }

    pub fn running_since(&self) -> Option<Instant> {
        match self {
            Self::Call(Call { stage: Stage::Running(since), .. }) => Some(*since),
            Self::Shell(_, since) => *since,
            _ => None,
        }
    }
}

impl Prose {
    /// Whether it is this finished text of an answer.
    pub fn is_answer(&self, text: &str) -> bool {
        !self.is_thinking && !self.is_streaming && self.text == text
    }
}

impl Call {
    pub fn new(name: &str, args: Value, stage: Stage) -> Self {
        Self { name: name.into(), args, stage, result: None }
    }

    /// Takes the call as it ended. If its arguments did not arrive whole, those that streamed stay in view.
    pub fn complete(&mut self, call: &ToolCall, will_run: bool) {
        self.name.clone_from(&call.name);
        self.stage = if will_run { Stage::Waiting } else { Stage::Over };
        if call.malformed.is_none() {
            self.args.clone_from(&call.arguments);
        }
    }

    pub fn result(&self) -> Option<&ToolResult> {
        match self.result.as_deref()? {
            Message::ToolResult(result) => Some(result),
            _ => None,
        }
    }
}

/// A prompt, after the skill and the files that were put before it.
fn prompt(message: &Arc<Message>) -> Item {
    let (text, mut items) = (message.text(), Vec::new());
    let mut rest = &*text;
    while let Some((label, name, body, after)) = ["skill", "file"].into_iter().find_map(|tag| tagged(rest, tag)) {
        let body = if label == "file" { fenced(name, body) } else { body.into() };
        items.push(Item::Aside { label, subject: name.into(), body });
        rest = after.trim_start_matches('\n');
    }
    items.push(Item::Prompt(rest.into(), message.clone()));
    Item::Group(items)
}

/// The tag, name and body of the element that `text` starts with, and what follows it.
fn tagged<'a>(text: &'a str, tag: &'static str) -> Option<(&'static str, &'a str, &'a str, &'a str)> {
    let (name, rest) = text.strip_prefix(&format!("<{tag} name=\""))?.split_once('"')?;
    let (body, after) = rest.split_once('>')?.1.split_once(&format!("</{tag}>"))?;
    Some((tag, name, body.trim_matches('\n'), after))
}

fn fenced(path: &str, code: &str) -> String {
    let fence = "`".repeat(code.split(|char| char != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    let language = std::path::Path::new(path).extension().unwrap_or_default().display();
    format!("{fence}{language}\n{code}\n{fence}")
}
