//! `/tree`, `/fork` and `/clone`.

use super::*;

const FOLD: &str = "\x1b[1;5D";
const UNFOLD: &str = "\x1b[1;5C";

fn tree_of(s: &Sandbox, last: &str) -> Terminal {
    let terminal = command_in(s, last, "/tree");
    terminal.wait_for("Session tree");
    terminal
}

/// The rows of the tree, each with its runs of spaces as one.
fn rows(screen: &str) -> Vec<String> {
    let below = screen.lines().skip_while(|line| !line.contains("Session tree")).skip(2);
    below.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).take_while(|row| !row.is_empty()).collect()
}

#[track_caller]
fn wait_rows(terminal: &Terminal, wanted: &[&str]) {
    let has_all = |rows: Vec<String>| rows.len() == wanted.len() && rows.iter().zip(wanted).all(|(a, b)| a.contains(b));
    terminal.wait_until(&format!("the rows {wanted:?}"), |screen| has_all(rows(screen)));
}

#[test]
fn the_tree_shows_each_branch_with_its_cost_and_filters_narrow_it() {
    let s = Sandbox::new();
    branched(&s);
    let mut terminal = tree_of(&s, "chosen");
    let (side, own) = ("├─◦ assistant: The abandoned way $0.250", "$0.500 ← here");
    wait_rows(&terminal, &["• user: Make it quick", "• edit: a.rs", side, own]);
    wait_rows(terminal.press(ctrl('t')), &["user", side, own]);
    wait_rows(terminal.press(ctrl('u')), &["→ • user"]);
    wait_rows(terminal.press(ctrl('a')), &["user", "(tool calls)", "edit", side, own]);
    wait_rows(terminal.press(ctrl('a')), &["user", "edit", side, own]);
}

#[test]
fn a_prompt_goes_back_to_the_editor_and_is_sent_on_a_new_branch() {
    let s = Sandbox::new();
    stored(&s, &talk(&["one", "two", "three", "four"]));
    let mut terminal = tree_of(&s, "four");
    terminal.press(UP).press(ENTER).wait_for("No summary");
    terminal
        .press(ENTER)
        .wait_until("the prompt in the editor", |text| text.contains("three") && text.contains("Going on"));
    terminal.submit(" again").wait_idle("done");
    assert_eq!(sent(&s, 0), ["one", "two", "three again"]);
    assert_has(s.read("s.jsonl"), "four");
}

#[test]
fn the_branch_that_is_left_can_be_summarised_with_instructions() {
    let s = Sandbox::new();
    stored(&s, &talk(&["one", "two", "try the cache", "it was stale"]));
    s.model.script([say("The cache is a dead end")]);
    let mut terminal = tree_of(&s, "stale");
    terminal.press(UP).press(UP).press(ENTER).wait_for("No summary");
    terminal.press(UP).press(ENTER).wait_for("should the summary keep");
    terminal.submit("the reason").wait_for("Going on");
    ["it was stale", "the reason"].into_iter().for_each(|part| assert_has(s.model.request(0).last("user"), part));
    terminal.submit("next").wait_idle("done");
    let history = sent(&s, 1).join("|");
    assert_has(&history, "dead end");
    assert_lacks(&history, "stale");
}

#[test]
fn escape_during_the_summary_leaves_all_as_it_was() {
    let (s, gate) = (Sandbox::new(), Gate::default());
    let before = s.read(stored(&s, &talk(&["one", "two", "three", "four"])));
    s.model.script([say("too late").held(&gate)]);
    let mut terminal = tree_of(&s, "four");
    terminal.press(UP).press(ENTER).wait_for("No summary");
    terminal.press(DOWN).press(ENTER).wait_for("Summarising");
    s.model.request(0);
    terminal.press(ESC).wait_for("Cancelled");
    assert_eq!(s.read("s.jsonl"), before);
    terminal.submit("five").wait_idle("done");
    assert_eq!(sent(&s, 1), ["one", "two", "three", "four", "five"]);
}

