//! The model and the thinking level: choosing, restoring and recording them.

use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::json;

use super::{Agent, Event};
use crate::{
    chat::ThinkingLevel,
    provider::{Choice, Model},
    registry::EventKind,
    session::{Body, Entry, Kind},
    ui::Level,
};

/// The provider and id that a branch was last using.
fn model_of(branch: &[Entry]) -> Option<(String, String)> {
    let mut named = branch.iter().rev().filter(|entry| matches!(entry.kind(), Kind::ModelChange | Kind::Assistant));
    named.find_map(|entry| match entry.body() {
        Body::ModelChange { provider, model_id } => Some((provider.clone(), model_id.clone())),
        Body::Message { message } => {
            message.as_assistant().filter(|it| !it.model.is_empty()).map(|it| (it.provider.clone(), it.model.clone()))
        }
        _ => None,
    })
}

fn thinking_of(branch: &[Entry]) -> Option<ThinkingLevel> {
    match branch.iter().rfind(|entry| entry.kind() == Kind::ThinkingLevelChange)?.body() {
        Body::ThinkingLevelChange { thinking_level } => Some(*thinking_level),
        _ => None,
    }
}

impl Agent {
    pub fn model(&self) -> Option<Arc<Model>> {
        self.work().model.clone()
    }

    /// The level that the model gets.
    pub fn thinking(&self) -> ThinkingLevel {
        let work = self.work();
        work.model.as_ref().map_or(ThinkingLevel::Off, |model| model.clamp(work.thinking))
    }

    /// The patterns of the favourite models: those set in this run, else those of `--models`, else the setting.
    pub fn favourite_patterns(&self) -> Vec<String> {
        let (set, flag) = (self.work().favourites.clone(), &self.setup().model.favourites);
        set.unwrap_or_else(
            || if flag.is_empty() { self.config().settings.enabled_models.clone() } else { flag.clone() },
        )
    }

    /// Changes them for this run.
    pub fn set_favourites(&self, patterns: Vec<String>) {
        self.work().favourites = Some(patterns);
    }

    /// The models to cycle through, and whether they are favourites rather than all that have credentials.
    pub fn favourites(&self) -> (Vec<Choice>, bool) {
        match self.models().scoped(&self.favourite_patterns()) {
            none if none.is_empty() => (self.models().available().into_iter().map(|it| (it, None)).collect(), false),
            favourites => (favourites, true),
        }
    }

    /// Picks the first model, unless the user has picked one meanwhile.
    pub(super) async fn choose_model(&self) -> Result<()> {
        let (chosen, settings) = (self.first_choice().await, &self.config().settings);
        let (model, suffix) = chosen.as_ref().ok().cloned().unzip();
        let stored = thinking_of(self.session().branch());
        let own = model.as_ref().and_then(|model| settings.model_thinking_levels.get(&model.key()).copied());
        let asked = self.setup().model.thinking.or(suffix.flatten());
        let mut work = self.work();
        if !work.model_picked {
            (work.model, work.thinking) = (model, asked.or(stored).or(own).unwrap_or(settings.default_thinking_level));
            self.emit(Event::Changed);
        }
        chosen.map(drop)
    }

    /// By the command line, else the session, else the favourites, else the settings.
    async fn first_choice(&self) -> Result<Choice> {
        let (asked, models) = (&self.setup().model, self.models());
        if asked.provider.is_some() || asked.model.is_some() {
            return models.resolve(asked.provider.as_deref(), asked.model.as_deref()).await;
        } else if let Some(model) = self.session_model() {
            return Ok((model, None));
        }
        let favourites = models.scoped(&self.favourite_patterns());
        let Some(first) = favourites.first() else { return Ok((models.initial().await?, None)) };
        let usual = models.configured().await;
        let same = favourites.iter().find(|(model, _)| usual.as_ref().is_some_and(|usual| usual.is(model)));
        ensure!(
            !models.key_is_loose() || favourites.iter().all(|(model, _)| model.provider == first.0.provider),
            "the favourite models are those of several providers; say with --provider whose key --api-key is"
        );
        Ok(same.unwrap_or(first).clone())
    }

    /// The model that the session was using, if it can still be had.
    fn session_model(&self) -> Option<Arc<Model>> {
        let (provider, id) = model_of(self.session().branch())?;
        let thinks = thinking_of(self.session().branch()) > Some(ThinkingLevel::Off);
        self.models().recall(&provider, &id, thinks)
    }

    /// Gives `--api-key` to the provider of the first model that holds once scripts have added theirs.
    pub(super) fn bind_key(&self) {
        if let Some(model) = self.model() {
            self.models().bind_key(&model);
        }
    }

    /// Goes on with the model and level of a session that was just opened, or says why not.
    pub(super) fn restore_choice(&self) {
        let (model, thinking) = (self.session_model(), thinking_of(self.session().branch()));
        let mut work = self.work();
        work.model = model.or(work.model.take());
        work.thinking = thinking.unwrap_or(work.thinking);
    }

