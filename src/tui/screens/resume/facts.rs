//! `/session`.

use anyhow::Result;

use crate::{
    session::{Spent, grouped},
    tui::screens::Env,
    ui::{Color, Line, Role, Span},
};

pub async fn show(Env { ui, agent, .. }: Env) -> Result<()> {
    let (stats, config, snapshot) = (agent.stats().await, agent.config(), agent.session().snapshot());
    let (dirs, usage, header) = (&config.dirs, stats.usage, &snapshot.header);
    let file = match agent.session().path() {
        Some(path) if path.exists() => dirs.shorten(path),
        Some(_) => "made with the first message".into(),
        None => "none; this session is not saved".into(),
    };
    let counts = |counts: &[(u64, &str)]| {
        let counts = counts.iter().filter(|(count, _)| *count > 0);
        counts.map(|(count, what)| format!("{} {what}", grouped(*count))).collect::<Vec<_>>().join(", ")
    };
    let branches = snapshot.runs(|at| snapshot.entries[at].kind().is_conversation());
    let branches = 1 + branches.iter().filter(|run| run.is_side).count();
    let messages =
        [(stats.user_messages, "yours"), (stats.assistant_messages, "the model's"), (stats.tool_results, "from tools")];
    let tokens = [
        (usage.input, "in"),
        (usage.output, "out"),
        (usage.cache_read, "read from the cache"),
        (usage.cache_write, "written to the cache"),
    ];
    let facts = [
        ("Name", snapshot.name.clone().unwrap_or_default()),
        ("Id", header.id.clone()),
        ("File", file),
        ("Made from", header.parent_session.as_ref().map(|path| dirs.shorten(path.as_ref())).unwrap_or_default()),
        ("Folder", dirs.shorten(&dirs.cwd)),
        ("Branches", if branches > 1 { format!("{branches}; the figures are for all of them") } else { String::new() }),
        ("Messages", counts(&messages)),
        ("Tokens", counts(&tokens)),
        ("Cost", if usage.cost.total > 0.0 { Spent::from(usage).to_string() } else { String::new() }),
    ];
    let lines = facts.into_iter().filter(|(_, value)| !value.is_empty()).map(|(name, text)| {
        let name = Span { text: format!("{name:11}"), fg: Some(Color::Role(Role::Muted)), ..Span::default() };
        Line(vec![name, Span { text, ..Span::default() }])
    });
    ui.print(lines.collect());
    Ok(())
}
