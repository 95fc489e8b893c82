//! From what the user typed, or did not, to a model.

use std::{cell::LazyCell, cmp::Reverse, sync::Arc};

use anyhow::{Context, Result, bail, ensure};
use globset::GlobBuilder;

use super::{Model, Models, models::Provider};
use crate::chat::{ThinkingLevel, did_you_mean};

/// A model, and the thinking level that was named with it.
pub type Choice = (Arc<Model>, Option<ThinkingLevel>);

impl Models {
    pub(super) fn named(&self, id: &str) -> Result<&Provider> {
        self.provider(id).with_context(|| {
            let place = format!("providers.{id}");
            match self.problems().iter().find(|problem| problem.message.starts_with(&place)) {
                Some(problem) => problem.to_string(),
                None => {
                    format!("Unknown provider \"{id}\"{}", did_you_mean(id, self.providers.iter().map(|it| &*it.id)))
                }
            }
        })
    }

    /// The model for `--provider` and `--model`. A pattern is an id, `provider/id` or a part of an id or name, and may
    /// end in `:level`. Once the provider is named, an id that nothing matches is taken at its word.
    pub async fn resolve(&self, provider: Option<&str>, pattern: Option<&str>) -> Result<Choice> {
        let provider = provider.map(|id| self.named(id)).transpose()?;
        let Some(pattern) = pattern.map(str::trim).filter(|pattern| !pattern.is_empty()) else {
            let Some(provider) = provider else { return Ok((self.initial().await?, None)) };
            let asked = self.ask(provider).await;
            let none = || asked.err().unwrap_or_else(|| anyhow::anyhow!("{} has no model", provider.name()));
            return Ok((self.default_of(provider).ok_or_else(none)?, None));
        };
        let (name, level) = split_level(pattern);
        let prefixed = name.split_once('/').and_then(|(prefix, id)| Some((self.provider(prefix)?, id)));
        let (provider, id) = match (provider, prefixed) {
            (Some(named), Some((prefix, id))) if named.id == prefix.id && self.get(&named.id, name).is_none() => {
                (named, id)
            }
            (Some(named), _) => (named, name),
            // `openai/gpt-oss-120b` is also an id at other providers, one of which may be the one with a key.
            (None, Some((prefix, id))) if self.is_ready(prefix) || self.with_id(name).is_empty() => (prefix, id),
            _ => return Ok((self.search(name).await?, level)),
        };
        ensure!(!id.is_empty(), "\"{pattern}\" names no model");
        if let Some(model) = self.get(&provider.id, id) {
            return Ok((model, level));
        }
        // A server that is down is reported by the first request to it.
        let _ = self.ask(provider).await;
        if let Some(model) = best(&self.models_of(provider), id).into_iter().next() {
            return Ok((model, level));
        }
        let model = self.assume(&provider.id, id).with_context(|| self.no_match(name))?;
        // Nothing else says whether a model that is not listed can think.
        let reasoning = model.reasoning || level > Some(ThinkingLevel::Off);
        Ok((Arc::new(Model { reasoning, ..Model::clone(&model) }), level))
    }

    /// Whether a pattern leaves no doubt: it is `provider/id`, or the whole id of one available model. An id that is
    /// not listed counts, unless it is a part of one that is.
    pub fn names_one(&self, pattern: &str) -> bool {
        let name = split_level(pattern).0;
        let prefixed = name.split_once('/').and_then(|(prefix, id)| Some((self.provider(prefix)?, id)));
        prefixed.is_some_and(|(provider, id)| {
            self.get(&provider.id, id).is_some() || !id.is_empty() && best(&self.models_of(provider), id).is_empty()
        }) || self.with_id(name).len() == 1
    }

    /// Each available model of exactly this id.
    fn with_id(&self, id: &str) -> Vec<Arc<Model>> {
        self.ready().into_iter().filter_map(|provider| self.get(&provider.id, id)).collect()
    }

    fn is_ready(&self, provider: &Provider) -> bool {
        self.ready().iter().any(|ready| ready.id == provider.id)
    }

    async fn search(&self, name: &str) -> Result<Arc<Model>> {
        let mut found = self.with_id(name);
        if found.is_empty() {
            found = best(&self.available(), name);
        }
        if found.is_empty() {
            self.discover().await;
            found = best(&self.available(), name);
        }
        let providers: Vec<_> = found.iter().map(|model| &*model.provider).collect();
        if self.key_is_loose() && providers.len() > 1 {
            bail!("\"{name}\" is offered by {}; say with --provider whose key --api-key is", providers.join(", "));
        }
        let usual = found.iter().find(|model| self.config.settings.default_provider.as_ref() == Some(&model.provider));
        usual.or(found.first()).cloned().with_context(|| self.no_match(name))
    }

    fn no_match(&self, name: &str) -> String {
        let locked = self.providers.iter().find(|it| !self.is_ready(it) && !best(&self.models_of(it), name).is_empty());
        let available = self.available();
        match locked {
            Some(provider) => format!("No model with a key matches \"{name}\". {}", self.how_to_add_key(provider)),
            None => {
                let hint = did_you_mean(name, available.iter().map(|model| &*model.id));
                format!("No model matches \"{name}\"{hint} (`pi --list-models` lists them){}", self.problem_lines())
            }
        }
    }

    fn problem_lines(&self) -> String {
        self.problems().iter().map(|problem| format!("\n{problem}")).collect()
    }

    fn default_of(&self, provider: &Provider) -> Option<Arc<Model>> {
        let usual = provider.vendor.and_then(|vendor| self.get(&provider.id, vendor.default_model));
        usual.or_else(|| self.models_of(provider).into_iter().next())
    }

