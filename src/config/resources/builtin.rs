//! Which of the bundled resources are on. Scripts are off until named; the rest are on until `-builtin:NAME`.

use std::path::{Path, PathBuf};

use super::{Kind, Search};
use crate::{
    chat::did_you_mean,
    config::{Problem, Scope, bundled},
};

/// The scripts that the agent cannot do without.
const ALWAYS_ON: [&str; 2] = ["context", "compaction"];
/// Pi's own built-in extensions, which its settings may name.
const PI_BUILTINS: [&str; 3] = ["llama.cpp", "codemode", "tool-search"];

impl Search<'_> {
    /// `off` is the flag such as `--no-skills`.
    pub(super) fn bundled(&mut self, off: bool) {
        let (config, kind) = (self.config, self.kind);
        let set = config.layers.iter().filter(|_| !off).flat_map(|layer| config.entries(layer, kind));
        let flags = config.flags.extensions.iter().filter(|_| kind == Kind::Extensions).map(String::as_str);
        let flags = flags.chain(config.flags.no_mcp.then_some("-builtin:mcp"));
        let switches: Vec<_> = set.chain(flags).filter_map(|entry| entry.split_once(bundled::PREFIX)).collect();
        // The last word on a name holds.
        let is_on = |name: &str| {
            let last = switches.iter().rfind(|(_, switched)| *switched == name || *switched == "*");
            last.is_none_or(|(sign, _)| matches!(*sign, "" | "+"))
        };
        if kind == Kind::Extensions {
            let named =
                switches.iter().map(|(_, name)| *name).filter(|name| is_on(name) && !PI_BUILTINS.contains(name));
            let mut done = Vec::new();
            for name in ALWAYS_ON.into_iter().chain(named) {
                if !done.contains(&name) {
                    self.script(name, off);
                    done.push(name);
                }
            }
        } else if !off || kind == Kind::Themes {
            let wanted = bundled::list(kind.name()).map(|(path, _)| path).filter(|path| {
                let name = path.split(['/', '.']).nth(1).unwrap_or_default();
                is_on(name) && (kind != Kind::Skills || path.ends_with("/SKILL.md"))
            });
            self.add(wanted.map(builtin), Scope::Bundled);
        }
    }

    /// A bundled script, or the user's that takes its place.
    fn script(&mut self, name: &str, off: bool) {
        let user = &self.config.layers[0];
        let own = [".lua", ".rhai", "/init.lua"].map(|end| user.dir.join(format!("extensions/{name}{end}")));
        let is_wanted = |path: &Path| !off && path.is_file() && self.filter(user).verdict(path) != Some(false);
        if let Some(own) = own.into_iter().find(|path| is_wanted(path)) {
            self.add([own], Scope::User);
        } else if bundled::at(&builtin(name)).is_some() {
            self.add([builtin(name)], Scope::Bundled);
        } else if !ALWAYS_ON.contains(&name) {
            let hint = did_you_mean(name, bundled::scripts().map(|(name, _)| name));
            self.out.problems.push(Problem::new(builtin(name), format!("no bundled script has this name{hint}")));
        }
    }
}

fn builtin(path: &str) -> PathBuf {
    format!("{}{path}", bundled::PREFIX).into()
}
