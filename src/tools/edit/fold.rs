//! Text with differences folded away that a model cannot see or tends to lose, for finding a place and nothing else.

use std::{borrow::Cow, ops::Range};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fold {
    /// As `read` shows it: CRLF is LF, and bytes that are not UTF-8 are U+FFFD.
    Shown,
    /// Also without spaces at the ends of lines, and with plain quotes, dashes and spaces for typographic ones.
    Loose,
}

/// Each character of the folded text, with the bytes that it stands for. What was dropped before a line's end
/// belongs to the `\n`, so the ranges leave no gaps.
pub fn units(bytes: &[u8], fold: Fold) -> impl Iterator<Item = (char, Range<usize>)> {
    let lines = bytes.split_inclusive(|byte| *byte == b'\n');
    let sized = lines.flat_map(move |line| {
        let mut body = line.strip_suffix(b"\n").map_or(line, |body| body.strip_suffix(b"\r").unwrap_or(body));
        if fold == Fold::Loose && body.len() < line.len() {
            body = body.trim_ascii_end();
        }
        let characters = body.utf8_chunks().flat_map(|chunk| {
            let invalid = Some((char::REPLACEMENT_CHARACTER, chunk.invalid().len())).filter(|(_, size)| *size > 0);
            chunk.valid().chars().map(|character| (character, character.len_utf8())).chain(invalid)
        });
        characters.chain(Some(('\n', line.len() - body.len())).filter(|(_, size)| *size > 0))
    });
    sized.scan(0, move |at, (character, size)| {
        *at += size;
        Some((if fold == Fold::Loose { plain(character) } else { character }, *at - size..*at))
    })
}

fn plain(character: char) -> char {
    match character {
        '\u{2018}'..='\u{201B}' => '\'',
        '\u{201C}'..='\u{201F}' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{A0}' | '\u{2002}'..='\u{200A}' | '\u{202F}' | '\u{205F}' | '\u{3000}' => ' ',
        other => other,
    }
}

pub struct Folded<'a> {
    pub text: Cow<'a, str>,
    /// Offsets into the text and into the bytes, wherever the distance between the two changes.
    shifts: Vec<(usize, usize)>,
}

impl<'a> Folded<'a> {
    pub fn new(bytes: &'a [u8], fold: Fold) -> Self {
        let mut shifts = vec![(0, 0)];
        if let (Fold::Shown, None, Ok(text)) = (fold, memchr::memchr(b'\r', bytes), str::from_utf8(bytes)) {
            return Self { text: text.into(), shifts };
        }
        let mut text = String::with_capacity(bytes.len());
        for (character, range) in units(bytes, fold) {
            text.push(character);
            if character.len_utf8() != range.len() {
                shifts.push((text.len(), range.end));
            }
        }
        Self { text: text.into(), shifts }
    }

    /// The offset into the bytes of an offset into the text.
    pub fn unfold(&self, at: usize) -> usize {
        let (folded, stored) = self.shifts[self.shifts.partition_point(|(folded, _)| *folded <= at) - 1];
        stored + (at - folded)
    }
}
