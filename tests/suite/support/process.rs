//! A running `pi`, and what it left when it ended.

use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Command, ExitStatus};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::Value;

use super::{until, until_some};

/// A finished run.
#[derive(Debug)]
pub struct Run {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    /// Asserts status 0.
    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Asserts a status.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.status.code(), Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts a status other than 0, and a message on stderr.
    #[track_caller]
    pub fn fails(self, message: &str) -> Self {
        assert!(self.status.code().is_some_and(|code| code != 0), "expected a failure: {self:#?}");
        super::assert_has(&self.stderr, message);
        self
    }

    /// Stdout as one JSON document.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    /// Stdout as JSON lines.
    #[track_caller]
    pub fn records(&self) -> Vec<Value> {
        let parse = |line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}"));
        self.stdout.lines().map(parse).collect()
    }
}

/// What a pipe has delivered so far.
struct Capture {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: Option<JoinHandle<()>>,
}

impl Capture {
    fn new(pipe: Option<impl Read + Send + 'static>) -> Self {
        let bytes = Arc::new(Mutex::new(Vec::new()));
        let sink = bytes.clone();
        let reader = pipe.map(|mut pipe| {
            thread::spawn(move || {
                let mut buffer = [0; 1 << 14];
                while let Ok(count @ 1..) = pipe.read(&mut buffer) {
                    sink.lock().extend(&buffer[..count]);
                }
            })
        });
        Self { bytes, reader }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock()).into_owned()
    }

    #[track_caller]
    fn finish(&self) -> String {
        until("a pipe to close", || self.reader.as_ref().is_none_or(JoinHandle::is_finished));
        self.text()
    }
}

/// A child in its own process group, which is killed when this is dropped.
pub struct Process {
    child: Child,
    stdout: Capture,
    stderr: Capture,
}

impl Process {
    /// Starts the command and gathers whichever of its outputs are piped.
    pub fn spawn(command: &mut Command) -> Self {
        let (mut process, stdout) = Self::streaming(command);
        process.stdout = Capture::new(stdout);
        process
    }

    /// Leaves stdout to the caller.
    pub fn streaming(command: &mut Command) -> (Self, Option<ChildStdout>) {
        let mut child = command.process_group(0).spawn().unwrap();
        let (stdout, stderr) = (child.stdout.take(), Capture::new(child.stderr.take()));
        (Self { child, stdout: Capture::new(None::<ChildStdout>), stderr }, stdout)
    }

    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        let written = self.child.stdin.as_mut().expect("stdin is open").write_all(bytes.as_ref());
        written.unwrap_or_else(|error| panic!("{error}; stderr:\n{}", self.stderr.finish()));
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Stdout so far.
    pub fn stdout(&self) -> String {
        self.stdout.text()
    }

    /// Stderr so far.
    pub fn stderr(&self) -> String {
        self.stderr.text()
    }

    /// Waits for the end, with stdin as it is.
    #[track_caller]
    pub fn wait(&mut self) -> Run {
        let status = until_some("the process to end", || self.child.try_wait().unwrap());
        Run { status, stdout: self.stdout.finish(), stderr: self.stderr.finish() }
    }

    pub fn close_stdin(&mut self) {
        self.child.stdin = None;
    }

    /// Closes stdin and waits for the end.
    #[track_caller]
    pub fn finish(&mut self) -> Run {
        self.close_stdin();
        self.wait()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            // Its commands run in groups of their own, so it gets a moment to end them.
            let pid = Pid::from_child(&self.child);
            let _ = kill_process(pid, Signal::TERM);
            for _ in 0..200 {
                if !matches!(self.child.try_wait(), Ok(None)) {
                    return;
                }
                thread::sleep(std::time::Duration::from_millis(5));
            }
            let _ = kill_process_group(pid, Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

/// Whether the process of this id, as `echo $$` prints it, still runs. A zombie does not.
pub fn is_running(pid: &str) -> bool {
    let pid = pid.trim();
    let exists = rustix::process::test_kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap()).is_ok();
    // In a container nothing may reap an orphan.
    exists && !std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "))
}
