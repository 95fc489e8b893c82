//! Checks a tool's arguments against its JSON Schema, taking them as meant where the schema leaves no doubt.
//!
//! Coercion needs a walk over schema and value together, and the same walk validates. It knows the keywords that
//! describe a value's shape, and like any validator ignores the others. Nothing is compiled or fetched.

mod coerce;
#[cfg(test)]
mod tests;

use serde_json::Value;

use crate::chat::{Object, ToolSpec, did_you_mean};

/// Deeper than JSON is parsed, so only references that go round in a circle reach it.
const MAX_DEPTH: usize = 256;
const MAX_FAULTS: usize = 8;

/// The arguments as the tool gets them, or a message that tells the model how to mend its call.
pub fn check_arguments(spec: &ToolSpec, mut arguments: Value) -> Result<Value, String> {
    let mut check = Check { root: &spec.parameters, coerces: true, depth: 0, faults: Vec::new() };
    check.value(&spec.parameters, &mut arguments, "");
    if check.faults.is_empty() {
        return Ok(arguments);
    }
    check.faults.truncate(MAX_FAULTS);
    Err(format!("{} did not run. Mend its arguments and call it again:\n- {}", spec.name, check.faults.join("\n- ")))
}

struct Check<'a> {
    root: &'a Value,
    coerces: bool,
    depth: usize,
    faults: Vec<String>,
}

impl Check<'_> {
    fn fault(&mut self, at: &str, what: impl AsRef<str>) {
        self.faults.push(format!("{} {}", if at.is_empty() { "the arguments" } else { at }, what.as_ref()));
    }

    fn value(&mut self, schema: &Value, value: &mut Value, at: &str) {
        if *schema == false {
            return self.fault(at, "is not allowed");
        } else if self.depth == MAX_DEPTH {
            return self.fault(at, "has a schema that refers to itself without end");
        }
        let types: Vec<_> = one_or_many(&schema["type"]).iter().filter_map(Value::as_str).collect();
        if !types.is_empty() && !types.iter().any(|name| coerce::is_a(value, name)) {
            match types.iter().filter(|_| self.coerces).find_map(|name| coerce::to(value, name)) {
                Some(meant) => *value = meant,
                None => return self.fault(at, format!("must be of type {}, not {}", types.join(" or "), brief(value))),
            }
        }
        self.depth += 1;
        let target = schema["$ref"].as_str().and_then(|to| self.root.pointer(to.strip_prefix('#')?));
        target.into_iter().chain(one_or_many(&schema["allOf"])).for_each(|part| self.value(part, value, at));
        for choices in [&schema["anyOf"], &schema["oneOf"]].into_iter().filter_map(Value::as_array) {
            self.choose(choices, value, at);
        }
        match value {
            Value::Object(fields) => self.object(schema, fields, at),
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    let own = schema["prefixItems"].get(index).or_else(|| schema["items"].get(index));
                    self.value(own.unwrap_or(&schema["items"]), item, &format!("{at}[{index}]"));
                }
            }
            _ => {}
        }
        self.depth -= 1;
        self.bounds(schema, value, at);
    }

    /// A choice that fits the value as it is beats one that it could be coerced to.
    fn choose(&mut self, choices: &[Value], value: &mut Value, at: &str) {
        let mut reasons = Vec::new();
        for coerces in [false, true].into_iter().filter(|coerces| self.coerces || !coerces) {
            reasons.clear();
            for choice in choices {
                let (mut trial, mut copy) = (Check { coerces, faults: Vec::new(), ..*self }, value.clone());
                trial.value(choice, &mut copy, at);
                if trial.faults.is_empty() {
                    return *value = copy;
                }
                reasons.push(trial.faults.swap_remove(0));
            }
        }
        self.fault(at, format!("fits none of its forms: {}", reasons.join("; or ")));
    }

    fn object(&mut self, schema: &Value, fields: &mut Object, at: &str) {
        let known = || schema["properties"].as_object().into_iter().flat_map(Object::keys).map(String::as_str);
        let path = |name: &str| if at.is_empty() { name.to_owned() } else { format!("{at}.{name}") };
        if self.coerces {
            coerce::reshape(schema, fields);
        }
        for name in required(schema).filter(|name| !fields.contains_key(*name)) {
            let strangers: Vec<_> = fields.keys().filter(|key| known().all(|name| name != *key)).cloned().collect();
            let got =
                if strangers.is_empty() { String::new() } else { format!(" (unknown: {})", strangers.join(", ")) };
            self.fault(&path(name), format!("is missing{got}"));
        }
        fields.retain(|name, field| {
            let (before, is_null) = (self.faults.len(), field.is_null());
            match schema["properties"].get(name) {
                Some(own) => self.value(own, field, &path(name)),
                None if schema.get("patternProperties").is_some() => {}
                None if schema["additionalProperties"] == false => {
                    self.fault(&path(name), format!("is unknown{}", did_you_mean(name, known())));
                }
                None => self.value(&schema["additionalProperties"], field, &path(name)),
            }
            // Models send null for what they mean to leave out.
            let is_left_out =
                self.coerces && is_null && self.faults.len() > before && required(schema).all(|it| it != name);
            if is_left_out {
                self.faults.truncate(before);
            }
            !is_left_out
        });
    }

    fn bounds(&mut self, schema: &Value, value: &Value, at: &str) {
        let allowed = schema.get("const").map_or_else(|| one_or_many(&schema["enum"]), std::slice::from_ref);
        let same = |other: &Value| other == value || (other.is_number() && other.as_f64() == value.as_f64());
        if !allowed.is_empty() && !allowed.iter().any(same) {
            let allowed: Vec<_> = allowed.iter().map(Value::to_string).collect();
            self.fault(at, format!("must be {}, not {}", allowed.join(" or "), brief(value)));
        }
        if let (Some(pattern), Some(text)) = (schema["pattern"].as_str(), value.as_str())
            && regex::Regex::new(pattern).is_ok_and(|pattern| !pattern.is_match(text))
        {
            self.fault(at, format!("must match the pattern {pattern}"));
        }
        let (size, least, most, verb, unit) = match value {
            Value::Number(number) => (number.as_f64().unwrap_or(0.0), "minimum", "maximum", "be", ""),
            Value::String(text) => (text.chars().count() as f64, "minLength", "maxLength", "have", " characters"),
            Value::Array(items) => (items.len() as f64, "minItems", "maxItems", "have", " items"),
            _ => return,
        };
        let open = |keyword| if value.is_number() { keyword } else { "" };
        let rules = [
            (least, "at least", f64::ge as fn(&f64, &f64) -> bool),
            (most, "at most", f64::le),
            (open("exclusiveMinimum"), "more than", f64::gt),
            (open("exclusiveMaximum"), "less than", f64::lt),
        ];
        for (keyword, relation, holds) in rules {
            if let Some(bound) = schema[keyword].as_f64().filter(|bound| !holds(&size, bound)) {
                self.fault(at, format!("must {verb} {relation} {bound}{unit}"));
            }
        }
    }
}

fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(many) => many,
        one => std::slice::from_ref(one),
    }
}

fn required(schema: &Value) -> impl Iterator<Item = &str> {
    schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// Enough of a value to know it again.
fn brief(value: &Value) -> String {
    let text = value.to_string();
    match text.floor_char_boundary(60) {
        end if end < text.len() => format!("{}…", &text[..end]),
        _ => text,
    }
}
