//! The files that ship inside the binary: docs/, prompts/, scripts/, skills/ and themes/.
//!
//! Beside paths on disk they are written `builtin:skills/x/SKILL.md`, and a script just `builtin:NAME`.

use std::path::Path;

/// What marks a path as bundled.
pub const PREFIX: &str = "builtin:";

/// Path and text, sorted by path.
static FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/bundled.rs"));

/// The text of a file, such as `scripts/todo.lua`.
pub fn get(path: &str) -> Option<&'static str> {
    FILES.iter().find(|(name, _)| *name == path).map(|(_, text)| *text)
}

/// The path and text of each file in or below `folder`, sorted by path.
pub fn list(folder: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    FILES.iter().copied().filter(move |(path, _)| path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/')))
}

/// The name and text of each script.
pub fn scripts() -> impl Iterator<Item = (&'static str, &'static str)> {
    list("scripts").filter_map(|(path, text)| {
        let name = path.strip_prefix("scripts/")?.strip_suffix(".lua")?;
        (!name.contains('/')).then_some((name, text))
    })
}

/// The text behind a `builtin:` path.
pub fn at(path: &Path) -> Option<&'static str> {
    let name = path.to_str()?.strip_prefix(PREFIX)?;
    get(name).or_else(|| get(&format!("scripts/{name}.lua")))
}
