//! From the options to a configuration, a session and a started agent.

use std::{
    io::{self, IsTerminal},
    path::{self, Path},
    sync::Arc,
};

use anyhow::{Result, bail, ensure};

use super::{
    args::{AgentArgs, Global, SessionArgs},
    flags::{self, Misuse, ScriptFlag},
    stdio::note,
};
use crate::{
    agent::{Agent, Events, Options, Setup},
    config::{Config, Env, Flags},
    script::Host,
    session::{self, Found, Origin, Session},
    ui::Mode,
};

const AGENT_DIR: &str = "PI_CODING_AGENT_DIR";

/// The configuration. A session may take the agent to another working folder, so each path is made absolute.
pub fn config(global: &Global, args: &AgentArgs) -> Result<Config> {
    let mut flags = args.resources.flags(global);
    let lists = [&mut flags.extensions, &mut flags.skills, &mut flags.prompts, &mut flags.themes];
    let prompts = flags.system_prompt.iter_mut().chain(&mut flags.append_system_prompt);
    for typed in lists.into_iter().flatten().chain(prompts.filter(|typed| Path::new(typed).is_file())) {
        if let (true, Ok(path)) = (Path::new(typed).exists(), path::absolute(&typed)) {
            *typed = path.to_string_lossy().into();
        }
    }
    let mut config = Config::load(Env::current(), flags)?;

    // Through the environment these also reach a pi that this one starts.
    let is_moved = config.flags.agent_dir.take().is_some() || config.env.get(AGENT_DIR).is_some();
    let agent_dir = is_moved.then(|| (AGENT_DIR, config.dirs.agent.to_string_lossy()));
    let added: Vec<_> = agent_dir.into_iter().chain(global.offline.then(|| ("PI_OFFLINE", "1".into()))).collect();
    if !added.is_empty() {
        let all = config.env.iter().chain(added.iter().map(|(name, value)| (*name, value.as_ref())));
        config.env = all.map(|(name, value)| (name.into(), value.into())).collect();
    }
    config.fetch_tried(&|text| note(text))
}

/// An agent that is starting in the background.
pub struct Started {
    pub agent: Agent,
    pub events: Events,
    pub host: Arc<Host>,
}

/// What an agent is started for.
#[derive(Clone, Copy)]
pub enum Purpose {
    Run(Mode),
    /// It calls no model and changes no session.
    Look,
}

pub fn agent(mut config: Config, args: &AgentArgs, flags: &[ScriptFlag], purpose: Purpose) -> Result<Started> {
    let (mode, saves) = match purpose {
        Purpose::Run(mode) => (mode, !args.session.no_session),
        Purpose::Look => (Mode::Print, false),
    };
    let model = args.model.choice();
    let names_a_model = model.model.is_some() || model.provider.is_some() || !model.favourites.is_empty();
    ensure!(
        model.api_key.is_none() || names_a_model,
        Misuse("--api-key needs --model or --provider, to know whose key it is".into())
    );
    ensure!(
        !args.session.resume || mode == Mode::Tui,
        Misuse("--resume needs the terminal interface; use --continue or --session".into())
    );
    let session_dir = args.session.session_dir.as_ref().map(|dir| session::dir_for(&config, Some(dir)));
    let session = open_session(&config, &args.session, saves, mode)?;
    if session.cwd() != config.dirs.cwd && session.cwd().is_dir() {
        config = Config::load(config.env, Flags { cwd: Some(session.cwd().into()), ..config.flags })?;
    }
    let setup = Setup {
        mode,
        session_dir,
        no_session: !saves,
        model,
        tools: args.tools.choice(),
        flags: flags::values(flags),
        watch: mode.has_ui(),
        only_looks: matches!(purpose, Purpose::Look),
    };
    let (agent, mut events) = Agent::new(Options { config: Arc::new(config), session, setup });
    if let Some(name) = &args.session.name {
        ensure!(!name.trim().is_empty(), Misuse("--name needs a name".into()));
        agent.set_name(name);
        // The name is part of how the session begins, and no event.
        events.try_recv();
    }
    let host = Host::start(&agent);
    agent.start(Some(host.clone()));
    Ok(Started { agent, events, host })
}

/// Waits for start-up. It fails unless every script has loaded, as one of them may be a guard, and unless the options
/// make sense. `messages` gets the words that were no option's value after all.
pub async fn checked(agent: &Agent, host: &Host, flags: &[ScriptFlag], messages: &mut Vec<String>) -> Result<()> {
    agent.ready().await;
    let failures: Vec<_> = host.failures().into_iter().map(|(_, error)| error).collect();
    ensure!(failures.is_empty(), "{}\nMend the script, or start without it: --no-extensions", failures.join("\n"));
    flags::settle(flags, agent, messages)?;
    let asked = &agent.setup().model;
    if asked.model.is_some() || asked.provider.is_some() {
        agent.require_model().await?;
    }
    Ok(())
}

fn open_session(config: &Config, args: &SessionArgs, saves: bool, mode: Mode) -> Result<Session> {
    let (cwd, dir) = (&config.dirs.cwd, session::dir_for(config, args.session_dir.as_deref()));
    let id = args.session_id.clone();
    id.as_deref().map(session::check_id).transpose()?;
    let with_id = id.as_deref().and_then(|id| session::find_id(&dir, cwd, id));
    let copy = |path: &_, id| Session::read(path)?.copy(saves.then_some(&dir), cwd, id);

    if let Some(typed) = &args.fork {
        ensure!(with_id.is_none(), "this folder already has a session with the id {}", id.unwrap_or_default());
        return match session::find(config, &dir, typed)? {
            Found::Here(path) => copy(&path, id),
            Found::Elsewhere(listing) => copy(&listing.path, id),
        };
    }
    let path = match args.session.as_deref().map(|typed| session::find(config, &dir, typed)).transpose()? {
        Some(Found::Here(path)) => Some(path),
        Some(Found::Elsewhere(listing)) => {
            let whose = format!("that session belongs to {}", listing.header.cwd.display());
            if mode == Mode::Tui && confirm(&format!("{whose}. Go on with a copy of it in this folder?"))? {
                return copy(&listing.path, None);
            }
            let (id, path) = (listing.header.id, listing.path.display());
            bail!("{whose}; use `--fork {id}` to copy it here, or `--session {path}` to go on there");
        }
        None if args.continue_latest => session::latest(&dir, cwd),
        None => with_id,
    };
    match (path, saves) {
        (Some(path), true) => Session::open_or_create(&path, cwd),
        (Some(path), false) => Session::read(&path),
        (None, true) => Ok(Session::create(&dir, cwd, Origin { id, parent: None })),
        (None, false) => Ok(Session::memory(cwd, Origin { id, parent: None })),
    }
}

fn confirm(question: &str) -> Result<bool> {
    note(format!("{question} [y/N]"));
    let mut answer = String::new();
    Ok(io::stdin().is_terminal() && io::stdin().read_line(&mut answer)? > 0 && answer.trim().starts_with(['y', 'Y']))
}
