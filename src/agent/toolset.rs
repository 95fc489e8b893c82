//! Which tools the model has.

use anyhow::{Result, ensure};
use globset::Glob;

use super::{Agent, ToolChoice};
use crate::{
    chat::did_you_mean,
    registry::{Dispatch, Registry, Tool},
};

fn matches(patterns: &[String], name: &str) -> bool {
    let glob = |pattern: &str| Glob::new(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(name));
    patterns.iter().any(|pattern| pattern == name || (pattern.contains('*') && glob(pattern)))
}

fn is_change(entry: &str) -> bool {
    entry.starts_with(['+', '-'])
}

/// What the last `+name` or `-name` of a list says about `name`.
fn changed(list: &[String], name: &str) -> Option<bool> {
    list.iter().rfind(|entry| is_change(entry) && entry[1..] == *name).map(|entry| entry.starts_with('+'))
}

impl ToolChoice {
    fn allowlist(&self) -> Option<&[String]> {
        self.allow.as_deref().filter(|list| list.is_empty() || !list.iter().all(|entry| is_change(entry)))
    }

    /// Whether the command line lets the tool be on at all.
    fn permits(&self, name: &str) -> bool {
        !matches(&self.exclude, name)
            && self.allowlist().is_none_or(|list| matches(list, name))
            && self.allow.as_deref().and_then(|list| changed(list, name)) != Some(false)
    }

    /// Whether it is on before any script says otherwise. `defaults` is the `defaultTools` setting.
    fn starts_with(&self, tool: &Tool, defaults: Option<&[String]>) -> bool {
        let name = &tool.spec.name;
        let by_settings = defaults.map_or(tool.active, |list| {
            let replaces = tool.core && (list.is_empty() || !list.iter().all(|entry| is_change(entry)));
            changed(list, name).unwrap_or(list.contains(name) || (tool.active && !replaces))
        });
        let is_builtin = tool.owner.is_builtin() && tool.core;
        self.allowlist().is_some()
            || self.allow.as_deref().and_then(|list| changed(list, name)) == Some(true)
            || (by_settings && !self.none && !(self.no_builtin && is_builtin))
    }

    /// The entries that name no tool, each with the nearest name.
    pub(super) fn unknown(&self, registry: &Registry) -> Vec<String> {
        let known = || registry.tools().iter().map(|tool| tool.spec.name.as_str());
        let named = self.allow.iter().flatten().chain(&self.exclude).map(|entry| entry.trim_start_matches(['+', '-']));
        let unknown = named.filter(|name| !name.contains('*') && registry.tool(name).is_none());
        unknown.map(|name| format!("there is no tool \"{name}\"{}", did_you_mean(name, known()))).collect()
    }
}

impl Agent {
    pub(super) fn active_in<'a>(&self, registry: &'a Registry) -> Vec<&'a Tool> {
        let (choice, config, work) = (&self.setup().tools, self.config(), self.work());
        let is_on = |tool: &&Tool| {
            let usual =
                || self.own.scope.agent.is_none() && choice.starts_with(tool, config.settings.default_tools.as_deref());
            choice.permits(&tool.spec.name) && work.switched.get(&tool.spec.name).copied().unwrap_or_else(usual)
        };
        registry.tools().iter().filter(is_on).collect()
    }

    /// The names of the tools that are on.
    pub fn active_tools(&self) -> Vec<String> {
        self.active_in(&self.registry()).iter().map(|tool| tool.spec.name.clone()).collect()
    }

    /// Switches exactly these on, as far as the command line permits. A tool registered later starts as usual.
    pub fn set_active_tools(&self, names: &[String]) -> Result<()> {
        let registry = self.registry();
        let known = || registry.tools().iter().map(|tool| tool.spec.name.as_str());
        for name in names {
            ensure!(registry.tool(name).is_some(), "there is no tool \"{name}\"{}", did_you_mean(name, known()));
        }
        self.work().switched = known().map(|name| (name.into(), names.iter().any(|on| on == name))).collect();
        self.context_changed();
        Ok(())
    }

    /// A tool that neither the command line nor a context edit has switched off.
    pub(super) fn usable_tool(&self, hooks: &Dispatch, name: &str) -> Result<Tool, String> {
        let known = hooks.registry.tools().iter().map(|tool| tool.spec.name.as_str());
        let tool = hooks
            .registry
            .tool(name)
            .ok_or_else(|| format!("There is no tool \"{name}\"{}", did_you_mean(name, known)))?;
        let off = self.edits().off(&format!("tool:{name}"));
        match off.is_none() && self.setup().tools.permits(name) {
            true => Ok(tool.clone()),
            false => Err(format!("The tool \"{name}\" is switched off.")),
        }
    }
}
