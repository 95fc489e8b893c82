use rustix::process::Signal;
use serde_json::json;

use super::{roles, waiting_command};
use crate::support::{Gate, Rpc, Sandbox, assert_has, call, calls, refuse, say, until};

/// An agent in the middle of the first of two calls.
fn busy(s: &Sandbox) -> Rpc {
    s.model.script([calls([("bash", waiting_command()), ("write", json!({"path": "second", "content": ""}))])]);
    let mut rpc = s.rpc(&[]);
    rpc.ask("prompt", json!({"message": "go"}));
    until("the command to begin", || s.project.join("began").exists());
    rpc
}

#[test]
fn steering_arrives_when_the_running_call_ends_and_skips_the_rest() {
    let s = Sandbox::new();
    let mut rpc = busy(&s);
    rpc.ask("steer", json!({"message": "stop that"}));
    s.put("go", "");
    rpc.expect("agent_settled");
    let request = s.model.request(1);
    assert_eq!(roles(&request), ["user", "assistant", "tool", "tool", "user"]);
    assert_has(&request.texts("tool")[0], "waited");
    assert_eq!(request.last("tool"), "Not run: the user sent a new message first.");
    assert!(!s.project.join("second").exists());
}

#[test]
fn follow_ups_wait_for_the_end_of_the_run_and_go_one_at_a_time() {
    let s = Sandbox::new();
    let mut rpc = busy(&s);
    for message in ["then this", "and that"] {
        rpc.ask("follow_up", json!({"message": message}));
    }
    assert_eq!(rpc.get("get_state")["pendingMessageCount"], 2);
    s.put("go", "");
    rpc.expect("agent_settled");
    let prompts: Vec<_> = s.model.requests().iter().map(|request| request.last("user")).collect();
    assert_eq!(prompts, ["go", "go", "then this", "and that"]);
    assert!(s.project.join("second").exists());
}

#[test]
fn a_setting_delivers_all_steering_at_once() {
    let s = Sandbox::new();
    s.settings(json!({"steeringMode": "all"}));
    let mut rpc = busy(&s);
    for message in ["one", "two"] {
        rpc.ask("steer", json!({"message": message}));
    }
    s.put("go", "");
    rpc.expect("agent_settled");
    assert_eq!(s.model.request(1).texts("user"), ["go", "one", "two"]);
}

#[test]
fn a_prompt_during_a_run_must_say_how_it_waits() {
    let s = Sandbox::new();
    assert_has(busy(&s).refused("prompt", json!({"message": "more"})), "steer");
}

#[test]
fn abort_answers_every_call_so_that_the_conversation_can_go_on() {
    let s = Sandbox::new();
    let mut rpc = busy(&s);
    rpc.get("abort");
    assert_eq!(rpc.expect("agent_settled")["aborted"], true);
    rpc.prompt("again");
    assert_eq!(roles(&s.model.request(1)), ["user", "assistant", "tool", "tool", "user"]);
    assert_eq!(s.model.request(1).last("tool"), "Not run: the user aborted.");
    assert!(!s.project.join("second").exists());
}

#[test]
fn abort_keeps_the_part_of_the_answer_that_arrived() {
    let s = Sandbox::new();
    s.model.script([say("so far").held(&Gate::default())]);
    let mut rpc = s.rpc(&[]);
    rpc.ask("prompt", json!({"message": "go"}));
    rpc.expect_where("text", |record| record["assistantMessageEvent"]["delta"] == "so far");
    rpc.get("abort");
    let answer = rpc.expect("turn_end")["message"].take();
    assert_eq!((&answer["stopReason"], &answer["content"][0]["text"]), (&json!("aborted"), &json!("so far")));
}

#[test]
fn a_scripts_message_waits_until_the_turns_results_are_in() {
    let s = Sandbox::new();
    let script = "pi.register_tool { name = 'note', execute = function() pi.send_message('aside') return 'noted' end }";
    s.put_agent("extensions/note.lua", script);
    s.model.script([call("note", json!({}))]);
    s.run(&["-p", "go"]).ok();
    assert_eq!(roles(&s.model.last()), ["user", "assistant", "tool", "user"]);
    assert_eq!(s.model.last().last("user"), "aside");
}

#[test]
fn steering_that_waits_goes_with_the_next_prompt_as_the_inspector_shows() {
    let s = Sandbox::new();
    let mut rpc = s.rpc(&[]);
    rpc.ask("steer", json!({"message": "be quick"}));
    assert_has(rpc.ask("get_context", json!({"message": "go"})).to_string(), "be quick");
    rpc.prompt("go");
    assert_eq!(s.model.request(0).texts("user"), ["go", "be quick"]);
}

#[test]
fn steering_during_a_failed_request_goes_with_the_retry() {
    let (s, gate) = (Sandbox::new(), Gate::default());
    s.settings(json!({"retry": {"baseDelayMs": 1}}));
    s.model.script([refuse(500, "later").wait(&gate)]);
    let mut rpc = s.rpc(&[]);
    rpc.ask("prompt", json!({"message": "go"}));
    s.model.request(0);
    rpc.ask("steer", json!({"message": "be quick"}));
    gate.open();
    rpc.expect("agent_settled");
    assert_eq!(s.model.request(1).texts("user"), ["go", "be quick"]);
}

#[test]
fn follow_ups_outlast_a_compaction_that_interrupts_the_run() {
    let s = Sandbox::new();
    let mut rpc = busy(&s);
    for message in ["then this", "and that"] {
        rpc.ask("follow_up", json!({"message": message}));
    }
    rpc.get("compact");
    assert_eq!([2, 3].map(|index| s.model.request(index).last("user")), ["then this", "and that"]);
}

#[test]
fn an_abort_as_the_run_settles_loses_no_follow_up() {
    let s = Sandbox::new();
    let script = "local asked pi.on('agent_before_settle', function() \
        if not asked then asked = true pi.ui.confirm('Stop?') end end)";
    s.put_agent("extensions/slow.lua", script);
    let mut rpc = s.rpc(&[]);
    rpc.ask("prompt", json!({"message": "go"}));
    rpc.expect_ui("confirm");
    rpc.ask("follow_up", json!({"message": "then this"}));
    rpc.get("abort");
    assert_eq!(s.model.request(1).last("user"), "then this");
}

#[test]
fn a_script_that_always_goes_on_begins_no_run_during_shutdown() {
    let s = Sandbox::new();
    s.put_agent("extensions/again.lua", "pi.on('agent_end', function() pi.send_user_message('again') end)");
    let mut rpc = busy(&s);
    rpc.process.signal(Signal::TERM);
    rpc.process.wait();
    assert_eq!(s.model.requests().len(), 1);
}
