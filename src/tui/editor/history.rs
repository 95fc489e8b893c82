//! Earlier prompts, kept across runs as one JSON string a line. The file is read when they are first asked for.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, Read, Seek, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

/// When the file grows past this, its older half goes.
const FILE_BYTES: u64 = 4 << 20;

pub struct History {
    path: PathBuf,
    /// Whether new prompts go to the file.
    lasting: bool,
    /// Oldest first. Until the file is read, those of this run alone.
    prompts: Vec<String>,
    read: bool,
    /// The prompt being shown, and the text that was in the editor before.
    browsing: Option<(usize, String)>,
}

impl History {
    pub fn new(state: &Path, lasting: bool) -> Self {
        Self { path: state.join("history.jsonl"), lasting, prompts: Vec::new(), read: false, browsing: None }
    }

    /// After an error, prompts are kept for this run only.
    pub fn add(&mut self, prompt: &str) -> io::Result<()> {
        self.browsing = None;
        self.prompts.retain(|old| old != prompt);
        self.prompts.push(prompt.into());
        if self.lasting && (prompt.len() as u64) < FILE_BYTES / 4 {
            append(&self.path, prompt).inspect_err(|_| self.lasting = false)?;
        }
        Ok(())
    }

    /// Oldest first, each once.
    pub fn prompts(&mut self) -> &[String] {
        if !std::mem::replace(&mut self.read, true) {
            let bytes = fs::read(&self.path).unwrap_or_default();
            let stored = bytes.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice::<String>);
            let mut seen = HashSet::new();
            self.prompts = stored.chain(self.prompts.drain(..)).rev().filter(|it| seen.insert(it.clone())).collect();
            self.prompts.reverse();
        }
        &self.prompts
    }

    /// Whether `text` is an earlier prompt, recalled and not changed since.
    pub fn is_showing(&self, text: &str) -> bool {
        self.browsing.as_ref().is_some_and(|(at, _)| self.prompts[*at] == text)
    }

    /// The prompt before or after the one in the editor. After the newest comes what was being written.
    pub fn step(&mut self, back: bool, text: String) -> Option<String> {
        let count = self.prompts().len();
        let at = self.browsing.as_ref().filter(|_| self.is_showing(&text)).map_or(count, |(at, _)| *at);
        let next = if back { at.checked_sub(1)? } else { Some(at + 1).filter(|next| *next <= count)? };
        let draft = self.browsing.take().filter(|_| at < count).map_or(text, |(_, draft)| draft);
        let Some(prompt) = self.prompts.get(next) else { return Some(draft) };
        self.browsing = Some((next, draft));
        Some(prompt.clone())
    }
}

fn append(path: &Path, prompt: &str) -> io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    let mut file = File::options().read(true).append(true).create(true).mode(0o600).open(path)?;
    let mut bytes = Vec::new();
    // Whoever holds the lock is trimming already.
    if file.metadata()?.len() > FILE_BYTES && file.try_lock().is_ok() {
        file.seek(io::SeekFrom::End(-(FILE_BYTES as i64) / 2))?;
        file.read_to_end(&mut bytes)?;
        bytes.drain(..memchr::memchr(b'\n', &bytes).unwrap_or(bytes.len()));
        file.set_len(0)?;
    }
    // Each entry starts its own line, so a torn one spoils no other.
    bytes.push(b'\n');
    serde_json::to_writer(&mut bytes, prompt)?;
    file.write_all(&bytes)
}
