//! Scripts in the terminal interface.

use super::*;
use crate::support::{
    assert_has,
    terminal::key::{DOWN, ENTER, ESC},
};

#[test]
fn a_failure_to_load_stays_in_view_until_it_is_mended() {
    let sandbox = Sandbox::new();
    let path = sandbox.put_agent("extensions/a.lua", GUARD);
    let mut terminal = sandbox.terminal(&[]);
    terminal.submit("hi").wait_idle("done");
    sandbox.put(&path, "error('pinned')");
    terminal.wait_for("a.lua:1: pinned");
    sandbox.model.script([say(&format!("{}the end", "filler\n\n".repeat(60)))]);
    assert_has(terminal.submit("more").wait_idle("the end"), "a.lua:1: pinned");
    sandbox.put(&path, GUARD);
    terminal.wait_gone("pinned");
}

#[test]
fn after_a_failure_at_start_no_tool_runs_until_the_user_agrees() {
    let sandbox = Sandbox::new();
    sandbox.put_agent("extensions/guard.lua", "broken(");
    let run = || call("bash", json!({"command": "echo it ran"}));
    sandbox.model.script([run(), say("first"), run(), run(), say("second")]);
    let mut terminal = sandbox.terminal(&[]);
    terminal.submit("go").wait_for("Run tools without");
    terminal.press(DOWN).press(ENTER).wait_idle("first");
    assert_has(sandbox.model.last().last("tool"), "Blocked by guard");
    terminal.submit("again").wait_for("Run tools without");
    terminal.press(ENTER).wait_idle("second");
    assert!(sandbox.model.last().texts("tool")[1..].iter().all(|result| result.contains("it ran")));
}

#[test]
fn typing_and_escape_work_while_a_handler_spins() {
    let sandbox = Sandbox::new();
    sandbox.settings(json!({"scriptLimits": {"runningMs": 600_000}}));
    sandbox
        .put_agent("extensions/g.lua", "pi.on('tool_call', function() pi.ui.notify('spinning') while true do end end)");
    sandbox.model.script([call("write", json!({"path": "harm", "content": ""}))]);
    let mut terminal = sandbox.terminal(&[]);
    terminal.submit("go").wait_for("spinning");
    terminal.press("still typing").wait_for("still typing");
    terminal.press(ESC).wait_idle("still typing");
    assert!(!sandbox.project.join("harm").exists());
}

#[test]
fn lua_evaluates_in_a_state_that_lasts_and_has_the_api() {
    let sandbox = Sandbox::new();
    let mut terminal = sandbox.terminal(&[]);
    terminal.submit("/lua kept = 6 print('said' .. kept)").wait_for("said6");
    terminal.submit("/lua { kept * 7, pi.mode() }").wait_for(r#"[42, "tui"]"#);
    assert_has(terminal.submit("/lua kept.field").wait_for("attempt to index"), "✗ lua:1: attempt");
    terminal.submit("/lua pi.register_command('made', function() pi.ui.notify('from' .. kept) end) return kept * 111");
    terminal.wait_for("666");
    terminal.submit("/made").wait_for("from6");
}

#[test]
fn scripts_shows_each_ones_state_and_log() {
    let sandbox = Sandbox::new();
    sandbox.put_agent("extensions/chatty.lua", format!("io.write('in ', 2) print(' parts') {GUARD}"));
    let mut terminal = sandbox.terminal(&[]);
    terminal.submit("hi").wait_idle("done");
    assert_has(terminal.submit("/scripts").wait_for("chatty.lua"), "live");
    let details = terminal.press("chatty").press(ENTER).wait_for("in 2 parts");
    assert_has(details, "events: tool_call");
}

#[test]
fn reload_runs_every_script_again() {
    let sandbox = Sandbox::new();
    let counting = "pi.state.set('n', pi.state.get('n', 0) + 1) pi.ui.set_status('s', 'load ' .. pi.state.get('n'))";
    sandbox.put_agent("extensions/a.lua", counting);
    let mut terminal = sandbox.terminal(&[]);
    terminal.wait_for("load 1");
    terminal.submit("/reload").wait_for("load 2");
}
