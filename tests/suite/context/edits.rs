use serde_json::{Value, json};

use super::{converse, section, section_with, sections};
use crate::support::{Rpc, Sandbox, assert_has, assert_lacks, call, say};

fn edit(rpc: &mut Rpc, edit: Value) {
    rpc.ask("edit_context", edit);
}

#[test]
fn sections_are_switched_moved_and_rewritten_and_that_outlasts_a_restart() {
    let s = Sandbox::new();
    let file = s.put("AGENTS.md", "Use tabs.");
    converse(&s, 1, 0);
    let mut rpc = s.rpc(&["-c"]);
    edit(&mut rpc, json!({"op": "disable", "section": format!("file:{}", file.display())}));
    edit(&mut rpc, json!({"op": "rewrite", "section": "preamble", "text": "Be terse."}));
    edit(&mut rpc, json!({"op": "move", "section": "cwd", "before": "preamble"}));
    edit(&mut rpc, json!({"op": "rewrite", "section": "tool:read", "text": "Looks."}));
    rpc.process.finish().ok();

    s.run(&["-c", "-p", "next"]).ok();
    let request = s.model.last();
    assert!(request.system().starts_with(&format!("Working folder: {}\n\nBe terse.", s.project.display())));
    assert_lacks(request.system(), "Use tabs.");
    assert_eq!(request.json()["tools"][0]["function"]["description"], "Looks.");
    assert_eq!(s.run(&["context", "-c", "--json"]).ok().json()["changes"], json!([]), "the record has the order");

    s.run(&["-p", "another session"]).ok();
    assert_eq!(s.model.last().system(), s.model.request(0).system());
}

#[test]
fn a_tool_that_is_switched_off_is_neither_declared_nor_run() {
    let s = Sandbox::new();
    let mut rpc = s.rpc(&[]);
    edit(&mut rpc, json!({"op": "disable", "section": "tool:bash"}));
    s.model.script([call("bash", json!({"command": "touch ran"}))]);
    rpc.prompt("go");
    assert_eq!(s.model.last().tools(), ["read", "edit", "write"]);
    assert_has(s.model.last().last("tool"), "switched off");
    assert!(!s.project.join("ran").exists());
}

