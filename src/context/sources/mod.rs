//! The files that feed the prompt: instructions, skills and templates.

pub mod arguments;
mod front_matter;
mod instructions;
mod skills;
mod templates;
#[cfg(test)]
mod tests;

use std::{collections::HashMap, path::PathBuf};

use anyhow::Result;

pub use self::{
    front_matter::parse as front_matter, instructions::instructions_in, skills::Skill, templates::Template,
};
use crate::{
    chat::Owner,
    config::{Config, Kind, Problem, Resource, Scope},
};

/// A text for the system prompt, and who put it there.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub owner: Owner,
    pub text: String,
}

/// What the files said at one moment.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sources {
    /// What replaces the preamble: `--system-prompt`, or the nearest SYSTEM.md.
    pub system: Option<Source>,
    /// Each layer's APPEND_SYSTEM.md, then each `--append-system-prompt`.
    pub append: Vec<Source>,
    /// AGENTS.md and its kin: the user's, then from the outermost folder down to the working one.
    pub files: Vec<Source>,
    pub skills: Vec<Skill>,
    pub templates: Vec<Template>,
    /// Passed over by design.
    pub skipped: Vec<Problem>,
    /// Broken.
    pub problems: Vec<Problem>,
    /// The paths whose change calls for loading again.
    pub watched: Vec<PathBuf>,
}

/// What is called by a name, of which there is one winner.
trait Named: Sized {
    const KIND: Kind;

    /// `Ok(None)` for a file that never meant to be one.
    fn read(resource: &Resource) -> Result<Option<Self>, Problem>;

    fn name(&self) -> &str;
}

impl Sources {
    pub fn load(config: &Config) -> Self {
        let mut sources = Self::default();
        sources.load_system(config);
        if !config.flags.no_context_files {
            sources.load_instructions(config);
        }
        sources.skills = sources.load_named(config);
        sources.templates = sources.load_named(config);
        sources
    }

    /// Of two with one name, the later takes the place of the earlier.
    fn load_named<T: Named>(&mut self, config: &Config) -> Vec<T> {
        let resources = config.resources(T::KIND);
        self.skipped.extend(resources.skipped);
        self.problems.extend(resources.problems);
        self.watched.extend(resources.watched);
        let (mut all, mut places) = (Vec::new(), HashMap::new());
        for resource in &resources.found {
            let item = match T::read(resource) {
                Ok(Some(item)) => item,
                Ok(None) => {
                    self.skipped.push(Problem::new(&resource.path, "it has no description, so it is no skill"));
                    continue;
                }
                Err(problem) => {
                    self.problems.push(problem);
                    continue;
                }
            };
            let (index, holder) = places.entry(item.name().to_owned()).or_insert((all.len(), resource));
            let Some(earlier) = all.get_mut(*index) else {
                all.push(item);
                continue;
            };
            if holder.scope != Scope::Bundled {
                let why = format!("{} has the same name", config.dirs.shorten(&resource.path));
                self.skipped.push(Problem::new(&holder.path, why));
            }
            (*earlier, *holder) = (item, resource);
        }
        all
    }

    /// What `/template arguments` or `/skill:name request` stands for; `None` for any other text.
    pub fn expand(&self, typed: &str) -> Result<Option<String>> {
        if let Some((skill, request)) = typed.strip_prefix("/skill:").and_then(|rest| called(&self.skills, rest)) {
            return Ok(Some(skill.expand(request)?));
        }
        let template = typed.strip_prefix('/').and_then(|rest| called(&self.templates, rest));
        template.map(|(template, arguments)| template.expand(arguments)).transpose()
    }
}

/// The one whose name begins `typed`, and the rest. The longest wins, since a file's name may have spaces.
fn called<'a, T: Named>(all: &'a [T], typed: &'a str) -> Option<(&'a T, &'a str)> {
    let calls = all.iter().filter_map(|item| Some((item, typed.strip_prefix(item.name())?)));
    let whole_names = calls.filter(|(_, rest)| rest.chars().next().is_none_or(char::is_whitespace));
    whole_names.min_by_key(|(_, rest)| rest.len()).map(|(item, rest)| (item, rest.trim()))
}
