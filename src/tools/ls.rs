//! `ls`: the names in one folder.

use std::sync::Arc;

use anyhow::Context;
use serde::Deserialize;
use serde_json::json;

use super::{file_tool, search::Listing};
use crate::{config::Config, registry::ToolDef};

#[derive(Deserialize)]
struct Arguments {
    path: Option<String>,
    limit: Option<usize>,
}

pub fn tool(config: &Arc<Config>) -> ToolDef {
    let parameters = json!({
        "type": "object",
        "properties": {
            "path": { "type": "string", "description": "Default: the working folder" },
            "limit": { "type": "integer", "description": "Most entries; default 500" },
        },
    });
    let description = "List a folder in alphabetical order, dotfiles included. Folders end in /.";
    file_tool(config, "ls", description, parameters, |Arguments { path, limit }, call| {
        let path = path.as_deref().unwrap_or(".");
        let mut names = call.machine.list(&call.resolve(path)).with_context(|| format!("Cannot list {path}"))?;
        names.sort_by_cached_key(|name| (name.trim_end_matches('/').to_lowercase(), name.clone()));
        let listing = Listing::new("entries", "entryLimitReached", limit, 500);
        Ok(listing.show(names, "The folder is empty.", 0))
    })
}
