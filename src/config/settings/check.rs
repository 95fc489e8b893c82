//! Reads one settings file and keeps what is valid in it, so that a bad value costs only itself.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::Value;
use serde_path_to_error::Segment;

use super::{Settings, lookup};
use crate::{
    chat::{Object, did_you_mean},
    config::{
        Layer, Problem, Scope,
        read::{line_at, parse, read_optional},
    },
};

/// Pi's keys that mean nothing here. They are passed over in silence, since Pi may share the file.
pub(super) const PI_ONLY: &[&str] = &[
    "$schema",
    "cacheWarming",
    "codemode",
    "collapseChangelog",
    "deviceId",
    "enableAnalytics",
    "extensionChangelogVersions",
    "lastChangelogVersion",
    "markdown.mermaid",
    "markdown.showLinkUrls",
    "notices",
    "radiusIntroShown",
    "retry.maxDelayMs",
    "retry.provider.maxRetries",
    "retry.provider.timeoutMs",
    "selfUpdateCommand",
    "sessionShareDestination",
    "showCacheMissNotices",
    "showHardwareCursor",
    "terminal.clearOnShrink",
    "trackingId",
    "transport",
    "tuiMode",
    "warnings",
    "websocketConnectTimeoutMs",
    "websockets",
];

/// A project could use these to trust itself, or to see requests and their keys.
const USER_ONLY: [&str; 2] = ["defaultProjectTrust", "httpProxy"];

/// Each bad value costs a pass over the file, so past this many the rest of it is given up.
const MAX_FAULTS: usize = 100;

/// The valid part of a settings.json or settings.toml.
#[derive(Clone, Debug)]
pub struct SettingsFile {
    pub path: PathBuf,
    pub layer: Layer,
    pub values: Object,
}

/// What is wrong, and under which key.
type Fault = (Vec<String>, String);

impl SettingsFile {
    /// `Ok(None)` when there is no such file, and `Err` when none of it can be used.
    pub fn read(path: &Path, layer: &Layer, problems: &mut Vec<Problem>) -> Result<Option<Self>, Problem> {
        let Some(text) = read_optional(path)? else { return Ok(None) };
        let mut values = parse(path, &text)?;
        modernise(&mut values);
        let mut faults = Vec::new();
        for key in USER_ONLY {
            if layer.scope != Scope::User && values.shift_remove(key).is_some() {
                faults.push((vec![key.into()], format!("\"{key}\" can be set only in the user's own settings")));
            }
        }
        let values = sift(values, &mut faults);
        problems.extend(faults.into_iter().map(|(key, why)| Problem::new(path, why).at(line_of(&text, &key))));
        Ok(Some(Self { path: path.into(), layer: layer.clone(), values }))
    }
}

/// Refuses a change that a file would have been faulted for.
pub fn check_override(values: &Object) -> Result<()> {
    let mut faults = Vec::new();
    sift(values.clone(), &mut faults);
    match faults.pop() {
        Some((_, why)) => bail!(why),
        None => Ok(()),
    }
}

/// Rewrites the forms that older versions of Pi saved, and drops nulls, which mean "not set".
fn modernise(values: &mut Object) {
    values.retain(|_, value| !value.is_null());
    if let Some(mode) = values.shift_remove("queueMode") {
        values.entry("steeringMode").or_insert(mode);
    }
    if let Some(Value::Object(mut old)) = values.get("skills").cloned() {
        values.insert("skills".into(), old.shift_remove("customDirectories").unwrap_or(Value::Array(Vec::new())));
        if let Some(commands) = old.shift_remove("enableSkillCommands") {
            values.entry("enableSkillCommands").or_insert(commands);
        }
    }
}