    /// Says so if the model of the session, or else of the settings, is not the one that will answer, when the user did
    /// not ask for that.
    pub(super) fn warn_of_other_model(&self) {
        let (asked, settings) = (&self.setup().model, &self.config().settings);
        let usual = settings.default_provider.clone().zip(settings.default_model.clone());
        let picked = self.work().model_picked;
        let usual = usual.filter(|_| !picked && self.favourite_patterns().is_empty());
        let wanted = model_of(self.session().branch()).or(usual);
        if let (Some((provider, id)), Some(model), None, None) = (wanted, self.model(), &asked.provider, &asked.model)
            && !(provider.eq_ignore_ascii_case(&model.provider) && id == model.id)
        {
            self.notify(Level::Warning, format!("{provider}/{id} is not available; going on with {}", model.key()));
        }
    }

    /// Names each pattern of `--models` that matches nothing.
    pub(super) fn warn_of_unmatched_favourites(&self) {
        for pattern in &self.setup().model.favourites {
            if self.models().scoped(std::slice::from_ref(pattern)).is_empty() {
                self.notify(Level::Warning, format!("--models: no model with a key matches \"{pattern}\""));
            }
        }
    }

    /// The model, or an error that says how to get one. It looks again, as a key may have been added since.
    pub async fn require_model(&self) -> Result<Arc<Model>> {
        loop {
            match self.model() {
                Some(model) if self.models().verify(&model).await => self.refresh_model(),
                Some(model) => {
                    if self.is_ready() {
                        self.bind_key();
                    }
                    return Ok(model);
                }
                None => self.choose_model().await?,
            }
        }
    }

    /// Takes up changes to the current model's definition.
    pub(super) fn refresh_model(&self) {
        let Some(old) = self.model() else { return };
        if let Some(new) = self.models().get(&old.provider, &old.id) {
            let mut work = self.work();
            if work.model.as_ref().is_some_and(|current| Arc::ptr_eq(current, &old)) {
                work.model = Some(new);
            }
        }
    }

    /// Uses another model from the next request on.
    pub fn set_model(&self, model: Arc<Model>, thinking: Option<ThinkingLevel>) {
        self.select(model, thinking, "set");
    }

    /// Moves to the next or the previous of [`favourites`](Self::favourites). `None` if there is no other.
    pub fn cycle_model(&self, forward: bool) -> Option<Arc<Model>> {
        let (current, (mut choices, _)) = (self.model().map(|model| model.key()), self.favourites());
        if !forward {
            choices.reverse();
        }
        let at = choices.iter().position(|(model, _)| Some(model.key()) == current);
        let (model, thinking) = choices.get(at.map_or(0, |at| (at + 1) % choices.len()))?.clone();
        (Some(model.key()) != current).then(|| {
            self.select(model.clone(), thinking, "cycle");
            model
        })
    }

    fn select(&self, model: Arc<Model>, thinking: Option<ThinkingLevel>, source: &str) {
        let (config, level) = (self.config(), self.thinking());
        let thinking = thinking.or(config.settings.model_thinking_levels.get(&model.key()).copied());
        let previous = {
            let mut work = self.work();
            let usual = if work.model.is_some() { work.thinking } else { config.settings.default_thinking_level };
            (work.model_picked, work.thinking) = (true, thinking.unwrap_or(usual));
            work.model.replace(model.clone())
        };
        self.bind_key();
        self.announce(EventKind::ModelSelect, json!({ "model": model, "previousModel": previous, "source": source }));
        self.choice_changed(level);
    }

    /// Asks for a level, and gives the nearest that the model has.
    pub fn set_thinking(&self, level: ThinkingLevel) -> ThinkingLevel {
        let previous = self.thinking();
        self.work().thinking = level;
        self.choice_changed(previous);
        self.thinking()
    }

    /// Moves to the model's next level. `None` if it has only one.
    pub fn cycle_thinking(&self) -> Option<ThinkingLevel> {
        let (levels, current) = (self.model()?.levels(), self.thinking());
        let next = levels.iter().find(|level| **level > current).or(levels.first()).filter(|next| **next != current)?;
        Some(self.set_thinking(*next))
    }

    fn choice_changed(&self, previous: ThinkingLevel) {
        self.record_choice();
        let level = self.thinking();
        if level != previous {
            self.emit(Event::ThinkingLevelChanged { level });
            self.announce(EventKind::ThinkingLevelSelect, json!({ "level": level, "previousLevel": previous }));
        }
        self.emit(Event::Changed);
    }

    /// Appends the model and the level to the session, where they differ from what it says.
    pub(super) fn record_choice(&self) {
        let (Some(model), thinking_level) = (self.model(), self.thinking()) else { return };
        let (provider, model_id) = (model.provider.clone(), model.id.clone());
        let mut session = self.session();
        if model_of(session.branch()) != Some((provider.clone(), model_id.clone())) {
            session.append(Body::ModelChange { provider, model_id });
        }
        if thinking_of(session.branch()) != Some(thinking_level) {
            session.append(Body::ThinkingLevelChange { thinking_level });
        }
    }
}
