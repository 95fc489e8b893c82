//! The session's record of what the model was told, in the form of Pi's `system` messages.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use serde_json::{Value, json};

use super::{Prompt, estimate};
use crate::{
    chat::{Message, Object, System, ToolSpec, now_ms},
    session::{Body, Entry, Kind},
};

/// The prompt that a branch's `system` messages add up to.
#[derive(Default)]
pub(super) struct Recorded<'a> {
    pub sections: Vec<(&'a str, &'a str)>,
    pub tools: Vec<&'a ToolSpec>,
}

impl<'a> Recorded<'a> {
    pub fn of(branch: &'a [Entry]) -> Self {
        let mut recorded = Self::default();
        // A compaction stands in for the system messages before it too.
        let start = branch.iter().rposition(|entry| entry.kind() == Kind::Compaction).unwrap_or(0);
        for entry in branch[start..].iter().filter(|entry| entry.kind() == Kind::System) {
            if let Body::Message { message } = entry.body()
                && let Message::System(patch) = message.as_ref()
            {
                recorded.apply(patch);
            }
        }
        recorded
    }

    /// As [`Prompt::tokens`]; `None` if nothing is recorded.
    pub fn tokens(&self) -> Option<u64> {
        let sections = self.sections.iter().map(|(_, text)| estimate::text(text));
        sections.chain(self.tools.iter().map(|tool| estimate::tool(tool))).reduce(|a, b| a + b)
    }

    fn apply(&mut self, patch: &'a System) {
        for (id, text) in &patch.sections {
            match (self.sections.iter().position(|(known, _)| known == id), text.as_str()) {
                (Some(at), Some(text)) => self.sections[at].1 = text,
                (Some(at), None) => drop(self.sections.remove(at)),
                (None, text) => self.sections.extend(text.map(|text| (id.as_str(), text))),
            }
        }
        self.tools.retain(|tool| {
            patch.tools_removed.iter().all(|removed| removed["name"] != tool.name)
                && patch.tools_added.iter().all(|added| added.name != tool.name)
        });
        self.tools.extend(&patch.tools_added);
    }
}

impl Prompt {
    /// The entries that bring the branch's record up to date.
    pub fn record(&self, branch: &[Entry]) -> Vec<Body> {
        let old = Recorded::of(branch);
        // A patch adds sections only at the end, so those that are out of place are first taken out.
        let mut wanted = self.system_sections().map(|section| section.id.as_str()).peekable();
        let ids: HashSet<_> = self.system_sections().map(|section| section.id.as_str()).collect();
        let (misplaced, mut gone): (BTreeMap<_, _>, BTreeMap<_, _>) =
            old.sections.into_iter().partition(|(id, _)| ids.contains(id) && wanted.next_if_eq(id).is_none());
        let removal = misplaced.into_keys().map(|id| (id.into(), Value::Null)).collect();
        let removal = System { sections: removal, ..System::default() };

        let changed = self.system_sections().filter(|it| gone.remove(it.id.as_str()) != Some(&it.text));
        let mut sections: Object = changed.map(|it| (it.id.clone(), it.text.as_str().into())).collect();
        sections.extend(gone.into_keys().map(|id| (id.into(), Value::Null)));
        let added = self.tools.iter().filter(|tool| !old.tools.contains(&tool.as_ref()));
        let removed = old.tools.iter().filter(|old| self.tools.iter().all(|tool| tool.name != old.name));
        let patch = System {
            sections,
            tools_added: added.map(|tool| ToolSpec::clone(tool)).collect(),
            tools_removed: removed.map(|tool| json!({ "name": tool.name })).collect(),
            ..System::default()
        };
        let patches = [removal, patch].into_iter().filter(|patch| *patch != System::default());
        let stamped = patches.map(|patch| System { content: "".into(), timestamp: now_ms(), ..patch });
        stamped.map(|patch| Body::Message { message: Arc::new(Message::System(patch)) }).collect()
    }
}
