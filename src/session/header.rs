//! The first line of a session file.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize, Serializer};

use super::json;
use crate::chat::{Object, now_ms};

/// The version of the format that is written.
pub(super) const VERSION: u32 = 3;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    #[serde(rename = "type")]
    tag: Tag,
    #[serde(default = "first_version")]
    pub version: u32,
    pub id: String,
    /// ISO 8601.
    #[serde(default)]
    pub timestamp: String,
    #[serde(default, serialize_with = "lossy")]
    pub cwd: PathBuf,
    /// The file of the session that this one was made from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_session: Option<String>,
    #[serde(flatten)]
    unknown: Object,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Tag {
    #[serde(rename = "session")]
    Session,
}

/// What a new session may be told about itself.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// A fresh UUID when absent. One that a user typed must pass [`check_id`].
    pub id: Option<String>,
    pub parent: Option<PathBuf>,
}

impl Header {
    pub(super) fn new(cwd: &Path, origin: Origin) -> Self {
        Self {
            tag: Tag::Session,
            version: VERSION,
            id: origin.id.unwrap_or_else(|| uuid::Uuid::now_v7().to_string()),
            timestamp: json::iso(now_ms()),
            cwd: cwd.into(),
            parent_session: origin.parent.map(|path| path.to_string_lossy().into()),
            unknown: Object::new(),
        }
    }

    /// `TIMESTAMP_ID`. Both may come from another's file, so nothing that means something in a path is kept.
    pub(super) fn file_stem(&self) -> String {
        let stem = format!("{}_{}", self.timestamp.replace('.', "-"), self.id);
        stem.chars().map(|c| if is_id_char(c) { c } else { '-' }).take(200).collect()
    }
}

/// Refuses an id that Pi would refuse.
pub fn check_id(id: &str) -> Result<()> {
    let edge = |c: char| c.is_ascii_alphanumeric();
    ensure!(
        id.starts_with(edge) && id.ends_with(edge) && id.chars().all(is_id_char),
        "{id:?} is not a session id: use letters, digits, '.', '_' and '-', with a letter or digit at each end"
    );
    Ok(())
}

fn is_id_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "._-".contains(c)
}

fn first_version() -> u32 {
    1
}

fn lossy<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}
