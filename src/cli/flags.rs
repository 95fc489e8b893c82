//! What clap cannot parse by itself: Pi's short options of several letters, and scripts' own options.

use std::ffi::OsString;

use anyhow::{Result, bail};
use clap::{Arg, CommandFactory, FromArgMatches, error::ErrorKind};
use serde_json::Value;

use super::args::Cli;
use crate::{
    agent::Agent,
    chat::{Object, did_you_mean},
    registry::Registry,
};

const LONG_SHORTS: [(&str, &str); 8] = [
    ("-xt", "--exclude-tools"),
    ("-nbt", "--no-builtin-tools"),
    ("-nt", "--no-tools"),
    ("-ne", "--no-extensions"),
    ("-ns", "--no-skills"),
    ("-np", "--no-prompt-templates"),
    ("-nc", "--no-context-files"),
    ("-na", "--no-approve"),
];

/// A long option that only a script can know.
#[derive(Clone)]
pub struct ScriptFlag {
    name: String,
    value: Option<String>,
    /// Set when the value was the next word: the place among the messages that it has if the option takes no value.
    place: Option<usize>,
}

/// A mistake on the command line.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Misuse(pub String);

/// Parses the words after the program's name.
pub fn parse(words: impl Iterator<Item = OsString>) -> Result<Cli, clap::Error> {
    let mut command = Cli::command();
    let words: Vec<_> = words.map(OsString::into_string).collect::<Result<_, _>>().map_err(|word| {
        command.error(ErrorKind::InvalidUtf8, format!("the argument {} is not UTF-8", word.display()))
    })?;
    let (words, script_flags) = sort(&command, words);
    let mut matches = command.try_get_matches_from_mut(words)?;
    Ok(Cli { script_flags, ..Cli::from_arg_matches_mut(&mut matches)? })
}

fn option<'a>(command: &'a clap::Command, word: &str) -> Option<&'a Arg> {
    command.get_arguments().find(|arg| match word.strip_prefix("--") {
        Some(long) => arg.get_long() == long.split('=').next(),
        // In a bundle such as `-pe`, the last letter decides whether a value follows.
        None => word.starts_with('-') && arg.get_short().is_some_and(|short| word.ends_with(short)),
    })
}

fn takes_values(arg: &Arg) -> bool {
    arg.get_action().takes_values()
}

/// The words for clap, with any subcommand first, and the options that are left for scripts.
fn sort(root: &clap::Command, words: Vec<String>) -> (Vec<String>, Vec<ScriptFlag>) {
    let (mut known, mut flags) = (vec![root.get_name().to_owned()], Vec::new());
    let (mut command, mut may_be_subcommand, mut messages) = (root, true, Vec::new());
    let mut words = words.into_iter().peekable();
    while let Some(word) = words.next() {
        let word = LONG_SHORTS.iter().find(|(short, _)| *short == word).map_or(word, |(_, long)| (*long).into());
        if word == "--" {
            messages.extend(words);
            break;
        }
        if let Some(subcommand) = root.find_subcommand(&word).filter(|_| may_be_subcommand) {
            (command, may_be_subcommand) = (subcommand, false);
            known.insert(1, word);
            continue;
        }
        let runs_scripts = option(command, "--extension").is_some();
        // No option has a space in its name, so a prompt such as "- one\n- two" needs no `--` before it.
        let is_prose = word.split('=').next().is_some_and(|name| name.contains(char::is_whitespace));
        if runs_scripts && (is_prose || !word.starts_with('-')) {
            may_be_subcommand = false;
            messages.push(word);
            continue;
        }
        let arg = option(command, &word).or_else(|| option(root, &word).filter(|arg| arg.is_global_set()));
        may_be_subcommand &= arg.is_some_and(Arg::is_global_set);
        if let (None, Some(long), true) = (arg, word.strip_prefix("--"), runs_scripts && word != "--help") {
            flags.push(match long.split_once('=') {
                Some((name, value)) => ScriptFlag { name: name.into(), value: Some(value.into()), place: None },
                None => {
                    let value = words.next_if(|next| !next.starts_with(['-', '@']));
                    ScriptFlag { name: long.into(), place: value.as_ref().map(|_| messages.len()), value }
                }
            });
            continue;
        }
        let is_whole = match word.strip_prefix("--") {
            Some(long) => long.contains('='),
            None => word
                .chars()
                .rev()
                .skip(1)
                .any(|letter| option(command, &format!("-{letter}")).is_some_and(takes_values)),
        };
        known.push(word);
        if let Some(arg) = arg.filter(|arg| takes_values(arg) && !is_whole) {
            let value = || words.next_if(|next| arg.is_allow_hyphen_values_set() || !next.starts_with('-'));
            known.extend(std::iter::from_fn(value).take(arg.get_num_args().map_or(1, |range| range.max_values())));
        }
    }
    if !messages.is_empty() {
        known.extend(std::iter::once("--".into()).chain(messages));
    }
    (known, flags)
}

/// What scripts see while they load, before it is known which options take a value.
pub fn values(flags: &[ScriptFlag]) -> Object {
    flags.iter().map(|flag| (flag.name.clone(), flag.value.clone().map_or(Value::Bool(true), Value::from))).collect()
}

/// Checks the options against those that scripts have registered, and puts each word that turns out to be no
/// option's value back among the messages.
pub fn settle(flags: &[ScriptFlag], agent: &Agent, messages: &mut Vec<String>) -> Result<()> {
    let registry = agent.registry();
    let registered: Vec<_> = registry.contributions().iter().flat_map(|it| &it.flags).collect();
    for ScriptFlag { name, value, place } in flags.iter().rev() {
        let Some(flag) = registered.iter().rfind(|flag| flag.name == *name) else {
            let command = Cli::command();
            let is_near = |known: &&str| known.contains(name.as_str()) || strsim::osa_distance(known, name) <= 2;
            let own = command.get_arguments().filter_map(Arg::get_long);
            let names: Vec<_> = own.chain(registered.iter().map(|it| it.name.as_str())).filter(is_near).collect();
            let hint = did_you_mean(name, names).replacen('"', "\"--", 1);
            let passed_over = hint.is_empty() && agent.config().untrusted().next().is_some();
            let hint = if passed_over { "; if a script of this project has it, add --approve" } else { &hint };
            bail!(Misuse(format!("unknown option --{name}{hint}")));
        };
        match (flag.takes_value, value, place) {
            (true, None, _) => bail!(Misuse(format!("--{name} needs a value"))),
            (false, Some(_), None) => bail!(Misuse(format!("--{name} takes no value"))),
            (false, Some(word), Some(place)) => messages.insert(messages.len().min(*place), word.clone()),
            _ => {}
        }
    }
    Ok(())
}

/// The command with the options that scripts have registered, for `--help`.
pub fn with_scripts(registry: &Registry) -> clap::Command {
    let flags = registry.contributions().iter().rev().flat_map(|it| &it.flags);
    flags.fold(Cli::command(), |command, flag| {
        if flag.name == "help" || flag.name.starts_with('-') || option(&command, &format!("--{}", flag.name)).is_some()
        {
            return command;
        }
        let arg = Arg::new(format!("script {}", flag.name)).long(&flag.name).help_heading("From scripts");
        let arg = if flag.takes_value { arg.value_name("VALUE") } else { arg.action(clap::ArgAction::SetTrue) };
        command.arg(arg.help(flag.description.clone().unwrap_or_default()))
    })
}
