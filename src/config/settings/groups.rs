//! Settings that are tables of their own.

use std::{collections::BTreeMap, num::NonZeroU32};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Auto, ImageProtocol};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ThinkingBudgets {
    pub minimal: Option<u64>,
    pub low: Option<u64>,
    pub medium: Option<u64>,
    pub high: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Compaction {
    /// Compacts without being asked.
    pub enabled: bool,
    /// Compaction starts when fewer tokens than this are free.
    pub reserve_tokens: u64,
    /// The newest tokens, which stay as they are.
    pub keep_recent_tokens: u64,
    /// Other budgets for single models, by `provider/id`.
    pub model_overrides: BTreeMap<String, CompactionOverride>,
    /// The model that writes summaries, in place of the conversation's.
    pub model: Option<String>,
}

impl Default for Compaction {
    fn default() -> Self {
        let model_overrides = BTreeMap::new();
        Self { enabled: true, reserve_tokens: 16_384, keep_recent_tokens: 20_000, model_overrides, model: None }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CompactionOverride {
    pub reserve_tokens: Option<u64>,
    pub keep_recent_tokens: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct BranchSummary {
    /// Tokens of the window that are kept free for the summary.
    pub reserve_tokens: u64,
    /// Leaves a branch without offering a summary.
    pub skip_prompt: bool,
}

impl Default for BranchSummary {
    fn default() -> Self {
        Self { reserve_tokens: 16_384, skip_prompt: false }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ContextSettings {
    /// Globs for the ids of sections that are switched off.
    pub disable: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Images {
    /// Shrinks large images before they are sent.
    pub auto_resize: bool,
    /// Sends no images at all.
    pub block_images: bool,
}

impl Default for Images {
    fn default() -> Self {
        Self { auto_resize: true, block_images: false }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Retry {
    /// Tries such requests again.
    pub enabled: bool,
    /// How often one request is tried again.
    pub max_retries: u32,
    /// The first wait, in milliseconds. Each later one is twice as long.
    pub base_delay_ms: u64,
    /// The longest wait of our own choosing, in milliseconds.
    pub max_agent_delay_ms: u64,
    pub provider: ProviderRetry,
}

impl Default for Retry {
    fn default() -> Self {
        let provider = ProviderRetry::default();
        Self { enabled: true, max_retries: 3, base_delay_ms: 2000, max_agent_delay_ms: 60_000, provider }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ProviderRetry {
    /// The longest wait that a server may ask for, in milliseconds; 0 for no limit.
    pub max_retry_delay_ms: u64,
}

impl Default for ProviderRetry {
    fn default() -> Self {
        Self { max_retry_delay_ms: 60_000 }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Terminal {
    /// Draws images in the transcript, where the terminal can.
    pub show_images: bool,
    /// The width of such an image, in columns.
    pub image_width_cells: u16,
    /// Shows in the terminal's tab that the agent is working.
    pub show_terminal_progress: bool,
    /// Whether the terminal has clickable links.
    pub hyperlinks: Auto<bool>,
    /// How the terminal takes images.
    pub images: ImageProtocol,
    /// Whether the terminal has 24-bit colour.
    pub true_color: Auto<bool>,
}

impl Default for Terminal {
    fn default() -> Self {
        Self {
            show_images: true,
            image_width_cells: 60,
            show_terminal_progress: false,
            hyperlinks: Auto::Auto,
            images: ImageProtocol::Auto,
            true_color: Auto::Auto,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Markdown {
    /// What stands before each line of a code block.
    pub code_block_indent: String,
}

impl Default for Markdown {
    fn default() -> Self {
        Self { code_block_indent: "  ".into() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ScriptLimits {
    /// How long a script may run without waiting, in milliseconds.
    pub running_ms: NonZeroU32,
    /// How much memory each script may use, in megabytes.
    pub memory_mb: NonZeroU32,
}

impl Default for ScriptLimits {
    fn default() -> Self {
        Self {
            running_ms: const { NonZeroU32::new(5000).unwrap() },
            memory_mb: const { NonZeroU32::new(256).unwrap() },
        }
    }
}
