//! Scrolling, searching and selecting.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{answer, cell, click, mouse, numbered, open, place, release, resume, used, user};
use crate::support::{
    Gate, Reply, Sandbox, assert_has, assert_lacks, ending, frame,
    terminal::{
        Terminal,
        key::{self, ctrl},
    },
    until,
};

const PAGE_DOWN: &str = "\x1b[6~";
const TOP: &str = "\x1b[1;5H";
const BOTTOM: &str = "\x1b[1;5F";
const PROMPT_BEFORE: &str = "\x1b[1;5A";
const PROMPT_AFTER: &str = "\x1b[1;5B";

fn rounds(count: usize) -> impl Iterator<Item = Value> {
    (1..=count).flat_map(|at| [user(&format!("question {at}.")), answer(&numbered(&format!("reply {at} line"), 12))])
}

#[track_caller]
fn wait_for_top(terminal: &Terminal, text: &str) {
    terminal.wait_until(&format!("{text:?} at the top"), |screen| screen.lines().next().unwrap().contains(text));
}

#[track_caller]
fn wait_for_copy(terminal: &Terminal, text: &str) {
    let code = format!("\x1b]52;c;{}", BASE64_STANDARD.encode(text));
    until(&format!("a copy of {text:?}"), || terminal.output().contains(&code));
}

#[test]
fn keys_the_wheel_and_the_scrollbar_move_through_a_long_session() {
    let sandbox = Sandbox::new();
    sandbox.settings(json!({"fullscreenWheelScrollLines": 2}));
    let mut terminal = resume(&sandbox, rounds(2000), 24);
    assert_lacks(terminal.wait_for("reply 2000 line 12"), "latest");
    wait_for_top(terminal.press(PROMPT_BEFORE), "question 1999.");
    wait_for_top(terminal.press(TOP), "question 1.");
    wait_for_top(terminal.press(mouse(65, (3, 3))), "reply 1 line 1 ");
    wait_for_top(terminal.press(PAGE_DOWN), "reply 2 line");
    wait_for_top(terminal.press(key::PAGE_UP), "reply 1 line 1 ");
    wait_for_top(terminal.press(PROMPT_AFTER.repeat(2)), "question 3.");
    let middle = regex::Regex::new(r"reply (9|1[01])\d\d line").unwrap();
    terminal.press(click((9, 79))).wait_until("the middle", |screen| middle.is_match(screen));
    let pill = place(&terminal, "↓ latest");
    terminal.press(click(pill)).wait_for("reply 2000 line 12");
    terminal.press(TOP).wait_for("question 1.");
    assert_lacks(terminal.press(BOTTOM).wait_for("reply 2000 line 12"), "latest");
}

#[test]
fn the_reading_position_holds_while_an_answer_streams_and_the_window_changes() {
    let (sandbox, gate) = (Sandbox::new(), Gate::default());
    let words = |range: std::ops::Range<usize>| {
        frame(json!({"content": range.map(|at| format!("w{at:04} ")).collect::<String>()}))
    };
    sandbox.model.script([Reply::raw([words(0..900)]).wait(&gate).then([words(900..1500)]).then(ending("stop"))]);
    let mut terminal = open(&sandbox, &[], 24);
    terminal.submit("go").wait_for("w0899");
    let first = terminal.press(key::PAGE_UP).wait_for("latest")[1..6].to_owned();
    gate.open();
    terminal.wait_idle(&first);
    wait_for_top(&terminal, &first);
    for columns in [33, 120, 47, 80] {
        terminal.resize(columns, 24);
        terminal.wait_until("the new width", |screen| {
            let top = screen.lines().next().unwrap();
            top.contains(&first) && top.matches('w').count() == usize::from(columns - 1) / 6
        });
    }
    assert_eq!(terminal.text()[1..6], first);
    terminal.press(BOTTOM).wait_for("w1499");
}

#[test]
fn search_goes_from_the_newest_match_and_finds_what_is_folded_or_wrapped() {
    let sandbox = Sandbox::new();
    let folded = used("bash", json!({"command": "make"}), json!(format!("Red Needle folded\n{}", numbered("row", 40))));
    let wrapped = answer(&format!("{}red **needle** wrapped", "x ".repeat(37)));
    let entries = [user("red needle oldest")].into_iter().chain(rounds(300)).chain(folded).chain([wrapped]);
    let mut terminal = resume(&sandbox, entries.chain(rounds(3)), 24);
    terminal.wait_for("reply 3 line 12");
    assert_has(terminal.submit("/search red nee").wait_for("1 of 3 "), " needle wrapped");
    assert!(cell(&terminal, "needle wrapped").inverse() && !cell(&terminal, "dle wrapped").inverse());
    assert_has(terminal.press(key::ENTER).wait_for("2 of 3"), "Red Needle folded");
    assert_has(terminal.press(key::UP).wait_for("3 of 3"), "red needle oldest");
    terminal.press(key::UP).wait_for("1 of 3");
    terminal.press(key::DOWN).wait_for("3 of 3");
    terminal.press("dle f").wait_for("1 of 1 ");
    terminal.press("(").wait_for("no match");
    assert_has(terminal.press(key::ESC).wait_gone("Search:"), "Red Needle folded");
    assert!(sandbox.model.requests().is_empty());
}

#[test]
fn a_drag_copies_the_text_without_gutters_or_the_breaks_of_wrapping() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("PI_CLIPBOARD_OSC52", "1");
    let long = format!("from {}here", "and on ".repeat(15));
    let reply = answer("```sh\nif x; then\n  cat src/a-b.rs, 日本\nfi\n```");
    let mut terminal = resume(&sandbox, [user(&long), reply], 24);
    let (from, (row, column)) = (place(&terminal, "from"), place(&terminal, "cat src"));
    terminal.press([mouse(0, from), mouse(32, (row, column + 2)), release((row, column + 2))].concat());
    wait_for_copy(&terminal, &format!("{long}\n\nsh\nif x; then\n  cat"));
    until("the selection to show", || cell(&terminal, "if x").inverse());

    terminal.press(click((row, column + 6)).repeat(2));
    wait_for_copy(&terminal, "src/a-b.rs");
}

#[test]
fn a_drag_held_at_the_top_scrolls_and_a_key_copies_when_selecting_does_not() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("PI_CLIPBOARD_OSC52", "1");
    sandbox.settings(json!({"fullscreenCopyOnSelect": false}));
    let mut terminal = resume(&sandbox, [answer(&numbered("line", 24))], 24);
    let (row, _) = place(&terminal, "line 24");
    wait_for_top(terminal.press([mouse(0, (row, 30)), mouse(32, (0, 0))].concat()), "line 1 ");
    terminal.press(release((0, 0)));
    assert_lacks(terminal.output(), "\x1b]52");
    wait_for_copy(terminal.press(ctrl('x')), numbered("line", 24).trim_end());
}
