use serde_json::{Value, json};

use crate::support::*;

fn remembering(notes: &[(&str, bool)]) -> Sandbox {
    let s = Sandbox::new();
    s.settings(json!({ "extensions": ["builtin:memory"] }));
    let save = |(text, global): &(&str, bool)| ("memory", json!({ "action": "save", "text": text, "global": global }));
    s.model.script([calls(notes.iter().map(save))]);
    s.run(&["-p", "remember"]).ok();
    s
}

/// All that was sent as the user's, in a run with these arguments.
fn sent(s: &Sandbox, arguments: &[&str]) -> String {
    s.run(&[&["-p"], arguments].concat()).ok();
    s.model.last().texts("user").join("|")
}

fn result(s: &Sandbox, arguments: Value) -> String {
    s.model.script([call("memory", arguments)]);
    s.run(&["-p", "go"]).ok();
    s.model.last().last("tool")
}

#[test]
fn a_note_returns_when_it_is_relevant_and_only_once() {
    let s = remembering(&[("Deploys go through the staging host", false), ("数据库迁移要先备份", false)]);
    assert_eq!(sent(&s, &["what is the time"]), "what is the time");
    assert_has(sent(&s, &["is “staging”\u{a0}up"]), "staging host");
    assert_has(sent(&s, &["怎么做数据库迁移"]), "先备份");
    assert_eq!(
        sent(&s, &["Deploying now"]),
        "Deploying now|Notes from earlier sessions:\n- Deploys go through the staging host"
    );
    assert_eq!(sent(&s, &["-c", "deploy again"]).matches("staging host").count(), 1);
}

#[test]
fn only_global_notes_reach_another_project() {
    let mut s = remembering(&[("Commits here need a ticket", false), ("Commits are in English", true)]);
    s.project = s.home.clone();
    let sent = sent(&s, &["commit this"]);
    assert_has(&sent, "English");
    assert_lacks(&sent, "ticket");
}

#[test]
fn of_many_notes_the_best_few_return() {
    let mut notes: Vec<_> = (0..60).map(|number| format!("Server number {number} is in the cellar")).collect();
    notes[7] = "The server called zebra is slow".into();
    let s = remembering(&notes.iter().map(|note| (note.as_str(), false)).collect::<Vec<_>>());
    let sent = sent(&s, &["restart the zebra server"]);
    assert_has(&sent, "sessions:\n- The server called zebra");
    assert!(sent.len() < 600, "{sent}");
}

#[test]
fn notes_are_saved_once_and_forgotten_only_when_there_is_no_doubt() {
    let s = remembering(&[("Port 80 is taken", false), ("Port 80 is taken", false), ("Port 90 is free", false)]);
    assert_eq!(result(&s, json!({ "action": "search", "text": "ports" })), "- Port 90 is free\n- Port 80 is taken");
    assert_has(result(&s, json!({ "action": "forget", "text": "Port" })), "2 notes");
    assert_has(result(&s, json!({ "action": "save", "text": "long ".repeat(99) })), "at most 300");
    result(&s, json!({ "action": "forget", "text": "Port 80" }));
    assert_eq!(result(&s, json!({ "action": "search", "text": "ports" })), "- Port 90 is free");
}

#[test]
fn the_user_can_edit_the_notes() {
    let s = remembering(&[("Tests need redis", false)]);
    let mut rpc = s.rpc(&[]);
    rpc.send(json!({ "type": "prompt", "message": "/memory" }));
    let dialog = rpc.expect_ui("editor");
    assert_eq!(dialog["prefill"], "- Tests need redis\n");
    rpc.answer(&dialog, json!({ "value": "# Mine\r\n* Tests need postgres" }));
    rpc.expect_ui("notify");
    assert_eq!(sent(&s, &["run the tests"]), "run the tests|Notes from earlier sessions:\n- Tests need postgres");
}

#[test]
fn every_note_that_is_saved_can_return() {
    let s = remembering(&[("# 12 is a flaky test", false)]);
    assert_has(sent(&s, &["flaky again"]), "- # 12 is a flaky test");
    assert_has(result(&s, json!({ "action": "save", "text": "备份".repeat(150) })), "shorten it");
}
