//! `/export`, and `/share` with a stand-in for `gh`.

use super::*;

const KEY: &str = "sk-ant-api03-Abcdefghij0123456789";

/// The stand-in keeps its arguments and a copy of the files in the home folder.
fn with_gh() -> Sandbox {
    let mut s = Sandbox::new();
    let script = r#"[ "$1" = auth ] && exit
printf '%s\n' "$@" > "$HOME/arguments"; cp ./* "$HOME"; echo https://gist.example/abc"#;
    stand_in(&mut s, "gh", script);
    stored(&s, &talk(&[&format!("My key is {KEY}"), "Noted"]));
    s
}

#[test]
fn share_masks_a_key_lets_the_user_read_and_uploads_only_when_told() {
    let s = with_gh();
    let mut terminal = command_in(&s, "Noted", "/share");
    terminal.wait_for("is masked: an API key");
    terminal.press(ENTER).wait_for("My key is [masked]");
    terminal.press(ESC).wait_for("Upload");
    assert!(!s.home.join("arguments").exists());

    terminal.press(DOWN).press(ENTER).wait_for("Shared: https://gist.example/abc");
    assert_eq!(
        s.read(s.home.join("arguments")),
        "gist\ncreate\n--desc=My key is [masked]\nconversation.md\nsession.html\n"
    );
    for name in ["conversation.md", "session.html"] {
        assert_has(s.read(s.home.join(name)), "Noted");
        assert_lacks(s.read(s.home.join(name)), KEY);
    }
    let is_left =
        || s.root.read_dir().unwrap().any(|it| it.unwrap().file_name().to_string_lossy().starts_with("pi-share"));
    until("the temporary files to go", || !is_left());
}

#[test]
fn a_stored_key_of_no_known_form_is_masked() {
    let s = with_gh();
    s.put_agent("auth.json", r#"{"mistral": {"type": "api_key", "key": "plainwords123"}}"#);
    stored(&s, &talk(&["It printed plainwords123", "Noted"]));
    let mut terminal = command_in(&s, "Noted", "/share");
    terminal.wait_for("is masked: the key of mistral");
    terminal.press(ENTER).wait_for("It printed [masked]");
}

#[test]
fn what_only_looks_like_a_secret_can_be_left_in() {
    let s = with_gh();
    let mut terminal = command_in(&s, "Noted", "/share");
    terminal.wait_for("Leave the secrets in");
    terminal.press(UP).press(ENTER).wait_for("NOT MASKED");
    terminal.press(DOWN).press(ENTER).wait_for("Shared:");
    assert_has(s.read(s.home.join("conversation.md")), KEY);
}

#[test]
fn a_gh_that_is_missing_logged_out_or_failing_is_explained() {
    let mut s = with_gh();
    stand_in(&mut s, "gh", r#"[ "$1" = auth ] || { echo "HTTP 422" >&2; exit 1; }"#);
    let mut terminal = command_in(&s, "Noted", "/share");
    terminal.wait_for("Upload");
    terminal.press(DOWN).press(ENTER).wait_for("the gist was not made: HTTP 422");
    drop(terminal);

    stand_in(&mut s, "gh", "echo Signed-out >&2; exit 1");
    command_in(&s, "Noted", "/share").wait_for("Signed-out");
    s.set_env("PATH", s.home.clone());
    command_in(&s, "Noted", "/share").wait_for("installed");
}

#[test]
fn export_writes_the_format_of_the_name_and_asks_before_replacing_a_file() {
    let s = Sandbox::new();
    stored(&s, &talk(&["one", "two"]));
    s.put("my notes.md", "precious");
    let mut terminal = command_in(&s, "two", "/export my notes.md");
    terminal.wait_for("Replace the file?");
    assert_eq!(s.read("my notes.md"), "precious");
    terminal.press(ENTER).wait_for("Exported to");
    assert_has(s.read("my notes.md"), "## User\n\none");
    terminal.submit("/export pages/").wait_for("pages/pi-session-");
}
