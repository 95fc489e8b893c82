//! What scripts show, ask and take.

use super::{ready, wait_editor};
use crate::support::{
    Sandbox, assert_has, assert_lacks,
    terminal::{Terminal, key},
    until,
};

fn with_script(script: &str) -> (Sandbox, Terminal) {
    let sandbox = Sandbox::new();
    sandbox.put_agent("extensions/mine.lua", script);
    let terminal = ready(&sandbox, &[]);
    (sandbox, terminal)
}

#[test]
fn slots_have_their_places_and_go_with_the_version_that_filled_them() {
    let (sandbox, terminal) = with_script(
        r#"
        pi.ui.set_header("My header")
        pi.ui.set_widget("up", { "Above", { "left", { text = ".", fill = true }, "right" } })
        pi.ui.set_widget("down", "Below", { below = true })
        pi.ui.set_status("b", "second")
        pi.ui.set_status("a", "first")"#,
    );
    terminal.wait_for("first · second");
    sandbox.put_agent("extensions/other.lua", "pi.ui.set_footer('My footer')");
    insta::assert_snapshot!(terminal.wait_for("My footer").lines().skip(16).collect::<Vec<_>>().join("\n"));
    assert_has(terminal.text(), "My header");

    sandbox.put_agent("extensions/mine.lua", "pi.ui.set_widget('new', 'Anew')");
    let screen = terminal.wait_until("the swap", |screen| screen.contains("Anew") && screen.contains("/ commands"));
    ["Above", "Below", "second", "My header"].iter().for_each(|old| assert_lacks(&screen, old));
}

#[test]
fn a_failure_to_load_stays_in_view_until_it_is_mended() {
    let (sandbox, terminal) = with_script("pi.ui.set_status('s', 'good')");
    sandbox.put_agent("extensions/mine.lua", "\nlocal = 1");
    assert_has(terminal.wait_for("✗ "), "mine.lua:2");
    assert_has(terminal.text(), "good");
    sandbox.put_agent("extensions/mine.lua", "local mended");
    terminal.wait_gone("✗ ");
}

#[test]
fn each_kind_of_dialog_gives_its_answer() {
    let (_sandbox, mut terminal) = with_script(
        r#"pi.register_command("quiz", function()
          local answers = {
            pi.ui.select("Which?", { "red", "green" }), tostring(pi.ui.confirm("Sure?", "It is for good.")),
            pi.ui.input("Name?", "a hint"), (pi.ui.editor("Notes?", "one"):gsub("\n", "/")), tostring(pi.ui.input("More?")),
          }
          pi.ui.notify(table.concat(answers, ","))
        end)"#,
    );
    terminal.submit("/quiz");
    let steps =
        [("Which?", "\x1b[B\r"), ("for good", "n\r"), ("a hint", "Al\r"), ("Notes?", "\ntwo\r"), ("More?", key::ESC)];
    for (question, keys) in steps {
        terminal.wait_for(question);
        terminal.press(keys);
    }
    terminal.wait_for("green,false,Al,one/two,nil");
}

#[test]
fn a_dialog_shows_the_time_left_and_closes_when_it_is_up() {
    let (_sandbox, mut terminal) = with_script(
        r#"pi.register_command("quiz", function(ms)
          pi.ui.notify("got " .. tostring(pi.ui.select("Which?", { "a" }, { timeout = tonumber(ms) })))
        end)"#,
    );
    terminal.submit("/quiz 50").wait_for("got nil");
    terminal.wait_gone("Which?");
    terminal.submit("/quiz 50000").wait_for("closes in 4");
}

#[test]
fn a_shortcut_drives_the_editor_and_runs_actions() {
    let (_sandbox, mut terminal) = with_script(
        r#"pi.register_shortcut("alt+u", function()
          pi.ui.set_editor_text(pi.ui.get_editor_text():upper() .. pi.ui.get_caret(), 1)
          pi.run_action("tui.editor.cursorRight")
          pi.ui.insert_text("-" .. pi.ui.size().width .. "-")
        end)
        pi.register_shortcut("alt+x", function() pi.run_action("app.nonsense") end)"#,
    );
    wait_editor(terminal.press("abc\x1bu"), "AB-80-C3");
    terminal.press("\x1bx").wait_for("unknown action");
}

#[test]
fn keys_that_a_handler_keeps_or_passes_stay_in_order() {
    let (_sandbox, mut terminal) = with_script(
        r#"pi.ui.on_key(function(event)
          if event.text == "o" then pi.ui.insert_text("0") return true end
          return event.key == "ctrl+c"
        end)"#,
    );
    // A busy machine may miss the deadline, which rightly lets a key through.
    until("the handler's text", || {
        terminal.press("\x03foo bor.").wait_for(".\n──");
        let typed = super::editor(&terminal.text());
        wait_editor(terminal.press(key::ctrl('c')).press("z"), "z");
        typed == "f00 b0r."
    });
}

