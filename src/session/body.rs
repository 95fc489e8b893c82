//! What an entry says, by type.

use std::{ops::Not, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::chat::{self, Content, Message, Usage, blocks};

/// An entry without its place in the tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Body {
    Message {
        message: Arc<Message>,
    },
    ModelChange {
        provider: String,
        model_id: String,
    },
    ThinkingLevelChange {
        thinking_level: chat::ThinkingLevel,
    },
    /// Spending that no message accounts for.
    Usage {
        #[serde(default)]
        kind: String,
        #[serde(default)]
        provider: String,
        #[serde(default)]
        model: String,
        usage: Usage,
    },
    Compaction {
        summary: String,
        /// `None` keeps nothing, and is stored as the compaction's own id.
        first_kept_entry_id: Option<String>,
        #[serde(default)]
        tokens_before: u64,
        #[serde(default, skip_serializing_if = "Value::is_null")]
        details: Value,
        #[serde(skip_serializing_if = "Option::is_none")]
        usage: Option<Usage>,
        #[serde(default, skip_serializing_if = "Not::not")]
        from_hook: bool,
    },
    BranchSummary {
        from_id: Option<String>,
        summary: String,
        #[serde(default, skip_serializing_if = "Value::is_null")]
        details: Value,
        #[serde(skip_serializing_if = "Option::is_none")]
        usage: Option<Usage>,
        #[serde(default, skip_serializing_if = "Not::not")]
        from_hook: bool,
    },
    ContextEdit {
        target_id: String,
        /// `None` hides the target from the model.
        #[serde(with = "replacement")]
        replacement: Option<Vec<Content>>,
    },
    Custom {
        custom_type: String,
        #[serde(default, skip_serializing_if = "Value::is_null")]
        data: Value,
    },
    CustomMessage {
        #[serde(default)]
        custom_type: String,
        #[serde(default, deserialize_with = "blocks")]
        content: Vec<Content>,
        #[serde(default)]
        display: bool,
        #[serde(default, skip_serializing_if = "Value::is_null")]
        details: Value,
    },
    Label {
        target_id: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        label: Option<String>,
    },
    SessionInfo {
        #[serde(skip_serializing_if = "Option::is_none")]
        name: Option<String>,
    },
    /// A type that a later writer added, or a line that cannot be read. It stays in the file.
    #[serde(other)]
    Unknown,
}

/// What the index knows of an entry without parsing it: its type or, for a message, its role.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    User,
    Assistant,
    ToolResult,
    System,
    BashExecution,
    CustomMessage,
    Compaction,
    BranchSummary,
    ModelChange,
    ThinkingLevelChange,
    ContextEdit,
    Custom,
    Label,
    SessionInfo,
    Usage,
    Other,
}

impl Kind {
    /// `role` counts only when `name` is `message`.
    pub(super) fn named(name: &[u8], role: &[u8]) -> Self {
        match (name, role) {
            (b"message", b"user") => Self::User,
            (b"message", b"assistant") => Self::Assistant,
            (b"message", b"toolResult") => Self::ToolResult,
            (b"message", b"system") => Self::System,
            (b"message", b"bashExecution") => Self::BashExecution,
            (b"message", b"custom" | b"hookMessage" | b"branchSummary" | b"compactionSummary")
            | (b"custom_message", _) => Self::CustomMessage,
            (b"compaction", _) => Self::Compaction,
            (b"branch_summary", _) => Self::BranchSummary,
            (b"model_change", _) => Self::ModelChange,
            (b"thinking_level_change", _) => Self::ThinkingLevelChange,
            (b"context_edit", _) => Self::ContextEdit,
            (b"custom", _) => Self::Custom,
            (b"label", _) => Self::Label,
            (b"session_info", _) => Self::SessionInfo,
            (b"usage", _) => Self::Usage,
            _ => Self::Other,
        }
    }

    /// Whether it is part of the conversation, as opposed to a record of settings, costs or bookmarks.
    pub fn is_conversation(self) -> bool {
        use Kind::*;
        matches!(self, User | Assistant | ToolResult | BashExecution | CustomMessage | Compaction | BranchSummary)
    }
}

impl Body {
    pub(super) fn kind(&self) -> Kind {
        match self {
            Self::Message { message } => match **message {
                Message::User(_) => Kind::User,
                Message::Assistant(_) => Kind::Assistant,
                Message::ToolResult(_) => Kind::ToolResult,
                Message::System(_) => Kind::System,
                Message::BashExecution(_) => Kind::BashExecution,
                Message::Custom(_) | Message::BranchSummary(_) | Message::CompactionSummary(_) => Kind::CustomMessage,
                Message::Unknown => Kind::Other,
            },
            Self::ModelChange { .. } => Kind::ModelChange,
            Self::ThinkingLevelChange { .. } => Kind::ThinkingLevelChange,
            Self::Usage { .. } => Kind::Usage,
            Self::Compaction { .. } => Kind::Compaction,
            Self::BranchSummary { .. } => Kind::BranchSummary,
            Self::ContextEdit { .. } => Kind::ContextEdit,
            Self::Custom { .. } => Kind::Custom,
            Self::CustomMessage { .. } => Kind::CustomMessage,
            Self::Label { .. } => Kind::Label,
            Self::SessionInfo { .. } => Kind::SessionInfo,
            Self::Unknown => Kind::Other,
        }
    }

    /// The message that it holds or stands for. `timestamp` is asked for only in the second case.
    pub(super) fn message(&self, timestamp: impl FnOnce() -> i64) -> Option<Arc<Message>> {
        Some(Arc::new(match self {
            Self::Message { message } => return Some(message.clone()),
            Self::Compaction { summary, tokens_before, .. } => Message::CompactionSummary(chat::CompactionSummary {
                summary: summary.clone(),
                tokens_before: *tokens_before,
                timestamp: timestamp(),
            }),
            Self::BranchSummary { summary, from_id, .. } => Message::BranchSummary(chat::BranchSummary {
                summary: summary.clone(),
                from_id: from_id.clone(),
                timestamp: timestamp(),
            }),
            Self::CustomMessage { custom_type, content, display, details } => Message::Custom(chat::Custom {
                custom_type: custom_type.clone(),
                content: content.clone(),
                display: *display,
                details: details.clone(),
                timestamp: timestamp(),
            }),
            _ => return None,
        }))
    }

    /// What was spent on it.
    pub fn usage(&self) -> Option<Usage> {
        match self {
            Self::Message { message } => match &**message {
                Message::Assistant(answer) => Some(answer.usage),
                Message::ToolResult(result) => result.usage,
                _ => None,
            },
            Self::Usage { usage, .. } => Some(*usage),
            Self::Compaction { usage, .. } | Self::BranchSummary { usage, .. } => *usage,
            _ => None,
        }
    }
}

impl From<Message> for Body {
    fn from(message: Message) -> Self {
        Self::Message { message: Arc::new(message) }
    }
}

/// The file has `null` or `{ "content": ... }`.
mod replacement {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::chat::{Content, blocks};

    #[derive(Serialize, Deserialize)]
    struct Stored {
        #[serde(deserialize_with = "blocks")]
        content: Vec<Content>,
    }

    pub fn serialize<S: Serializer>(content: &Option<Vec<Content>>, serializer: S) -> Result<S::Ok, S::Error> {
        content.clone().map(|content| Stored { content }).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<Content>>, D::Error> {
        Ok(Option::<Stored>::deserialize(deserializer)?.map(|stored| stored.content))
    }
}
