//! `pi context`: what the next request would hold, who put it there, and what it costs.

use std::{fmt::Write as _, io::Write as _, process::ExitCode};

use anyhow::Result;

use crate::{
    agent::{Agent, Input},
    config::Dirs,
    context::{Inspection, Section},
    registry::Scope,
};

#[derive(clap::Args)]
pub struct Args {
    /// Print the sections as JSON
    #[arg(long, conflicts_with = "request")]
    json: bool,
    /// Print the exact body that would be sent
    #[arg(long)]
    request: bool,
}

impl Args {
    pub async fn run(self, agent: &Agent, input: Option<Input>) -> Result<ExitCode> {
        let inspection = agent.inspect(input, &Scope::default()).await?;
        let output = if self.request {
            inspection.body.to_vec()
        } else if self.json {
            format!("{:#}\n", serde_json::json!(inspection)).into_bytes()
        } else {
            table(&inspection, &agent.config().dirs)?.into_bytes()
        };
        std::io::stdout().write_all(&output)?;
        inspection.caveats.iter().for_each(|caveat| eprintln!("pi: {}", plain(caveat)));
        Ok(ExitCode::SUCCESS)
    }
}

fn table(inspection: &Inspection, dirs: &Dirs) -> Result<String, std::fmt::Error> {
    let Inspection { sections, tokens, usage, model, .. } = inspection;
    let short = |text: &str| plain(&dirs.shorten_within(text));
    let share = |part: u64| format!("{:.1}%", 100.0 * part as f64 / (*tokens).max(1) as f64);
    let label = |section: &Section| match &section.note {
        Some(note) => short(&format!("{} ({note})", section.id)),
        None => short(&section.id),
    };
    let width = sections.iter().map(|section| label(section).chars().count()).max().unwrap_or(0).clamp(7, 56);

    let mut out = format!("{:>7} {:>6}  {:width$}  owner\n", "tokens", "share", "section");
    for section in sections {
        let share = if section.enabled { share(section.tokens) } else { "off".into() };
        writeln!(out, "{:>7} {share:>6}  {:width$}  {}", section.tokens, label(section), short(section.owner.as_str()))?;
    }
    writeln!(out, "\n{:>7} {:>6}  owner", "tokens", "share")?;
    for total in &inspection.owners {
        writeln!(out, "{:>7} {:>6}  {}", total.tokens, share(total.tokens), short(total.owner.as_str()))?;
    }
    writeln!(out, "{tokens:>7} {:>6}  in all: {:.1}% of the {} that {model} takes", "", usage.percent, usage.context_window)?;
    if !inspection.changes.is_empty() {
        writeln!(out, "\nSince the session's last request:")?;
    }
    for change in &inspection.changes {
        let by = change.owner.as_ref().map(|owner| format!(" ({})", short(owner.as_str()))).unwrap_or_default();
        writeln!(out, "  {} {}{by}", change.how, short(&change.id))?;
    }
    if !inspection.skipped.is_empty() {
        writeln!(out, "\nPassed over:")?;
    }
    for problem in &inspection.skipped {
        writeln!(out, "  {}", short(&problem.to_string()))?;
    }
    Ok(out)
}
