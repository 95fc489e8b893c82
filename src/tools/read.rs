//! `read`: a window of a text file, or an image. Memory follows the window, not the file.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Cursor, Read},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Deserialize;
use serde_json::json;

use super::{
    Call, add_note, bash, file_tool, image,
    limits::{Cut, MAX_BYTES, MAX_LINES, newlines, read_whole},
    machine::{self, Local, Machine},
    resolve_path,
};
use crate::{
    chat::{Content, Image, ToolOutput},
    config::{self, Config},
    registry::ToolDef,
};

/// A NUL within this many bytes marks a file as binary.
const SNIFF: u64 = 8192;
/// How far past the window lines are counted, to tell the model how many there are.
const COUNT_AHEAD: u64 = 1 << 20;

#[derive(Deserialize)]
struct Arguments {
    path: String,
    offset: Option<u64>,
    limit: Option<usize>,
}

pub fn tool(config: &Arc<Config>) -> ToolDef {
    let parameters = json!({
        "type": "object",
        "properties": {
            "path": { "type": "string" },
            "offset": { "type": "integer", "description": "First line, from 1" },
            "limit": { "type": "integer", "description": "Number of lines" },
        },
        "required": ["path"],
    });
    let description =
        "Read a text file or an image. Shows up to 2000 lines or 50KB; page on with offset. Prefer it to cat or sed.";
    file_tool(config, "read", description, parameters, |arguments: Arguments, call| {
        read(&arguments, call).with_context(|| format!("Cannot read {}", arguments.path))
    })
}

fn read(arguments: &Arguments, call: &Call) -> Result<ToolOutput> {
    let local = Local::new(&call.config, &call.job);
    let path = call.resolve(&arguments.path);
    let source: Box<dyn Read> = match arguments.path.strip_prefix("builtin:") {
        Some(name) => Box::new(config::bundled::get(name).context("no bundled file has this name")?.as_bytes()),
        // We told the model of these files, and they are here even when the tools work elsewhere.
        None if bash::is_saved_output(&call.config, &path) => local.open(&path)?,
        None => match call.machine.open(&path) {
            Err(_) if machine::is_elsewhere(&call.job) && is_of_a_skill(&path) => local.open(&path)?,
            opened => opened?,
        },
    };
    match open(source, &call.config)? {
        Opened::Image(image) => {
            let content = vec![Content::text(format!("[{}]", image.mime_type)), Content::Image(image)];
            Ok(ToolOutput { content, ..ToolOutput::default() })
        }
        Opened::Text(text) => {
            let limit = arguments.limit.filter(|limit| *limit > 0).unwrap_or(usize::MAX);
            window(text, arguments.offset.unwrap_or(1).max(1), limit)
        }
    }
}

fn is_of_a_skill(path: &std::path::Path) -> bool {
    path.is_absolute() && path.is_file() && path.ancestors().any(|folder| folder.join("SKILL.md").is_file())
}

/// A file as `@path` puts it in a prompt: all of its text, or the image.
pub fn attach(config: &Config, typed_path: &str) -> Result<Vec<Content>> {
    let path = resolve_path(config, &config.dirs.cwd, typed_path);
    let tagged = |text: &str| Content::text(format!("<file name=\"{}\">\n{text}</file>", path.display()));
    let content = || -> Result<_> {
        Ok(match open(File::open(&path)?, config)? {
            Opened::Image(image) => vec![tagged(""), Content::Image(image)],
            Opened::Text(text) => {
                let text = String::from_utf8_lossy(&read_whole(text)?).into_owned();
                vec![tagged(&if text.ends_with('\n') { text } else { text + "\n" })]
            }
        })
    };
    content().with_context(|| format!("cannot attach {typed_path}"))
}

enum Opened<'a> {
    Image(Image),
    /// Without its byte-order mark, and as UTF-8 if it was UTF-16.
    Text(Box<dyn BufRead + 'a>),
}

fn open<'a>(source: impl Read + 'a, config: &Config) -> Result<Opened<'a>> {
    let (is_image, source) = peek(source, |head| image::format(head).is_some())?;
    if is_image {
        let image = image::load(&read_whole(source)?, config.settings.images.auto_resize)?;
        return image.map(Opened::Image).context("it is not an image");
    }
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    let (is_binary, text) = peek(text, |head| head.contains(&0))?;
    ensure!(!is_binary, "it is a binary file, and not a PNG, JPEG, GIF or WebP image");
    Ok(Opened::Text(Box::new(BufReader::with_capacity(64 * 1024, text))))
}

/// What `judge` says of the first bytes, and all of `source` again.
fn peek<R: Read>(mut source: R, judge: fn(&[u8]) -> bool) -> io::Result<(bool, impl Read + use<R>)> {
    let mut head = Vec::with_capacity(SNIFF as usize);
    source.by_ref().take(SNIFF).read_to_end(&mut head)?;
    Ok((judge(&head), Cursor::new(head).chain(source)))
}

/// Up to `limit` lines from line `first` on, with a note on how to get the rest.
fn window(mut source: impl BufRead, first: u64, limit: usize) -> Result<ToolOutput> {
    let mut last = 0;
    while last + 1 < first && source.skip_until(b'\n')? > 0 {
        last += 1;
    }
    if source.fill_buf()?.is_empty() {
        ensure!(last == 0, "offset {first} is past the last line, which is {last}");
        return Ok(ToolOutput::text("[The file is empty.]"));
    }

    let (mut text, mut line, mut cut) = (String::new(), Vec::new(), None);
    for _ in 0..limit.min(MAX_LINES) {
        if source.by_ref().take(MAX_BYTES as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        let decoded = String::from_utf8_lossy(&line);
        if text.is_empty() && decoded.len() > MAX_BYTES {
            return Ok(part_of_a_line(&decoded, first));
        } else if text.len() + decoded.len() > MAX_BYTES {
            cut = Some(Cut::Bytes);
            break;
        }
        text.push_str(&decoded);
        line.clear();
        last += 1;
    }

    let mut ahead = line;
    let is_all = (source.take(COUNT_AHEAD).read_to_end(&mut ahead)? as u64) < COUNT_AHEAD;
    if ahead.is_empty() {
        return Ok(ToolOutput::text(text));
    }
    let total = is_all.then(|| last + newlines(&ahead) + u64::from(!ahead.ends_with(b"\n")));
    let cut = cut.or((limit > MAX_LINES).then_some(Cut::Lines));
    let details = cut.map(|cut| json!({ "truncation": cut.details(&text, total) })).unwrap_or_default();
    let of = total.map(|total| format!(" of {total}")).unwrap_or_default();
    add_note(&mut text, format!("Lines {first}-{last}{of}. Continue with offset={}.", last + 1));
    Ok(ToolOutput { details, ..ToolOutput::text(text) })
}

fn part_of_a_line(line: &str, number: u64) -> ToolOutput {
    let mut text = line[..line.floor_char_boundary(MAX_BYTES)].to_owned();
    let details = json!({ "truncation": Cut::Bytes.details(&text, None) });
    let next = number + 1;
    add_note(
        &mut text,
        format!("The first 50KB of line {number}. Get the rest with bash, or go on with offset={next}."),
    );
    ToolOutput { details, ..ToolOutput::text(text) }
}
