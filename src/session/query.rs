//! What a user types to search a tree or a list of sessions.

use regex::{Regex, RegexBuilder};

use super::one_line;

/// How many bytes before a match an excerpt begins.
const LEAD: usize = 40;

/// Words and `"phrases"` that must all occur, in any order, or `re:` and a regular expression. Case never counts.
#[derive(Clone, Default)]
pub struct Query {
    typed: String,
    patterns: Vec<Regex>,
    is_broken: bool,
}

impl Query {
    /// A quote that is not yet closed runs to the end.
    pub fn new(typed: &str) -> Self {
        let typed = typed.trim();
        let sources = typed.strip_prefix("re:").map(|pattern| vec![pattern.trim().into()]).unwrap_or_else(|| {
            let parts = typed.split('"').enumerate().flat_map(|(at, part)| {
                let words = part.split_whitespace().map(regex::escape).collect::<Vec<_>>();
                if at % 2 == 0 { words } else { vec![words.join(r"\s+")] }
            });
            parts.collect()
        });
        let build = |source: &String| RegexBuilder::new(source).case_insensitive(true).multi_line(true).build().ok();
        let patterns: Option<_> = sources.iter().filter(|source| !source.is_empty()).map(build).collect();
        Self { typed: typed.into(), is_broken: patterns.is_none(), patterns: patterns.unwrap_or_default() }
    }

    pub fn typed(&self) -> &str {
        &self.typed
    }

    /// Whether it lets everything through.
    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty() && !self.is_broken
    }

    /// Whether it is a regular expression that does not compile. Then nothing matches.
    pub fn is_broken(&self) -> bool {
        self.is_broken
    }

    /// Whether all that it matches is matched by `earlier` too.
    pub fn narrows(&self, earlier: &Self) -> bool {
        self.typed.starts_with(&earlier.typed) && !self.typed.starts_with("re:")
    }

    /// Each word may be in any of the texts.
    pub fn matches(&self, texts: &[&str]) -> bool {
        !self.is_broken && self.patterns.iter().all(|pattern| texts.iter().any(|text| pattern.is_match(text)))
    }

    /// A line of `text` that begins shortly before the first match.
    pub fn excerpt(&self, text: &str) -> Option<String> {
        let found = self.patterns.iter().find_map(|pattern| pattern.find(text))?;
        let start = text.ceil_char_boundary(found.start().saturating_sub(LEAD));
        Some(format!("{}{}", if start > 0 { "…" } else { "" }, one_line(&text[start..])))
    }
}
