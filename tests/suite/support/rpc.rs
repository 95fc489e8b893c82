//! A client of `--mode rpc`.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader};
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Instant;

use serde_json::{Value, json};

use super::{DEADLINE, Process};

/// Each wait takes the first matching record that no earlier wait took, so the order of waits does not matter.
pub struct Rpc {
    pub process: Process,
    /// Every record read so far, in order.
    pub seen: Vec<Value>,
    untaken: VecDeque<usize>,
    lines: Receiver<String>,
    next_id: usize,
}

impl Rpc {
    /// Starts a command that has `--mode rpc` among its arguments.
    pub fn spawn(command: &mut Command) -> Self {
        let (process, stdout) = Process::streaming(command);
        let (sender, lines) = mpsc::channel();
        let stdout = BufReader::new(stdout.expect("stdout is piped"));
        thread::spawn(move || stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { process, seen: Vec::new(), untaken: VecDeque::new(), lines, next_id: 0 }
    }

    /// Sends a record and does not wait.
    pub fn send(&mut self, record: Value) {
        self.process.write(format!("{record}\n"));
    }

    /// Waits for a record that passes the test.
    #[track_caller]
    pub fn expect_where(&mut self, what: &str, test: impl Fn(&Value) -> bool) -> Value {
        if let Some(at) = self.untaken.iter().position(|&index| test(&self.seen[index])) {
            return self.seen[self.untaken.remove(at).unwrap()].clone();
        }
        let deadline = Instant::now() + DEADLINE;
        loop {
            let line = match self.lines.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(line) => line,
                Err(error) => {
                    let recent = &self.seen[self.seen.len().saturating_sub(12)..];
                    let recent: Vec<_> = recent.iter().map(|record| format!("{:.400}", record.to_string())).collect();
                    panic!("no {what}: {error}\n{}\nstderr:\n{}", recent.join("\n"), self.process.stderr())
                }
            };
            let record: Value = serde_json::from_str(&line).unwrap_or_else(|error| panic!("{error}: {line}"));
            self.seen.push(record.clone());
            if test(&record) {
                return record;
            }
            self.untaken.push_back(self.seen.len() - 1);
        }
    }

    /// Waits for a record of this type.
    #[track_caller]
    pub fn expect(&mut self, kind: &str) -> Value {
        self.expect_where(kind, |record| record["type"] == kind)
    }

    /// Waits for an `extension_ui_request` of this method.
    #[track_caller]
    pub fn expect_ui(&mut self, method: &str) -> Value {
        self.expect_where(method, |record| record["type"] == "extension_ui_request" && record["method"] == method)
    }

    /// Answers a dialog with fields such as `{"value": "a"}` or `{"confirmed": true}`.
    pub fn answer(&mut self, dialog: &Value, mut fields: Value) {
        fields["type"] = json!("extension_ui_response");
        fields["id"] = dialog["id"].clone();
        self.send(fields);
    }

    /// Sends a command and gives its whole response, good or bad.
    #[track_caller]
    pub fn request(&mut self, kind: &str, mut fields: Value) -> Value {
        self.next_id += 1;
        let id = json!(format!("test-{}", self.next_id));
        fields["type"] = json!(kind);
        fields["id"] = id.clone();
        self.send(fields);
        self.expect_where(&format!("response to {kind}"), |record| record["type"] == "response" && record["id"] == id)
    }

    /// Sends a command that must succeed, and gives its `data`.
    #[track_caller]
    pub fn ask(&mut self, kind: &str, fields: Value) -> Value {
        let mut response = self.request(kind, fields);
        assert_eq!(response["success"], true, "{response}");
        response["data"].take()
    }

    /// [`Rpc::ask`] for a command with no fields.
    #[track_caller]
    pub fn get(&mut self, kind: &str) -> Value {
        self.ask(kind, json!({}))
    }

    /// Sends a command that must fail, and gives its `error`.
    #[track_caller]
    pub fn refused(&mut self, kind: &str, fields: Value) -> String {
        let response = self.request(kind, fields);
        assert_eq!(response["success"], false, "{response}");
        response["error"].as_str().unwrap().to_owned()
    }

    /// Sends a prompt and, if it starts a run, waits for the agent to settle. Gives the records since it was sent.
    #[track_caller]
    pub fn prompt(&mut self, message: &str) -> Vec<Value> {
        let start = self.seen.len();
        self.untaken.retain(|&index| self.seen[index]["type"] != "agent_settled");
        if self.ask("prompt", json!({"message": message}))["disposition"] != "handled" {
            self.expect("agent_settled");
        }
        self.seen[start..].to_vec()
    }

    /// Drops the records read so far.
    pub fn forget(&mut self) {
        (self.seen, self.untaken) = Default::default();
    }

    /// The records of this type that were read so far.
    pub fn all(&self, kind: &str) -> Vec<&Value> {
        self.seen.iter().filter(|record| record["type"] == kind).collect()
    }
}
