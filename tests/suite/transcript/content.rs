//! What messages look like.

use serde_json::json;
use vt100::Color;

use super::{answer, cell, open, resume, rows, user, wait_for_colour};
use crate::support::{
    Gate, Reply, Sandbox, assert_has, assert_lacks, call, ending, frame, refuse, say,
    terminal::key::{self, ctrl},
};

const MARKDOWN: &str = "## Plan\n\nUse **care** and [docs](https://example.com/a).\n\n| Name | Size |\n|---|--:|\n\
    | 日本 | 7 |\n\n1. one\n   - inner\n2. two\n\n```rust\nfn main() {}\n```\n\n> the end";

#[test]
fn markdown_that_streams_a_character_at_a_time_ends_as_it_does_when_resumed() {
    let (sandbox, gate) = (Sandbox::new(), Gate::default());
    let characters = MARKDOWN.chars().map(|char| frame(json!({"content": char})));
    sandbox.model.script([Reply::raw(characters).wait(&gate).then(ending("stop"))]);
    let mut terminal = open(&sandbox, &[], 30);
    let expected = "▌ go\n\nPlan\n\nUse care and docs (https://example.com/a).\n\nName │ Size\n─────┼─────\n日本 │    7\n\n\
        1. one\n   ◦ inner\n2. two\n\nrust\n  fn main() {}\n\n│ the end";
    assert_eq!(rows(&terminal.submit("go").wait_for("the end")), expected);
    wait_for_colour(&terminal, "fn main", Color::Idx(5));
    assert!(cell(&terminal, "care").bold());
    gate.open();
    assert_eq!(rows(&terminal.wait_idle("the end")), expected);
    drop(terminal);
    assert_eq!(rows(&open(&sandbox, &["-c"], 30).wait_for("the end")), expected);
}

#[test]
fn thinking_folds_to_one_row_by_key_or_setting() {
    let sandbox = Sandbox::new();
    let deltas = [json!({"reasoning_content": "**First idea**\n\nsecond idea"}), json!({"content": "Answer."})];
    sandbox.model.script([Reply::raw(deltas.map(frame)).then(ending("stop"))]);
    let mut terminal = open(&sandbox, &[], 24);
    assert_has(terminal.submit("go").wait_idle("Answer."), "second idea");
    let folded = terminal.press(ctrl('t')).wait_gone("second idea");
    assert_eq!(rows(&folded), "▌ go\n\n▸ Thinking: First idea · ctrl+t\n\nAnswer.");
    drop(terminal);
    sandbox.settings(json!({"hideThinkingBlock": true}));
    assert_eq!(rows(&open(&sandbox, &["-c"], 24).wait_for("Answer.")), rows(&folded));
}

#[test]
fn summaries_skills_and_files_fold_to_a_label_and_hidden_entries_show_nothing() {
    let sandbox = Sandbox::new();
    let entries = [
        user("<skill name=\"pdf\" location=\"/s/SKILL.md\">\nskill body\n</skill>\n\nread it"),
        user("<file name=\"a.txt\">\n``` file body\n</file>\nand this"),
        json!({"type": "compaction", "summary": "old times", "firstKeptEntryId": "e0", "tokensBefore": 12345}),
        json!({"type": "branch_summary", "fromId": "e0", "summary": "another way"}),
        json!({"type": "custom_message", "customType": "secret", "content": "unseen", "display": false}),
        json!({"type": "custom", "customType": "state", "data": {"unseen": 1}}),
        json!({"type": "custom_message", "customType": "note", "content": "a **note**", "display": true}),
    ];
    let mut terminal = resume(&sandbox, entries, 40);
    let expected = "◆ skill pdf · ctrl+o\n\n▌ read it\n\n◆ file a.txt · ctrl+o\n\n▌ and this\n\n\
        ◆ compacted from 12,345 tokens · ctrl+o\n\n◆ branch summary · ctrl+o\n\n◆ note\n│ a note";
    assert_eq!(rows(&terminal.wait_for("a note")), expected);
    let expanded = terminal.press(ctrl('o')).wait_for("old times");
    ["skill body", "``` file body", "another way"].into_iter().for_each(|body| assert_has(&expanded, body));
}

#[test]
fn an_answer_that_fails_is_cut_off_or_is_stopped_says_so() {
    let (sandbox, gate) = (Sandbox::new(), Gate::default());
    let cut = Reply::raw([frame(json!({"content": "half"}))]).then(ending("length"));
    sandbox.model.script([refuse(400, "no such thing"), cut, call("bash", json!({"command": "true"})).held(&gate)]);
    let mut terminal = open(&sandbox, &[], 30);
    assert_has(terminal.submit("one").wait_idle("no such thing"), "✗ ");
    terminal.submit("two").wait_idle("length limit");
    terminal.submit("three").wait_for("$ true");
    assert_has(terminal.press(key::ESC).wait_idle("! Stopped."), "○ $ true · not run");
}

