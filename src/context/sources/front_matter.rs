//! The YAML between `---` lines at the top of a skill or template, read as people write it.

use std::path::Path;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{chat::Object, config::Problem};

/// Far above what any name, description and metadata need.
const MAX_BYTES: usize = 64 << 10;

/// The keys that skills and templates use.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct FrontMatter {
    pub name: Option<String>,
    pub description: Option<String>,
    pub argument_hint: Option<String>,
    pub disable_model_invocation: Option<bool>,
}

/// The front matter, which may be absent, and the trimmed text after it.
pub fn parse<'a, T: DeserializeOwned + Default>(path: &Path, text: &'a str) -> Result<(T, &'a str), Problem> {
    let is_fence = |line: &str| line.trim_end() == "---";
    let opening = text.len() - text.trim_start().len();
    let mut lines = text[opening..].split_inclusive('\n');
    let Some(fence) = lines.next().filter(|line| is_fence(line)) else {
        return Ok((T::default(), text.trim()));
    };
    let start = opening + fence.len();
    let first_line = text[..start].lines().count();
    let length: usize = lines.take_while(|line| !is_fence(line)).map(str::len).sum();
    let (yaml, rest) = text[start..].split_at(length);
    let fault = |why: &str, line: usize| Problem::new(path, why).at(first_line + line);
    let Some(body) = rest.strip_prefix("---") else { return Err(fault("the front matter has no closing ---", 0)) };
    if yaml.len() > MAX_BYTES {
        return Err(fault(&format!("the front matter is larger than the limit of {} KiB", MAX_BYTES >> 10), 0));
    }
    if let Some(front) = plain_fields(yaml).and_then(|fields| T::deserialize(Value::Object(fields)).ok()) {
        return Ok((front, body.trim()));
    }
    let read = |yaml: &str| serde_saphyr::from_str::<Option<T>>(yaml).map(Option::unwrap_or_default);
    match read(yaml).or_else(|_| read(&quote_values(yaml))) {
        Ok(front) => Ok((front, body.trim())),
        Err(error) => {
            let why = error.without_snippet().to_string();
            let why = why.split(" at line ").next().unwrap_or_default();
            Err(fault(&format!("bad front matter: {why}"), error.location().map_or(0, |at| at.line() as usize)))
        }
    }
}

/// The usual front matter, in which each line is a key and its text. With hundreds of skills, the YAML parser would be
/// most of the start-up.
fn plain_fields(yaml: &str) -> Option<Object> {
    const NOT_TEXT: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    let field = |line: &str| {
        let (key, value) = line.split_once(": ")?;
        let value = value.trim();
        let quoted = ['"', '\''].into_iter().find_map(|mark| value.strip_prefix(mark)?.strip_suffix(mark));
        let is_text = match quoted {
            Some(text) => !text.contains(&value[..1]) && !text.contains('\\'),
            None => {
                let is_keyword = NOT_TEXT.iter().any(|word| value.eq_ignore_ascii_case(word));
                let is_hint = key == "argument-hint" && value.starts_with(['<', '[']);
                (is_hint || value.starts_with(char::is_alphabetic)) && !value.contains('#') && !is_keyword
            }
        };
        let is_key = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        (is_key && is_text).then(|| (key.to_owned(), quoted.unwrap_or(value).into()))
    };
    yaml.lines().map(field).collect()
}

/// Quotes the bare values of top-level keys, so that `description: Use for: tests` and `argument-hint: [a] [b]` are
/// text. Every line keeps its number.
fn quote_values(yaml: &str) -> String {
    let indented = |line: &&str| line.starts_with([' ', '\t']);
    let (mut quoted, mut lines) = (String::new(), yaml.lines().peekable());
    while let Some(line) = lines.next() {
        match line.split_once(':').filter(|(key, value)| !indented(&line) && is_bare(key, value.trim())) {
            Some((key, first)) => {
                let mut value = first.trim().to_owned();
                while let Some(more) = lines.next_if(indented) {
                    value = format!("{value}\n {}", more.trim());
                }
                // What YAML reads rightly stays bare: a switch, a number, or text with a comment after it.
                let is_safe = value.starts_with(char::is_alphanumeric) && !value.contains(':');
                let value = if is_safe { value } else { format!("'{}'", value.replace('\'', "''")) };
                quoted += &format!("{key}: {value}\n");
            }
            None => quoted += &format!("{line}\n"),
        }
    }
    quoted
}

fn is_bare(key: &str, value: &str) -> bool {
    // `"Quick" checks` is bare; `"Quick checks"` is not, nor is a quote that goes on to the next line.
    let closed_early = |quote| {
        value[1..].rsplit_once(quote).is_some_and(|(_, after)| !matches!(after.trim().chars().next(), None | Some('#')))
    };
    match value.chars().next() {
        _ if key.starts_with(['#', '-']) => false,
        None | Some('|' | '>' | '#') => false,
        Some(quote @ ('"' | '\'')) => closed_early(quote),
        Some(_) => true,
    }
}
