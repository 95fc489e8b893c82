//! For the authors of scripts: `pi check`, `pi eject`, `pi types` and `pi docs`.

use std::{
    fs::{self, File},
    io::{ErrorKind, Write},
    path::Path,
    process::ExitCode,
};

use anyhow::{Context, Result, bail};

use crate::{
    agent::Agent,
    chat::{Owner, did_you_mean},
    cli::{
        args::{AgentArgs, Global},
        flags::ScriptFlag,
        look, start,
        stdio::{note, print},
    },
    config::{Config, Kind, bundled},
    script::{Host, manual},
    tools,
};

const LUARC: &str = r#"{
  "runtime.version": "Lua 5.4",
  "workspace.library": ["types"]
}
"#;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Load scripts, and list what each registers or why it fails
    Check {
        /// Only these scripts, folders or builtin:NAMEs
        #[arg(value_name = "FILE")]
        files: Vec<String>,
    },
    /// Copy a bundled script to your extensions folder, where it takes the bundled one's place
    Eject {
        /// Without it, list the bundled scripts
        name: Option<String>,
    },
    /// Write the stubs with which editors complete and check `pi.` in Lua
    Types {
        /// The folder of your scripts, such as .pi; by default ~/.pi/agent
        folder: Option<String>,
        /// Print them instead
        #[arg(long, conflicts_with = "folder")]
        print: bool,
    },
    /// Print a page of the manual, or one function or event of the script API
    Docs {
        /// Such as scripting, pi.exec or tool_call; without it, list the pages
        topic: Option<String>,
    },
}

impl Command {
    pub async fn run(self, global: &Global, flags: &[ScriptFlag]) -> Result<ExitCode> {
        let mut args = AgentArgs::default();
        let text = match self {
            Self::Check { files } => {
                (args.resources.no_extensions, args.resources.extensions) = (!files.is_empty(), files);
                return look(global, &args, flags, |agent, host| async move { check(&agent, &host) }).await;
            }
            Self::Eject { name: Some(name) } => eject(&start::config(global, &args)?, &name)?,
            Self::Eject { name: None } => listing(bundled::scripts()),
            Self::Types { print: true, .. } => manual::stubs(),
            Self::Types { folder, .. } => write_types(&start::config(global, &args)?, folder.as_deref())?,
            Self::Docs { topic: Some(topic) } => docs(&topic)?,
            Self::Docs { topic: None } => listing(pages()),
        };
        print(text.trim_end())?;
        Ok(ExitCode::SUCCESS)
    }
}

