//! A tool changed a script: it loads before the tool's result is stored, and the result says how that went.

use std::path::Path;

use super::{Cause, Host, Status, findings::is_script};
use crate::config::NOT_TRUSTED;

impl Host {
    pub(super) async fn load_touched(&self, path: &Path) -> Option<String> {
        let real = is_script(path).then(|| path.canonicalize().ok())??;
        let agent = &self.commons.agent;
        let is_within = |folder: &Path| folder.canonicalize().is_ok_and(|folder| real.starts_with(folder));
        // The file may be the first in a project's `.pi`, which then needs a decision on trust.
        if path.iter().any(|part| part == ".pi") && !agent.config().layers.iter().any(|layer| is_within(&layer.dir)) {
            agent.reload_config();
        }
        self.refresh(Cause::Files);
        let mut slots = self.slots();
        slots.retain(|slot| slot.files().iter().any(|file| file.canonicalize().is_ok_and(|file| file == real)));
        let mut reports = Vec::new();
        for slot in slots {
            slot.settled().await;
            reports.extend(slot.status().map(report));
        }
        if reports.is_empty() {
            let is_held_back = agent.config().untrusted().any(is_within);
            return is_held_back.then(|| format!("The script was not loaded: {NOT_TRUSTED}."));
        }
        Some(reports.join("\n"))
    }
}

fn report(Status { owner, live, error, registered, .. }: Status) -> String {
    match error {
        Some(error) if live => format!("The script {owner} failed to load; its last good version still runs.\n{error}"),
        Some(error) => format!("The script {owner} failed to load.\n{error}"),
        None if registered.is_empty() => format!("The script {owner} loaded, and registers nothing."),
        None => format!("The script {owner} loaded.\n{}", registered.join("\n")),
    }
}
