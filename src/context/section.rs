//! The unit in which a request is shown, costed and edited.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use super::{Edit, Edits, added_text, estimate};
use crate::chat::{Message, Owner, ToolSpec};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Section {
    /// Stable across turns and restarts: `preamble`, `file:PATH`, `skill:NAME`, `tool:NAME`, `script:NAME/ID`,
    /// `message:ENTRY`.
    pub id: String,
    pub kind: Kind,
    pub owner: Owner,
    pub text: String,
    pub tokens: u64,
    pub enabled: bool,
    /// What a message is, why a section is off, or what it changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// What hooks added to `text`. Each is reported as a section of its own.
    #[serde(skip)]
    pub(super) amendments: Vec<Section>,
    /// A change that was made before its message was stored, and so cannot be taken out again.
    #[serde(skip)]
    pub(super) is_stored: bool,
    /// A message that a `context_edit` entry leaves out.
    #[serde(skip)]
    pub(super) is_dropped: bool,
    /// The message that `text` describes.
    #[serde(skip)]
    pub(super) message: Option<Arc<Message>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    /// SYSTEM.md, or `--system-prompt`.
    System,
    /// APPEND_SYSTEM.md, or `--append-system-prompt`.
    Append,
    Guidelines,
    /// AGENTS.md and its kin.
    File,
    Skill,
    Script,
    Tool,
    Message,
    /// What a hook put into another section, or into the encoded request.
    Change,
}

impl Kind {
    pub fn in_system_prompt(self) -> bool {
        !matches!(self, Self::Tool | Self::Message | Self::Change)
    }
}

impl Section {
    pub fn new(id: impl Into<String>, kind: Kind, owner: &Owner, text: impl Into<String>) -> Self {
        let text = text.into();
        let tokens = estimate::text(&text);
        Self {
            id: id.into(),
            kind,
            owner: owner.clone(),
            text,
            tokens,
            enabled: true,
            note: None,
            amendments: vec![],
            is_stored: false,
            is_dropped: false,
            message: None,
        }
    }

    /// The id under which a script is charged for `what`.
    pub fn script_id(owner: &Owner, what: &str) -> String {
        format!("script:{}/{what}", owner.name())
    }

    /// The section that charges `by` for putting `text` into the section `target`.
    pub(super) fn change(by: &Owner, target: &str, text: impl Into<String>) -> Self {
        Self::new(Self::script_id(by, target), Kind::Change, by, text).noted(format!("changes {target}"))
    }

    pub(super) fn noted(self, note: impl Into<String>) -> Self {
        Self { note: Some(note.into()), ..self }
    }

    pub(super) fn switch_off(&mut self, why: impl Into<String>) {
        self.enabled = false;
        self.note = Some(why.into());
    }

    pub(super) fn set_text(&mut self, text: String) {
        self.tokens = estimate::text(&text);
        self.text = text;
    }

    /// Takes a hook's version of the text and charges the hook for it, unless the user switched that change off.
    pub(super) fn amend(&mut self, by: &Owner, text: String, edits: &Edits) {
        let mut change = Self::change(by, &self.id, added_text(&self.text, &text));
        edits.switch(&mut change);
        if change.enabled {
            self.set_text(text);
        }
        self.amendments.push(change);
    }

    /// The text that [`Edit::Rewrite`] replaces: a tool's description, a message's words without its calls, or all.
    pub fn editable_text(&self) -> String {
        match (&self.message, self.kind) {
            (Some(message), _) => message.for_model().map(|sent| sent.text().into()).unwrap_or_default(),
            (_, Kind::Tool) => {
                serde_json::from_str::<ToolSpec>(&self.text).map(|it| it.description).unwrap_or_default()
            }
            _ => self.text.clone(),
        }
    }

    /// The start of the text, on one line.
    pub fn excerpt(&self) -> String {
        self.text[..self.text.floor_char_boundary(400)].split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// Fails, with the reason, if `edit` makes no sense for this section.
    pub fn permits(&self, edit: &Edit) -> Result<()> {
        let id = &self.id;
        let in_session = id.starts_with("message:") && !id.starts_with("message:next");
        match (edit, self.kind) {
            (Edit::Enable { .. }, _) if !self.enabled && !self.is_dropped => {
                bail!("no switch brings back {id}: {}", self.note.as_deref().unwrap_or("it is not sent"))
            }
            (Edit::Move { .. }, kind) => ensure!(kind.in_system_prompt(), "only the system prompt's sections move"),
            (Edit::Rewrite { .. }, Kind::Change) => bail!("{id} is made by {}; edit what it changes", self.owner),
            (Edit::Rewrite { .. }, Kind::Message) => ensure!(in_session, "{id} is not stored, so it cannot be edited"),
            (_, Kind::Message) => ensure!(in_session || id.starts_with("script:"), "{id} cannot be switched off"),
            (_, Kind::Change) => ensure!(!self.is_stored, "{id} is part of a stored message; edit that message"),
            _ => {}
        }
        Ok(())
    }

    /// This section, less what hooks are charged for, followed by those charges.
    pub(super) fn itemised(mut self) -> impl Iterator<Item = Self> {
        let mut amendments = std::mem::take(&mut self.amendments);
        for change in &mut amendments {
            if change.enabled {
                change.tokens = change.tokens.min(self.tokens);
                self.tokens -= change.tokens;
            }
            change.enabled &= self.enabled;
        }
        std::iter::once(self).chain(amendments)
    }
}