/// Removes each value that [`Settings`] cannot hold. Unknown keys are faulted, but stay for scripts to read.
fn sift(values: Object, faults: &mut Vec<Fault>) -> Object {
    let mut values = Value::Object(values);
    while let Err(error) = serde_path_to_error::deserialize::<_, Settings>(&values) {
        let key: Vec<String> = error.path().iter().filter_map(segment_name).collect();
        let bad = remove(&mut values, &key).filter(|_| faults.len() < MAX_FAULTS);
        let Some(bad) = bad else {
            faults.push((Vec::new(), "there are too many bad values; none of this file is used".into()));
            return Object::new();
        };
        let why = match error.inner().to_string() {
            why if why.contains("untagged enum") => {
                format!("{bad} is not one of its forms; see `pi docs configuration`")
            }
            why if ["u8", "u16", "u32", "u64", "usize"]
                .iter()
                .any(|number| why.ends_with(&format!("expected {number}"))) =>
            {
                format!("{bad} is not a whole number in its range")
            }
            why => why.replace("unknown variant", "unknown value"),
        };
        faults.push((key, format!("\"{}\" is ignored: {why}", error.path())));
    }
    let mut unknown = Vec::new();
    let mut note = |path: serde_ignored::Path| unknown.push(ignored_key(&path));
    Settings::deserialize(serde_ignored::Deserializer::new(&values, &mut note)).ok();
    unknown.retain(|key| !PI_ONLY.contains(&key.join(".").as_str()));
    faults.extend(unknown.into_iter().take(MAX_FAULTS).map(|key| {
        let why = format!("unknown setting \"{}\"{}", key.join("."), suggestion(&key));
        (key, why)
    }));
    if let Value::Object(values) = values { values } else { Object::new() }
}

fn segment_name(segment: &Segment) -> Option<String> {
    match segment {
        Segment::Map { key } => Some(key.clone()),
        Segment::Seq { index } => Some(index.to_string()),
        Segment::Enum { .. } | Segment::Unknown => None,
    }
}

fn ignored_key(path: &serde_ignored::Path) -> Vec<String> {
    match path {
        serde_ignored::Path::Map { parent, key } => [ignored_key(parent), vec![key.clone()]].concat(),
        _ => Vec::new(),
    }
}

/// Takes out the value at `key`, or the nearest above it that can be reached.
fn remove(value: &mut Value, key: &[String]) -> Option<Value> {
    let (first, rest) = key.split_first()?;
    match value {
        Value::Object(object) => remove(object.get_mut(first)?, rest).or_else(|| object.shift_remove(first)),
        Value::Array(items) => first.parse().ok().filter(|index| *index < items.len()).map(|index| items.remove(index)),
        _ => None,
    }
}

/// The likeliest key that was meant: one beside it, or else one that belongs to another table.
fn suggestion(key: &[String]) -> String {
    let (Some((typed, table)), Ok(Value::Object(all))) = (key.split_last(), serde_json::to_value(Settings::default()))
    else {
        return String::new();
    };
    let home = all.iter().find(|(_, table)| table.get(typed).is_some()).map(|(name, _)| format!("{name}.{typed}"));
    let home = home.or_else(|| all.contains_key(typed).then(|| typed.clone()));
    if let Some(home) = home {
        let place = if home == *typed { " at the top of the file, above any [table]" } else { "" };
        return format!("; did you mean \"{home}\"{place}?");
    }
    let beside = (1..=table.len()).rev().find_map(|depth| lookup(&all, &table[..depth].join("."))?.as_object());
    // The budgets under `compaction.modelOverrides` have the names of those under `compaction`.
    let beside = beside.filter(|keys| !keys.is_empty()).or_else(|| all.get(table.first()?)?.as_object());
    let of_pi = PI_ONLY.iter().copied().filter(|name| table.is_empty() && !name.contains('.'));
    did_you_mean(typed, beside.unwrap_or(&all).keys().map(String::as_str).chain(of_pi))
}

/// The line where `key` is set: each of its names in turn, standing as a key and outside a comment.
fn line_of(text: &str, key: &[String]) -> Option<usize> {
    let mut found = None;
    for name in key.iter().filter(|name| name.parse::<usize>().is_err()) {
        let from = found.unwrap_or(0);
        let stands_as_key = |at: &usize| {
            let before = text[..*at].rsplit('\n').next().unwrap_or_default();
            let after = text[at + name.len()..].trim_start_matches(['"', '\'', ' ', '\t']);
            !before.ends_with(char::is_alphanumeric)
                && !before.trim_start().starts_with(['#', '/'])
                && after.starts_with([':', '=', '.', ']'])
        };
        found = text[from..].match_indices(name.as_str()).map(|(at, _)| from + at).find(stands_as_key).or(found);
    }
    found.map(|at| line_at(text, at))
}
