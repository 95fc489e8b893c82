use serde_json::{Value, json};

use super::{ENDLESS, PNG, endless_call, endless_child, types};
use crate::support::{Gate, Rpc, Sandbox, assert_has, assert_lacks, is_running, refuse, say, until};

fn column<'a>(rows: &'a Value, name: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row[name].as_str().unwrap()).collect()
}

/// An agent that has been asked "one" and "two".
fn after_two_prompts(sandbox: &Sandbox) -> Rpc {
    sandbox.model.script([say("uno").usage(100, 10), say("dos").usage(200, 20)]);
    sandbox.model.otherwise(say("more"));
    let mut rpc = sandbox.rpc(&[]);
    rpc.prompt("one");
    rpc.prompt("two");
    rpc
}

#[test]
fn a_prompt_is_accepted_before_its_events_and_the_state_follows() {
    let sandbox = Sandbox::new();
    sandbox.model.script([say("hello")]);
    let mut rpc = sandbox.rpc(&["--name", "Work"]);
    assert_eq!(rpc.get("get_last_assistant_text"), json!({"text": null}));
    assert_eq!(types(&rpc.prompt("hi"))[..2], ["response", "agent_start"]);
    let state = rpc.get("get_state");
    assert_eq!((&state["model"]["id"], &state["sessionName"]), (&json!("m"), &json!("Work")));
    assert_eq!((&state["messageCount"], &state["sessionFile"]), (&json!(2), &json!(sandbox.sessions()[0])));
    assert_eq!(column(&rpc.get("get_messages")["messages"], "role"), ["user", "assistant"]);
    assert_eq!(rpc.get("get_last_assistant_text")["text"], "hello");
    assert_eq!(rpc.process.finish().ok().stderr, "");
}

#[test]
fn a_bad_line_gets_one_error_and_the_next_works() {
    let sandbox = Sandbox::new();
    let mut rpc = sandbox.rpc(&[]);
    for line in [&b"{nope\n"[..], b"[1]\n", b"null\n", b"\"\xff\"\n", b"{}\n"] {
        rpc.process.write(line);
        assert_eq!(rpc.expect("response")["command"], "parse");
    }
    assert_has(rpc.refused("get_stats", json!({})), "Unknown command: get_stats; did you mean");
    assert_has(rpc.refused("prompt", json!({})), "message");
    assert_has(rpc.refused("set_auto_retry", json!({"enabled": "yes"})), "enabled");
    assert_has(
        rpc.refused("prompt", json!({"message": "a", "images": [{"data": "AAAA", "mimeType": "x"}]})),
        "images[0]",
    );
    rpc.process.write("\r\n{\"type\":\"set_session_name\",\"id\":7,\"later\":1,\"name\":\"a\\ud83d\"}\r\n");
    assert_eq!(
        rpc.expect("response"),
        json!({"id": 7, "type": "response", "command": "set_session_name", "success": true})
    );
    assert!(sandbox.model.requests().is_empty());
}

#[test]
fn an_image_and_a_line_separator_reach_the_model() {
    let sandbox = Sandbox::new();
    sandbox.models(json!([{"id": "m", "input": ["text", "image"]}]));
    sandbox.model.script([say("ok")]);
    let image = json!({"type": "image", "data": PNG, "mimeType": "image/png"});
    let mut rpc = sandbox.rpc(&[]);
    rpc.ask("prompt", json!({"message": "a\u{2028}b", "images": [image]}));
    rpc.expect("agent_settled");
    assert_has(sandbox.model.last().text(), PNG);
    assert_eq!(sandbox.model.last().last("user"), "a\u{2028}b");
}

