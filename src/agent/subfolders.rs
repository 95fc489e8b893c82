//! The instructions of a subfolder join the conversation when a tool first touches a file there. As messages, they
//! leave the cached prefix alone.

use std::path::PathBuf;

use serde_json::json;

use super::{Agent, queue::Outgoing};
use crate::{
    chat::{Content, Custom, Message, now_ms},
    context::{Charge, instructions, sources},
    session::Kind,
};

impl Agent {
    /// The AGENTS.md of each subfolder on the way to `touched` that the conversation does not hold yet.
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
            let session = self.session();
            for item in session.context().iter().filter(|item| item.entry.kind() == Kind::CustomMessage) {
                if let Some(Message::Custom(held)) = item.entry.message().as_deref() {
                    files.retain(|file| held.details["path"] != file.owner.as_str());
                }
            }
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
