//! `pi.regex`.

use std::{collections::HashMap, sync::Arc};

use anyhow::Result;
use parking_lot::Mutex;
use regex::{Captures, Regex};
use serde_json::{Value as Json, json};

use super::Area;
use crate::{chat::Object, script::Cx};

/// How many compiled patterns a script keeps.
const KEPT: usize = 128;

pub const AREA: Area = Area {
    title: "Regular expressions",
    doc: "In the syntax of Rust's `regex` crate, which takes linear time and has no look-around. `(?i)` ignores case.",
    functions: functions! {
        /// Whether the pattern matches anywhere.
        "regex.test"("text": "string", "pattern": "string") -> "boolean"
            = now, |cx, text: String, pattern| Ok(compile(cx, pattern)?.is_match(&text));
        /// The first match.
        "regex.find"("text": "string", "pattern": "string") -> "pi.Match?" = now, find;
        /// Every match.
        "regex.find_all"("text": "string", "pattern": "string") -> "pi.Match[]" = now, find_all;
        /// Replaces every match. `$1` and `${name}` stand for groups, and `$$` for a dollar sign.
        "regex.replace"("text": "string", "pattern": "string", "replacement": "string") -> "string" = now, replace;
        /// The pieces between the matches.
        "regex.split"("text": "string", "pattern": "string") -> "string[]"
            = now, |cx, text: String, pattern| Ok(compile(cx, pattern)?.split(&text).collect::<Json>());
        /// A pattern that matches just this text.
        "regex.escape"("text": "string") -> "string" = now, |_, text: String| Ok(regex::escape(&text));
    },
    types: types! {
        Open "pi.Match" {
            "text": "string",
            "groups": "string[]" => "One that took no part is empty.",
            "named": "table<string, string>",
        };
    },
};

#[derive(Default)]
struct Compiled(Mutex<HashMap<String, Arc<Regex>>>);

fn compile(cx: &Cx, pattern: String) -> Result<Arc<Regex>> {
    let compiled = cx.local.get::<Compiled>();
    let mut compiled = compiled.0.lock();
    if let Some(regex) = compiled.get(&pattern) {
        return Ok(regex.clone());
    }
    if compiled.len() == KEPT {
        compiled.clear();
    }
    let regex = Arc::new(Regex::new(&pattern)?);
    compiled.insert(pattern, regex.clone());
    Ok(regex)
}

fn describe(regex: &Regex, found: &Captures) -> Json {
    let groups: Vec<_> = found.iter().skip(1).map(|group| group.map_or("", |group| group.as_str())).collect();
    let named =
        regex.capture_names().flatten().filter_map(|name| Some((name.into(), found.name(name)?.as_str().into())));
    json!({ "text": &found[0], "groups": groups, "named": named.collect::<Object>() })
}

fn find(cx: &Cx, text: String, pattern: String) -> Result<Option<Json>> {
    let regex = compile(cx, pattern)?;
    Ok(regex.captures(&text).map(|found| describe(&regex, &found)))
}

fn find_all(cx: &Cx, text: String, pattern: String) -> Result<Json> {
    let regex = compile(cx, pattern)?;
    Ok(regex.captures_iter(&text).map(|found| describe(&regex, &found)).collect())
}

fn replace(cx: &Cx, text: String, pattern: String, replacement: String) -> Result<String> {
    Ok(compile(cx, pattern)?.replace_all(&text, replacement).into())
}
