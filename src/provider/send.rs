//! One attempt at a request: credentials, the connection, and the stream of events, for every wire API.

use std::{
    ops::Range,
    pin::pin,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use reqwest::{
    Response, Url,
    header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION},
};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{
    Body, Failure, Http, Json, Model, Models, Origin, Request,
    answer::Answer,
    aws,
    failure::Fault,
    frames, http,
    login::AZURE_ADDRESS,
    scripted,
    secret::{Secrets, Variables},
    wire::{self, Wire},
};
use crate::{
    chat::{Assistant, Delta, Object, Usage},
    registry::Scope,
};

/// How long the end of a body is waited for after the last event. A connection is reused only once it is read out.
const DRAIN: Duration = Duration::from_millis(50);
/// Waking for a chunk costs more than reading it. So once an answer has streamed for a while, a chunk that came after
/// such a short wait is followed by a rest, in which the next few gather.
const LONG_STREAM: Duration = Duration::from_millis(300);
const TRICKLE: Range<Duration> = Duration::from_millis(1)..Duration::from_millis(15);
const REST: Duration = Duration::from_millis(45);
/// The most of an error that is read, and the most that is kept.
const ERROR_BYTES: usize = 64 << 10;
const ERROR_CHARS: usize = 2000;

pub struct Call<'a> {
    pub request: &'a Request,
    pub body: Body,
    /// Changes that hooks made; `None` removes a header.
    pub headers: Vec<(String, Option<String>)>,
    pub cancel: CancellationToken,
    pub scope: Scope,
    /// Whether [`Progress::Raw`] is wanted.
    pub raw_events: bool,
}

pub enum Progress {
    Response {
        status: u16,
        headers: Vec<(String, String)>,
    },
    /// An event in the vendor's format.
    Raw(Value),
    Delta(Delta, Usage),
}

/// The answer as far as it came. With a failure, its stop reason and error message say so too.
pub struct Outcome {
    pub message: Assistant,
    pub failure: Option<Failure>,
}

impl Models {
    /// The headers of a request, but for those that carry credentials or come from the user's files.
    pub fn headers(&self, request: &Request) -> Vec<(String, String)> {
        let compat = &request.model.compat;
        let mut headers = vec![("content-type", "application/json".to_owned())];
        headers.extend(wire::of(&request.model).into_iter().flat_map(|wire| wire.headers(request)));
        if compat.send_session_affinity_headers && wire::is_plain(&request.session_id, 128) {
            let openrouter = compat.session_affinity_format.as_deref() == Some("openrouter");
            headers.push((if openrouter { "x-session-id" } else { "x-session-affinity" }, request.session_id.clone()));
        }
        headers.into_iter().map(|(name, value)| (name.into(), value)).collect()
    }

    /// Makes one attempt. An abort keeps the part of the answer that has arrived.
    pub async fn send(&self, http: &Http, call: Call<'_>, on: &mut (dyn FnMut(Progress) + Send)) -> Outcome {
        let (mut answer, mut secrets) = (Answer::new(call.request, on), Secrets::default());
        let attempt =
            call.cancel.run_until_cancelled(Box::pin(self.attempt(http, &call, &mut answer, &mut secrets))).await;
        let result = attempt.filter(|result| result.is_ok() || !call.cancel.is_cancelled());
        let mut outcome = answer.finish(result.unwrap_or_else(|| Err(Fault::cancelled())));
        if let Some(message) = &mut outcome.message.error_message {
            *message = secrets.hide(message).chars().take(ERROR_CHARS).collect();
        }
        if outcome.failure == Some(Failure::Auth) {
            self.memory.printed.lock().clear();
        }
        outcome
    }

