//! `pi.json`.

use anyhow::{Result, anyhow, ensure};
use jsonc_parser::{ParseOptions, parse_to_serde_value};
use serde_json::Value as Json;

use super::{Area, args::Options};
use crate::script::Cx;

pub const AREA: Area = Area {
    title: "JSON",
    doc: "",
    functions: functions! {
        /// Keys are sorted. Lua's `{}` is an object, unless it came from a list.
        "json.encode"("value": "any", "options?": "{ pretty?: boolean }") -> "string" = now, encode;
        /// Comments and trailing commas are allowed.
        "json.decode"("text": "string") -> "any" = now, decode;
    },
    types: &[],
};

fn encode(_: &Cx, value: Json, mut options: Options) -> Result<String> {
    Ok(if options.or("pretty", false)? { format!("{value:#}") } else { value.to_string() })
}

fn decode(_: &Cx, text: String) -> Result<Json> {
    let text = text.trim_start_matches('\u{feff}');
    ensure!(!text.trim().is_empty(), "it is not JSON: the text is empty");
    let options =
        ParseOptions { allow_missing_commas: false, allow_loose_object_property_names: false, ..<_>::default() };
    // The lenient parser is the slower by far.
    serde_json::from_str(text)
        .or_else(|_| parse_to_serde_value(text, &options).map_err(|error| anyhow!("it is not JSON: {error}")))
}