#[test]
fn a_handler_that_never_returns_takes_no_key() {
    let (_sandbox, mut terminal) = with_script("pi.ui.on_key(function() pi.sleep(1000000) end)");
    wait_editor(terminal.press("every key arrives"), "every key arrives");
}

#[test]
fn typing_and_escape_work_while_a_command_spins() {
    let (_sandbox, mut terminal) = with_script("pi.register_command('spin', function() while true do end end)");
    terminal.submit("/spin").wait_for("Running /spin");
    wait_editor(terminal.press("alive"), "alive");
    terminal.press(key::ESC).wait_gone(" to stop ");
}

#[test]
fn an_overlay_draws_pixels_and_gets_keys_and_clicks_but_never_ctrl_c() {
    let (_sandbox, mut terminal) = with_script(
        r#"pi.register_command("paint", function()
          pi.ui.overlay({ title = "Paint", width = 20, height = 4 }, function(event, view)
            view.canvas(20, 4, 0x000000)
            view.rect(1, 1, 2, 1, 0xff0000)
            view.draw(event.type .. " " .. (event.key or event.x or event.width))
            return true
          end)
          pi.ui.notify("over")
        end)"#,
    );
    let screen = terminal.submit("/paint").wait_for("resize 20");
    insta::assert_snapshot!(screen.lines().skip(9).take(6).map(str::trim_start).collect::<Vec<_>>().join("\n"));
    let cell = terminal.screen().cell(10, 30).cloned().unwrap();
    assert_eq!((cell.fgcolor(), cell.bgcolor()), (vt100::Color::Rgb(255, 0, 0), vt100::Color::Rgb(0, 0, 0)));
    terminal.press(key::ESC).wait_for("key escape");
    terminal.press("\x1b[<0;33;12M").wait_for("mouse 3");
    assert_lacks(terminal.press(key::ctrl('c')).wait_for("over"), "Paint");
}

#[test]
fn a_question_waits_for_a_pause_in_typing_and_leaves_the_draft_alone() {
    let (_sandbox, mut terminal) = with_script(
        r#"pi.ui.on_key(function(event)
          if event.text == "?" then pi.after(0, function() pi.ui.confirm("Sure?") end) end
        end)"#,
    );
    terminal.press(format!("?{}", "y".repeat(60))).wait_for("Sure?");
    wait_editor(terminal.press(key::ESC), &format!("?{}", "y".repeat(60)));
}

#[test]
fn all_of_a_long_question_can_be_read_with_its_answers_in_view() {
    let (_sandbox, mut terminal) = with_script(
        r#"pi.register_command("quiz", function() pi.ui.confirm("Run?", ("harmless\n"):rep(50) .. "the sting") end)"#,
    );
    assert_lacks(terminal.submit("/quiz").wait_for("of 51"), "the sting");
    assert_has(terminal.press("\x1b[6~".repeat(9)).wait_for("the sting"), "→ Yes");
}

#[test]
fn a_field_stays_in_view_below_a_long_question() {
    let (_sandbox, mut terminal) = with_script(
        r#"pi.register_command("quiz", function() pi.ui.input("Name?\n" .. ("line\n"):rep(50) .. "the end") end)"#,
    );
    terminal.submit("/quiz").wait_for("of 51");
    terminal.press("typed").wait_for("> typed");
    assert_has(terminal.press("\x1b[6~".repeat(9)).wait_for("the end"), "> typed");
}

#[test]
fn an_answer_too_wide_for_its_list_is_written_out_while_it_is_pointed_at() {
    let (_sandbox, mut terminal) = with_script(
        r#"pi.register_command("quiz", function() pi.ui.select("Which?", { "short", ("word "):rep(40) .. "sting" }) end)"#,
    );
    assert_lacks(terminal.submit("/quiz").wait_for("→ short"), "sting");
    terminal.press(key::DOWN).wait_for("sting");
}

#[test]
fn a_title_goes_with_the_script_that_set_it() {
    let (sandbox, terminal) = with_script("pi.ui.set_title('mine')");
    let title_is = |start: &str| terminal.output().rsplit("\x1b]2;").next().is_some_and(|it| it.starts_with(start));
    terminal.wait_until("the script's title", |_| title_is("mine"));
    sandbox.put_agent("extensions/mine.lua", "");
    terminal.wait_until("our title", |_| title_is("π"));
}
