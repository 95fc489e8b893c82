//! How full the window is: estimates, corrected by the usage that the vendor last reported.

use std::{collections::HashMap, sync::Arc};

use serde::Serialize;

use super::{edits, estimate, record::Recorded};
use crate::{
    chat::{Message, PerMessage},
    provider::Model,
    session::{Body, Entry, Item, Kind},
};

/// A report that disagrees with the estimate by more than this says more about the server than about the text.
const CORRECTION: (f64, f64) = (0.5, 2.0);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub tokens: u64,
    pub context_window: u64,
    pub percent: f64,
}

impl Usage {
    pub fn new(tokens: u64, model: &Model) -> Self {
        let percent = 100.0 * tokens as f64 / model.context_window.max(1) as f64;
        Self { tokens, context_window: model.context_window, percent }
    }
}

/// The last answer whose reported usage still describes the history before it.
#[derive(Clone)]
pub struct Anchor {
    pub entry: Entry,
    /// The reported size of its request.
    reported: u64,
    /// The estimate of the prompt and the tools that it was given, which may have changed since.
    fixed: Option<u64>,
}

impl Anchor {
    pub fn of(branch: &[Entry], model: &Model) -> Option<Self> {
        for (at, entry) in branch.iter().enumerate().rev() {
            match entry.kind() {
                Kind::Compaction | Kind::ContextEdit => return None,
                Kind::Custom if matches!(entry.body(), Body::Custom { custom_type, .. } if custom_type == edits::ENTRY) =>
                {
                    return None;
                }
                Kind::Assistant => {
                    let message = entry.message()?;
                    let Some(answer) = message.as_assistant().filter(|answer| !answer.failed()) else { continue };
                    let prompt_tokens = answer.usage.prompt_tokens();
                    let usable = prompt_tokens > 0 && answer.provider == model.provider && answer.model == model.id;
                    let fixed = || Recorded::of(&branch[..at]).tokens();
                    return usable.then(|| Self { entry: entry.clone(), reported: prompt_tokens, fixed: fixed() });
                }
                _ => {}
            }
        }
        None
    }
}

/// Remembers each message's estimate, so that a turn costs only what is new.
pub struct Gauge {
    sent: PerMessage<u64>,
    /// By the id of the entry or of its edit, for history that nothing else has needed to keep in memory.
    stored: HashMap<String, u64>,
    /// Real tokens for each estimated one.
    pub(super) ratio: f64,
}

impl Default for Gauge {
    fn default() -> Self {
        Self { sent: PerMessage::default(), stored: HashMap::new(), ratio: 1.0 }
    }
}

impl Gauge {
    /// The estimate of each message. Those of other messages are forgotten.
    pub(super) fn of_messages(&mut self, messages: &[Arc<Message>]) -> Vec<u64> {
        self.sent.of(messages, estimate::message).into_iter().copied().collect()
    }

    /// The estimate of each item, without keeping its message in memory.
    pub fn of_items(&mut self, items: &[Item]) -> Vec<u64> {
        let size = |item: &Item| {
            let key = item.edit.as_ref().unwrap_or(&item.entry).id();
            self.stored.get(key).copied().unwrap_or_else(|| {
                let message = item.peek().filter(|it| !it.as_assistant().is_some_and(|answer| answer.failed()));
                let tokens = message.as_deref().and_then(Message::for_model).map_or(0, |it| estimate::message(&it));
                self.stored.insert(key.into(), tokens);
                tokens
            })
        };
        items.iter().map(size).collect()
    }

    /// The size of the next request as far as the session tells it, without running any hook.
    pub fn measure(&mut self, fixed: u64, items: &[Item], branch: &[Entry], model: &Model) -> Usage {
        let sizes = self.of_items(items);
        let anchor = Anchor::of(branch, model)
            .and_then(|anchor| Some((items.iter().rposition(|item| item.entry.id() == anchor.entry.id())?, anchor)));
        Usage::new(self.total(fixed, &sizes, anchor), model)
    }

    /// The corrected sum. `anchor` comes with its place in `sizes`.
    pub(super) fn total(&mut self, fixed: u64, sizes: &[u64], anchor: Option<(usize, Anchor)>) -> u64 {
        let mut unexplained = 0;
        if let Some((at, anchor)) = anchor {
            let then = anchor.fixed.unwrap_or(fixed) + sizes[..at].iter().sum::<u64>();
            self.ratio = (anchor.reported as f64 / then.max(1) as f64).clamp(CORRECTION.0, CORRECTION.1);
            unexplained = anchor.reported.saturating_sub(self.corrected(then));
        }
        self.corrected(fixed + sizes.iter().sum::<u64>()).saturating_add(unexplained)
    }

    pub fn corrected(&self, estimate: u64) -> u64 {
        (estimate as f64 * self.ratio).round() as u64
    }
}
