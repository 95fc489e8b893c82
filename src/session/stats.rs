//! Counts and costs.

use serde::Deserialize;

use super::{Body, Entry, Kind};
use crate::chat::Usage;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stats {
    pub user_messages: u64,
    pub assistant_messages: u64,
    pub tool_calls: u64,
    pub tool_results: u64,
    pub total_messages: u64,
    pub usage: Usage,
}

impl Stats {
    pub fn of<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Self {
        let mut stats = Self::default();
        entries.into_iter().for_each(|entry| stats.add(entry));
        stats
    }

    /// Keeps nothing of the entry in memory.
    pub fn add(&mut self, entry: &Entry) {
        let kind = entry.kind();
        self.user_messages += u64::from(kind == Kind::User);
        self.assistant_messages += u64::from(kind == Kind::Assistant);
        self.tool_results += u64::from(kind == Kind::ToolResult);
        self.total_messages += u64::from(entry.holds_message());
        if kind.is_conversation() || kind == Kind::Usage {
            let (calls, usage) = skim(entry).unwrap_or_else(|| {
                let body = entry.peek();
                let calls = match &body {
                    Body::Message { message } => message.as_assistant().map_or(0, |answer| answer.tool_calls().count()),
                    _ => 0,
                };
                (calls, body.usage())
            });
            self.tool_calls += calls as u64;
            self.usage += usage.unwrap_or_default();
        }
    }
}

/// The tool calls and usage of a stored message, without building its text.
fn skim(entry: &Entry) -> Option<(usize, Option<Usage>)> {
    #[derive(Deserialize)]
    struct Stored {
        message: Spent,
    }
    #[derive(Deserialize)]
    struct Spent {
        content: Vec<Block>,
        usage: Option<Usage>,
    }
    #[derive(Deserialize)]
    struct Block {
        r#type: String,
    }
    let Spent { content, usage } = entry.is_unread().then(|| entry.read::<Stored>())??.message;
    Some((content.iter().filter(|block| block.r#type == "toolCall").count(), usage))
}
