use serde_json::{Value, json};

use crate::support::*;

fn started(s: &Sandbox) -> Rpc {
    s.rpc(&["-e", "builtin:background"])
}

fn result(s: &Sandbox, rpc: &mut Rpc, arguments: Value) -> String {
    s.model.script([call("background", arguments)]);
    rpc.prompt("go");
    s.model.last().last("tool")
}

fn pid_in(s: &Sandbox, name: &str) -> String {
    let read = || std::fs::read_to_string(s.project.join(name)).ok().filter(|pid| pid.ends_with('\n'));
    until_some("the job to begin", read).trim().into()
}

#[test]
fn a_job_outlasts_its_call_and_the_model_hears_of_its_end() {
    let s = Sandbox::new();
    let mut rpc = started(&s);
    let command = "until [ -e go ]; do sleep 0.02; done; echo built >&2; exit 3";
    assert_has(result(&s, &mut rpc, json!({ "command": command })), "Job 1 (running)");
    s.put("go", "");
    rpc.expect_where("the news", |record| record["message"]["customType"] == "background");
    assert_eq!(s.model.requests().len(), 2);
    assert_has(result(&s, &mut rpc, json!({})), "Job 1 (exit status 3)");
    assert_has(s.model.last().texts("user").join("|"), "exit 3\nbuilt");
}

#[test]
fn waiting_gives_the_end_of_the_output_and_the_name_of_the_whole_log() {
    let s = Sandbox::new();
    let mut rpc = started(&s);
    let report = result(&s, &mut rpc, json!({ "command": "seq 100000", "wait": 60 }));
    assert_has(&report, "(exit status 0): seq 100000\n99941\n");
    let log = report.rsplit(' ').next().unwrap().trim_end_matches(']');
    assert_eq!(s.read(log).lines().count(), 100_000);
    assert_has(result(&s, &mut rpc, json!({ "id": 7 })), "There is no job 7");
    assert_lacks(s.model.last().texts("user").join("|"), "Job 1");
}

#[test]
fn a_job_ends_with_all_it_started_when_the_model_or_the_user_stops_it_or_pi_exits() {
    let s = Sandbox::new();
    let mut rpc = started(&s);
    let [first, second, third] = ["a", "b", "c"].map(|name| {
        result(&s, &mut rpc, json!({ "command": format!("sleep 600 & echo $! > {name}; wait") }));
        pid_in(&s, name)
    });
    assert_has(result(&s, &mut rpc, json!({ "id": 1, "stop": true })), "Job 1 (stopped)");
    until("the first to end", || !is_running(&first));

    rpc.send(json!({ "type": "prompt", "message": "/jobs" }));
    for _ in 0..2 {
        let dialog = rpc.expect_ui("select");
        rpc.answer(&dialog, json!({ "value": dialog["options"][1] }));
    }
    until("the second to end", || !is_running(&second));

    assert!(is_running(&third));
    rpc.process.finish().ok();
    until("the third to end", || !is_running(&third));
}

#[test]
fn a_job_passes_the_guards_of_bash_and_runs_in_the_tools_place() {
    let s = Sandbox::new();
    s.put_agent(
        "init.lua",
        r#"pi.set_place { command = function(script) return { "env", "WHERE=inside", "sh", "-c", script } end }
        pi.on("tool_call", function(event)
          if event.toolName == "bash" and event.input.command:find("touch") then return { block = true, reason = "not that" } end
        end)"#,
    );
    let mut rpc = started(&s);
    assert_has(result(&s, &mut rpc, json!({ "command": "touch made" })), "not that");
    assert!(!s.project.join("made").exists());
    assert_has(result(&s, &mut rpc, json!({ "command": "echo $WHERE", "wait": 60 })), "\ninside");
}
