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
            reports.extend(slot.status().map(|status| self.report(status)));
        }
        if reports.is_empty() {
            let is_held_back = agent.config().untrusted().any(is_within);
            return is_held_back.then(|| format!("The script was not loaded: {NOT_TRUSTED}."));
        }
        Some(reports.join("\n"))
    }

    fn report(&self, Status { owner, live, error, .. }: Status) -> String {
        if let Some(error) = error {
            let kept = if live { "; its last good version still runs" } else { "" };
            return format!("The script {owner} failed to load{kept}.\n{error}");
        }
        let registry = self.commons.agent.registry();
        let mut parts = Vec::new();
        for all in registry.contributions().iter().filter(|all| all.owner == owner) {
            parts.extend(all.tools.iter().map(|tool| format!("tool {}", tool.name)));
            parts.extend(all.commands.iter().map(|command| format!("command /{}", command.name)));
            parts.extend(all.shortcuts.iter().map(|shortcut| format!("key {}", shortcut.chord)));
            parts.extend(all.hooks.iter().map(|hook| format!("handler of {}", hook.event)));
            parts.extend(all.sections.iter().map(|section| format!("prompt section {}", section.id)));
        }
        let parts = if parts.is_empty() { String::new() } else { format!(": {}", parts.join(", ")) };
        format!("The script {owner} loaded{parts}.")
    }
}
