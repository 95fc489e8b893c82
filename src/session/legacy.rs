//! Versions 1 and 2 of the format.

use serde_json::Value;

use super::{Header, header::VERSION, json};
use crate::chat::Object;

/// The file as version 3, line for line. A line that does not parse is kept as it is.
pub(super) fn upgrade(header: &mut Header, text: &str) -> Vec<u8> {
    let version = header.version;
    header.version = version.max(VERSION);
    let mut upgraded = Vec::with_capacity(text.len());
    // Version 1 refers to entries by their position, the header being 0.
    let mut position = 0;
    for line in text.lines() {
        match json::parse::<Object>(line.as_bytes()) {
            Ok(_) if position == 0 => {
                upgraded.extend(json::line(header));
                position += 1;
            }
            Ok(mut entry) if version < VERSION => {
                if version < 2 {
                    link(&mut entry, position);
                }
                if let Some(role) = entry.get_mut("message").and_then(|message| message.get_mut("role"))
                    && role == "hookMessage"
                {
                    *role = "custom".into();
                }
                upgraded.extend(json::line(&entry));
                position += 1;
            }
            _ => upgraded.extend(line.bytes()),
        }
        upgraded.push(b'\n');
    }
    upgraded
}

/// Ids follow from positions, so that they are the same each time the file is read.
fn link(entry: &mut Object, position: u64) {
    let id_at = |position: u64| if position == 0 { Value::Null } else { format!("{position:08x}").into() };
    entry.insert("id".into(), id_at(position));
    entry.insert("parentId".into(), id_at(position - 1));
    if let Some(kept) = entry.shift_remove("firstKeptEntryIndex").as_ref().and_then(Value::as_u64) {
        entry.insert("firstKeptEntryId".into(), id_at(kept.max(1)));
    }
}
