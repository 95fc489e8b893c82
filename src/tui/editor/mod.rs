//! The text editor: the prompt, and every field of a screen.

mod folds;
mod history;
mod layout;
#[cfg(test)]
mod tests;

use std::{ops::Range, path::PathBuf};

use unicode_segmentation::UnicodeSegmentation;

use super::{keys::Action, kit::Press, text};
use folds::{Fold, Folds};
pub use history::History;

/// A paste with more lines or bytes than these is shown as a marker.
const PASTE_LINES: usize = 10;
const PASTE_BYTES: usize = 1000;
const UNDO_STEPS: usize = 1000;
const KILLS: usize = 32;

#[derive(Default)]
pub struct Editor {
    /// With a marker for each fold.
    text: String,
    caret: usize,
    folds: Folds,
    undo: Vec<Edit>,
    kills: Vec<String>,
    last: Last,
    one_line: bool,
    masked: bool,
    placeholder: String,
    /// The size at the last draw, and where the first row then began.
    width: usize,
    height: usize,
    top: usize,
}

/// How to take one change back.
struct Edit {
    inserted: Range<usize>,
    removed: String,
    caret: usize,
}

/// The action before, where the next one depends on it.
#[derive(Clone, Copy, Default, PartialEq)]
enum Last {
    #[default]
    Other,
    Typed,
    Killed,
    Yanked {
        start: usize,
        kill: usize,
    },
    Vertical {
        goal: usize,
    },
    Jump {
        forward: bool,
    },
}

impl Editor {
    pub fn new(text: &str) -> Self {
        let mut editor = Self { width: usize::MAX / 2, height: 1, ..Self::default() };
        editor.insert(text);
        editor.undo.clear();
        editor
    }

    /// A field in which no line can be broken.
    pub fn line(text: &str) -> Self {
        Self { one_line: true, ..Self::new(&text.replace('\n', " ")) }
    }

    /// Shows dots in place of the text.
    pub fn masked(self) -> Self {
        Self { masked: true, ..self }
    }

    pub fn placeholder(self, placeholder: &str) -> Self {
        Self { placeholder: placeholder.into(), ..self }
    }

    /// The whole text, with pastes expanded.
    pub fn text(&self) -> String {
        self.folds.expand(&self.text)
    }

    /// The caret as an offset in [`Self::text`].
    pub fn caret(&self) -> usize {
        self.folds.expand(self.before_caret()).len()
    }

    /// The text up to the caret, in which a paste is one character.
    pub fn before_caret(&self) -> &str {
        &self.text[..self.caret]
    }

