//! Writing a prompt and sending it.

use serde_json::json;

use super::{ready, wait_editor};
use crate::support::{Sandbox, assert_has, assert_lacks, say, terminal::key, until};

#[test]
fn what_is_typed_before_anything_has_loaded_is_sent_in_order() {
    let sandbox = Sandbox::new();
    sandbox.put_agent("extensions/slow.lua", "while not io.open('go') do pi.sleep(10) end");
    let mut terminal = sandbox.terminal(&[]);
    terminal.submit("first").submit("second").wait_for("waiting: second");
    sandbox.put("go", "");
    terminal.wait_gone("waiting:");
    until("both", || sandbox.model.requests().iter().any(|it| it.texts("user") == ["first", "second"]));
}

#[test]
fn messages_of_the_command_line_are_sent_one_after_the_other() {
    let sandbox = Sandbox::new();
    let _terminal = sandbox.terminal(&["one", "two"]);
    assert_eq!(sandbox.model.request(0).texts("user"), ["one"]);
    assert_eq!(sandbox.model.request(1).texts("user"), ["one", "two"]);
}

#[test]
fn every_form_of_shift_enter_starts_a_new_line() {
    let sandbox = Sandbox::new();
    ready(&sandbox, &[]).press("a\x1b[13;2ub\x1b[27;2;13~c\nd\\\re\r").wait_idle("↑");
    assert_eq!(sandbox.model.request(0).last("user"), "a\nb\nc\nd\ne");
}

#[test]
fn a_large_paste_with_enter_in_the_same_read_is_sent_whole_and_recalled_whole() {
    let sandbox = Sandbox::new();
    let text = (0..3000).map(|line| format!("line {line}")).collect::<Vec<_>>().join("\n");
    let mut terminal = ready(&sandbox, &[]);
    terminal.press("see ").paste(&text);
    wait_editor(&terminal, "see [paste: 3000 lines]");
    terminal.press(format!("{}\x1b[200~{text}\x1b[201~\r", key::ctrl('u')));
    assert_eq!(sandbox.model.request(0).last("user"), text);
    terminal.wait_idle("↑");
    terminal.press(key::UP).press(key::ENTER);
    assert_eq!(sandbox.model.request(1).last("user"), text);
}

#[test]
fn earlier_prompts_last_across_runs_and_can_be_searched() {
    let sandbox = Sandbox::new();
    let mut terminal = ready(&sandbox, &[]);
    terminal.submit("the older one").submit("the newer\\\rone").submit("/quit").wait_exit();

    let mut terminal = ready(&sandbox, &[]);
    wait_editor(terminal.press("draft").press(key::UP.repeat(2)), "the newer\none");
    wait_editor(terminal.press(key::UP), "the older one");
    wait_editor(terminal.press(key::DOWN.repeat(3)), "draft");
    wait_editor(terminal.press(format!("{}older\r", key::ctrl('r'))), "the older one");
}

#[test]
fn prompts_are_not_kept_without_a_session() {
    let sandbox = Sandbox::new();
    ready(&sandbox, &["--no-session"]).submit("a secret").submit("/quit").wait_exit();
    assert!(!sandbox.home.join(".local/state/pi-lua/history.jsonl").exists());
}

#[test]
fn a_shell_command_reaches_the_model_unless_it_has_two_marks() {
    let sandbox = Sandbox::new();
    let mut terminal = ready(&sandbox, &[]);
    terminal.press("!echo sh$((1+1))own").wait_for("── shell ──");
    terminal.press(key::ENTER).wait_idle("sh2own");
    terminal.submit("!!echo hid$((1+1))den").wait_idle("hid2den");
    terminal.submit("go");
    let request = sandbox.model.request(0).text();
    assert_has(&request, "sh2own");
    assert_lacks(&request, "hid2den");
}

#[test]
fn a_mark_that_the_user_did_not_see_in_the_editor_runs_nothing() {
    let sandbox = Sandbox::new();
    let pasted = format!("!touch ran{}end", "\n#".repeat(20));
    let mut terminal = sandbox.terminal(&["!touch ran"]);
    assert_eq!(sandbox.model.request(0).last("user"), "!touch ran");
    terminal.paste(&pasted).press(key::ENTER);
    assert_eq!(sandbox.model.request(1).last("user"), pasted);
    assert!(!sandbox.project.join("ran").exists());
}