    async fn attempt(
        &self,
        http: &Http,
        call: &Call<'_>,
        answer: &mut Answer<'_>,
        secrets: &mut Secrets,
    ) -> Result<(), Fault> {
        let failing = |failure| move |error: anyhow::Error| Fault::new(failure, format!("{error:#}"));
        let (fatal, denied) = (failing(Failure::Fatal), failing(Failure::Auth));
        let (model, dirs) = (&*call.request.model, &self.config.dirs);
        let (provider, wire) = (self.named(&model.provider).map_err(fatal)?, wire::of(model).map_err(fatal)?);
        let stored = self.stored().unwrap_or_default();
        let variables = self.variables(provider, &stored);
        let (origin, key) = self.key_in(provider, &stored).await.map_err(denied)?;
        secrets.add(&key);

        let mut headers =
            Vec::from_iter(self.headers(call.request).into_iter().map(|(name, value)| (name, Some(value))));
        if !key.is_empty() && !model.scripted {
            let name = match origin {
                Origin::Variable("ANTHROPIC_AUTH_TOKEN") => "authorization",
                _ if model.api == wire::AZURE => "api-key",
                _ => wire.key_header(),
            };
            headers.push((name.into(), Some(key.clone())));
            if name == "authorization" || provider.declared.as_ref().is_some_and(|declared| declared.auth_header) {
                headers.push(("authorization".into(), Some(format!("Bearer {key}"))));
            }
        }
        for (name, written) in &model.headers {
            let value = variables.resolve(written).await.with_context(|| format!("Cannot fill in the header {name}"));
            headers.push((name.clone(), Some(value.inspect(|value| secrets.add(value)).map_err(denied)?)));
        }
        headers.extend(call.headers.iter().cloned());

        if model.scripted {
            let script =
                self.script_for(&model.provider, &model.api).context("The model's script is gone").map_err(fatal)?;
            let headers = header_map(headers).map_err(fatal)?;
            let headers: Object = pairs(&headers).map(|(name, value)| (name, value.into())).collect();
            let access = json!({ "apiKey": Some(key).filter(|key| !key.is_empty()), "headers": headers });
            return scripted::run(&**script, call, access, &self.config, answer).await;
        }
        let region = if model.api == wire::BEDROCK { aws::region(model, variables, dirs) } else { String::new() };
        let url = address(model, wire, variables, &region)
            .with_context(|| format!("Cannot reach {}", model.provider))
            .map_err(fatal)?;
        url.password().into_iter().for_each(|password| secrets.add(password));
        if origin == Origin::Aws {
            let signed = aws::signature((url.as_str(), &call.body), &region, variables, dirs, secrets).await;
            headers.extend(signed.map_err(denied)?.into_iter().map(|(name, value)| (name, Some(value))));
        }
        let link = Link {
            client: http.private(&self.config, &url).map_err(fatal)?,
            idle: self.config.settings.http_idle_timeout_ms.duration(),
        };
        let response = link.post(url, header_map(headers).map_err(fatal)?, &call.body).await?;
        let status = response.status().as_u16();
        let headers = pairs(response.headers()).map(|(name, value)| (name, secrets.hide(&value))).collect();
        (answer.on)(Progress::Response { status, headers });
        // Bedrock's frames are binary, so a document in their place is an error, whatever the status.
        let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
        let is_document = ["text/html", "application/json"].iter().any(|it| kind.starts_with(it));
        if response.status().is_success() && !(is_document && model.api == wire::BEDROCK) {
            return link.read(response, wire, call.raw_events.then_some(secrets), answer).await;
        }
        let mut fault = link.refusal(response).await;
        if fault.failure == Failure::Auth {
            let source =
                if origin == Origin::NotNeeded { "none was sent".into() } else { format!("it came from {origin}") };
            fault.message = format!("{}\nCheck the key for {}: {source}.", fault.message, provider.id);
        } else if provider.id == "cerebras" && fault.message == "400 (no body)" {
            fault.failure = Failure::Overflow;
        }
        Err(fault)
    }
}

fn address(model: &Model, wire: &dyn Wire, variables: Variables, region: &str) -> Result<Url> {
    let azure = model.provider == "azure" || model.api == wire::AZURE;
    let given = variables.get(AZURE_ADDRESS).filter(|_| model.provider == "azure");
    let base = given.unwrap_or(&model.base_url).replace("{region}", region).replace('{', "${").replace("$${", "${");
    let mut url = http::parse_url(&variables.interpolate(&base)?)?;
    let bare = azure
        && url.domain().is_some_and(|it| it.ends_with(".azure.com"))
        && matches!(url.path(), "/" | "/openai" | "/openai/");
    let (suffix, root) = (wire.path(model), if bare { "/openai/v1" } else { url.path().trim_end_matches('/') });
    let (path, query) = suffix.split_once('?').unwrap_or((&suffix, ""));
    let path = format!("{root}{path}");
    url.set_path(&path);
    if let Some((name, value)) = query.split_once('=') {
        url.query_pairs_mut().append_pair(name, value);
    }
    if model.api == wire::AZURE && !url.query_pairs().any(|(name, _)| name == "api-version") {
        url.query_pairs_mut().append_pair("api-version", variables.get("AZURE_OPENAI_API_VERSION").unwrap_or("v1"));
    }
    Ok(url)
}

/// A later header replaces an earlier one, except that Anthropic's betas add up.
fn header_map(changes: Vec<(String, Option<String>)>) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (name, value) in changes {
        let name = HeaderName::try_from(&name).with_context(|| format!("{name:?} cannot be the name of a header"))?;
        let value = match (value, headers.remove(&name)) {
            (None, _) => continue,
            (Some(more), Some(old)) if name == "anthropic-beta" => format!("{},{more}", old.to_str()?),
            (Some(value), _) => value,
        };
        let mut value =
            HeaderValue::try_from(value).with_context(|| format!("The header {name} holds a control character"))?;
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    Ok(headers)
}

