//! `pi.http`.

use std::{
    io,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::{Context, Result, anyhow, ensure};
use encoding_rs::{Encoding, UTF_8};
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream::BoxStream};
use reqwest::{
    Method, RequestBuilder, Response, Url,
    header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue},
};
use serde_json::Value as Json;
use sse_stream::{Sse, SseByteStream};
use tokio::sync::Mutex;

use super::{
    Area,
    args::{Arg, Bytes, Options},
    reader::{Chunks, MAX_BYTES, Reader, method, within},
};
use crate::{
    provider,
    script::{Cx, Map, Value},
};

pub const AREA: Area = Area {
    title: "HTTP",
    doc: "",
    functions: functions! {
        /// Makes a request, through the user's proxy if there is one. A status such as 404 is no error. A preview
        /// refuses all but GET and HEAD.
        "http"("request": "string|pi.HttpOptions") -> "pi.HttpResponse" = waits, http;
    },
    types: types! {
        Record "pi.HttpOptions" {
            "url": "string",
            "method?": "string" => "GET by default, or POST if there is a body.",
            "headers?": "table<string, string>",
            "query?": "table<string, string>" => "Added to the URL.",
            "body?": "string",
            "json?": "any" => "A body to send as JSON.",
            "form?": "table<string, string>" => "A body to send as a form.",
            "timeout?": "number" => "30,000 by default: for the whole request, or with `stream` for each wait.",
            "max_bytes?": "integer" => "Where the body is cut: 16 MiB by default, and 64 MiB at most.",
            "redirects?": "boolean" => "`false` gives a redirect as it is.",
            "stream?": "boolean" => "Returns when the headers are in, with functions to read the body.",
        };
        /// It has `body` and `truncated`, or with `stream` the functions, each of which takes a timeout of its own.
        Open "pi.HttpResponse" {
            "status": "integer",
            "ok": "boolean" => "The status is 200 to 299.",
            "url": "string" => "After any redirects.",
            "headers": "table<string, string>" => "By their names in lower case.",
            "body": "string" => "Text is converted to UTF-8.",
            "truncated": "boolean",
            "read": "fun(timeout?: number): string?" => "What has arrived; nothing at the end.",
            "read_line": "fun(timeout?: number): string?",
            "read_event": "fun(timeout?: number): { data: string, event?: string, id?: string }?"
                => "The next server-sent event.",
            "read_all": "fun(timeout?: number): string",
            "close": "fun()",
        };
    },
};

fn pairs(options: &mut Options, key: &str) -> Result<Vec<(String, String)>> {
    options.take::<Options>(key)?.0.into_iter().map(|(name, value)| Ok((name, String::read(value)?))).collect()
}

fn request(cx: &Cx, options: &mut Options) -> Result<RequestBuilder> {
    let mut url = provider::parse_url(&options.take::<String>("url")?)?;
    for (name, value) in pairs(options, "query")? {
        url.query_pairs_mut().append_pair(&name, &value);
    }

    let mut bodies = Vec::from_iter(options.take::<Option<Bytes>>("body")?.map(|body| (None, body.0)));
    bodies
        .extend(options.take::<Option<Json>>("json")?.map(|json| (Some("application/json"), json.to_string().into())));
    if options.0.get("form").is_some_and(|form| !form.is_null()) {
        let form = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs(options, "form")?).finish();
        bodies.push((Some("application/x-www-form-urlencoded"), form.into()));
    }
    ensure!(bodies.len() <= 1, "a request has only one of body, json and form");
    let (kind, body) = bodies.pop().unzip();

    let mut headers = HeaderMap::from_iter(kind.flatten().map(|kind| (CONTENT_TYPE, HeaderValue::from_static(kind))));
    for (name, value) in pairs(options, "headers")? {
        let unusable = || format!("the header \"{name}\" has a character that HTTP does not allow");
        headers.insert(HeaderName::try_from(&name).with_context(unusable)?, value.parse().with_context(unusable)?);
    }
    let method = options.or("method", String::from(if body.is_some() { "POST" } else { "GET" }))?;
    let method: Method = method.to_uppercase().parse()?;
    if !matches!(method, Method::GET | Method::HEAD) {
        cx.scope.refuse_in_preview(method.as_str())?;
    }
    let (http, config) = (cx.agent.http(), cx.agent.config());
    let client =
        if options.or("redirects", true)? { http.client(&config, url.as_str()) } else { http.private(&config, &url) };
    let request = client?.request(method, url).headers(headers);
    Ok(if let Some(body) = body { request.body(body) } else { request })
}

