//! Child processes that cannot reach the terminal, and that end together with all that they started.

use std::{
    ffi::OsStr,
    io,
    os::unix::process::ExitStatusExt,
    process::Stdio,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow};
use process_wrap::std::{CommandWrap, CommandWrapper, ProcessSession};
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

use crate::config::Config;

/// How long a process has between SIGTERM and SIGKILL, for work such as removing a lock file.
const GRACE: Duration = Duration::from_millis(200);

/// The variables that tell a program who started it.
pub(super) const MARKERS: [(&str, &str); 2] = [("AI_AGENT", "pi"), ("PI_CODING_AGENT", "true")];

/// A command with the agent's environment and working folder, no input, and its output piped.
pub fn command(config: &Config, program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(config.env.iter()).envs(MARKERS).current_dir(&config.dirs.cwd);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// A child in a session of its own. Dropping it kills the child and what the child started.
pub struct Process {
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
    child: Child,
    id: Pid,
    released: bool,
}

impl Process {
    pub fn spawn(mut command: Command) -> Result<Self> {
        // In a mere group, a program that prompts on /dev/tty would draw over the screen and then hang.
        ProcessSession.pre_spawn(command.as_std_mut(), &CommandWrap::with_new("", |_| {}))?;
        let mut child = command.spawn().map_err(|error| match command.as_std().get_current_dir() {
            Some(folder) if !folder.is_dir() => anyhow!("the working folder {} does not exist", folder.display()),
            _ => anyhow!("cannot start {}: {error}", command.as_std().get_program().display()),
        })?;
        let id = child.id().and_then(|id| Pid::from_raw(id.cast_signed())).context("the child has no process id")?;
        let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        Ok(Self { stdin, stdout, stderr, child, id, released: false })
    }

    /// The id of the child, which is also that of its group.
    pub fn id(&self) -> i32 {
        self.id.as_raw_pid()
    }

    /// The exit status as a shell gives it: 128 + N after signal N. Cancel-safe, and may be asked again.
    pub async fn wait(&mut self) -> io::Result<i32> {
        let status = self.child.wait().await?;
        Ok(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)))
    }

    /// Asks the child and all that it started to end, and after a moment kills what is left.
    pub async fn end(&mut self) {
        let deadline = Instant::now() + GRACE;
        self.stdin = None;
        self.signal(Signal::TERM);
        // The child stays a member of its group until it is reaped.
        while self.child.try_wait().is_ok() && test_kill_process_group(self.id).is_ok() && Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        self.signal(Signal::KILL);
        self.released = true;
    }

    /// Lets whatever still runs go on.
    pub fn release(mut self) {
        self.released = true;
    }

    fn signal(&self, signal: Signal) {
        // The only failure is that nobody is left to signal.
        let _ = kill_process_group(self.id, signal);
        // Programs such as `timeout` move to a group of their own, but stay in the session.
        #[cfg(target_os = "linux")]
        for entry in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
            let Some(id) = entry.file_name().to_str().and_then(|name| Pid::from_raw(name.parse().ok()?)) else {
                continue;
            };
            // After the name come the state, the parent, the group and the session.
            let stat = std::fs::read_to_string(entry.path().join("stat")).unwrap_or_default();
            let mut ids = stat.rsplit(") ").take(1).flat_map(|rest| rest.split(' ')).skip(2).map(str::parse::<i32>);
            if ids.next() != Some(Ok(self.id())) && ids.next() == Some(Ok(self.id())) {
                let _ = rustix::process::kill_process(id, signal);
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let all_ended = self.child.id().is_none() && test_kill_process_group(self.id).is_err();
        if !self.released && !all_ended {
            self.signal(Signal::KILL);
        }
    }
}
