//! The interface's own commands, trust, and the files that apply on save.

use serde_json::json;

use super::{ready, wait_editor};
use crate::support::{Sandbox, assert_has, assert_lacks, say, terminal::Terminal, terminal::key, until};

#[test]
fn a_setting_holds_at_once_and_is_saved_beside_the_users_comments() {
    let sandbox = Sandbox::new();
    let file = sandbox.put_agent("settings.toml", "# mine\n");
    let mut terminal = ready(&sandbox, &[]);
    terminal.submit("/settings").press(format!("editor padd\r\r{}x", key::ESC));
    wait_editor(&terminal, "  x");
    assert_has(sandbox.read(&file), "editorPaddingX = 2");
    assert_has(sandbox.read(&file), "# mine");
}

#[test]
fn a_setting_that_cannot_be_saved_holds_for_the_run() {
    let sandbox = Sandbox::new();
    let file = sandbox.put_agent("settings.toml", "# mine\n");
    std::fs::set_permissions(&file, std::os::unix::fs::PermissionsExt::from_mode(0o444)).unwrap();
    let mut terminal = ready(&sandbox, &[]);
    terminal.submit("/settings").press(format!("editor padd\r{}x", key::ESC)).wait_for("holds for this run");
    wait_editor(&terminal, " x");
    assert_eq!(sandbox.read(&file), "# mine\n");
}

#[test]
fn every_value_that_settings_offers_is_valid() {
    let sandbox = Sandbox::new();
    let mut terminal = ready(&sandbox, &[]);
    terminal.submit("/settings").press(format!("{}\r\r\r\r\r\r\r", key::DOWN).repeat(25));
    terminal.press(key::ESC).press("the end").wait_for("the end");
    assert_has(sandbox.read(sandbox.agent.join("settings.toml")), "defaultProjectTrust");
}

/// The colour of the logo, which is the accent.
fn accent(terminal: &Terminal) -> vt100::Color {
    let (screen, row) = (terminal.screen(), terminal.text().lines().position(|row| row.contains('▀')));
    row.and_then(|row| screen.cell(row as u16, 2)).map(|cell| cell.fgcolor()).unwrap_or_default()
}

fn theme(accent: &str) -> String {
    format!("extends = 'dark'\n[colors]\naccent = '{accent}'")
}

#[test]
fn a_theme_applies_on_save_and_a_mistake_keeps_the_last_good_one() {
    let sandbox = Sandbox::new();
    sandbox.put_agent("themes/mine.toml", theme("#010203"));
    let mut terminal = ready(&sandbox, &[]);
    terminal.submit("/theme mine");
    until("the theme", || accent(&terminal) == vt100::Color::Rgb(1, 2, 3));
    sandbox.put_agent("themes/mine.toml", theme("#040506"));
    until("the new colour", || accent(&terminal) == vt100::Color::Rgb(4, 5, 6));
    sandbox.put_agent("themes/mine.toml", theme("#nonsense"));
    terminal.wait_for("#nonsense");
    assert_eq!(accent(&terminal), vt100::Color::Rgb(4, 5, 6));
    assert_has(sandbox.read(sandbox.agent.join("settings.toml")), "theme = \"mine\"");
}

#[test]
fn a_theme_is_shown_while_it_is_pointed_at_and_escape_takes_it_back() {
    let sandbox = Sandbox::new();
    sandbox.put_agent("themes/mine.toml", theme("#010203"));
    let mut terminal = Terminal::spawn(&sandbox, &[Sandbox::PROGRAM], 80, 40);
    terminal.wait_for("% of ");
    let before = accent(&terminal);
    terminal.submit("/theme").press("mine");
    until("the preview", || accent(&terminal) == vt100::Color::Rgb(1, 2, 3));
    terminal.press(key::ESC);
    until("the old theme", || accent(&terminal) == before);
    assert!(!sandbox.agent.join("settings.toml").exists());
}

#[test]
fn a_pair_of_themes_follows_the_terminals_background() {
    let sandbox = Sandbox::new();
    sandbox.put_agent("themes/mine.toml", theme("#010203"));
    sandbox.settings(json!({"theme": "mine/dark"}));
    let mut terminal = ready(&sandbox, &[]);
    assert_ne!(accent(&terminal), vt100::Color::Rgb(1, 2, 3));
    terminal.press("\x1b]11;rgb:ffff/ffff/ffff\x07");
    until("the light one", || accent(&terminal) == vt100::Color::Rgb(1, 2, 3));
}