#[test]
fn messages_are_queued_taken_back_and_delivered_in_order() {
    let (sandbox, gate) = (Sandbox::new(), Gate::default());
    sandbox.model.script([say("first").held(&gate)]);
    sandbox.model.otherwise(say("more"));
    let mut rpc = sandbox.rpc(&[]);
    assert_eq!(rpc.ask("follow_up", json!({"message": "early"}))["disposition"], "queued");
    rpc.ask("prompt", json!({"message": "go"}));
    sandbox.model.request(0);
    assert_has(rpc.refused("prompt", json!({"message": "no"})), "steer");
    assert_eq!(rpc.get("clear_queue"), json!({"steering": [], "followUp": ["early"]}));
    rpc.ask("set_steering_mode", json!({"mode": "all"}));
    rpc.ask("set_follow_up_mode", json!({"mode": "one-at-a-time"}));
    rpc.ask("prompt", json!({"message": "last", "streamingBehavior": "followUp"}));
    ["a", "b"].iter().for_each(|text| drop(rpc.ask("steer", json!({"message": text}))));
    assert_eq!(rpc.get("get_state")["pendingMessageCount"], 3);
    gate.open();
    rpc.expect("agent_settled");
    assert_eq!(sandbox.model.request(1).texts("user"), ["go", "a", "b"]);
    assert_eq!(sandbox.model.request(2).last("user"), "last");
    assert!(!sandbox.agent.join("settings.toml").exists());
}

#[test]
fn abort_is_answered_once_the_run_has_settled() {
    let sandbox = Sandbox::new();
    sandbox.model.script([endless_call()]);
    let mut rpc = sandbox.rpc(&[]);
    rpc.ask("prompt", json!({"message": "go"}));
    let child = endless_child(&sandbox);
    rpc.get("abort");
    assert_eq!(rpc.all("agent_settled"), [&json!({"type": "agent_settled", "aborted": true})]);
    until("the child to end", || !is_running(&child));
}

#[test]
fn retries_can_be_ended_and_switched_off() {
    let sandbox = Sandbox::new();
    sandbox.settings(json!({"retry": {"baseDelayMs": 60_000}}));
    sandbox.model.otherwise(refuse(503, "busy"));
    let mut rpc = sandbox.rpc(&[]);
    rpc.ask("prompt", json!({"message": "go"}));
    rpc.expect("auto_retry_start");
    rpc.get("abort_retry");
    assert_eq!(rpc.expect("auto_retry_end")["success"], false);
    rpc.expect("agent_settled");
    rpc.ask("set_auto_retry", json!({"enabled": false}));
    assert!(!types(&rpc.prompt("again")).contains(&"auto_retry_start"));
}

#[test]
fn models_and_thinking_levels_are_listed_set_and_cycled() {
    let sandbox = Sandbox::new();
    sandbox.models(json!([{"id": "m"}, {"id": "deep", "reasoning": true}]));
    let mut rpc = sandbox.rpc(&[]);
    assert_eq!(column(&rpc.get("get_available_models")["models"], "id").len(), 2);
    assert_eq!(rpc.get("get_available_thinking_levels")["levels"], json!(["off"]));
    assert_eq!(rpc.get("cycle_thinking_level"), Value::Null);
    let cycled = rpc.get("cycle_model");
    assert_eq!((&cycled["model"]["id"], &cycled["isScoped"]), (&json!("deep"), &json!(false)));
    rpc.ask("set_thinking_level", json!({"level": "low"}));
    assert_eq!(rpc.get("cycle_thinking_level"), json!({"level": "medium"}));
    assert_eq!(rpc.ask("set_model", json!({"provider": "mock", "modelId": "m"}))["provider"], "mock");
    assert_eq!(rpc.refused("set_model", json!({"provider": "no", "modelId": "m"})), "Model not found: no/m");
}

