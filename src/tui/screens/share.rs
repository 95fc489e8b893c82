//! A session for others to read: `/export` and `/share`.

use std::{fs, io::ErrorKind, os::unix::fs::PermissionsExt, path::Path, sync::Arc};

use anyhow::{Context, Result, bail, ensure};
use tokio::task::spawn_blocking;

use super::{Command, Env};
use crate::{
    config::Config,
    session::{
        Snapshot,
        export::{self, Secret},
        grouped,
    },
    tools::process,
    tui::kit::{Pager, Picker, Row},
};

/// A gist shows its files in the order of their names, so the readable one comes first.
const TRANSCRIPT: &str = "conversation.md";
const PAGE: &str = "session.html";
const SECRETS_LISTED: usize = 4;

pub const COMMANDS: &[Command] = &[
    Command::new("export", "[path]", "Write this session as .html, .md or .jsonl", |env, text| {
        Box::pin(export(env, text))
    }),
    Command::new("share", "", "Put this session in a secret gist", |env, _| Box::pin(share(env))),
];

fn snapshot(env: &Env) -> Result<Snapshot> {
    let snapshot = env.agent.session().snapshot();
    ensure!(snapshot.entries.iter().any(|entry| entry.kind().is_conversation()), "this session has no messages yet");
    Ok(snapshot)
}

async fn export(env: Env, typed: String) -> Result<()> {
    let (snapshot, mut path, config) = (snapshot(&env)?, env.path_from(&typed), env.agent.config());
    if typed.trim_end().ends_with('/') {
        path.push("");
    }
    let question = format!("{} exists.", config.dirs.shorten(&path));
    if path.is_file() && !env.ui.confirm("Replace the file?", &question).await {
        return Ok(());
    }
    let writing = spawn_blocking(move || export::write(&snapshot, Some(&path)));
    if let Some(written) = env.ui.busy("Exporting", writing).await {
        env.ui.info(format!("Exported to: {}", config.dirs.shorten(&written??)));
    }
    Ok(())
}

#[derive(Clone, Copy)]
enum Choice {
    Read,
    Upload,
    Mask,
}

async fn share(env: Env) -> Result<()> {
    let (ui, config, plain) = (&env.ui, env.agent.config(), Arc::new(snapshot(&env)?));
    let Some(login) = ui.busy("Asking gh who you are", gh(&config, &["auth", "status"], None)).await else {
        return Ok(());
    };
    login.context("/share needs the GitHub command gh (https://cli.github.com), logged in with `gh auth login`")?;

    let (original, settings, keys) = (plain.clone(), config.clone(), env.agent.models().known_keys());
    let scan = spawn_blocking(move || export::mask_secrets(&original, &settings.env, &keys));
    let Some((masked, secrets)) = ui.busy("Looking for secrets", scan).await.transpose()? else { return Ok(()) };
    let masked = Arc::new(masked);
    let folder = tempfile::Builder::new().prefix("pi-share-").permissions(PermissionsExt::from_mode(0o700)).tempdir();
    let folder = folder.context("cannot make a temporary folder")?;

    let mut is_masking = true;
    let title = 'files: loop {
        let (snapshot, target) = (if is_masking { masked.clone() } else { plain.clone() }, folder.path().to_owned());
        let title = export::title(&snapshot);
        let write = move || {
            [TRANSCRIPT, PAGE].iter().try_for_each(|name| export::write(&snapshot, Some(&target.join(name))).map(drop))
        };
        let Some(written) = ui.busy("Writing the files", spawn_blocking(write)).await else { return Ok(()) };
        written??;
        loop {
            match ask(&env, folder.path(), &secrets, is_masking).await? {
                None => return Ok(()),
                Some(Choice::Upload) => break 'files title,
                Some(Choice::Mask) => break is_masking ^= true,
                Some(Choice::Read) => {
                    ui.show(Pager::new(TRANSCRIPT, fs::read_to_string(folder.path().join(TRANSCRIPT))?)).await;
                }
            }
        }
    };

    let arguments = ["gist", "create", &format!("--desc={title}"), TRANSCRIPT, PAGE];
    match ui.busy("Uploading", gh(&config, &arguments, Some(folder.path()))).await {
        Some(link) => ui.info(format!("Shared: {}", link.context("the gist was not made")?)),
        None => ui.info("Stopped. If the upload had finished, `gh gist list` shows it."),
    }
    Ok(())
}

/// Shows what would leave the machine. The first choice uploads nothing.
async fn ask(env: &Env, folder: &Path, secrets: &[Secret], is_masking: bool) -> Result<Option<Choice>> {
    let size = |name| fs::metadata(folder.join(name)).map(|file| grouped(file.len().div_ceil(1000)));
    let mut message = format!(
        "Anyone who has the link can read these files, now in {}:\n  \
         {TRANSCRIPT}  {} kB, the active branch with what its tools read and ran\n  \
         {PAGE}     {} kB, every branch, images and the system prompt\n",
        folder.display(),
        size(TRANSCRIPT)?,
        size(PAGE)?,
    );
    let mut choices = vec![(Choice::Read, "Read the transcript"), (Choice::Upload, "Upload")];
    if secrets.is_empty() {
        message.push_str("Nothing in their text looks like a key or a password.");
    } else {
        let mut listed: Vec<_> = secrets.iter().take(SECRETS_LISTED).map(Secret::to_string).collect();
        listed.extend((secrets.len() > SECRETS_LISTED).then(|| format!("{} more", secrets.len() - SECRETS_LISTED)));
        let state = if is_masking { "Looks secret, and is masked" } else { "Looks secret, and is NOT MASKED" };
        message.push_str(&format!("{state}: {}.", listed.join(", ")));
        choices.push((Choice::Mask, if is_masking { "Leave the secrets in" } else { "Mask the secrets" }));
    }
    let rows = choices.iter().map(|(_, label)| Row::new(*label)).collect();
    let picker = Picker::new("Share as a secret gist", rows).message(message).without_search();
    Ok(env.ui.pick(picker).await.map(|chosen| choices[chosen].0))
}

/// Runs `gh`, and gives the last line that it prints.
async fn gh(config: &Config, arguments: &[&str], folder: Option<&Path>) -> Result<String> {
    let mut command = process::command(config, "gh");
    command.args(arguments).env("GH_PROMPT_DISABLED", "1").kill_on_drop(true);
    match command.current_dir(folder.unwrap_or(&config.dirs.cwd)).output().await {
        Err(error) if error.kind() == ErrorKind::NotFound => bail!("gh is not installed"),
        Err(error) => Err(error).context("cannot run gh"),
        Ok(output) if !output.status.success() => bail!("{}", String::from_utf8_lossy(&output.stderr).trim()),
        Ok(output) => Ok(String::from_utf8_lossy(&output.stdout).trim().lines().last().unwrap_or_default().into()),
    }
}
