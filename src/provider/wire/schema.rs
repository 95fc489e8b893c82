//! A tool's JSON Schema, in the forms that vendors take. One schema that a vendor refuses fails every request.

use serde_json::{Value, json};

use crate::{chat::Object, provider::Json};

/// For Anthropic and OpenAI. The root is a plain object, with the properties of any alternatives side by side, and
/// each array says what its items are. Calls are still checked against the schema as it was written.
pub fn plain(schema: &Value) -> Value {
    let mut root = schema.as_object().cloned().unwrap_or_default();
    let mut properties: Object = schema["properties"].as_object().cloned().unwrap_or_default();
    for choices in ["anyOf", "oneOf", "allOf", "enum", "not"].into_iter().filter_map(|it| root.shift_remove(it)) {
        for (name, property) in choices.items().iter().filter_map(|choice| choice["properties"].as_object()).flatten() {
            properties.entry(name).or_insert_with(|| property.clone());
        }
    }
    root.extend([("type".into(), "object".into()), ("properties".into(), properties.into())]);
    changed(root.into(), |keywords| {
        if keywords.get("type").is_some_and(|kind| kind == "array" || kind.items().iter().any(|it| it == "array")) {
            keywords.entry("items").or_insert(json!({}));
        }
    })
}

/// For Google, which knows `enum` but not `const`.
pub fn without_const(schema: &Value) -> Value {
    changed(schema.clone(), |keywords| {
        if let Some(only) = keywords.shift_remove("const") {
            keywords.insert("enum".into(), json!([only]));
        }
    })
}

/// Applies `change` to the schema and to each schema inside it.
fn changed(mut schema: Value, change: fn(&mut Object)) -> Value {
    let visit = |inner: &mut Value| *inner = changed(inner.take(), change);
    match &mut schema {
        Value::Array(choices) => choices.iter_mut().for_each(visit),
        Value::Object(keywords) => {
            for (keyword, inner) in keywords.iter_mut() {
                match (keyword.as_str(), inner) {
                    ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                        named.values_mut().for_each(visit)
                    }
                    ("const" | "enum" | "default" | "examples", _) => {}
                    (_, inner) => visit(inner),
                }
            }
            change(keywords);
        }
        _ => {}
    }
    schema
}
