//! The standard streams: stdout for results and records, stderr for people.

use std::{
    fmt::Display,
    fs::File,
    io::{self, BufWriter, IsTerminal, Read, Write},
    os::fd::AsFd,
    time::Duration,
};

use anyhow::Result;
use rustix::event::{PollFd, PollFlags, poll};
use serde::Serialize;

use crate::tui::text::clean;

/// A standard stream without std's line buffer. It waits even if the parent left it non-blocking, as Node does.
pub struct Stream(File);

impl Stream {
    pub fn of(stream: impl AsFd) -> io::Result<Self> {
        Ok(Self(stream.as_fd().try_clone_to_owned()?.into()))
    }

    /// Whether input or its end arrives in time.
    pub fn speaks_within(&self, limit: Duration) -> Result<bool> {
        Ok(poll(&mut [PollFd::new(&self.0, PollFlags::IN)], Some(&limit.try_into()?))? > 0)
    }

    fn when(&mut self, ready: PollFlags, mut act: impl FnMut(&mut File) -> io::Result<usize>) -> io::Result<usize> {
        loop {
            match act(&mut self.0) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    poll(&mut [PollFd::new(&self.0, ready)], None)?
                }
                done => return done,
            };
        }
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.when(PollFlags::IN, |file| file.read(buffer))
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.when(PollFlags::OUT, |file| file.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub type Output = BufWriter<Stream>;

pub fn stdout() -> io::Result<Output> {
    Ok(BufWriter::with_capacity(1 << 16, Stream::of(io::stdout())?))
}

/// Adds one line of JSON.
pub fn record(output: &mut Output, record: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *output, record)?;
    output.write_all(b"\n")
}

/// Prints text and a newline. A terminal gets it without control codes; a pipe or file gets it as it is.
pub fn print(text: &str) -> io::Result<()> {
    let mut output = stdout()?;
    if io::stdout().is_terminal() {
        writeln!(output, "{}", harmless(text))?;
    } else {
        writeln!(output, "{text}")?;
    }
    output.flush()
}

/// Tells the user something on stderr.
pub fn note(text: impl Display) {
    // With stderr closed there is nobody left to tell.
    _ = io::stderr().write_all(format!("pi: {}\n", harmless(&text.to_string())).as_bytes());
}

fn harmless(text: &str) -> String {
    text.split('\n').map(clean).collect::<Vec<_>>().join("\n")
}
