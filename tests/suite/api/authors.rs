//! `pi check`, `pi eject`, `pi types`, `pi docs`, and the bundled skill.

use serde_json::json;

use crate::support::{Sandbox, assert_has, assert_lacks, call};

#[test]
fn check_lists_what_each_script_registers_or_why_it_fails() {
    let sandbox = Sandbox::new();
    let good = r#"pi.register_tool { name = "note", execute = print }
        pi.register_command("hello", print) pi.on("tool_call", print) print("up")"#;
    sandbox.put_agent("extensions/good.lua", good);
    let expected =
        "ok ~/.pi/agent/extensions/good.lua\n  tools: note\n  commands: /hello\n  events: tool_call\n  printed: up\n";
    assert_has(sandbox.run(&["check"]).ok().stdout, expected);

    sandbox.put("bad.rhai", "let a = 1;\nlet b = ;");
    sandbox.put("idle.lua", r#"pi.register_tool { name = "idle" }"#);
    for (file, expected) in
        [("bad.rhai", "bad.rhai:2:"), ("idle.lua", "no execute function"), ("none.lua", "No such file")]
    {
        let listed = sandbox.run(&["check", file]).exits(1).stdout;
        assert!(listed.starts_with("FAILED ") && !listed.contains("\nok ") && !listed.contains("events:"), "{listed}");
        assert_lacks(&listed, "printed:");
        assert_has(listed, expected);
    }
    assert!(sandbox.model.requests().is_empty() && sandbox.sessions().is_empty());
}

#[test]
fn no_script_calls_a_model_while_it_is_checked_or_inspected() {
    let sandbox = Sandbox::new();
    let eager = r#"pi.on("session_start", function()
        print(pcall(pi.llm.complete, "a"))
        print(pcall(pi.send_user_message, "b"))
        print(pcall(pi.send_message, "c", { trigger_turn = true }))
    end)"#;
    sandbox.put_agent("extensions/eager.lua", eager);
    assert_eq!(sandbox.run(&["check"]).ok().stdout.matches("no model is called").count(), 3);
    sandbox.run(&["context"]).ok();
    assert!(sandbox.model.requests().is_empty());
}

#[test]
fn check_runs_nothing_of_an_untrusted_project() {
    let sandbox = Sandbox::new();
    sandbox.put(".pi/extensions/a.lua", r#"pi.fs.write("ran", "")"#);
    assert_has(sandbox.run(&["check"]).ok().stderr, "not trusted");
    assert!(!sandbox.project.join("ran").exists());
    assert_has(sandbox.run(&["check", "--approve"]).ok().stdout, "a.lua");
}

#[test]
fn an_ejected_script_takes_the_bundled_ones_place_and_is_never_overwritten() {
    let sandbox = Sandbox::new();
    assert_has(sandbox.run(&["eject"]).ok().stdout, "The layout of the system prompt");
    sandbox.run(&["eject", "contxt"]).fails("did you mean \"context\"");
    sandbox.run(&["eject", "context"]).ok();
    let edited = sandbox.read(sandbox.agent.join("extensions/context.lua")).replace("You are pi", "You are tau");
    let path = sandbox.put_agent("extensions/context.lua", &edited);
    sandbox.run(&["eject", "builtin:context"]).fails("already there");
    assert_eq!(sandbox.read(path), edited);
    sandbox.run(&["-p", "hello"]).ok();
    assert_has(sandbox.model.last().system(), "You are tau");
    assert_lacks(sandbox.model.last().system(), "You are pi");
}

#[test]
fn types_writes_stubs_and_leaves_the_users_files_alone() {
    let sandbox = Sandbox::bare();
    sandbox.run(&["types"]).ok();
    assert_has(sandbox.read(sandbox.agent.join("types/pi.lua")), "function pi.register_tool(tool) end");
    assert_has(sandbox.read(sandbox.agent.join(".luarc.json")), "\"types\"");
    sandbox.put(".pi/.luarc.json", "{}");
    assert_has(sandbox.run(&["types", ".pi"]).ok().stdout, "workspace.library");
    assert_eq!(sandbox.read(".pi/.luarc.json"), "{}");
    sandbox.put("other/types/pi.lua", "mine");
    sandbox.run(&["types", "other"]).fails("left as it is");
}

#[test]
fn docs_prints_pages_and_single_entries() {
    let sandbox = Sandbox::bare();
    let docs = |topic: &[&str]| sandbox.run(&[&["docs"], topic].concat());
    assert_has(docs(&[]).ok().stdout, "Script reference");
    assert_eq!(docs(&["scripting"]).ok().stdout, include_str!("../../../docs/scripting.md"));
    assert_has(docs(&["pi.exec"]).ok().stdout, "`stdin?: string`");
    assert_has(docs(&["pi::fs"]).ok().stdout, "pi.fs.realpath");
    assert_has(docs(&["tool_call"]).ok().stdout, "May return `block: boolean`");
    docs(&["scriptng"]).fails("did you mean \"scripting\"");
}

#[test]
fn the_skill_is_one_line_of_a_small_prompt_and_all_that_it_names_can_be_read() {
    let sandbox = Sandbox::new();
    let skill = include_str!("../../../skills/scripting/SKILL.md");
    let named = skill.split('`').filter(|text| text.starts_with("builtin:"));
    let paths: Vec<_> = ["builtin:skills/scripting/SKILL.md"].into_iter().chain(named).collect();
    sandbox.model.script(paths.iter().map(|path| call("read", json!({"path": path}))));
    sandbox.run(&["-p", "hello"]).ok();

    let first = sandbox.model.request(0);
    assert_eq!(first.system().lines().filter(|line| line.starts_with(paths[0])).count(), 1);
    let size = first.system().len() + first.json()["tools"].to_string().len();
    assert!(size < 2500, "the prompt and the tools take {size} bytes");
    for (path, text) in paths.iter().zip(sandbox.model.last().texts("tool")) {
        let file = format!("{}/{}", env!("CARGO_MANIFEST_DIR"), path.trim_start_matches("builtin:"));
        assert!(text.trim_end() == sandbox.read(file).trim_end(), "{path} is not read whole");
    }
}
