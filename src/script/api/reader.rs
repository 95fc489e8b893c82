//! The methods through which a script reads a process's output or a response's body, as it arrives.

use std::{io, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use bytes::{Bytes, BytesMut};
use futures_util::{
    StreamExt, TryStreamExt,
    future::BoxFuture,
    stream::{self, BoxStream},
};
use tokio::sync::Mutex;

use super::args::Args;
use crate::script::{Native, Value};

/// The most that is held for one line, file or output.
pub const MAX_BYTES: usize = 64 << 20;

pub type Chunks = BoxStream<'static, io::Result<Bytes>>;

/// Each of its reads is cancel-safe, so a timeout loses nothing.
pub struct Reader {
    chunks: Chunks,
    held: BytesMut,
    /// How much of `held` is known to have no newline.
    searched: usize,
}

/// A method's body: one read.
pub type Read<T> = for<'a> fn(&'a mut T) -> BoxFuture<'a, Result<Value>>;

/// A method that takes a timeout, which is `usual` if left out.
pub fn method<T: Send + 'static>(source: &Arc<Mutex<T>>, usual: Option<Duration>, read: Read<T>) -> Value {
    let source = source.clone();
    Value::Native(Native::waits(move |_, values| {
        let source = source.clone();
        async move {
            let limit = Args::of(values).take::<Option<Duration>>("timeout")?.or(usual);
            within(limit, async { read(&mut *source.lock().await).await }).await
        }
    }))
}

pub async fn within<T>(limit: Option<Duration>, work: impl Future<Output = Result<T>>) -> Result<T> {
    let Some(limit) = limit else { return work.await };
    tokio::time::timeout(limit, work).await.ok().with_context(|| format!("timed out after {} ms", limit.as_millis()))?
}

impl Reader {
    pub fn of(chunks: Chunks) -> Self {
        Self { chunks: chunks.fuse().boxed(), held: BytesMut::new(), searched: 0 }
    }

    /// Whether more came.
    async fn fill(&mut self) -> Result<bool> {
        ensure!(self.held.len() <= MAX_BYTES, "more than {} MiB arrived in one piece", MAX_BYTES >> 20);
        let chunk = self.chunks.try_next().await?;
        Ok(chunk.inspect(|chunk| self.held.extend_from_slice(chunk)).is_some())
    }

    fn take(&mut self, count: usize) -> Vec<u8> {
        self.searched = 0;
        self.held.split_to(count).into()
    }

    /// What has arrived, short of a character that is not yet whole; null at the end.
    pub async fn some(&mut self) -> Result<Value> {
        loop {
            let whole = match str::from_utf8(&self.held) {
                Err(error) if error.error_len().is_none() => error.valid_up_to(),
                _ => self.held.len(),
            };
            if whole > 0 {
                return Ok(Value::from_bytes(self.take(whole)));
            } else if !self.fill().await? {
                return Ok((!self.held.is_empty()).then(|| Value::Bytes(self.take(self.held.len()))).into());
            }
        }
    }

    /// The next line without its ending; null at the end.
    pub async fn line(&mut self) -> Result<Value> {
        let length = loop {
            if let Some(at) = memchr::memchr(b'\n', &self.held[self.searched..]) {
                break self.searched + at + 1;
            }
            self.searched = self.held.len();
            if !self.fill().await? {
                break self.held.len();
            }
        };
        let mut line = self.take(length);
        line.pop_if(|last| *last == b'\n');
        line.pop_if(|last| *last == b'\r');
        Ok((length > 0).then(|| Value::from_bytes(line)).into())
    }

    /// Up to `most` bytes of the rest, and whether there was more.
    pub async fn all(&mut self, most: usize) -> Result<(Vec<u8>, bool)> {
        while self.held.len() <= most && self.fill().await? {}
        Ok((self.take(self.held.len().min(most)), !self.held.is_empty()))
    }

    /// All that has not been read, which leaves this at its end.
    pub fn rest(&mut self) -> Chunks {
        let Self { chunks, held, .. } = std::mem::replace(self, Self::of(stream::empty().boxed()));
        stream::iter([Ok(held.freeze())]).chain(chunks).boxed()
    }
}
