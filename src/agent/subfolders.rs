//! The instructions of a subfolder join the conversation when a tool first touches a file there. As messages, they
//! leave the cached prefix alone.

use std::path::PathBuf;

use serde_json::json;

use super::{Agent, queue::Outgoing};
use crate::{
    chat::{Content, Custom, Message, now_ms},
    context::{Charge, cut::uncompacted, instructions, sources},
    session::{Kind, Session},
};

impl Agent {
    /// The AGENTS.md of each subfolder on the way to `touched` that the conversation does not hold as it is now.
    pub(super) fn instructions_for(&self, touched: &[PathBuf]) -> Vec<Outgoing> {
        let config = self.config();
        let below =
            |path: &&PathBuf| !config.flags.no_context_files && path.components().all(|it| it.as_os_str() != "..");
        let folders = touched.iter().filter(below).flat_map(|path| path.ancestors());
        let folders: std::collections::BTreeSet<_> =
            folders.filter(|folder| folder.parent().is_some_and(|above| above.starts_with(&config.dirs.cwd))).collect();
        let mut files: Vec<_> =
            folders.into_iter().filter(|it| it.is_dir()).filter_map(sources::instructions_in).collect();
        if !files.is_empty() {
            let (edits, sources) = (self.edits(), self.sources());
            let is_in_prompt = |file: &sources::Source| sources.files.iter().any(|known| known.text == file.text);
            files.retain(|file| edits.off(&format!("file:{}", file.owner)).is_none() && !is_in_prompt(file));
            let session = self.session();
            files.retain(|file| !holds(&session, file));
        }
        let message = |file: &sources::Source| Custom {
            custom_type: "instructions".into(),
            content: vec![Content::text(instructions(file))],
            display: true,
            details: json!({ "path": file.owner }),
            timestamp: now_ms(),
        };
        files
            .iter()
            .map(|file| Outgoing::new(Message::Custom(message(file)), vec![Charge::whole(&file.owner)]))
            .collect()
    }
}

/// Whether the last message with this file has its present text. One that the user has edited or switched off counts.
fn holds(session: &Session, file: &sources::Source) -> bool {
    let entries = uncompacted(session.branch()).iter().rev().filter(|entry| entry.kind() == Kind::CustomMessage);
    let last = entries.filter_map(|entry| entry.message()).find(|message| match message.as_ref() {
        Message::Custom(held) => held.details["path"] == file.owner.as_str(),
        _ => false,
    });
    last.is_some_and(|held| held.text() == instructions(file))
}
