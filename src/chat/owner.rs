//! Who put something there.

use std::{fmt, path::Path, sync::Arc};

use serde::{Deserialize, Serialize};

/// The source of a tool, command, hook or section: a file's path, or `builtin:NAME`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Owner(Arc<str>);

impl Owner {
    const BUILTIN: &str = "builtin:";

    pub fn builtin(name: &str) -> Self {
        Self(format!("{}{name}", Self::BUILTIN).into())
    }

    pub fn file(path: &Path) -> Self {
        Self(path.to_string_lossy().into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_builtin(&self) -> bool {
        self.0.starts_with(Self::BUILTIN)
    }

    /// The short name: `todo` for `builtin:todo`, `extensions/todo.lua` and `extensions/todo/init.lua`.
    pub fn name(&self) -> &str {
        let path = Path::new(self.0.strip_prefix(Self::BUILTIN).unwrap_or(&self.0));
        let folder = path.parent().filter(|folder| folder.parent().is_some_and(|above| above.ends_with("extensions")));
        let name = match path.file_stem() {
            Some(stem) if stem == "init" => folder.and_then(Path::file_name).or(Some(stem)),
            stem => stem,
        };
        name.and_then(|name| name.to_str()).unwrap_or(&self.0)
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0)
    }
}
