//! Pastes and images that the editor shows as a short marker.
//!
//! Each stands in the text as one character from the end of the last private-use plane, so moving, deleting, cutting
//! and undoing take it whole, and text that merely looks like a marker is never mistaken for one.

use std::{borrow::Cow, ops::RangeInclusive, path::PathBuf};

const MARKERS: RangeInclusive<char> = '\u{108000}'..='\u{10fffd}';

pub struct Fold {
    pub label: String,
    pub text: String,
    pub image: Option<PathBuf>,
}

#[derive(Default)]
pub struct Folds(Vec<Fold>);

impl Folds {
    /// The marker for `fold`; or, when every marker is taken, its text.
    pub fn add(&mut self, fold: Fold) -> String {
        let Some(marker) = MARKERS.clone().nth(self.0.len()) else { return fold.text };
        self.0.push(fold);
        marker.into()
    }

    /// `text` as the editor holds it: a character that could pass for a marker is folded itself.
    pub fn escape<'a>(&mut self, text: &'a str) -> Cow<'a, str> {
        if !text.contains(|char| MARKERS.contains(&char)) {
            return text.into();
        }
        let held = |char: char| match MARKERS.contains(&char) {
            true => self.add(Fold { label: char.into(), text: char.into(), image: None }),
            false => char.into(),
        };
        text.chars().map(held).collect::<String>().into()
    }

    pub fn get(&self, char: char) -> Option<&Fold> {
        self.0.get((char as usize).checked_sub(*MARKERS.start() as usize)?)
    }

    /// Each image with the text that names it.
    pub fn images(&self) -> impl Iterator<Item = (&str, &PathBuf)> {
        self.0.iter().filter_map(|fold| Some((fold.text.as_str(), fold.image.as_ref()?)))
    }

    /// For each character of held text, its length there and the text that it stands for.
    pub fn pieces<'a>(&'a self, text: &'a str) -> impl DoubleEndedIterator<Item = (usize, &'a str)> {
        text.char_indices().map(|(at, char)| {
            (char.len_utf8(), self.get(char).map_or(&text[at..at + char.len_utf8()], |fold| &fold.text))
        })
    }

    pub fn expand(&self, text: &str) -> String {
        self.pieces(text).map(|(_, meant)| meant).collect()
    }
}
