use serde_json::{Value, json};

use crate::support::{terminal::key::*, *};

fn asking(questions: Value) -> Sandbox {
    let s = Sandbox::new();
    s.settings(json!({ "extensions": ["builtin:ask"] }));
    s.model.script([call("ask", json!({ "questions": questions }))]);
    s
}

fn reply(rpc: &mut Rpc, method: &str, value: &str) {
    let dialog = rpc.expect_ui(method);
    rpc.answer(&dialog, json!({ "value": value }));
}

#[test]
fn choices_ticks_and_typed_answers_reach_the_model() {
    let s = asking(json!([
        { "question": "Store?", "options": ["SQLite", "Files"] },
        { "question": "Targets?", "options": ["Linux", "macOS", "BSD"], "multiple": true },
        { "question": "Name?" },
    ]));
    let mut rpc = s.rpc(&[]);
    rpc.ask("prompt", json!({ "message": "go" }));
    for choice in ["Files", "[ ] BSD", "[ ] Linux", "[x] BSD", "Something else…"] {
        reply(&mut rpc, "select", choice);
    }
    reply(&mut rpc, "input", "Haiku");
    reply(&mut rpc, "select", "Done");
    reply(&mut rpc, "input", "kestrel");
    assert_eq!(s.model.request(1).last("tool"), "Store?\n→ Files\nTargets?\n→ Linux; Haiku\nName?\n→ kestrel");
}

#[test]
fn escape_dismisses_the_rest_and_keeps_what_was_answered() {
    let s = asking(
        json!([{ "question": "One?", "options": ["A", "B"] }, { "question": "Two?" }, { "question": "Three?" }]),
    );
    let mut terminal = s.terminal(&[]);
    terminal.submit("go").wait_for("(1/3) One?");
    terminal.press(DOWN).press(ENTER).wait_for("(2/3) Two?");
    terminal.press(ESC).wait_for("→ B");
    assert_eq!(s.model.request(1).last("tool"), "One?\n→ B\nThe user dismissed the question: Two?");
}

#[test]
fn with_nobody_there_the_model_is_told_to_decide() {
    let s = asking(json!([{ "question": "Store?" }]));
    s.run(&["-p", "go"]).ok();
    assert_has(s.model.last().last("tool"), "Nobody is here");
}

#[test]
fn an_answer_is_typed_straight_in_and_the_pointer_stays_on_what_was_ticked() {
    let s = asking(json!([
        { "question": "One?", "options": ["red", "blue"] },
        { "question": "Two?", "options": ["a", "b", "c"], "multiple": true },
    ]));
    let mut terminal = s.terminal(&[]);
    terminal.submit("go").wait_for("(1/2) One?");
    terminal.submit("green").wait_for("(2/2) Two?");
    terminal.press(DOWN).press(ENTER).wait_for("[x] b");
    terminal.press(DOWN).press(ENTER).wait_for("[x] c");
    terminal.press(DOWN).press(DOWN).press(ENTER);
    assert_eq!(s.model.request(1).last("tool"), "One?\n→ green\nTwo?\n→ b; c");
}