#[test]
fn the_users_command_streams_joins_the_conversation_and_can_be_ended() {
    let sandbox = Sandbox::new();
    sandbox.model.script([say("ok")]);
    let mut rpc = sandbox.rpc(&[]);
    let response = rpc.request("bash", json!({"command": "echo shown; exit 3"}));
    assert_eq!(response["data"], json!({"output": "shown\n", "exitCode": 3, "cancelled": false, "truncated": false}));
    assert_eq!(
        rpc.all("bash_execution_update"),
        [&json!({"type": "bash_execution_update", "id": response["id"], "delta": "shown\n"})]
    );
    rpc.ask("bash", json!({"command": "echo hidden", "excludeFromContext": true}));
    rpc.send(json!({"type": "bash", "command": ENDLESS}));
    endless_child(&sandbox);
    rpc.get("abort_bash");
    assert_eq!(rpc.expect("response")["data"]["cancelled"], true);
    rpc.prompt("well?");
    assert_has(sandbox.model.last().text(), "shown");
    assert_lacks(sandbox.model.last().text(), "hidden");
}

#[test]
fn the_session_can_be_read_counted_and_exported() {
    let sandbox = Sandbox::new();
    let mut rpc = after_two_prompts(&sandbox);
    let stats = rpc.get("get_session_stats");
    assert_eq!((&stats["userMessages"], &stats["tokens"]["total"]), (&json!(2), &json!(330)));
    assert_eq!(stats["contextUsage"]["contextWindow"], 1_000_000);

    let all = rpc.get("get_entries");
    let ids = column(&all["entries"], "id");
    assert_eq!(all["leafId"], *ids.last().unwrap());
    assert_eq!(column(&rpc.ask("get_entries", json!({"since": ids[1]}))["entries"], "id"), ids[2..]);
    assert_has(rpc.refused("get_entries", json!({"since": "none"})), "Entry not found");
    let tree = rpc.get("get_tree");
    let line = std::iter::successors(tree["tree"].get(0), |node| node["children"].get(0));
    assert_eq!(line.map(|node| node["entry"]["id"].as_str().unwrap()).collect::<Vec<_>>(), ids);

    assert_has(sandbox.read(rpc.get("export_html")["path"].as_str().unwrap()), "dos");
    assert_eq!(rpc.ask("export_html", json!({"outputPath": "a.html"}))["path"], json!(sandbox.project.join("a.html")));
}

