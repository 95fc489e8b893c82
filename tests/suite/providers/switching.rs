//! Changing the model in mid-conversation, between every two models.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::json;

use super::vendor::{ALL, Answer, DEEPSEEK, Item, Target, Vendors};
use super::{PNG, for_each};
use crate::support::{Gate, Reply, Rpc};

fn select(rpc: &mut Rpc, target: Target) {
    rpc.ask("set_model", json!({"provider": target.provider, "modelId": target.model}));
}

/// The conversation without ids and images, a line for each piece.
fn lines(items: &[Item]) -> Vec<String> {
    let line = |item: &Item| match item {
        Item::User(text) if text.starts_with("From read") => None,
        Item::Said(text) if text.starts_with("I ") => None,
        Item::User(text) | Item::Said(text) => text.lines().next().map(String::from),
        Item::Thought(text) => Some(format!("({text})")),
        Item::Call { arguments, .. } => Some(arguments["path"].as_str().unwrap().into()),
        Item::Result { text, .. } => Some(if text.contains("a note") { "the note" } else { "a result" }.into()),
        Item::Image => None,
    };
    items.iter().filter_map(line).collect()
}

fn switch(vendors: &Vendors, rpc: &mut Rpc, from: Target, to: Target) {
    let (gate, pair) = (Gate::default(), format!("from {} to {}", from.key(), to.key()));
    let held = gate.clone();
    let stalls = move |frames: Vec<Vec<u8>>| Reply::raw(frames[..frames.len() - 1].to_vec()).wait(&held);
    let read = |answer: Answer, path: &str| answer.calling("read", json!({"path": path}));
    vendors.script([
        read(read(read(Answer::says("Reading.").thinking("first"), "dot.png"), "missing"), "note.txt"),
        Answer::says("Seen.").thinking("second"),
        read(Answer::says("unfinished").thinking("lost"), "never").delivered(stalls),
        read(Answer::says("").thinking("third"), "note.txt"),
        Answer::says("Read.").thinking("fourth"),
    ]);
    rpc.get("new_session");
    select(rpc, from);
    rpc.ask("prompt", json!({"message": "look", "images": [{"type": "image", "data": PNG, "mimeType": "image/png"}]}));
    rpc.expect("agent_settled");
    let start = rpc.seen.len();
    rpc.ask("prompt", json!({"message": "again"}));
    while !rpc.seen[start..].iter().any(|it| it["assistantMessageEvent"]["type"] == "toolcall_start") {
        rpc.expect("message_update");
    }
    rpc.get("abort");
    rpc.expect("agent_settled");
    gate.open();
    let messages = rpc.get("get_messages");
    let aborted = messages["messages"].as_array().unwrap().iter().rfind(|it| it["role"] == "assistant").unwrap();
    assert_eq!([&aborted["stopReason"], &aborted["content"][1]["text"]], ["aborted", "unfinished"], "{pair}");

    let story = "look,(first),Reading.,dot.png,missing,note.txt,a result,a result,the note,(second),Seen.,again,\
        go on,(third),note.txt,the note,(fourth),Read.,back";
    let expected = |reader: Target, length: usize| {
        let wrote = |line: &str| reader.is(if matches!(line, "(first)" | "(second)") { from } else { to });
        story.split(',').take(length).filter(|line| !line.starts_with('(') || wrote(line)).collect::<Vec<_>>()
    };
    select(rpc, to);
    rpc.prompt("go on");
    let heard = vendors.last();
    assert_eq!(lines(&heard), expected(to, 16), "{pair}");
    let images = heard.iter().filter(|item| **item == Item::Image).count();
    assert_eq!(images, if to.is(DEEPSEEK) { 0 } else { 2 }, "{pair}");

    select(rpc, from);
    rpc.prompt("back");
    assert_eq!(lines(&vendors.last()), expected(from, 19), "{pair} and back");
}

#[test]
fn any_model_carries_on_from_any_other_with_thinking_images_calls_and_an_aborted_turn() {
    for_each(&ALL, |from| {
        let vendors = Vendors::new();
        vendors.sandbox.put("dot.png", STANDARD.decode(PNG).unwrap());
        vendors.sandbox.put("note.txt", "a note");
        let mut rpc = vendors.sandbox.rpc(&["--no-session", "--thinking", "high"]);
        ALL.into_iter().for_each(|to| switch(&vendors, &mut rpc, from, to));
    });
}
