use serde_json::{Value, json};

use crate::support::{Rpc, Sandbox, assert_has};

/// An agent with the command `/go`, whose handler has this body.
fn with_command(sandbox: &Sandbox, body: &str) -> Rpc {
    let script = format!("pi.register_command('go', {{ description = 'Go', handler = function()\n{body}\nend }})");
    sandbox.put_agent("extensions/go.lua", script);
    sandbox.rpc(&[])
}

fn go(rpc: &mut Rpc) {
    rpc.send(json!({"type": "prompt", "message": "/go"}));
}

#[test]
fn each_dialog_is_asked_and_its_answer_reaches_the_script() {
    for (call, method, answer, seen) in [
        ("select('Which?', {'a', 'b'})", "select", json!({"value": "b"}), "b"),
        ("select('Which?', {'a', 'b'})", "select", json!({"value": "c"}), "nil"),
        ("confirm('Which?', 'Sure?')", "confirm", json!({"confirmed": true}), "true"),
        ("confirm('Which?', 'Sure?')", "confirm", json!({"confirmed": "yes"}), "false"),
        ("input('Which?')", "input", json!({"value": "typed"}), "typed"),
        ("editor('Which?', 'draft')", "editor", json!({"cancelled": true}), "nil"),
    ] {
        let sandbox = Sandbox::new();
        let mut rpc = with_command(&sandbox, &format!("pi.ui.notify(tostring(pi.ui.{call}))"));
        go(&mut rpc);
        let dialog = rpc.expect_ui(method);
        assert_eq!(dialog["title"], "Which?");
        rpc.answer(&json!({"id": "another"}), json!({"value": "a"}));
        rpc.get("get_state");
        rpc.answer(&dialog, answer);
        assert_eq!(rpc.expect_ui("notify")["message"], seen);
        assert_eq!(rpc.expect("response")["data"]["disposition"], "handled");
    }
}

#[test]
fn a_dialog_ends_with_its_time_limit_with_abort_and_with_stdin() {
    let sandbox = Sandbox::new();
    let mut rpc = with_command(&sandbox, "pi.ui.confirm('One', '', { timeout = 1 }) pi.ui.input('Two')");
    go(&mut rpc);
    assert_eq!(rpc.expect_ui("confirm")["timeout"], 1);
    rpc.expect_ui("input");
    rpc.get("abort");
    go(&mut rpc);
    rpc.expect_ui("input");
    rpc.process.finish().ok();
}

#[test]
fn a_dialog_at_start_up_is_answered_while_commands_wait() {
    let sandbox = Sandbox::new();
    sandbox.put_agent(
        "extensions/a.lua",
        "pi.on('session_start', function() pi.session.set_name(pi.ui.input('Name?')) end)",
    );
    let mut rpc = Rpc::spawn(&mut sandbox.command(&["--mode", "rpc"]));
    rpc.send(json!({"type": "get_state"}));
    let dialog = rpc.expect_ui("input");
    rpc.answer(&dialog, json!({"value": "Mine"}));
    assert_eq!(rpc.expect("response")["data"]["sessionName"], "Mine");
}

#[test]
fn what_a_script_shows_is_passed_on_and_taken_away_when_it_is_deleted() {
    let sandbox = Sandbox::new();
    let mut rpc =
        with_command(&sandbox, "pi.ui.set_status('s', 'busy') pi.ui.set_widget('w', {'a', 'b'}) error('oops')");
    rpc.prompt("/go");
    assert_eq!(rpc.expect_ui("setStatus")["statusText"], "busy");
    assert_eq!(rpc.expect_ui("setWidget")["widgetLines"], json!(["a", "b"]));
    assert_has(rpc.expect("extension_error")["error"].as_str().unwrap(), "go.lua:2");
    std::fs::remove_file(sandbox.agent.join("extensions/go.lua")).unwrap();
    assert_eq!(rpc.expect_ui("setStatus").get("statusText"), None);
    assert_eq!(rpc.expect_ui("setWidget").get("widgetLines"), None);
}

#[test]
fn commands_are_listed_with_their_source_and_a_script_can_end_the_process() {
    let sandbox = Sandbox::new();
    sandbox.put_agent("prompts/fix.md", "Fix it");
    let mut rpc = with_command(&sandbox, "pi.quit()");
    let commands = rpc.get("get_commands")["commands"].take();
    let named = |name: &str| -> &Value { commands.as_array().unwrap().iter().find(|it| it["name"] == name).unwrap() };
    assert_eq!((&named("go")["source"], &named("go")["description"]), (&json!("extension"), &json!("Go")));
    let path = sandbox.agent.join("prompts/fix.md");
    assert_eq!(
        named("fix")["sourceInfo"],
        json!({"path": path, "source": "auto", "scope": "user", "origin": "top-level"})
    );
    assert_has(rpc.refused("steer", json!({"message": "/go"})), "cannot be queued");
    go(&mut rpc);
    rpc.process.wait().ok();
}
