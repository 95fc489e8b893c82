//! Every example of docs/scripting.md and of the skill, run as it is printed.

use serde_json::json;

use crate::support::{Sandbox, assert_has, call, say, terminal::key};

const TUTORIAL: &str = include_str!("../../../docs/scripting.md");
const SKILL: &str = include_str!("../../../skills/scripting/SKILL.md");

/// Each block of Lua or Rhai, with the file name in its first line, if it has one.
fn examples(page: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let blocks = page.split("```").filter_map(|block| block.strip_prefix("lua\n").or(block.strip_prefix("rhai\n")));
    blocks.map(|code| (code.split_whitespace().nth(1).unwrap(), code))
}

/// A sandbox with one example of the tutorial installed.
fn with(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.put_agent(&format!("extensions/{name}"), examples(TUTORIAL).find(|it| it.0 == name).expect(name).1);
    sandbox
}

fn result_of(sandbox: &Sandbox, tool: &str, arguments: serde_json::Value) -> String {
    sandbox.model.script([call(tool, arguments)]);
    sandbox.run(&["-p", "go"]).ok();
    sandbox.model.last().last("tool")
}

#[test]
fn every_example_is_used_by_a_test_below() {
    for (name, _) in examples(TUTORIAL) {
        assert_has(include_str!("tutorial.rs"), &format!("\"{name}\""));
    }
}

#[test]
fn the_first_script_greets() {
    let sandbox = with("hello.lua");
    let mut rpc = sandbox.rpc(&[]);
    rpc.prompt("/hello you");
    assert_eq!(rpc.expect_ui("notify")["message"], "Hello, you");
}

#[test]
fn the_notes_return_in_later_sessions() {
    for name in ["notes.lua", "notes.rhai"] {
        let sandbox = with(name);
        assert_eq!(result_of(&sandbox, "note", json!({"text": "tabs, not spaces"})), "saved");
        sandbox.run(&["-p", "later"]).ok();
        assert_has(sandbox.model.last().system(), "Notes:\ntabs, not spaces");
    }
}

#[test]
fn the_guard_blocks_when_nobody_confirms_and_hides_keys() {
    let sandbox = with("careful.lua");
    assert_has(result_of(&sandbox, "bash", json!({"command": "echo git push"})), "the user said no");
    assert_has(result_of(&sandbox, "bash", json!({"command": "printf 'a sk-%024d b' 1"})), "a [key] b");
}

#[test]
fn the_command_asks_and_sends_a_message() {
    let sandbox = with("explain.lua");
    sandbox.put("a.txt", "");
    let git = |args: &[&str]| std::process::Command::new("git").args(args).current_dir(&sandbox.project).output();
    assert!(git(&["init"]).and_then(|_| git(&["add", "."])).unwrap().status.success());
    let mut rpc = sandbox.rpc(&[]);
    rpc.send(json!({"type": "prompt", "message": "/explain"}));
    let dialog = rpc.expect_ui("select");
    rpc.answer(&dialog, json!({"value": dialog["options"][0]}));
    assert_eq!(sandbox.model.request(0).last("user"), "Explain a.txt");
}

#[test]
fn the_session_gets_a_title_and_the_footer_a_cost() {
    let sandbox = with("title.lua");
    sandbox.model.script([say("Sure."), say("Mending the parser")]);
    let mut rpc = sandbox.rpc(&[]);
    rpc.prompt("mend the parser");
    assert_eq!(rpc.expect("session_info_changed")["name"], "Mending the parser");
    assert_has(sandbox.model.last().last("user"), "mend the parser");
    assert_has(rpc.expect_ui("setStatus")["statusText"].to_string(), "1 asked");
}

#[test]
fn the_overlay_moves_its_dot() {
    let sandbox = with("dot.lua");
    let mut terminal = sandbox.terminal(&[]);
    terminal.submit("/dot").wait_for("x = 10");
    terminal.press(key::LEFT).wait_for("x = 9");
    terminal.press(key::ESC).wait_gone("x = 9");
}

#[test]
fn the_skills_example_does_all_that_it_says() {
    let sandbox = Sandbox::new();
    sandbox.put_agent("extensions/skill.lua", examples(SKILL).map(|(_, code)| code).collect::<String>());
    sandbox.put("a.txt", "three small\nwords");
    assert_eq!(result_of(&sandbox, "word_count", json!({"path": "a.txt"})), "3 words");
    assert_has(result_of(&sandbox, "bash", json!({"command": "echo sudo"})), "no sudo");
    assert_has(sandbox.model.last().system(), "Write British English.");
    let mut rpc = sandbox.rpc(&[]);
    rpc.prompt("/branch");
    rpc.expect_ui("notify");
}
