//! The part of a branch that the model gets.

use std::{collections::HashMap, sync::Arc};

use super::{Body, Entry, Kind};
use crate::chat::{Message, map_parallel};

/// One message of the context.
#[derive(Clone, Debug)]
pub struct Item {
    pub entry: Entry,
    /// The context edit that replaces its content.
    pub edit: Option<Entry>,
}

impl Item {
    /// The same `Arc` each time; `None` for a damaged entry.
    pub fn message(&self) -> Option<Arc<Message>> {
        match &self.edit {
            Some(edit) => edit.keep_message(|| self.edited(edit)),
            None => self.entry.message(),
        }
    }

    /// As [`Self::message`], but keeps nothing.
    pub fn peek(&self) -> Option<Arc<Message>> {
        match &self.edit {
            Some(edit) => edit.kept_message().cloned().unwrap_or_else(|| self.edited(edit)),
            None => self.entry.peek_message(),
        }
    }

    fn edited(&self, edit: &Entry) -> Option<Arc<Message>> {
        let Body::ContextEdit { replacement: Some(content), .. } = edit.body() else { return None };
        Some(Arc::new(self.entry.peek_message()?.with_content(content.clone())))
    }
}

/// Applies the branch's last compaction, then its context edits.
pub(super) fn project(branch: &[Entry]) -> Vec<Item> {
    let compaction = branch.iter().enumerate().rev().filter(|(_, entry)| entry.kind() == Kind::Compaction).find_map(
        |(at, entry)| match entry.body() {
            Body::Compaction { first_kept_entry_id: kept, .. } => {
                let start = branch[..at].iter().rposition(|entry| Some(entry.id()) == kept.as_deref());
                Some((entry, start.unwrap_or(at)))
            }
            _ => None,
        },
    );
    let kept = &branch[compaction.map_or(0, |(_, start)| start)..];

    let mut edits = HashMap::new();
    for edit in kept.iter().filter(|entry| entry.kind() == Kind::ContextEdit) {
        if let Body::ContextEdit { target_id, replacement } = edit.body() {
            edits.insert(target_id.as_str(), replacement.is_some().then_some(edit));
        }
    }
    let messages = kept.iter().filter(|entry| entry.kind().is_conversation() && entry.kind() != Kind::Compaction);
    let item = |entry: &Entry| match edits.get(entry.id()) {
        Some(None) => None,
        edit => Some(Item { entry: entry.clone(), edit: edit.copied().flatten().cloned() }),
    };
    compaction.map(|(summary, _)| summary).into_iter().chain(messages).filter_map(item).collect()
}

/// Parses and keeps every item's message, on several cores when there are many.
pub fn load_all(items: &[Item]) {
    let unread: Vec<_> = items.iter().filter(|item| item.edit.is_none() && item.entry.is_unread()).collect();
    map_parallel(&unread, |item| _ = item.message());
}
