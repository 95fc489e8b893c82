//! Credentials: where a provider's key comes from.

use std::{fmt, path::PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::{Json, Model, Models, aws, models::Provider, secret::Variables, vendor::Vendor, wire};
use crate::config::{Problem, read_document};

/// Where a provider's credentials come from, in order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Flag,
    Stored,
    Declared,
    Variable(&'static str),
    Aws,
    NotNeeded,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Flag => "--api-key",
            Self::Stored => "auth.json",
            Self::Declared => "the provider's apiKey",
            Self::Variable(name) => name,
            Self::Aws => "AWS credentials",
            Self::NotNeeded => "no key needed",
        })
    }
}

impl Origin {
    pub fn is_secret(&self) -> bool {
        *self != Self::NotNeeded
    }
}

impl Models {
    pub(super) fn auth_path(&self) -> PathBuf {
        self.config.dirs.agent.join("auth.json")
    }

    pub(super) fn stored(&self) -> Result<Value, Problem> {
        let path = self.auth_path();
        let unquoted = |problem: Problem| Problem { message: "cannot be read as a JSON object".into(), ..problem };
        if path.exists() { read_document(&path).map_err(unquoted) } else { Ok(Value::Null) }
    }

    pub(super) fn variables<'a>(&'a self, provider: &Provider, stored: &'a Value) -> Variables<'a> {
        Variables { own: &stored[&provider.id]["env"], env: &self.config.env }
    }

    /// Says whose key `--api-key` is. The first word counts, so that no later switch takes the key elsewhere.
    pub fn bind_key(&self, model: &Model) {
        self.memory.key_owner.get_or_init(|| model.provider.clone());
    }

    /// `--api-key` was given, and could yet be any provider's.
    pub fn key_is_loose(&self) -> bool {
        self.api_key.is_some() && self.memory.key_owner.get().is_none()
    }

    /// The origin of a provider's credentials, with its key as it is written there.
    fn source<'a>(&'a self, provider: &'a Provider, stored: &'a Value) -> Option<(Origin, &'a str)> {
        let (entry, variables) = (&stored[&provider.id], self.variables(provider, stored));
        let flag = self.api_key.as_deref().filter(|_| self.memory.key_owner.get() == Some(&provider.id));
        let saved = entry["key"].filled().filter(|_| matches!(entry["type"].text(), "api_key" | ""));
        let declared = provider.declared.as_ref().and_then(|declared| declared.api_key.as_deref());
        let written = [(Origin::Flag, flag), (Origin::Stored, saved), (Origin::Declared, declared)];
        let names = provider.vendor.into_iter().flat_map(Vendor::key_variables);
        let mut keys = written.into_iter().chain(names.map(|name| (Origin::Variable(name), variables.get(name))));
        keys.find_map(|(origin, key)| Some((origin, key?))).or_else(|| {
            let signs = provider.setting("api").or(provider.vendor.map(|vendor| vendor.api)) == Some(wire::BEDROCK);
            let keyless = provider.vendor.is_none_or(Vendor::is_local).then_some(Origin::NotNeeded);
            Some((if signs && aws::is_configured(variables) { Origin::Aws } else { keyless? }, ""))
        })
    }

    /// As far as can be told without running a command.
    pub(super) fn origin(&self, provider: &Provider, stored: &Value) -> Option<Origin> {
        let (origin, key) = self.source(provider, stored)?;
        let is_template = matches!(origin, Origin::Stored | Origin::Declared) && !key.starts_with('!');
        (!is_template || self.variables(provider, stored).interpolate(key).is_ok()).then_some(origin)
    }

    /// The providers that have credentials, or need none.
    pub(super) fn ready(&self) -> Vec<&Provider> {
        let stored = self.stored().unwrap_or_default();
        self.providers.iter().filter(|it| self.key_is_loose() || self.origin(it, &stored).is_some()).collect()
    }

    pub fn has_credentials(&self, model: &Model) -> bool {
        let stored = self.stored().unwrap_or_default();
        self.provider(&model.provider).is_some_and(|it| self.key_is_loose() || self.origin(it, &stored).is_some())
    }

    /// An error that says how to add the key, if the model has none.
    pub fn require_credentials(&self, model: &Model) -> Result<()> {
        if !self.has_credentials(model) {
            bail!(self.how_to_add_key(self.named(&model.provider)?));
        }
        Ok(())
    }

    /// A provider's key, which is empty where the origin has none. It may run the user's command.
    pub async fn key(&self, provider: &str) -> Result<(Origin, String)> {
        self.key_in(self.named(provider)?, &self.stored().unwrap_or_default()).await
    }

    pub(super) async fn key_in(&self, provider: &Provider, stored: &Value) -> Result<(Origin, String)> {
        let Some((origin, written)) = self.source(provider, stored) else { bail!(self.how_to_add_key(provider)) };
        let known = self.memory.printed.lock().get(written).cloned().filter(|_| origin == Origin::Stored);
        let key = match (origin, known) {
            (_, Some(key)) => key,
            (Origin::Stored | Origin::Declared, None) => {
                let resolved = self.variables(provider, stored).resolve(written).await;
                resolved.with_context(|| format!("Cannot get the key for {} from {origin}", provider.id))?
            }
            _ => written.into(),
        };
        if origin == Origin::Stored && written.starts_with('!') {
            self.memory.printed.lock().insert(written.into(), key.clone());
        }
        Ok((origin, key.trim().into()))
    }

    /// Each key that is known without running a command, in use or not, with its provider.
    pub fn known_keys(&self) -> Vec<(String, String)> {
        let stored = self.stored().unwrap_or_default();
        let saved = stored.as_object().into_iter().flatten().flat_map(|(id, entry)| {
            ["key", "access", "refresh"]
                .into_iter()
                .filter_map(move |field| Some((id.as_str(), entry[field].filled()?)))
        });
        let declared =
            self.providers.iter().filter_map(|it| Some((it.id.as_str(), it.declared.as_ref()?.api_key.as_deref()?)));
        let printed = self.memory.printed.lock();
        let keys = saved.chain(declared).chain(self.api_key.as_deref().map(|key| ("--api-key", key)));
        let keys = keys.map(|(id, key)| (id, printed.get(key).map_or(key, String::as_str)));
        keys.filter(|(_, key)| !key.starts_with(['$', '!'])).map(|(id, key)| (id.into(), key.trim().into())).collect()
    }

    pub(super) fn how_to_add_key(&self, provider: &Provider) -> String {
        let (id, variable) = (&provider.id, provider.vendor.and_then(|vendor| vendor.key_variables().next()));
        let note = match self.stored() {
            Ok(stored) if stored[id]["type"] == "oauth" => " The sign-in that Pi stored is not used here.".into(),
            Ok(stored) if !stored[id].is_null() && stored[id]["key"].filled().is_none() => {
                r#" Its entry in auth.json should read { "type": "api_key", "key": "..." }."#.into()
            }
            Ok(stored) => {
                let written = self.source(provider, &stored).map(|(_, key)| key).unwrap_or_default();
                let unset = self.variables(provider, &stored).interpolate(written).err();
                unset.map(|error| format!(" Its key is written with a variable, but {error}.")).unwrap_or_default()
            }
            Err(problem) => format!(" ({problem})"),
        };
        let variable = variable.unwrap_or("its apiKey");
        format!("No API key for {id}: set {variable}, or use /login or `pi auth login {id}`.{note}")
    }
}
