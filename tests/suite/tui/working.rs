//! While the agent works.

use serde_json::json;

use super::{ready, wait_editor};
use crate::support::{Gate, Sandbox, assert_has, call, is_running, refuse, say, terminal::key, until, until_some};

const ALT_ENTER: &str = "\x1b\r";
const ALT_UP: &str = "\x1b[1;3A";

#[test]
fn messages_wait_in_view_and_go_in_their_turn() {
    let (sandbox, gate) = (Sandbox::new(), Gate::default());
    sandbox.model.script([say("Busy").held(&gate)]);
    let mut terminal = ready(&sandbox, &[]);
    terminal.submit("go").wait_for("Busy");
    terminal.press(format!("later{ALT_ENTER}")).submit("sooner").wait_for("steer: sooner");
    assert_has(terminal.text(), "follow-up: later");
    gate.open();
    assert_eq!(sandbox.model.request(2).texts("user"), ["go", "sooner", "later"]);
    terminal.wait_gone("follow-up:");
}

#[test]
fn a_waiting_paste_comes_back_whole_before_the_draft() {
    let (sandbox, gate) = (Sandbox::new(), Gate::default());
    sandbox.model.script([say("Busy").held(&gate)]);
    let (mut terminal, text) = (ready(&sandbox, &[]), "word ".repeat(500) + "end");
    terminal.submit("go").wait_for("Busy");
    terminal.paste(&text).press(key::ENTER).wait_for("steer: word");
    terminal.press("draft").press(ALT_UP).wait_gone("steer:");
    terminal.press(key::ENTER).wait_for("steer: word");
    gate.open();
    assert_eq!(sandbox.model.request(1).last("user"), format!("{text}\n\ndraft"));
}

#[test]
fn escape_and_ctrl_c_stop_the_work_and_take_messages_back() {
    for stop in [key::ESC.into(), key::ctrl('c')] {
        let sandbox = Sandbox::new();
        sandbox.model.script([call("bash", json!({"command": "echo $$ > pid; sleep 100"}))]);
        let mut terminal = ready(&sandbox, &[]);
        terminal.submit("go").wait_for("Running bash");
        let read = || std::fs::read_to_string(sandbox.project.join("pid")).ok().filter(|pid| pid.ends_with('\n'));
        let pid = until_some("the command", read);
        terminal.submit("and then").wait_for("steer: and then");
        wait_editor(terminal.press(stop), "and then");
        until("the command to end", || !is_running(pid.trim()));
        terminal.wait_gone(" to stop ");
        assert_eq!(sandbox.model.requests().len(), 1);
    }
}

#[test]
fn a_retry_counts_down_until_escape() {
    let sandbox = Sandbox::new();
    sandbox.model.script([refuse(429, "slow down").header("retry-after", "50")]);
    let mut terminal = ready(&sandbox, &[]);
    terminal.submit("go").wait_for("Retry 1 of 3 in 4");
    terminal.press(key::ESC).wait_gone(" to stop ");
    assert_eq!(sandbox.model.requests().len(), 1);
}

#[test]
fn escape_stops_the_users_own_command() {
    let sandbox = Sandbox::new();
    let mut terminal = ready(&sandbox, &[]);
    terminal.submit("!sleep 100").wait_for("Running the command");
    terminal.wait_for("● ! sleep");
    terminal.press(key::ESC).wait_gone("● ! sleep");
    terminal.submit("go");
    assert_has(sandbox.model.request(0).text(), "sleep 100");
}

#[test]
fn two_commands_at_once_each_show_their_own_output() {
    let sandbox = Sandbox::new();
    let mut terminal = ready(&sandbox, &[]);
    terminal.submit("!until [ -e go ]; do sleep 0.02; done; echo $((6 * 7)); sleep 100").wait_for("● ! until");
    terminal.submit("!touch go; sleep 100").wait_for("● ! touch");
    assert_has(terminal.wait_for("│ 42"), "│ 42\n\n ● ! touch");
    terminal.press(key::ESC).wait_gone(" to stop ");
}
