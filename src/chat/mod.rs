//! The vocabulary of a conversation. It serialises as Pi's message types do, and does no I/O.

mod content;
mod delta;
mod message;
mod owner;
mod parallel;
mod per_message;
mod thinking;
mod tool;
mod usage;

pub use content::{Content, Image, ToolCall, blocks, text_of};
pub use delta::Delta;
pub use message::{
    Assistant, BashExecution, BranchSummary, CompactionSummary, Custom, Message, StopReason, System, ToolResult, User,
    now_ms,
};
pub use owner::Owner;
pub use parallel::map_parallel;
pub use per_message::PerMessage;
pub use thinking::ThinkingLevel;
pub use tool::{ToolOutput, ToolSpec};
pub use usage::{Cost, Usage};

/// A JSON object.
pub type Object = serde_json::Map<String, serde_json::Value>;

/// The name among `known` that `typed` most likely misspells.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let scored = known.into_iter().map(|name| (strsim::jaro_winkler(&typed, &name.to_lowercase()), name));
    scored.filter(|(score, _)| *score > 0.7).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// `; did you mean "x"?` to end an error about `typed`, or nothing when no name is near.
pub fn did_you_mean<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    nearest(typed, known).map(|name| format!("; did you mean \"{name}\"?")).unwrap_or_default()
}
