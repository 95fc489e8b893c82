//! The settings as `pi config` shows them, and their JSON Schema.

use std::path::PathBuf;

use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Settings, check::PI_ONLY, merge::adds_up};
use crate::{
    chat::Object,
    config::{Config, overlay},
};

/// One value in effect.
#[derive(Serialize)]
pub struct Effective {
    /// The names of its tables, then its own.
    #[serde(skip)]
    pub key: Vec<String>,
    pub value: Value,
    /// Several for a list that adds up, and none for a default.
    pub files: Vec<PathBuf>,
}

impl Config {
    /// Every setting, defaults included.
    pub fn effective(&self) -> Vec<Effective> {
        let mut all = match serde_json::to_value(Settings::default()) {
            Ok(Value::Object(defaults)) => defaults,
            _ => Object::new(),
        };
        overlay(&mut all, self.merged.as_object().cloned().unwrap_or_default());
        let mut rows = Vec::new();
        self.flatten(&[], all, &mut rows);
        rows
    }

    fn flatten(&self, table: &[String], values: Object, rows: &mut Vec<Effective>) {
        for (name, value) in values {
            let key = [table, &[name]].concat();
            match value {
                _ if PI_ONLY.contains(&key.join(".").as_str()) => {}
                Value::Object(inner) if !inner.is_empty() => self.flatten(&key, inner, rows),
                value => {
                    let mut files = Vec::new();
                    for file in &self.files {
                        let top = file.values.get(&key[0]);
                        let Some(own) = key[1..].iter().fold(top, |table, name| table?.get(name)) else { continue };
                        files.retain(|_| adds_up(&key[0], own));
                        files.push(file.path.clone());
                    }
                    rows.push(Effective { key, value, files });
                }
            }
        }
    }
}

impl Settings {
    /// For editors. It refuses unknown keys, but not those that only Pi uses.
    pub fn schema() -> Value {
        let generator = SchemaSettings::draft07().with(|options| options.inline_subschemas = true).into_generator();
        let mut schema = generator.into_root_schema_for::<Self>().to_value();
        close(&mut schema);
        for key in PI_ONLY.iter().chain(&["queueMode"]) {
            let place = key.split('.').fold(&mut schema, |table, name| &mut table["properties"][name]);
            *place = json!({ "description": "Only Pi uses this." });
        }
        schema
    }
}

fn close(schema: &mut Value) {
    let Value::Object(schema) = schema else { return };
    if schema.contains_key("properties") {
        schema.entry("additionalProperties").or_insert(false.into());
    }
    schema.values_mut().for_each(close);
}
