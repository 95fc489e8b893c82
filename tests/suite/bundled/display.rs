//! compact-tools, welcome-logo, modal-editor and raycaster.

use serde_json::json;
use vt100::Color;

use crate::{
    support::{
        Gate, Sandbox, assert_has, assert_lacks, call, calls, say,
        terminal::{
            Terminal,
            key::{self, ctrl},
        },
        until,
    },
    transcript::{open, rows, wait_for_colour},
};

#[test]
fn compact_tools_gives_each_call_one_row_until_it_is_expanded() {
    let sandbox = Sandbox::new();
    sandbox.put("a.txt", "one\ntwo\n");
    sandbox.model.script([
        calls([
            ("read", json!({"path": sandbox.project.join("a.txt")})),
            ("edit", json!({"path": "a.txt", "edits": [{"oldText": "two", "newText": "2\n3"}]})),
            ("write", json!({"path": "b.txt", "content": "b\n"})),
            ("bash", json!({"command": format!("seq 40\n# {}", "long ".repeat(30))})),
            ("bash", json!({"command": "exit 3"})),
            ("grep", json!({"pattern": "nothing", "path": "."})),
            ("ls", json!({})),
        ]),
        say("finished"),
    ]);
    let mut terminal = open(&sandbox, &["-e", "builtin:compact-tools", "--tools", "read,edit,write,bash,grep,ls"], 40);
    let expected = "▌ go\n\n✓ read a.txt · 2 lines\n✓ edit a.txt · +2 -1\n✓ write b.txt · 1 line\n\
        ✓ bash seq 40 # long long long long long long long long long long … · 40 lines\n\
        ✗ bash exit 3 · Exit status 3.\n✓ grep nothing in . · 0 lines\n✓ ls . · 2 entries\n\nfinished";
    terminal.submit("go").wait_until(expected, |screen| rows(screen) == expected);
    terminal.press(ctrl('o')).wait_for("│ 40\n");
}

#[test]
fn no_display_script_changes_a_byte_of_the_request() {
    let sandbox = Sandbox::new();
    sandbox.model.otherwise(say("ok"));
    let scripts =
        ["compact-tools", "welcome-logo", "modal-editor", "raycaster"].map(|name| format!("-ebuiltin:{name}"));
    for scripts in [&[][..], &scripts] {
        let args: Vec<_> = scripts.iter().map(String::as_str).chain(["--no-session", "-p", "go"]).collect();
        let run = sandbox.run(&args);
        assert_eq!((&*run.stdout, &*run.stderr), ("ok\n", ""));
    }
    assert_eq!(sandbox.model.request(0).text(), sandbox.model.request(1).text());
}

#[test]
fn the_logo_takes_the_accent_of_the_theme_and_names_the_model() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.terminal(&["-e", "builtin:welcome-logo"]);
    assert_lacks(terminal.wait_for("mock/m"), "Prompts");
    wait_for_colour(&terminal, "██", Color::Idx(6));
    sandbox.settings(json!({"theme": "dark"}));
    wait_for_colour(&terminal, "██", Color::Rgb(0x88, 0xb1, 0xec));
}

fn modal(sandbox: &Sandbox) -> Terminal {
    let terminal = open(sandbox, &["-e", "builtin:modal-editor"], 24);
    terminal.wait_for("INSERT");
    terminal
}

