//! Who is charged for what a hook put into a stored message, and how much that is.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::estimate;
use crate::{
    chat::Owner,
    session::{Body, Entry, Kind},
};

/// The `customType` of the entry that follows a message and holds its charges.
const ENTRY: &str = "pi-lua.charge";

/// The message itself holds the text; the charge keeps only enough to recognise it by.
const EXCERPT: usize = 2000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Charge {
    pub owner: Owner,
    /// What was added. Without it, the whole message is the owner's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(default)]
    pub tokens: u64,
}

impl Charge {
    pub fn whole(owner: &Owner) -> Self {
        Self { owner: owner.clone(), text: None, tokens: 0 }
    }

    /// For turning `old` into `new`; `None` if they are the same.
    pub fn change(owner: &Owner, old: &str, new: &str) -> Option<Self> {
        let mut added = (old != new).then(|| added_text(old, new))?;
        let tokens = estimate::text(&added);
        added.truncate(added.floor_char_boundary(EXCERPT));
        Some(Self { owner: owner.clone(), text: Some(added), tokens })
    }

    /// The entry that records `charges` against the entry `target`.
    pub fn entry(target: &str, charges: &[Self]) -> Body {
        Body::Custom { custom_type: ENTRY.into(), data: json!({ "targetId": target, "charges": charges }) }
    }

    /// All that a branch records, by the id of the message.
    pub(super) fn recorded(branch: &[Entry]) -> HashMap<&str, Vec<Self>> {
        let read = |data: &'_ Value| Vec::deserialize(&data["charges"]).ok();
        custom_data(branch, ENTRY).filter_map(|data| Some((data["targetId"].as_str()?, read(data)?))).collect()
    }
}

/// The data of each custom entry of one type, oldest first.
pub(super) fn custom_data<'a>(branch: &'a [Entry], wanted: &'a str) -> impl Iterator<Item = &'a Value> {
    branch.iter().filter(|entry| entry.kind() == Kind::Custom).filter_map(move |entry| match entry.body() {
        Body::Custom { custom_type, data } if custom_type == wanted => Some(data),
        _ => None,
    })
}

/// What `new` has that `old` lacks: the text around `old`, or else all between the first difference and the last.
pub fn added_text(old: &str, new: &str) -> String {
    if let Some((before, after)) = new.split_once(old).filter(|_| !old.is_empty()) {
        return format!("{before}{after}");
    }
    let same = |(a, b): &(char, char)| a == b;
    let head: usize = old.chars().zip(new.chars()).take_while(same).map(|(a, _)| a.len_utf8()).sum();
    let (old, new) = (&old[head..], &new[head..]);
    let tail: usize = old.chars().rev().zip(new.chars().rev()).take_while(same).map(|(a, _)| a.len_utf8()).sum();
    new[..new.len() - tail].into()
}

/// The values of `new` that `old` has nowhere under the same key, one a line.
pub(super) fn added_values(old: &Value, new: &Value) -> String {
    fn leaves<'a>(key: &'a str, value: &'a Value, found: &mut Vec<(&'a str, &'a Value)>) {
        match value {
            Value::Object(fields) => fields.iter().for_each(|(key, value)| leaves(key, value, found)),
            Value::Array(items) => items.iter().for_each(|item| leaves(key, item, found)),
            leaf => found.push((key, leaf)),
        }
    }
    let (mut before, mut after) = (Vec::new(), Vec::new());
    leaves("", old, &mut before);
    leaves("", new, &mut after);
    let (known, kept): (HashSet<_>, HashSet<_>) = (before.iter().collect(), after.iter().collect());
    let gone: Vec<_> = before.iter().filter(|leaf| !kept.contains(leaf)).collect();
    let lines = after.iter().filter(|leaf| !known.contains(leaf)).map(|(key, value)| {
        // A text that took another's place is charged only for the difference.
        let replaced = gone.iter().find(|(old_key, _)| old_key == key).and_then(|(_, old)| old.as_str());
        match value.as_str() {
            Some(text) => format!("{key}: {}", added_text(replaced.unwrap_or_default(), text)),
            None => format!("{key}: {value}"),
        }
    });
    lines.collect::<Vec<_>>().join("\n")
}
