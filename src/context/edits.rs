//! The user's changes to the context. They are a journal in the session, so they follow the branch and can be undone.

use anyhow::{Context, Result};
use globset::{Glob, GlobSet};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Section, charge::custom_data};
use crate::{
    chat::Content,
    config::Settings,
    session::{Body, Entry, Session},
};

/// The `customType` of the journal's entries.
pub(super) const ENTRY: &str = "pi-lua.edit";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Edit {
    Disable {
        id: String,
    },
    Enable {
        id: String,
    },
    /// Puts a section of the system prompt before another, or last.
    Move {
        id: String,
        before: Option<String>,
    },
    /// Replaces a section's text. For a tool, that is its description.
    Rewrite {
        id: String,
        text: String,
    },
    /// Forgets every edit of one section.
    Reset {
        id: String,
    },
    /// Takes back the last edit.
    Undo,
}

impl Edit {
    pub fn id(&self) -> Option<&str> {
        match self {
            Self::Disable { id } | Self::Enable { id } | Self::Reset { id } => Some(id),
            Self::Move { id, .. } | Self::Rewrite { id, .. } => Some(id),
            Self::Undo => None,
        }
    }
}

/// The edits that stand on a branch, over the `context.disable` setting.
#[derive(Default)]
pub struct Edits {
    journal: Vec<Edit>,
    disabled: Vec<String>,
    globs: GlobSet,
}

impl Edits {
    pub fn of(branch: &[Entry], settings: &Settings) -> Self {
        let mut journal = Vec::new();
        for edit in custom_data(branch, ENTRY).filter_map(|data| Edit::deserialize(data).ok()) {
            match edit {
                Edit::Undo => drop(journal.pop()),
                edit => journal.push(edit),
            }
        }
        let disabled = settings.context.disable.clone();
        let globs = disabled.iter().filter(|pattern| pattern.contains(['*', '?'])).filter_map(|it| Glob::new(it).ok());
        Self { journal, globs: GlobSet::new(globs).unwrap_or_default(), disabled }
    }

    pub fn can_undo(&self) -> bool {
        !self.journal.is_empty()
    }

    /// The edits of one section since it was last reset, newest first.
    fn of_section<'a>(&'a self, id: &'a str) -> impl Iterator<Item = &'a Edit> {
        let own = self.journal.iter().rev().filter(move |edit| edit.id() == Some(id));
        own.take_while(|edit| !matches!(edit, Edit::Reset { .. }))
    }

    /// Why a section is switched off, if it is.
    pub fn off(&self, id: &str) -> Option<&'static str> {
        match self.of_section(id).find(|edit| matches!(edit, Edit::Disable { .. } | Edit::Enable { .. })) {
            Some(Edit::Disable { .. }) => Some("switched off"),
            Some(_) => None,
            None => (self.disabled.iter().any(|it| it == id) || self.globs.is_match(id)).then_some("off in settings"),
        }
    }

    pub(super) fn text<'a>(&'a self, id: &'a str) -> Option<&'a str> {
        self.of_section(id).find_map(|edit| match edit {
            Edit::Rewrite { text, .. } => Some(text.as_str()),
            _ => None,
        })
    }

    pub(super) fn switch(&self, section: &mut Section) {
        if let Some(why) = self.off(&section.id).filter(|_| section.enabled) {
            section.switch_off(why);
        }
    }

    /// Applies them to the sections of the system prompt.
    pub(super) fn apply(&self, sections: &mut Vec<Section>) {
        for section in sections.iter_mut() {
            if let Some(text) = self.text(&section.id).map(String::from) {
                section.set_text(text);
                section.amendments.clear();
                section.note.get_or_insert("edited".into());
            }
            self.switch(section);
        }
        for edit in &self.journal {
            if let Edit::Move { id, before } = edit
                && self.of_section(id).any(|standing| std::ptr::eq(standing, edit))
                && let Some(from) = sections.iter().position(|section| section.id == *id)
            {
                let moved = sections.remove(from);
                let to = before.as_ref().map(|before| sections.iter().position(|section| section.id == *before));
                sections.insert(to.map_or(sections.len(), |found| found.unwrap_or(from)), moved);
            }
        }
    }

    /// Stores an edit. One of a message is also stored as Pi's `context_edit`, which is what takes effect.
    pub fn store(session: &mut Session, settings: &Settings, edit: &Edit) -> Result<()> {
        let id = match edit.id() {
            Some(id) => id.to_owned(),
            None => {
                let last = Self::of(session.branch(), settings).journal.pop().context("there is no edit to undo")?;
                last.id().unwrap_or_default().to_owned()
            }
        };
        let message = id.strip_prefix("message:").map(|entry| editable(session, entry)).transpose()?;
        session.append(Body::Custom { custom_type: ENTRY.into(), data: json!(edit) });
        if let Some((target_id, mut content)) = message {
            let edits = Self { journal: Self::of(session.branch(), settings).journal, ..Self::default() };
            if let Some(text) = edits.text(&id) {
                // Calls and images stay, so that rewriting an answer does not orphan its tool results.
                content.retain(|block| matches!(block, Content::ToolCall(_) | Content::Image(_)));
                content.insert(0, Content::text(text));
            }
            session.append(Body::ContextEdit { target_id, replacement: edits.off(&id).is_none().then_some(content) });
        }
        Ok(())
    }
}

/// The id of a message that may be edited, and the content that it has for the model without any edit.
fn editable(session: &Session, id: &str) -> Result<(String, Vec<Content>)> {
    let message = session.get(id).and_then(|entry| entry.message());
    let message = message.with_context(|| format!("the session has no message {id}"))?;
    // An edit would make an ordinary message of the output of a `!!` command, and undoing it could not hide it again.
    let sent = message.for_model().with_context(|| format!("message:{id} is kept from the model"))?;
    Ok((id.into(), sent.content().to_vec()))
}
