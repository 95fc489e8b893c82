//! Going on from an earlier point: `/tree`, `/fork` and `/clone`.

mod outline;
#[cfg(test)]
mod tests;
mod view;

use std::{pin::pin, time::Duration};

use anyhow::{Result, ensure};
use tokio::{task::spawn_blocking, time::sleep};

use super::{Command, Env};
use crate::{
    agent::Navigation,
    chat::map_parallel,
    registry::Scope,
    session::{Digest, Entry, Kind},
    tui::kit::{Action, Editor, Picker, Row},
    ui::Request,
};
use view::{View, Wish};

/// Between two slices of reading. The event loop serves a task that is ready before keys and frames, so a mere yield
/// would starve both.
const PAUSE: Duration = Duration::from_millis(1);

pub const COMMANDS: &[Command] = &[
    Command::new("tree", "", "Go on from any point of this session", |env, _| Box::pin(tree(env))),
    Command::new("fork", "", "Begin a new session at one of your prompts", |env, _| Box::pin(fork(env))),
    Command::new("clone", "", "Go on in a copy of this branch", |env, _| Box::pin(clone(env))),
];

async fn tree(env: Env) -> Result<()> {
    let Env { ui, agent, .. } = &env;
    let snapshot = agent.session().snapshot();
    ensure!(has_messages(&snapshot.entries), "this session has no messages yet");
    let mut view = ui.open(View::new(snapshot, agent.config().settings.tree_filter_mode));
    let (target, how) = loop {
        let is_reading = view.with(|view| view.is_reading());
        let wish = tokio::select! {
            biased;
            wish = view.outcome() => wish,
            () = sleep(PAUSE), if is_reading => Wish::Read,
        };
        match wish {
            Wish::Read => view.with(View::read_on),
            Wish::Close => return Ok(()),
            Wish::Copy(text) => ui.request(Request::Copy(text)),
            Wish::Label(entry) => {
                let old = agent.session().label(entry.id()).unwrap_or_default();
                let field = Editor::line(&old).placeholder("a name for this point, or nothing to remove it");
                if let Some(label) = ui.input("Bookmark", field).await.filter(|label| *label != old) {
                    agent.set_label(entry.id(), Some(label))?;
                    let snapshot = agent.session().snapshot();
                    view.with(|view| view.relabel(snapshot));
                }
            }
            Wish::Go(entry) => {
                if let Some(how) = ask_how(&env, &entry).await? {
                    break (entry, how);
                }
            }
        }
    };
    drop(view);
    env.unqueue().await;

    let (label, scope) = (if how.summarize { "Summarising the branch" } else { "Moving" }, Scope::default());
    let mut going = pin!(agent.navigate(target.id(), how, &scope));
    let moved = match ui.busy(label, &mut going).await {
        Some(moved) => moved?,
        // Stopped and not dropped, so that what the summary cost so far is counted.
        None => {
            agent.abort();
            going.await?
        }
    };
    env.arrive(moved, "Going on from here; /tree has the other branches").await;
    Ok(())
}

/// Offers a summary if going to `target` leaves messages behind. `None` if the user backs out.
async fn ask_how(Env { ui, agent, .. }: &Env, target: &Entry) -> Result<Option<Navigation>> {
    let (_, left) = agent.left_by(target)?;
    if !has_messages(&left) || agent.config().settings.branch_summary.skip_prompt {
        return Ok(Some(Navigation::default()));
    }
    let title = "Tell the model what happened on the branch that you leave?";
    loop {
        let Some(choice) = ui.select(title, &["No summary", "Summarise", "Summarise, with instructions"]).await else {
            return Ok(None);
        };
        let instructions = match choice {
            2 => match ui.input("What should the summary keep?", Editor::new("")).await {
                Some(text) => Some(text).filter(|text| !text.trim().is_empty()),
                None => continue,
            },
            _ => None,
        };
        return Ok(Some(Navigation { summarize: choice > 0, instructions, label: None }));
    }
}

async fn fork(env: Env) -> Result<()> {
    let snapshot = env.agent.session().snapshot();
    let listing = spawn_blocking(move || {
        let branch = snapshot.branch();
        let prompts = snapshot.entries.into_iter().enumerate().filter(|(_, entry)| entry.kind() == Kind::User);
        let prompts: Vec<_> = prompts.map(|(at, entry)| (entry, branch.binary_search(&at).is_ok())).collect();
        let rows = map_parallel(&prompts, |(entry, is_active)| {
            Row::new(Digest::of(entry).text).note(if *is_active { "" } else { "other branch" })
        });
        (prompts, rows)
    });
    let (prompts, rows) = listing.await?;
    ensure!(!prompts.is_empty(), "this session has no prompts yet");
    let latest = prompts.iter().rposition(|(_, is_active)| *is_active).unwrap_or(0);
    let picker = Picker::new("Fork", rows).at(latest).action(Action::Confirm, "begin a new session just before this");
    let Some(chosen) = env.ui.pick(picker).await else { return Ok(()) };
    env.unqueue().await;
    let moved = env.agent.fork(Some(prompts[chosen].0.id()), &Scope::default()).await?;
    env.arrive(moved, "Forked to a new session").await;
    Ok(())
}

async fn clone(env: Env) -> Result<()> {
    ensure!(has_messages(env.agent.session().branch()), "this branch has no messages yet");
    env.unqueue().await;
    let moved = env.agent.fork(None, &Scope::default()).await?;
    env.arrive(moved, "Cloned to a new session").await;
    Ok(())
}

fn has_messages(entries: &[Entry]) -> bool {
    entries.iter().any(|entry| entry.kind().is_conversation())
}
