//! Paths, folder by folder.

use std::{fs, sync::Arc};

use super::{Item, MOST};
use crate::{config::Config, tui::kit::Row};

/// Whether the search of the working folder could not find it.
pub fn is_outside(word: &str) -> bool {
    ["/", "~/", "./", "../"].iter().any(|start| word.starts_with(start))
}

/// A folder, which ends in a slash, keeps the `trigger` and its quote open, so that the search goes on in it.
pub fn item(trigger: &str, path: &str, row: Row) -> Item {
    let (quote, unfinished) = (if path.contains(char::is_whitespace) { "\"" } else { "" }, path.ends_with('/'));
    let text = if unfinished { format!("{trigger}{quote}{path}") } else { format!("{quote}{path}{quote} ") };
    Item { row, text, unfinished }
}

/// The entries that begin with the word's last part, folders first. Hidden ones wait for their dot.
pub async fn list(trigger: &'static str, word: String, config: Arc<Config>) -> Vec<Item> {
    let list = move || {
        let (folder, start) = word.split_at(word.rfind('/').map_or(0, |at| at + 1));
        let lower = start.to_lowercase();
        let entries = fs::read_dir(config.dirs.expand(folder, &config.dirs.cwd)).into_iter().flatten().flatten();
        let found = entries.filter_map(|entry| {
            let name = entry.file_name().into_string().ok()?;
            let matches = name.to_lowercase().starts_with(&lower) && (!name.starts_with('.') || !start.is_empty());
            let is_folder =
                || entry.file_type().is_ok_and(|it| it.is_dir() || it.is_symlink() && entry.path().is_dir());
            matches.then(|| (!name.starts_with(start), !is_folder(), name))
        });
        let mut found: Vec<_> = found.collect();
        found.sort_unstable();
        let names =
            found.into_iter().take(MOST).map(|(_, is_file, name)| if is_file { name } else { format!("{name}/") });
        names.map(|name| item(trigger, &format!("{folder}{name}"), Row::new(name))).collect()
    };
    tokio::task::spawn_blocking(list).await.unwrap_or_default()
}
