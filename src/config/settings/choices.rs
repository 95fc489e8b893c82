//! Settings whose value is one of a few forms.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Declares enums that are written as words. The first word of each is its default.
macro_rules! words {
    ($($name:ident { $first:ident $(, $other:ident)* })*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "kebab-case")]
        pub enum $name {
            #[default]
            $first,
            $($other),*
        }
    )*};
}

words! {
    QueueMode { OneAtATime, All }
    ProjectTrust { Ask, Always, Never }
    DoubleEscapeAction { Tree, Fork, None }
    TreeFilterMode { Default, NoTools, UserOnly, LabeledOnly, All }
    ExitOutput { Transcript, ResumeHint }
    Scrollbar { Auto, Always, Hidden }
}

/// A value, or "auto" to have it worked out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Auto<T> {
    Auto,
    #[serde(untagged)]
    Set(T),
}

impl<T> Auto<T> {
    pub fn get(self) -> Option<T> {
        match self {
            Self::Auto => None,
            Self::Set(value) => Some(value),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum QuietStartup {
    Header,
    #[serde(untagged)]
    All(bool),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ImageProtocol {
    Auto,
    Kitty,
    Iterm2,
    /// `false` shows no images.
    #[serde(untagged)]
    Enabled(bool),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Timeout {
    Disabled,
    #[serde(untagged)]
    Ms(u64),
}

impl Timeout {
    /// `None` when there is no limit.
    pub fn duration(self) -> Option<Duration> {
        match self {
            Self::Disabled | Self::Ms(0) => None,
            Self::Ms(ms) => Some(Duration::from_millis(ms)),
        }
    }
}

/// A package's source, alone or with filters.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum PackageEntry {
    Source(String),
    Filtered(PackageFilter),
}

/// Each list narrows what the package offers of its kind; an empty one loads nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PackageFilter {
    /// `npm:NAME`, `git:HOST/PATH`, a git URL or a path.
    pub source: String,
    /// With `false`, only what the lists name is switched on or off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub autoload: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skills: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompts: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub themes: Option<Vec<String>>,
}

impl From<PackageEntry> for PackageFilter {
    fn from(entry: PackageEntry) -> Self {
        match entry {
            PackageEntry::Source(source) => Self { source, ..Self::default() },
            PackageEntry::Filtered(filter) => filter,
        }
    }
}