#[test]
fn an_unknown_command_is_sent_only_when_the_user_says_so() {
    let sandbox = Sandbox::new();
    let mut terminal = ready(&sandbox, &[]);
    terminal.submit("/modle big").wait_for("Did you mean /model?");
    wait_editor(terminal.press(key::ENTER), "/modle big");
    assert!(sandbox.model.requests().is_empty());
    terminal.press(key::ENTER).wait_for("Send it as a message");
    terminal.press(key::DOWN).press(key::ENTER);
    assert_eq!(sandbox.model.request(0).last("user"), "/modle big");
    terminal.submit("/etc/hosts is a path");
    assert_eq!(sandbox.model.request(1).last("user"), "/etc/hosts is a path");
    terminal.submit("/exit").wait_for("Did you mean /quit?");
}

#[test]
fn without_a_model_the_way_to_one_is_told_and_the_message_comes_back() {
    let sandbox = Sandbox::bare();
    let mut terminal = sandbox.terminal(&[]);
    assert_has(terminal.wait_for("no model: /login"), "pi");
    terminal.wait_for("No model is set up");
    terminal.submit("hello there").wait_for("── Log in");
    assert_has(terminal.press(key::ESC).wait_gone("── Log in"), "✗ No model is set up");
    wait_editor(&terminal, "hello there");
}

#[test]
fn a_dropped_image_is_attached_and_a_broken_one_holds_the_message_back() {
    let sandbox = Sandbox::new();
    sandbox.models(json!([{"id": "m", "input": ["text", "image"]}]));
    let (good, bad) = (sandbox.project.join("my shot.png"), sandbox.put("bad.png", "not an image"));
    image::RgbImage::new(4, 4).save(&good).unwrap();
    sandbox.model.script([say("Seen")]);
    let mut terminal = ready(&sandbox, &[]);
    terminal.press("see").paste(&good.to_str().unwrap().replace(' ', "\\ "));
    wait_editor(&terminal, "see [image: my shot.png]");
    terminal.press(key::ENTER).wait_idle("Seen");
    assert_has(sandbox.model.request(0).text(), "data:image/png;base64,");

    terminal.paste(&format!("file://{}", bad.display())).press(key::ENTER).wait_for("cannot attach");
    wait_editor(&terminal, bad.to_str().unwrap());
    assert_eq!(sandbox.model.requests().len(), 1);

    std::fs::remove_file(&bad).unwrap();
    terminal.submit(" has gone");
    assert_has(sandbox.model.request(1).last("user"), "bad.png has gone");
}

#[test]
fn the_users_editor_changes_the_prompt_unless_it_fails() {
    let mut sandbox = Sandbox::new();
    sandbox.put("edit.sh", r#"read word; echo "$(cat "$1") $word" > "$1"; [ "$word" != no ]"#);
    sandbox.set_env("EDITOR", "sh edit.sh");
    let mut terminal = ready(&sandbox, &[]);
    terminal.press("mine");
    for (word, result) in [("yours", "mine yours"), ("no", "the text stays as it was")] {
        terminal.press(key::ctrl('g')).wait_gone("──");
        until("cooked mode", || terminal.line_settings().contains("ICANON"));
        assert!(!terminal.screen().alternate_screen());
        terminal.submit(word).wait_for(result);
        wait_editor(&terminal, "mine yours");
    }
}

#[test]
fn the_cursor_is_on_the_caret_among_wide_characters_and_where_a_click_puts_it() {
    let sandbox = Sandbox::new();
    let mut terminal = ready(&sandbox, &[]);
    wait_editor(terminal.press("日本e\u{301}語").press(key::LEFT).press("x"), "日本e\u{301}x語");
    assert_eq!(terminal.screen().cursor_position(), (20, 6));
    wait_editor(terminal.press("\x1b[<0;3;21M\x1b[<0;3;21my"), "日y本e\u{301}x語");
}