fn pairs(headers: &HeaderMap) -> impl Iterator<Item = (String, String)> {
    headers.iter().map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned()))
}

struct Link {
    client: reqwest::Client,
    idle: Option<Duration>,
}

impl Link {
    /// Waits for the server, but not for longer than it may be silent. Nothing limits the total.
    async fn wait<T>(&self, next: impl Future<Output = T>) -> Result<T, Fault> {
        let Some(idle) = self.idle else { return Ok(next.await) };
        let silent =
            |_| Fault::transient(format!("The server sent nothing for {idle:?} (the setting httpIdleTimeoutMs)"));
        timeout(idle, next).await.map_err(silent)
    }

    /// Follows a redirect only within the same scheme, host and port, so that the key stays there.
    async fn post(&self, mut url: Url, mut headers: HeaderMap, body: &Body) -> Result<Response, Fault> {
        headers.insert(CONTENT_LENGTH, body.len().into());
        let origin = url.origin().ascii_serialization();
        for _ in 0..5 {
            let send = || self.wait(self.client.post(url.clone()).headers(headers.clone()).body(body.upload()).send());
            // A server may close a kept connection just as it is used again, as llama.cpp does after a stream.
            let sent = match send().await? {
                Err(error) if error.is_request() && !error.is_connect() => send().await?,
                sent => sent,
            };
            let response = sent.map_err(|error| {
                let message = format!("Cannot reach {origin}: {}", http::cause(error));
                match message.contains("certificate") {
                    true => {
                        Fault::fatal(format!("{message}. If a private CA signed it, name that in PI_EXTRA_CA_CERTS."))
                    }
                    false => Fault::transient(message),
                }
            })?;
            let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
            let Some(next) = location.and_then(|to| url.join(to.to_str().ok()?).ok()) else { return Ok(response) };
            if next.origin() != url.origin() {
                let other = next.origin().ascii_serialization();
                return Err(Fault::fatal(format!(
                    "{origin} redirects to {other}; to send the key there, make it the baseUrl"
                )));
            }
            url = next;
        }
        Err(Fault::fatal(format!("{origin} redirects too many times")))
    }

    fn chunks(&self, response: Response) -> impl Stream<Item = Result<Bytes, Fault>> + Send {
        let began = Instant::now();
        stream::try_unfold((response, Duration::ZERO), move |(mut response, waited)| async move {
            if TRICKLE.contains(&waited) && began.elapsed() > LONG_STREAM {
                sleep(REST).await;
            }
            let asked = Instant::now();
            let broken = |error| Fault::transient(format!("The connection broke: {}", http::cause(error)));
            Ok(self.wait(response.chunk()).await?.map_err(broken)?.map(|chunk| (chunk, (response, asked.elapsed()))))
        })
    }

    async fn refusal(&self, response: Response) -> Fault {
        let (status, headers, mut body) = (response.status().as_u16(), response.headers().clone(), Vec::new());
        let mut chunks = pin!(self.chunks(response));
        while body.len() < ERROR_BYTES
            && let Some(Ok(chunk)) = chunks.next().await
        {
            body.extend(chunk);
        }
        Fault::refused(status, &headers, &String::from_utf8_lossy(&body))
    }

    /// With `raw`, each event is also reported as it came, but for those secrets.
    async fn read(
        &self,
        response: Response,
        wire: &dyn Wire,
        raw: Option<&Secrets>,
        answer: &mut Answer<'_>,
    ) -> Result<(), Fault> {
        let binary = answer.request.model.api == wire::BEDROCK;
        let mut chunks = pin!(self.chunks(response).fuse());
        let mut sink = |name: &str, data: Value| apply(wire, name, data, raw, answer);
        let result = match binary {
            true => frames::read_aws(chunks.as_mut(), &mut sink).await,
            false => frames::read_sse(chunks.as_mut(), &mut sink).await,
        };
        if result.is_ok() {
            let _ = timeout(DRAIN, chunks.count()).await;
        }
        // Once the answer is whole, a broken stream has cost no more than the count of tokens.
        if answer.whole { Ok(()) } else { result }
    }
}

/// Applies one event, and says whether more are wanted.
pub(super) fn apply(
    wire: &dyn Wire,
    name: &str,
    data: Value,
    raw: Option<&Secrets>,
    answer: &mut Answer,
) -> Result<bool, Fault> {
    if let Some(secrets) = raw.filter(|_| !data.is_null()) {
        (answer.on)(Progress::Raw(serde_json::from_str(&secrets.hide(&data.to_string())).unwrap_or_default()));
    }
    let error = &data["error"];
    if name == "error" || error.is_object() || error.filled().is_some() || data["type"] == "error" {
        answer.whole = false;
        return Err(Fault::reported(if error.is_object() { error } else { &data }));
    }
    wire.event(name, &data, answer)?;
    Ok(!answer.closed)
}
