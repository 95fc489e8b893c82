//! What a script has printed, and the errors that it has raised, over all its versions.

use std::collections::VecDeque;

use parking_lot::Mutex;

/// How many lines are kept, and how many bytes of each.
const MAX_LINES: usize = 500;
const MAX_WIDTH: usize = 2000;

/// Only the last line can lack its line end.
#[derive(Default)]
pub struct Log(Mutex<VecDeque<String>>);

impl Log {
    /// Adds text and ends its line.
    pub fn write(&self, text: &str) {
        self.append(&format!("{text}\n"));
    }

    pub(super) fn append(&self, text: &str) {
        let mut lines = self.0.lock();
        for piece in text.split_inclusive('\n') {
            let mut line = lines.pop_back_if(|last| !last.ends_with('\n')).unwrap_or_default();
            let words = piece.trim_end_matches('\n');
            line.push_str(&words[..words.floor_char_boundary(MAX_WIDTH - line.len())]);
            line.push_str(&piece[words.len()..]);
            if lines.len() == MAX_LINES {
                lines.pop_front();
            }
            lines.push_back(line);
        }
    }

    pub fn lines(&self) -> Vec<String> {
        self.0.lock().iter().map(|line| line.trim_end_matches('\n').into()).collect()
    }

    pub(super) fn clear(&self) {
        self.0.lock().clear();
    }
}
