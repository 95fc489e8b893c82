//! Changing the session: `/new`, `/resume` and `/import`; and `/name` and `/session`.

mod facts;
mod shelf;
mod view;

use std::{path::Path, time::Duration};

use anyhow::{Result, ensure};
use futures_util::future::OptionFuture;
use tokio::{task::spawn_blocking, time::timeout};

use super::{Command, Env};
use crate::{
    registry::Scope,
    session::{self, Listing, Session},
    tui::kit::Editor,
};
use shelf::Item;
use view::{View, Wish};

/// How long the list may wait for its first titles, so that it does not open with blanks.
const FIRST_LOOK: Duration = Duration::from_millis(30);

pub const COMMANDS: &[Command] = &[
    Command::new("new", "", "Begin a new session", |env, _| Box::pin(new(env))),
    Command::new("resume", "[words]", "Open, rename or delete a session", |env, text| Box::pin(resume(env, text))),
    Command::new("name", "[name]", "Name this session", |env, text| Box::pin(name(env, text))),
    Command::new("session", "", "Show this session's file, size and cost", |env, _| Box::pin(facts::show(env))),
    Command::new("import", "<path>", "Copy a session file in and open it", |env, text| Box::pin(import(env, text))),
];

async fn new(env: Env) -> Result<()> {
    env.unqueue().await;
    let moved = env.agent.new_session(None, &Scope::default()).await?;
    env.arrive(moved, "New session").await;
    Ok(())
}

async fn name(Env { ui, agent, .. }: Env, typed: String) -> Result<()> {
    let old = agent.session().name().unwrap_or_default();
    let name =
        if typed.trim().is_empty() { ui.input("Name of this session", name_field(&old)).await } else { Some(typed) };
    if let Some(name) = name.filter(|name| *name != old) {
        agent.set_name(&name);
        ui.info(agent.session().name().map_or("The session has no name now".into(), |name| format!("Named: {name}")));
    }
    Ok(())
}

fn name_field(old: &str) -> Editor {
    Editor::line(old).placeholder("no name")
}

async fn import(env: Env, typed: String) -> Result<()> {
    let path = env.path_from(&typed);
    ensure!(!typed.trim().is_empty(), "say which file: /import <path>");
    let Some(dir) = env.agent.session_dir() else {
        let session = spawn_blocking(move || Session::read(&path)).await??;
        env.unqueue().await;
        env.arrive(env.agent.switch_to(session, &Scope::default()).await?, "Opened; nothing is saved").await;
        return Ok(());
    };
    let copy = spawn_blocking(move || session::import(&path, &dir)).await??;
    open(&env, &copy, "Imported").await
}

async fn resume(env: Env, typed: String) -> Result<()> {
    let (current, mut everywhere) = (env.agent.session().path().map(Path::to_owned), false);
    let mut view = View::new(env.agent.config(), current, typed.trim());
    view.stock(listings(&env, everywhere).await?, everywhere);
    let mut reading = view.batch().map(|batch| spawn_blocking(|| batch.read()));
    if let Ok(Some(batch)) = timeout(FIRST_LOOK, OptionFuture::from(reading.as_mut())).await {
        reading = None;
        view.learn(batch?);
    }

    let mut view = env.ui.open(view);
    let chosen = loop {
        reading = reading.or_else(|| view.with(|view| view.batch()).map(|batch| spawn_blocking(|| batch.read())));
        let wish = tokio::select! {
            wish = view.outcome() => wish,
            Some(batch) = OptionFuture::from(reading.as_mut()) => {
                reading = None;
                view.with(|view| batch.map(|batch| view.learn(batch)))?;
                continue;
            }
        };
        let news = match wish {
            Wish::Read => continue,
            Wish::Close => return Ok(()),
            Wish::Open(item) => break item.listing,
            Wish::Rename(item) => rename(&env, item).await,
            Wish::Delete(item) => delete(&env, item).await,
            Wish::Switch => {
                everywhere ^= true;
                Ok(None)
            }
        };
        let listings = listings(&env, everywhere).await?;
        view.with(|view| {
            view.stock(listings, everywhere);
            view.news = news.unwrap_or_else(|error| Some(format!("Not done: {error:#}")));
        });
    };
    drop(view);
    open(&env, &chosen, "Resumed").await
}

async fn listings(env: &Env, everywhere: bool) -> Result<Vec<Listing>> {
    let config = env.agent.config();
    let dir = session::dir_for(&config, env.agent.setup().session_dir.as_deref());
    let list = move || match everywhere {
        true => session::list_all(&dir).collect(),
        false => session::list(&dir, &config.dirs.cwd).collect(),
    };
    Ok(spawn_blocking(list).await?)
}

fn is_current(env: &Env, listing: &Listing) -> bool {
    env.agent.session().path() == Some(&listing.path)
}

async fn rename(env: &Env, item: Item) -> Result<Option<String>> {
    let old = item.name().unwrap_or_default();
    let Some(name) = env.ui.input("Rename", name_field(old)).await.filter(|name| name != old) else { return Ok(None) };
    if is_current(env, &item.listing) {
        env.agent.set_name(&name);
    } else {
        spawn_blocking(move || session::rename(&item.listing.path, &name)).await??;
    }
    Ok(None)
}

async fn delete(env: &Env, item: Item) -> Result<Option<String>> {
    ensure!(!is_current(env, &item.listing), "that is the session that you are in");
    if !env.ui.confirm("Delete this session?", item.title().unwrap_or(&item.listing.header.id)).await {
        return Ok(None);
    }
    let config = env.agent.config();
    let in_trash = spawn_blocking(move || session::delete(&config, &item.listing.path)).await??;
    Ok(Some(if in_trash { "Moved to the trash" } else { "Deleted" }.into()))
}

/// Goes on in a session. If its working folder is gone, the user chooses how.
async fn open(env: &Env, listing: &Listing, done: &str) -> Result<()> {
    let (agent, scope, config) = (&env.agent, Scope::default(), env.agent.config());
    let (dirs, theirs) = (&config.dirs, &listing.header.cwd);
    let mut wants_fork = false;
    if !theirs.is_dir() && !is_current(env, listing) {
        let title = format!("The session's folder is gone\n{}", dirs.shorten(theirs));
        let options = ["Continue it in this folder", "Fork it into this folder"];
        let Some(choice) = env.ui.select(&title, &options).await else { return Ok(()) };
        wants_fork = choice == 1;
    }
    env.unqueue().await;
    let moved = if wants_fork {
        let fork = Session::read(&listing.path)?.copy(agent.session_dir().as_deref(), &dirs.cwd, None)?;
        agent.switch_to(fork, &scope).await?
    } else {
        agent.switch_session(&listing.path, &scope).await?
    };
    let now = agent.config().dirs.cwd.clone();
    let place =
        if now == dirs.cwd { String::new() } else { format!("; the working folder is now {}", dirs.shorten(&now)) };
    env.arrive(moved, &format!("{done}{place}")).await;
    Ok(())
}
