//! How much of a file or of a command's output one result may hold.

use serde::Serialize;
use serde_json::{Value, json};

pub const MAX_LINES: usize = 2000;
pub const MAX_BYTES: usize = 50 * 1024;

/// The largest file that is held in memory whole: to edit it, attach it or decode it as an image.
pub const MAX_FILE_MB: u64 = 64;

/// The limit that cut a result short.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Cut {
    Lines,
    Bytes,
}

impl Cut {
    /// The `truncation` field of a result's details.
    pub fn details(self, shown: &str, total_lines: Option<u64>) -> Value {
        let mut details = json!({
            "truncated": true,
            "truncatedBy": self,
            "outputLines": shown.lines().count(),
            "outputBytes": shown.len(),
            "maxLines": MAX_LINES,
            "maxBytes": MAX_BYTES,
        });
        if let Some(total) = total_lines {
            details["totalLines"] = total.into();
        }
        details
    }
}

pub fn newlines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}

/// All that `source` holds, up to [`MAX_FILE_MB`].
pub fn read_whole(source: impl std::io::Read) -> anyhow::Result<Vec<u8>> {
    let (mut bytes, most) = (Vec::new(), MAX_FILE_MB << 20);
    let size = std::io::Read::read_to_end(&mut source.take(most + 1), &mut bytes)?;
    anyhow::ensure!(size as u64 <= most, "it is larger than {MAX_FILE_MB} MB");
    Ok(bytes)
}
