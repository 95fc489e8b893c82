//! Rhai from the Lua in which the cases are written, word for word and line for line.
//!
//! That Lua ends each statement with `;`, has no loops, and indexes lists only with literal numbers.

use regex::Regex;

pub fn to_rhai(lua: &str) -> String {
    let token = Regex::new(r#"(?s)"(?:\\.|[^"\\])*"|'[^']*'|\bpi(?:\.\w+)+|\[\d+\]|\w+|\.\.|[=~<>]=|\s+|."#).unwrap();
    let tokens: Vec<_> = token.find_iter(lua).map(|found| found.as_str()).collect();
    // What closes each open brace, or "|" for the parameters of a function.
    let (mut rhai, mut open) = (String::new(), Vec::new());
    for (at, &token) in tokens.iter().enumerate() {
        let is_solid = |token: &&&str| !token.trim().is_empty();
        let ahead = |count| tokens[at + 1..].iter().filter(is_solid).nth(count).copied();
        let behind = |count| tokens[..at].iter().rev().filter(is_solid).nth(count).copied();
        let word = match token {
            "{" if ahead(0) == Some("}") || ahead(1) == Some("=") => (open.push("}"), "#{").1,
            "{" => (open.push("]"), "[").1,
            "}" => open.pop().unwrap(),
            "function" => (open.push("|"), "").1,
            "(" if behind(0) == Some("function") => "|",
            ")" if open.pop_if(|it| *it == "|").is_some() => "| {",
            "=" if matches!(behind(1), Some("{" | ",")) => ":",
            // A reserved word that Pi's data has as a key.
            "continue" => "\"continue\"",
            "error" => "throw ",
            "local" => "let",
            "nil" => "()",
            "then" => "{",
            "else" => "} else {",
            "end" => "}",
            "and" => "&&",
            "or" => "||",
            "not" => "!",
            "~=" => "!=",
            ".." => "+",
            _ if token.starts_with("pi.") => &token.replace('.', "::"),
            _ if token.starts_with('\'') => &format!("`{}`", token.trim_matches('\'').replace(r"\\", r"\")),
            _ if token.len() > 2 && token.starts_with('[') => {
                &format!("[{}]", token.trim_matches(['[', ']']).parse::<usize>().unwrap() - 1)
            }
            other => other,
        };
        rhai.push_str(word);
    }
    rhai
}
