//! The things that an owner can register.

use std::{path::PathBuf, sync::Arc};

use serde_json::Value;

use super::{Callback, EventKind, ToolDef};
use crate::{chat::Owner, ui::Chord};

/// An owner's place in the order of loading. Hooks run in this order, and a later name replaces an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Core,
    Script(usize),
    /// The program that embeds the agent.
    Embedder,
}

/// All that one owner has registered.
#[derive(Clone)]
pub struct Contribution {
    pub owner: Owner,
    pub rank: Rank,
    pub tools: Vec<ToolDef>,
    pub commands: Vec<Command>,
    pub shortcuts: Vec<Shortcut>,
    pub hooks: Vec<Hook>,
    pub listeners: Vec<Listener>,
    pub sections: Vec<PromptSection>,
    pub renderers: Vec<Renderer>,
    pub completers: Vec<Completer>,
    pub flags: Vec<Flag>,
    pub providers: Vec<Provider>,
    /// Each gets `{ key, text }` before the editor does, and returns true to keep the key from it.
    pub key_handlers: Vec<Arc<dyn Callback>>,
    pub place: Option<Place>,
}

impl Contribution {
    pub fn new(owner: Owner, rank: Rank) -> Self {
        Self {
            owner,
            rank,
            tools: Vec::new(),
            commands: Vec::new(),
            shortcuts: Vec::new(),
            hooks: Vec::new(),
            listeners: Vec::new(),
            sections: Vec::new(),
            renderers: Vec::new(),
            completers: Vec::new(),
            flags: Vec::new(),
            providers: Vec::new(),
            key_handlers: Vec::new(),
            place: None,
        }
    }

    /// A line for each kind of part that it has, such as `tools: note, recall`.
    pub fn describe(&self) -> Vec<String> {
        fn row<T>(title: &str, items: &[T], name: impl Fn(&T) -> String) -> Option<String> {
            (!items.is_empty()).then(|| format!("{title}: {}", items.iter().map(name).collect::<Vec<_>>().join(", ")))
        }
        let rows = [
            row("tools", &self.tools, |it| it.name.clone()),
            row("commands", &self.commands, |it| format!("/{}", it.name)),
            row("keys", &self.shortcuts, |it| it.chord.to_string()),
            row("flags", &self.flags, |it| format!("--{}", it.name)),
            row("events", &self.hooks, |it| it.event.to_string()),
            row("events of scripts", &self.listeners, |it| it.name.clone()),
            row("sections", &self.sections, |it| it.id.clone()),
            row("renderers", &self.renderers, |it| it.name.clone()),
            row("completers", &self.completers, |it| it.trigger.clone()),
            row("providers", &self.providers, |it| it.id.clone()),
            (!self.key_handlers.is_empty()).then(|| "intercepts keys".into()),
            self.place.as_ref().map(|_| "moves the tools".into()),
        ];
        rows.into_iter().flatten().collect()
    }
}

/// A slash command that works in every mode.
#[derive(Clone)]
pub struct Command {
    pub name: String,
    pub description: Option<String>,
    /// Such as `<file> [focus]`.
    pub hint: Option<String>,
    /// Gets the text after the name.
    pub handler: Arc<dyn Callback>,
    /// Gets the text after the name; returns what a [`Completer`] does.
    pub complete: Option<Arc<dyn Callback>>,
}

#[derive(Clone)]
pub struct Shortcut {
    pub chord: Chord,
    pub description: Option<String>,
    pub handler: Arc<dyn Callback>,
}

/// Gets the event; returns null, or an object with keys of [`super::events::EventSpec::results`].
#[derive(Clone)]
pub struct Hook {
    pub event: EventKind,
    pub handler: Arc<dyn Callback>,
}

/// Handles an event that scripts send one another. Gets its data; what it returns goes to the sender.
#[derive(Clone)]
pub struct Listener {
    pub name: String,
    pub handler: Arc<dyn Callback>,
}

/// A part of the system prompt.
#[derive(Clone)]
pub struct PromptSection {
    pub id: String,
    pub text: Text,
}

#[derive(Clone)]
pub enum Text {
    Fixed(String),
    /// Asked before each request; null leaves the section out.
    Computed(Arc<dyn Callback>),
}

/// Changes how a tool or a custom message looks, and nothing else.
#[derive(Clone)]
pub struct Renderer {
    /// A tool's name, or the `customType` of a message or entry.
    pub name: String,
    /// Gets `{ args, result, running, expanded, width }` for a tool, and `{ message | entry, expanded, width }`
    /// for the others. Returns what [`crate::ui::lines_from`] reads, or null for the usual look.
    pub render: Arc<dyn Callback>,
}

/// Offers completions for a word in the editor.
#[derive(Clone)]
pub struct Completer {
    /// What the word starts with, such as `#`.
    pub trigger: String,
    /// Gets the rest of the word; returns a list of strings or of `{ value, label, description }`.
    pub complete: Arc<dyn Callback>,
}

/// A command-line option.
#[derive(Clone, Debug)]
pub struct Flag {
    pub name: String,
    pub description: Option<String>,
    pub takes_value: bool,
    pub default: Value,
}

/// A source of models.
#[derive(Clone)]
pub struct Provider {
    pub id: String,
    /// As a provider of models.json.
    pub config: Value,
    /// A wire API of its own. It gets the request as its arguments, streams through [`super::Job::update`], each
    /// update holding only the blocks that are new, and returns the whole answer.
    pub stream: Option<Arc<dyn super::Execute>>,
}

/// Somewhere else for the tools to work: another host, or a sandbox.
#[derive(Clone)]
pub struct Place {
    /// The working folder there, if it differs.
    pub cwd: Option<PathBuf>,
    /// Gets a shell script; returns the program and arguments that run it there. If this fails, nothing runs.
    pub command: Arc<dyn Callback>,
}
