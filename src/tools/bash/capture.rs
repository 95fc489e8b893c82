//! A command's output in bounded memory: the end of it here, the start of it in a file.

use std::path::PathBuf;

use super::saved::{Saved, Saving};
use crate::tools::limits::{Cut, MAX_BYTES, MAX_LINES, newlines};

/// A little more than is shown, so that the first line shown is known to be whole.
const KEPT: usize = MAX_BYTES + 8;

pub struct Capture {
    /// At least the last `KEPT` bytes; all of them until `saving` begins.
    recent: Vec<u8>,
    size: u64,
    newlines: u64,
    folder: PathBuf,
    saving: Option<Saving>,
}

impl Capture {
    pub fn new(folder: PathBuf) -> Self {
        Self { recent: Vec::new(), size: 0, newlines: 0, folder, saving: None }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.size += bytes.len() as u64;
        self.newlines += newlines(bytes);
        if self.size > KEPT as u64 {
            self.saving.get_or_insert_with(|| Saving::start(&self.folder, &self.recent)).push(bytes);
        }
        let bytes = &bytes[bytes.len().saturating_sub(KEPT)..];
        if self.recent.len() + bytes.len() > 2 * KEPT {
            self.recent.drain(..self.recent.len() + bytes.len() - KEPT);
        }
        self.recent.extend_from_slice(bytes);
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn lines(&self) -> u64 {
        self.newlines + u64::from(self.recent.last().is_some_and(|last| *last != b'\n'))
    }

    /// The last whole lines that fit the limits, or the end of the last line if even that is too long.
    pub fn tail(&self) -> (String, Option<Cut>) {
        let text = String::from_utf8_lossy(&self.recent[self.recent.len().saturating_sub(KEPT)..]);
        let (mut start, mut cut) = (text.len(), None);
        for (count, line) in text.split_inclusive('\n').rev().enumerate() {
            if count == MAX_LINES || text.len() - start + line.len() > MAX_BYTES {
                cut = Some(if count == MAX_LINES { Cut::Lines } else { Cut::Bytes });
                break;
            }
            start -= line.len();
        }
        if cut == Some(Cut::Bytes) && text[start..].trim().is_empty() {
            start = text.ceil_char_boundary(text.len() - MAX_BYTES);
        }
        (text[start..].to_owned(), cut)
    }

    /// Says what part of the output `tail` is.
    pub fn describe(&self, tail: &str) -> String {
        match (tail.lines().count(), self.lines()) {
            (1, _) => format!("The last {} bytes of {}.", tail.len(), self.size),
            (shown, total) => format!("The last {shown} lines of {total}."),
        }
    }

    /// The file that holds the output, or why there is none.
    pub fn save(self) -> Result<Saved, String> {
        self.saving.unwrap_or_else(|| Saving::start(&self.folder, &self.recent)).finish()
    }
}
