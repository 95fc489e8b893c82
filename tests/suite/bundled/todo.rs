use serde_json::json;

use crate::support::*;

const ON: [&str; 2] = ["-e", "builtin:todo"];

fn set(first: &str, second: &str) -> Reply {
    call("todo", json!({ "items": [{ "text": "Parse", "status": first }, { "text": "Ship", "status": second }] }))
}

fn listed(rpc: &mut Rpc) -> String {
    rpc.prompt("/todo");
    rpc.expect_ui("notify")["message"].as_str().unwrap().into()
}

#[test]
fn what_is_left_stays_in_view_and_follows_the_branch() {
    let s = Sandbox::new();
    s.settings(json!({ "branchSummary": { "skipPrompt": true } }));
    s.model.script([set("doing", "open"), say("begun"), set("done", "done"), say("finished")]);
    let mut terminal = s.terminal(&ON);
    terminal.submit("first").wait_idle("begun");
    terminal.wait_for("▸ Parse");
    terminal.submit("second").wait_idle("finished");
    terminal.wait_gone("○ Ship");
    assert_eq!(s.model.last().last("tool"), "2 of 2 done");

    terminal.submit("/tree").wait_for("Session tree");
    terminal.submit("begun").wait_for("Tasks: 0 of 2 done");
}

#[test]
fn the_list_outlasts_a_restart_and_a_bad_call_and_can_be_cleared() {
    let s = Sandbox::new();
    s.model.script([set("done", "doing"), set("done", "nearly")]);
    s.run(&[ON[0], ON[1], "-p", "go"]).ok();
    assert_has(s.model.last().last("tool"), "nearly");
    let mut rpc = s.rpc(&[ON[0], ON[1], "-c"]);
    assert_eq!(listed(&mut rpc), "[x] Parse\n[>] Ship");
    rpc.prompt("/todo clear");
    assert_eq!(listed(&mut rpc), "There are no tasks");
}

#[test]
fn the_model_is_reminded_after_a_compaction() {
    let s = Sandbox::new();
    s.settings(json!({ "compaction": { "keepRecentTokens": 1 } }));
    s.model.script([set("done", "doing")]);
    let mut rpc = s.rpc(&ON);
    rpc.prompt("go");
    rpc.prompt("more");
    rpc.get("compact");
    rpc.prompt("and now?");
    assert_has(s.model.last().texts("user").join("|"), "Tasks still to do:\n[>] Ship");
}

#[test]
fn a_child_agent_leaves_the_users_list_alone() {
    let s = Sandbox::new();
    s.model.script([call("subagent", json!({ "tasks": [{ "task": "plan" }] })), set("open", "open")]);
    let mut rpc = s.rpc(&[ON[0], ON[1], "-e", "builtin:subagent"]);
    rpc.prompt("go");
    assert_eq!(s.model.request(2).last("tool"), "0 of 2 done");
    assert_eq!(listed(&mut rpc), "There are no tasks");
}
