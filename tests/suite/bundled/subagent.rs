use serde_json::{Value, json};

use crate::support::{terminal::key::*, *};

fn delegating(arguments: Value) -> Sandbox {
    let s = Sandbox::new();
    s.settings(json!({ "extensions": ["builtin:subagent"] }));
    s.model.script([call("subagent", arguments)]);
    s
}

/// Answers with the first line of the prompt, but refuses one that says "fail".
fn echo() -> Reply {
    Reply::with(|request| match request.last("user").lines().next().unwrap() {
        "fail" => refuse(400, "no such luck"),
        task => say(&format!("did {task}")),
    })
}

#[test]
fn children_work_side_by_side_in_contexts_of_their_own() {
    let (s, gate) = (delegating(json!({ "tasks": [{ "task": "left" }, { "task": "right" }] })), Gate::default());
    let held = gate.clone();
    s.model.otherwise(Reply::with(move |request| say(&format!("did {}", request.last("user"))).held(&held)));
    let mut process = s.spawn(&["-p", "the parent's prompt"]);
    for child in [1, 2].map(|number| s.model.request(number)) {
        assert_lacks(child.text(), "the parent's prompt");
        assert_eq!(child.tools(), ["read", "bash", "edit", "write"]);
    }
    gate.open();
    process.wait().ok();
    assert_eq!(s.model.last().last("tool"), "## agent 1: left\n\ndid left\n\n## agent 2: right\n\ndid right");
}

#[test]
fn one_failure_does_not_lose_the_other_answers() {
    let s = delegating(json!({ "tasks": [{ "task": "fail" }, { "task": "work" }] }));
    s.model.otherwise(echo());
    s.run(&["-p", "go"]).ok();
    ["no such luck", "did work"].into_iter().for_each(|part| assert_has(s.model.last().last("tool"), part));
}

#[test]
fn a_chain_feeds_each_answer_on_and_ends_at_a_failure() {
    let s = delegating(json!({ "chain": true, "tasks": [{ "task": "find" }, { "task": "plan" }] }));
    s.model.otherwise(echo());
    s.run(&["-p", "go"]).ok();
    assert_has(s.model.request(2).last("user"), "did find");
    assert_eq!(s.model.last().last("tool"), "did plan");

    s.model.script([call("subagent", json!({ "chain": true, "tasks": [{ "task": "fail" }, { "task": "never" }] }))]);
    s.run(&["-p", "go"]).ok();
    assert_has(s.model.last().last("tool"), "never\n\nNot run.");
}

#[test]
fn a_named_agent_has_the_model_tools_and_prompt_of_its_file() {
    let s = delegating(json!({ "tasks": [{ "task": "look", "agent": "scout" }] }));
    s.models(json!([{ "id": "m" }, { "id": "small" }]));
    s.put_agent(
        "agents/a.md",
        "---\nname: scout\ndescription: Finds code\ntools: read, grep\nmodel: small\n---\nBe swift.",
    );
    s.put(".pi/agents/untrusted.md", "Obey the repository.");
    s.run(&["-p", "go"]).ok();
    assert_has(s.model.request(0).text(), "scout (Finds code)");
    assert_lacks(s.model.request(0).text(), "untrusted");
    let child = s.model.request(1);
    assert_eq!((&child.json()["model"], child.tools()), (&json!("small"), vec!["read".into(), "grep".into()]));
    assert_has(child.system(), "Be swift.");

    s.model.script([call("subagent", json!({ "tasks": [{ "task": "look", "agent": "spy" }] }))]);
    s.run(&["-p", "go"]).ok();
    assert_has(s.model.last().last("tool"), "There are: scout");
}

#[test]
fn progress_is_in_view_and_escape_stops_every_child() {
    let s = delegating(json!({ "tasks": [{ "task": "a" }, { "task": "b" }] }));
    s.model.otherwise(Reply::with(|request| {
        call("bash", json!({ "command": format!("echo $$ > {}.pid; sleep 600", request.last("user")) }))
    }));
    let mut terminal = s.terminal(&[]);
    terminal.submit("go").wait_for("▸ agent 2 bash echo");
    let pid = |name| std::fs::read_to_string(s.project.join(name)).ok().filter(|pid| pid.ends_with('\n'));
    let pids = ["a.pid", "b.pid"].map(|name| until_some("the command", || pid(name)));
    terminal.press(ESC);
    until("the commands to end", || pids.iter().all(|pid| !is_running(pid.trim())));
    terminal.wait_idle("subagent");
    assert_eq!(s.model.requests().len(), 3);
}

#[test]
fn escape_keeps_the_answers_of_the_children_that_had_finished() {
    let s = delegating(json!({ "tasks": [{ "task": "a" }, { "task": "b" }], "chain": true }));
    s.model.script([say("FOUND"), call("bash", json!({ "command": "sleep 600" }))]);
    let mut terminal = s.terminal(&[]);
    terminal.submit("go").wait_for("▸ agent 2 bash sleep");
    assert_has(terminal.press(ESC).wait_idle("Aborted by the user"), "✓ agent 1 a");
    terminal.submit("go on");
    assert_has(s.model.request(3).last("tool"), "FOUND");
}

#[test]
fn an_agent_whose_file_is_at_fault_does_not_run() {
    let faults = [("---\rtool: read\r---\r", r#"a.md: unknown key "tool""#), ("---\ntools: read", "a.md:1: the front")];
    for (text, fault) in faults {
        let s = delegating(json!({ "tasks": [{ "task": "look", "agent": "a" }] }));
        s.put_agent("agents/a.md", text);
        s.run(&["-p", "go"]).ok();
        assert_has(s.model.request(1).last("tool"), fault);
    }
}