fn check(agent: &Agent, host: &Host) -> Result<ExitCode> {
    let (config, registry) = (agent.config(), agent.registry());
    let found = config.resources(Kind::Extensions);
    found.skipped.iter().for_each(note);
    // The default layout and summariser load beside the files that were named.
    let named = &config.flags.extensions;
    let is_asked =
        |owner: &Owner| named.is_empty() || !owner.is_builtin() || named.iter().any(|it| it == owner.as_str());
    let (mut lines, mut failed) = (Vec::new(), !found.problems.is_empty());
    for script in host.scripts().into_iter().filter(|script| is_asked(&script.owner)) {
        let own = registry.contributions().iter().filter(|it| it.owner == script.owner);
        let mut errors = Vec::from_iter(script.error);
        let bodiless = own.flat_map(|it| &it.tools).filter(|tool| registry.tool(&tool.name).is_none());
        errors.extend(bodiless.map(|tool| format!("tool \"{}\" has no execute function", tool.name)));
        failed |= !errors.is_empty();
        let verdict = if errors.is_empty() { "ok" } else { "FAILED" };
        lines.push(format!("{verdict} {}", config.dirs.shorten(Path::new(script.owner.as_str()))));
        let details = errors.into_iter().chain(script.registered);
        let details = details.chain(script.log.iter().map(|line| format!("printed: {line}")));
        lines.extend(details.map(|text| format!("  {}", text.replace('\n', "\n  "))));
    }
    if !lines.is_empty() {
        print(&lines.join("\n"))?;
    }
    Ok(if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn eject(config: &Config, name: &str) -> Result<String> {
    let name = name.trim_start_matches(bundled::PREFIX).trim_end_matches(".lua");
    let Some((_, text)) = bundled::scripts().find(|(known, _)| *known == name) else {
        let hint = did_you_mean(name, bundled::scripts().map(|(name, _)| name));
        bail!("no bundled script is named \"{name}\"{hint} (`pi eject` lists them)")
    };
    let paths = [".lua", ".rhai", "/init.lua"].map(|end| config.dirs.agent.join(format!("extensions/{name}{end}")));
    if let Some(taken) = paths.iter().find(|path| path.symlink_metadata().is_ok()) {
        bail!("{} is already there, and was left as it is", config.dirs.shorten(taken));
    }
    create(&paths[0], text)?;
    Ok(format!("Wrote {}. It is on from now, in place of builtin:{name}.", config.dirs.shorten(&paths[0])))
}

/// Makes a file, unless there is one. Says whether it did.
fn create(path: &Path, text: &str) -> Result<bool> {
    let attempt = || {
        path.parent().map(fs::create_dir_all).transpose()?;
        match File::create_new(path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            file => file?.write_all(text.as_bytes()).inspect_err(|_| drop(fs::remove_file(path))).map(|()| true),
        }
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

fn write_types(config: &Config, folder: Option<&str>) -> Result<String> {
    let dirs = &config.dirs;
    let folder = folder.map_or_else(|| dirs.agent.clone(), |typed| dirs.expand(typed, &dirs.cwd));
    let (stubs, luarc) = (folder.join("types/pi.lua"), folder.join(".luarc.json"));
    if fs::read(&stubs).is_ok_and(|old| !old.starts_with(b"---@meta")) {
        bail!("{} holds something other than stubs, and was left as it is", dirs.shorten(&stubs));
    }
    let written = tools::write_file(&stubs, format!("{}\n", manual::stubs()).as_bytes());
    written.with_context(|| format!("cannot write {}; name another folder, or use --print", stubs.display()))?;
    let (is_new, stubs, luarc) = (create(&luarc, LUARC)?, dirs.shorten(&stubs), dirs.shorten(&luarc));
    Ok(match is_new {
        true => format!("Wrote {stubs} and {luarc}."),
        false => {
            format!("Wrote {stubs}. The language server finds it if {luarc} has \"types\" in \"workspace.library\".")
        }
    })
}

/// The name and text of each page.
fn pages() -> impl Iterator<Item = (&'static str, &'static str)> {
    bundled::list("docs").filter_map(|(path, text)| Some((path.strip_prefix("docs/")?.strip_suffix(".md")?, text)))
}

/// Each name, with the first sentence of its file: a page's title, or the start of a script's comment.
fn listing(files: impl Iterator<Item = (&'static str, &'static str)>) -> String {
    let row = |(name, text): (&str, &str)| {
        let head = text.lines().take_while(|line| line.starts_with(['#', '-']));
        let head = head.map(|line| line.trim_start_matches(['#', '-', ' '])).collect::<Vec<_>>().join(" ");
        format!("{name:18}{}\n", head.split(". ").next().unwrap_or_default().trim_end_matches(['.', ' ']))
    };
    files.map(row).collect()
}

fn docs(topic: &str) -> Result<String> {
    let name = topic.trim_start_matches("docs/").trim_end_matches(".md");
    if name == "reference" {
        return Ok(manual::reference());
    }
    let page = pages().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, text)| text.to_owned());
    page.or_else(|| manual::entry(name)).with_context(|| {
        let hint = did_you_mean(name.trim_start_matches("pi."), pages().map(|(name, _)| name).chain(manual::names()));
        format!("the manual has nothing named \"{topic}\"{hint} (`pi docs` lists the pages)")
    })
}