#[test]
fn the_modal_editor_edits_as_vim_does() {
    // The text, the keys from its start with ⎋ for Esc, and the result with | at the caret.
    let cases = [
        ("one two three", "w", "one |two three"),
        ("one two three", "2e", "one tw|o three"),
        ("a.b c.d", "W$b", "a.b c|.d"),
        ("one two three", "dw.", "|three"),
        ("one two three", "cwX⎋w.", "X |X three"),
        ("one two three", "wD", "one| "),
        ("one two three four", "2d2w", "|"),
        ("one two\nthree", "wdw", "one| \nthree"),
        ("a,b,c,d", "f,;;,x", "a,b|c,d"),
        ("f(a, (b), c) z", "fbfcci(X⎋", "f(|X) z"),
        ("say \"a b\" now", "di\"", "say \"|\" now"),
        ("one two three", "wldaw", "one |three"),
        ("a\nb\nc", "ddp", "b\n|a\nc"),
        ("a\nb\nc", "Gdk", "|a"),
        ("a\nb\nc", "jyyggP", "|b\na\nb\nc"),
        ("a\n  b", "Jox⎋", "a b\n|x"),
        ("ab", "xp", "b|a"),
        ("ab", "~rZ", "A|Z"),
        ("one two", "dwu", "|one two"),
        ("one", "d⎋A!⎋I>⎋", "|>one!"),
        ("e\u{301}日本語", "x2ld0", "|語"),
        ("abcd", "2rx4ry", "x|xcd"),
        ("abcd", "3~", "ABC|d"),
        ("a\nb\n\nc", "4J", "a b| c"),
        ("a\nb\nc", "2Gx3gg", "a\n\n|c"),
        ("f(a, (b)) z", "d%", "| z"),
        ("(a [b]) z", "f)%", "|(a [b]) z"),
        ("abc", "fzdfzQ99l", "ab|c"),
    ];
    let sandbox = Sandbox::new();
    let mut terminal = modal(&sandbox);
    for (at, (text, keys, expected)) in cases.into_iter().enumerate() {
        sandbox.model.script([say(&format!("answer {at}."))]);
        terminal.paste(text).press(format!("⎋gg0{keys}i|\r").replace('⎋', key::ESC));
        terminal.wait_idle(&format!("answer {at}."));
        assert_eq!(sandbox.model.last().last("user"), expected.trim_end(), "{keys}");
    }
}

#[test]
fn in_the_modal_editor_a_second_escape_stops_the_agent_and_enter_sends_from_normal_mode() {
    let (sandbox, gate) = (Sandbox::new(), Gate::default());
    sandbox.model.script([say("partial").held(&gate)]);
    let mut terminal = modal(&sandbox);
    terminal.press("go").press(key::ESC).wait_for("NORMAL");
    assert_has(terminal.press(key::ENTER).wait_for("partial"), "INSERT");
    assert_has(terminal.press(key::ESC).wait_for("NORMAL"), "to stop");
    terminal.press(key::ESC).wait_idle("Stopped.");
}

#[test]
fn the_raycaster_plays_while_the_agent_works_and_gives_the_keys_back() {
    let sandbox = Sandbox::new();
    sandbox.model.script([call("bash", json!({"command": "until [ -e stop ]; do sleep 0.05; done"})), say("finished")]);
    let mut terminal = open(&sandbox, &["-e", "builtin:raycaster"], 24);
    terminal.submit("go").wait_for("$ until");
    assert_has(terminal.submit("/raycaster").wait_for("agent working"), "level 1 · gems left 3");

    // The player is the yellow pixel of the map, and starts before an open square.
    let player = |terminal: &Terminal| {
        let (screen, yellow) = (terminal.screen(), Color::Rgb(0xff, 0xd8, 0x3d));
        let mut places = (0..24).flat_map(|row| (0..80).map(move |column| (row, column)));
        places.find(|(row, column)| {
            screen.cell(*row, *column).is_some_and(|it| [it.fgcolor(), it.bgcolor()].contains(&yellow))
        })
    };
    let start = player(&terminal).unwrap();
    until("a step forward", || player(terminal.press("w ")).is_some_and(|(_, column)| column > start.1));
    sandbox.put("stop", "");
    terminal.wait_for("agent idle");
    terminal.resize(12, 6);
    terminal.wait_for("level");
    terminal.resize(80, 24);
    terminal.wait_for("agent idle");
    terminal.press(key::ESC).wait_for("finished");
    assert_lacks(terminal.press("typed").wait_for("typed"), "failed");
}
