//! The agent extends itself: a tool's result says how the script that it changed has loaded.

use super::*;
use crate::support::{Reply, assert_has, assert_lacks};

const TOOL: &str = "pi.register_tool { name = 'fresh', execute = function() return 'fresh result' end }";

fn write(path: impl serde::Serialize, content: &str) -> Reply {
    call("write", json!({"path": path, "content": content}))
}

#[test]
fn a_script_that_the_model_writes_and_mends_serves_the_very_next_request() {
    for mode in ["text", "rpc"] {
        let sandbox = Sandbox::new();
        let path = sandbox.agent.join("extensions/new.lua");
        let mend = call("edit", json!({"path": path, "edits": [{"oldText": "oops(", "newText": ""}]}));
        sandbox.model.script([write(&path, &format!("{TOOL}\noops(")), mend, call("fresh", json!({})), say("done")]);
        match mode {
            "rpc" => drop(sandbox.rpc(&[]).prompt("go")),
            _ => drop(sandbox.run(&["-p", "go"]).ok()),
        }
        let [failed, mended, used] = [1, 2, 3].map(|index| sandbox.model.request(index));
        assert_has(failed.last("tool"), "failed to load");
        assert_has(failed.last("tool"), "new.lua:2:");
        assert!(!failed.tools().contains(&"fresh".into()));
        assert_has(mended.last("tool"), "loaded.\ntools: fresh");
        assert!(mended.tools().contains(&"fresh".into()));
        assert_eq!(used.last("tool"), "fresh result");
    }
}

#[test]
fn a_change_to_a_module_reports_on_the_script_that_requires_it() {
    let sandbox = Sandbox::new();
    sandbox.put_agent("extensions/user.lua", "require('part')");
    let module = sandbox.put_agent("lua/part.lua", "");
    sandbox.model.script([write(module, "error('no')"), write("other.lua", TOOL), say("done")]);
    sandbox.run(&["-p", "go"]).ok();
    assert_has(sandbox.model.request(1).last("tool"), "user.lua failed to load; its last good version still runs");
    assert_lacks(sandbox.model.request(2).last("tool"), "load");
}

#[test]
fn a_projects_first_script_loads_only_if_the_project_is_trusted() {
    for (args, report) in
        [(&["--approve"][..], "tools: fresh"), (&[], "not trusted"), (&["--no-approve"], "not trusted")]
    {
        let sandbox = Sandbox::new();
        sandbox.model.script([write(".pi/extensions/new.lua", TOOL), say("done")]);
        sandbox.run(&[args, &["-p", "go"]].concat()).ok();
        assert_has(sandbox.model.last().last("tool"), report);
        assert_eq!(sandbox.model.last().tools().contains(&"fresh".into()), args == ["--approve"]);
    }
}
