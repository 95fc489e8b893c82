use serde_json::json;

use super::{bash, roles};
use crate::support::{Sandbox, assert_has, call, calls, say};

#[test]
fn the_model_works_until_it_has_nothing_to_call() {
    let s = Sandbox::new();
    s.model.script([call("write", json!({"path": "a.txt", "content": "one"})), bash("cat a.txt"), say("it says one")]);
    assert_eq!(s.run(&["-p", "go"]).ok().stdout, "it says one\n");
    assert_eq!(roles(&s.model.last()), ["user", "assistant", "tool", "assistant", "tool"]);
    assert_eq!(s.model.last().last("tool"), "one");
}

#[test]
fn events_come_in_pis_order() {
    let s = Sandbox::new();
    s.model.script([bash("true")]);
    let records = s.run(&["--mode", "json", "go"]).ok().records();
    let kinds = records.iter().map(|it| it["type"].as_str().unwrap()).filter(|it| !it.ends_with("_update"));
    let message = "message_start message_end";
    let expected = format!(
        "session agent_start turn_start {message} {message} tool_execution_start tool_execution_end {message} turn_end \
         turn_start {message} turn_end agent_end agent_settled"
    );
    assert_eq!(kinds.collect::<Vec<_>>().join(" "), expected);
}

#[test]
fn tools_that_only_read_run_side_by_side_and_answer_in_order() {
    let s = Sandbox::new();
    let script = r#"
        local arrived = false
        pi.register_tool { name = "first", read_only = true, execute = function()
          while not arrived do pi.sleep(5) end
          return "first"
        end }
        pi.register_tool { name = "second", read_only = true, execute = function() arrived = true return "second" end }"#;
    s.put_agent("extensions/pair.lua", script);
    s.model.script([calls([("first", json!({})), ("second", json!({}))])]);
    s.run(&["-p", "go"]).ok();
    assert_eq!(s.model.last().texts("tool"), ["first", "second"]);
}

#[test]
fn a_read_after_a_command_sees_what_the_command_did() {
    let s = Sandbox::new();
    s.put("a.txt", "old");
    let read = || ("read", json!({"path": "a.txt"}));
    s.model.script([calls([read(), ("bash", json!({"command": "sleep 0.05; printf new > a.txt"})), read()])]);
    s.run(&["-p", "go"]).ok();
    let results = s.model.last().texts("tool");
    assert_eq!([&results[0], &results[2]], ["old", "new"]);
}

#[test]
fn an_unknown_tool_is_answered_with_the_nearest_name() {
    let s = Sandbox::new();
    s.model.script([call("reed", json!({"path": "a"}))]);
    s.run(&["-p", "go"]).ok();
    assert_has(s.model.last().last("tool"), "There is no tool \"reed\"; did you mean \"read\"?");
}

#[test]
fn flags_choose_the_tools() {
    let s = Sandbox::new();
    s.put_agent("extensions/own.lua", "pi.register_tool { name = 'own', execute = function() end }");
    let cases: [(&[&str], &[&str]); 6] = [
        (&[], &["read", "bash", "edit", "write", "own"]),
        (&["--tools", "read,grep"], &["read", "grep"]),
        (&["--tools", "+ls,-bash"], &["read", "edit", "write", "ls", "own"]),
        (&["--exclude-tools", "bash,o*"], &["read", "edit", "write"]),
        (&["--no-builtin-tools"], &["own"]),
        (&["--no-tools"], &[]),
    ];
    for (flags, expected) in cases {
        s.run(&[flags, &["-p", "go"]].concat()).ok();
        assert_eq!(s.model.last().tools(), expected, "{flags:?}");
    }
}

#[test]
fn a_tool_that_is_not_declared_does_not_run() {
    let s = Sandbox::new();
    s.model.script([bash("touch ran")]);
    s.run(&["--exclude-tools", "bash", "-p", "go"]).ok();
    assert_has(s.model.last().last("tool"), "There is no tool \"bash\"");
    assert!(!s.project.join("ran").exists());
}
