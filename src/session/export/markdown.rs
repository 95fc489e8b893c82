//! The active branch as Markdown, for GitHub and its like.

use pulldown_cmark::{BrokenLink, CodeBlockKind, Event, Parser, Tag};

use super::{
    markup::{EXTENSIONS, Text, visible},
    steps::{self, Step, facts, steps, title},
};
use crate::{
    chat::{Content, Message, ToolCall, ToolResult, text_of},
    session::{Snapshot, outline::subject},
};

/// How many lines of a tool's output are kept; the page and the JSONL have all of it.
const OUTPUT_LINES: usize = 100;

pub fn markdown(snapshot: &Snapshot) -> String {
    let branch = snapshot.branch();
    let facts: Vec<_> =
        facts(snapshot, &branch).iter().map(|(name, value)| format!("**{name}** {}", literal(value))).collect();
    let mut parts = vec![format!("# {}", literal(&title(snapshot))), facts.join(" · ")];
    let mut speaker = "";
    for step in steps(snapshot, &branch) {
        let Some(message) = step.message.as_deref() else { continue };
        let now = match message {
            Message::User(_) | Message::BashExecution(_) => "User",
            Message::Assistant(_) => "Assistant",
            _ => speaker,
        };
        if std::mem::replace(&mut speaker, now) != now {
            parts.push(format!("## {now}"));
        }
        let label = snapshot.labels.get(snapshot.entries[step.at].id());
        parts.extend(label.map(|label| format!("*Bookmark: {}*", literal(&label.text))));
        parts.extend(blocks(message, &step));
    }
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n") + "\n"
}

fn blocks(message: &Message, step: &Step) -> Vec<String> {
    let block = |block: &Content| match block {
        Content::Text { text, .. } => contained(text),
        Content::Thinking { thinking, redacted: false, .. } if !thinking.trim().is_empty() => {
            folded("Thinking", &contained(thinking))
        }
        Content::ToolCall(called) => call(called, step.result(called).map(|(_, result)| result)),
        Content::Image(_) => "*(an image)*".into(),
        _ => String::new(),
    };
    match message {
        Message::User(user) => user.content.iter().map(block).collect(),
        Message::Assistant(answer) => {
            let error = answer.failed().then(|| answer.error_message.as_deref().unwrap_or("Aborted"));
            answer.content.iter().map(block).chain(error.map(|error| format!("*{}*", literal(error)))).collect()
        }
        Message::ToolResult(result) => vec![folded(&tagged(&result.tool_name), &output(&message.text(), ""))],
        Message::BashExecution(_) => vec![output(&message.text(), "console")],
        Message::Custom(custom) => {
            vec![folded(&format!("From a script: {}", tagged(&custom.custom_type)), &contained(&message.text()))]
        }
        Message::CompactionSummary(past) => {
            vec![folded("Summary of the conversation so far", &contained(&past.summary))]
        }
        Message::BranchSummary(left) => vec![folded("Summary of another branch", &contained(&left.summary))],
        Message::System(_) | Message::Unknown => Vec::new(),
    }
}

fn call(call: &ToolCall, result: Option<&ToolResult>) -> String {
    let failed = if result.is_some_and(|result| result.is_error) { " (failed)" } else { "" };
    let summary = format!("<b>{}</b> <code>{}</code>{failed}", tagged(&call.name), tagged(&subject(call)));
    let input = steps::input(call, result).map(|(text, language)| fenced(&text, language));
    let output = result.map(|result| match steps::patch(result) {
        Some(patch) => fenced(&patch, "diff"),
        None => output(&text_of(&result.content), steps::output_language(call, result)),
    });
    folded(&summary, &input.into_iter().chain(output).collect::<Vec<_>>().join("\n\n"))
}

/// `summary` is HTML on one line.
fn folded(summary: &str, body: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{body}\n\n</details>")
}

/// Text for a line of HTML, which a blank line would end.
fn tagged(text: &str) -> String {
    Text(&text.replace('\n', " ")).to_string()
}

fn output(text: &str, language: &str) -> String {
    let kept: String = text.split_inclusive('\n').take(OUTPUT_LINES).collect();
    match text.lines().count().saturating_sub(OUTPUT_LINES) {
        0 => fenced(&kept, language),
        left => format!("{}\n\n*{left} more lines*", fenced(&kept, language)),
    }
}

/// `language` is a tag or a file's path.
fn fenced(code: &str, language: &str) -> String {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    let tag = language.rsplit(['.', '/']).next().filter(|tag| tag.chars().all(char::is_alphanumeric));
    format!("{fence}{}\n{}\n{fence}", tag.unwrap_or_default(), visible(code.trim_end()))
}

/// Text on one line, in which nothing is markup.
fn literal(text: &str) -> String {
    escaped(&visible(text).split_whitespace().collect::<Vec<_>>().join(" "))
}

fn escaped(text: &str) -> String {
    text.chars().flat_map(|c| "\\`*_[]<&~#|".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

/// Someone's Markdown, made unable to load an image, to use HTML, or to swallow what follows it.
fn contained(text: &str) -> String {
    // If the text leaves a fence open, this last paragraph ends up inside it.
    const END: &str = "\n\n.";
    let text = visible(text.trim_end()) + END;
    let end = text.len() - END.len();
    // Another message may define what this one refers to.
    let defined = |link: BrokenLink<'_>| Some(("".into(), link.reference.to_string().into()));
    let (mut safe, mut done, mut closing) = (String::new(), 0, String::new());
    for (event, range) in Parser::new_with_broken_link_callback(&text, EXTENSIONS, Some(defined)).into_offset_iter() {
        let range = range.start.min(end)..range.end;
        match event {
            Event::Html(_) | Event::InlineHtml(_) if range.start >= done => {
                safe += &text[done..range.start];
                done = range.end.min(end);
                safe += &*escaped(&text[range.start..done]);
            }
            Event::Start(Tag::Image { .. }) if range.start >= done => {
                safe += &text[done..range.start];
                safe += "\\!";
                done = range.start + "!".len();
            }
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) if range.end == text.len() => {
                let opening = text[range].trim_start();
                closing = format!("\n{}", opening.chars().take_while(|&c| opening.starts_with(c)).collect::<String>());
            }
            _ => {}
        }
    }
    safe + &text[done..end] + &*closing
}
