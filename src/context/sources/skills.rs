//! Skills, in the Agent Skills format: listed by description, and read only when needed.

use std::path::{Path, PathBuf};

use super::{Named, front_matter, front_matter::FrontMatter};
use crate::config::{Kind, Problem, Resource, Scope, read_required};

#[derive(Clone, Debug, PartialEq)]
pub struct Skill {
    pub name: String,
    pub description: String,
    pub path: PathBuf,
    pub scope: Scope,
    /// The source of the package that it came in.
    pub package: Option<String>,
    /// The model is not told of it; only `/skill:name` brings it in.
    pub hidden: bool,
}

impl Named for Skill {
    const KIND: Kind = Kind::Skills;

    fn read(Resource { path, scope, package }: &Resource) -> Result<Option<Self>, Problem> {
        let text = read_required(path)?;
        let (front, _) = front_matter::<FrontMatter>(path, &text)?;
        let one_line =
            |text: String| Some(text.split_whitespace().collect::<Vec<_>>().join(" ")).filter(|s| !s.is_empty());
        let declared = path.ends_with("SKILL.md");
        let Some(description) = front.description.and_then(one_line) else {
            let why = "a skill needs a description in its front matter, between two --- lines";
            return if declared { Err(Problem::new(path, why).at(1)) } else { Ok(None) };
        };
        let fallback = if declared { path.parent().and_then(Path::file_name) } else { path.file_stem() };
        Ok(Some(Self {
            name: front.name.and_then(one_line).unwrap_or_else(|| fallback.unwrap_or_default().display().to_string()),
            description,
            path: path.clone(),
            scope: *scope,
            package: package.clone(),
            hidden: front.disable_model_invocation.unwrap_or(false),
        }))
    }

    fn name(&self) -> &str {
        &self.name
    }
}

impl Skill {
    /// The skill as it is now, then the request. Pi knows a skill in a session by this wrapping.
    pub(super) fn expand(&self, request: &str) -> Result<String, Problem> {
        let text = read_required(&self.path)?;
        let (_, body) = front_matter::<FrontMatter>(&self.path, &text)?;
        let attribute = |text: &str| text.replace('"', "&quot;");
        let (name, location) = (attribute(&self.name), attribute(&self.path.to_string_lossy()));
        let folder = self.path.parent().unwrap_or(&self.path).display();
        let skill = format!(
            "<skill name=\"{name}\" location=\"{location}\">\nIts relative paths start at {folder}.\n\n{body}\n</skill>"
        );
        Ok(if request.is_empty() { skill } else { format!("{skill}\n\n{request}") })
    }
}
