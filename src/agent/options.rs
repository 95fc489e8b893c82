//! What an agent is made from.

use std::{path::PathBuf, sync::Arc};

use crate::{
    chat::{Object, ThinkingLevel},
    config::Config,
    session::Session,
    ui::Mode,
};

pub struct Options {
    pub config: Arc<Config>,
    pub session: Session,
    pub setup: Setup,
}

/// The choices that hold for the agent's whole life.
#[derive(Clone, Default)]
pub struct Setup {
    pub mode: Mode,
    /// Where new sessions and forks go, in place of the usual folder.
    pub session_dir: Option<PathBuf>,
    /// They stay in memory instead.
    pub no_session: bool,
    pub model: ModelChoice,
    pub tools: ToolChoice,
    /// The values of scripts' own command-line options.
    pub flags: Object,
    /// Whether files apply when they are saved.
    pub watch: bool,
    /// The agent is only being looked at, so scripts may call no model.
    pub only_looks: bool,
}

/// What is left out comes from the session, then from the settings.
#[derive(Clone, Default)]
pub struct ModelChoice {
    pub provider: Option<String>,
    /// An id or a part of one, optionally as `provider/id:thinking`.
    pub model: Option<String>,
    pub thinking: Option<ThinkingLevel>,
    pub api_key: Option<String>,
    /// Patterns for the models to cycle through, in place of the `enabledModels` setting.
    pub favourites: Vec<String>,
}

#[derive(Clone, Default)]
pub struct ToolChoice {
    /// Names or `*` patterns of the only tools to have; or `+name` and `-name`, which change the default ones.
    pub allow: Option<Vec<String>>,
    /// Names or patterns of tools that cannot be switched on.
    pub exclude: Vec<String>,
    pub no_builtin: bool,
    pub none: bool,
}