/// Without the URL, which may hold a key.
fn cause(error: reqwest::Error) -> String {
    let host = error.url().and_then(Url::host_str).unwrap_or("the server").to_owned();
    format!("{host}: {}", provider::cause(error))
}

async fn http(cx: Cx, options: Value) -> Result<Value> {
    let mut options = Options::or_just("url", options);
    let (request, limit) = (request(&cx, &mut options)?, Some(options.or("timeout", Duration::from_secs(30))?));
    let (most, is_streamed) = (options.or("max_bytes", 16 << 20)?.min(MAX_BYTES), options.or("stream", false)?);
    within(limit, async {
        let response = request.send().await.map_err(|error| anyhow!(cause(error)))?;
        let mut fields = head(&response);
        let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default().into();
        let chunks = response.bytes_stream().map_err(|error| io::Error::other(cause(error)));
        let mut body = Body { reader: Reader::of(chunks.boxed()), events: None, kind, most };
        if is_streamed {
            let body = Arc::new(Mutex::new(body));
            fields.extend([
                ("read", method(&body, limit, |body| body.reader.some().boxed())),
                ("read_line", method(&body, limit, |body| body.reader.line().boxed())),
                ("read_event", method(&body, limit, |body| body.event().boxed())),
                ("read_all", method(&body, limit, |body| body.whole().boxed())),
                ("close", method(&body, limit, |body| async { Ok(body.close()) }.boxed())),
            ]);
        } else {
            let (bytes, truncated) = body.reader.all(most).await?;
            fields.extend([("body", decode(bytes, &body.kind)), ("truncated", truncated.into())]);
        }
        Ok(Value::map(fields))
    })
    .await
}

fn head(response: &Response) -> Vec<(&'static str, Value)> {
    let joined = |name: &HeaderName| {
        let values = response.headers().get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        (name.to_string(), values.collect::<Vec<_>>().join(", ").into())
    };
    vec![
        ("status", i64::from(response.status().as_u16()).into()),
        ("ok", response.status().is_success().into()),
        ("url", response.url().as_str().into()),
        ("headers", Value::Map(response.headers().keys().map(joined).collect::<Map>())),
    ]
}

struct Body {
    reader: Reader,
    /// Once an event has been asked for, the rest of the body goes here.
    events: Option<BoxStream<'static, Result<Sse>>>,
    kind: String,
    most: usize,
}

impl Body {
    async fn event(&mut self) -> Result<Value> {
        let events = self.events.get_or_insert_with(|| events(self.reader.rest()));
        while let Some(Sse { event, data, id, .. }) = events.try_next().await? {
            if data.is_some() {
                return Ok(Value::map([("event", event.into()), ("data", data.into()), ("id", id.into())]));
            }
        }
        Ok(Value::Null)
    }

    async fn whole(&mut self) -> Result<Value> {
        let (bytes, truncated) = self.reader.all(self.most).await?;
        ensure!(!truncated, "the body is larger than max_bytes, which is {}", self.most);
        Ok(decode(bytes, &self.kind))
    }

    fn close(&mut self) -> Value {
        drop((self.reader.rest(), self.events.take()));
        Value::Null
    }
}

fn events(chunks: Chunks) -> BoxStream<'static, Result<Sse>> {
    let pending = Arc::new(AtomicUsize::new(0));
    let counted = pending.clone();
    let chunks = chunks.map(move |chunk| match counted.fetch_add(chunk.as_ref().map_or(0, |it| it.len()), Relaxed) {
        ..=MAX_BYTES => chunk,
        _ => Err(io::Error::other(format!("an event is larger than {} MiB", MAX_BYTES >> 20))),
    });
    let events = SseByteStream::new(chunks).inspect(move |_| pending.store(0, Relaxed));
    events.map_err(|error| anyhow!("{error}")).fuse().boxed()
}

/// Text in the character set that its type or its first tags name. Anything else stays as it is.
fn decode(bytes: Vec<u8>, kind: &str) -> Value {
    static CHARSET: LazyLock<regex::bytes::Regex> =
        LazyLock::new(|| regex::bytes::Regex::new(r#"(?i-u)charset\s*=\s*["']?([\w-]+)"#).expect("it is valid"));
    if !["text/", "json", "xml", "javascript", "charset"].iter().any(|sign| kind.contains(sign)) {
        return Value::from_bytes(bytes);
    }
    let named = |text: &[u8]| Encoding::for_label(&CHARSET.captures(text)?[1]);
    let in_page = || named(&bytes[..bytes.len().min(1024)]).filter(|_| kind.contains("html"));
    named(kind.as_bytes()).or_else(in_page).unwrap_or(UTF_8).decode(&bytes).0.into_owned().into()
}
