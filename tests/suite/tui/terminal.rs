//! The terminal's modes, signals, and what is written to it.

use std::{thread::sleep, time::Duration};

use rustix::process::Signal;

use super::{ready, wait_editor};
use crate::support::{
    Sandbox, assert_has, assert_lacks, say,
    terminal::{Terminal, key},
    until,
};

#[track_caller]
fn assert_restored(terminal: &Terminal) {
    let (screen, output) = (terminal.screen(), terminal.output());
    assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
    assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
    assert_eq!(output.matches("\x1b[>5u").count(), output.matches("\x1b[<u").count());
    assert!(output.rfind("\x1b[?7h") > output.rfind("\x1b[?7l"));
    assert!(["ICANON", "ISIG", "OPOST"].iter().all(|flag| terminal.line_settings().contains(flag)));
}

#[test]
fn quitting_leaves_the_conversation_and_a_command_that_resumes_it() {
    let sandbox = Sandbox::new();
    sandbox.model.script([say("An answer")]);
    let mut terminal = ready(&sandbox, &[]);
    terminal.submit("a question").wait_idle("An answer");
    assert_eq!(terminal.press(key::ctrl('d')).wait_exit(), 0);
    assert_restored(&terminal);
    let screen = terminal.text();
    assert_has(&screen, "An answer");
    let id = screen.split_once("To resume: pi --session ").unwrap().1.trim();
    sandbox.terminal(&["--session", id]).wait_for("An answer");
}

#[test]
fn ctrl_c_empties_the_editor_and_quits_only_when_pressed_twice_running() {
    let sandbox = Sandbox::new();
    let mut terminal = ready(&sandbox, &[]);
    terminal.press("gone\x03x\x03").wait_for("ctrl+c again to quit");
    wait_editor(terminal.press("\x1f"), "x");
    assert_eq!(terminal.press("\x03\x03").wait_exit(), 0);
    assert_eq!(terminal.text().trim(), "");
}

#[test]
fn a_signal_restores_every_mode_and_tells_scripts() {
    for (signal, status) in [(Signal::TERM, 143), (Signal::INT, 130), (Signal::HUP, 129), (Signal::QUIT, 131)] {
        let sandbox = Sandbox::new();
        sandbox.put_agent("init.lua", "pi.on('session_shutdown', function() io.open('told', 'w'):close() end)");
        let mut terminal = ready(&sandbox, &[]);
        terminal.signal(signal);
        assert_eq!(terminal.wait_exit(), status);
        assert_restored(&terminal);
        assert!(sandbox.project.join("told").exists());
    }
}

#[test]
fn ctrl_z_gives_the_shell_a_sane_terminal_and_fg_redraws() {
    let sandbox = Sandbox::new();
    let job = format!("{}; echo stopped; read go; fg", Sandbox::PROGRAM);
    let mut terminal = Terminal::spawn(&sandbox, &["bash", "-mc", &job], 80, 24);
    terminal.wait_for("──");
    terminal.press("kept").press(key::ctrl('z')).wait_for("stopped");
    assert_restored(&terminal);
    wait_editor(terminal.press(key::ENTER), "kept");
    wait_editor(terminal.press(" going"), "kept going");
    terminal.press("\x03\x03").wait_exit();
}

#[test]
fn ctrl_z_is_refused_where_nobody_could_resume() {
    let sandbox = Sandbox::new();
    ready(&sandbox, &[]).press(key::ctrl('z')).wait_for("no shell to suspend to");
}

#[test]
fn a_mistake_on_the_command_line_is_told_on_a_sane_terminal() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::spawn(&sandbox, &[Sandbox::PROGRAM, "--no-such-option"], 80, 24);
    assert_eq!(terminal.wait_exit(), 2);
    assert_restored(&terminal);
    assert_has(terminal.text(), "--no-such-option");
}

#[test]
fn late_replies_to_queries_type_nothing() {
    let sandbox = Sandbox::new();
    let mut terminal = ready(&sandbox, &[]);
    wait_editor(terminal.press("a\x1b]11;rgb:1111/1111/1111\x1b\\b\x1b[?62;22cc\x1b[?5ud\x1bP>|term\x1b\\e"), "abcde");
}

#[test]
fn escape_codes_in_names_pastes_and_scripts_text_never_reach_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.put("evil\x1b]0;owned\x07.txt", "");
    sandbox.put(".git/HEAD", "ref: refs/heads/b\x1b]0;owned\x07\n");
    let script = r#"
        local evil = "x\27]0;owned\7"
        pi.ui.set_status("s", evil) pi.ui.set_widget("w", evil) pi.ui.set_title(evil)
        pi.register_command("evil", function() pi.ui.select(evil, { evil, "last" }) end)"#;
    sandbox.put_agent("init.lua", script);
    let mut terminal = ready(&sandbox, &[]);
    terminal.submit("/evil").wait_for("last");
    terminal.press(key::ESC).paste("p\x1b]0;owned\x07\0\t").press(" @evil").wait_for(".txt");
    terminal.press("\tend").wait_for("end");
    assert_lacks(terminal.output(), "\x1b]0;");
}

#[test]
fn nothing_is_written_at_rest() {
    let sandbox = Sandbox::new();
    let mut terminal = ready(&sandbox, &[]);
    terminal.submit("go").wait_idle("↑");
    until("a silence", || {
        let written = terminal.output().len();
        sleep(Duration::from_millis(600));
        terminal.output().len() == written
    });
}

/// The emulator gives a flag and a conjunct two narrow cells, the warning sign one, and the family six.
#[test]
fn characters_that_the_terminal_measures_otherwise_shift_nothing_and_leave_nothing_behind() {
    let sandbox = Sandbox::new();
    let mut terminal = ready(&sandbox, &[]);
    for odd in ["🇩🇪", "स्ते", "⚠️", "👨‍👩‍👧", "ｶﾞ"] {
        wait_editor(terminal.press("xxxxxxxxxxxx"), "xxxxxxxxxxxx");
        terminal.press("\x01").paste(&format!("{odd}| ")).wait_for("xxxxxxxxxxxx");
        terminal.wait_until("the bar in the third column", |_| {
            terminal.screen().cell(20, 2).is_some_and(|cell| cell.contents() == "|")
        });
        wait_editor(terminal.press("\x0b\x15"), "");
    }
}
