//! For those who write scripts: what is loaded, and a place to try Lua.

use std::fmt::Write;

use anyhow::{Result, anyhow};

use super::{Command, Env};
use crate::{
    config::Dirs,
    script::Status,
    tui::{
        editor::Editor,
        kit::{Pager, Picker, Row},
    },
    ui::{Line, Span},
};

pub const COMMANDS: &[Command] = &[
    Command::new("scripts", "", "Show each script's state, time and log", |env, _| Box::pin(scripts(env))),
    Command::new("lua", "[code]", "Run Lua with the script API", |env, code| Box::pin(lua(env, code))),
];

async fn scripts(env: Env) -> Result<()> {
    let mut at = 0;
    loop {
        let (config, scripts) = (env.agent.config(), env.host.scripts());
        let rows = scripts.iter().map(|script| row(script, &config.dirs)).collect();
        let Some(picked) = env.ui.pick(Picker::new("Scripts", rows).at(at)).await else { return Ok(()) };
        at = picked;
        // Its log may have grown while the list was open.
        if let Some(script) = env.host.scripts().into_iter().find(|it| it.owner == scripts[at].owner) {
            let shorten = |text: &str| config.dirs.shorten_within(text);
            env.ui.show(Pager::new(shorten(script.owner.as_str()), shorten(&details(&script)))).await;
        }
    }
}

fn state(script: &Status) -> String {
    let state = match (script.live, &script.error) {
        (true, None) => "live",
        (true, Some(_)) => "failed, last good version live",
        (false, Some(_)) => "failed",
        (false, None) => "loading",
    };
    format!("{state} · {:.1} ms", script.spent.as_secs_f64() * 1e3)
}

fn row(script: &Status, dirs: &Dirs) -> Row {
    let about = script.error.as_deref().and_then(|error| error.lines().next()).map(|line| dirs.shorten_within(line));
    Row::new(script.owner.name())
        .detail(dirs.shorten_within(script.owner.as_str()))
        .note(state(script))
        .about(about.unwrap_or_else(|| script.registered.join("; ")))
}

fn details(script: &Status) -> String {
    let mut text = state(script);
    for (heading, lines) in
        [("Error", script.error.as_slice()), ("Registers", &script.registered), ("Log", &script.log)]
    {
        if !lines.is_empty() {
            _ = write!(text, "\n\n{heading}:\n{}", lines.join("\n"));
        }
    }
    text
}

async fn lua(env: Env, code: String) -> Result<()> {
    let code = if code.is_empty() { env.ui.input("Lua", Editor::new("")).await } else { Some(code) };
    let Some(code) = code else { return Ok(()) };
    let Some(result) = env.ui.busy("Running Lua", env.host.eval(&code)).await else { return Ok(()) };
    let shown = result.map_err(|error| anyhow!(env.agent.config().dirs.shorten_within(&format!("{error:#}"))))?;
    let line = |text: String, dim| Line(vec![Span { text, dim, ..Span::default() }]);
    let echo = code.lines().map(|text| line(format!("> {text}"), true));
    env.ui.print(echo.chain(shown.lines().map(|text| line(text.into(), false))).collect());
    Ok(())
}
