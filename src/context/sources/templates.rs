//! Prompt templates: Markdown files that become `/` commands.

use std::path::PathBuf;

use anyhow::Result;

use super::{Named, arguments, front_matter, front_matter::FrontMatter};
use crate::config::{Kind, Problem, Resource, Scope, read_required};

/// How much of the first line stands in for a missing description.
const DESCRIPTION_CHARS: usize = 60;

#[derive(Clone, Debug, PartialEq)]
pub struct Template {
    pub name: String,
    pub description: String,
    /// The arguments that it takes, such as `<file> [focus]`.
    pub hint: Option<String>,
    pub path: PathBuf,
    pub scope: Scope,
    /// The source of the package that it came in.
    pub package: Option<String>,
}

impl Named for Template {
    const KIND: Kind = Kind::Prompts;

    fn read(Resource { path, scope, package }: &Resource) -> Result<Option<Self>, Problem> {
        let text = read_required(path)?;
        let (front, body) = front_matter::<FrontMatter>(path, &text)?;
        let first_line = || {
            let line = body.lines().next().unwrap_or_default();
            line.char_indices().nth(DESCRIPTION_CHARS).map_or(line.into(), |(end, _)| format!("{}...", &line[..end]))
        };
        let filled = |text: String| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        Ok(Some(Self {
            name: path.file_stem().unwrap_or_default().display().to_string(),
            description: front.description.and_then(filled).unwrap_or_else(first_line),
            hint: front.argument_hint.and_then(filled),
            path: path.clone(),
            scope: *scope,
            package: package.clone(),
        }))
    }

    fn name(&self) -> &str {
        &self.name
    }
}

impl Template {
    /// The template as it is now, with the arguments in place.
    pub(super) fn expand(&self, typed: &str) -> Result<String> {
        let text = read_required(&self.path)?;
        let (_, body) = front_matter::<FrontMatter>(&self.path, &text)?;
        arguments::substitute(body, &arguments::split(typed))
    }
}
