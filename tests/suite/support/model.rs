//! A scripted HTTP server on loopback that records each request.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;
use serde_json::Value;

use super::reply::{Step, usage_frame};
use super::{Reply, say, until_some};

/// A request as it arrived.
#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// With the query.
    pub path: String,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    pub raw: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(other, _)| other.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.raw).into_owned()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.raw).expect("the body is JSON")
    }

    /// The text of each Chat Completions message with this role, in order.
    pub fn texts(&self, role: &str) -> Vec<String> {
        let text = |content: &Value| match content {
            Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
            other => other.as_str().unwrap_or_default().to_owned(),
        };
        let body = self.json();
        let messages = body["messages"].as_array().into_iter().flatten();
        messages.filter(|message| message["role"] == role).map(|message| text(&message["content"])).collect()
    }

    /// The text of the last message with this role.
    #[track_caller]
    pub fn last(&self, role: &str) -> String {
        let Some(text) = self.texts(role).pop() else { panic!("no {role} message in {}", self.text()) };
        text
    }

    pub fn system(&self) -> String {
        [self.texts("system"), self.texts("developer")].concat().join("\n")
    }

    /// The names of the declared tools.
    pub fn tools(&self) -> Vec<String> {
        let body = self.json();
        let tools = body["tools"].as_array().into_iter().flatten();
        tools.filter_map(|tool| tool["function"]["name"].as_str().map(String::from)).collect()
    }
}

struct State {
    queue: VecDeque<Reply>,
    otherwise: Reply,
    requests: Vec<Request>,
    closed: bool,
}

/// Answers any request with the scripted replies in order, then with "done".
pub struct Model {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

impl Model {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = State { queue: VecDeque::new(), otherwise: say("done"), requests: Vec::new(), closed: false };
        let model = Self { address: listener.local_addr().unwrap(), state: Arc::new(Mutex::new(state)) };
        let state = model.state.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !state.lock().closed) {
                let state = state.clone();
                // An error here is a client that hung up, which many tests intend.
                thread::spawn(move || serve(&stream, &state));
            }
        });
        model
    }

    /// `http://127.0.0.1:PORT`
    pub fn origin(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The base URL of the API.
    pub fn url(&self) -> String {
        format!("{}/v1", self.origin())
    }

    /// Adds replies to the queue.
    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) {
        self.state.lock().queue.extend(replies);
    }

    /// Sets the answer for whenever the queue is empty.
    pub fn otherwise(&self, reply: Reply) {
        self.state.lock().otherwise = reply;
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().requests.clone()
    }

    /// Waits for the request of this index, from 0.
    #[track_caller]
    pub fn request(&self, index: usize) -> Request {
        until_some(&format!("request {index}"), || self.state.lock().requests.get(index).cloned())
    }

    /// The latest request.
    #[track_caller]
    pub fn last(&self) -> Request {
        self.state.lock().requests.last().cloned().expect("the model got a request")
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.state.lock().closed = true;
        // Wakes the thread that is blocked in `accept`.
        let _ = TcpStream::connect(self.address);
    }
}

fn serve(stream: &TcpStream, state: &Mutex<State>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream);
    loop {
        let request = read_request(&mut reader)?;
        let mut reply = {
            let mut state = state.lock();
            state.requests.push(request.clone());
            state.queue.pop_front().unwrap_or_else(|| state.otherwise.clone())
        };
        while let Some(compute) = reply.compute.take() {
            reply = compute(&request);
        }
        write_reply(stream, &request, reply)?;
    }
}

fn read_line(reader: &mut impl BufRead) -> io::Result<String> {
    reader.lines().next().unwrap_or_else(|| Err(io::ErrorKind::UnexpectedEof.into()))
}

fn read_request(reader: &mut impl BufRead) -> io::Result<Request> {
    let start = read_line(reader)?;
    let mut words = start.split(' ').map(String::from);
    let (method, path) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let mut request = Request { method, path, headers: Vec::new(), raw: Vec::new() };
    while let Some((name, value)) = read_line(reader)?.split_once(':') {
        request.headers.push((name.to_lowercase(), value.trim().into()));
    }
    // Some vendors' gateways refuse a chunked upload, so the mock does not read one either.
    assert_eq!(request.header("transfer-encoding"), None, "a request must state its length");
    let length = request.header("content-length").map_or(0, |length| length.parse().unwrap());
    reader.take(length).read_to_end(&mut request.raw)?;
    Ok(request)
}

fn write_reply(mut stream: &TcpStream, request: &Request, reply: Reply) -> io::Result<()> {
    let headers: Vec<_> = reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head = format!("HTTP/1.1 {} Mock\r\ntransfer-encoding: chunked\r\n{}\r\n", reply.status, headers.concat());
    stream.write_all(head.as_bytes())?;
    let mut send =
        |data: &[u8]| stream.write_all(&[format!("{:x}\r\n", data.len()).as_bytes(), data, b"\r\n"].concat());
    for step in reply.steps {
        match step {
            // An empty chunk would end the body.
            Step::Bytes(data) if data.is_empty() => {}
            Step::Bytes(data) => send(&data)?,
            Step::Usage => send(usage_frame(request.raw.len() as u64 / 4, 10).as_bytes())?,
            Step::Pause(duration) => thread::sleep(duration),
            Step::Wait(gate) => gate.wait(),
        }
    }
    if reply.cut { Err(io::ErrorKind::ConnectionAborted.into()) } else { send(b"") }
}
