//! `pi --list-models` and `pi update --models`.

use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::{
    agent::Agent,
    cli::stdio::{note, print},
    config::Config,
    provider::{Model, refresh_catalog},
    tui::{kit::fuzzy::Fuzzy, text},
};

/// Prints the models that have credentials and match `search`, in Pi's columns.
pub async fn list(agent: &Agent, search: &str) -> Result<ExitCode> {
    let models = agent.models();
    models.discover().await;
    let mut found = models.available();
    if found.is_empty() {
        note("no model is set up; add a key with `pi auth login PROVIDER`, or start a local server");
        return Ok(ExitCode::SUCCESS);
    }
    // A long id holds the letters of most short words, so a fuzzy match counts only when nothing matches as typed.
    let search = search.to_lowercase();
    let names = |model: &Model| format!("{} {}", model.key(), model.name).to_lowercase();
    let holds = |model: &Model| search.split_whitespace().all(|word| names(model).contains(word));
    let (exact, mut fuzzy) = (found.iter().any(|model| holds(model)), Fuzzy::new(&search));
    found.retain(|model| if exact { holds(model) } else { fuzzy.score(&model.key()).is_some() });
    if found.is_empty() {
        note(format!("no model matches \"{search}\""));
        return Ok(ExitCode::SUCCESS);
    }
    found.sort_by(|a, b| (&a.provider, &a.id).cmp(&(&b.provider, &b.id)));

    let yes = |it: bool| if it { "yes" } else { "no" }.to_owned();
    let heading = ["provider", "model", "context", "max-out", "thinking", "images", "price"].map(String::from);
    let rows = found.iter().map(|model| {
        let [window, answer] = [model.context_window, model.max_tokens].map(text::count);
        let (thinks, sees) = (yes(model.reasoning), yes(model.sees_images()));
        [model.provider.clone(), model.id.clone(), window, answer, thinks, sees, model.cost.to_string()]
    });
    let rows: Vec<_> = std::iter::once(heading).chain(rows).collect();
    let widths: [_; 7] = std::array::from_fn(|at| rows.iter().map(|row| text::width(&row[at])).max().unwrap_or(0));
    let line = |row: &[String; 7]| {
        let cells =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell}{}", " ".repeat(width + 2 - text::width(cell))));
        cells.collect::<String>().trim_end().to_owned()
    };
    print(&rows.iter().map(line).collect::<Vec<_>>().join("\n"))?;
    Ok(ExitCode::SUCCESS)
}

/// Downloads the catalogue. A vendor whose list cannot be had keeps its old one.
pub async fn update(config: &Config) -> Result<()> {
    let (mut models, mut vendors, mut failures) = (0, 0, Vec::<(String, Vec<&str>)>::new());
    for (vendor, result) in refresh_catalog(config).await {
        match result.map_err(|error| format!("{error:#}")) {
            Ok(count) => (models, vendors) = (models + count, vendors + 1),
            Err(why) => match failures.iter_mut().find(|(known, _)| *known == why) {
                Some((_, others)) => others.push(vendor),
                None => failures.push((why, vec![vendor])),
            },
        }
    }
    if vendors > 0 {
        print(&format!("Updated the catalogue (providers: {vendors}, models: {models})"))?;
    }
    let explain = |(why, ids): &(String, Vec<&str>)| match &ids[..] {
        [first, rest @ ..] if rest.len() > 4 => format!("{first} and {} more: {why}", rest.len()),
        ids => format!("{}: {why}", ids.join(", ")),
    };
    let reasons: Vec<_> = failures.iter().map(explain).collect();
    ensure!(reasons.is_empty(), "these providers keep the models that they had:\n{}", reasons.join("\n"));
    Ok(())
}
