//! `/context`, the live inspector and editor of the next request, and `/compact`.

mod compact;
mod gauge;
mod inspector;
mod rows;

use std::{fmt::Write as _, sync::Arc};

use anyhow::{Context, Result, bail, ensure};
use similar::TextDiff;

use super::{Command, Env};
use crate::{
    context::{Edit, Inspection, Section},
    registry::Scope,
    tui::kit::{Action, Editor, Pager},
};
use inspector::Inspector;

pub const COMMANDS: &[Command] = &[
    Command::new("context", "", "See and edit all that the model gets", |env, _| Box::pin(context(env))),
    Command::new("compact", "[--preview] [instructions]", "Replace older history with a summary", |env, args| {
        Box::pin(compact::run(env, args))
    }),
];

async fn context(env: Env) -> Result<()> {
    env.agent.require_model().await?;
    let screen = Inspector::new(env.agent.config().dirs.clone());
    let closed = screen.closed.clone();
    let mut shown = env.ui.open(screen);
    let mut changes = env.agent.context_changes();
    let live = async {
        loop {
            changes.mark_unchanged();
            let agent = env.agent.clone();
            let inspection =
                Arc::new(tokio::spawn(async move { agent.inspect(None, &Scope::default()).await }).await??);
            shown.with(|screen| screen.show(inspection.clone()));
            tokio::select! {
                biased;
                (action, id) = shown.outcome() => {
                    let said = act(&env, &inspection, action, id.as_deref()).await;
                    shown.with(|screen| screen.said = said.map_err(|error| format!("{error:#}")).transpose());
                }
                changed = changes.changed() => changed?,
            }
        }
    };
    // Esc closes the screen even while a script keeps the inspection waiting.
    closed.run_until_cancelled(live).await.unwrap_or(Ok(()))
}

/// Does what a key asks for, to the section `id`. Gives what the user should be told.
async fn act(env: &Env, inspection: &Inspection, action: Action, id: Option<&str>) -> Result<Option<String>> {
    let section = || id.and_then(|id| inspection.section(id)).context("choose a section first");
    let view = async |pager: Pager| {
        env.ui.show(pager).await;
        Ok(None)
    };
    let edit = match action {
        Action::ContextUndo => Edit::Undo,
        Action::ContextRequest => {
            let body: serde_json::Value = serde_json::from_slice(&inspection.body.to_vec())?;
            return view(Pager::new("The body of the next request", format!("{body:#}"))).await;
        }
        Action::ContextCompare => return view(comparison(inspection)?).await,
        Action::ContextSave => {
            let Section { id, enabled, .. } = section()?;
            env.agent.save_switch(id, *enabled)?;
            return Ok(Some(format!("{id} is now {} in every session", if *enabled { "on" } else { "off" })));
        }
        Action::ContextToggle => match section()? {
            Section { id, enabled: true, .. } => Edit::Disable { id: id.clone() },
            Section { id, .. } => Edit::Enable { id: id.clone() },
        },
        Action::ContextReset => Edit::Reset { id: section()?.id.clone() },
        Action::ContextMoveUp | Action::ContextMoveDown => {
            step(inspection, section()?, action == Action::ContextMoveUp)?
        }
        Action::ContextEdit => {
            let (id, old) = (section()?.id.clone(), section()?.editable_text());
            section()?.permits(&Edit::Rewrite { id: id.clone(), text: String::new() })?;
            match env.ui.input(&format!("Edit {id}"), Editor::new(&old)).await {
                Some(text) if text != old => Edit::Rewrite { id, text },
                _ => return Ok(None),
            }
        }
        _ => return view(Pager::new(&section()?.id, &section()?.text)).await,
    };
    let agent = env.agent.clone();
    tokio::spawn(async move { agent.edit_context(edit, &Scope::default()).await }).await??;
    Ok(None)
}

/// The edit that moves a section of the system prompt past its neighbour.
fn step(inspection: &Inspection, section: &Section, up: bool) -> Result<Edit> {
    let id = section.id.clone();
    section.permits(&Edit::Move { id: id.clone(), before: None })?;
    let sent = inspection.sections.iter().filter(|it| it.kind.in_system_prompt() && (it.enabled || it.id == id));
    let order: Vec<_> = sent.map(|it| &it.id).collect();
    let at = order.iter().position(|other| **other == id).unwrap_or(0);
    ensure!(if up { at > 0 } else { at + 1 < order.len() }, "it is already {}", if up { "first" } else { "last" });
    let before = order.get(if up { at - 1 } else { at + 2 }).map(|id| id.to_string());
    Ok(Edit::Move { id, before })
}

/// What has changed since the last request; or else what that request changed.
fn comparison(inspection: &Inspection) -> Result<Pager> {
    let (title, changes) = match (&inspection.changes[..], &inspection.last_changes[..]) {
        ([], []) => bail!("nothing that was sent has changed, so the vendor's cache holds"),
        ([], changes) => ("The last change to what is sent", changes),
        (changes, _) => ("Changed since the last request", changes),
    };
    // Longer than any fence in the texts compared.
    let mut text = format!("{}diff\n", "`".repeat(40));
    for change in changes {
        let now = inspection.section(&change.id).filter(|it| it.enabled).map_or("", |it| &it.text);
        writeln!(text, "@@ {change} @@")?;
        let diff = TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(&*change.before, now);
        for line in diff.grouped_ops(2).iter().flatten().flat_map(|step| diff.iter_changes(step)) {
            writeln!(text, "{}{}", line.tag(), line.value().trim_end_matches('\n'))?;
        }
        text.push('\n');
    }
    Ok(Pager::new(title, text).markdown())
}