#[test]
fn a_message_that_a_script_rewrites_shows_as_it_was_stored() {
    let sandbox = Sandbox::new();
    let script = r#"pi.on("message_end", function(event)
        if event.message.role ~= "assistant" then return end
        event.message.content = { { type = "text", text = "rewritten" } }
        return { message = event.message }
    end)"#;
    sandbox.put_agent("extensions/rewrite.lua", script);
    sandbox.model.script([say("original")]);
    assert_eq!(rows(&open(&sandbox, &[], 24).submit("go").wait_idle("rewritten")), "▌ go\n\nrewritten");
}

#[test]
fn escape_codes_in_answers_arguments_output_and_diffs_only_print() {
    const CODES: &str = "\x1b]0;TITLE\x07\x1b]52;c;Q0xJUA==\x07\x1b[9;9H\u{9b}2J\u{202e}\tend";
    let sandbox = Sandbox::new();
    sandbox.put("a.txt", format!("old{CODES}\n"));
    sandbox.model.script([
        call("edit", json!({"path": "a.txt", "edits": [{"oldText": "old", "newText": "new"}]})),
        call("bash", json!({"command": format!("cat a.txt # {CODES}")})),
        call("write", json!({"path": format!("b{CODES}"), "content": format!("\0{CODES}")})),
        call(&format!("tool{CODES}"), json!({CODES: CODES})),
        say(&format!("{CODES} `{CODES}` [a](<{CODES}>)\n\n```{CODES}\n{CODES}\n```\n\n|{CODES}|\n|-|\n\nfinished")),
    ]);
    let mut terminal = open(&sandbox, &[], 70);
    let screen = terminal.submit("go").wait_idle("finished");
    assert_has(&screen, "1 + new␛]0;TITLE␇");
    assert_has(&screen, "1 ␀␛]0;TITLE␇");
    terminal.press(ctrl('o')).press(ctrl('d')).wait_exit();
    for code in ["\x1b]0;TITLE", "\x1b]52;c;Q0x", "\u{9b}", "\u{202e}", "\t", "\0"] {
        assert_lacks(terminal.output(), code);
    }
}

#[test]
fn any_size_of_window_is_survived() {
    let sandbox = Sandbox::new();
    sandbox.put("a.rs", "let 名前 = \"👩‍👩‍👧 e\u{301}\";\n");
    let edit = call("edit", json!({"path": "a.rs", "edits": [{"oldText": "let", "newText": "const"}]}));
    sandbox.model.script([call("read", json!({"path": "a.rs"})), edit, say(MARKDOWN)]);
    let mut terminal = open(&sandbox, &[], 24);
    terminal.submit("日本語").wait_idle("the end");
    terminal.press(ctrl('o')).submit("/search 名").wait_for("1 of");
    for (columns, height) in [(10, 200), (4, 200), (2, 7), (3, 4), (200, 60)] {
        let before = terminal.output().matches("\x1b[2J").count();
        terminal.resize(columns, height);
        crate::support::until("a new frame", || terminal.output().matches("\x1b[2J").count() > before);
    }
    terminal.wait_for("│ the end");
}

#[test]
fn the_end_of_the_conversation_stays_in_the_terminal() {
    let sandbox = Sandbox::new();
    let mut terminal = resume(&sandbox, [user("question"), answer("**reply**")], 24);
    terminal.wait_for("reply");
    terminal.press(ctrl('d')).wait_exit();
    assert_has(terminal.text(), " ▌ question\n\n reply\n");
    assert!(cell(&terminal, "reply").bold());
}

#[test]
fn a_new_session_starts_empty_and_shows_each_message_once() {
    let sandbox = Sandbox::new();
    let script = r#"pi.register_command("fresh", function()
        pi.session.create()
        pi.send_message({ customType = "hello", content = "carried over" })
    end)"#;
    sandbox.put_agent("extensions/fresh.lua", script);
    let mut terminal = resume(&sandbox, [user("question"), answer("reply")], 24);
    terminal.wait_for("reply");
    terminal.submit("/fresh").wait_for("carried over");
    let screen = terminal.submit("!echo last").wait_idle("│ last");
    assert_eq!((screen.matches("carried over").count(), screen.contains("reply")), (1, false), "{screen}");
}
