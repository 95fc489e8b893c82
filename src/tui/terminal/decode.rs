//! Turns the bytes that a terminal sends into input.
//!
//! crossterm's parser is not used: it types replies to colour queries as text, and drops the `modifyOtherKeys` form
//! in which tmux and xterm report Shift+Enter.

use std::time::Duration;

use crossterm::event::{KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use memchr::memmem;

use crate::ui::{Chord, Key};

const ESC: u8 = 0x1b;
const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";
/// How long an escape byte waits to become a sequence before it is the Esc key.
const ESCAPE_WAIT: Duration = Duration::from_millis(20);
/// How long a paste or a reply may stall before we give up on its end.
const SEQUENCE_WAIT: Duration = Duration::from_secs(5);
/// The beginnings that nobody types, by which a sequence is known when its first bytes were taken for a key.
const UNTYPED: [&[u8]; 4] = [b"\x1b]11;", b"\x1b[?", b"\x1b[<", PASTE_START];

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Key(Stroke),
    Paste(String),
    Mouse(MouseEvent),
    /// The terminal told us whether its background is dark.
    Background {
        dark: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stroke {
    pub chord: Chord,
    /// The same press by another name, as `ctrl+_` is `ctrl+shift+-`.
    pub alias: Option<Chord>,
    /// What it types.
    pub char: Option<char>,
}

impl From<Chord> for Stroke {
    fn from(chord: Chord) -> Self {
        Self { chord, alias: None, char: None }
    }
}

impl Stroke {
    fn new(key: Key, modifiers: u32) -> Self {
        let held = |bit: u32| modifiers & bit != 0;
        let mut chord = Chord { key, shift: held(SHIFT), alt: held(ALT), ctrl: held(CTRL), super_: held(SUPER) };
        let mut typed = None;
        if let Key::Char(char) = key {
            chord.key = Key::Char(char.to_ascii_lowercase());
            chord.shift |= char.is_ascii_uppercase();
            typed = Some(if chord.shift { char.to_ascii_uppercase() } else { char });
        }
        Self { chord, alias: None, char: typed.filter(|char| !held(ALT | CTRL | SUPER) && !char.is_control()) }
    }

    fn also(self, char: char, modifiers: u32) -> Self {
        Self { alias: Some(Self::new(Key::Char(char), modifiers).chord), ..self }
    }

    fn with_alt(self) -> Self {
        let alt = |chord| Chord { alt: true, ..chord };
        Self { chord: alt(self.chord), alias: self.alias.map(alt), char: None }
    }

    /// No script can take this key.
    pub fn is_ctrl_c(&self) -> bool {
        self.chord == Self::new(Key::Char('c'), CTRL).chord
    }

    pub fn is(&self, chord: &Chord) -> bool {
        self.chord == *chord || self.alias == Some(*chord)
    }
}

const SHIFT: u32 = 1;
const ALT: u32 = 2;
const CTRL: u32 = 4;
const SUPER: u32 = 8;

#[derive(Default)]
pub struct Decoder {
    pending: Vec<u8>,
    /// How much of an open paste has been searched for its end.
    searched: usize,
    /// The bytes that the last timeout took for a key.
    hasty: Vec<u8>,
}

impl Decoder {
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Input> {
        let mut hasty = std::mem::take(&mut self.hasty);
        hasty.extend(bytes.iter().take(PASTE_START.len()));
        if self.pending.is_empty() && UNTYPED.iter().any(|start| hasty.starts_with(start)) {
            self.pending.extend(&hasty[..hasty.len() - bytes.len().min(PASTE_START.len())]);
        }
        self.pending.extend(bytes);
        self.drain(false)
    }

    /// How long to wait for more bytes before calling [`Self::give_up`].
    pub fn patience(&self) -> Option<Duration> {
        match self.pending[..] {
            [] => None,
            [ESC] | [ESC, _] => Some(ESCAPE_WAIT),
            _ => Some(SEQUENCE_WAIT),
        }
    }

    /// Takes what is pending as all that there is.
    pub fn give_up(&mut self) -> Vec<Input> {
        if self.pending.len() <= 2 {
            self.hasty.clone_from(&self.pending);
        }
        self.drain(true)
    }

    fn drain(&mut self, last: bool) -> Vec<Input> {
        let (mut inputs, mut at) = (Vec::new(), 0);
        while at < self.pending.len() {
            let rest = &self.pending[at..];
            let parsed = match rest.strip_prefix(PASTE_START) {
                Some(body) => paste(body, &mut self.searched, last),
                None => parse(rest, last).or(last.then_some((rest.len(), None))),
            };
            let Some((length, input)) = parsed else { break };
            inputs.extend(input);
            at += length;
        }
        self.pending.drain(..at);
        inputs
    }
}

/// How many bytes were used and what they meant, if anything. `None` asks for more bytes.
type Parsed = Option<(usize, Option<Input>)>;

fn paste(body: &[u8], searched: &mut usize, last: bool) -> Parsed {
    let from = std::mem::take(searched);
    let (end, length) = match memmem::find(&body[from..], PASTE_END) {
        Some(found) => (from + found, from + found + PASTE_END.len()),
        None if last => (body.len(), body.len()),
        None => {
            *searched = body.len().saturating_sub(PASTE_END.len());
            return None;
        }
    };
    let text = String::from_utf8_lossy(&body[..end]).replace("\r\n", "\n").replace('\r', "\n");
    Some((PASTE_START.len() + length, Some(Input::Paste(text))))
}

fn parse(bytes: &[u8], last: bool) -> Parsed {
    let key = |length, stroke| Some((length, Some(Input::Key(stroke))));
    match *bytes {
        [ESC] | [ESC, ESC | b'[' | b'O' | b']' | b'P' | b'_'] if !last => None,
        [ESC, b'[', b'[', letter @ b'A'..=b'E', ..] => key(4, Stroke::new(Key::Function(letter - b'@'), 0)),
        [ESC, b'[', b'M', button, x, y, ..] => {
            let [button, x, y] = [button, x, y].map(|byte| u32::from(byte.saturating_sub(32)));
            Some((6, mouse(button, x, y, button & 3 == 3)))
        }
        [ESC, b'[', b'M', ..] | [ESC, b'[', b'['] => None,
        [ESC, b'[', _, ..] => {
            let end = 2 + bytes[2..].iter().position(|byte| !(0x20..0x40).contains(byte))?;
            match bytes[end] {
                0x40..0x7f => Some((end + 1, csi(&String::from_utf8_lossy(&bytes[2..end]), bytes[end]))),
                _ => Some((end, None)),
            }
        }
        [ESC, b'O', b'M', ..] => key(3, Stroke::new(Key::Enter, 0)),
        [ESC, b'O', letter, ..] => Some((3, csi("", letter))),
        [ESC, b']', b'0'..=b'9', ..] | [ESC, b'P', b'0'..=b'9' | b'>' | b'!', ..] | [ESC, b'_', b'G', ..] => {
            let end = 2 + bytes[2..].iter().position(u8::is_ascii_control)?;
            let terminator = match bytes[end..] {
                [ESC] => return None,
                [ESC, b'\\', ..] => 2,
                [0x07, ..] => 1,
                _ => 0,
            };
            Some((end + terminator, background(&String::from_utf8_lossy(&bytes[1..end]))))
        }
        // Some terminals report Alt with an arrow as an escape before the arrow's own sequence.
        [ESC, ESC, b'[' | b'O', ..] => match parse(&bytes[1..], last)? {
            (length, Some(Input::Key(stroke))) => key(length + 1, stroke.with_alt()),
            _ => key(1, Stroke::new(Key::Escape, 0)),
        },
        [ESC] | [ESC, ESC, ..] => key(1, Stroke::new(Key::Escape, 0)),
        [ESC, ..] => {
            plain(&bytes[1..]).map(|(length, stroke)| (length + 1, stroke.map(|it| Input::Key(it.with_alt()))))
        }
        _ => plain(bytes).map(|(length, stroke)| (length, stroke.map(Input::Key))),
    }
}

/// One character, or the control byte that stands for a chord.
fn plain(bytes: &[u8]) -> Option<(usize, Option<Stroke>)> {
    let ctrl = |byte: u8| Stroke::new(Key::Char(byte.into()), CTRL);
    let stroke = match bytes[0] {
        b'\r' => Stroke::new(Key::Enter, 0),
        b'\t' => Stroke::new(Key::Tab, 0),
        0x7f => Stroke::new(Key::Backspace, 0),
        0x08 => Stroke::new(Key::Backspace, 0).also('h', CTRL),
        0x00 => ctrl(b' '),
        0x1f => ctrl(b'-').also('_', CTRL),
        byte @ 0x01..=0x1a => ctrl(byte + 0x60),
        byte @ 0x1b..=0x1e => ctrl(byte + 0x40),
        _ => {
            let head = &bytes[..bytes.len().min(4)];
            return match head.utf8_chunks().next()?.valid().chars().next() {
                Some(char) => Some((char.len_utf8(), Some(Stroke::new(Key::Char(char), 0)))),
                None => Some((str::from_utf8(head).err()?.error_len()?, None)),
            };
        }
    };
    Some((1, Some(stroke)))
}

fn csi(parameters: &str, end: u8) -> Option<Input> {
    let number = |field: usize, part: usize| -> Option<u32> {
        parameters.trim_start_matches('<').split(';').nth(field)?.split(':').nth(part)?.parse().ok()
    };
    let modifiers = number(1, 0).unwrap_or(1).saturating_sub(1);
    let key = match (end, number(0, 0)) {
        (b'M' | b'm', Some(button)) if parameters.starts_with('<') => {
            return mouse(button, number(1, 0)?, number(2, 0)?, end == b'm');
        }
        (b'n', _) => return parameters.strip_prefix("?997;").map(|scheme| Input::Background { dark: scheme == "1" }),
        // A release, or a reply such as the device's attributes.
        _ if number(1, 1) == Some(3) || parameters.starts_with(['?', '>', '=']) => return None,
        (b'u', Some(code)) => return coded(code, number(0, 1), number(0, 2), modifiers).map(Input::Key),
        (b'~', Some(27)) => return coded(number(2, 0)?, None, None, modifiers).map(Input::Key),
        (b'Z', _) => return Some(Input::Key(Stroke::new(Key::Tab, modifiers | SHIFT))),
        (b'A', _) => Key::Up,
        (b'B', _) => Key::Down,
        (b'C', _) => Key::Right,
        (b'D', _) => Key::Left,
        (b'E', _) => Key::Clear,
        (b'H', _) | (b'~', Some(1 | 7)) => Key::Home,
        (b'F', _) | (b'~', Some(4 | 8)) => Key::End,
        (b'~', Some(2)) => Key::Insert,
        (b'~', Some(3)) => Key::Delete,
        (b'~', Some(5)) => Key::PageUp,
        (b'~', Some(6)) => Key::PageDown,
        (b'P'..=b'S', None | Some(1)) => Key::Function(end - b'O'),
        (b'~', Some(code)) => {
            let at = [11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24].iter().position(|known| *known == code)?;
            Key::Function(at as u8 + 1)
        }
        _ => return None,
    };
    Some(Input::Key(Stroke::new(key, modifiers)))
}

/// A key given by its code point, as Kitty's protocol and `modifyOtherKeys` do. `latin` is the key at that place on
/// a US keyboard, which makes Ctrl+C work in a Cyrillic layout.
fn coded(code: u32, shifted: Option<u32>, latin: Option<u32>, modifiers: u32) -> Option<Stroke> {
    const KEYPAD: u32 = 57399;
    const KEYPAD_MOVES: [Key; 10] = {
        use Key::*;
        [Left, Right, Up, Down, PageUp, PageDown, Home, End, Insert, Delete]
    };
    let key = match code {
        9 => Key::Tab,
        13 | 57414 => Key::Enter,
        27 => Key::Escape,
        8 | 127 => Key::Backspace,
        KEYPAD..=57416 => Key::Char("0123456789./*-+\r=,".chars().nth((code - KEYPAD) as usize)?),
        57417..=57426 => KEYPAD_MOVES[code as usize - 57417],
        57344..=63743 => return None,
        128.. if modifiers & (CTRL | ALT | SUPER) != 0 => Key::Char(char::from_u32(latin.unwrap_or(code))?),
        _ => Key::Char(char::from_u32(code)?),
    };
    let stroke = Stroke::new(key, modifiers);
    let Key::Char(char) = key else { return Some(stroke) };
    let symbol = shifted.and_then(char::from_u32).unwrap_or(char);
    Some(match symbol {
        '_' if modifiers & CTRL != 0 => Stroke::new(Key::Char('-'), modifiers & !SHIFT).also('_', modifiers & !SHIFT),
        _ if modifiers & SHIFT == 0 || symbol.is_ascii_alphanumeric() => stroke,
        _ => Stroke { char: stroke.char.and(Some(symbol)), ..stroke.also(symbol, modifiers & !SHIFT) },
    })
}

fn mouse(code: u32, x: u32, y: u32, released: bool) -> Option<Input> {
    let button = [MouseButton::Left, MouseButton::Middle, MouseButton::Right, MouseButton::Left][code as usize & 3];
    let kind = match code & !0b1_1100 {
        64 => MouseEventKind::ScrollUp,
        65 => MouseEventKind::ScrollDown,
        32..=34 => MouseEventKind::Drag(button),
        0..=3 if released => MouseEventKind::Up(button),
        0..=2 => MouseEventKind::Down(button),
        _ => return None,
    };
    let mut modifiers = KeyModifiers::NONE;
    for (bit, modifier) in [(4, KeyModifiers::SHIFT), (8, KeyModifiers::ALT), (16, KeyModifiers::CONTROL)] {
        modifiers.set(modifier, code & bit != 0);
    }
    let cell = |from_one: u32| u16::try_from(from_one.saturating_sub(1)).ok();
    Some(Input::Mouse(MouseEvent { kind, column: cell(x)?, row: cell(y)?, modifiers }))
}

/// Reads `]11;rgb:RRRR/GGGG/BBBB`, in which a channel has one to four digits.
fn background(reply: &str) -> Option<Input> {
    let channels = reply.strip_prefix("]11;rgb")?.split_once(':')?.1.split('/');
    let share = |hex: &str| Some(f32::from(u16::from_str_radix(hex, 16).ok()?) / (16f32.powi(hex.len() as i32) - 1.0));
    let luma: Option<f32> = channels.zip([0.299, 0.587, 0.114]).map(|(hex, weight)| Some(share(hex)? * weight)).sum();
    Some(Input::Background { dark: luma? < 0.5 })
}
