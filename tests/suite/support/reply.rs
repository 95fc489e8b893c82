//! What the mock server answers. The constructors speak OpenAI Chat Completions.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use serde_json::{Value, json};

use super::{DEADLINE, Request};

/// One step of a reply's body.
#[derive(Clone)]
pub(super) enum Step {
    /// Sent at once as one HTTP chunk.
    Bytes(Vec<u8>),
    /// A frame that reports a quarter of the request's bytes as its tokens.
    Usage,
    Pause(Duration),
    Wait(Gate),
}

type Compute = dyn Fn(&Request) -> Reply + Send + Sync;

/// An HTTP response, built step by step.
#[derive(Clone)]
pub struct Reply {
    pub(super) status: u16,
    pub(super) headers: Vec<(String, String)>,
    pub(super) steps: Vec<Step>,
    pub(super) cut: bool,
    pub(super) compute: Option<Arc<Compute>>,
}

impl Reply {
    /// An event stream of exactly these chunks.
    pub fn raw(chunks: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Self {
        let headers = vec![("content-type".into(), "text/event-stream".into())];
        Self { status: 200, headers, steps: Vec::new(), cut: false, compute: None }.then(chunks)
    }

    /// A whole document.
    pub fn body(content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self::raw([body]).header("content-type", content_type)
    }

    pub fn json(body: Value) -> Self {
        Self::body("application/json", body.to_string())
    }

    /// A reply that is made when its request arrives. The closure may block, which holds back the status line.
    pub fn with(compute: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self { compute: Some(Arc::new(compute)), ..Self::raw([""]) }
    }

    pub fn status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    /// Sets a header, replacing any of that name.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Adds chunks to the body.
    pub fn then(mut self, chunks: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Self {
        self.steps.extend(chunks.into_iter().map(|chunk| Step::Bytes(chunk.into())));
        self
    }

    /// Falls silent for a while at this point of the body.
    pub fn pause(mut self, duration: Duration) -> Self {
        self.steps.push(Step::Pause(duration));
        self
    }

    /// Falls silent at this point of the body until the gate opens.
    pub fn wait(mut self, gate: &Gate) -> Self {
        self.steps.push(Step::Wait(gate.clone()));
        self
    }

    /// Holds back the finish of a [`say`] or [`call`], after its content, until the gate opens.
    pub fn held(mut self, gate: &Gate) -> Self {
        self.steps.insert(self.usage_step() - 1, Step::Wait(gate.clone()));
        self
    }

    /// Makes a [`say`] or [`call`] report these token counts.
    pub fn usage(mut self, input: u64, output: u64) -> Self {
        let at = self.usage_step();
        self.steps[at] = Step::Bytes(usage_frame(input, output).into());
        self
    }

    /// Drops the connection after the last step, leaving the body unfinished.
    pub fn cut(self) -> Self {
        Self { cut: true, ..self }
    }

    fn finished(self, reason: &str) -> Self {
        let [finish, done] = ending(reason);
        let mut reply = self.then([finish]);
        reply.steps.push(Step::Usage);
        reply.then([done])
    }

    fn usage_step(&self) -> usize {
        self.steps.len() - 2
    }
}

/// Holds replies back until the test opens it.
#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<bool>, Condvar)>);

impl Gate {
    pub fn open(&self) {
        *self.0.0.lock() = true;
        self.0.1.notify_all();
    }

    pub fn wait(&self) {
        self.0.1.wait_while_for(&mut self.0.0.lock(), |open| !*open, DEADLINE);
    }
}

fn chunk(choices: Value, usage: Value) -> String {
    let chunk = json!({"id": "c", "object": "chat.completion.chunk", "model": "m", "choices": choices, "usage": usage});
    format!("data: {chunk}\n\n")
}

pub(super) fn usage_frame(input: u64, output: u64) -> String {
    chunk(json!([]), json!({"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output}))
}

/// The frame for one delta, such as `{"content": "hi"}`.
pub fn frame(delta: Value) -> String {
    chunk(json!([{"index": 0, "delta": delta, "finish_reason": null}]), Value::Null)
}

/// The frames that end a stream for this finish reason, with no usage.
pub fn ending(reason: &str) -> [String; 2] {
    [chunk(json!([{"index": 0, "delta": {}, "finish_reason": reason}]), Value::Null), "data: [DONE]\n\n".into()]
}

/// An answer in text.
pub fn say(text: &str) -> Reply {
    Reply::raw([frame(json!({"role": "assistant", "content": text}))]).finished("stop")
}

/// A call of one tool. A JSON string is sent as the raw text of the arguments.
pub fn call(name: &str, arguments: Value) -> Reply {
    calls([(name, arguments)])
}

/// Several tool calls in one answer.
pub fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Reply {
    static NEXT_ID: AtomicUsize = AtomicUsize::new(1);
    let frames = calls.into_iter().enumerate().map(|(index, (name, arguments))| {
        let id = format!("call_{}", NEXT_ID.fetch_add(1, Ordering::Relaxed));
        let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), String::from);
        let function = json!({"name": name, "arguments": arguments});
        frame(json!({"tool_calls": [{"index": index, "id": id, "type": "function", "function": function}]}))
    });
    Reply::raw(frames).finished("tool_calls")
}

/// An error status with a vendor's usual body.
pub fn refuse(status: u16, message: &str) -> Reply {
    Reply::json(json!({"error": {"message": message}})).status(status)
}
