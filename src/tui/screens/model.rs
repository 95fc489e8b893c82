//! `/model`, `/thinking` and `/scoped-models`.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::{Command, Env};
use crate::{
    agent::Agent,
    chat::ThinkingLevel,
    provider::{Choice, Model},
    tui::{
        kit::{Action, Pick, Picker, Row},
        text::count,
    },
};

pub const COMMANDS: &[Command] = &[
    Command::new("model", "[provider/id]", "Choose a model", |env, text| Box::pin(model(env, text)))
        .completing(|env| listed(&env.agent).iter().map(|it| Row::new(it.key()).detail(&it.name)).collect()),
    Command::new("thinking", "[level]", "Choose how hard the model thinks", |env, text| Box::pin(thinking(env, text)))
        .completing(|env| env.agent.model().iter().flat_map(|model| model.levels()).map(level_row).collect()),
    Command::new("scoped-models", "", "Choose the models to cycle through", |env, _| Box::pin(scope(env))),
];

const NO_MODELS: &str = "No provider has a key yet. /login adds one.";

async fn model(env: Env, text: String) -> Result<()> {
    let (models, text) = (env.agent.models(), text.trim());
    if models.names_one(text) {
        let found = env.ui.busy("Looking for the model", models.resolve(None, Some(text))).await;
        if let Some((model, level)) = found.transpose()? {
            models.require_credentials(&model)?;
            adopt(&env, model, level, false)?;
        }
        return Ok(());
    }
    choose(&env, Picker::new("Model", Vec::new()).query(text)).await
}

/// Fills `picker` with the models, adds those of local servers as they answer, and acts on the user's choice.
pub(super) async fn choose(env: &Env, mut picker: Picker) -> Result<()> {
    let agent = &env.agent;
    let mut models = listed(agent);
    picker.empty = NO_MODELS.into();
    picker.set_rows(rows(agent, &models));
    if picker.typed().is_empty() {
        picker.select(agent.model().and_then(|current| models.iter().position(|it| it.is(&current))).unwrap_or(0));
    }
    let mut shown = env.ui.open(picker.action(Action::ModelsSave, "choose, and start with it"));
    let all = agent.models();
    let pick = tokio::select! {
        biased;
        pick = shown.outcome() => pick,
        () = all.discover() => {
            // New rows go at the end, so that a key that is already on its way still means the same row.
            let new: Vec<_> = all.available().into_iter().filter(|it| !models.iter().any(|old| old.is(it))).collect();
            models.extend(new);
            shown.with(|picker| picker.set_rows(rows(agent, &models)));
            shown.outcome().await
        }
    };
    let (Pick::Chosen(at) | Pick::Action(_, Some(at))) = pick else { return Ok(()) };
    let level = agent.favourites().0.into_iter().find(|(model, _)| model.is(&models[at])).and_then(|it| it.1);
    adopt(env, models.swap_remove(at), level, pick != Pick::Chosen(at))
}

/// The favourites, the current model if it is not listed, and then all others that have credentials.
fn listed(agent: &Agent) -> Vec<Arc<Model>> {
    let mut first: Vec<_> = favourites(agent).into_iter().map(|(model, _)| model).collect();
    let mut rest = agent.models().available();
    first.extend(agent.model().filter(|current| !first.iter().chain(&rest).any(|model| model.is(current))));
    rest.retain(|model| !first.iter().any(|other| other.is(model)));
    [first, rest].concat()
}

/// None, unless the user has named some.
fn favourites(agent: &Agent) -> Vec<Choice> {
    agent.models().scoped(&agent.favourite_patterns())
}

fn rows(agent: &Agent, models: &[Arc<Model>]) -> Vec<Row> {
    let (config, current, favourites) = (agent.config(), agent.model(), favourites(agent));
    let usual = (config.settings.default_provider.as_ref(), config.settings.default_model.as_ref());
    let describe = |model: &Arc<Model>| {
        let marks = [
            (usual == (Some(&model.provider), Some(&model.id))).then_some("default"),
            favourites.iter().any(|(other, _)| other.is(model)).then_some("★"),
        ];
        let marks: Vec<_> = marks.into_iter().flatten().collect();
        row(model).detail(marks.join(" ")).ticked(current.as_ref().is_some_and(|current| current.is(model)))
    };
    models.iter().map(describe).collect()
}

fn row(model: &Model) -> Row {
    let (window, price) = (count(model.context_window), model.cost.to_string());
    let facts = [
        Some(model.name.clone()),
        Some(format!("{window} tokens, answers up to {}", count(model.max_tokens))),
        model.reasoning.then(|| "thinks".into()),
        model.sees_images().then(|| "sees images".into()),
        (!price.is_empty()).then(|| format!("{price} a million tokens in/out")),
    ];
    let about: Vec<_> = facts.into_iter().flatten().collect();
    Row::new(model.key()).note(format!("{price}  {window:>4}")).about(about.join(" · "))
}

fn adopt(env: &Env, model: Arc<Model>, level: Option<ThinkingLevel>, save: bool) -> Result<()> {
    env.agent.set_model(model.clone(), level);
    if save {
        env.agent.set_setting("defaultProvider", json!(model.provider), true)?;
        env.agent.set_setting("defaultModel", json!(model.id), true)?;
    }
    env.ui.info(format!("Model: {}{}", model.key(), if save { ", also for new sessions" } else { "" }));
    Ok(())
}

fn level_row(level: ThinkingLevel) -> Row {
    Row::new(level.to_string()).detail(match level {
        ThinkingLevel::Off => "Answer at once",
        ThinkingLevel::Minimal => "Barely think",
        ThinkingLevel::Low => "Think briefly",
        ThinkingLevel::Medium => "Think as most tasks need",
        ThinkingLevel::High => "Think hard",
        ThinkingLevel::Xhigh => "Think very hard",
        ThinkingLevel::Max => "Think as long as it takes",
    })
}

