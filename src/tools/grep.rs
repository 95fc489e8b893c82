//! `grep`: lines by regular expression, on ripgrep's engine.

use std::{io, mem, path::Path, sync::Arc};

use anyhow::{Context, Result};
use grep_matcher::{LineTerminator, Matcher};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkContextKind, SinkMatch};
use regex_syntax::hir::literal::{ExtractKind, Extractor};
use serde::Deserialize;
use serde_json::json;

use super::{
    Call, file_tool,
    limits::{MAX_BYTES, MAX_FILE_MB, MAX_LINES},
    machine::Scan,
    search::{First, Glob, Listing, shown},
};
use crate::{chat::ToolOutput, config::Config, registry::ToolDef};

/// Of a longer line, this many bytes around the match are shown.
const MAX_LINE: usize = 500;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Arguments {
    pattern: String,
    path: Option<String>,
    glob: Option<String>,
    #[serde(default)]
    ignore_case: bool,
    #[serde(default)]
    literal: bool,
    #[serde(default)]
    context: usize,
    limit: Option<usize>,
}

pub fn tool(config: &Arc<Config>) -> ToolDef {
    let parameters = json!({
        "type": "object",
        "properties": {
            "pattern": { "type": "string", "description": "A regular expression, as for ripgrep" },
            "path": { "type": "string", "description": "File or folder; default: the working folder" },
            "glob": { "type": "string", "description": "Only such files, as *.rs; a leading ! excludes" },
            "ignoreCase": { "type": "boolean" },
            "literal": { "type": "boolean", "description": "The pattern is plain text" },
            "context": { "type": "integer", "description": "Lines to show around each match" },
            "limit": { "type": "integer", "description": "Most matches; default 100" },
        },
        "required": ["pattern"],
    });
    let description = "Search the lines of text files. Gives path:line: text. Respects .gitignore.";
    file_tool(config, "grep", description, parameters, grep)
}

fn grep(arguments: Arguments, call: &Call) -> Result<ToolOutput> {
    let path = arguments.path.as_deref().unwrap_or(".");
    let root = call.resolve(path);
    let pattern = if arguments.literal { regex::escape(&arguments.pattern) } else { arguments.pattern.clone() };
    let matcher = RegexMatcherBuilder::new()
        .case_insensitive(arguments.ignore_case)
        .multi_line(true)
        .crlf(true)
        .build(&pattern)
        .context("Bad pattern. It must match within one line; for plain text, set literal")?;
    let glob = arguments.glob.as_deref().unwrap_or_default();
    let (glob, excludes) = glob.strip_prefix('!').map_or((glob, false), |glob| (glob, true));
    let glob = (!glob.is_empty()).then(|| Glob::new(glob, &root, false)).transpose()?;

    let listing = Listing::new("matches", "matchLimitReached", arguments.limit, 100);
    let (first, wanted) = (&First::new(listing.wanted()), listing.wanted());
    let scan = Scan {
        wants: &|path, is_folder| {
            let passes = |glob: &Glob| if excludes { !glob.matches(path) } else { is_folder || glob.matches(path) };
            first.has_room_for(path) && glob.as_ref().is_none_or(passes)
        },
        clues: &|| clues(&pattern, arguments.ignore_case),
        reader: &|| {
            let (mut searcher, matcher) = (searcher(arguments.context), matcher.clone());
            Box::new(move |path, content| {
                let mut found =
                    Found { call, path, matcher: &matcher, wanted, matches: Vec::new(), before: String::new() };
                searcher.search_reader(&matcher, content, &mut found)?;
                if !found.matches.is_empty() {
                    first.add(path, found.matches);
                }
                Ok(())
            })
        },
    };
    let unreadable = call.machine.scan(&root, &scan).with_context(|| format!("Cannot search {path}"))?;
    Ok(listing.show(first.take_results(), "No line matches.", unreadable))
}

fn searcher(context: usize) -> Searcher {
    SearcherBuilder::new()
        .line_terminator(LineTerminator::crlf())
        .binary_detection(BinaryDetection::quit(0))
        .heap_limit(Some((MAX_FILE_MB << 20) as usize))
        .before_context(context.min(MAX_LINES))
        .after_context(context.min(MAX_LINES))
        .build()
}

/// Pieces of text of which every match holds at least one.
fn clues(pattern: &str, ignore_case: bool) -> Option<Vec<String>> {
    let parsed = regex_syntax::ParserBuilder::new().case_insensitive(ignore_case).build().parse(pattern).ok()?;
    let from = |end| {
        let found = Extractor::new().kind(end).extract(&parsed);
        // An end may be cut inside a character, and any part of a clue is a clue.
        let whole =
            |bytes: &[u8]| Some(bytes.utf8_chunks().map(|chunk| chunk.valid()).max_by_key(|it| it.len())?.into());
        found.literals()?.iter().map(|literal| whole(literal.as_bytes())).collect::<Option<Vec<String>>>()
    };
    let shortest = |clues: &Vec<String>| clues.iter().map(String::len).min();
    [ExtractKind::Prefix, ExtractKind::Suffix].into_iter().filter_map(from).max_by_key(shortest)
}

/// The matches in one file, each with the lines around it.
struct Found<'a> {
    call: &'a Call,
    path: &'a Path,
    matcher: &'a RegexMatcher,
    wanted: usize,
    matches: Vec<String>,
    /// The lines that lead up to the next match.
    before: String,
}

impl Found<'_> {
    fn line(&self, mark: char, number: Option<u64>, bytes: &[u8]) -> String {
        let bytes = bytes.strip_suffix(b"\n").unwrap_or(bytes);
        let bytes = bytes.strip_suffix(b"\r").unwrap_or(bytes);
        let at = if bytes.len() > MAX_LINE { self.matcher.find(bytes).ok().flatten() } else { None };
        let start = at.map_or(0, |at| at.start().saturating_sub(MAX_LINE / 5).min(bytes.len() - MAX_LINE));
        let boundary = |from: usize| (from..bytes.len()).take(4).find(|at| bytes[*at] & 0xC0 != 0x80);
        let end = boundary(start + MAX_LINE).unwrap_or(bytes.len().min(start + MAX_LINE + 4));
        let start = if start == 0 { 0 } else { boundary(start).unwrap_or(start) };
        let dots = |is_cut| if is_cut { "…" } else { "" };
        let (path, number) = (shown(self.call, self.path), number.unwrap_or(0));
        let text = String::from_utf8_lossy(&bytes[start..end]);
        format!("{path}{mark}{number}{mark} {}{text}{}", dots(start > 0), dots(end < bytes.len()))
    }
}

impl Sink for Found<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch) -> io::Result<bool> {
        let line = self.line(':', found.line_number(), found.bytes());
        self.matches.push(mem::take(&mut self.before) + line.as_str());
        Ok(self.matches.len() < self.wanted)
    }

    fn context(&mut self, _: &Searcher, near: &SinkContext) -> io::Result<bool> {
        let line = self.line('-', near.line_number(), near.bytes());
        match self.matches.last_mut() {
            Some(last) if *near.kind() == SinkContextKind::After => last.extend(["\n", &line]),
            _ if self.before.len() < MAX_BYTES => self.before.extend([&line, "\n"]),
            _ => {}
        }
        Ok(true)
    }

    fn binary_data(&mut self, _: &Searcher, _: u64) -> io::Result<bool> {
        self.matches.clear();
        Ok(false)
    }
}
