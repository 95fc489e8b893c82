//! Why an attempt failed, and whether another is worth making.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

use super::Json;
use crate::config::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// It may work later; `after` is how long the server asked us to wait.
    Transient {
        after: Option<Duration>,
    },
    /// The request is too large for the model.
    Overflow,
    /// Credentials are missing or were refused.
    Auth,
    Fatal,
    Cancelled,
}

impl Failure {
    /// How long to wait before retry number `attempt`, counted from 1; `None` when there is to be none.
    pub fn retry_delay(&self, attempt: u32, settings: &Settings) -> Option<Duration> {
        let retry = &settings.retry;
        let Self::Transient { after } = *self else { return None };
        if !retry.enabled || attempt > retry.max_retries {
            return None;
        }
        let limit = Duration::from_millis(retry.provider.max_retry_delay_ms);
        let backoff = retry.base_delay_ms.saturating_mul(2u64.saturating_pow(attempt.saturating_sub(1)));
        match after {
            Some(asked) => (limit.is_zero() || asked <= limit).then_some(asked),
            None => Some(Duration::from_millis(backoff.min(retry.max_agent_delay_ms))),
        }
    }
}

/// A failure with its message for the user.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(super) struct Fault {
    pub failure: Failure,
    pub message: String,
}

// Vendors tell these apart only by their wording. All are in lower case.
const SPENT: &[&str] = &["insufficient_quota", "insufficient balance", "credit balance", "billing_", "usage_limit"];
const THROTTLED: &[&str] = &["throttl", "rate limit", "rate_limit", "too many requests", "resource_exhausted"];
const BUSY: &[&str] =
    &["overloaded", "server_error", "api_error", "internal", "unavailable", "timeout", "timed out", "modelstream"];
const BAD_KEY: &[&str] = &["authentication_error", "invalid_api_key", "api key not valid"];
const TOO_LONG: &[&str] = &[
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "request_too_large",
    "context_length_exceeded",
    "exceeds the context window",
    "exceeds the available context size",
    "exceeds the maximum number of tokens",
    "exceed context limit",
    "context window exceeds limit",
    "exceeded model token limit",
    "greater than the context length",
    "maximum context length",
    "maximum prompt length",
    "reduce the length",
];
const STALE_THINKING: &[&str] = &[
    "`signature` in `thinking`",
    "invalid_encrypted_content",
    "corrupted thought signature",
    "thought signature is not valid",
    "blocks cannot be modified",
    "bound to a different conversation",
];
const BAD_IMAGES: &[&str] = &[
    "could not process image",
    "image.source.base64",
    "too much media",
    "does not represent a valid image",
    "unable to process input image",
];

/// A part of a request that the vendor refuses, and would refuse in every later one. The next attempt goes without it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Objection {
    /// Its own signed thinking, once the prompt, the tools or the key have changed.
    Thinking,
    /// An image that it cannot read, or more of them than it takes.
    Images,
    /// Summaries of thinking, which OpenAI gives only to an organisation that it has verified.
    Summaries,
}

impl Objection {
    pub fn of(message: &str) -> Option<Self> {
        let lower = message.to_lowercase();
        let unverified = &["must be verified to generate reasoning summaries"][..];
        let known = [(Self::Thinking, STALE_THINKING), (Self::Images, BAD_IMAGES), (Self::Summaries, unverified)];
        known.into_iter().find(|(_, phrases)| phrases.iter().any(|phrase| lower.contains(phrase))).map(|found| found.0)
    }
}

impl Fault {
    pub fn new(failure: Failure, message: impl Into<String>) -> Self {
        Self { failure, message: message.into() }
    }

    pub fn transient(message: impl Into<String>) -> Self {
        Self::new(Failure::Transient { after: None }, message)
    }

    pub fn fatal(message: impl Into<String>) -> Self {
        Self::new(Failure::Fatal, message)
    }

    pub fn cancelled() -> Self {
        Self::new(Failure::Cancelled, "Request was aborted")
    }

