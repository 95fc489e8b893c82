use serde_json::json;

use super::converse;
use crate::support::{
    Sandbox, assert_has, assert_lacks, say,
    terminal::{Terminal, key},
};

fn inspector(s: &Sandbox) -> Terminal {
    let mut t = s.terminal(&["-c"]);
    t.submit("/context").wait_for("tokens ·");
    t
}

/// Moves down until the chosen row has `part`.
#[track_caller]
fn choose(t: &mut Terminal, part: &str) {
    let chosen = |text: &str| text.lines().find(|line| line.contains("→ ")).unwrap_or_default().to_owned();
    for _ in 0..40 {
        let row = chosen(&t.text());
        if row.contains(part) {
            return;
        }
        t.press(key::DOWN).wait_until("the next row", |text| chosen(text) != row);
    }
    panic!("no row has {part}:\n{}", t.text());
}

fn close_and_send(t: &mut Terminal) {
    t.press(key::ESC).wait_gone("Context of");
    t.submit("next").wait_idle("done");
}

#[test]
fn it_shows_the_window_the_owners_and_the_keys_and_follows_a_save() {
    let s = Sandbox::new();
    s.put("AGENTS.md", "Use tabs.");
    converse(&s, 1, 0);
    let mut t = inspector(&s);
    for part in ["Context of mock/m", "% of 1.0M", "■ tools", "builtin:context", "preamble", "fold", "close"] {
        assert_has(t.text(), part);
    }
    s.put("AGENTS.md", "Use spaces.");
    t.wait_for("The cached prefix will end: file:./AGENTS.md changed");
    t.press("c").wait_for("-Use tabs.");
    assert_has(t.text(), "+Use spaces.");
    t.press(key::ESC).wait_for("tokens ·");
    t.press("b").wait_for("\"model\": \"m\"");
}

#[test]
fn a_section_is_switched_off_and_the_switch_is_saved() {
    let s = Sandbox::new();
    let mut t = inspector(&s);
    choose(&mut t, "tool:bash");
    t.press(" ").wait_for("○ tool:bash");
    t.press("u").wait_for("● tool:bash");
    t.press(" s").wait_for("tool:bash is now off in every session");
    assert_has(s.read(s.agent.join("settings.toml")), "tool:bash");
    close_and_send(&mut t);
    assert_eq!(s.model.last().tools(), ["read", "edit", "write"]);
}

#[test]
fn a_section_is_moved_and_a_message_rewritten() {
    let s = Sandbox::new();
    converse(&s, 1, 0);
    let mut t = inspector(&s);
    choose(&mut t, "preamble");
    t.press("J").wait_for("moved");
    choose(&mut t, "question 1");
    t.press("e").wait_for("Edit message:");
    t.submit(" again").wait_for("user  question 1 again");
    close_and_send(&mut t);
    assert_eq!(s.model.last().texts("user"), ["question 1 again", "next"]);
    assert!(s.model.last().system().find("You are pi") > Some(0));
}

#[test]
fn a_previewed_summary_is_made_again_edited_and_accepted() {
    let s = Sandbox::new();
    s.settings(json!({"compaction": {"keepRecentTokens": 150}}));
    converse(&s, 3, 100);
    s.model.script([say("FIRST"), say(" "), say("THIRD")]);
    let mut t = s.terminal(&["-c"]);
    t.submit("/compact --preview mind the cart").wait_for("FIRST");
    assert_has(t.text(), " → ");
    assert_has(s.model.last().text(), "mind the cart");
    s.put_agent("extensions/mine.lua", "((");
    assert_has(t.wait_for("mine.lua:1"), "Compaction preview");
    std::fs::remove_file(s.agent.join("extensions/mine.lua")).unwrap();
    t.wait_gone("mine.lua:1");
    t.press("r").wait_for("the summary is empty");
    t.press("r").wait_for("THIRD");
    t.press("e").wait_for("Edit the summary");
    t.submit(" and more").wait_gone("Edit the summary");
    assert_lacks(s.read(&s.sessions()[0]), "THIRD");
    t.press(key::ENTER).wait_gone("Compaction preview");
    t.submit("next").wait_idle("done");
    assert_has(&s.model.last().texts("user")[0], "THIRD and more");
}
