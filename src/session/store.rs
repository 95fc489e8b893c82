//! The bytes that indexed entries point into.

use std::{
    collections::HashSet,
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;

use super::{Header, header::VERSION, json, legacy};

/// Small enough to stay in the processor's cache while it is searched.
const READ_SIZE: usize = 128 << 10;
/// A header is a few hundred bytes; this keeps a large file of another kind from being read whole.
const HEADER_LIMIT: u64 = 1 << 20;

pub(super) struct Store {
    pub path: PathBuf,
    bytes: Bytes,
    damage: Mutex<Damage>,
}

enum Bytes {
    File(File),
    /// The file in today's format, when it is stored in another.
    Converted(Vec<u8>),
}

/// Line numbers.
#[derive(Default)]
struct Damage {
    known: HashSet<u32>,
    untold: Vec<u32>,
}

/// Where a line is.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub offset: u64,
    pub len: usize,
    /// From 1.
    pub number: u32,
}

impl Store {
    pub fn open(path: &Path) -> Result<(Header, Self)> {
        let open = || {
            // Opening a pipe would wait for a writer.
            ensure!(path.metadata()?.is_file(), "it is not a file");
            let mut file = File::open(path)?;
            let mut start = [0; 3];
            let filled = file.read_at(&mut start, 0)?;
            let marked = encoding_rs::Encoding::for_bom(&start[..filled]).is_some();
            if !marked {
                let header = read_header(BufReader::with_capacity(1024, &file))?;
                if header.version >= VERSION {
                    return Ok((header, Bytes::File(file)));
                }
            }
            let mut stored = Vec::new();
            file.rewind()?;
            file.read_to_end(&mut stored)?;
            let text = encoding_rs::UTF_8.decode(&stored).0;
            let mut header = read_header(text.as_bytes())?;
            let converted = legacy::upgrade(&mut header, &text);
            Ok((header, Bytes::Converted(converted)))
        };
        let (header, bytes) = open().with_context(|| format!("cannot open the session {}", path.display()))?;
        Ok((header, Self { path: path.into(), bytes, damage: Mutex::default() }))
    }

    /// What must replace the file before an entry can be added to it.
    pub fn converted(&self) -> Option<&[u8]> {
        match &self.bytes {
            Bytes::File(_) => None,
            Bytes::Converted(bytes) => Some(bytes),
        }
    }

    /// Visits each line, without its newline, and returns how many bytes there were.
    pub fn scan(&self, visit: impl FnMut(Place, &[u8])) -> io::Result<u64> {
        match &self.bytes {
            Bytes::File(file) => {
                let mut reader = BufReader::with_capacity(READ_SIZE, file);
                reader.rewind()?;
                each_line(reader, visit)
            }
            Bytes::Converted(bytes) => each_line(&bytes[..], visit),
        }
    }

    /// Empty when the line is gone, so that it fails to parse as any damaged line does.
    pub fn line(&self, place: Place) -> Vec<u8> {
        match &self.bytes {
            Bytes::File(file) => {
                let mut line = vec![0; place.len];
                file.read_exact_at(&mut line, place.offset).map(|()| line).unwrap_or_default()
            }
            Bytes::Converted(bytes) => bytes[place.offset as usize..][..place.len].to_vec(),
        }
    }

    pub fn note_damage(&self, number: u32) {
        let mut damage = self.damage.lock();
        if damage.known.insert(number) {
            damage.untold.push(number);
        }
    }

    /// Names the lines that were found damaged since the last call.
    pub fn take_notice(&self) -> Option<String> {
        let mut numbers = std::mem::take(&mut self.damage.lock().untold);
        numbers.sort_unstable();
        let (first, others) = numbers.split_first()?;
        let lines = match others {
            [] => format!("line {first} is"),
            [second] => format!("lines {first} and {second} are"),
            _ => format!("line {first} and {} more are", others.len()),
        };
        Some(format!("{}: {lines} damaged and passed over; the rest of the session is kept.", self.path.display()))
    }
}

fn read_header(reader: impl BufRead) -> Result<Header> {
    let mut lines = reader.take(HEADER_LIMIT).split(b'\n');
    let first = lines.find(|line| !line.as_ref().is_ok_and(|line| line.trim_ascii().is_empty()));
    json::parse(&first.context("it is empty")??).ok().context("its first line is not a session header")
}

fn each_line(mut reader: impl BufRead, mut visit: impl FnMut(Place, &[u8])) -> io::Result<u64> {
    let (mut offset, mut number) = (0, 0);
    let mut emit = |line: &[u8]| {
        number += 1;
        visit(Place { offset, len: line.len(), number }, line);
        offset += line.len() as u64 + 1;
    };
    // Only a line that spans two reads is copied.
    let mut carried = Vec::new();
    let mut total = 0;
    loop {
        let chunk = reader.fill_buf()?;
        if chunk.is_empty() {
            emit(&carried);
            return Ok(total);
        }
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', chunk) {
            if carried.is_empty() {
                emit(&chunk[start..end]);
            } else {
                carried.extend_from_slice(&chunk[..end]);
                emit(&carried);
                carried.clear();
            }
            start = end + 1;
        }
        carried.extend_from_slice(&chunk[start..]);
        let taken = chunk.len();
        reader.consume(taken);
        total += taken as u64;
    }
}
