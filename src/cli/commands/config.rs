//! `pi config`: each setting in effect, and the file that it came from.

use std::{process::ExitCode, sync::Arc};

use anyhow::{Result, ensure};

use crate::{
    chat::{Object, did_you_mean},
    cli::stdio::{note, print},
    config::{Config, Effective, NOT_TRUSTED, Scope, Settings},
};

/// The files line up in this column, unless a value is longer.
const FILE_COLUMN: usize = 48;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print each setting and the file that it came from
    Config {
        /// Only this setting, or this table of settings
        key: Option<String>,
        /// Only what the project sets
        #[arg(short, long)]
        local: bool,
        /// Print { KEY: { value, files } } as JSON
        #[arg(long)]
        json: bool,
        /// Print the JSON Schema of settings.toml and settings.json, for editors
        #[arg(long, conflicts_with_all = ["key", "local", "json"])]
        schema: bool,
    },
}

impl Command {
    pub async fn run(self, config: Arc<Config>) -> Result<ExitCode> {
        let Self::Config { key, local, json, schema } = self;
        if schema {
            print(&format!("{:#}", Settings::schema()))?;
            return Ok(ExitCode::SUCCESS);
        }
        config.problems.iter().for_each(note);
        config.untrusted().for_each(|dir| note(format!("{}: {NOT_TRUSTED}", dir.display())));

        let mut rows: Vec<_> = config.effective().into_iter().map(|row| (row.key.join("."), row)).collect();
        if let Some(key) = key {
            let hint = did_you_mean(&key, rows.iter().map(|(name, _)| name.as_str()));
            rows.retain(|(name, _)| *name == key || name.starts_with(&format!("{key}.")));
            ensure!(!rows.is_empty(), "unknown setting \"{key}\"{hint}");
        }
        if local {
            let projects = || config.layers.iter().filter(|layer| layer.scope == Scope::Project);
            rows.retain(|(_, row)| projects().any(|layer| row.files.iter().any(|file| file.starts_with(&layer.dir))));
        }
        if json {
            let rows = rows.into_iter().map(|(name, row)| Ok((name, serde_json::to_value(row)?)));
            print(&serde_json::to_string_pretty(&rows.collect::<Result<Object>>()?)?)?;
        } else {
            print(&rows.iter().map(|(_, row)| line(&config, row)).collect::<Vec<_>>().join("\n"))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// A line that can be pasted into settings.toml.
fn line(config: &Config, row: &Effective) -> String {
    let key = row.key.iter().map(|name| toml_edit::Key::new(name).to_string()).collect::<Vec<_>>().join(".");
    let files: Vec<_> = row.files.iter().map(|file| config.dirs.shorten(file)).collect();
    let origin = if files.is_empty() { "default".into() } else { files.join(", ") };
    match toml::Value::try_from(&row.value) {
        Ok(value) => format!("{:FILE_COLUMN$} # {origin}", format!("{key} = {value}")),
        Err(_) if row.value.is_null() => format!("# {key} is not set"),
        Err(_) => format!("# {key} = {} in {origin}", row.value),
    }
}
