//! Syntax highlighting, as colour roles.

use std::{collections::HashMap, ops::Range, path::Path, sync::LazyLock};

use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use super::Role;

/// Longer lines are minified code or data, on which some grammars take seconds.
const LONGEST_LINE: usize = 2000;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// The first prefix that matches a scope decides. `None` is the colour of plain text.
static ROLES: LazyLock<Vec<(Scope, Option<Role>)>> = LazyLock::new(|| {
    let table = [
        ("comment punctuation.definition.comment markup.quote", Some(Role::SyntaxComment)),
        ("meta.mapping.key entity.name.tag entity.other.attribute-name", Some(Role::SyntaxVariable)),
        ("string punctuation.definition.string markup.raw", Some(Role::SyntaxString)),
        ("markup.inserted punctuation.definition.inserted", Some(Role::ToolDiffAdded)),
        ("markup.deleted punctuation.definition.deleted", Some(Role::ToolDiffRemoved)),
        ("constant support.constant", Some(Role::SyntaxNumber)),
        ("keyword.operator", Some(Role::SyntaxOperator)),
        ("keyword storage variable.language markup.heading meta.diff", Some(Role::SyntaxKeyword)),
        ("entity.name.function support.function support.macro variable.function", Some(Role::SyntaxFunction)),
        ("entity support.type support.class", Some(Role::SyntaxType)),
        ("variable.parameter variable.other.member variable.annotation", Some(Role::SyntaxVariable)),
        ("punctuation", Some(Role::SyntaxPunctuation)),
        ("meta.interpolation meta.template.expression", None),
    ];
    let scopes =
        |(names, role): (&'static str, _)| names.split(' ').flat_map(Scope::new).map(move |scope| (scope, role));
    table.into_iter().flat_map(scopes).collect()
});

/// The state between two lines of code. A clone resumes from the same place.
#[derive(Clone)]
pub struct Highlighter {
    parser: ParseState,
    scopes: ScopeStack,
    /// What [`ROLES`] has for each scope that has been met.
    roles: HashMap<Scope, Option<Option<Role>>>,
}

impl Highlighter {
    /// `language` is a fence's tag, an extension or a file's path. The first call loads the grammars.
    pub fn new(language: &str) -> Option<Self> {
        let path = Path::new(language);
        let mut names = [path.file_name(), path.extension()].into_iter().filter_map(|name| name?.to_str());
        let syntax = names.find_map(|name| {
            SYNTAXES.find_syntax_by_token(match name {
                "shell" | "console" | "shellscript" => "bash",
                "jsonc" | "json5" => "json",
                "jsx" => "tsx",
                "csharp" => "cs",
                "golang" => "go",
                "rhai" => "rs",
                name => name,
            })
        });
        let syntax = syntax.filter(|syntax| syntax.name != "Plain Text")?;
        Some(Self { parser: ParseState::new(syntax), scopes: ScopeStack::new(), roles: HashMap::new() })
    }

    /// The next line, given without its newline, as consecutive ranges that cover it.
    pub fn line(&mut self, line: &str) -> Vec<(Range<usize>, Option<Role>)> {
        let changes = (line.len() <= LONGEST_LINE).then(|| self.parser.parse_line(&format!("{line}\n"), &SYNTAXES));
        let changes = changes.and_then(Result::ok).unwrap_or_default();
        let mut runs: Vec<(Range<usize>, _)> = Vec::new();
        let mut start = 0;
        for (at, change) in changes.iter().map(|(at, change)| (*at, Some(change))).chain([(line.len(), None)]) {
            let end = at.min(line.len());
            if end > start {
                let role = self.role();
                match runs.last_mut() {
                    Some((range, last)) if *last == role => range.end = end,
                    _ => runs.push((start..end, role)),
                }
                start = end;
            }
            // A grammar that pops more than it pushed only loses colour.
            change.and_then(|change| self.scopes.apply(change).ok());
        }
        runs
    }

    /// The role of the innermost scope that has one.
    fn role(&mut self) -> Option<Role> {
        let mut scopes = self.scopes.as_slice().iter().rev();
        let look_up =
            |scope: &Scope| ROLES.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope)).map(|(_, role)| *role);
        scopes.find_map(|scope| *self.roles.entry(*scope).or_insert_with_key(look_up))?
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_carries_over_to_the_next_line() {
        let mut rust = Highlighter::new("src/main.rs").unwrap();
        assert_eq!(rust.line("let /* a")[0], (0..3, Some(Role::SyntaxKeyword)));
        assert_eq!(rust.line("let */"), [(0..6, Some(Role::SyntaxComment))]);
    }

    #[test]
    fn languages_are_known_by_tag_extension_or_file_name() {
        for name in ["rust", "Python", "ts", "shell", "toml", "a/Makefile", "b/Dockerfile", "x.test.jsx"] {
            assert!(Highlighter::new(name).is_some(), "{name}");
        }
        assert!(["", "txt", "nothing-known"].into_iter().all(|name| Highlighter::new(name).is_none()));
    }
}