#[test]
fn keys_apply_on_save_and_a_wrong_name_is_reported() {
    let sandbox = Sandbox::new();
    let mut terminal = ready(&sandbox, &[]);
    sandbox.put_agent("keybindings.toml", "'app.exit' = 'ctrl+q'\n'app.exti' = 'f1'");
    terminal.wait_for("app.exti");
    terminal.submit("/hotkeys").wait_for("── Keys");
    terminal.press("quit").wait_for("→ ctrl+q");
    wait_editor(terminal.press(key::ESC).press(key::ctrl('d')).press("alive"), "alive");
    assert_eq!(terminal.press(key::ctrl('u')).press(key::ctrl('q')).wait_exit(), 0);
}

#[test]
fn copy_asks_the_terminal_where_there_is_no_desktop() {
    let sandbox = Sandbox::new();
    sandbox.model.script([say("Copy **me**")]);
    let mut terminal = ready(&sandbox, &[]);
    terminal.submit("/copy").wait_for("no answer to copy");
    terminal.submit("go").wait_idle("Copy me");
    terminal.submit("/copy").wait_for("Copied");
    assert_has(terminal.output(), "\x1b]52;c;Q29weSAqKm1lKio=\x07");
}

#[test]
fn help_lists_our_commands_and_those_of_others() {
    let sandbox = Sandbox::new();
    sandbox.put_agent("skills/zz/SKILL.md", "---\nname: zz\ndescription: One | *two*\n---\nx");
    let mut terminal = ready(&sandbox, &[]);
    terminal.submit("/help").wait_for("/model");
    assert_has(terminal.press("zz").wait_for("→ /skill:zz"), "One | *two*");
    wait_editor(terminal.press(key::ENTER), "/skill:zz");
}

fn project_with_a_prompt() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.put(".pi/APPEND_SYSTEM.md", "The project speaks.");
    sandbox
}

#[test]
fn the_first_request_waits_for_the_answer_about_trust_which_is_remembered() {
    let sandbox = project_with_a_prompt();
    let mut terminal = sandbox.terminal(&["hello"]);
    assert_has(terminal.wait_for("Trust this project?"), ".pi: APPEND_SYSTEM.md");
    terminal.press(key::ENTER);
    assert_has(sandbox.model.request(0).system(), "The project speaks.");
    drop(terminal);
    let _terminal = sandbox.terminal(&["again"]);
    assert_has(sandbox.model.request(1).system(), "The project speaks.");
}

#[test]
fn a_sentence_typed_at_the_question_trusts_nothing() {
    let sandbox = project_with_a_prompt();
    let mut terminal = sandbox.terminal(&[]);
    terminal.wait_for("Trust this project?");
    terminal.submit("fix the build please").press(key::ESC).submit("hello");
    assert_lacks(sandbox.model.request(0).system(), "The project speaks.");
    assert!(!sandbox.agent.join("trust.json").exists());

    terminal.wait_idle("↑");
    terminal.submit("/trust").press(key::DOWN).press(key::ENTER).wait_for("The project is trusted");
    terminal.submit("again");
    assert_has(sandbox.model.request(1).system(), "The project speaks.");
    assert!(!sandbox.agent.join("trust.json").exists());
}

#[test]
fn configuration_that_appears_later_is_asked_about() {
    let sandbox = Sandbox::new();
    let terminal = ready(&sandbox, &[]);
    sandbox.put(".pi/init.lua", "pi.ui.notify('ran')");
    assert_lacks(terminal.wait_for("Trust this project?"), "ran\n");
}

#[test]
fn escape_twice_in_an_empty_editor_opens_what_the_setting_names() {
    let sandbox = Sandbox::new();
    sandbox.settings(json!({"doubleEscapeAction": "fork"}));
    let mut terminal = ready(&sandbox, &[]);
    terminal.submit("the only prompt").wait_idle("↑");
    terminal.press(key::ESC.repeat(2)).wait_for("→ the only prompt");
}

#[test]
fn a_scripts_command_takes_the_place_of_ours_and_reload_reads_it_again() {
    let sandbox = Sandbox::new();
    let script = r#"
        local loads = pi.state.get("loads", 0) + 1
        pi.state.set("loads", loads)
        pi.register_command("help", function() pi.ui.notify("load " .. loads) end)"#;
    sandbox.put_agent("init.lua", script);
    let mut terminal = ready(&sandbox, &[]);
    terminal.submit("/help").wait_for("load 1");
    terminal.submit("/reload").wait_for("Reloaded");
    terminal.submit("/help").wait_for("load 2");
}
