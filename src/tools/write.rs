//! `write`: creates a file, or replaces its content.

use std::sync::Arc;

use anyhow::Context;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;

use super::file_tool;
use crate::{chat::ToolOutput, config::Config, registry::ToolDef};

#[derive(Deserialize)]
struct Arguments {
    path: String,
    content: String,
}

pub fn tool(config: &Arc<Config>, changing: Arc<Mutex<()>>) -> ToolDef {
    let parameters = json!({
        "type": "object",
        "properties": { "path": { "type": "string" }, "content": { "type": "string" } },
        "required": ["path", "content"],
    });
    let description = "Create a file and its folders, or replace all of its content. For smaller changes use edit.";
    file_tool(config, "write", description, parameters, move |Arguments { path, content }, call| {
        let _turn = changing.lock();
        call.machine.write(&call.resolve(&path), content.as_bytes()).with_context(|| format!("Cannot write {path}"))?;
        Ok(ToolOutput::text(format!("Wrote {} bytes to {path}.", content.len())))
    })
}
