//! The one place where others' text loses its power over the terminal.

use std::borrow::Cow;

const TAB_STOP: usize = 4;

/// One line of text that can only print.
///
/// Colour and cursor codes (CSI) are dropped, since programs scatter them through their output. Every other control
/// character becomes a visible sign, so that no text can hide inside a sequence, such as one that sets the title.
pub fn clean(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut out = String::with_capacity(text.len());
    let (mut rest, mut last_stop) = (text, 0);
    while let Some((at, char)) = rest.char_indices().find(|(_, char)| is_unsafe(*char)) {
        out += &rest[..at];
        rest = &rest[at + char.len_utf8()..];
        match char {
            '\t' => {
                out.extend(std::iter::repeat_n(' ', TAB_STOP - super::width(&out[last_stop..]) % TAB_STOP));
                last_stop = out.len();
            }
            '\r' if rest.is_empty() || rest.starts_with('\n') => {}
            '\n' | '\u{2028}' | '\u{2029}' => out.push(' '),
            '\x1b' if let Some(after) = after_csi(rest) => rest = after,
            '\0'..' ' => out.extend(char::from_u32(u32::from('␀') + u32::from(char))),
            '\x7f' => out.push('␡'),
            _ => out.push(char::REPLACEMENT_CHARACTER),
        }
    }
    (out + rest).into()
}

/// Controls, line separators, the marks that reorder text, and Kitty's placeholder for an image.
fn is_unsafe(char: char) -> bool {
    char.is_control() || matches!(char, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{10eeee}')
}

/// What follows the control sequence at the start of `text`, which came after an escape character.
fn after_csi(text: &str) -> Option<&str> {
    let rest = text.strip_prefix('[')?.trim_start_matches(|char| matches!(char, '0'..=':' | ';' | '?'));
    rest.strip_prefix(|char: char| char.is_ascii_alphabetic())
}
