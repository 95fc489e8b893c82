//! `pi.text`.

use std::{fmt::Write, path::Path};

use anyhow::{Context, Result, anyhow, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use globset::{GlobBuilder, GlobSet};
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::{
    Area,
    args::{Arg, Bytes, Data, Options},
    html,
};
use crate::{
    chat::{Content, Message, Object, ToolOutput, text_of},
    context::sources,
    script::{Cx, Value},
    tools::{MAX_BYTES, MAX_LINES},
};

pub const AREA: Area = Area {
    title: "Text",
    doc: "",
    functions: functions! {
        /// The lines, without their endings. A last newline starts no further line.
        "text.lines"("text": "string") -> "string[]" = now, |_, text: String| Ok(json!(Vec::from_iter(text.lines())));
        /// The pieces between the occurrences of plain text.
        "text.split"("text": "string", "separator": "string") -> "string[]" = now, split;
        /// Without white space at either end.
        "text.trim"("text": "string") -> "string" = now, |_, text: String| Ok(text.trim().to_owned());
        /// The cells that one line takes in a terminal.
        "text.width"("text": "string") -> "integer" = now, |_, text: String| Ok(json!(text.width()));
        /// One line of at most so many cells. Line breaks become spaces, and `…` marks a cut.
        "text.fit"("text": "string", "columns": "number") -> "string" = now, fit;
        /// Cuts text to a size fit for a tool's result, at a line's end if it can, and then adds a note that says so.
        "text.truncate"("text": "string", "limits?": "pi.Limits") -> "string" = now, truncate;
        /// Whether a path matches a glob, or one of several. `*` stays within a folder, and `**` does not.
        "text.glob"("glob": "string|string[]", "path": "string", "options?": "{ ignore_case?: boolean }") -> "boolean"
            = now, glob;
        /// Quotes words for a POSIX shell, and joins them with spaces.
        "text.quote"("words": "string|string[]") -> "string"
            = now, |_, words: Vec<String>| Ok(shell_words::join(words));
        /// Splits at spaces as a shell does, heeding quotes. Nothing is expanded.
        "text.words"("text": "string") -> "string[]" = now, |_, text: String| Ok(shell_words::split(&text)?);
        /// A unified diff, which is empty if the texts are equal.
        "text.diff"("old": "string", "changed": "string") -> "string" = now, diff;
        /// The YAML between `---` lines at the top of a Markdown file, and the text after it.
        "text.front_matter"("text": "string") -> "{ data: table<string, any>, body: string }" = now, front_matter;
        /// The text of a message, a tool's output or a list of blocks, without thinking, calls or images.
        "text.of"("what": "any") -> "string" = now, of;
        /// Messages as plain text for a model to read. `max_result` cuts each tool result to that many characters.
        "text.transcript"("messages": "pi.Message[]", "options?": "{ max_result?: integer }") -> "string"
            = now, transcript;
        /// A page as readable Markdown, without scripts, styles, navigation and what comes before its `main`. Links are
        /// resolved against `url`.
        "text.from_html"("html": "string", "url?": "string") -> "{ text: string, title?: string }"
            = now, html::readable;
        /// A page's tags and text in order, with entities decoded.
        "text.html_tokens"("html": "string") -> "pi.HtmlToken[]" = now, html::tokens;
        /// Encodes as Base64.
        "text.to_base64"("bytes": "string") -> "string" = now, |_, bytes: Bytes| Ok(STANDARD.encode(bytes.0));
        /// Decodes Base64, passing over white space.
        "text.from_base64"("text": "string") -> "string" = now, from_base64;
        /// The SHA-256 hash, in hexadecimal.
        "text.sha256"("bytes": "string") -> "string" = now, |_, bytes: Bytes| Ok(sha256(&bytes.0));
    },
    types: types! {
        Record "pi.Limits" {
            "lines?": "integer" => "2,000 by default.",
            "bytes?": "integer" => "51,200 by default.",
            "keep?": r#""head"|"tail""# => "The head by default.",
        };
        Open "pi.HtmlToken" {
            "type": r#""open"|"close"|"text""#,
            "name": "string" => "A tag's, in lower case.",
            "attributes": "table<string, string>" => "An opening tag's.",
            "text": "string",
        };
    },
};

fn split(_: &Cx, text: String, separator: String) -> Result<Json> {
    ensure!(!separator.is_empty(), "the separator is empty");
    Ok(text.split(separator.as_str()).collect())
}

fn fit(_: &Cx, text: String, columns: f64) -> Result<String> {
    let (line, columns) = (text.replace("\r\n", " ").replace(['\n', '\t'], " "), columns as usize);
    if line.width() <= columns {
        return Ok(line);
    }
    let Some(mut room) = columns.checked_sub(1) else { return Ok(String::new()) };
    let fits = |grapheme: &&str| room.checked_sub(grapheme.width()).map(|left| room = left).is_some();
    Ok(line.graphemes(true).take_while(fits).chain(["…"]).collect())
}

fn truncate(_: &Cx, text: String, mut limits: Options) -> Result<String> {
    let (lines, bytes) = (limits.or("lines", MAX_LINES)?, limits.or("bytes", MAX_BYTES)?);
    let keeps_tail = limits.take::<Option<String>>("keep")?.as_deref() == Some("tail");
    let mut sizes: Vec<_> = text.split_inclusive('\n').map(str::len).collect();
    if sizes.len() <= lines && text.len() <= bytes {
        return Ok(text);
    }
    if keeps_tail {
        sizes.reverse();
    }
    let totals = sizes.iter().take(lines).scan(0, |total, size| Some(*total + size).inspect(|sum| *total = *sum));
    // One line that is too long by itself is cut within.
    let size = totals.take_while(|total| *total <= bytes).last().unwrap_or(if lines == 0 { 0 } else { bytes });
    let note = |side, kept: &str| {
        let (shown, all) = (kept.lines().count(), sizes.len());
        format!("[Showing the {side} {shown} of {all} lines, {} of {} bytes]", kept.len(), text.len())
    };
    Ok(if keeps_tail {
        let kept = &text[text.ceil_char_boundary(text.len() - size)..];
        format!("{}\n\n{kept}", note("last", kept))
    } else {
        let kept = &text[..text.floor_char_boundary(size)];
        format!("{}\n\n{}", kept.trim_end_matches('\n'), note("first", kept))
    })
}

pub fn globs(patterns: &[String], ignore_case: bool) -> Result<GlobSet> {
    let glob =
        |pattern: &String| GlobBuilder::new(pattern).literal_separator(true).case_insensitive(ignore_case).build();
    Ok(GlobSet::new(patterns.iter().map(glob).collect::<Result<Vec<_>, _>>()?)?)
}

fn glob(_: &Cx, patterns: Vec<String>, path: String, mut options: Options) -> Result<bool> {
    Ok(globs(&patterns, options.or("ignore_case", false)?)?.is_match(path))
}

fn diff(_: &Cx, old: String, new: String) -> Result<String> {
    // Past the time limit the diff is still right, only not the shortest.
    let diff = similar::TextDiff::configure().timeout(std::time::Duration::from_millis(500)).diff_lines(&old, &new);
    Ok(diff.unified_diff().to_string())
}

fn front_matter(_: &Cx, text: String) -> Result<Json> {
    let text = crate::config::with_lf(text);
    let parsed = sources::front_matter::<Object>(Path::new("text"), text.trim_start_matches('\u{feff}'));
    let (data, body) = parsed.map_err(|problem| anyhow!("{problem}"))?;
    Ok(json!({ "data": data, "body": body }))
}

fn of(_: &Cx, what: Value) -> Result<String> {
    Ok(match &what {
        Value::Null => String::new(),
        Value::Map(fields) if fields.contains_key("role") => Data::<Message>::read(what)?.0.text().into(),
        Value::Map(_) => text_of(&Data::<ToolOutput>::read(what)?.0.content).into(),
        Value::List(_) => text_of(&Data::<Vec<Content>>::read(what)?.0).into(),
        _ => String::read(what)?,
    })
}

fn transcript(_: &Cx, Data(messages): Data<Vec<Message>>, mut options: Options) -> Result<String> {
    let (most, mut text) = (options.or("max_result", usize::MAX)?, String::new());
    for message in messages.iter().filter_map(Message::for_model) {
        let said = message.text();
        match message.as_ref() {
            Message::ToolResult(result) => {
                let cut = said.char_indices().nth(most).map_or(said.len(), |(at, _)| at);
                let outcome = if result.is_error { "error" } else { "result" };
                let rest = if cut < said.len() { "\n[the rest is left out]" } else { "" };
                write!(text, "[{} {outcome}]\n{}{rest}\n\n", result.tool_name, &said[..cut])?;
            }
            Message::Assistant(answer) => {
                if !said.is_empty() {
                    write!(text, "[assistant]\n{said}\n\n")?;
                }
                for call in answer.tool_calls() {
                    write!(text, "[assistant calls {}]\n{}\n\n", call.name, call.arguments)?;
                }
            }
            other => {
                let images = "\n[an image]".repeat(other.content().iter().filter_map(Content::as_image).count());
                write!(text, "[user]\n{said}{images}\n\n")?;
            }
        }
    }
    text.truncate(text.trim_end().len());
    Ok(text)
}

fn from_base64(_: &Cx, text: String) -> Result<Value> {
    let bytes = STANDARD.decode(text.replace(char::is_whitespace, "")).context("it is not Base64")?;
    Ok(Value::from_bytes(bytes))
}

pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
