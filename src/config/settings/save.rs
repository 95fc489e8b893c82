//! Writes one key of a settings.toml and leaves the rest of the file as it is.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;
use toml_edit::{Item, Table, TableLike};

use super::merge::names;
use crate::config::write::update_toml;

/// Null removes the key.
pub fn save(path: &Path, dotted: &str, value: &Value) -> Result<()> {
    update_toml(path, |document| set(document.as_table_mut(), &names(dotted), value))
}

pub fn to_toml(value: &Value) -> Result<toml_edit::Value> {
    Ok(toml::Value::try_from(value)?.to_string().parse()?)
}

fn set(table: &mut dyn TableLike, names: &[&str], value: &Value) -> Result<()> {
    match names {
        [] => {}
        [name] if value.is_null() => drop(table.remove(name)),
        [name] => {
            let mut new = to_toml(value)?;
            match table.get_mut(name) {
                Some(Item::Value(old)) => {
                    *new.decor_mut() = old.decor().clone();
                    *old = new;
                }
                _ => drop(table.insert(name, new.into())),
            }
        }
        [name, rest @ ..] => {
            if !table.contains_key(name) {
                let mut inner = Table::new();
                inner.set_implicit(true);
                table.insert(name, inner.into());
            }
            let inner = table.get_mut(name).and_then(Item::as_table_like_mut);
            set(inner.with_context(|| format!("\"{name}\" is not a table there"))?, rest, value)?;
        }
    }
    Ok(())
}
