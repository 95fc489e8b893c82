//! `edit`: replaces pieces of a file, and leaves every other byte as it was.

mod diff;
mod fold;
pub mod replace;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use encoding_rs::{Encoding, UTF_8, UTF_16BE};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;

use super::{Call, file_tool, limits::read_whole};
use crate::{chat::ToolOutput, config::Config, registry::ToolDef};

#[derive(Deserialize)]
struct Arguments {
    path: String,
    edits: Vec<Edit>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Edit {
    old_text: String,
    new_text: String,
}

pub fn tool(config: &Arc<Config>, changing: Arc<Mutex<()>>) -> ToolDef {
    let edit = json!({
        "type": "object",
        "properties": { "oldText": { "type": "string" }, "newText": { "type": "string" } },
        "required": ["oldText", "newText"],
    });
    let parameters = json!({
        "type": "object",
        "properties": { "path": { "type": "string" }, "edits": { "type": "array", "items": edit } },
        "required": ["path", "edits"],
    });
    let description = "Replace text in a file. Each oldText must occur exactly once in the original file, whitespace \
        included, and not overlap another. Keep it short but unique. Put all changes to a file in one call; \
        all land or none.";
    file_tool(config, "edit", description, parameters, move |arguments: Arguments, call| {
        let _turn = changing.lock();
        self::edit(&arguments, call).with_context(|| format!("Cannot edit {}", arguments.path))
    })
}

fn edit(Arguments { path: typed, edits }: &Arguments, call: &Call) -> Result<ToolOutput> {
    ensure!(!edits.is_empty(), "edits is empty");
    let path = call.resolve(typed);
    let stored = read_whole(call.machine.open(&path)?)?;
    let utf16 = Encoding::for_bom(&stored).map(|(encoding, _)| encoding).filter(|encoding| *encoding != UTF_8);
    let before = match utf16 {
        Some(encoding) => {
            let text = encoding.decode_without_bom_handling_and_without_replacement(&stored);
            text.context("it is damaged UTF-16")?.into_owned().into_bytes()
        }
        None => stored,
    };
    let after = replace::apply(&before, edits)?;
    ensure!(after != before, "the edits would change nothing");
    match utf16 {
        Some(encoding) => {
            let bytes = if encoding == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
            call.machine.write(&path, &str::from_utf8(&after)?.encode_utf16().flat_map(bytes).collect::<Vec<_>>())?;
        }
        None => call.machine.write(&path, &after)?,
    }
    let text = match edits.len() {
        1 => format!("Made 1 edit to {typed}."),
        count => format!("Made {count} edits to {typed}."),
    };
    Ok(ToolOutput { details: diff::details(typed, &before, &after), ..ToolOutput::text(text) })
}
