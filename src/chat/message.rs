//! Messages, by role.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Content, Object, ThinkingLevel, ToolCall, ToolSpec, Usage, blocks, text_of};

/// The time as messages carry it: milliseconds since the Unix epoch.
pub fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// One message. Once part of a history it is shared as an `Arc` and never changed, so caches may key on its address.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "camelCase")]
pub enum Message {
    System(System),
    User(User),
    Assistant(Assistant),
    ToolResult(ToolResult),
    BashExecution(BashExecution),
    /// Sessions of version 2 call it `hookMessage`.
    #[serde(alias = "hookMessage")]
    Custom(Custom),
    BranchSummary(BranchSummary),
    CompactionSummary(CompactionSummary),
    /// A role that a later writer added. It stays in the session file and is never sent.
    #[serde(other)]
    Unknown,
}

/// A record of what changed in the prompt and the tools. It is stored for readers, and never sent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct System {
    pub content: Value,
    /// Text by section id; null removes a section.
    #[serde(skip_serializing_if = "Object::is_empty")]
    pub sections: Object,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools_added: Vec<ToolSpec>,
    /// Each is `{ "name": ... }`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools_removed: Vec<Value>,
    pub timestamp: i64,
}

/// What the user said.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct User {
    #[serde(deserialize_with = "blocks")]
    pub content: Vec<Content>,
    pub timestamp: i64,
}

/// A model's answer, with its cost and how it ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Assistant {
    #[serde(deserialize_with = "blocks")]
    pub content: Vec<Content>,
    pub api: String,
    pub provider: String,
    pub model: String,
    pub usage: Usage,
    pub stop_reason: StopReason,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_message: Option<String>,
    /// The vendor's own word for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw_stop_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thinking_level: Option<ThinkingLevel>,
    pub timestamp: i64,
}

/// Why an answer ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum StopReason {
    /// Still streaming.
    Pending,
    #[default]
    Stop,
    /// The limit on output tokens cut it off.
    Length,
    ToolUse,
    Aborted,
    #[serde(other)]
    Error,
}

/// What a [`ToolCall`] gave back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ToolResult {
    pub tool_call_id: String,
    pub tool_name: String,
    #[serde(deserialize_with = "blocks")]
    pub content: Vec<Content>,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub details: Value,
    /// What the tool spent on models of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    pub is_error: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    pub timestamp: i64,
}

/// A command that the user ran with `!` or `!!`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BashExecution {
    pub command: String,
    pub output: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    pub cancelled: bool,
    pub truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub full_output_path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub full_output_error: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub exclude_from_context: bool,
    pub timestamp: i64,
}

/// A message from a script. The model gets its content as the user's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Custom {
    pub custom_type: String,
    #[serde(deserialize_with = "blocks")]
    pub content: Vec<Content>,
    pub display: bool,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub details: Value,
    pub timestamp: i64,
}

/// What happened on a branch of the session that was left.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BranchSummary {
    pub summary: String,
    pub from_id: Option<String>,
    pub timestamp: i64,
}

/// It stands in for the messages that a compaction took out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CompactionSummary {
    pub summary: String,
    pub tokens_before: u64,
    pub timestamp: i64,
}

impl Assistant {
    /// The calls that it asks for, in order.
    pub fn tool_calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.content.iter().filter_map(|block| match block {
            Content::ToolCall(call) => Some(call),
            _ => None,
        })
    }

    /// Whether the answer ended in an error or was aborted.
    pub fn failed(&self) -> bool {
        matches!(self.stop_reason, StopReason::Error | StopReason::Aborted)
    }
}

impl Message {
    /// A message from the user, sent now.
    pub fn user(text: impl Into<String>) -> Self {
        Self::User(User { content: vec![Content::text(text)], timestamp: now_ms() })
    }

    /// The blocks of the roles that have any.
    pub fn content(&self) -> &[Content] {
        match self {
            Self::User(User { content, .. })
            | Self::Assistant(Assistant { content, .. })
            | Self::ToolResult(ToolResult { content, .. })
            | Self::Custom(Custom { content, .. }) => content,
            _ => &[],
        }
    }

    /// A copy with other blocks. A role that has none becomes a message from the user.
    pub(crate) fn with_content(&self, content: Vec<Content>) -> Self {
        match self.clone() {
            Self::User(user) => Self::User(User { content, ..user }),
            Self::Assistant(answer) => Self::Assistant(Assistant { content, ..answer }),
            Self::ToolResult(result) => Self::ToolResult(ToolResult { content, ..result }),
            Self::Custom(custom) => Self::Custom(Custom { content, ..custom }),
            _ => Self::User(User { content, timestamp: 0 }),
        }
    }

    /// What a reader would call its text: without thinking, calls or images.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::BashExecution(run) => format!("$ {}\n{}", run.command, run.output).into(),
            Self::BranchSummary(BranchSummary { summary, .. })
            | Self::CompactionSummary(CompactionSummary { summary, .. }) => summary.into(),
            _ => text_of(self.content()),
        }
    }

    pub fn as_assistant(&self) -> Option<&Assistant> {
        match self {
            Self::Assistant(answer) => Some(answer),
            _ => None,
        }
    }

    /// Marks the calls that were malformed in `original`, from which this message was made by way of JSON.
    pub(crate) fn keep_malformed(&mut self, original: &Self) {
        let (Self::Assistant(new), Self::Assistant(old)) = (self, original) else { return };
        for block in &mut new.content {
            if let Content::ToolCall(call) = block {
                call.malformed = old.tool_calls().find(|old| old.id == call.id).and_then(|old| old.malformed.clone());
            }
        }
    }

    /// The same message in one of the three roles that a model knows; `None` when a model is not told of it.
    pub(crate) fn for_model(&self) -> Option<Cow<'_, Self>> {
        let said = |text: String, timestamp| Self::User(User { content: vec![Content::text(text)], timestamp });
        let summary = |lead: &str, text: &str, at| said(format!("{lead}\n\n<summary>\n{text}\n</summary>"), at);
        Some(Cow::Owned(match self {
            Self::User(_) | Self::Assistant(_) | Self::ToolResult(_) => return Some(Cow::Borrowed(self)),
            Self::System(_) | Self::Unknown => return None,
            Self::BashExecution(run) if run.exclude_from_context => return None,
            Self::BashExecution(run) => said(run.report(), run.timestamp),
            Self::Custom(custom) => Self::User(User { content: custom.content.clone(), timestamp: custom.timestamp }),
            Self::BranchSummary(left) => summary(
                "We tried another path and came back. This is what happened on it.",
                &left.summary,
                left.timestamp,
            ),
            Self::CompactionSummary(past) => summary(
                "This summary stands in for the earlier part of our conversation.",
                &past.summary,
                past.timestamp,
            ),
        }))
    }
}

impl BashExecution {
    fn report(&self) -> String {
        let mut text = format!("Ran `{}`\n```\n{}\n```", self.command, self.output.trim_end_matches('\n'));
        match self.exit_code {
            _ if self.cancelled => text += "\nI stopped it.",
            Some(code) if code != 0 => text += &format!("\nExit status {code}."),
            _ => {}
        }
        match &self.full_output_path {
            Some(path) if self.truncated => format!("{text}\nThat is the end of the output; the rest is in {path}."),
            None if self.truncated => text + "\nThat is only the end of the output.",
            _ => text,
        }
    }
}
