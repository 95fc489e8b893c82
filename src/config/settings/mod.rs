//! The settings, typed. The comments on the fields are the descriptions in the JSON Schema.

mod check;
mod choices;
mod groups;
mod merge;
mod report;
mod save;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(super) use self::{
    check::{SettingsFile, check_override},
    merge::{lookup, merge, nest},
    save::{save, to_toml},
};
pub use self::{choices::*, groups::*, report::Effective};
use crate::chat::{Object, ThinkingLevel};

/// What settings.toml and settings.json may hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    /// The provider to start with.
    pub default_provider: Option<String>,
    /// The id of the model to start with.
    pub default_model: Option<String>,
    /// How hard models think at the start.
    pub default_thinking_level: ThinkingLevel,
    /// The starting level for single models, by `provider/id`.
    pub model_thinking_levels: BTreeMap<String, ThinkingLevel>,
    /// Tokens that each level may spend, for vendors that take a budget.
    pub thinking_budgets: ThinkingBudgets,
    /// Patterns for the favourite models, as `--models` takes them.
    pub enabled_models: Vec<String>,
    /// Whether waiting steering messages are delivered together.
    pub steering_mode: QueueMode,
    /// Whether waiting follow-up messages are delivered together.
    pub follow_up_mode: QueueMode,
    /// The tools that are on. Plain names replace the usual four; `+name` adds one and `-name` removes one.
    pub default_tools: Option<Vec<String>>,
    /// Seconds that a command of the model's may run, unless the call says otherwise.
    pub bash_timeout: u64,
    /// The shell that runs commands.
    pub shell_path: Option<String>,
    /// Shell code that runs before each command.
    pub shell_command_prefix: Option<String>,
    /// Where sessions are kept. A relative path starts at the working folder.
    pub session_dir: Option<String>,
    /// When and how a long conversation is summarised.
    pub compaction: Compaction,
    /// Summaries of a branch that is left in `/tree`.
    pub branch_summary: BranchSummary,
    /// What reaches the model.
    pub context: ContextSettings,
    /// Images that are sent to models.
    pub images: Images,
    /// Requests that failed for a passing reason.
    pub retry: Retry,
    /// The proxy for requests, unless the environment names one. Only the user's own settings can set it.
    pub http_proxy: Option<String>,
    /// Milliseconds that a server may stay silent; 0 or "disabled" for no limit.
    pub http_idle_timeout_ms: Timeout,
    /// What to do with a project's `.pi` when nothing is decided for it. Only the user's own settings can set it.
    pub default_project_trust: ProjectTrust,
    /// The name of a theme, or `light/dark` for one of each.
    pub theme: String,
    /// `true` hides the start screen; "header" keeps only its head.
    pub quiet_startup: QuietStartup,
    /// Keeps the model's thinking folded.
    pub hide_thinking_block: bool,
    /// The command that edits a prompt, in place of `$VISUAL` and `$EDITOR`.
    pub external_editor: Option<String>,
    /// What Esc twice does in an empty editor.
    pub double_escape_action: DoubleEscapeAction,
    /// The filter that `/tree` opens with.
    pub tree_filter_mode: TreeFilterMode,
    /// What stays in the terminal on exit.
    pub fullscreen_exit_output: ExitOutput,
    /// When the transcript has a scrollbar.
    pub fullscreen_scrollbar: Scrollbar,
    /// Copies text as soon as it is selected.
    pub fullscreen_copy_on_select: bool,
    /// Lines that one step of the wheel scrolls.
    pub fullscreen_wheel_scroll_lines: Auto<u16>,
    /// Blank columns on each side of the editor.
    pub editor_padding_x: u16,
    /// Blank columns on each side of the transcript.
    pub output_pad: u16,
    /// Rows of the completion menu.
    pub autocomplete_max_visible: u16,
    /// What the terminal can do.
    pub terminal: Terminal,
    /// How answers are drawn.
    pub markdown: Markdown,
    /// Packages of scripts, skills, templates and themes.
    pub packages: Vec<PackageEntry>,
    /// The program that fetches npm packages, with its first arguments.
    pub npm_command: Vec<String>,
    /// More scripts: files, folders, globs or `builtin:NAME`. `!glob` and `-path` leave some out; `+path` keeps one.
    pub extensions: Vec<String>,
    /// More skills, written as `extensions` is.
    pub skills: Vec<String>,
    /// More prompt templates, written as `extensions` is.
    pub prompts: Vec<String>,
    /// More themes, written as `extensions` is.
    pub themes: Vec<String>,
    /// Lists skills in the `/` menu.
    pub enable_skill_commands: bool,
    /// Scripts' own settings, a table for each.
    pub scripts: Object,
    pub script_limits: ScriptLimits,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            default_provider: None,
            default_model: None,
            default_thinking_level: ThinkingLevel::Medium,
            model_thinking_levels: BTreeMap::new(),
            thinking_budgets: ThinkingBudgets::default(),
            enabled_models: Vec::new(),
            steering_mode: QueueMode::default(),
            follow_up_mode: QueueMode::default(),
            default_tools: None,
            bash_timeout: 600,
            shell_path: None,
            shell_command_prefix: None,
            session_dir: None,
            compaction: Compaction::default(),
            branch_summary: BranchSummary::default(),
            context: ContextSettings::default(),
            images: Images::default(),
            retry: Retry::default(),
            http_proxy: None,
            http_idle_timeout_ms: Timeout::Ms(300_000),
            default_project_trust: ProjectTrust::default(),
            theme: "system".into(),
            quiet_startup: QuietStartup::All(false),
            hide_thinking_block: false,
            external_editor: None,
            double_escape_action: DoubleEscapeAction::default(),
            tree_filter_mode: TreeFilterMode::default(),
            fullscreen_exit_output: ExitOutput::default(),
            fullscreen_scrollbar: Scrollbar::default(),
            fullscreen_copy_on_select: true,
            fullscreen_wheel_scroll_lines: Auto::Auto,
            editor_padding_x: 0,
            output_pad: 1,
            autocomplete_max_visible: 5,
            terminal: Terminal::default(),
            markdown: Markdown::default(),
            packages: Vec::new(),
            npm_command: vec!["npm".into()],
            extensions: Vec::new(),
            skills: Vec::new(),
            prompts: Vec::new(),
            themes: Vec::new(),
            enable_skill_commands: true,
            scripts: Object::new(),
            script_limits: ScriptLimits::default(),
        }
    }
}
