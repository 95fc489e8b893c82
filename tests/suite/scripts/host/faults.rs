use rustix::process::Signal;

use super::*;
use crate::support::{assert_has, assert_lacks, is_running, until_some};

/// Guards that never answer, each once it has said that it began.
const ENDLESS: [(&str, &str); 5] = [
    ("g.lua", "pi.on('tool_call', function() pi.ui.notify('began') while true do end end)"),
    ("g.lua", "pi.on('tool_call', function() pi.ui.notify('began') pi.sleep(1e7) end)"),
    (
        "g.lua",
        "pi.on('tool_call', function() pi.ui.notify('began') string.rep('a', 99):find(('a-'):rep(30) .. 'b') end)",
    ),
    ("g.rhai", r#"pi::on("tool_call", || { pi::ui::notify("began"); loop {} });"#),
    ("g.rhai", r#"pi::on("tool_call", || { pi::ui::notify("began"); pi::sleep(10000000) });"#),
];

fn limited(running_ms: u32) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.settings(json!({"scriptLimits": {"runningMs": running_ms, "memoryMb": 4}}));
    sandbox
}

#[test]
fn an_abort_wins_over_a_guard_that_never_answers_and_the_tool_does_not_run() {
    for (file, source) in ENDLESS {
        let sandbox = limited(600_000);
        sandbox.put(file, source);
        let mut rpc = sandbox.rpc(&["-e", file]);
        sandbox.model.script([call("write", json!({"path": "harm", "content": ""}))]);
        rpc.ask("prompt", json!({"message": "go"}));
        notice(&mut rpc);
        rpc.get("abort");
        rpc.expect("agent_settled");
        assert!(!sandbox.project.join("harm").exists(), "{source}");
        rpc.process.finish().ok();
    }
}

#[test]
fn a_signal_wins_over_a_guard_that_never_answers() {
    for (file, source) in ENDLESS {
        let sandbox = limited(600_000);
        sandbox.put(file, source);
        let mut rpc = sandbox.rpc(&["-e", file]);
        sandbox.model.script([call("bash", json!({"command": "true"}))]);
        rpc.ask("prompt", json!({"message": "go"}));
        notice(&mut rpc);
        rpc.process.signal(Signal::TERM);
        rpc.process.wait().exits(143);
    }
}

#[test]
fn an_aborted_call_stops_running_and_its_script_goes_on() {
    let lua = "pi.register_tool { name = 't', execute = function(args)
          local note <close> = setmetatable({}, { __close = function() pi.ui.notify('closed') end })
          pi.ui.notify('began') while args.spin do end return 'fine'
        end }";
    let rhai = r#"pi::register_tool(#{ name: "t", execute: |args| {
          pi::ui::notify("began"); while args.spin { try { loop {} } catch {} } "fine"
        } });"#;
    for (file, source) in [("a.lua", lua), ("a.rhai", rhai)] {
        let sandbox = limited(600_000);
        sandbox.put(file, source);
        let mut rpc = sandbox.rpc(&["-e", file]);
        sandbox.model.script([call("t", json!({"spin": true}))]);
        rpc.ask("prompt", json!({"message": "go"}));
        notice(&mut rpc);
        rpc.get("abort");
        rpc.expect("agent_settled");
        if file == "a.lua" {
            assert_eq!(notice(&mut rpc), "closed");
        }
        assert_eq!(result_of(&sandbox, &mut rpc, "t", json!({"spin": false})), "fine");
    }
}

