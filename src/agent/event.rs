//! What an agent tells its client.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
use tokio::sync::{mpsc, watch};

use super::{Compacted, Reason};
use crate::{
    chat::{Delta, Message, Owner, StopReason, ThinkingLevel, ToolOutput, Usage},
    session::Entry,
    ui,
};

/// Those for which [`Event::is_public`] holds serialise as Pi's JSON events.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Event {
    AgentStart,
    AgentEnd {
        messages: Vec<Arc<Message>>,
        will_retry: bool,
    },
    /// Nothing more follows by itself.
    AgentSettled {
        aborted: bool,
    },
    TurnStart,
    TurnEnd {
        message: Arc<Message>,
        tool_results: Vec<Arc<Message>>,
    },
    MessageStart {
        message: Arc<Message>,
    },
    MessageUpdate {
        usage: Usage,
        #[serde(rename = "assistantMessageEvent")]
        delta: Delta,
    },
    /// The message as it was stored.
    MessageEnd {
        message: Arc<Message>,
    },
    ToolExecutionStart {
        #[serde(flatten)]
        call: CallId,
        args: Arc<Value>,
    },
    ToolExecutionUpdate {
        #[serde(flatten)]
        call: CallId,
        args: Arc<Value>,
        partial_result: ToolOutput,
    },
    ToolExecutionEnd {
        #[serde(flatten)]
        call: CallId,
        result: ToolOutput,
        is_error: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        duration_ms: Option<u64>,
    },
    QueueUpdate {
        steering: Vec<String>,
        follow_up: Vec<String>,
    },
    /// A script appended a custom entry.
    EntryAppended {
        entry: Entry,
    },
    SessionInfoChanged {
        #[serde(skip_serializing_if = "Option::is_none")]
        name: Option<String>,
    },
    ThinkingLevelChanged {
        level: ThinkingLevel,
    },
    CompactionStart {
        reason: Reason,
    },
    CompactionEnd {
        reason: Reason,
        #[serde(skip_serializing_if = "Option::is_none")]
        result: Option<Compacted>,
        aborted: bool,
        will_retry: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        error_message: Option<String>,
    },
    AutoRetryStart {
        attempt: u32,
        max_attempts: u32,
        delay_ms: u64,
        error_message: String,
    },
    AutoRetryEnd {
        success: bool,
        attempt: u32,
        #[serde(skip_serializing_if = "Option::is_none")]
        final_error: Option<String>,
    },
    /// A script's own model call, such as that for a summary, failed and will be made again.
    SummarizationRetryScheduled {
        attempt: u32,
        max_attempts: u32,
        delay_ms: u64,
        error_message: String,
    },
    SummarizationRetryAttemptStart,
    SummarizationRetryFinished,
    /// More output of the user's command. Only RPC gets all of it.
    BashExecutionUpdate {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<Value>,
        delta: String,
    },
    ExtensionError {
        extension_path: Owner,
        event: String,
        error: String,
    },

    #[serde(skip)]
    Ui(ui::Request),
    /// The user's command began.
    #[serde(skip)]
    ShellStart {
        command: String,
        exclude_from_context: bool,
    },
    /// The end of its output so far.
    #[serde(skip)]
    ShellUpdate {
        command: String,
        output: String,
    },
    /// It ended, as this `bashExecution` message.
    #[serde(skip)]
    ShellEnd {
        message: Arc<Message>,
    },
    /// The conversation is another, or goes on from another entry: read the session's branch again.
    #[serde(skip)]
    BranchChanged,
    /// The model, the configuration, the registry or the context's sources changed.
    #[serde(skip)]
    Changed,
}

/// Which tool call an event is about.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CallId {
    pub tool_call_id: String,
    pub tool_name: String,
    /// Set when a script made the call from within another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_tool_call_id: Option<Arc<str>>,
}

impl Event {
    /// Whether it belongs in the JSON event stream. The others are for a front end's own use.
    pub fn is_public(&self) -> bool {
        use Event::*;
        !matches!(self, Ui(_) | ShellStart { .. } | ShellUpdate { .. } | ShellEnd { .. } | BranchChanged | Changed)
    }
}

/// Why a run gave no whole answer, if it did not. `last` is the model's last message.
pub fn shortfall(last: Option<&Message>, aborted: bool) -> Option<&str> {
    let answer = last.and_then(Message::as_assistant);
    match answer.map(|answer| answer.stop_reason) {
        Some(StopReason::Error) => answer?.error_message.as_deref().or(Some("the request failed")),
        Some(StopReason::Length) => Some("the answer was cut off at the model's output limit"),
        reason => (aborted || reason == Some(StopReason::Aborted)).then_some("the run was aborted"),
    }
}

/// An agent's events, in order. They wait here until they are read; drop it if nobody will.
pub struct Events(mpsc::UnboundedReceiver<Event>);

#[derive(Clone)]
pub(super) struct Sender {
    events: mpsc::UnboundedSender<Event>,
    /// Ticks with each event after which the next request may differ.
    pub revisions: watch::Sender<()>,
}

pub(super) fn channel() -> (Sender, Events) {
    let (sender, receiver) = mpsc::unbounded_channel();
    (Sender { events: sender, revisions: watch::Sender::default() }, Events(receiver))
}

impl Sender {
    pub fn send(&self, event: Event) {
        use Event::*;
        let stored = matches!(event, MessageEnd { .. } | ShellEnd { .. } | CompactionEnd { .. });
        if stored || matches!(event, Changed | QueueUpdate { .. } | AgentSettled { .. }) {
            self.revisions.send_replace(());
        }
        // With no reader, a dialog's reply is dropped here, which answers it.
        self.events.send(event).ok();
    }
}

impl Events {
    /// The next event; `None` once the agent is gone. Cancel-safe.
    pub async fn recv(&mut self) -> Option<Event> {
        self.0.recv().await
    }

    /// The next event, if one is waiting.
    pub fn try_recv(&mut self) -> Option<Event> {
        self.0.try_recv().ok()
    }
}
