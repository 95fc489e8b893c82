//! `bash`, and the user's own `!` commands.

mod capture;
mod saved;

use std::{sync::Arc, time::Duration};

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until};

use self::capture::Capture;
pub use self::saved::{folder as temp_folder, is_saved_output};
use super::{
    add_note,
    machine::{self, Exit},
    parse,
};
use crate::{
    chat::{BashExecution, ToolOutput, now_ms},
    config::Config,
    registry::{Job, ToolDef},
};

/// The least time between two updates. A command that ends sooner sends none.
const UPDATE_EVERY: Duration = Duration::from_millis(80);

#[derive(Deserialize)]
struct Arguments {
    command: String,
    timeout: Option<f64>,
}

pub fn tool(config: &Arc<Config>) -> ToolDef {
    let default = config.settings.bash_timeout;
    let limit = if default == 0 { "Seconds".into() } else { format!("Seconds; default {default}") };
    let parameters = json!({
        "type": "object",
        "properties": { "command": { "type": "string" }, "timeout": { "type": "number", "description": limit } },
        "required": ["command"],
    });
    let description = "Run a command in a new bash in the working folder, with no stdin or terminal. \
        Gives the last 2000 lines or 50KB of stdout and stderr; longer output is saved to a file. \
        Start servers with & and redirect their output.";
    let config = config.clone();
    ToolDef::new("bash", description, parameters, move |arguments, job| bash(config.clone(), arguments, job))
}

async fn bash(config: Arc<Config>, arguments: Value, job: Job) -> Result<ToolOutput> {
    let Arguments { command, timeout } = parse(arguments)?;
    let seconds = timeout.filter(|seconds| *seconds > 0.0).unwrap_or(config.settings.bash_timeout as f64);
    let timeout = Duration::try_from_secs_f64(seconds).ok().filter(|timeout| !timeout.is_zero());
    let Run { capture, end, left_running } = run(&config, &command, &job, timeout, None).await?;

    let (mut text, cut) = capture.tail();
    let mut details = Value::Null;
    if let Some(cut) = cut {
        details["truncation"] = cut.details(&text, Some(capture.lines()));
        let shown = capture.describe(&text);
        let (saved, field, value) = match capture.save() {
            Ok(saved) => (saved.to_string(), "fullOutputPath", saved.path),
            Err(error) => (format!("The rest could not be saved: {error}"), "fullOutputError", error),
        };
        details[field] = value.into();
        add_note(&mut text, format!("{shown} {saved}"));
    }
    let failure = match end {
        End::Exited(Exit { status: 0, lost: false }) => None,
        End::Exited(Exit { status, lost: false }) => Some(format!("Exit status {status}.")),
        End::Exited(Exit { status, lost: true }) => Some(lost(status)),
        End::TimedOut => {
            Some(format!("Timed out after {seconds} seconds, and was killed. Raise timeout if it needs more."))
        }
        End::Aborted => Some("Aborted.".into()),
    };
    left_running.iter().chain(&failure).for_each(|note| add_note(&mut text, note));
    if text.is_empty() {
        add_note(&mut text, "No output.");
    }
    Ok(ToolOutput { details, is_error: failure.is_some(), ..ToolOutput::text(text) })
}

/// Runs a command of the user's. `on_chunk` gets all output as it comes; one that times out counts as cancelled.
pub async fn run_shell(
    config: &Arc<Config>,
    command: &str,
    job: &Job,
    timeout: Option<Duration>,
    on_chunk: Option<&(dyn Fn(&str) + Sync)>,
) -> Result<BashExecution> {
    let Run { capture, end, left_running } = run(config, command, job, timeout, on_chunk).await?;
    let (mut output, cut) = capture.tail();
    let saved = cut.map(|_| capture.save());
    let exit = if let End::Exited(exit) = end { Some(exit) } else { None };
    let capped = saved.iter().flatten().find(|saved| saved.is_capped).map(ToString::to_string);
    let lost = exit.as_ref().filter(|exit| exit.lost).map(|exit| lost(exit.status));
    [capped, left_running, lost].iter().flatten().for_each(|note| add_note(&mut output, note));
    Ok(BashExecution {
        command: command.into(),
        output,
        cancelled: exit.is_none(),
        exit_code: exit.map(|exit| exit.status),
        truncated: cut.is_some(),
        full_output_path: saved.iter().flatten().next().map(|saved| saved.path.clone()),
        full_output_error: saved.and_then(Result::err),
        exclude_from_context: false,
        timestamp: now_ms(),
    })
}

fn lost(status: i32) -> String {
    format!("The command did not run to its end: the program that runs it elsewhere ended with status {status}.")
}

struct Run {
    capture: Capture,
    end: End,
    /// A note that a job outlives the shell.
    left_running: Option<String>,
}

enum End {
    Exited(Exit),
    TimedOut,
    Aborted,
}

async fn run(
    config: &Arc<Config>,
    command: &str,
    job: &Job,
    timeout: Option<Duration>,
    on_chunk: Option<&(dyn Fn(&str) + Sync)>,
) -> Result<Run> {
    let mut shell = machine::of(config, job).shell(&prefixed(config, command)?).await?;

    let mut capture = Capture::new(saved::folder(config));
    let mut decoder = encoding_rs::UTF_8.new_decoder_without_bom_handling();
    let mut take = |capture: &mut Capture, bytes: &[u8]| {
        capture.push(bytes);
        if let Some(on_chunk) = on_chunk.filter(|_| !bytes.is_empty()) {
            let mut text = String::with_capacity(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or(0));
            let _ = decoder.decode_to_string(bytes, &mut text, false);
            on_chunk(&text);
        }
    };

    let (mut shown, mut next_update) = (0, Instant::now() + UPDATE_EVERY);
    let mut deadline = std::pin::pin!(sleep(timeout.unwrap_or(Duration::MAX)));
    let mut cancelled = std::pin::pin!(job.cancel.cancelled());
    let end = loop {
        let has_news = capture.size() > shown;
        let mut sink = |bytes: &[u8]| take(&mut capture, bytes);
        tokio::select! {
            biased;
            () = &mut cancelled => break End::Aborted,
            () = &mut deadline => break End::TimedOut,
            step = shell.step(&mut sink) => if let Some(exit) = step? { break End::Exited(exit) },
            () = sleep_until(next_update), if has_news => {}
        }
        if capture.size() > shown && Instant::now() >= next_update {
            (job.update)(ToolOutput::text(capture.tail().0));
            (shown, next_update) = (capture.size(), Instant::now() + UPDATE_EVERY);
        }
    };

    let mut sink = |bytes: &[u8]| take(&mut capture, bytes);
    let left_running = if let End::Exited(_) = end {
        let stop = shell.group().map(|group| format!(" Stop it with: kill -- -{group}")).unwrap_or_default();
        let note = format!("Something is still running in the background; its further output is not shown.{stop}");
        shell.finish(&mut sink).await.then_some(note)
    } else {
        shell.kill(&mut sink).await;
        None
    };
    Ok(Run { capture, end, left_running })
}

/// The program and arguments that run `command` as this tool would, for a caller that starts them itself.
pub async fn shell_words(config: &Arc<Config>, command: &str, job: &Job) -> Result<Vec<String>> {
    machine::of(config, job).shell_words(&prefixed(config, command)?).await
}

fn prefixed(config: &Config, command: &str) -> Result<String> {
    ensure!(!command.contains('\0'), "A command cannot hold a NUL character");
    Ok(config.settings.shell_command_prefix.as_ref().map_or_else(|| command.into(), |it| format!("{it}\n{command}")))
}
