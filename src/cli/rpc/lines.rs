//! The lines of stdin.

use std::{
    io::{self, BufRead, BufReader, Read},
    thread,
};

use anyhow::{Result, anyhow};
use tokio::sync::mpsc;

use crate::cli::stdio::Stream;

/// Room for a prompt with several large images.
const LINE_LIMIT: u64 = 128 << 20;

/// Each line that is not blank, or why it cannot be used. Only LF ends a line. Little is read ahead.
pub fn read() -> io::Result<mpsc::Receiver<Result<Vec<u8>>>> {
    let mut stdin = BufReader::with_capacity(1 << 16, Stream::of(io::stdin())?);
    let (sender, lines) = mpsc::channel(16);
    thread::Builder::new().name("stdin".into()).spawn(move || -> io::Result<()> {
        loop {
            let mut bytes = Vec::new();
            let line = match stdin.by_ref().take(LINE_LIMIT).read_until(b'\n', &mut bytes)? as u64 {
                0 => return Ok(()),
                LINE_LIMIT if !bytes.ends_with(b"\n") => {
                    stdin.skip_until(b'\n')?;
                    Err(anyhow!("the line is longer than {} MB", LINE_LIMIT >> 20))
                }
                _ if bytes.trim_ascii().is_empty() => continue,
                _ => Ok(bytes),
            };
            sender.blocking_send(line).map_err(|_| io::ErrorKind::BrokenPipe)?;
        }
    })?;
    Ok(lines)
}