#[test]
fn the_tree_has_branches_and_labels_at_any_depth() {
    let sandbox = Sandbox::new();
    let entry =
        |id: &str, parent: Option<&str>| json!({"type": "custom", "customType": "x", "id": id, "parentId": parent});
    let header = json!({"type": "session", "version": 3, "id": "s", "cwd": sandbox.project});
    let label =
        json!({"type": "label", "id": "l", "parentId": "c", "targetId": "b", "label": "here", "timestamp": "T"});
    let lines = [header, entry("a", None), entry("b", Some("a")), entry("c", Some("a")), label];
    let short: String = lines.iter().map(|line| format!("{line}\n")).collect();
    sandbox.put("short.jsonl", &short);
    let tree = sandbox.rpc(&["--session", "short.jsonl"]).get("get_tree");
    let children = &tree["tree"][0]["children"];
    assert_eq!((&children[0]["label"], &children[0]["labelTimestamp"]), (&json!("here"), &json!("T")));
    assert_eq!((&children[1]["children"][0]["entry"]["id"], &tree["leafId"]), (&json!("l"), &json!("l")));

    let chain = (1..20_000).map(|at| format!("{}\n", entry(&at.to_string(), Some(&(at - 1).to_string()))));
    sandbox.put("long.jsonl", format!("{short}{}\n{}", entry("0", Some("l")), chain.collect::<String>()));
    let run = sandbox.run_with_input(&["--mode", "rpc", "--session", "long.jsonl"], r#"{"type":"get_tree"}"#).ok();
    assert_eq!(run.stdout.matches("\"children\"").count(), 20_004);
}

#[test]
fn commands_sent_in_one_go_reach_the_session_that_they_were_meant_for() {
    let sandbox = Sandbox::new();
    let mut rpc = after_two_prompts(&sandbox);
    let (first, prompts) =
        (rpc.get("get_state")["sessionFile"].take(), rpc.get("get_fork_messages")["messages"].take());
    assert_eq!(column(&prompts, "text"), ["one", "two"]);
    for (command, history) in [
        (json!({"type": "fork", "entryId": prompts[1]["entryId"]}), "one next"),
        (json!({"type": "clone"}), "one next next"),
        (json!({"type": "new_session"}), "next"),
        (json!({"type": "switch_session", "sessionPath": first}), "one two next"),
    ] {
        rpc.process.write(format!("{command}\n{}\n", json!({"type": "prompt", "message": "next"})));
        rpc.expect("agent_settled");
        assert_eq!(sandbox.model.last().texts("user").join(" "), history);
    }
    assert_eq!(rpc.expect("response")["data"], json!({"cancelled": false, "text": "two"}));
    assert_eq!(sandbox.sessions().len(), 4);
    assert_has(rpc.refused("switch_session", json!({"sessionPath": "absent.jsonl"})), "absent.jsonl");
}

#[test]
fn the_context_is_shown_and_edited() {
    let sandbox = Sandbox::new();
    sandbox.model.otherwise(say("ok"));
    let mut rpc = sandbox.rpc(&[]);
    assert!(column(&rpc.ask("get_context", json!({"message": "hi"}))["sections"], "id").contains(&"tool:bash"));
    rpc.ask("edit_context", json!({"op": "disable", "section": "tool:bash"}));
    assert_has(rpc.refused("edit_context", json!({"op": "disable"})), "section");
    rpc.prompt("one");
    assert_eq!(sandbox.model.last().tools(), ["read", "edit", "write"]);
    rpc.ask("edit_context", json!({"op": "undo"}));
    rpc.prompt("two");
    assert_eq!(sandbox.model.last().tools().len(), 4);
}

#[test]
fn a_compaction_is_previewed_with_retries_and_then_accepted() {
    let sandbox = Sandbox::new();
    sandbox.settings(json!({"compaction": {"keepRecentTokens": 1}, "retry": {"baseDelayMs": 1}}));
    let mut rpc = after_two_prompts(&sandbox);
    rpc.ask("set_auto_compaction", json!({"enabled": false}));
    assert_eq!(rpc.get("get_state")["autoCompactionEnabled"], false);
    let mut compaction = rpc.get("preview_compaction");
    assert_eq!(rpc.get("get_state")["messageCount"], 4);
    compaction["summary"] = json!("my own words");
    rpc.ask("accept_compaction", json!({"compaction": compaction}));
    rpc.prompt("three");
    assert_has(sandbox.model.last().text(), "my own words");

    sandbox.model.script([refuse(503, "busy")]);
    assert_has(rpc.ask("compact", json!({"customInstructions": "mind the gap"}))["summary"].as_str().unwrap(), "more");
    assert_has(sandbox.model.last().text(), "mind the gap");
    let retry: Vec<_> = types(&rpc.seen).into_iter().filter_map(|it| it.strip_prefix("summarization_retry_")).collect();
    assert_eq!(retry, ["scheduled", "attempt_start", "finished"]);
    assert_eq!(rpc.expect("summarization_retry_attempt_start")["reason"], "manual");
}

#[test]
fn a_fork_goes_on_with_the_model_in_use() {
    let sandbox = Sandbox::new();
    sandbox.models(json!([{"id": "m"}, {"id": "other"}]));
    let mut rpc = sandbox.rpc(&[]);
    rpc.prompt("one");
    rpc.prompt("two");
    rpc.ask("set_model", json!({"provider": "mock", "modelId": "other"}));
    let entry = rpc.get("get_fork_messages")["messages"][1]["entryId"].take();
    rpc.ask("fork", json!({"entryId": entry}));
    rpc.prompt("two");
    assert_eq!(sandbox.model.last().json()["model"], "other");
}
