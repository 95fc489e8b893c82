//! What an embedding program hears while a model works.

use std::{sync::Arc, time::Duration};

use serde_json::Value;

use crate::{
    agent,
    chat::{Delta, Message, ToolOutput},
    ui::Request,
};

/// A step of a [`Run`](crate::Run), or of a [`Model`](crate::Model)'s answer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// More of the answer.
    Delta(Delta),
    /// A whole message, as it was added to the conversation.
    Message(Arc<Message>),
    /// A tool call begins.
    ToolStart {
        /// The call's id, which the events that follow repeat.
        id: String,
        /// The tool's name.
        name: String,
        /// As the model gave them.
        arguments: Arc<Value>,
    },
    /// A tool shows its progress.
    ToolUpdate {
        /// The call's id.
        id: String,
        /// It replaces the last.
        progress: ToolOutput,
    },
    /// A tool call has ended.
    ToolEnd {
        /// The call's id.
        id: String,
        /// Its result, or its error.
        output: ToolOutput,
    },
    /// The request failed and will be made again, so the deltas of this answer are void.
    Retry {
        /// How long until then.
        delay: Duration,
        /// What went wrong.
        error: String,
    },
    /// Older messages were replaced by this summary.
    Compacted(String),
    /// Something that a person should know: a misspelt setting, a script's notice or its error.
    Notice(String),
}

impl Event {
    /// More of the answer's text, if this is that.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Delta(Delta::TextDelta { delta, .. }) => Some(delta),
            _ => None,
        }
    }

    pub(super) fn of(event: agent::Event) -> Option<Self> {
        use agent::Event::*;
        Some(match event {
            MessageUpdate { delta, .. } => Self::Delta(delta),
            MessageEnd { message } => Self::Message(message),
            ToolExecutionStart { call, args } => {
                Self::ToolStart { id: call.tool_call_id, name: call.tool_name, arguments: args }
            }
            ToolExecutionUpdate { call, partial_result, .. } => {
                Self::ToolUpdate { id: call.tool_call_id, progress: partial_result }
            }
            ToolExecutionEnd { call, result, is_error, .. } => {
                Self::ToolEnd { id: call.tool_call_id, output: ToolOutput { is_error, ..result } }
            }
            AutoRetryStart { delay_ms, error_message, .. } => {
                Self::Retry { delay: Duration::from_millis(delay_ms), error: error_message }
            }
            CompactionEnd { result: Some(compacted), .. } => Self::Compacted(compacted.summary),
            CompactionEnd { error_message: Some(text), .. } | Ui(Request::Notify { text, .. }) => Self::Notice(text),
            ExtensionError { extension_path, event, error } => {
                Self::Notice(format!("{extension_path} failed in {event}: {error}"))
            }
            _ => return None,
        })
    }
}
