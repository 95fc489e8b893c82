use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::json;

use super::{PNG, types};
use crate::support::{Process, Reply, Sandbox, assert_has, call, ending, frame, refuse, say, until};

#[test]
fn only_the_last_answer_is_printed() {
    let sandbox = Sandbox::new();
    sandbox.model.script([say("first"), call("write", json!({"path": "a.txt", "content": "x"})), say("second")]);
    let run = sandbox.run(&["-p", "one", "two"]).ok();
    assert_eq!((run.stdout.as_str(), run.stderr.as_str()), ("second\n", ""));
    assert_eq!(sandbox.model.last().texts("user"), ["one", "two"]);
    assert_eq!(sandbox.read("a.txt"), "x");
}

#[test]
fn piped_text_and_files_come_before_the_first_message() {
    let sandbox = Sandbox::new();
    let notes = sandbox.put("my notes.txt", "noted\n");
    sandbox.put("dot.png", STANDARD.decode(PNG).unwrap());
    sandbox.models(json!([{"id": "m", "input": ["text", "image"]}]));
    sandbox.model.otherwise(say("ok"));
    sandbox.run_with_input(&["review", "@my notes.txt"], "  indented\n").ok();
    let expected = format!("  indented\n\n<file name=\"{}\">\nnoted\n</file>\n\nreview", notes.display());
    assert_eq!(sandbox.model.last().last("user"), expected);
    sandbox.run(&["-p", "@dot.png"]).ok();
    assert_has(sandbox.model.last().text(), PNG);
    sandbox.run(&["-p", "@absent.txt", "hi"]).exits(1).fails("absent.txt");
    sandbox.run_with_input(&["hi"], b"\0\x01").fails("stdin is not text");
}

#[test]
fn a_template_expands_and_the_piped_text_beside_it_stays_as_it_is() {
    let sandbox = Sandbox::new();
    sandbox.put_agent("prompts/check.md", "Check for $1.");
    sandbox.model.otherwise(say("ok"));
    sandbox.run_with_input(&["/check typos"], "it's  \"a\"\n  $1").ok();
    assert_eq!(sandbox.model.last().last("user"), "it's  \"a\"\n  $1\n\nCheck for typos.");
    sandbox.run_with_input(&["explain"], "/check this").ok();
    assert_eq!(sandbox.model.last().last("user"), "/check this\n\nexplain");
    sandbox.run_with_input(&["-p"], "/check bugs\n").ok();
    assert_eq!(sandbox.model.last().last("user"), "Check for bugs.");
}

#[test]
fn a_pipe_that_stays_open_is_named_and_slow_input_is_kept() {
    let sandbox = Sandbox::new();
    sandbox.model.script([say("ok")]);
    let mut process = Process::spawn(&mut sandbox.command(&["-p", "sum up"]));
    process.write("early ");
    until("a word on stderr", || process.stderr().contains("waiting for stdin"));
    process.write("late");
    process.finish().ok();
    assert_eq!(sandbox.model.last().last("user"), "early late\n\nsum up");
}

#[test]
fn a_refusal_fails_the_run_in_both_modes_and_later_prompts_are_not_sent() {
    for mode in ["text", "json"] {
        let sandbox = Sandbox::new();
        sandbox.model.otherwise(refuse(401, "bad key"));
        let run = sandbox.run(&["--mode", mode, "one", "two"]).exits(1).fails("bad key");
        assert_eq!(types(&run.records()).last(), (mode == "json").then_some(&"agent_settled"));
        assert_eq!(sandbox.model.requests().len(), 1);
    }
}

#[test]
fn a_failure_that_a_retry_mends_is_no_failure() {
    let sandbox = Sandbox::new();
    sandbox.settings(json!({"retry": {"baseDelayMs": 1}}));
    sandbox.model.script([refuse(503, "busy"), say("ok")]);
    let run = sandbox.run(&["-p", "hi"]).ok();
    assert_eq!(run.stdout, "ok\n");
    assert_has(run.stderr, "retry 1 of 3");
}

#[test]
fn an_answer_that_was_cut_off_is_printed_and_fails() {
    let sandbox = Sandbox::new();
    sandbox.model.script([Reply::raw([frame(json!({"content": "half"}))]).then(ending("length"))]);
    assert_eq!(sandbox.run(&["-p", "hi"]).exits(1).fails("output limit").stdout, "half\n");
}

#[test]
fn with_no_model_the_user_is_told_how_to_get_one() {
    Sandbox::bare().run(&["-p", "hi"]).exits(1).fails("API_KEY");
    Sandbox::new().run(&["--mode", "rpc", "--model", "zzzz"]).exits(1).fails("zzzz");
}

#[test]
fn json_mode_gives_the_header_and_then_each_event() {
    let sandbox = Sandbox::new();
    sandbox.model.script([call("ls", json!({})), say("a\u{2028}b")]);
    let records = sandbox.run(&["--mode", "json", "-t", "ls", "--name", "n", "hi"]).ok().records();
    let mut kinds = types(&records);
    kinds.dedup();
    let expected = "session agent_start turn_start message_start message_end message_start message_update message_end \
        tool_execution_start tool_execution_end message_start message_end turn_end \
        turn_start message_start message_update message_end turn_end agent_end agent_settled";
    assert_eq!(kinds.join(" "), expected);
    assert_eq!(records[0]["cwd"], json!(sandbox.project));
    assert!(records.iter().any(|record| record["assistantMessageEvent"]["delta"] == "a\u{2028}b"));
}

#[test]
fn a_script_that_cannot_load_ends_every_headless_mode_before_any_request() {
    let sandbox = Sandbox::new();
    sandbox.put_agent("extensions/guard.lua", "local fine = 1\nlocal = 2\n");
    for args in [&["-p", "hi"][..], &["--mode", "json", "hi"], &["--mode", "rpc"], &["context"]] {
        sandbox.run(args).exits(1).fails("guard.lua:2");
    }
    sandbox.run(&["-p", "-ne", "-e", "absent.lua", "hi"]).exits(1).fails("absent.lua");
    assert!(sandbox.model.requests().is_empty());
}

#[test]
fn a_scripts_command_runs_with_its_notices_on_stderr_and_its_error_as_the_status() {
    let sandbox = Sandbox::new();
    let script = r#"
        pi.register_command("go", function(args) pi.ui.notify("going"); pi.send_user_message(args) end)
        pi.register_command("ask", function() pi.ui.notify(tostring(pi.ui.confirm("Sure?"))) end)
        pi.register_command("bad", function() error("oops") end)"#;
    sandbox.put_agent("extensions/a.lua", script);
    sandbox.model.script([say("gone")]);
    let run = sandbox.run(&["-p", "/go there"]).ok();
    assert_eq!((run.stdout.as_str(), run.stderr.as_str()), ("gone\n", "pi: going\n"));
    assert_eq!(sandbox.run(&["-p", "/ask"]).ok().stderr, "pi: false\n");
    sandbox.run(&["-p", "/bad"]).exits(1).fails("a.lua:4");
}
