//! The slips of models whose meaning is not in doubt.

use serde_json::{Value, json};

use super::required;
use crate::chat::Object;

pub fn is_a(value: &Value, kind: &str) -> bool {
    match kind {
        "null" => value.is_null(),
        "boolean" => value.is_boolean(),
        "integer" => value.is_i64() || value.is_u64(),
        "number" => value.is_number(),
        "string" => value.is_string(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        _ => true,
    }
}

/// `value` as a value of type `kind`.
pub fn to(value: &Value, kind: &str) -> Option<Value> {
    match (value, kind) {
        (Value::String(text), _) => match serde_json::from_str(text).ok()? {
            Value::String(_) => None,
            inner if is_a(&inner, kind) => Some(inner),
            inner => to(&inner, kind),
        },
        (Value::Number(number), "integer") => {
            let whole = number.as_f64().filter(|number| number.fract() == 0.0 && number.abs() < 2f64.powi(53))?;
            Some((whole as i64).into())
        }
        // A fraction is in doubt: 1.10 has become 1.1 by now.
        (Value::Number(number), "string") if !number.is_f64() => Some(number.to_string().into()),
        (Value::Bool(truth), "string") => Some(truth.to_string().into()),
        (Value::Object(fields), "array") if !fields.is_empty() => Some(json!([fields])),
        _ => None,
    }
}

/// Mends the keys of an object: `old_text` for `oldText`, and the fields of a list's one item in place of the list.
pub fn reshape(schema: &Value, fields: &mut Object) {
    let Some(known) = schema["properties"].as_object() else { return };
    for name in known.keys() {
        if let Some(key) = stray_key(name, fields, known).filter(|_| !fields.contains_key(name)) {
            let value = fields.shift_remove(&key).unwrap_or_default();
            fields.insert(name.clone(), value);
        }
    }
    for (name, list) in known.iter().filter(|(name, _)| required(schema).any(|it| it == *name)) {
        let keys: Option<Vec<_>> = required(&list["items"]).map(|name| stray_key(name, fields, known)).collect();
        if keys.is_some_and(|keys| !keys.is_empty()) {
            let names = list["items"]["properties"].as_object().into_iter().flat_map(Object::keys);
            let keys: Vec<_> = names.filter_map(|name| stray_key(name, fields, known)).collect();
            if let Value::Array(items) = fields.entry(name).or_insert(json!([])) {
                let mut items = std::mem::take(items);
                items.push(keys.iter().filter_map(|key| fields.shift_remove_entry(key)).collect::<Object>().into());
                fields.insert(name.clone(), items.into());
            }
        }
    }
}

/// The key of `fields` that the schema does not know, and that is `name` but for case, `_` and `-`.
fn stray_key(name: &str, fields: &Object, known: &Object) -> Option<String> {
    let bare = |name: &str| name.replace(['_', '-'], "").to_lowercase();
    fields.keys().find(|key| !known.contains_key(*key) && bare(key) == bare(name)).cloned()
}
