//! The standard streams: stdout for results and records, stderr for people.

use std::{
    borrow::Cow,
    fmt::Display,
    fs::File,
    io::{self, IsTerminal, Read, Write},
    os::fd::AsFd,
    time::Duration,
};

use anyhow::Result;
use rustix::event::{PollFd, PollFlags, poll};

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

/// Prints text and a newline. A terminal gets it without control codes; a pipe or file gets it as it is.
pub fn print(text: &str) -> io::Result<()> {
    Stream::of(io::stdout())?.write_all(format!("{}\n", printable(text)).as_bytes())
}

/// Text as stdout may have it.
pub fn printable(text: &str) -> Cow<'_, str> {
    if io::stdout().is_terminal() { harmless(text).into() } else { text.into() }
}

/// Tells the user something on stderr.
pub fn note(text: impl Display) {
    // With stderr closed there is nobody left to tell.
    _ = io::stderr().write_all(format!("pi: {}\n", harmless(&text.to_string())).as_bytes());
}

fn harmless(text: &str) -> String {
    text.split('\n').map(clean).collect::<Vec<_>>().join("\n")
}
