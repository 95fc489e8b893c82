//! JSON as JavaScript writes it.

use serde::{Serialize, de::DeserializeOwned};

/// Parses a line. Half a surrogate pair, which JavaScript leaves when it cuts a string, becomes U+FFFD.
pub fn parse<T: DeserializeOwned>(line: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(line)
        .or_else(|error| without_lone_surrogates(line).map_or(Err(error), |line| serde_json::from_slice(&line)))
}

/// `None` when there are none.
fn without_lone_surrogates(line: &[u8]) -> Option<Vec<u8>> {
    let unit_at = |at: usize| {
        let digits = line.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut mended = None;
    let mut at = 0;
    while let Some(skipped) = line.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += skipped;
        at += match (unit_at(at), unit_at(at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => {
                mended.get_or_insert_with(|| line.to_vec())[at..at + 6].copy_from_slice(b"\\ufffd");
                6
            }
            _ => 2,
        };
    }
    mended
}

/// One line, without its newline.
pub(super) fn line(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("session types have only string keys")
}

/// Milliseconds since the epoch as `Date.toISOString` writes them.
pub fn iso(ms: i64) -> String {
    format!("{:.3}", jiff::Timestamp::from_millisecond(ms).unwrap_or_default())
}

/// The reverse of [`iso`]; 0 for anything else.
pub(super) fn from_iso(text: &str) -> i64 {
    text.parse().map_or(0, jiff::Timestamp::as_millisecond)
}