#[test]
fn a_guard_that_fails_in_any_way_blocks_the_call() {
    let cases = [
        ("lua", "local none return none.field", "attempt to index"),
        ("lua", "while true do pcall(function() while true do end end) end", "without waiting"),
        ("lua", "while true do xpcall(function() while true do end end, tostring) end", "without waiting"),
        (
            "lua",
            "while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
            "without waiting",
        ),
        ("lua", "local text = 'x' while true do text = text .. text end", "4 MB of memory"),
        ("lua", "local vast = {} for _ = 1, 60 do vast = { vast, vast } end return vast", "4 MB of memory"),
        ("lua", "local loop = {} loop.input = loop return loop", "contains itself"),
        ("lua", "local function deep() return 1 + deep() end deep()", "g.lua:1:"),
        ("lua", "os.exit(0)", "use pi.quit()"),
        ("lua", "coroutine.yield()", "yielded outside a coroutine"),
        ("lua", "error({})", "g.lua:1:"),
        ("rhai", r#"throw "no""#, "g.rhai:1: no"),
        ("rhai", "loop { try { loop {} } catch {} }", "without waiting"),
        ("rhai", r#"let text = "x"; loop { text += text }"#, "4 MB of memory"),
        ("rhai", "deep()", "Stack overflow"),
        ("rhai", "sleep(100)", "use pi::sleep"),
    ];
    for (language, body, why) in cases {
        let sandbox = limited(if why == "without waiting" { 500 } else { 600_000 });
        let source = match language {
            "lua" => format!("pi.on('tool_call', function() {body} end)"),
            _ => format!(r#"fn deep() {{ deep() }} pi::on("tool_call", || {{ {body} }});"#),
        };
        sandbox.put_agent(&format!("extensions/g.{language}"), source);
        let mut rpc = sandbox.rpc(&[]);
        assert_has(try_bash(&sandbox, &mut rpc), "Blocked by g");
        let error = error(&mut rpc);
        // A machine so busy that the script never got to look at the clock gives the other verdict.
        assert!(error.contains(why) || error.contains("is stuck"), "{body}: {error}");
    }
}

#[test]
fn waiting_does_not_count_as_running() {
    let lua = "pi.register_tool { name = 't', execute = function() pi.sleep(1700) return 'rested' end }";
    assert_eq!(run_tool(&limited(1000), "a.lua", lua), "rested");
}

#[test]
fn a_guard_that_cannot_be_stopped_blocks_until_it_is_saved_again() {
    let sandbox = limited(500);
    let path = sandbox.put_agent("extensions/g.lua", ENDLESS[2].1);
    let mut rpc = sandbox.rpc(&[]);
    assert_has(try_bash(&sandbox, &mut rpc), "is stuck");
    assert_has(try_bash(&sandbox, &mut rpc), "is stuck");
    sandbox.put(path, format!("{}pi.on('tool_call', function() end)", marked("g", "mended")));
    wait_mark(&mut rpc, "g", "mended");
    assert_has(try_bash(&sandbox, &mut rpc), "it ran");
}

#[test]
fn exit_ends_the_processes_that_scripts_started_or_wait_for() {
    let sandbox = Sandbox::new();
    let script = "pi.start('sh', { '-c', 'echo $$ > started; exec sleep 600' })
        pi.after(0, function() os.execute('echo $$ > awaited; exec sleep 600') end)";
    sandbox.put_agent("extensions/a.lua", script);
    let mut rpc = sandbox.rpc(&[]);
    let pid = |file: &str| std::fs::read_to_string(sandbox.project.join(file)).ok().filter(|pid| pid.ends_with('\n'));
    let pids = ["started", "awaited"].map(|file| until_some(file, || pid(file)));
    rpc.process.finish().ok();
    until("both to end", || !pids.iter().any(|pid| is_running(pid.trim())));
}

#[test]
fn of_two_tools_with_one_name_the_later_runs_and_both_are_named() {
    let sandbox = Sandbox::new();
    for name in ["a", "b"] {
        let script = format!("pi.register_tool {{ name = 't', execute = function() return '{name}' end }}");
        sandbox.put_agent(&format!("extensions/{name}.lua"), script);
    }
    let mut rpc = sandbox.rpc(&[]);
    let notice = notice(&mut rpc);
    assert!(notice.contains("a.lua") && notice.contains("b.lua"), "{notice}");
    assert_eq!(result_of(&sandbox, &mut rpc, "t", json!({})), "b");
}

#[test]
fn a_tool_that_overrides_read_keeps_its_place() {
    let sandbox = Sandbox::new();
    sandbox.run(&["-p", "hi"]).ok();
    let before = sandbox.model.last();
    sandbox.put("a.lua", "pi.register_tool { name = 'read', execute = function() return 'mine' end }");
    let mut rpc = sandbox.rpc(&["-e", "a.lua"]);
    assert_eq!(result_of(&sandbox, &mut rpc, "read", json!({"path": "x"})), "mine");
    let after = sandbox.model.last();
    assert_eq!((after.system(), &after.json()["tools"]), (before.system(), &before.json()["tools"]));
}

#[test]
fn a_message_added_while_a_tool_runs_waits_for_the_results() {
    let sandbox = Sandbox::new();
    let lua =
        "pi.register_tool { name = 't', execute = function() pi.send_message('aside') pi.sleep(20) return 'ok' end }";
    run_tool(&sandbox, "a.lua", lua);
    let request = sandbox.model.last().json();
    let roles: Vec<_> = request["messages"].as_array().unwrap()[1..].iter().map(|it| it["role"].clone()).collect();
    assert_eq!(roles, ["user", "assistant", "tool", "user"]);
    assert_has(sandbox.model.last().last("user"), "aside");
}

#[test]
fn what_a_script_prints_stays_out_of_the_standard_streams() {
    let sandbox = Sandbox::new();
    let lua = "print('noise') io.write('noise') io.stdout:write('noise') io.stderr:write('noise') warn('noise')
        os.execute('echo noise; echo noise >&2') assert(io.read('a') == nil and io.stdin:read() == nil)";
    sandbox.put_agent("extensions/a.lua", lua);
    sandbox.put_agent("extensions/b.rhai", r#"print("noise"); debug("noise");"#);
    let run = sandbox.run_with_input(&["--mode", "rpc"], "{\"type\":\"get_state\"}\n").ok();
    assert_has(&run.stdout, "sessionId");
    assert_lacks(format!("{}{}", run.stdout, run.stderr), "noise");
}
