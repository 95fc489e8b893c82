//! `pi install`, `pi remove`, `pi list` and `pi update`.

use std::{process::ExitCode, sync::Arc};

use anyhow::{Result, bail};
use strum::VariantArray;

use crate::{
    cli::stdio::{note, print},
    config::{Config, Kind, NOT_INSTALLED, NOT_TRUSTED, Package},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Install a package; with no source, all that the settings declare, as packages.lock pins them
    Install {
        /// npm:NAME[@VERSION], git:HOST/PATH[@REF], a git URL, a tarball or a path
        source: Option<String>,
        /// For this project only
        #[arg(short, long, requires = "source")]
        local: bool,
    },
    /// Remove a package
    #[command(visible_alias = "uninstall")]
    Remove {
        source: String,
        /// From this project
        #[arg(short, long)]
        local: bool,
    },
    /// List the packages
    List,
    /// Update the packages, or one of them; or the catalogue of models
    Update {
        source: Option<String>,
        /// The same as naming the source
        #[arg(long, value_name = "SOURCE", conflicts_with = "source", hide = true)]
        extension: Option<String>,
        /// Update the packages, as is done when no option is given
        #[arg(long, alias = "all")]
        extensions: bool,
        /// Refresh the catalogue of models
        #[arg(long)]
        models: bool,
    },
}

impl Command {
    pub async fn run(self, config: Arc<Config>) -> Result<ExitCode> {
        config.problems.iter().filter(|problem| !problem.message.ends_with(NOT_INSTALLED)).for_each(note);
        let progress = |text: &str| note(text);
        match self {
            Self::Install { source: Some(source), local } => {
                let package = config.install(&source, local, &progress)?;
                print(&format!("Installed {}{}", title(&package), contents(&config.with_trust(true), &package)))?;
                if !config.layers.contains(&package.layer) {
                    note("it loads once the project is trusted; use /trust or --approve");
                }
            }
            Self::Install { source: None, .. } => return sync(&config, declared(&config), false),
            Self::Remove { source, local } => {
                let package = config.uninstall(&source, local)?;
                let is_pis = package.declared_in.ends_with("settings.json");
                let remark = if is_pis { "; settings.json still lists it for Pi" } else { "" };
                print(&format!("Removed {}{remark}", package.entry.source))?;
            }
            Self::List => list(&config)?,
            Self::Update { source, extension, extensions, models } => {
                if models {
                    super::models::update(&config).await?;
                }
                return match source.or(extension).as_deref() {
                    Some("self" | "pi") => bail!("pi does not update itself; install it again as you did at first"),
                    Some(source) => sync(&config, config.packages_named(source)?, true),
                    None if models && !extensions => Ok(ExitCode::SUCCESS),
                    None => sync(&config, declared(&config), true),
                };
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// All that the settings ask for. The user is told of a project whose settings are not read.
fn declared(config: &Config) -> Vec<&Package> {
    config.untrusted().for_each(|dir| note(format!("{}: {NOT_TRUSTED}", dir.display())));
    config.packages().iter().filter(|package| !package.is_off()).collect()
}

const NONE: &str = "No packages. `pi install SOURCE` adds one.";

/// One package's failure does not hold up the others.
fn sync(config: &Config, packages: Vec<&Package>, update: bool) -> Result<ExitCode> {
    if packages.is_empty() {
        print(NONE)?;
    }
    let mut status = ExitCode::SUCCESS;
    for before in packages {
        match config.sync_package(before, update, &|text| note(text)) {
            Ok(after) if after.root == before.root => print(&format!("Unchanged {}", title(&after)))?,
            Ok(after) if before.root.is_none() => print(&format!("Installed {}", title(&after)))?,
            Ok(after) => print(&format!("Updated {}", title(&after)))?,
            Err(error) => {
                note(format!("{error:#}"));
                status = ExitCode::FAILURE;
            }
        }
    }
    Ok(status)
}

fn list(config: &Config) -> Result<()> {
    let packages = declared(config);
    let mut lines = Vec::from_iter(packages.is_empty().then(|| NONE.to_owned()));
    for group in packages.chunk_by(|a, b| a.declared_in == b.declared_in) {
        lines.push(format!("{} ({})", config.dirs.shorten(&group[0].declared_in), group[0].layer.scope));
        lines.extend(group.iter().map(|package| match &package.root {
            Some(root) => {
                format!("  {}{}\n    {}", title(package), contents(config, package), config.dirs.shorten(root))
            }
            None => format!("  {} {NOT_INSTALLED}", package.entry.source),
        }));
    }
    Ok(print(&lines.join("\n"))?)
}

fn title(package: &Package) -> String {
    match &package.version {
        Some(commit) if commit.len() >= 40 => format!("{} ({commit:.10})", package.entry.source),
        Some(version) => format!("{} ({version})", package.entry.source),
        None => package.entry.source.clone(),
    }
}

/// Such as `: 2 scripts, 1 skill`.
fn contents(config: &Config, package: &Package) -> String {
    let mut counts = Vec::new();
    for (kind, noun) in Kind::VARIANTS.iter().zip(["script", "skill", "template", "theme"]) {
        let resources = config.resources(*kind);
        let own = resources.found.iter().filter(|found| found.package.as_ref() == Some(&package.entry.source));
        counts.push((own.count(), noun, ""));
        if let (Kind::Extensions, Some(root)) = (kind, &package.root) {
            let passed_over = resources.skipped.iter().filter(|skipped| skipped.path.starts_with(root));
            counts.push((passed_over.count(), "extension", " that only Pi can run"));
        }
    }
    counts.retain(|(count, ..)| *count > 0);
    let words =
        counts.iter().map(|(count, noun, rest)| format!("{count} {noun}{}{rest}", if *count == 1 { "" } else { "s" }));
    if counts.is_empty() { String::new() } else { format!(": {}", words.collect::<Vec<_>>().join(", ")) }
}
