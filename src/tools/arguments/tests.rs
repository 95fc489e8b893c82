use serde_json::{Value, json};

use super::check_arguments;
use crate::chat::ToolSpec;

/// Checks `value` as the one argument `x`.
fn check(schema: &Value, value: Value) -> Result<Value, String> {
    let parameters =
        json!({ "type": "object", "properties": { "x": schema }, "$defs": { "n": { "type": "integer" } } });
    check_arguments(&ToolSpec { name: "t".into(), parameters, ..ToolSpec::default() }, json!({ "x": value }))
}

#[test]
fn a_value_is_taken_as_meant() {
    let pair = json!({ "type": "object", "properties": { "oldText": { "type": "string" } }, "required": ["oldText"] });
    let pairs = json!({ "type": "array", "items": pair });
    let holder = json!({ "type": "object", "properties": { "edits": pairs }, "required": ["edits"] });
    for (schema, sent, meant) in [
        (json!({ "type": "integer" }), json!("10"), json!(10)),
        (json!({ "type": "integer" }), json!(10.0), json!(10)),
        (json!({ "type": "number" }), json!(" 1.5"), json!(1.5)),
        (json!({ "type": "boolean" }), json!("false"), json!(false)),
        (json!({ "type": "string" }), json!(7), json!("7")),
        (json!({ "type": "string" }), json!("[1]"), json!("[1]")),
        (json!({ "type": ["string", "null"] }), json!(null), json!(null)),
        (json!({ "type": "array", "items": { "$ref": "#/$defs/n" } }), json!(r#"["1", 2]"#), json!([1, 2])),
        (json!({ "anyOf": [{ "type": "integer" }, { "type": "string" }] }), json!("1"), json!("1")),
        (json!({ "anyOf": [{ "type": "null" }, { "type": "integer" }] }), json!("1"), json!(1)),
        (pairs.clone(), json!({ "old_text": "a" }), json!([{ "oldText": "a" }])),
        (holder.clone(), json!({ "oldText": "a" }), json!({ "edits": [{ "oldText": "a" }] })),
        (holder, json!({ "edits": [], "oldText": "a" }), json!({ "edits": [{ "oldText": "a" }] })),
    ] {
        assert_eq!(check(&schema, sent), Ok(json!({ "x": meant })), "{schema}");
    }
    assert_eq!(check(&json!({ "type": "integer" }), json!(null)), Ok(json!({})));
}

#[test]
fn a_fault_is_named_with_its_place() {
    let closed = json!({ "properties": { "limit": {} }, "additionalProperties": false });
    for (schema, sent, fault) in [
        (json!({ "type": "integer" }), json!("ten"), r#"x must be of type integer, not "ten""#),
        (json!({ "type": "integer" }), json!(1.5), "x must be of type integer, not 1.5"),
        (json!({ "type": "string" }), json!(1.10), "x must be of type string, not 1.1"),
        (json!({ "items": { "required": ["a"] } }), json!([{ "b": 1 }]), "x[0].a is missing (unknown: b)"),
        (json!({ "enum": ["a", "b"] }), json!("c"), r#"x must be "a" or "b", not "c""#),
        (json!({ "minimum": 1 }), json!(0), "x must be at least 1"),
        (json!({ "exclusiveMaximum": 1 }), json!(1), "x must be less than 1"),
        (json!({ "maxItems": 1 }), json!([1, 2]), "x must have at most 1 items"),
        (json!({ "pattern": "^a" }), json!("b"), "x must match the pattern ^a"),
        (closed, json!({ "limt": 1 }), r#"x.limt is unknown; did you mean "limit"?"#),
        (json!({ "oneOf": [{ "type": "array" }, { "const": 1 }] }), json!(2), "x fits none of its forms"),
        (json!({ "$ref": "#/properties/x" }), json!(1), "refers to itself"),
    ] {
        let error = check(&schema, sent).unwrap_err();
        assert!(error.contains(fault), "{error}");
    }
}
