//! `pi.url`.

use anyhow::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode, percent_encode};
use serde_json::{Value as Json, json};
use url::Url;

use super::{Area, args::Bytes};
use crate::{
    chat::Object,
    script::{Cx, Value},
};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub const AREA: Area = Area {
    title: "URLs",
    doc: "",
    functions: functions! {
        /// Text as one part of a path or a query.
        "url.encode"("text": "string") -> "string"
            = now, |_, text: Bytes| Ok(percent_encode(&text.0, RESERVED).to_string());
        /// Undoes `%` escapes. A plus sign stays.
        "url.decode"("text": "string") -> "string"
            = now, |_, text: Bytes| Ok(Value::from_bytes(percent_decode(&text.0).collect()));
        /// The parts of a URL, which may be relative to `base`; or nothing, if it is none.
        "url.parse"("url": "string", "base?": "string") -> "pi.Url?" = now, parse;
    },
    types: types! {
        Open "pi.Url" {
            "url": "string" => "Whole, and in its normal form.",
            "scheme": "string",
            "host?": "string",
            "port?": "integer" => "Also where the scheme implies it.",
            "path": "string",
            "query": "table<string, string>" => "Decoded.",
            "fragment?": "string",
        };
    },
};

fn parse(_: &Cx, url: String, base: Option<String>) -> Result<Option<Json>> {
    let base = base.and_then(|base| Url::parse(&base).ok());
    Ok(Url::options().base_url(base.as_ref()).parse(&url).ok().map(|url| {
        let query: Object = url.query_pairs().map(|(name, value)| (name.into(), value.into())).collect();
        json!({
            "url": url.as_str(), "scheme": url.scheme(), "host": url.host_str(), "port": url.port_or_known_default(),
            "path": url.path(), "query": query, "fragment": url.fragment(),
        })
    }))
}