    pub fn starts_with(&self, prefix: &str) -> bool {
        self.text.trim_start().starts_with(prefix)
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub fn is_one_line(&self) -> bool {
        self.one_line
    }

    /// Turns a backslash before the caret into a new line, which is how Enter gives one where Shift+Enter cannot.
    pub fn break_at_backslash(&mut self) -> bool {
        let breaks = !self.one_line && self.before_caret().ends_with('\\');
        if breaks {
            self.complete(1, "\n");
        }
        breaks
    }

    /// The attached images that the text still names, by marker or, as after a recall, by path. A path alone
    /// counts while its file is there, so that one can write about an image that has gone.
    pub fn images(&self) -> Vec<PathBuf> {
        let text = self.text();
        let marked: Vec<_> = self.text.chars().filter_map(|char| self.folds.get(char)?.image.as_ref()).collect();
        let named = self.folds.images().filter_map(|(path, image)| Some((text.find(path)?, image)));
        let mut images: Vec<_> = named.filter(|(_, image)| marked.contains(image) || image.exists()).collect();
        images.sort();
        images.dedup();
        images.into_iter().map(|(_, image)| image.clone()).collect()
    }

    /// Replaces what differs from `text`, as one step to undo, so markers before and after the change stay. The
    /// caret goes to that offset in `text`, or to the end.
    pub fn set_text(&mut self, text: &str, caret: Option<usize>) {
        let forward = caret > Some(self.caret());
        let (mut middle, mut range) = (text, 0..self.text.len());
        for (held, meant) in self.folds.pieces(&self.text) {
            let Some(rest) = middle.strip_prefix(meant) else { break };
            (middle, range.start) = (rest, range.start + held);
        }
        for (held, meant) in self.folds.pieces(&self.text[range.start..]).rev() {
            let Some(rest) = middle.strip_suffix(meant) else { break };
            (middle, range.end) = (rest, range.end - held);
        }
        let held = self.folds.escape(middle);
        self.replace(range, &held);
        // A caret within a paste leaves it on the side that it was heading for.
        let (wanted, mut reached) = (caret.unwrap_or(usize::MAX), 0);
        self.caret = 0;
        for (held, meant) in self.folds.pieces(&self.text) {
            if reached >= wanted || (reached + meant.len() > wanted && !forward) {
                break;
            }
            (reached, self.caret) = (reached + meant.len(), self.caret + held);
        }
    }

    pub fn insert(&mut self, text: &str) {
        self.complete(0, text);
    }

    /// Puts `text` in place of the `typed` bytes before the caret.
    pub fn complete(&mut self, typed: usize, text: &str) {
        let held = self.folds.escape(text);
        self.replace(self.caret - typed..self.caret, &held);
    }

    /// Puts `text` before all that is there. The caret stays with what it was on.
    pub fn prepend(&mut self, text: &str) {
        let (held, caret) = (self.folds.escape(text), self.caret);
        self.replace(0..0, &held);
        self.caret += caret;
    }

    pub fn paste(&mut self, text: &str) {
        let lines = text.lines().count();
        match () {
            _ if self.one_line => self.insert(&text.trim_matches('\n').replace('\n', " ")),
            _ if lines > PASTE_LINES => self.fold(format!("[paste: {lines} lines]"), text.into(), None),
            _ if text.len() > PASTE_BYTES => {
                self.fold(format!("[paste: {} characters]", text.chars().count()), text.into(), None);
            }
            _ => self.insert(text),
        }
    }

    /// Adds a marker for an image, which stands for its path in the text.
    pub fn attach(&mut self, image: PathBuf) {
        let label = format!("[image: {}]", text::clean(&image.file_name().unwrap_or_default().to_string_lossy()));
        self.fold(label, image.to_string_lossy().into(), Some(image));
    }

    /// Whether the next key names a character to jump to.
    pub fn is_jumping(&self) -> bool {
        matches!(self.last, Last::Jump { .. })
    }

    /// Edits as the key says. False if it means nothing here.
    pub fn press(&mut self, press: &Press) -> bool {
        if let Last::Jump { forward } = self.last {
            self.last = Last::Other;
            if let Some(char) = press.char() {
                let from = if forward { self.next() } else { self.caret };
                let found = if forward {
                    self.text[from..].find(char).map(|at| from + at)
                } else {
                    self.text[..from].rfind(char)
                };
                self.caret = found.unwrap_or(self.caret);
            }
        } else if let Some(text) = press.pasted() {
            self.paste(text);
        } else if !press.actions().any(|action| self.act(action)) {
            let Some(char) = press.char() else { return false };
            self.type_char(char);
        }
        true
    }

    /// False if the action is not the editor's, or would move off its first or last row.
    pub fn act(&mut self, action: Action) -> bool {
        let (last, caret, page) = (std::mem::take(&mut self.last), self.caret, self.height as isize);
        let goal = if let Last::Vertical { goal } = last { Some(goal) } else { None };
        match action {
            Action::CursorUp => return self.move_rows(-1, goal),
            Action::CursorDown => return self.move_rows(1, goal),
            Action::EditorPageUp => return self.move_rows(-page, goal),
            Action::EditorPageDown => return self.move_rows(page, goal),
            Action::CursorLeft => self.caret = self.previous(),
            Action::CursorRight => self.caret = self.next(),
            Action::WordLeft => self.caret = self.word_start(),
            Action::WordRight => self.caret = self.word_end(),
            Action::LineStart => self.caret = self.line_start(),
            Action::LineEnd => self.caret = self.line_end(),
            Action::JumpForward | Action::JumpBackward => {
                self.last = Last::Jump { forward: action == Action::JumpForward }
            }
            Action::NewLine if !self.one_line => self.insert("\n"),
            Action::DeleteBackward => self.replace(self.previous()..caret, ""),
            Action::DeleteForward => self.replace(caret..self.next(), ""),
            Action::KillWordBackward => self.kill(self.word_start()..caret, last),
            Action::KillWordForward => self.kill(caret..self.word_end(), last),
            Action::KillToStart => self.kill(self.line_start().min(self.previous())..caret, last),
            Action::KillToEnd => self.kill(caret..self.line_end().max(self.next()), last),
            Action::Yank => self.yank(caret, 0),
            Action::YankPop => {
                if let Last::Yanked { start, kill } = last {
                    self.yank(start, kill);
                }
            }
            Action::Undo => {
                if let Some(edit) = self.undo.pop() {
                    self.text.replace_range(edit.inserted, &edit.removed);
                    self.caret = edit.caret;
                }
            }
            _ => {
                self.last = last;
                return false;
            }
        }
        true
    }

    fn fold(&mut self, label: String, text: String, image: Option<PathBuf>) {
        let marker = self.folds.add(Fold { label, text, image });
        self.replace(self.caret..self.caret, &marker);
    }

    /// A word, with the space before it, is one step to undo.
    fn type_char(&mut self, char: char) {
        let joins = self.last == Last::Typed && !char.is_whitespace();
        self.insert(char.encode_utf8(&mut [0; 4]));
        if joins && let [.., word, _] = &mut self.undo[..] {
            word.inserted.end = self.caret;
            self.undo.pop();
        }
        self.last = Last::Typed;
    }

    /// Every change goes through here.
    fn replace(&mut self, range: Range<usize>, with: &str) {
        self.last = Last::Other;
        if range.is_empty() && with.is_empty() {
            return;
        }
        if self.undo.len() == UNDO_STEPS {
            self.undo.remove(0);
        }
        let inserted = range.start..range.start + with.len();
        self.undo.push(Edit {
            inserted: inserted.clone(),
            removed: self.text[range.clone()].into(),
            caret: self.caret,
        });
        self.text.replace_range(range, with);
        self.caret = inserted.end;
    }

    /// Cuts that follow one another are put back as one.
    fn kill(&mut self, range: Range<usize>, last: Last) {
        let cut = &self.text[range.clone()];
        match self.kills.last_mut().filter(|_| last == Last::Killed) {
            Some(kill) => kill.insert_str(if range.start < self.caret { 0 } else { kill.len() }, cut),
            None if cut.is_empty() => return,
            None => self.kills.push(cut.into()),
        }
        self.kills.drain(..self.kills.len().saturating_sub(KILLS));
        self.replace(range, "");
        self.last = Last::Killed;
    }

    /// Puts the cut before number `after`, going round, in place of the text from `start` to the caret.
    fn yank(&mut self, start: usize, after: usize) {
        let Some(kill) = after.checked_sub(1).or(self.kills.len().checked_sub(1)) else { return };
        self.replace(start..self.caret, &self.kills[kill].clone());
        self.last = Last::Yanked { start, kill };
    }

    fn previous(&self) -> usize {
        self.caret - self.before_caret().graphemes(true).next_back().map_or(0, str::len)
    }

    fn next(&self) -> usize {
        self.caret + self.text[self.caret..].graphemes(true).next().map_or(0, str::len)
    }

    fn line_start(&self) -> usize {
        self.before_caret().rfind('\n').map_or(0, |at| at + 1)
    }

    fn line_end(&self) -> usize {
        self.text[self.caret..].find('\n').map_or(self.text.len(), |at| self.caret + at)
    }

    fn word_start(&self) -> usize {
        self.caret - word_length(self.before_caret().graphemes(true).rev())
    }

    fn word_end(&self) -> usize {
        self.caret + word_length(self.text[self.caret..].graphemes(true))
    }
}

/// The bytes of any spaces and then of one run of letters, or of punctuation.
fn word_length<'a>(graphemes: impl Iterator<Item = &'a str>) -> usize {
    let (mut length, mut run) = (0, None);
    for grapheme in graphemes {
        let blank = grapheme.starts_with(char::is_whitespace);
        let kind = (!blank).then(|| grapheme.starts_with(|char: char| char.is_alphanumeric() || char == '_'));
        if run.is_some() && kind != run {
            break;
        }
        (length, run) = (length + grapheme.len(), kind);
    }
    length
}
