//! What tool calls and the user's commands look like.

use serde_json::json;
use vt100::Color;

use super::{cell, click, numbered, open, place, resume, rows, used, wait_for_colour};
use crate::support::{
    Gate, Reply, Sandbox, assert_has, assert_lacks, call, calls, ending, frame, say, terminal::key::ctrl,
};

/// A busy machine makes any call last long enough to show its time.
fn timeless(screen: &str) -> String {
    regex::Regex::new(r"(?m) · [0-9.]+s$").unwrap().replace_all(&rows(screen), "").into()
}

#[test]
fn each_built_in_tool_has_its_look_live_and_resumed() {
    let sandbox = Sandbox::new();
    let path = sandbox.put("src/a.txt", "one\ntwo\nthree\n");
    sandbox.model.script([
        calls([
            ("read", json!({"path": path})),
            ("read", json!({"path": "src/a.txt", "offset": 2, "limit": 1})),
            ("grep", json!({"pattern": "tw.", "path": "src"})),
            ("find", json!({"pattern": "*.txt"})),
            ("ls", json!({})),
            ("edit", json!({"path": "src/a.txt", "edits": [{"oldText": "two", "newText": "2\n2½"}]})),
            ("write", json!({"path": "b.txt", "content": "hello\n"})),
            ("bash", json!({"command": "printf '10%%\\r99%%\\n'; exit 3"})),
        ]),
        say("finished"),
    ]);
    let mut terminal = open(&sandbox, &["--tools", "read,grep,find,ls,edit,write,bash"], 50);
    let live = timeless(&terminal.submit("go").wait_idle("finished"));
    insta::assert_snapshot!(live);
    drop(terminal);
    assert_eq!(timeless(&open(&sandbox, &["-c"], 50).wait_for("finished")), live);
}

#[test]
fn a_running_command_shows_its_newest_output_and_a_clock() {
    let sandbox = Sandbox::new();
    let command = "seq -f 'row %g' 12; until [ -e stop ]; do sleep 0.05; done";
    sandbox.model.script([call("bash", json!({"command": command})), say("finished")]);
    let mut terminal = open(&sandbox, &[], 24);
    let screen = terminal.submit("go").wait_for("row 12");
    assert_has(&screen, "● $ seq");
    assert_has(&screen, "│ … 7 earlier lines · ctrl+o\n │ row 8\n");
    terminal.wait_for("done · ");
    terminal.press(ctrl('o')).wait_for("│ row 1\n");
    sandbox.put("stop", "");
    assert_has(terminal.wait_idle("finished"), "✓ $ seq");
}

#[test]
fn arguments_show_as_they_stream_wherever_the_json_is_split() {
    let (sandbox, gate) = (Sandbox::new(), Gate::default());
    let start = format!(r#"{{ "path" : "a.txt", "content": "{}say \"\ud83d\ude00\" \u00e9 \\n"#, "x\\n".repeat(30));
    let piece = |text: String| frame(json!({"tool_calls": [{"index": 0, "function": {"arguments": text}}]}));
    let head = frame(json!({"tool_calls": [{"index": 0, "id": "c", "function": {"name": "write"}}]}));
    let reply = Reply::raw([head]).then(start.chars().map(|char| piece(char.into()))).wait(&gate);
    sandbox.model.script([reply.then([piece("\"}".into())]).then(ending("tool_calls")), say("finished")]);
    let mut terminal = open(&sandbox, &[], 24);
    let screen = terminal.submit("go").wait_for("│ say \"😀\" é \\n");
    assert_has(&screen, "○ write a.txt · 31 lines\n │ … 21 earlier lines\n");
    gate.open();
    assert_has(terminal.wait_idle("finished"), "│ 10 x\n │ … 21 more lines · ctrl+o\n");
}

#[test]
fn a_diff_marks_the_words_that_changed() {
    let sandbox = Sandbox::new();
    sandbox.put("a.rs", "\tlet total = price;\n");
    let edits = json!([{"oldText": "price", "newText": "amount"}]);
    sandbox.model.script([call("edit", json!({"path": "a.rs", "edits": edits})), say("finished")]);
    let mut terminal = open(&sandbox, &[], 24);
    terminal.submit("go").wait_idle("finished");
    let marked = ["price", "amount", "total"].map(|word| cell(&terminal, word));
    assert_eq!(
        marked.map(|cell| (cell.fgcolor(), cell.inverse())),
        [(Color::Idx(1), true), (Color::Idx(2), true), (Color::Idx(1), false)]
    );
    drop(terminal);

    // Where the theme's colours are known, backgrounds mark the change and the syntax keeps its colours.
    let terminal = open(&sandbox, &["-c", "--use-theme", "dark"], 24);
    wait_for_colour(&terminal, "let total", Color::Rgb(0xbd, 0xa1, 0xe8));
    let [word, line] = ["price", "total"].map(|word| cell(&terminal, word).bgcolor());
    assert!(word != line && line != Color::Default, "{word:?} {line:?}");
}

#[test]
fn an_edit_shows_what_it_would_change_while_the_user_is_asked() {
    let sandbox = Sandbox::new();
    sandbox.put_agent("extensions/ask.lua", r#"pi.on("tool_call", function() pi.ui.confirm("Allow?") end)"#);
    let edits = json!([{"oldText": "keep\nold", "newText": "keep\nnew"}]);
    sandbox.model.script([call("edit", json!({"path": "a.txt", "edits": edits}))]);
    assert_has(open(&sandbox, &[], 24).submit("go").wait_for("Allow?"), "│    keep\n │  - old\n │  + new\n");
}

#[test]
fn a_click_on_the_hint_or_the_mark_folds_one_block() {
    let sandbox = Sandbox::new();
    let run = |word| used("bash", json!({"command": word}), json!(numbered(word, 9)));
    let mut terminal = resume(&sandbox, [run("left"), run("right")].concat(), 40);
    let hint = place(&terminal, "4 earlier lines");
    assert_lacks(terminal.press(click(hint)).wait_for("left 1"), "right 1");
    let mark = place(&terminal, "✓");
    terminal.press(click(mark)).wait_gone("left 1");
}

#[test]
fn a_huge_line_is_folded_like_many_lines() {
    let sandbox = Sandbox::new();
    let content = format!("start {} finish", "word ".repeat(200_000));
    let write = used("write", json!({"path": "a.json", "content": content}), json!("ok"));
    let terminal = resume(&sandbox, [write, used("bash", json!({"command": "cat"}), json!(content))].concat(), 30);
    let screen = terminal.wait_for("finish");
    ["│ 1 start word", "… 1 more line", "… 1 earlier line"].into_iter().for_each(|part| assert_has(&screen, part));
}

#[test]
fn the_users_commands_show_their_output_status_and_secrecy() {
    let sandbox = Sandbox::new();
    let mut terminal = open(&sandbox, &[], 24);
    terminal.submit("!echo out; exit 4").wait_idle("Exit status");
    let screen = terminal.submit("!!echo mine").wait_idle("✓");
    let expected = "✗ ! echo out; exit 4\n│ out\n│ Exit status 4.\n\n✓ !! echo mine · not sent to the model\n│ mine";
    assert_eq!(timeless(&screen), expected);
}