async fn thinking(env: Env, text: String) -> Result<()> {
    let (agent, text) = (&env.agent, text.trim().to_lowercase());
    let model = agent.model().context("There is no model yet. /model chooses one.")?;
    let levels = model.levels();
    let (asked, save) = if !text.is_empty() {
        let offered: Vec<_> = levels.iter().map(ToString::to_string).collect();
        let unknown = || format!("\"{text}\" is not a thinking level; {} has {}", model.key(), offered.join(", "));
        (text.parse().ok().with_context(unknown)?, false)
    } else if model.reasoning {
        let (current, usual) = (agent.thinking(), agent.config().settings.default_thinking_level);
        let describe = |level: &ThinkingLevel| {
            level_row(*level).ticked(*level == current).note(if *level == usual { "default" } else { "" })
        };
        let picker = Picker::new("Thinking", levels.iter().map(describe).collect()).without_search();
        let picker = picker.at(levels.iter().position(|level| *level == current).unwrap_or(0));
        match env.ui.show(picker.action(Action::ThinkingSave, "choose, and start with it")).await {
            Pick::Chosen(at) => (levels[at], false),
            Pick::Action(_, Some(at)) => (levels[at], true),
            _ => return Ok(()),
        }
    } else {
        bail!("{} does not think. If it can, give it \"reasoning\": true in models.json.", model.key());
    };
    let level = agent.set_thinking(asked);
    if save {
        agent.set_setting("defaultThinkingLevel", json!(level), true)?;
    }
    let remark = match (level == asked, save) {
        (false, _) => format!(", the nearest that {} has to {asked}", model.key()),
        (_, true) => ", also for new sessions".into(),
        _ => String::new(),
    };
    env.ui.info(format!("Thinking: {level}{remark}"));
    Ok(())
}

/// Each change holds at once, for this run.
async fn scope(env: Env) -> Result<()> {
    let (agent, all) = (&env.agent, env.agent.models());
    env.ui.busy("Asking local servers", all.discover()).await;
    // A favourite whose provider has no key just now is not shown, and is not lost.
    let mut dormant = agent.favourite_patterns();
    dormant.retain(|pattern| all.scoped(std::slice::from_ref(pattern)).is_empty());
    let (levels, mut models) = (favourites(agent), listed(agent));
    let mut on: Vec<bool> = (0..models.len()).map(|at| at < levels.len()).collect();

    let mut picker = Picker::new("Models to cycle through", Vec::new());
    picker.empty = NO_MODELS.into();
    let keys = [
        (Action::Confirm, "on or off"),
        (Action::ModelsEnableAll, "all on"),
        (Action::ModelsClearAll, "all off"),
        (Action::ModelsToggleProvider, "provider"),
        (Action::ModelsReorderUp, "earlier"),
        (Action::ModelsReorderDown, "later"),
        (Action::ModelsSave, "save"),
        (Action::Cancel, "close"),
    ];
    let mut shown = env.ui.open(keys.into_iter().fold(picker, |picker, (action, hint)| picker.action(action, hint)));
    let mut pointer = None;
    loop {
        let ticked = on.iter().filter(|on| **on).count();
        shown.with(|picker| {
            picker.set_rows(models.iter().zip(&on).map(|(model, on)| row(model).ticked(*on)).collect());
            pointer.take().into_iter().for_each(|at| picker.select(at));
            picker.message = match ticked {
                0 => "None is ticked, so the cycle has them all.".into(),
                _ => format!("{ticked} of {} are in the cycle, in this order.", models.len()),
            };
        });
        let pick = shown.outcome().await;
        match pick {
            Pick::Chosen(at) => on[at] ^= true,
            Pick::Action(action @ (Action::ModelsEnableAll | Action::ModelsClearAll), _) => {
                shown.with(|picker| picker.matches().iter().for_each(|at| on[*at] = action == Action::ModelsEnableAll));
            }
            Pick::Action(Action::ModelsToggleProvider, Some(at)) => {
                let own: Vec<_> = (0..models.len()).filter(|it| models[*it].provider == models[at].provider).collect();
                let wanted = own.iter().any(|at| !on[*at]);
                own.into_iter().for_each(|at| on[at] = wanted);
            }
            Pick::Action(action @ (Action::ModelsReorderUp | Action::ModelsReorderDown), Some(at)) if on[at] => {
                pointer = match action {
                    Action::ModelsReorderUp => (0..at).rfind(|other| on[*other]),
                    _ => (at + 1..on.len()).find(|other| on[*other]),
                };
                models.swap(at, pointer.unwrap_or(at));
            }
            Pick::Action(Action::ModelsSave, _) => {}
            Pick::Cancelled => return Ok(()),
            _ => continue,
        }
        let pattern = |model: &Arc<Model>| match levels.iter().find(|(other, _)| other.is(model)) {
            Some((_, Some(level))) => format!("{}:{level}", model.key()),
            _ => model.key(),
        };
        let chosen = models.iter().zip(&on).filter(|(_, on)| **on).map(|(model, _)| pattern(model));
        let patterns: Vec<_> = chosen.chain(dormant.iter().cloned()).collect();
        agent.set_favourites(patterns.clone());
        if matches!(pick, Pick::Action(Action::ModelsSave, _)) {
            agent.set_setting("enabledModels", json!(patterns), true)?;
            env.ui.info("The models to cycle through also hold for new sessions");
            return Ok(());
        }
    }
}
