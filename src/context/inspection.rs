//! An assembled request, itemised for a reader.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::{
    Assembler, Assembly, Charge, Ingredients, Kind, Line, Section, Usage,
    cut::{Budget, uncompacted},
    estimate,
    history::{Origin, describe},
    sent::{Change, Sent},
};
use crate::{
    chat::{Message, Owner},
    config::Problem,
    provider::Body,
    session::{self, Entry, Session},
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
    /// The size at which history is compacted, unless that is switched off.
    pub compact_at: Option<u64>,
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

impl Inspection {
    pub fn section(&self, id: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.id == id)
    }

    /// The percentage of the request that `tokens` are.
    pub fn share(&self, tokens: u64) -> f64 {
        100.0 * tokens as f64 / self.tokens.max(1) as f64
    }
}

impl Assembler {
    pub fn inspect(&self, assembly: Assembly, from: &Ingredients, session: &Session) -> Inspection {
        let (changes, last_changes) = match &*self.sent.lock() {
            Some(sent) => (sent.compare(&assembly), sent.changes.clone()),
            None => (Sent::recorded(session.branch()).compare(&assembly), Vec::new()),
        };
        let messages = message_sections(&assembly, from, session);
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
            compact_at: Budget::compact_at(&from.config.settings, &assembly.request.model),
            changes,
            last_changes,
            caveats: Vec::new(),
            can_undo: from.edits.can_undo(),
            body: assembly.body,
        }
    }
}

pub(super) fn conversation() -> Owner {
    Owner::builtin("conversation")
}

/// A section for each message of the request, with those that are not sent in their places among them.
fn message_sections(assembly: &Assembly, from: &Ingredients, session: &Session) -> Vec<Section> {
    let (recorded, registry) = (Charge::recorded(session.branch()), &from.hooks.registry);
    let section = |line: &Line, message: &Message, tokens: u64| {
        let id = line.section_id();
        let mut section = Section { tokens, ..Section::new(&id, Kind::Message, &conversation(), describe(message)) };
        section.message = Some(line.message.clone());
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
        let earlier = recorded.get(line.key()).into_iter().flatten().map(|charge| (charge, true));
        for (charge, is_stored) in earlier.chain(line.charges.iter().map(|charge| (charge, false))) {
            match &charge.text {
                Some(text) => {
                    let mut change = Section::change(&charge.owner, &id, text);
                    (change.tokens, change.is_stored) = (charge.tokens, is_stored || id.starts_with("message:next"));
                    if !change.is_stored {
                        from.edits.switch(&mut change);
                    }
                    section.amendments.push(change);
                }
                None => section.owner = charge.owner.clone(),
            }
        }
        section
    };

    let stored = stored_messages(session);
    let order: HashMap<_, _> = stored.iter().enumerate().map(|(at, (entry, _))| (entry.id(), at)).collect();
    let lines = &assembly.history.lines;
    let (mut placed, mut place, mut is_sent) = (Vec::new(), 0, vec![false; lines.len()]);
    for (index, (message, &(source, tokens))) in assembly.request.messages.iter().zip(&assembly.messages).enumerate() {
        let Some(at) = source else {
            let made_up =
                Section::new(format!("repair:{index}"), Kind::Message, &Owner::builtin("repair"), describe(message));
            placed.push((place, Section { tokens, ..made_up.noted("keeps the history valid") }));
            continue;
        };
        is_sent[at] = true;
        place = order.get(lines[at].key()).map_or(place, |&at| at.max(place));
        placed.push((place, section(&lines[at], message, tokens)));
    }

    let unsendable =
        lines.iter().zip(is_sent).filter(|(_, sent)| !sent).map(|(line, _)| (line.clone(), "not sent".into()));
    let dropped = stored.iter().filter(|(_, dropped)| *dropped).filter_map(|&(entry, _)| {
        let line = Line { message: entry.message()?, origin: Origin::Stored(entry.clone()), charges: vec![] };
        Some((line, "switched off".to_owned()))
    });
    for (line, why) in unsendable.chain(dropped).chain(assembly.history.left_out.iter().cloned()) {
        let mut off = section(&line, &line.message, estimate::message(&line.message));
        off.switch_off(format!("{}, {why}", off.note.as_deref().unwrap_or_default()));
        let at = order.get(line.key()).copied();
        off.is_dropped = at.is_some_and(|at| stored[at].1);
        placed.push((at.unwrap_or(usize::MAX), off));
    }
    placed.sort_by_key(|(place, _)| *place);
    placed.into_iter().map(|(_, section)| section).collect()
}

/// The entries that the context has, or would have but for an edit that drops them; and which are dropped.
fn stored_messages(session: &Session) -> Vec<(&Entry, bool)> {
    let (items, branch) = (session.context(), session.branch());
    let kept: HashSet<_> = items.iter().map(|item| item.entry.id()).collect();
    let summary = branch.iter().rfind(|entry| entry.kind() == session::Kind::Compaction);
    let is_message = |entry: &&Entry| entry.kind().is_conversation() && entry.kind() != session::Kind::Compaction;
    let messages = summary.into_iter().chain(uncompacted(branch).iter().filter(is_message));
    messages.map(|entry| (entry, !kept.contains(entry.id()))).collect()
}
