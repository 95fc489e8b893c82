//! The last request sent, and how the next differs from it.

use std::{collections::HashMap, sync::Arc};

use serde::Serialize;

use super::{Assembler, Assembly, Line, history::describe, inspection::conversation, record::Recorded};
use crate::{
    chat::Owner,
    session::{Entry, Session},
};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    pub id: String,
    /// Not known for a section that only an earlier process had.
    pub owner: Option<Owner>,
    /// added, removed, changed or moved.
    pub how: &'static str,
    /// The text that was sent.
    pub before: String,
}

impl std::fmt::Display for Change {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} {}", self.id, self.how)?;
        self.owner.iter().filter(|owner| !self.id.ends_with(owner.as_str())).try_for_each(|it| write!(f, " ({it})"))
    }
}

/// What is remembered of the last request.
#[derive(Default)]
pub(super) struct Sent {
    prompt: Vec<Part>,
    lines: Vec<Line>,
    pub changes: Vec<Change>,
}

struct Part {
    id: String,
    owner: Option<Owner>,
    text: String,
}

impl Sent {
    /// What the session says an earlier process sent.
    pub fn recorded(branch: &[Entry]) -> Self {
        let Recorded { sections, tools } = Recorded::of(branch);
        let sections = sections.into_iter().map(|(id, text)| (id.to_owned(), text.to_owned()));
        let tools = tools.iter().map(|it| (format!("tool:{}", it.name), serde_json::to_string(it).unwrap_or_default()));
        Self {
            prompt: sections.chain(tools).map(|(id, text)| Part { id, owner: None, text }).collect(),
            ..Self::default()
        }
    }

    pub fn compare(&self, next: &Assembly) -> Vec<Change> {
        let mut changes = Vec::new();
        if self.prompt.is_empty() {
            return changes;
        }
        let mut old: HashMap<_, _> = self.prompt.iter().enumerate().map(|(at, it)| (&it.id, (at, it))).collect();
        let mut furthest = 0;
        for Part { id, owner, text } in next.parts() {
            let (how, before) = match old.remove(&id) {
                None => ("added", ""),
                Some((_, part)) if part.text != text => ("changed", part.text.as_str()),
                // The session's record does not keep the order of tools.
                Some((at, part)) if at < furthest && (part.owner.is_some() || !id.starts_with("tool:")) => {
                    ("moved", part.text.as_str())
                }
                Some((at, _)) => {
                    furthest = at;
                    continue;
                }
            };
            changes.push(Change { id, owner, how, before: before.into() });
        }
        for Part { id, owner, text } in self.prompt.iter().filter(|part| old.contains_key(&part.id)) {
            changes.push(Change { id: id.clone(), owner: owner.clone(), how: "removed", before: text.clone() });
        }
        changes.extend(self.first_changed_message(&next.history.lines));
        changes
    }

    fn first_changed_message(&self, lines: &[Line]) -> Option<Change> {
        let same = |old: &Line, new: &Line| Arc::ptr_eq(&old.message, &new.message) || old.message == new.message;
        let (at, old) =
            self.lines.iter().enumerate().find(|(at, old)| lines.get(*at).is_none_or(|new| !same(old, new)))?;
        let (line, how) = match lines.get(at) {
            Some(new) if new.key() == old.key() => (new, "changed"),
            Some(new) if lines.iter().any(|line| line.key() == old.key()) => (new, "added"),
            _ => (old, "removed"),
        };
        let owner = line.charges.last().map_or_else(conversation, |charge| charge.owner.clone());
        let before = if how == "added" { String::new() } else { describe(&old.message) };
        Some(Change { id: line.section_id(), owner: Some(owner), how, before })
    }
}

impl Assembly {
    fn parts(&self) -> impl Iterator<Item = Part> {
        self.prompt.sections.iter().filter(|it| it.enabled && !it.text.is_empty()).map(|section| {
            let last_hand = section.amendments.iter().rfind(|change| change.enabled).unwrap_or(section);
            Part { id: section.id.clone(), owner: Some(last_hand.owner.clone()), text: section.text.clone() }
        })
    }
}

impl Assembler {
    /// Notes that `assembly` is being sent, and brings the session's record of the prompt up to date.
    pub fn commit(&self, assembly: &mut Assembly, session: &mut Session) {
        let mut sent = self.sent.lock();
        let last = sent.take().unwrap_or_else(|| Sent::recorded(session.branch()));
        let changes = Some(last.compare(assembly)).filter(|changes| !changes.is_empty()).unwrap_or(last.changes);
        let prompt = assembly.parts().collect();
        *sent = Some(Sent { prompt, lines: std::mem::take(&mut assembly.history.lines), changes });
        for patch in assembly.prompt.record(session.branch()) {
            session.append(patch);
        }
    }
}
