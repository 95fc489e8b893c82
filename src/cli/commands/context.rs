//! `pi context`: the next request, section by section.

use std::{fmt::Write as _, io::Write as _, process::ExitCode};

use anyhow::Result;

use crate::{
    agent::{Agent, Input},
    cli::stdio::{Stream, note, print},
    config::Dirs,
    context::{Inspection, Kind},
    registry::Scope,
    tui::text::clean,
};

/// Longer ids push their row's owner to the right.
const ID_COLUMN: usize = 40;
const EXCERPT: usize = 40;

#[derive(clap::Args)]
pub struct Args {
    /// Print { tokens, sections, skipped } as JSON
    #[arg(long)]
    json: bool,
    /// Print the exact body that would be sent
    #[arg(long, conflicts_with = "json")]
    request: bool,
}

impl Args {
    /// Shows the request that `input` would lead to.
    pub async fn run(self, agent: &Agent, input: Option<Input>) -> Result<ExitCode> {
        let inspection = agent.inspect(input, &Scope::default()).await?;
        if self.request {
            Stream::of(std::io::stdout())?.write_all(&inspection.body.to_vec())?;
        } else if self.json {
            print(&serde_json::to_string_pretty(&inspection)?)?;
        } else {
            print(&table(&inspection, &agent.config().dirs)?)?;
        }
        inspection.caveats.iter().for_each(note);
        Ok(ExitCode::SUCCESS)
    }
}

fn table(inspection: &Inspection, dirs: &Dirs) -> Result<String> {
    let short = |text: &str| clean(&dirs.shorten_within(text)).into_owned();
    let cost = |tokens: u64| format!("{tokens:>7} {:>5.1}%", inspection.share(tokens));
    let ids: Vec<_> = inspection.sections.iter().map(|section| short(&section.id)).collect();
    let column = ids.iter().map(|id| id.chars().count()).max().unwrap_or(0).clamp("section".len(), ID_COLUMN);

    let mut text = format!(" tokens  share  {:column$}  owner\n", "section");
    for (section, id) in inspection.sections.iter().zip(ids) {
        let cost = if section.enabled { cost(section.tokens) } else { format!("{:>7} {:>6}", section.tokens, "off") };
        write!(text, "{cost}  {id:column$}  {}", short(section.owner.as_str()))?;
        if let Some(note) = &section.note {
            write!(text, "  {}", short(note))?;
        }
        if section.kind == Kind::Message {
            write!(text, ": {:.EXCERPT$}", short(&section.excerpt()))?;
        }
        text.push('\n');
    }

    text.push_str("\n tokens  share  owner\n");
    for total in &inspection.owners {
        writeln!(text, "{}  {}", cost(total.tokens), short(total.owner.as_str()))?;
    }
    let mut list = |heading: &str, items: Vec<String>| {
        if !items.is_empty() {
            text.extend(["\n", heading, "\n"]);
            text.extend(items.iter().map(|item| format!("  {}\n", short(item))));
        }
    };
    list("Passed over:", inspection.skipped.iter().map(ToString::to_string).collect());
    list("Changed since the last request:", inspection.changes.iter().map(ToString::to_string).collect());

    let (usage, model) = (inspection.usage, short(&inspection.model));
    write!(text, "\nAbout {} tokens: {:.1}% of the {} of {model}.", usage.tokens, usage.percent, usage.context_window)?;
    if let Some(limit) = inspection.compact_at {
        write!(text, " Compaction begins above {limit}.")?;
    }
    Ok(text)
}
