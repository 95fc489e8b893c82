//! Providers as models.json, models.toml and scripts declare them.

use std::{collections::BTreeMap, path::Path};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{Json, Model};
use crate::{
    chat::{Object, did_you_mean},
    config::{Problem, overlay},
};

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Declared {
    pub name: Option<String>,
    pub api_key: Option<String>,
    pub auth_header: bool,
    pub models: Vec<Object>,
    pub model_overrides: BTreeMap<String, Object>,
    /// The keys that it shares with its models: `api`, `baseUrl`, `headers` and `compat`.
    #[serde(skip)]
    pub shared: Object,
}

const SHARED: [&str; 4] = ["api", "baseUrl", "headers", "compat"];

/// For suggestions.
const COMMON: &str = "name api apiKey authHeader baseUrl headers compat models modelOverrides id reasoning input cost \
    contextWindow maxTokens thinkingLevelMap samplingParams cacheRead cacheWrite";

/// Keys that mean something to Pi and nothing here.
const PASSED_OVER: &str = "oauth imageModelOverrides classifierModelOverrides type inputLimits promptCache imageOutput \
    supportsOpenAIGrammarTools supportsMidConvoSystemMessages supportsMidConvoToolAdditions \
    supportsStrictMode supportsStrictTools supportsAdditionalTools supportsToolSearch supportsTemperature \
    supportsMidConvoToolChanges supportsMessageThreads allowedFallbackModels imageInput sendImageOptInHeader";

impl Declared {
    /// Reads the provider `id` from `file`. A model that is wrong is left out; a provider that is wrong is `None`.
    pub fn read(id: &str, value: &Value, file: &Path, problems: &mut Vec<Problem>) -> Option<Self> {
        let mut own = value.clone();
        // Lua has one kind of empty table.
        own.as_object_mut()
            .into_iter()
            .for_each(|own| own.retain(|_, it| it.as_object().is_none_or(|it| !it.is_empty())));
        let shared = SHARED.into_iter().filter_map(|key| own.as_object_mut()?.shift_remove_entry(key)).collect();
        let mut report =
            |place: &str, what: &str| problems.push(Problem::new(file, format!("providers.{id}{place}{what}")));
        let mut declared = Self { shared, ..check::<Self>(&own, "", &mut report)? };
        check::<Model>(&declared.shared, "", &mut report)?;
        let mut number = 0..;
        declared.models.retain(|entry| {
            let place = format!(".models[{}]", number.next().unwrap_or_default());
            if entry.get("id").and_then(Json::filled).is_none() {
                report(&place, " has no id");
                return false;
            }
            entry.get("type").is_none_or(|kind| kind == "chat") && check::<Model>(entry, &place, &mut report).is_some()
        });
        declared
            .model_overrides
            .retain(|id, it| check::<Model>(&*it, &format!(".modelOverrides.{id}"), &mut report).is_some());
        Some(declared)
    }

    /// Lays a later declaration over this one. Their models add up.
    pub fn extend(&mut self, later: Self) {
        self.name = later.name.or(self.name.take());
        self.api_key = later.api_key.or(self.api_key.take());
        self.auth_header |= later.auth_header;
        self.models.extend(later.models);
        self.model_overrides.extend(later.model_overrides);
        overlay(&mut self.shared, later.shared);
    }

    pub fn get(&self, shared_key: &str) -> Option<&str> {
        self.shared.get(shared_key)?.filled()
    }
}

/// Reports unknown keys and wrong values by their place. It never quotes a value, which may be a key.
fn check<'a, T: DeserializeOwned>(
    value: impl serde::Deserializer<'a>,
    place: &str,
    report: &mut impl FnMut(&str, &str),
) -> Option<T> {
    let mut unknown = |path: serde_ignored::Path| {
        let path = path.to_string();
        let key = path.rsplit('.').next().unwrap_or_default();
        if !PASSED_OVER.split_whitespace().any(|known| known == key) {
            report(place, &format!(": unknown key \"{path}\"{}", did_you_mean(key, COMMON.split_whitespace())));
        }
    };
    let result = serde_path_to_error::deserialize(serde_ignored::Deserializer::new(value, &mut unknown));
    let explain = |error: serde_path_to_error::Error<_>| {
        let said = error.to_string();
        let wanted = said.rsplit_once(", expected ").map_or("another value", |(_, wanted)| wanted);
        let wanted =
            wanted.replace("u64", "a whole number").replace("f64", "a number").replace("struct Declared", "a map");
        report(place, &format!("{}: expected {wanted}", format!(".{}", error.path()).trim_end_matches('.')));
    };
    result.map_err(explain).ok()
}
