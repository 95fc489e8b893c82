//! Cuts a response body into events, however the bytes arrive.

use std::{
    pin::pin,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use aws_smithy_eventstream::frame::{DecodedFrame, MessageFrameDecoder};
use bytes::{Bytes, BytesMut};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use sse_stream::SseByteStream;

use super::failure::Fault;

/// The most that may arrive without completing an event.
const MAX_EVENT: usize = 64 << 20;

/// Takes an event's name and data, and says whether more are wanted.
pub(super) type Sink<'a> = dyn FnMut(&str, Value) -> Result<bool, Fault> + Send + 'a;

/// Reads server-sent events. `[DONE]` arrives as an event of that name. A body that turns out to be one JSON
/// document, from a server that does not stream or that reports an error with status 200, is one event.
pub(super) async fn read_sse(
    body: impl Stream<Item = Result<Bytes, Fault>> + Send,
    sink: &mut Sink<'_>,
) -> Result<(), Fault> {
    let (mut prologue, mut surrogates) = (Vec::new(), Surrogates::default());
    let (seen, pending) = (AtomicUsize::new(0), AtomicUsize::new(0));
    {
        let body = body.map(|chunk| {
            let chunk = chunk?;
            if pending.fetch_add(chunk.len(), Relaxed) > MAX_EVENT {
                return Err(Fault::fatal(format!("The server sent an event of more than {} MiB", MAX_EVENT >> 20)));
            }
            if seen.load(Relaxed) == 0 {
                prologue.push(chunk.clone());
            }
            Ok(chunk)
        });
        // The blank line completes a last event that the server left open.
        let mut events = pin!(SseByteStream::new(body.chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))]))));
        while let Some(event) = events.try_next().await.map_err(sse_fault)? {
            pending.store(0, Relaxed);
            let Some(data) = event.data.as_deref().map(str::trim).filter(|data| !data.is_empty()) else { continue };
            seen.fetch_add(1, Relaxed);
            let name = event.event.as_deref().unwrap_or_default();
            let more = match (name, parse(data, &mut surrogates)) {
                (_, Ok(value)) => sink(name, value)?,
                _ if data == "[DONE]" => sink(data, Value::Null)?,
                ("error", Err(_)) => sink(name, json!({ "error": data }))?,
                ("ping" | "keepalive", Err(_)) => true,
                (_, Err(error)) => return Err(garbled(error)),
            };
            if !more {
                return Ok(());
            }
        }
    }
    let prologue = prologue.concat();
    match String::from_utf8_lossy(&prologue).trim() {
        _ if seen.into_inner() > 0 => Ok(()),
        page if page.starts_with('<') => Err(Fault::fatal("The server sent a web page; check the provider's baseUrl")),
        text => parse(text, &mut surrogates).map_or(Ok(()), |whole| sink("", whole).map(drop)),
    }
}

fn sse_fault(error: sse_stream::Error) -> Fault {
    match error {
        sse_stream::Error::Body(cause) => cause.downcast().map_or_else(garbled, |fault| *fault),
        other => garbled(other),
    }
}

fn garbled(error: impl std::fmt::Display) -> Fault {
    Fault::transient(format!("The stream was cut or garbled: {error}"))
}

/// Reads AWS's binary event stream. An exception arrives as an event named `error`.
pub(super) async fn read_aws(
    body: impl Stream<Item = Result<Bytes, Fault>> + Send,
    sink: &mut Sink<'_>,
) -> Result<(), Fault> {
    let (mut body, mut buffer) = (pin!(body), BytesMut::new());
    let (mut decoder, mut surrogates) = (MessageFrameDecoder::new_with_size_limits(), Surrogates::default());
    while let Some(chunk) = body.try_next().await? {
        buffer.extend_from_slice(&chunk);
        while let DecodedFrame::Complete(frame) = decoder.decode_frame(&mut buffer).map_err(garbled)? {
            let header = |name: &str| {
                let found = frame.headers().iter().find(|header| header.name().as_str() == name)?;
                Some(found.value().as_string().ok()?.as_str())
            };
            let data = parse(&String::from_utf8_lossy(frame.payload()), &mut surrogates);
            let more = match header(":exception-type").or_else(|| header(":error-code")) {
                Some(code) => {
                    let message = data.map_or_else(|_| header(":error-message").into(), |data| data["message"].clone());
                    sink("error", json!({ "error": { "message": message, "code": code } }))?
                }
                None => sink(header(":event-type").unwrap_or_default(), data.map_err(garbled)?)?,
            };
            if !more {
                return Ok(());
            }
        }
    }
    Ok(())
}

/// The first half of a character whose two UTF-16 escapes a server put in different events.
#[derive(Default)]
pub(super) struct Surrogates(Option<u16>);

/// Parses JSON that may hold halves of characters, as JavaScript and Python servers write it.
pub(super) fn parse(text: &str, held: &mut Surrogates) -> serde_json::Result<Value> {
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&held.mend(text)))
}

impl Surrogates {
    /// Joins halves, holds back one that ends a string, and replaces any other with U+FFFD.
    fn mend(&mut self, mut rest: &str) -> String {
        let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
        let mut mended = String::with_capacity(rest.len());
        while let Some(at) = rest.find('\\') {
            mended += &rest[..at];
            rest = &rest[at..];
            let Some(half @ 0xD800..0xE000) = unit(rest) else {
                let escape = if rest.starts_with(r"\\") { 2 } else { 1 };
                mended += &rest[..escape];
                rest = &rest[escape..];
                continue;
            };
            rest = &rest[6..];
            match half {
                0xDC00.. => {
                    mended += &String::from_utf16_lossy(&Vec::from_iter(self.0.take().into_iter().chain([half])))
                }
                _ if rest.starts_with('"') || matches!(unit(rest), Some(0xDC00..0xE000)) => self.0 = Some(half),
                _ => mended.push(char::REPLACEMENT_CHARACTER),
            }
        }
        mended + rest
    }
}