#[test]
fn search_reaches_deep_into_a_long_history_and_escape_keeps_the_place() {
    let s = Sandbox::new();
    let mut texts: Vec<_> = (0..3000).map(|number| format!("message {number}")).collect();
    texts[5] = format!("early {} a Needle here", "filler ".repeat(200));
    stored(&s, &talk(&texts.iter().map(String::as_str).collect::<Vec<_>>()));
    s.settings(json!({ "branchSummary": { "skipPrompt": true } }));
    let mut terminal = tree_of(&s, "message 2999");
    wait_rows(terminal.press("assistant: NEED early"), &["assistant: early"]);
    terminal.wait_for("a Needle here");
    terminal.press(ESC).wait_for("message 6");
    pointing_at(&terminal, "early");
    terminal.press("re:(").wait_for("not a regular expression");
    terminal.press(BACKSPACE).submit("^message 3$").wait_for("Going on");
    terminal.submit("on").wait_idle("done");
    assert_eq!(sent(&s, 0).len(), 5);
}

#[test]
fn a_branch_folds_at_its_first_row() {
    let s = Sandbox::new();
    stored(&s, &[talk(&["one", "two", "aside", "deeper"]), vec![entry("x", "e1", user("main line"))]].concat());
    let mut terminal = tree_of(&s, "main line");
    terminal.press(UP).press(FOLD).press(FOLD);
    wait_rows(&terminal, &["one", "two", "→ ├─▸ user: aside", "main line"]);
    wait_rows(terminal.press(UNFOLD), &["one", "two", "├─◦ user: aside", "│ ◦ assistant: deeper", "main line"]);
}

#[test]
fn a_bookmark_is_saved_found_and_removed() {
    let s = Sandbox::new();
    stored(&s, &talk(&["one", "two", "three", "four"]));
    let mut terminal = tree_of(&s, "four");
    terminal.press(UP).press("L").wait_for("Bookmark");
    pointing_at(terminal.submit("works"), "[works] user: three");
    drop(terminal);

    s.settings(json!({ "treeFilterMode": "labeled-only" }));
    let mut terminal = tree_of(&s, "four");
    wait_rows(&terminal, &["[works] user: three"]);
    terminal.press("L").wait_for("Bookmark");
    terminal.press(ctrl('u')).press(ENTER).wait_for("No entry passes");
}

#[test]
fn escape_codes_in_entries_and_bookmarks_stay_text() {
    let s = Sandbox::new();
    let text = "a\x1b]0;title\x07b\x1b[2J";
    let label = json!({ "type": "label", "id": "l", "parentId": "e1", "targetId": "e0", "label": text });
    stored(&s, &[talk(&[text, "two"]), vec![label]].concat());
    let mut terminal = tree_of(&s, "two");
    pointing_at(terminal.press(UP), "user");
    assert_lacks(terminal.output(), "\x1b]0;title");
}

#[test]
fn fork_begins_a_session_before_a_prompt_and_clone_copies_the_branch() {
    let s = Sandbox::new();
    let before = s.read(stored(&s, &talk(&["one", "two", "three", "four"])));
    let mut terminal = command_in(&s, "four", "/fork");
    pointing_at(&terminal, "three");
    terminal
        .press(ENTER)
        .wait_until("the prompt in the editor", |text| text.contains("three") && text.contains("Forked"));
    terminal.submit("!").wait_idle("done");
    assert_eq!(sent(&s, 0), ["one", "two", "three!"]);

    terminal.submit("/clone").wait_for("Cloned");
    s.model.script([say("in the clone")]);
    terminal.submit("more").wait_idle("in the clone");
    assert_eq!(sent(&s, 1), ["one", "two", "three!", "done", "more"]);
    let [fork, clone] = &s.sessions()[..] else { panic!("expected two sessions") };
    assert_lacks(s.read(fork), "in the clone");
    assert_eq!(parsed(&s.read(clone))[0]["parentSession"], json!(fork));
    assert_eq!(s.read("s.jsonl"), before);
}

#[test]
fn with_no_messages_each_command_says_so() {
    let s = Sandbox::new();
    for command in ["/tree", "/fork", "/clone", "/export", "/share"] {
        s.terminal(&[]).submit(command).wait_for(" yet");
    }
}
