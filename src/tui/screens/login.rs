//! `/login`, `/logout`, and the offer of a local server.

use anyhow::{Result, ensure};

use super::{Command, Env, model::choose};
use crate::{
    provider::{Account, Origin},
    tui::kit::{Editor, Picker, Row},
    ui::Level,
};

pub const COMMANDS: &[Command] = &[
    Command::new("login", "[provider]", "Store an API key", |env, text| Box::pin(login(env, text)))
        .completing(|env| env.agent.models().accounts().iter().map(row).collect()),
    Command::new("logout", "[provider]", "Remove a stored key", |env, text| Box::pin(logout(env, text)))
        .completing(|env| env.agent.models().accounts().iter().filter(|it| it.stored).map(row).collect()),
];

fn row(account: &Account) -> Row {
    let note = match account.origin {
        _ if account.local => "local server".into(),
        Some(origin) => origin.to_string(),
        None if account.signed_in => "Pi's sign-in, not used here".into(),
        None => String::new(),
    };
    Row::new(&account.id).detail(&account.name).note(note)
}

/// The account that `text` names, or else the one that the user picks.
async fn pick(env: &Env, title: &str, mut accounts: Vec<Account>, text: &str) -> Option<Account> {
    let has_key = |account: &Account| account.origin.is_some_and(|origin| origin.is_secret());
    let at = match accounts.iter().position(|account| account.id.eq_ignore_ascii_case(text.trim())) {
        Some(at) => at,
        None => {
            let rows = accounts.iter().map(|account| row(account).ticked(has_key(account))).collect();
            env.ui.pick(Picker::new(title, rows).query(text.trim())).await?
        }
    };
    Some(accounts.swap_remove(at))
}

async fn login(env: Env, text: String) -> Result<()> {
    let Env { ui, agent, .. } = &env;
    ensure!(!text.trim().contains(' '), "/login takes only the provider, and then asks for the key without showing it");
    let Some(account) = pick(&env, "Log in", agent.models().accounts(), &text).await else { return Ok(()) };
    let mut answer = String::new();
    if let Some(question) = &account.question {
        let title = format!("{}\n{}", account.name, question.prompt);
        let Some(given) = ui.input(&title, Editor::line("").placeholder(&question.usual)).await else { return Ok(()) };
        answer = given;
    }
    let advice = match (account.local, account.signed_in) {
        (true, _) => "Leave it empty unless the server wants one.",
        (_, true) => "It replaces the sign-in that Pi stored for this provider.",
        _ => "Paste it, or give $VARIABLE or !command. It is kept in auth.json, which only you can read.",
    };
    let title = format!("API key for {}\n{advice}", account.name);
    let Some(key) = ui.input(&title, Editor::line("").masked()).await else { return Ok(()) };

    let (models, id, name) = (agent.models(), account.id.clone(), account.name.clone());
    // Pi may hold the file's lock for a while.
    tokio::task::spawn_blocking(move || models.log_in(&account, &key, &answer)).await??;
    agent.reload_config();
    let models = agent.models();
    let usual = async {
        models.key(&id).await?;
        models.resolve(Some(&id), None).await
    };
    let keeps_model = agent.model().is_some_and(|model| models.has_credentials(&model));
    match ui.busy("Reading the key", usual).await {
        Some(Err(error)) => ui.notify(Level::Warning, format!("Saved the login for {name}. {error:#}")),
        Some(Ok((model, _))) if !keeps_model => {
            ui.info(format!("Logged in to {name}. The model is {}; /model chooses another.", model.key()));
            agent.set_model(model, None);
        }
        _ => ui.info(format!("Logged in to {name}. /model lists its models.")),
    }
    Ok(())
}

async fn logout(env: Env, text: String) -> Result<()> {
    let models = env.agent.models();
    let stored: Vec<_> = models.accounts().into_iter().filter(|account| account.stored).collect();
    ensure!(
        !stored.is_empty(),
        "No key is stored. One from a variable or from models.json is not /logout's to remove."
    );
    let Some(Account { id, name, .. }) = pick(&env, "Log out", stored, &text).await else { return Ok(()) };
    let left = tokio::task::spawn_blocking(move || models.log_out(&id).and_then(|_| models.account(&id))).await??;
    env.agent.reload_config();
    env.ui.info(match left.origin.filter(Origin::is_secret) {
        Some(origin) => format!("Removed the login for {name}. It still has a key, from {origin}."),
        None => format!("Removed the login for {name}."),
    });
    Ok(())
}

/// When there is no model and a local server was found running at start-up, offers its models.
pub async fn offer_local(env: Env) {
    env.agent.ready().await;
    let running = env.agent.models().running().join(" and ");
    if running.is_empty() || env.agent.model().is_some() {
        return;
    }
    let message = format!("No provider has a key, but these models are served here, by {running}.");
    if let Err(error) = choose(&env, Picker::new("Use a local model?", Vec::new()).message(message)).await {
        env.ui.notify(Level::Error, format!("{error:#}"));
    }
}
