//! An assembled request, itemised for a reader, and compared with the last one sent.

use std::{collections::HashMap, sync::Arc};

use serde::Serialize;

use super::{
    Assembler, Assembly, Charge, Ingredients, Kind, Line, Section, Usage, estimate,
    history::{Origin, describe},
    record::Recorded,
};
use crate::{
    chat::{Message, Owner},
    config::Problem,
    provider::Body,
    registry::Registry,
    session::{Entry, Session},
};

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Inspection {
    /// The sum of the sections that are on.
    pub tokens: u64,
    pub sections: Vec<Section>,
    /// Files that were passed over, each with the reason.
    pub skipped: Vec<Problem>,
    /// Dearest first.
    pub owners: Vec<OwnerTotal>,
    pub model: String,
    pub usage: Usage,
    /// How this request's prefix differs from that of the last one sent. A vendor's cache ends at the first change.
    pub changes: Vec<Change>,
    /// How the last request that changed the prefix did so.
    pub last_changes: Vec<Change>,
    /// Why the real request may differ from this one.
    pub caveats: Vec<String>,
    pub can_undo: bool,
    #[serde(skip)]
    pub body: Body,
}

#[derive(Clone, Debug, Serialize)]
pub struct OwnerTotal {
    pub owner: Owner,
    pub tokens: u64,
}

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

/// What is remembered of the last request.
#[derive(Default)]
pub(super) struct Sent {
    prompt: Vec<Part>,
    lines: Vec<Line>,
    changes: Vec<Change>,
}

struct Part {
    id: String,
    owner: Option<Owner>,
    text: String,
}

impl Sent {
    /// What the session says an earlier process sent.
    fn recorded(branch: &[Entry]) -> Self {
        let Recorded { sections, tools } = Recorded::of(branch);
        let sections = sections.into_iter().map(|(id, text)| (id.to_owned(), text.to_owned()));
        let tools = tools.iter().map(|it| (format!("tool:{}", it.name), serde_json::to_string(it).unwrap_or_default()));
        Self { prompt: sections.chain(tools).map(|(id, text)| Part { id, owner: None, text }).collect(), ..Self::default() }
    }

    fn compare(&self, next: &Assembly) -> Vec<Change> {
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
                // The session's record does not keep the order.
                Some((at, part)) if at < furthest && part.owner.is_some() => ("moved", part.text.as_str()),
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
        let (at, old) = self.lines.iter().enumerate().find(|(at, old)| lines.get(*at).is_none_or(|new| !same(old, new)))?;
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
        if let Some(patch) = assembly.prompt.record(session.branch()) {
            session.append(patch);
        }
    }

    pub fn inspect(&self, assembly: Assembly, from: &Ingredients, session: &Session) -> Inspection {
        let (changes, last_changes) = match &*self.sent.lock() {
            Some(sent) => (sent.compare(&assembly), sent.changes.clone()),
            None => (Sent::recorded(session.branch()).compare(&assembly), Vec::new()),
        };
        let messages = message_sections(&assembly, &from.hooks.registry, session);
        let all = assembly.prompt.sections.into_iter().chain(messages).chain(assembly.payload_changes);
        let mut sections: Vec<_> = all.flat_map(Section::itemised).collect();

        let (gauge, mut owners) = (self.gauge.lock(), Vec::<OwnerTotal>::new());
        for section in &mut sections {
            section.tokens = gauge.corrected(section.tokens);
            let tokens = if section.enabled { section.tokens } else { 0 };
            match owners.iter_mut().rfind(|total| total.owner == section.owner) {
                Some(total) => total.tokens += tokens,
                None => owners.push(OwnerTotal { owner: section.owner.clone(), tokens }),
            }
        }
        owners.sort_by_key(|total| std::cmp::Reverse(total.tokens));
        Inspection {
            tokens: owners.iter().map(|total| total.tokens).sum(),
            sections,
            skipped: from.sources.problems.iter().chain(&from.sources.skipped).cloned().collect(),
            owners,
            model: assembly.request.model.key(),
            usage: assembly.usage,
            changes,
            last_changes,
            caveats: Vec::new(),
            can_undo: from.edits.can_undo(),
            body: assembly.body,
        }
    }
}

fn conversation() -> Owner {
    Owner::builtin("conversation")
}

/// A section for each message of the request, with those that are not sent in their places among them.
fn message_sections(assembly: &Assembly, registry: &Registry, session: &Session) -> Vec<Section> {
    let recorded = Charge::recorded(session.branch());
    let section = |line: &Line, message: &Message, tokens: u64| {
        let id = line.section_id();
        let mut section = Section { tokens, ..Section::new(&id, Kind::Message, &conversation(), describe(message)) };
        section.note = Some(match line.message.as_ref() {
            Message::ToolResult(result) => {
                let script = registry.tool(&result.tool_name).map(|tool| &tool.owner).filter(|it| it.name() != "tools");
                section.owner = script.cloned().unwrap_or(section.owner);
                format!("{} result", result.tool_name)
            }
            Message::Assistant(_) => "assistant".into(),
            Message::Custom(custom) => custom.custom_type.clone(),
            Message::BashExecution(_) => "shell".into(),
            Message::BranchSummary(_) | Message::CompactionSummary(_) => "summary".into(),
            _ => "user".into(),
        });
        let stored = recorded.get(line.key()).into_iter().flatten().map(|charge| (charge, true));
        for (charge, is_stored) in stored.chain(line.charges.iter().map(|charge| (charge, false))) {
            match &charge.text {
                Some(text) => {
                    section.amendments.push(Section { tokens: charge.tokens, is_stored, ..Section::change(&charge.owner, &id, text) })
                }
                None => section.owner = charge.owner.clone(),
            }
        }
        section
    };

    let order: HashMap<_, _> = session.context().iter().enumerate().map(|(at, item)| (item.entry.id(), at)).collect();
    let lines = &assembly.history.lines;
    let (mut placed, mut place, mut is_sent) = (Vec::new(), 0, vec![false; lines.len()]);
    for (index, (message, &(source, tokens))) in assembly.request.messages.iter().zip(&assembly.messages).enumerate() {
        let Some(at) = source else {
            let made_up = Section::new(format!("repair:{index}"), Kind::Message, &Owner::builtin("repair"), describe(message));
            placed.push((place, Section { tokens, ..made_up.noted("keeps the history valid") }));
            continue;
        };
        is_sent[at] = true;
        place = order.get(lines[at].key()).map_or(place, |&stored| stored.max(place));
        placed.push((place, section(&lines[at], message, tokens)));
    }

    let unsendable = lines.iter().zip(is_sent).filter(|(_, sent)| !sent).map(|(line, _)| (line.clone(), "not sent".into()));
    let dropped = session.context().iter().filter(|item| item.message().is_none()).filter_map(|item| {
        let line = Line { message: item.entry.message()?, origin: Origin::Stored(item.entry.clone()), charges: vec![] };
        Some((line, "switched off".to_owned()))
    });
    for (line, why) in unsendable.chain(dropped).chain(assembly.history.left_out.iter().cloned()) {
        let mut off = section(&line, &line.message, estimate::message(&line.message));
        off.switch_off(format!("{}, {why}", off.note.as_deref().unwrap_or_default()));
        placed.push((order.get(line.key()).copied().unwrap_or(usize::MAX), off));
    }
    placed.sort_by_key(|(place, _)| *place);
    placed.into_iter().map(|(_, section)| section).collect()
}
