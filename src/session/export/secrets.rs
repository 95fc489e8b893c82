//! Finding and masking what looks like a key, before a session leaves the machine.

use std::{collections::HashSet, fmt};

use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    config::Env,
    session::{Body, Entry, Kind, Snapshot},
};

const MASK: &str = "[masked]";

/// What each looks like. Where a pattern has a group, that is the secret and the rest is its setting.
const SHAPES: [(&str, &str); 11] = [
    ("a private key", r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?-----END [A-Z ]*-----|.*)"),
    ("an API key", r"(?-u:\b)(?:sk-|gsk_|xai-|csk-|hf_|nvapi-|pplx-|[sr]k_live_)[\w-]*[0-9A-Z][\w-]{15,}"),
    ("a GitHub token", r"(?:gh[pousr]_[0-9A-Za-z]{30,}|github_pat_\w{30,})"),
    ("an access token", r"(?:glpat-|npm_|pypi-|xox[abeprs]-)[\w-]*[0-9][\w-]{18,}"),
    ("an AWS key", r"(?:AKIA|ASIA)[0-9A-Z]{16}(?-u:\b)"),
    ("a Google key", r"(?:AIza|ya29\.)[\w-]{30,}"),
    ("a signed token", r"eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}"),
    ("a password in an address", r"://[^\s/:@]*:([^\s/@$<{\[][^\s/@]{3,})@"),
    ("an authorisation header", r#"(?i)authorization["']?\s*[:=]\s*["']?(?:bearer|basic|token) +([\w.~+/=-]{12,})"#),
    (
        "a quoted secret",
        r#"(?i)(?:api_?key|api-key|secret|secret_\w*key|token|passw(?:or)?d)["']?\s*[:=]\s*["']([^\s"'$<{\[][^\s"']{7,})["']"#,
    ),
    ("a secret variable", r#"(?-u:\b)[A-Z_]*(?:KEY|SECRET|TOKEN|PASSWORD)=([^\s"'$<{\[][^\s"']{7,})"#),
];

/// Displays as what it is and how it starts, never in full.
#[derive(Debug)]
pub struct Secret {
    kind: String,
    start: String,
}

impl fmt::Display for Secret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({}…)", self.kind, self.start)
    }
}

struct Masker {
    shapes: Vec<(String, Regex)>,
    seen: HashSet<String>,
    found: Vec<Secret>,
}

/// The session without its secrets, and a list of them. The values of this environment's own keys count too, and
/// `keys`, each with its owner.
pub fn mask_secrets(snapshot: &Snapshot, env: &Env, keys: &[(String, String)]) -> (Snapshot, Vec<Secret>) {
    let is_key = |name: &str| ["KEY", "TOKEN", "SECRET", "PASSWORD"].iter().any(|end| name.ends_with(end));
    let set = env.iter().filter(|(name, _)| is_key(name)).map(|(name, value)| (format!("the value of {name}"), value));
    let own = set.chain(keys.iter().map(|(owner, key)| (format!("the key of {owner}"), key.as_str())));
    let own = own.filter(|(_, value)| value.len() >= 8).map(|(kind, value)| (kind, regex::escape(value)));
    // The general patterns would take only a part of a value that they do not expect, so these go first.
    let shapes = own.chain(SHAPES.map(|(kind, pattern)| (kind.into(), pattern.replace(r"\w", "[0-9A-Za-z_]"))));
    let shapes = shapes.filter_map(|(kind, pattern)| Some((kind, Regex::new(&pattern).ok()?))).collect();
    let mut masker = Masker { shapes, seen: HashSet::new(), found: Vec::new() };

    let mut masked = snapshot.clone();
    // A script's own entries are not exported.
    for entry in masked.entries.iter_mut().filter(|entry| entry.kind() != Kind::Custom) {
        let mut body = json!(entry.peek());
        if masker.value("", &mut body) {
            let body = Body::deserialize(body).unwrap_or(Body::Unknown);
            *entry = Entry::made(entry.shared_id().clone(), entry.parent_id().map(Into::into), entry.timestamp(), body);
        }
    }
    for text in masked.labels.values_mut().map(|label| &mut label.text).chain(&mut masked.name) {
        masker.text(text);
    }
    (masked, masker.found)
}

impl Masker {
    /// Whether anything changed. `key` is the name of the field that has the value.
    fn value(&mut self, key: &str, value: &mut Value) -> bool {
        match value {
            // Vendors' signatures are not exported, and images are not text.
            Value::String(_) if key.ends_with("Signature") => false,
            Value::Object(fields)
                if fields.get("type").is_some_and(|kind| kind == "image") && fields.contains_key("mimeType") =>
            {
                false
            }
            // With its name, `"password": "…"` in a tool's arguments is found as it would be in a file.
            Value::String(text)
                if !text.contains(char::is_whitespace) && self.text(&mut format!("{key}=\"{text}\"")) =>
            {
                if !self.text(text) {
                    *text = MASK.into();
                }
                true
            }
            Value::String(text) => self.text(text),
            Value::Array(values) => {
                values.iter_mut().map(|value| self.value(key, value)).filter(|changed| *changed).count() > 0
            }
            Value::Object(fields) => {
                fields.iter_mut().map(|(key, value)| self.value(key, value)).filter(|changed| *changed).count() > 0
            }
            _ => false,
        }
    }

    fn text(&mut self, text: &mut String) -> bool {
        let mut changed = false;
        for (kind, shape) in &self.shapes {
            if !shape.is_match(text) {
                continue;
            }
            let masked = shape.replace_all(text, |found: &Captures| {
                let whole = found.get_match();
                let secret = found.get(1).unwrap_or(whole);
                if self.seen.insert(secret.as_str().into()) {
                    let start = secret.as_str().chars().take((secret.len() / 4).min(8)).collect();
                    self.found.push(Secret { kind: kind.clone(), start });
                }
                format!("{}{MASK}{}", &text[whole.start()..secret.start()], &text[secret.end()..whole.end()])
            });
            (*text, changed) = (masked.into_owned(), true);
        }
        changed
    }
}
