//! The thread that reads the keyboard. It sleeps in `poll`, so that it can be stopped without taking a key that was
//! meant for another program.

use std::{
    io::{self, PipeReader, PipeWriter},
    thread::{self, JoinHandle},
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    io::Errno,
};
use tokio::sync::mpsc::UnboundedSender;

use super::{Input, decode::Decoder};

/// Sends each input, and `None` once the terminal has gone. Dropping it stops the thread.
pub struct Reader(Option<(PipeWriter, JoinHandle<()>)>);

impl Reader {
    pub fn start(inputs: UnboundedSender<Option<Input>>) -> io::Result<Self> {
        let (stopped, stop) = io::pipe()?;
        let thread = thread::Builder::new().name("keyboard".into()).spawn(move || {
            if read(&stopped, |input| drop(inputs.send(Some(input)))).is_err() {
                _ = inputs.send(None);
            }
        })?;
        Ok(Self(Some((stop, thread))))
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}

fn read(stopped: &PipeReader, send: impl Fn(Input)) -> Result<(), Errno> {
    let (stdin, mut decoder, mut bytes) = (io::stdin(), Decoder::default(), [0; 4096]);
    loop {
        let mut ready = [PollFd::new(stopped, PollFlags::IN), PollFd::new(&stdin, PollFlags::IN)];
        let patience = decoder.patience().and_then(|wait| wait.try_into().ok());
        let inputs = match poll(&mut ready, patience.as_ref()) {
            Ok(0) => Ok(decoder.give_up()),
            Ok(_) if !ready[0].revents().is_empty() => return Ok(()),
            Ok(_) => match rustix::io::read(&stdin, &mut bytes) {
                Ok(0) => Err(Errno::IO),
                read => read.map(|length| decoder.feed(&bytes[..length])),
            },
            Err(error) => Err(error),
        };
        match inputs {
            Err(Errno::INTR | Errno::AGAIN) => {}
            inputs => inputs?.into_iter().for_each(&send),
        }
    }
}