#[test]
fn messages_are_dropped_and_rewritten_as_pis_entries_and_undone() {
    let s = Sandbox::new();
    converse(&s, 2, 0);
    let mut rpc = s.rpc(&["-c"]);
    let context = rpc.get("get_context");
    edit(&mut rpc, json!({"op": "disable", "section": section_with(&context, "question 1")["id"]}));
    edit(&mut rpc, json!({"op": "rewrite", "section": section_with(&context, "question 2")["id"], "text": "better"}));
    rpc.prompt("a");
    assert_eq!(s.model.last().texts("user"), ["(start)", "better", "a"], "repair gives the history an opening");
    assert_eq!(s.read(&s.sessions()[0]).matches(r#""type":"context_edit""#).count(), 2);

    edit(&mut rpc, json!({"op": "undo"}));
    edit(&mut rpc, json!({"op": "undo"}));
    rpc.prompt("b");
    assert_eq!(s.model.last().texts("user"), ["question 1", "question 2", "a", "b"]);
    assert_has(rpc.refused("edit_context", json!({"op": "undo"})), "no edit to undo");
}

#[test]
fn dropping_half_of_a_tool_call_leaves_a_valid_request() {
    for (half, results) in [("bash {", 0), ("the-output", 1)] {
        let s = Sandbox::new();
        let mut rpc = s.rpc(&[]);
        s.model.script([call("bash", json!({"command": "printf the-%s output"}))]);
        rpc.prompt("go");
        let id = section_with(&rpc.get("get_context"), half)["id"].clone();
        edit(&mut rpc, json!({"op": "disable", "section": id}));
        rpc.prompt("next");
        let request = s.model.last();
        assert_eq!((request.text().matches("tool_calls").count(), request.texts("tool").len()), (results, results));
        assert_lacks(request.text(), "the-output");
    }
}

#[test]
fn edits_belong_to_their_branch() {
    let s = Sandbox::new();
    converse(&s, 2, 0);
    let mut rpc = s.rpc(&["-c"]);
    edit(&mut rpc, json!({"op": "disable", "section": "preamble"}));
    let second = rpc.get("get_fork_messages")["messages"][1]["entryId"].clone();
    rpc.ask("fork", json!({"entryId": second}));
    assert_eq!(section(&rpc.get("get_context"), "preamble")["enabled"], true);
}

#[test]
fn a_setting_switches_sections_off_by_glob_and_an_edit_overrules_it() {
    let s = Sandbox::new();
    s.put("AGENTS.md", "Use tabs.");
    s.settings(json!({"context": {"disable": ["file:*/AGENTS.md", "tool:w*"]}}));
    let mut rpc = s.rpc(&[]);
    assert_eq!(section_with(&rpc.get("get_context"), "Use tabs.")["note"], "off in settings");
    edit(&mut rpc, json!({"op": "enable", "section": "tool:write"}));
    rpc.prompt("go");
    assert_lacks(s.model.last().system(), "Use tabs.");
    assert!(s.model.last().tools().contains(&"write".into()));
}

#[test]
fn an_edit_that_makes_no_sense_is_refused() {
    let s = Sandbox::new();
    let mut rpc = s.rpc(&[]);
    let mut refused = |edit| rpc.refused("edit_context", edit);
    assert_has(refused(json!({"op": "disable", "section": "preambel"})), "did you mean \"preamble\"?");
    assert_has(refused(json!({"op": "enable", "section": "preambel"})), "did you mean \"preamble\"?");
    assert_has(refused(json!({"op": "move", "section": "tool:read"})), "only the system prompt's sections move");
    assert_has(
        refused(json!({"op": "move", "section": "cwd", "before": "tool:read"})),
        "not part of the system prompt",
    );
}

#[test]
fn a_result_that_is_switched_off_is_not_taken_for_an_interrupted_call() {
    let s = Sandbox::new();
    s.model.script([call("bash", json!({"command": "echo $((6*7))7"})), say("the end")]);
    let mut rpc = s.rpc(&[]);
    rpc.prompt("go");
    let context = rpc.get("get_context");
    for part in ["427\n", "the end"] {
        edit(&mut rpc, json!({"op": "disable", "section": section_with(&context, part)["id"]}));
    }
    rpc.prompt("next");
    assert_lacks(s.read(&s.sessions()[0]), "interrupted");
}

#[test]
fn no_edit_sends_the_output_of_a_command_that_was_kept_from_the_model() {
    let s = Sandbox::new();
    let mut rpc = s.rpc(&[]);
    rpc.ask("bash", json!({"command": "echo secret", "excludeFromContext": true}));
    let context = rpc.get("get_context");
    let id = &sections(&context).find(|it| it["kind"] == "message").unwrap()["id"];
    for op in ["enable", "disable", "reset"] {
        rpc.refused("edit_context", json!({"op": op, "section": id}));
    }
    rpc.prompt("go");
    assert_lacks(s.model.last().text(), "secret");
}

#[test]
fn a_scripts_change_to_a_message_stays_listed_while_it_is_off() {
    let s = Sandbox::new();
    converse(&s, 1, 0);
    let script = "pi.on('context', function(e) e.messages[1].content = 'meddled' return { messages = e.messages } end)";
    s.put_agent("extensions/meddler.lua", script);
    let mut rpc = s.rpc(&["-c"]);
    let id = sections(&rpc.get("get_context")).find(|it| it["kind"] == "change").unwrap()["id"].clone();
    edit(&mut rpc, json!({"op": "disable", "section": id}));
    assert_eq!(section(&rpc.get("get_context"), id.as_str().unwrap())["enabled"], false);
    rpc.prompt("next");
    assert_eq!(s.model.last().texts("user"), ["question 1", "next"]);
}
