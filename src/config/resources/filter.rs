//! The lists that select resources: plain entries and globs add, `!glob` excludes, `+path` and `-path` have the last word.

use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};

use crate::config::Dirs;

/// The selecting entries of one list.
pub struct Filter {
    /// In rising order of force.
    rules: Vec<(Sign, Pattern)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sign {
    Include,
    Exclude,
    Keep,
    Drop,
}

struct Pattern {
    /// The entry as a path.
    path: Box<Path>,
    /// Matches whole paths, and then bare names.
    globs: Vec<GlobMatcher>,
}

pub fn is_glob(entry: &str) -> bool {
    entry.contains(['*', '?', '{'])
}

/// Whether an entry names something to load, where the others select among what was found.
pub fn is_plain(entry: &str) -> bool {
    !entry.starts_with(['!', '+', '-'])
}

impl Filter {
    /// Relative entries start at `base`.
    pub fn new<'a>(entries: impl IntoIterator<Item = &'a str>, base: &Path, dirs: &Dirs) -> Self {
        let rule = |entry: &str| {
            let (sign, text) = match entry.split_at_checked(1) {
                Some(("!", text)) => (Sign::Exclude, text),
                Some(("+", text)) => (Sign::Keep, text),
                Some(("-", text)) => (Sign::Drop, text),
                _ => (Sign::Include, entry),
            };
            let mut globs = Vec::new();
            if sign <= Sign::Exclude {
                let whole = dirs.expand(text, Path::new(&globset::escape(&base.to_string_lossy())));
                for glob in [&*whole.to_string_lossy(), text] {
                    let glob = GlobBuilder::new(glob).literal_separator(true).build();
                    globs.extend(glob.map(|glob| glob.compile_matcher()));
                }
            }
            (sign, Pattern { path: dirs.expand(text, base).into(), globs })
        };
        let mut rules: Vec<_> = entries.into_iter().map(rule).collect();
        rules.sort_by_key(|(sign, _)| *sign);
        Self { rules }
    }

    /// What the list says of a resource, if anything.
    pub fn verdict(&self, path: &Path) -> Option<bool> {
        let (sign, _) = self.rules.iter().rev().find(|(_, pattern)| pattern.matches(path))?;
        Some(matches!(sign, Sign::Include | Sign::Keep))
    }

    /// Whether a resource passes. A list that includes anything leaves out all that it does not name.
    pub fn allows(&self, path: &Path) -> bool {
        self.verdict(path).unwrap_or_else(|| self.rules.first().is_none_or(|(sign, _)| *sign != Sign::Include))
    }
}

impl Pattern {
    fn matches(&self, path: &Path) -> bool {
        // A skill, or a script with modules, also goes by its folder.
        let folder = path.parent().filter(|_| path.ends_with("SKILL.md") || path.ends_with("init.lua"));
        let by_glob = |path: &Path| {
            let name = Path::new(path.file_name().unwrap_or_default());
            self.globs.iter().any(|glob| glob.is_match(path) || glob.is_match(name))
        };
        path.starts_with(&self.path) || by_glob(path) || folder.is_some_and(by_glob)
    }
}
