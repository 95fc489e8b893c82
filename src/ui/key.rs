//! Key chords, written as in Pi's keybindings: `ctrl+shift+x`, `alt+enter`, `pageUp`.

use std::{fmt, str::FromStr};

use anyhow::{Context, Result, bail};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::Display)]
#[strum(serialize_all = "camelCase", ascii_case_insensitive)]
pub enum Key {
    /// An ASCII letter is in lower case; the chord's `shift` tells the rest.
    #[strum(disabled)]
    Char(char),
    #[strum(disabled)]
    Function(u8),
    #[strum(to_string = "escape", serialize = "esc")]
    Escape,
    #[strum(to_string = "enter", serialize = "return")]
    Enter,
    Tab,
    Backspace,
    Delete,
    Insert,
    Clear,
    Home,
    End,
    PageUp,
    PageDown,
    Up,
    Down,
    Left,
    Right,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Chord {
    pub key: Key,
    pub ctrl: bool,
    pub shift: bool,
    pub alt: bool,
    pub super_: bool,
}

impl From<Key> for Chord {
    fn from(key: Key) -> Self {
        Self { key, ctrl: false, shift: false, alt: false, super_: false }
    }
}

impl FromStr for Chord {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.trim().to_lowercase();
        // The key itself may be a plus sign, so the last character is never a separator.
        let last = lower.char_indices().next_back().map_or(0, |(at, _)| at);
        let (modifiers, name) = lower.split_at(lower[..last].rfind('+').map_or(0, |at| at + 1));
        let function = name.strip_prefix('f').and_then(|number| number.parse().ok()).filter(|n| (1..=12).contains(n));
        let mut chord = Self::from(match (name.parse::<char>(), function) {
            (Ok(char), _) => Key::Char(char),
            (_, Some(number)) => Key::Function(number),
            _ if name == "space" => Key::Char(' '),
            _ => name.parse().ok().with_context(|| format!("\"{text}\" is not a key; write one like ctrl+shift+x"))?,
        });
        for modifier in modifiers.split_terminator('+') {
            match modifier {
                "ctrl" => chord.ctrl = true,
                "shift" => chord.shift = true,
                "alt" => chord.alt = true,
                "super" => chord.super_ = true,
                _ => bail!("\"{modifier}\" in \"{text}\" is not one of ctrl, shift, alt and super"),
            }
        }
        Ok(chord)
    }
}

impl fmt::Display for Chord {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let modifiers = [(self.ctrl, "ctrl+"), (self.shift, "shift+"), (self.alt, "alt+"), (self.super_, "super+")];
        modifiers.iter().filter(|(held, _)| *held).try_for_each(|(_, name)| f.write_str(name))?;
        match self.key {
            Key::Char(' ') => f.write_str("space"),
            Key::Char(char) => write!(f, "{char}"),
            Key::Function(number) => write!(f, "f{number}"),
            named => write!(f, "{named}"),
        }
    }
}
