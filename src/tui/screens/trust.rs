//! Whether the project may configure the agent.

use std::fs;

use super::{Command, Env};
use crate::{
    config::{Config, Trust},
    tui::kit::{Picker, Row},
};

pub const COMMANDS: &[Command] = &[Command::new("trust", "", "Decide whether this project's .pi is used", |env, _| {
    Box::pin(async {
        ask(env).await;
        Ok(())
    })
})];

/// Each answer, whether it trusts, and whether it is saved.
const ANSWERS: [(&str, bool, bool); 4] = [
    ("Trust from now on", true, true),
    ("Trust for this run", true, false),
    ("Do not trust, and do not ask again", false, true),
    ("Do not trust in this run", false, false),
];
/// The most names listed for one folder.
const NAMES: usize = 8;

pub async fn ask(env: Env) {
    let config = env.agent.config();
    let rows = ANSWERS.map(|(answer, ..)| Row::new(answer));
    let picker = Picker::new("Trust this project?", rows.into()).message(situation(&config)).without_search();
    match env.ui.pick(picker).await.map(|at| ANSWERS[at]) {
        Some((_, trusted, save)) => {
            env.agent.set_trust(trusted, save).await;
            env.ui.info(if trusted { "The project is trusted" } else { "The project's own configuration is not used" });
        }
        None if config.trust == Trust::Undecided => {
            env.ui.info("The project's own configuration is not used until you decide with /trust");
        }
        None => {}
    }
}

fn situation(config: &Config) -> String {
    let folder = config.dirs.shorten(&config.dirs.cwd);
    let mut text = match config.trust {
        Trust::Trusted => format!("{folder} is trusted."),
        Trust::Denied => format!("{folder} is not trusted."),
        Trust::NotNeeded => format!("{folder} has no configuration of its own yet."),
        Trust::Undecided => format!("{folder} has configuration of its own."),
    };
    text += " A trusted project can run scripts as you, and change settings and prompts.";
    for dir in config.untrusted() {
        let entries = fs::read_dir(dir).into_iter().flatten().flatten();
        let mut names: Vec<_> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        names.sort();
        let more = if names.len() > NAMES { ", …" } else { "" };
        names.truncate(NAMES);
        let shown = config.dirs.relative(dir);
        text += &format!("\n  {shown}: {}{more}", names.join(", "));
    }
    text
}
