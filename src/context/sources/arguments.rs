//! A template's arguments: split as they were typed, and put in place in one pass.

use anyhow::{Result, ensure};
use regex::{Captures, Regex};

/// No model takes a message of this size, and many `$@` with a long paste could fill the memory.
const MAX_BYTES: usize = 64 << 20;

/// Splits at white space. A quote counts only at the start of an argument, and only if it is closed.
pub fn split(typed: &str) -> Vec<String> {
    let (mut arguments, mut rest) = (Vec::new(), typed.trim_start());
    while !rest.is_empty() {
        let (mut argument, after) = quoted(rest).unwrap_or((String::new(), rest));
        let (word, after) = after.split_at(after.find(char::is_whitespace).unwrap_or(after.len()));
        argument += word;
        arguments.push(argument);
        rest = after.trim_start();
    }
    arguments
}

/// What the quote that opens `text` holds, and what follows it.
fn quoted(text: &str) -> Option<(String, &str)> {
    let quote = text.chars().next().filter(|first| matches!(first, '"' | '\''))?;
    let inner = &text[1..];
    let closes = |(at, _): &(usize, &str)| {
        let (before, after) = (&inner[..*at], &inner[at + 1..]);
        let in_word = before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        !(before.ends_with('\\') || (quote == '\'' && in_word))
    };
    let (end, _) = inner.match_indices(quote).find(closes)?;
    Some((inner[..end].replace(&format!("\\{quote}"), &text[..1]), &inner[end + 1..]))
}

/// Replaces `$1`, `$@`, `$ARGUMENTS`, `${1:-default}`, `${@:-default}`, `${@:N}` and `${@:N:L}`. What is put in is
/// never looked at again.
pub fn substitute(template: &str, arguments: &[String]) -> Result<String> {
    let placeholder = Regex::new(
        r"(?x) \$ (?<bare> [0-9]+ | @ | ARGUMENTS )
        | \$\{ (?<which> [0-9]+ | @ | ARGUMENTS ) :- (?<default> [^}]* ) \}
        | \$\{ @ : (?<from> [0-9]+ ) (?: : (?<count> [0-9]+ ) )? \}",
    )?;
    let (mut text, mut done) = (String::new(), 0);
    for found in placeholder.captures_iter(template) {
        let whole = found.get_match();
        text += &template[done..whole.start()];
        text += &value(&found, arguments);
        done = whole.end();
        ensure!(text.len() <= MAX_BYTES, "the template expands to more than {} MiB", MAX_BYTES >> 20);
    }
    text += &template[done..];
    Ok(text)
}

fn value(found: &Captures, arguments: &[String]) -> String {
    let part = |name| found.name(name).map(|part| part.as_str());
    let number = |digits: &str| digits.parse().unwrap_or(usize::MAX);
    let (skip, count) = match part("bare").or(part("which")) {
        Some("@" | "ARGUMENTS") => (0, usize::MAX),
        Some(position) => (number(position).wrapping_sub(1), 1),
        None => (part("from").map_or(0, number).saturating_sub(1), part("count").map_or(usize::MAX, number)),
    };
    let rest = arguments.get(skip..).unwrap_or_default();
    let value = rest[..count.min(rest.len())].join(" ");
    if value.is_empty() { part("default").unwrap_or_default().into() } else { value }
}
