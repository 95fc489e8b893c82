//! The options of the command line.

use std::path::PathBuf;

use clap::{Parser, ValueEnum};

use super::{commands::Command, flags::ScriptFlag};
use crate::{
    agent::{ModelChoice, ToolChoice},
    chat::ThinkingLevel,
    config::Flags,
};

/// A small, fast coding agent that Lua and Rhai scripts extend while it runs
#[derive(Parser)]
#[command(
    name = "pi",
    version,
    args_conflicts_with_subcommands = true,
    args_override_self = true,
    disable_help_subcommand = true,
    disable_version_flag = true,
    max_term_width = 120
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Prompts, sent one after another; @PATH adds a file or an image to the first
    #[arg(value_name = "MESSAGE")]
    pub messages: Vec<String>,
    /// Answer the prompts, print the last answer and exit
    #[arg(short, long)]
    pub print: bool,
    /// How to talk to whoever started pi
    #[arg(long, value_enum, default_value_t)]
    pub mode: Format,
    /// Write a session as a web page, or as .jsonl or .md, and exit
    #[arg(long, num_args = 1..=2, value_names = ["SESSION", "OUTPUT"])]
    pub export: Vec<PathBuf>,
    /// List the models that have credentials, and exit
    #[arg(long, value_name = "SEARCH", num_args = 0..=1, default_missing_value = "")]
    pub list_models: Option<String>,
    /// Use this theme for this run
    #[arg(long, value_name = "NAME")]
    pub use_theme: Option<String>,
    /// Show the whole start screen, whatever quietStartup says
    #[arg(long)]
    pub verbose: bool,
    /// Taken for the sake of Pi's users; the interface is always full-screen
    #[arg(long, hide = true, value_parser = ["fullscreen", "regular"])]
    pub tui_mode: Option<String>,
    /// Print the version
    #[arg(short, long)]
    pub version: bool,
    #[command(flatten)]
    pub global: Global,
    #[command(flatten)]
    pub agent: AgentArgs,
    /// The long options that are none of the above.
    #[arg(skip)]
    pub script_flags: Vec<ScriptFlag>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// The terminal interface; or, with -p or a pipe, the answer alone
    #[default]
    Text,
    /// One line of JSON for each event
    Json,
    /// Commands on stdin, responses and events on stdout
    Rpc,
}

// The options that every subcommand takes too.
#[derive(clap::Args)]
pub struct Global {
    /// Keep configuration and sessions here, in place of ~/.pi/agent
    #[arg(long, global = true, value_name = "DIR")]
    pub agent_dir: Option<PathBuf>,
    /// Trust this project's .pi for this run
    #[arg(short, long, global = true, overrides_with = "no_approve")]
    pub approve: bool,
    /// Pass over this project's .pi for this run [short: -na]
    #[arg(long, global = true)]
    pub no_approve: bool,
    /// Look for no local model server, and fetch no package of -e again; the same as PI_OFFLINE=1
    #[arg(long, global = true)]
    pub offline: bool,
}

