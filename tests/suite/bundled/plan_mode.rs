use serde_json::{Value, json};

use crate::{support::*, tools::*};

const ON: &[&str] = &["-e", "builtin:plan-mode"];
const REFUSED: &str = "Until the user approves a plan";

fn propose() -> (&'static str, Value) {
    ("plan", json!({ "steps": ["Write a", "Check it"] }))
}

fn done(step: u32) -> (&'static str, Value) {
    ("plan", json!({ "done": step }))
}

#[test]
fn while_planning_only_reading_works() {
    let sandbox = Sandbox::new();
    sandbox.put("a", "one\n");
    let args = [ON, &["--plan"]].concat();
    for outcome in run_with(&sandbox, &args, [read("a"), bash("cat a | sort 2>/dev/null")]) {
        assert_eq!(outcome.ok(), "one\n");
    }
    assert_has(sandbox.model.last().text(), "Plan mode is on");
    let changes =
        [write("b", ""), edit("a", "one", "x"), bash("ls; rm a"), bash("echo >a"), bash("touch b"), bash("'")];
    run_with(&sandbox, &args, changes).iter().for_each(|outcome| outcome.fails(REFUSED));
    assert_eq!(sandbox.read("a"), "one\n");
    run_with(&sandbox, ON, [write("b", "")])[0].ok();
}

#[test]
fn a_plan_is_revised_approved_and_carried_out_in_view() {
    let sandbox = Sandbox::new();
    let mut rpc = sandbox.rpc(ON);
    sandbox.model.script([
        calls([propose(), write("a", "early")]),
        calls([propose()]),
        calls([write("a", "x"), write(".pi/init.lua", ""), done(1)]),
        calls([done(3), done(2)]),
    ]);
    rpc.send(json!({ "type": "prompt", "message": "/plan make a" }));
    let first = rpc.expect_ui("select");
    assert_eq!(first["title"], "The plan\n1. Write a\n2. Check it");
    rpc.answer(&first, json!({ "value": "Ask for changes" }));
    let wish = rpc.expect_ui("input");
    rpc.answer(&wish, json!({ "value": "be brief" }));
    let second = rpc.expect_ui("select");
    rpc.answer(&second, json!({ "value": "Carry it out" }));
    let configuration = rpc.expect_ui("confirm");
    rpc.answer(&configuration, json!({ "confirmed": false }));
    rpc.expect_where("progress", |record| record["widgetLines"] == json!(["✓ Write a", "▸ Check it"]));
    rpc.expect("agent_settled");

    let (first, last) = (sandbox.model.request(0), sandbox.model.last());
    let expected = ["be brief", REFUSED, "approved", "Wrote", "configuration", "Next: 2.", "no such step", "All steps"];
    assert_eq!(last.texts("tool").len(), expected.len());
    last.texts("tool").iter().zip(expected).for_each(|(told, part)| assert_has(told, part));
    assert_eq!(sandbox.read("a"), "x");
    assert_eq!((first.system(), first.tools()), (last.system(), last.tools()));
}

#[test]
fn with_nobody_there_the_plan_waits_in_the_session() {
    let sandbox = Sandbox::new();
    let pi = |args: &[&str]| sandbox.run(&[ON, &["-p"], args].concat()).ok();
    sandbox.model.script([calls([propose()])]);
    pi(&["--plan", "make a"]);
    assert_has(sandbox.model.last().last("tool"), "Not approved yet");

    sandbox.model.script([calls([write("a", "x")])]);
    pi(&["-c", "do it"]);
    assert_has(sandbox.model.last().last("tool"), REFUSED);
    assert_eq!(sandbox.model.last().text().matches("Plan mode is on").count(), 1);

    sandbox.model.script([calls([write("a", "x")])]);
    pi(&["-c", "/plan go"]);
    assert_has(sandbox.model.last().text(), "2. Check it");
    assert_eq!(sandbox.read("a"), "x");
}

#[test]
fn the_command_switches_it_on_and_off() {
    let sandbox = Sandbox::new();
    let mut rpc = sandbox.rpc(ON);
    for expected in [REFUSED, "Wrote"] {
        rpc.prompt("/plan");
        sandbox.model.script([calls([write("a", "x")])]);
        rpc.prompt("go");
        assert_has(sandbox.model.last().last("tool"), expected);
    }
    assert_has(sandbox.model.last().text(), "Plan mode is off");
}

#[test]
fn between_plans_the_user_can_allow_a_change_of_the_configuration() {
    let sandbox = Sandbox::new();
    let mut rpc = sandbox.rpc(ON);
    sandbox.model.script([calls([write("~/.pi/agent/AGENTS.md", "x")])]);
    rpc.send(json!({ "type": "prompt", "message": "go" }));
    let asked = rpc.expect_ui("confirm");
    assert_eq!(asked["message"], "~/.pi/agent/AGENTS.md");
    rpc.answer(&asked, json!({ "confirmed": true }));
    rpc.expect("agent_settled");
    assert_eq!(sandbox.read(sandbox.agent.join("AGENTS.md")), "x");
}
