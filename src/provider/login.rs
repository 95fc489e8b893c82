//! Storing a provider's key in auth.json, with whatever else it takes to reach that provider.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;

use super::{Models, Origin, local, models::Provider};
use crate::{chat::Object, config::update_private_json};

const AZURE_RESOURCE: &str = "AZURE_OPENAI_RESOURCE_NAME";
pub(super) const AZURE_ADDRESS: &str = "AZURE_OPENAI_BASE_URL";

/// A provider, as a list of logins shows it.
pub struct Account {
    pub id: String,
    pub name: String,
    pub origin: Option<Origin>,
    /// auth.json has an entry for it, whether or not that is a key.
    pub stored: bool,
    /// That entry is a subscription of Pi's, which a key would replace.
    pub signed_in: bool,
    /// A server on the user's machine, which may need no key.
    pub local: bool,
    /// The usual variable for its key.
    pub variable: Option<&'static str>,
    pub question: Option<Question>,
}

/// What a login asks beside the key. The answer is kept as a variable in the entry's `env`.
pub struct Question {
    pub prompt: String,
    /// What holds if there is no answer.
    pub usual: String,
    variable: &'static str,
}

impl Models {
    pub fn accounts(&self) -> Vec<Account> {
        let stored = self.stored().unwrap_or_default();
        self.providers.iter().map(|provider| self.describe(provider, &stored)).collect()
    }

    pub fn account(&self, provider: &str) -> Result<Account> {
        Ok(self.describe(self.named(provider)?, &self.stored().unwrap_or_default()))
    }

    fn describe(&self, provider: &Provider, stored: &serde_json::Value) -> Account {
        let (entry, variables) = (&stored[&provider.id], self.variables(provider, stored));
        let question = provider.vendor.filter(|_| provider.setting("baseUrl").is_none()).and_then(|vendor| {
            if let Some(variable) = local::address_variable(vendor) {
                let usual = local::root_of(&self.address(vendor, stored)).into();
                return Some(Question { prompt: "Address".into(), usual, variable });
            }
            let (prompt, variable, given) = match vendor.base_url.split(['{', '}']).nth(1)? {
                AZURE_RESOURCE => ("Resource name or base URL", AZURE_RESOURCE, variables.get(AZURE_ADDRESS)),
                "region" => ("Region", "AWS_REGION", variables.get("AWS_DEFAULT_REGION")),
                variable => ("Account id", variable, None),
            };
            let usual = given.or(variables.get(variable)).unwrap_or_default().into();
            Some(Question { prompt: prompt.into(), usual, variable })
        });
        Account {
            id: provider.id.clone(),
            name: provider.name().into(),
            origin: self.origin(provider, stored),
            stored: !entry.is_null(),
            signed_in: entry["type"] == "oauth",
            local: provider.is_local(),
            variable: provider.vendor.and_then(|vendor| vendor.key_variables().next()),
            question,
        }
    }

    /// Stores a key, `$NAME` or `!command`, and the answer to the account's question, which may be empty. Other
    /// providers' entries stay, and so does the rest of this one's `env`.
    pub fn log_in(&self, account: &Account, key: &str, answer: &str) -> Result<PathBuf> {
        let (key, answer) = (key.trim(), answer.trim());
        ensure!(account.local || !key.is_empty(), "the key is empty");
        ensure!(key.starts_with('!') || key.chars().all(|c| c.is_ascii_graphic()), "a key is one word of ASCII");
        ensure!(!answer.contains(char::is_whitespace), "\"{answer}\" must be one word");
        self.stored()?;
        update_private_json(&self.auth_path(), |entries| {
            let mut env = entries.get(&account.id).and_then(|old| old["env"].as_object().cloned()).unwrap_or_default();
            if let Some(question) = account.question.as_ref().filter(|_| !answer.is_empty()) {
                env.shift_remove(AZURE_ADDRESS);
                let is_address = question.variable == AZURE_RESOURCE && answer.contains("://");
                env.insert(if is_address { AZURE_ADDRESS } else { question.variable }.into(), answer.into());
            }
            let mut entry = Object::from_iter([("type".into(), json!("api_key"))]);
            entry.extend((!key.is_empty()).then(|| ("key".into(), key.into())));
            entry.extend((!env.is_empty()).then(|| ("env".into(), env.into())));
            entries.insert(account.id.clone(), entry.into());
            Ok(())
        })?;
        self.forget(&account.id);
        Ok(self.auth_path())
    }

    /// Removes a provider's entry from auth.json, and says whether there was one.
    pub fn log_out(&self, provider: &str) -> Result<bool> {
        let stored = self.stored()?;
        let id = if stored.get(provider).is_some() { provider } else { &self.named(provider)?.id };
        self.forget(id);
        Ok(stored.get(id).is_some()
            && update_private_json(&self.auth_path(), |all| Ok(all.shift_remove(id).is_some()))?)
    }

    /// Drops what was worked out from a provider's old entry.
    fn forget(&self, id: &str) {
        self.memory.printed.lock().clear();
        self.memory.listed.lock().remove(id);
    }
}