    /// The model stopped for a reason that leaves no usable answer, such as a content filter.
    pub fn stopped(reason: &str) -> Self {
        Self::fatal(format!("The model stopped with the reason \"{reason}\""))
    }

    /// An error that arrived inside a stream.
    pub fn reported(error: &Value) -> Self {
        let status = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
        let message = describe(error);
        let mut failure = classify(status.filter(|status| (400..600).contains(status)), &message);
        if let Failure::Transient { after: after @ None } = &mut failure {
            *after = named_wait(&message);
        }
        Self::new(failure, message)
    }

    /// A response whose status is not a success.
    pub fn refused(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let error = serde_json::from_str::<Value>(body);
        let said = error.as_ref().map_or_else(|_| body.trim().to_owned(), describe);
        // Google asks for its wait in the body.
        let details = error.iter().flat_map(|error| error["error"]["details"].items());
        let delay = details.filter_map(|detail| detail["retryDelay"].text().strip_suffix('s')).next_back();
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim);
        let mut message = format!("{status} {}", if said.is_empty() { "(no body)" } else { &said });
        let mut failure = match (classify(Some(status), &said), header("x-should-retry")) {
            (Failure::Transient { .. }, Some("false")) if Objection::of(&said).is_none() => Failure::Fatal,
            (Failure::Fatal, Some("true")) => Failure::Transient { after: None },
            (failure, _) => failure,
        };
        if let Failure::Transient { after } = &mut failure
            && let Some(wait) = asked_wait(header("retry-after-ms"), header("retry-after").or(delay))
        {
            *after = Some(wait);
            message += &format!(" (the server asks to wait {} s)", wait.as_secs_f64().ceil());
        }
        Self::new(failure, message)
    }
}

fn asked_wait(millis: Option<&str>, seconds_or_date: Option<&str>) -> Option<Duration> {
    let number = |text: &str, unit: f64| Duration::try_from_secs_f64(text.parse::<f64>().ok()? * unit).ok();
    let date = |text| Some(httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
    millis
        .and_then(|text| number(text, 1e-3))
        .or_else(|| number(seconds_or_date?, 1.0))
        .or_else(|| date(seconds_or_date?))
}

/// A throttle inside a stream has no header, so OpenAI names the wait in words: "Please try again in 41.5s."
/// One of under two seconds is left to the usual delays, or the retries would be spent in no time.
fn named_wait(message: &str) -> Option<Duration> {
    let word = message.split_once("try again in ")?.1.split(' ').next()?.trim_end_matches('.');
    Duration::try_from(word.parse::<jiff::SignedDuration>().ok()?).ok().filter(|wait| wait.as_secs() >= 2)
}

/// The message of an error object and its code, wherever the vendor put them.
fn describe(error: &Value) -> String {
    if let Some(inner) = [&error["error"], &error[0]].into_iter().find(|inner| inner.is_object()) {
        return describe(inner);
    }
    let places = [error, &error["message"], &error["Message"], &error["error"], &error["detail"]];
    let Some(message) = places.into_iter().find_map(Json::filled) else { return error.to_string() };
    let code = ["code", "type", "status"].into_iter().find_map(|key| error[key].filled());
    // OpenRouter keeps the words of the host behind it under `metadata`.
    let notes = [code, error["metadata"]["raw"].filled()].into_iter().flatten();
    notes.fold(message.to_owned(), |text, note| format!("{text} ({note})"))
}

fn classify(status: Option<u16>, message: &str) -> Failure {
    let lower = message.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    let later = Failure::Transient { after: None };
    match status {
        _ if says(SPENT) => Failure::Fatal,
        Some(413) => Failure::Overflow,
        // Before overflow, since a throttle may speak of too many tokens.
        _ if status == Some(429) || says(THROTTLED) => later,
        _ if says(TOO_LONG) => Failure::Overflow,
        _ if Objection::of(message).is_some() => Failure::Transient { after: Some(Duration::ZERO) },
        _ if matches!(status, Some(401 | 403)) || says(BAD_KEY) => Failure::Auth,
        Some(408 | 409 | 500..) => later,
        None if says(BUSY) => later,
        _ => Failure::Fatal,
    }
}
