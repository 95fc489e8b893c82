//! `find`: paths by glob.

use std::sync::Arc;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::json;

use super::{
    Call, file_tool,
    search::{First, Glob, Listing, shown},
};
use crate::{chat::ToolOutput, config::Config, registry::ToolDef};

#[derive(Deserialize)]
struct Arguments {
    pattern: String,
    path: Option<String>,
    limit: Option<usize>,
}

pub fn tool(config: &Arc<Config>) -> ToolDef {
    let parameters = json!({
        "type": "object",
        "properties": {
            "pattern": { "type": "string", "description": "A glob, such as *.rs or src/**/*.{ts,tsx}" },
            "path": { "type": "string", "description": "Folder to search; default: the working folder" },
            "limit": { "type": "integer", "description": "Most paths; default 1000" },
        },
        "required": ["pattern"],
    });
    file_tool(config, "find", "Find files and folders by name, at any depth. Respects .gitignore.", parameters, find)
}

fn find(Arguments { pattern, path, limit }: Arguments, call: &Call) -> Result<ToolOutput> {
    let path = path.as_deref().unwrap_or(".");
    let root = call.resolve(path);
    let glob = Glob::new(&pattern, &root, !pattern.contains(char::is_uppercase))?;
    let only_folders = pattern.ends_with('/');
    let listing = Listing::new("paths", "resultLimitReached", limit, 1000);
    let first = First::new(listing.wanted());
    let walked = call.machine.walk(&root, &|path, is_folder| {
        let has_room = first.has_room_for(path);
        if has_room && (is_folder || !only_folders) && glob.matches(path) {
            first.add(path, vec![shown(call, path) + if is_folder { "/" } else { "" }]);
        }
        has_room
    });
    let unreadable = walked.with_context(|| format!("Cannot search {path}"))?;
    Ok(listing.show(first.take_results(), "Nothing matches.", unreadable))
}
