//! The context assembler: what reaches the model, who is charged for it, edits, and compaction.

mod compaction;
mod edits;
mod inspect;
mod screen;

use serde_json::Value;

use crate::support::{Sandbox, say};

/// The section with this id, of what `pi context --json` or `get_context` gave.
#[track_caller]
fn section<'a>(context: &'a Value, id: &str) -> &'a Value {
    let found = sections(context).find(|section| section["id"] == id);
    found.unwrap_or_else(|| panic!("no section {id} in {context:#}"))
}

/// The first section whose text has `part`.
#[track_caller]
fn section_with<'a>(context: &'a Value, part: &str) -> &'a Value {
    let found = sections(context).find(|section| section["text"].as_str().unwrap().contains(part));
    found.unwrap_or_else(|| panic!("no section has {part:?} in {context:#}"))
}

fn sections(context: &Value) -> impl Iterator<Item = &Value> + Clone {
    context["sections"].as_array().unwrap().iter()
}

/// Adds turns to the latest session. Turn N is "question N" and "answer N", the answer padded to about `tokens`.
fn converse(s: &Sandbox, turns: usize, tokens: usize) {
    s.model.script((1..=turns).map(|turn| say(&format!("answer {turn} {}", "word ".repeat(tokens)))));
    let questions: Vec<_> = (1..=turns).map(|turn| format!("question {turn}")).collect();
    s.run(&["-c", "-p"].into_iter().chain(questions.iter().map(String::as_str)).collect::<Vec<_>>()).ok();
}
