//! A running command: its output, and the moment that its shell exits, which a job left behind does not put off.

use std::{io, time::Duration};

use anyhow::Result;
use tokio::{io::AsyncReadExt, net::unix::pipe::Receiver, process::Command};

use crate::tools::process::Process;

const CHUNK: usize = 64 * 1024;
/// The most that a pipe can hold.
const PIPE_ROOM: usize = 1 << 20;

pub struct Shell {
    process: Process,
    /// Both stdout and stderr, in the order in which they were written. `None` after their end.
    pipe: Option<Receiver>,
    buffer: Vec<u8>,
    ending: Option<Ending>,
}

pub struct Exit {
    pub status: i32,
    /// The status is that of the way there, such as ssh, which ended before the command did.
    pub lost: bool,
}

impl Shell {
    /// With a `mark`, the shell is not our child, and tells of its exit in the output: NUL, the mark, three digits.
    pub(super) fn start(mut command: Command, mark: Option<&str>) -> Result<Self> {
        let (reader, writer) = io::pipe()?;
        command.stdout(writer.try_clone()?).stderr(writer);
        let pipe = Some(Receiver::from_owned_fd(reader.into())?);
        let ending = mark.map(|mark| Ending { mark: format!("\0{mark}"), held: Vec::new(), status: None });
        Ok(Self { process: Process::spawn(command)?, pipe, buffer: vec![0; CHUNK], ending })
    }

    /// Waits for output, which goes to `sink`, or for the exit. Cancel-safe.
    pub async fn step(&mut self, sink: &mut (dyn FnMut(&[u8]) + Send)) -> io::Result<Option<Exit>> {
        let reading = async { Some(self.pipe.as_mut()?.read(&mut self.buffer).await) };
        let exited = tokio::select! {
            Some(count) = reading => {
                self.pass(count?, sink);
                None
            }
            status = self.process.wait() => Some(status?),
        };
        if exited.is_some() {
            self.drain(sink);
        }
        Ok(match self.ending.as_ref().map(|ending| ending.status) {
            Some(Some(status)) => Some(Exit { status, lost: false }),
            told => exited.map(|status| Exit { status, lost: told.is_some() }),
        })
    }

    /// After the exit: takes the last output. Returns true if a job that was left behind still holds the output.
    /// That job goes on, and what it prints is thrown away so that it neither blocks nor dies of a closed pipe.
    pub async fn finish(mut self, sink: &mut (dyn FnMut(&[u8]) + Send)) -> bool {
        // Time for a filter such as `> >(tee log)` to end, or for a connection to close.
        let patience = Duration::from_millis(if self.ending.is_some() { 500 } else { 100 });
        let rest = async {
            while let Some(pipe) = &mut self.pipe {
                let count = pipe.read(&mut self.buffer).await.unwrap_or(0);
                self.pass(count, sink);
            }
        };
        let _ = tokio::time::timeout(patience, rest).await;
        self.drain(sink);
        self.process.release();
        let Some(mut pipe) = self.pipe else { return false };
        tokio::spawn(async move { tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await });
        true
    }

    /// Ends the command and all that it started.
    pub async fn kill(mut self, sink: &mut (dyn FnMut(&[u8]) + Send)) {
        self.process.end().await;
        self.drain(sink);
    }

    /// The process group, where the command could use that number.
    pub fn group(&self) -> Option<i32> {
        self.ending.is_none().then(|| self.process.id())
    }

    /// Takes what the pipe holds now, without waiting.
    fn drain(&mut self, sink: &mut dyn FnMut(&[u8])) {
        let mut taken = 0;
        while let Some(pipe) = self.pipe.as_ref().filter(|_| taken <= PIPE_ROOM) {
            let Ok(count) = rustix::io::read(pipe, &mut self.buffer[..]) else { break };
            self.pass(count, sink);
            taken += count;
        }
    }

    fn pass(&mut self, count: usize, sink: &mut dyn FnMut(&[u8])) {
        match &mut self.ending {
            Some(ending) if ending.status.is_none() => ending.filter(&self.buffer[..count], sink),
            _ => sink(&self.buffer[..count]),
        }
        if count == 0 {
            self.pipe = None;
        }
    }
}

/// Picks the word of a shell's exit out of its output, however that is split.
struct Ending {
    mark: String,
    /// What may be the start of that word.
    held: Vec<u8>,
    status: Option<i32>,
}

impl Ending {
    /// An empty `chunk` is the end of the output.
    fn filter(&mut self, chunk: &[u8], sink: &mut dyn FnMut(&[u8])) {
        self.held.extend_from_slice(chunk);
        let length = self.mark.len() + 3;
        let found = memchr::memmem::find(&self.held, self.mark.as_bytes()).filter(|at| at + length <= self.held.len());
        if let Some(at) = found {
            let word: Vec<u8> = self.held.drain(at..at + length).skip(self.mark.len()).collect();
            self.status = String::from_utf8_lossy(&word).parse().ok();
        }
        let near_end = self.held.len().saturating_sub(length);
        let start = memchr::memrchr(0, &self.held[near_end..]).filter(|_| found.is_none() && !chunk.is_empty());
        let free = start.map_or(self.held.len(), |at| near_end + at);
        sink(&self.held[..free]);
        self.held.drain(..free);
    }
}
