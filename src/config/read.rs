//! Reading the files that users write: text in any encoding with a byte-order mark, JSON with comments, and TOML.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use anyhow::Result;
use rustix::fs::{Mode, OFlags};
use serde_json::Value;

use super::{Problem, bundled};
use crate::chat::Object;

/// Far above any script, prompt or list of models, and small enough to refuse at once.
pub(super) const MAX_BYTES: u64 = 16 << 20;

/// The text of a file on disk or a `builtin:` path, with LF line ends.
pub fn read_text(path: &Path) -> Result<String> {
    Ok(read_required(path)?)
}

/// As [`read_text`], for callers that collect problems.
pub fn read_required(path: &Path) -> Result<String, Problem> {
    read_optional(path)?.ok_or_else(|| Problem::new(path, "no such file"))
}

/// As [`read_required`], but a file that is not there is no problem.
pub fn read_optional(path: &Path) -> Result<Option<String>, Problem> {
    Ok(read_verbatim(path)?.map(with_lf))
}

/// A CR by itself ends a line only in a text that has no LF.
pub fn with_lf(text: String) -> String {
    if text.contains('\r') { text.replace(if text.contains('\n') { "\r\n" } else { "\r" }, "\n") } else { text }
}

/// The text with the line ends that it has.
pub(super) fn read_verbatim(path: &Path) -> Result<Option<String>, Problem> {
    if let Some(text) = bundled::at(path) {
        return Ok(Some(text.into()));
    }
    let bytes = match read_bytes(path) {
        Ok(bytes) => bytes,
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        Err(error) => return Err(Problem::new(path, error)),
    };
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    match text.find('\0').or_else(|| malformed.then(|| text.find(char::REPLACEMENT_CHARACTER))?) {
        Some(at) => Err(Problem::new(path, "this is not UTF-8 text; save the file as UTF-8").at(line_at(&text, at))),
        None => Ok(Some(text.into_owned())),
    }
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    // Without NONBLOCK, opening a FIFO would wait for a writer.
    let file = File::from(rustix::fs::open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?);
    let about = file.metadata()?;
    if about.is_dir() {
        return Err(io::Error::other("this is a folder, not a file"));
    } else if !about.is_file() {
        return Err(io::Error::other("this is not a regular file"));
    } else if about.len() > MAX_BYTES {
        return Err(io::Error::other(format!("the file is larger than the limit of {} MiB", MAX_BYTES >> 20)));
    }
    let mut bytes = Vec::with_capacity(about.len() as usize + 1);
    file.take(MAX_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The line, counted from 1, that holds the byte at `offset`.
pub(super) fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

/// The object in a `.toml` file, or in any other as JSON with comments. An empty file holds an empty object.
pub fn read_document(path: &Path) -> Result<Value, Problem> {
    parse(path, &read_required(path)?).map(Value::Object)
}

/// The object in a file that need not exist.
pub(super) fn read_object(path: &Path) -> Result<Object, Problem> {
    read_optional(path)?.map_or_else(|| Ok(Object::new()), |text| parse(path, &text))
}

pub(super) fn parse(path: &Path, text: &str) -> Result<Object, Problem> {
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
        return toml::from_str(text).map_err(|error| {
            Problem::new(path, error.message().trim_end()).at(error.span().map(|span| line_at(text, span.start)))
        });
    }
    let options = jsonc_parser::ParseOptions { allow_missing_commas: false, ..Default::default() };
    match jsonc_parser::parse_to_serde_value(text, &options) {
        Ok(Value::Object(object)) => Ok(object),
        Ok(Value::Null) => Ok(Object::new()),
        Ok(_) => Err(Problem::new(path, "expected an object: { ... }").at(1)),
        Err(error) => Err(Problem::new(path, error.kind()).at(error.line_display())),
    }
}

/// `NAME.toml` laid over `NAME.json`, as an object. Either may be missing.
pub fn read_pair(dir: &Path, name: &str) -> (Value, Vec<Problem>) {
    let (mut merged, mut problems) = (Object::new(), Vec::new());
    for extension in ["json", "toml"] {
        match read_object(&dir.join(format!("{name}.{extension}"))) {
            Ok(object) => overlay(&mut merged, object),
            Err(problem) => problems.push(problem),
        }
    }
    (merged.into(), problems)
}

/// Objects merge key by key; any other value replaces the one below it.
pub fn overlay(below: &mut Object, above: Object) {
    for (key, value) in above {
        match (below.get_mut(&key), value) {
            (Some(Value::Object(below)), Value::Object(above)) => overlay(below, above),
            (_, value) => drop(below.insert(key, value)),
        }
    }
}
