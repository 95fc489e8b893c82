//! How the files of several layers become one set of values.

use serde_json::Value;

use super::SettingsFile;
use crate::{chat::Object, config::overlay};

/// The lists that add up, where any other value replaces the one before it.
const ADDITIVE: [&str; 5] = ["packages", "extensions", "skills", "prompts", "themes"];
/// What `defaultTools` starts from.
const USUAL_TOOLS: [&str; 4] = ["read", "bash", "edit", "write"];

/// The files come farthest first.
pub fn merge(files: &[SettingsFile]) -> Object {
    let mut merged = Object::new();
    for file in files {
        let mut values = file.values.clone();
        for (key, value) in values.iter_mut().filter(|(key, value)| adds_up(key, value)) {
            let (Some(Value::Array(below)), Value::Array(above)) = (merged.get(key), value) else { continue };
            let no_tools = USUAL_TOOLS.iter().filter(|_| key == "defaultTools" && below.is_empty());
            above.splice(..0, below.iter().cloned().chain(no_tools.map(|name| format!("-{name}").into())));
        }
        overlay(&mut merged, values);
    }
    merged
}

/// Whether a value joins the one before it. A list of tools does when it has only `+name` and `-name`.
pub(super) fn adds_up(key: &str, value: &Value) -> bool {
    let is_change = |tool: &Value| tool.as_str().is_some_and(|name| name.starts_with(['+', '-']));
    let only_changes = |tools: &Vec<Value>| !tools.is_empty() && tools.iter().all(is_change);
    ADDITIVE.contains(&key) || (key == "defaultTools" && value.as_array().is_some_and(only_changes))
}

/// The value under a key such as `compaction.enabled`.
pub fn lookup<'a>(values: &'a Object, dotted: &str) -> Option<&'a Value> {
    values.get(dotted).or_else(|| {
        let (table, rest) = dotted.split_once('.')?;
        lookup(values.get(table)?.as_object()?, rest)
    })
}

/// The names along a dotted key. A model's name, which has a slash, keeps the dots in it.
pub(super) fn names(dotted: &str) -> Vec<&str> {
    match dotted.split_once('.') {
        Some((table, rest)) if !table.contains('/') => [vec![table], names(rest)].concat(),
        _ => vec![dotted],
    }
}

/// An object that holds only `value`, under a dotted key.
pub fn nest(dotted: &str, value: Value) -> Object {
    let mut names = names(dotted).into_iter().rev();
    let innermost = Object::from_iter(names.next().map(|name| (name.to_owned(), value)));
    names.fold(innermost, |inner, name| Object::from_iter([(name.to_owned(), inner.into())]))
}