// The options of whatever starts an agent.
#[derive(clap::Args, Default)]
pub struct AgentArgs {
    #[command(flatten)]
    pub model: ModelArgs,
    #[command(flatten)]
    pub session: SessionArgs,
    #[command(flatten)]
    pub tools: ToolArgs,
    #[command(flatten)]
    pub resources: ResourceArgs,
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Model")]
pub struct ModelArgs {
    /// An id or a part of one, also as PROVIDER/ID and with :THINKING
    #[arg(long, value_name = "PATTERN")]
    model: Option<String>,
    /// Look for the model here; alone, use this provider's default model
    #[arg(long, value_name = "NAME")]
    provider: Option<String>,
    /// How hard the model thinks
    #[arg(long, value_enum, value_name = "LEVEL")]
    thinking: Option<ThinkingLevel>,
    /// The models that Ctrl+P goes through, separated by commas
    #[arg(long, value_name = "PATTERNS")]
    models: Option<String>,
    /// The key for the chosen model's provider, for this run
    #[arg(long, value_name = "KEY", allow_hyphen_values = true)]
    api_key: Option<String>,
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Session")]
pub struct SessionArgs {
    /// Continue this folder's latest session
    #[arg(short, long = "continue")]
    pub continue_latest: bool,
    /// Pick a session to continue
    #[arg(short, long)]
    pub resume: bool,
    /// Continue the session with this path, id or start of an id
    #[arg(long, value_name = "PATH|ID")]
    pub session: Option<String>,
    /// Continue this folder's session with this id, or create it
    #[arg(long, value_name = "ID", conflicts_with_all = ["session", "continue_latest", "resume"])]
    pub session_id: Option<String>,
    /// Continue in a copy of this session
    #[arg(long, value_name = "PATH|ID", conflicts_with_all = ["session", "continue_latest", "resume", "no_session"])]
    pub fork: Option<String>,
    /// Keep and look for sessions here
    #[arg(long, value_name = "DIR")]
    pub session_dir: Option<PathBuf>,
    /// Save nothing of the conversation
    #[arg(long)]
    pub no_session: bool,
    /// Name the session
    #[arg(short, long)]
    pub name: Option<String>,
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Tools")]
pub struct ToolArgs {
    /// Only these tools (read,grep,my_*), or the usual ones changed (+grep,-write)
    #[arg(short, long, value_name = "LIST", allow_hyphen_values = true, value_parser = tool_list)]
    tools: Option<String>,
    /// Never these tools [short: -xt]
    #[arg(long, value_name = "LIST")]
    exclude_tools: Option<String>,
    /// Start with only the scripts' tools [short: -nbt]
    #[arg(long)]
    no_builtin_tools: bool,
    /// Start with no tools [short: -nt]
    #[arg(long)]
    no_tools: bool,
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Scripts and context")]
pub struct ResourceArgs {
    /// Also load this script, folder, builtin:NAME or package (git:..., npm:...)
    #[arg(short, long = "extension", value_name = "PATH")]
    pub extensions: Vec<String>,
    /// Load no scripts but those of -e [short: -ne]
    #[arg(long)]
    pub no_extensions: bool,
    /// Keep the bundled MCP script off
    #[arg(long)]
    no_mcp: bool,
    /// Also load this skill, or folder of skills
    #[arg(long = "skill", value_name = "PATH")]
    skills: Vec<String>,
    /// Load no skills but those of --skill [short: -ns]
    #[arg(long)]
    no_skills: bool,
    /// Also load this template, or folder of templates
    #[arg(long = "prompt-template", value_name = "PATH")]
    prompts: Vec<String>,
    /// Load no templates but those of --prompt-template [short: -np]
    #[arg(long)]
    no_prompt_templates: bool,
    /// Also load this theme, or folder of themes
    #[arg(long = "theme", value_name = "PATH")]
    themes: Vec<String>,
    /// Load no themes but those of --theme
    #[arg(long)]
    no_themes: bool,
    /// Read no AGENTS.md or CLAUDE.md [short: -nc]
    #[arg(long)]
    no_context_files: bool,
    /// Replace the system prompt
    #[arg(long, value_name = "TEXT|PATH", allow_hyphen_values = true)]
    system_prompt: Option<String>,
    /// Add to the system prompt
    #[arg(long, value_name = "TEXT|PATH", allow_hyphen_values = true)]
    append_system_prompt: Vec<String>,
}

fn split(list: &str) -> Vec<String> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect()
}

fn tool_list(list: &str) -> Result<String, &'static str> {
    let (changes, names): (Vec<_>, Vec<_>) = split(list).into_iter().partition(|entry| entry.starts_with(['+', '-']));
    if changes.iter().any(|entry| entry.starts_with("--")) {
        Err("a list of tools must follow")
    } else if !changes.is_empty() && !names.is_empty() {
        Err("give either names, or changes such as +grep and -write")
    } else if changes.iter().any(|entry| entry.contains('*')) {
        Err("+ and - take whole names; --exclude-tools takes patterns")
    } else {
        Ok(list.into())
    }
}

impl ModelArgs {
    pub fn choice(&self) -> ModelChoice {
        ModelChoice {
            provider: self.provider.clone(),
            model: self.model.clone(),
            thinking: self.thinking,
            api_key: self.api_key.clone(),
            favourites: self.models.as_deref().map(split).unwrap_or_default(),
        }
    }
}

impl ToolArgs {
    pub fn choice(&self) -> ToolChoice {
        ToolChoice {
            allow: self.tools.as_deref().map(split),
            exclude: self.exclude_tools.as_deref().map(split).unwrap_or_default(),
            no_builtin: self.no_builtin_tools,
            none: self.no_tools,
        }
    }
}

impl ResourceArgs {
    pub fn flags(&self, global: &Global) -> Flags {
        Flags {
            cwd: None,
            agent_dir: global.agent_dir.clone(),
            approve: (global.approve || global.no_approve).then_some(global.approve),
            extensions: self.extensions.clone(),
            skills: self.skills.clone(),
            prompts: self.prompts.clone(),
            themes: self.themes.clone(),
            no_extensions: self.no_extensions,
            no_mcp: self.no_mcp,
            no_skills: self.no_skills,
            no_prompts: self.no_prompt_templates,
            no_themes: self.no_themes,
            no_context_files: self.no_context_files,
            system_prompt: self.system_prompt.clone(),
            append_system_prompt: self.append_system_prompt.clone(),
        }
    }
}
