//! Values that stand for a secret (`$NAME`, `${NAME}`, `!command`), and keeping secrets out of what is shown.

use std::{process::Stdio, time::Duration};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tokio::{process::Command, time::timeout};

use super::Json;
use crate::config::Env;

/// Long enough for a password manager to ask for a fingerprint.
const COMMAND_LIMIT: Duration = Duration::from_secs(60);

/// The environment as one provider sees it: the `env` of its entry in auth.json comes first.
#[derive(Clone, Copy)]
pub(super) struct Variables<'a> {
    pub own: &'a Value,
    pub env: &'a Env,
}

impl<'a> Variables<'a> {
    pub fn get(self, name: &str) -> Option<&'a str> {
        self.own[name].filled().or(self.env.get(name))
    }

    pub fn require(self, name: &str) -> Result<&'a str> {
        self.get(name).with_context(|| format!("the variable {name} is not set"))
    }

    /// Fills in `$NAME` and `${NAME}`. `$$` and `$!` give `$` and `!`.
    pub fn interpolate(self, mut rest: &str) -> Result<String> {
        let mut text = String::new();
        while let Some((before, after)) = rest.split_once('$') {
            let in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
            let bare = after.split_at(after.find(|c| !in_name(c)).unwrap_or(after.len()));
            let (name, tail) = after.strip_prefix('{').and_then(|inner| inner.split_once('}')).unwrap_or(bare);
            text += before;
            let (value, tail) = match name.chars().next() {
                Some(first) if !first.is_ascii_digit() && name.chars().all(in_name) => (self.require(name)?, tail),
                _ if after.starts_with(['$', '!']) => after.split_at(1),
                _ => ("$", after),
            };
            text += value;
            rest = tail;
        }
        Ok(text + rest)
    }

    /// What a value stands for. Errors quote neither it nor what a command printed.
    pub async fn resolve(self, value: &str) -> Result<String> {
        let Some(script) = value.strip_prefix('!') else { return self.interpolate(value) };
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]).env_clear().envs(self.env.iter());
        command.envs(self.own.as_object().into_iter().flatten().map(|(name, value)| (name, value.text())));
        let output = command.stdin(Stdio::null()).kill_on_drop(true).output();
        let output = timeout(COMMAND_LIMIT, output).await.context("its command did not end within a minute")??;
        ensure!(output.status.success(), "its command failed ({})", output.status);
        let printed = String::from_utf8_lossy(&output.stdout).trim().to_owned();
        ensure!(!printed.is_empty(), "its command printed nothing");
        Ok(printed)
    }
}

/// The secrets that a request carried, which a server may well quote back.
#[derive(Default)]
pub(super) struct Secrets(Vec<String>);

impl Secrets {
    /// Anything shorter is a stand-in such as `none`, and hiding it would garble ordinary words.
    const SHORTEST: usize = 8;

    /// Of a value such as `Bearer TOKEN`, the last word is the secret.
    pub fn add(&mut self, value: &str) {
        self.0.extend(value.split_whitespace().last().filter(|word| word.len() >= Self::SHORTEST).map(String::from));
    }

    pub fn hide(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[hidden]"))
    }
}
