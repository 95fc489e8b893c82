//! Which keys run which actions.

mod actions;

use std::{path::PathBuf, str::FromStr};

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::terminal::{Input, Stroke};
use crate::{
    chat::did_you_mean,
    config::{self, Config, Problem},
    ui::{Chord, Key},
};
use actions::ACTIONS;
pub use actions::{Action, Spec};

impl Action {
    fn all() -> impl Iterator<Item = Self> {
        ACTIONS.iter().map(|spec| spec.action)
    }

    pub fn name(self) -> &'static str {
        ACTIONS[self as usize].name
    }

    /// Whether it acts at the prompt, and not only within a list.
    pub fn is_global(self) -> bool {
        (self as usize) < Self::SelectUp as usize
    }

    fn default_keys(self) -> impl Iterator<Item = Chord> {
        ACTIONS[self as usize].keys.split_whitespace().flat_map(str::parse)
    }
}

impl FromStr for Action {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        let unknown = || format!("unknown action \"{name}\"{}", did_you_mean(name, Self::all().map(Self::name)));
        Self::all().find(|action| action.name() == name).with_context(unknown)
    }
}

/// The chords of each action, in the order of the table.
#[derive(Clone, PartialEq)]
pub struct Keymap(Vec<Vec<Chord>>);

impl Default for Keymap {
    fn default() -> Self {
        Self(Action::all().map(|action| action.default_keys().collect()).collect())
    }
}

impl Keymap {
    /// The later lies over the earlier.
    pub fn files(config: &Config) -> [PathBuf; 2] {
        ["keybindings.json", "keybindings.toml"].map(|name| config.dirs.agent.join(name))
    }

    /// Reads the user's files again, and says what is wrong in them. A wrong entry leaves its action the default
    /// keys; while a file does not parse, the last good keys stay.
    pub fn reload(&mut self, config: &Config) -> Vec<Problem> {
        let (mut next, mut problems, mut broken) = (Self::default(), Vec::new(), false);
        for path in Self::files(config).into_iter().filter(|path| path.exists()) {
            let mut wrong = Vec::new();
            match config::read_document(&path) {
                Ok(Value::Object(entries)) => entries.iter().for_each(|(name, keys)| next.bind(name, keys, &mut wrong)),
                Ok(_) => wrong.push("it should map the names of actions to keys".into()),
                Err(problem) => {
                    broken = true;
                    problems.push(problem);
                }
            }
            problems.extend(wrong.into_iter().map(|message| Problem::new(&path, message)));
        }
        if !broken || *self == Self::default() {
            *self = next;
        }
        problems
    }

    fn bind(&mut self, name: &str, keys: &Value, problems: &mut Vec<String>) {
        match keys {
            _ if name == "$schema" => {}
            // TOML reads a name that is not in quotes as tables within tables.
            Value::Object(table) => {
                table.iter().for_each(|(inner, keys)| self.bind(&format!("{name}.{inner}"), keys, problems));
            }
            _ => match name.parse().and_then(|action: Action| Ok((action, chords(keys).context(action.name())?))) {
                Ok((action, chords)) => self.0[action as usize] = chords,
                Err(error) => problems.push(format!("{error:#}")),
            },
        }
    }

    /// A press that means this action and no other, with the keys under which it does.
    pub fn press_of(action: Action) -> (Input, Self) {
        let chord = Chord::from(Key::Clear);
        let keys = Action::all().map(|other| if other == action { vec![chord] } else { Vec::new() });
        (Input::Key(chord.into()), Self(keys.collect()))
    }

    pub fn matches(&self, stroke: &Stroke, action: Action) -> bool {
        self.0[action as usize].iter().any(|chord| stroke.is(chord))
    }

    /// The actions that a key is bound to: those that the user gave it first, and else as in the table.
    pub fn actions(&self, stroke: &Stroke) -> Vec<Action> {
        // These share a key with an earlier action, which gets it when they have no use for it.
        const EAGER: [Action; 3] = [Action::CopySelection, Action::PageUp, Action::PageDown];
        let mut actions: Vec<_> = Action::all().filter(|action| self.matches(stroke, *action)).collect();
        actions.sort_by_key(|action| (action.default_keys().any(|chord| stroke.is(&chord)), !EAGER.contains(action)));
        actions
    }

    /// The action's first key, for a hint; nothing if it has none.
    pub fn label(&self, action: Action) -> String {
        let label = self.0[action as usize].first().map(Chord::to_string);
        label.unwrap_or_default().replace("escape", "esc")
    }

    /// Every action with its keys.
    pub fn bindings(&self) -> impl Iterator<Item = (&'static Spec, &[Chord])> {
        ACTIONS.iter().zip(self.0.iter().map(Vec::as_slice))
    }
}

fn chords(keys: &Value) -> Result<Vec<Chord>> {
    let chord = |key: &Value| match key {
        Value::String(text) => text.parse(),
        _ => bail!("give a key such as \"ctrl+x\", or a list of keys, not {key}"),
    };
    keys.as_array().map_or(std::slice::from_ref(keys), Vec::as_slice).iter().map(chord).collect()
}

#[cfg(test)]
mod tests;
