//! The prompts of a command line: piped text, `@file` and messages.

use std::{
    io::{self, IsTerminal, Read},
    time::Duration,
};

use anyhow::{Context, Result, ensure};

use super::stdio::{Stream, note};
use crate::{
    agent::{Agent, Input},
    chat::Content,
    config::Config,
    tools,
};

/// How long stdin may be silent before the user is told what pi waits for.
const PATIENCE: Duration = Duration::from_secs(1);
/// Far past any model's window; it stops an endless pipe from taking all memory.
const PIPE_LIMIT: u64 = 64 << 20;

/// All of stdin, however slowly it comes, unless it is a terminal.
pub fn piped() -> Result<String> {
    if io::stdin().is_terminal() {
        return Ok(String::new());
    }
    let mut stdin = Stream::of(io::stdin())?.take(PIPE_LIMIT + 1);
    let (mut bytes, mut chunk, mut told) = (Vec::new(), vec![0; 1 << 16], false);
    loop {
        if !told && !stdin.get_ref().speaks_within(PATIENCE)? {
            note("waiting for stdin to end; if there is nothing to pipe in, add `< /dev/null`");
            told = true;
        }
        match stdin.read(&mut chunk).context("cannot read stdin")? {
            0 => break,
            count => bytes.extend(&chunk[..count]),
        }
    }
    ensure!(stdin.limit() > 0, "stdin holds more than {} MB", PIPE_LIMIT >> 20);
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!text.contains('\0'), "stdin is not text; give an image as @PATH");
    Ok(text.trim_end().trim_start_matches(['\r', '\n']).into())
}

/// As [`gather`], without holding up signals while a file, which may be a pipe, is read.
pub async fn gather_aside(agent: Agent, config: Config, piped: String, words: Vec<String>) -> Result<Vec<Input>> {
    match words.iter().any(|word| word.starts_with('@')) {
        true => tokio::task::spawn_blocking(move || gather(&agent, &config, piped, words)).await?,
        false => gather(&agent, &config, piped, words),
    }
}

/// One input for each message. The first also holds the piped text, and the files, which are
/// looked for in the working folder of `config`.
fn gather(agent: &Agent, config: &Config, piped: String, words: Vec<String>) -> Result<Vec<Input>> {
    let (files, messages): (Vec<_>, Vec<_>) =
        words.into_iter().partition(|word| word.len() > 1 && word.starts_with('@'));
    let (mut parts, mut images) = (vec![piped], Vec::new());
    for file in &files {
        for content in tools::attach(config, &file[1..])? {
            match content {
                Content::Image(image) => images.push(image),
                other => parts.extend(other.as_text().map(String::from)),
            }
        }
    }
    parts.retain(|part| !part.is_empty());
    let mut messages = messages.into_iter().filter(|message| !message.trim().is_empty());
    let mut opening = messages.next();
    // A template is expanded by itself, so that the text beside it is not cut up into arguments.
    let is_beside = |message: &&String| message.starts_with('/') && !parts.is_empty();
    let expanded =
        opening.as_ref().filter(is_beside).map(|message| agent.sources().expand(message)).transpose()?.flatten();
    // A command is named at the very start, and gets the rest.
    let is_command = expanded.is_none() && opening.as_ref().is_some_and(|message| message.starts_with('/'));
    opening = expanded.or(opening);
    let at = if is_command { 0 } else { parts.len() };
    // Piped text that only happens to begin with a slash is still text.
    let literal = opening.is_some() && at > 0;
    parts.splice(at..at, opening);
    let first = (!parts.is_empty()).then(|| Input { text: parts.join("\n\n"), images, literal, ..Input::default() });
    Ok(first.into_iter().chain(messages.map(Input::from)).collect())
}