    /// The model of the settings, if it has credentials.
    pub async fn configured(&self) -> Option<Arc<Model>> {
        let settings = &self.config.settings;
        let named = match (settings.default_provider.as_deref(), settings.default_model.as_deref()) {
            (Some(provider), Some(id)) => self.find(provider, id).await,
            (None, None) => None,
            (provider, id) => Box::pin(self.resolve(provider, id)).await.ok().map(|(model, _)| model),
        };
        named.filter(|model| self.has_credentials(model))
    }

    /// The model of the settings; else the first that the user declared; else that of the first vendor with a key.
    pub async fn initial(&self) -> Result<Arc<Model>> {
        if let Some(model) = self.configured().await {
            return Ok(model);
        }
        ensure!(!self.key_is_loose(), "--api-key needs --provider or --model, to say whose key it is");
        let mut ready = self.ready();
        ready.retain(|provider| !provider.is_local() || provider.declared.is_some());
        ready.sort_by_key(|provider| provider.declared.is_none());
        if let Some(model) = ready.into_iter().find_map(|provider| self.default_of(provider)) {
            return Ok(model);
        }
        self.discover().await;
        let running = self.providers.iter().filter(|it| it.is_local()).find_map(|it| Some((it, self.default_of(it)?)));
        let local = match running {
            Some((server, model)) => {
                format!("{} is running here: use /model, or `pi --model {}`.", server.name(), model.key())
            }
            None => "For a local model, start Ollama, llama.cpp or LM Studio, and use /model or --provider.".into(),
        };
        let provider = self.config.settings.default_provider.as_deref();
        let key = match provider.and_then(|id| self.provider(id)).filter(|provider| !self.is_ready(provider)) {
            Some(provider) => self.how_to_add_key(provider),
            None => "Add a key with /login or `pi auth login`, or set one such as ANTHROPIC_API_KEY or OPENAI_API_KEY."
                .into(),
        };
        bail!("No model is set up.\n{key}\n{local}{}", self.problem_lines())
    }

    /// The available models that the patterns match, in their order. Here a pattern may also be a glob.
    pub fn scoped(&self, patterns: &[String]) -> Vec<Choice> {
        let (available, mut chosen) = (LazyCell::new(|| self.available()), Vec::<Choice>::new());
        for pattern in patterns {
            let (name, level) = split_level(pattern.trim());
            let glob = name.contains(['*', '?', '[']).then(|| GlobBuilder::new(name).case_insensitive(true).build());
            let mut found = match glob.and_then(Result::ok).map(|glob| glob.compile_matcher()) {
                Some(glob) => {
                    available.iter().filter(|it| glob.is_match(it.key()) || glob.is_match(&it.id)).cloned().collect()
                }
                None => {
                    let exact = name.split_once('/').and_then(|(provider, id)| self.get(provider, id));
                    exact.filter(|it| self.has_credentials(it)).map_or_else(|| best(&available, name), |it| vec![it])
                }
            };
            if found.is_empty() {
                // A favourite on a local server counts before that server has been asked.
                let local = name.split_once('/').filter(|(id, _)| self.provider(id).is_some_and(Provider::is_local));
                found.extend(
                    local.filter(|(_, id)| !id.contains('*')).and_then(|(provider, id)| self.assume(provider, id)),
                );
            }
            found.retain(|model| !chosen.iter().any(|(other, _)| other.is(model)));
            chosen.extend(found.into_iter().map(|model| (model, level)));
        }
        chosen
    }
}

fn split_level(pattern: &str) -> (&str, Option<ThinkingLevel>) {
    let split = pattern.rsplit_once(':').and_then(|(name, level)| Some((name, Some(level.parse().ok()?))));
    split.unwrap_or((pattern, None))
}

/// Each provider's best match: those whose key or id is `name`, or else the newest whose id or name holds it.
fn best(models: &[Arc<Model>], name: &str) -> Vec<Arc<Model>> {
    let name = name.to_lowercase();
    let matching = |test: &dyn Fn(&Model) -> bool| models.iter().filter(|it| test(it)).cloned().collect::<Vec<_>>();
    let exact = [matching(&|it| it.key().to_lowercase() == name), matching(&|it| it.id.to_lowercase() == name)];
    exact.into_iter().find(|found| !found.is_empty()).unwrap_or_else(|| {
        let (provider, part) =
            name.split_once('/').filter(|(id, _)| models.iter().any(|it| it.provider == *id)).unzip();
        let holds = |text: &str| text.to_lowercase().contains(part.unwrap_or(&name));
        let found = matching(&|it| provider.is_none_or(|id| it.provider == id) && (holds(&it.id) || holds(&it.name)));
        let by_provider = found.chunk_by(|a, b| a.provider == b.provider);
        by_provider.filter_map(|models| models.iter().max_by_key(|model| recency(&model.id)).cloned()).collect()
    })
}

/// Keeps each family together, so that the first match of a search such as "sonnet" is its newest model.
pub(super) fn newest_first(mut models: Vec<Arc<Model>>) -> Vec<Arc<Model>> {
    let family = |id: &str| id.split(|c: char| c.is_ascii_digit()).next().map(String::from);
    models.sort_by_cached_key(|model| (family(&model.id), Reverse(recency(&model.id))));
    models
}

/// Orders ids by their version, with an alias before its dated snapshot and a plain model before its variants.
fn recency(id: &str) -> (Vec<u32>, Reverse<usize>) {
    let words = id.rsplit('/').next().unwrap_or(id).split(|c: char| !c.is_ascii_digit());
    (words.filter(|word| word.len() < 3).filter_map(|word| word.parse().ok()).collect(), Reverse(id.len()))
}
