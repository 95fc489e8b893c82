//! Registering things, steering the agent, the context, and models.

use serde_json::json;

use super::{command, finish, in_both, talk};
use crate::support::{Gate, assert_has, assert_lacks, call, calls, refuse, say};

#[test]
fn a_tool_is_declared_run_and_reports_progress() {
    let case = r#"
        pi.register_tool({ name = "echo", description = "Repeats", guidelines = { "be brief" }, read_only = true,
          parameters = { properties = { required = { type = "array", items = { enum = {} } }, n = { type = "integer" } }, required = {} },
          execute = function(args, job)
            same({ args, job.id, job.cwd }, '[{"n":2},"call_…","…/project"]');
            job.update("half");
            pi.sleep(20);
            return { content = "whole", details = { n = args.n } };
          end });
        pi.register_tool({ name = "broken", execute = function() error("it broke"); end });
        pi.register_tool({ name = "hidden", active = false, execute = function() return 5; end });
        pi.register_tool({ name = "read", description = "Reads, in my words" });
    "#;
    in_both(case, |sandbox| {
        sandbox.put("a", "content of a");
        sandbox.model.script([calls([
            ("echo", json!({"n": "2"})),
            ("broken", json!({})),
            ("read", json!({"path": "a"})),
        ])]);
        let mut rpc = sandbox.rpc(&[]);
        rpc.prompt("go");
        assert_eq!(rpc.expect("tool_execution_update")["partialResult"]["content"][0]["text"], "half");
        assert_eq!(rpc.expect("tool_execution_end")["result"]["details"], json!({"n": 2}));
        let request = sandbox.model.last();
        assert_eq!(request.tools(), ["read", "bash", "edit", "write", "echo", "broken"]);
        assert_has(request.system(), "echo: be brief");
        let tools = &request.json()["tools"];
        assert_eq!(tools[0]["function"]["description"], "Reads, in my words");
        let list = json!({"type": "array", "items": {"enum": []}});
        let schema =
            json!({"type": "object", "required": [], "properties": {"n": {"type": "integer"}, "required": list}});
        assert_eq!(tools[4]["function"]["parameters"], schema);
        for (result, expected) in request.texts("tool").iter().zip(["whole", "it broke", "content of a"]) {
            assert_has(result, expected);
        }
    });
}

#[test]
fn tools_are_listed_switched_and_called_through_the_guards() {
    let guard = r#"
        pi.on("tool_call", function(event)
          if event.toolName ~= "bash" then return; end;
          if event.input.command == "rm" then return { block = true, reason = "not that" }; end;
          return { input = { command = "echo rewritten" } };
        end);
        pi.register_tool({ name = "relay", execute = function() return pi.call_tool("bash", { command = "x" }); end });
    "#;
    let run = command(
        r#"
        same(pi.get_tools()[1], '{"name":"read","readOnly":true,"active":true,"owner":"builtin:tools","parameters":{"type":"object"}}');
        same(pi.call_tool("relay"), '{"text":"rewritten…","isError":false,"content":[{"type":"text"}]}');
        same(pi.call_tool("bash", { command = "rm" }), '{"text":"Blocked by case: not that","isError":true}');
        same(pi.admit_tool("bash", { command = "x" }), '{"command":"echo rewritten"}');
        fails(function() pi.admit_tool("bash", { command = "rm" }); end, "not that");
        fails(function() pi.call_tool("raed"); end, "did you mean \"read\"");
        pi.set_active_tools({ "ls", "read" });
        same(pi.get_active_tools(), '["read","ls"]');
        fails(function() pi.set_active_tools({ "bsh" }); end, "did you mean \"bash\"");
        same({ pi.get_commands()[1], pi.mode(), pi.has_ui() }, '[{"name":"run","source":"extension"},"rpc",true]');
    "#,
    );
    in_both(&format!("{guard}{run}"), |sandbox| {
        talk(sandbox, &["/run", "hello"]);
        assert_eq!(sandbox.model.last().tools(), ["read", "ls"]);
    });
}

#[test]
fn a_tool_that_calls_itself_is_stopped() {
    super::run(
        r#"
        pi.register_tool({ name = "again", execute = function() return pi.call_tool("again"); end });
        same(pi.call_tool("again"), '{"text":"…nested more than…","isError":true}');
    "#,
    );
}

#[test]
fn a_place_moves_the_tools_until_it_is_withdrawn() {
    let case = command(
        r#"
        pi.set_place({ cwd = pi.fs.resolve("far"), command = function(script) return { "env", "THERE=yes", "sh", "-c", script }; end });
        same(pi.get_place(), '{"cwd":"…/far","owner":"…/case.…"}');
        same({ pi.call_tool("read", { path = "a" }).text, pi.call_tool("bash", { command = "echo $THERE" }).text }, '["far away…","yes…"]');
        local argv = pi.shell_command("echo $THERE $PWD; exit 7");
        local job = pi.start(argv[1], { argv[2], argv[3], argv[4], argv[5] });
        same({ job.read_line(), job.wait() }, '["yes …/far",7]');
        pi.set_place();
        same({ place = pi.get_place(), read = pi.call_tool("read", { path = "a" }).isError }, '{"place":null,"read":true}');
    "#,
    );
    in_both(&case, |sandbox| {
        sandbox.put("far/a", "far away");
        talk(sandbox, &["/run"]);
    });
}

#[test]
fn flags_have_their_values_while_the_script_loads() {
    let case = r#"
        same({ pi.register_flag("fast"), pi.register_flag("slow"), pi.register_flag("host", { type = "string" }) }, '[true,false,"far"]');
        pi.register_flag("level", { fallback = "low", description = "How far" });
        same(pi.get_flag("--level"), '"low"');
        fails(function() pi.get_flag("levle"); end, "did you mean \"level\"");
        same({ mode = pi.mode(), ui = pi.has_ui(), sure = pi.ui.confirm("Sure?"), item = pi.ui.select("Which?", { "a" }) }, '{"mode":"print","ui":false,"sure":false,"item":null}');
    "#;
    in_both(case, |sandbox| {
        sandbox.run(&["-p", "--host", "far", "--fast", "hello"]).ok();
        assert_eq!(sandbox.model.last().last("user"), "hello");
    });
}

#[test]
fn messages_are_sent_queued_and_awaited() {
    let case = command(
        r#"
        pi.send_message("only stored");
        pi.send_message({ content = "for later", customType = "note", display = false }, { deliver_as = "nextTurn" });
        same(pi.is_idle(), 'true');
        pi.send_user_message("/greet literally");
        same(pi.is_idle(), 'false');
        pi.send_user_message("/greet you", { expand = true });
        pi.wait_for_idle();
        pi.send_message("answer this", { trigger_turn = true });
        pi.wait_for_idle();
        same(pi.session.messages()[1], '{"role":"custom","customType":"case","display":true}');
    "#,
    );
    in_both(&case, |sandbox| {
        sandbox.put_agent("prompts/greet.md", "Hello $1");
        sandbox.model.script([say("slowly").pause(std::time::Duration::from_millis(200))]);
        talk(sandbox, &["/run"]);
        let expected = ["only stored", "/greet literally", "for later", "Hello you", "answer this"];
        assert_eq!(sandbox.model.last().texts("user").join("\n"), expected.join("\n"));
    });
}

#[test]
fn a_script_aborts_a_run_and_ends_the_program() {
    let case = r#"
        pi.on("turn_start", function() fails(function() pi.wait_for_idle(); end, "cannot become idle"); end);
        pi.register_command("stop", function() pi.abort(); pi.wait_for_idle(); pi.quit(); end);
    "#;
    in_both(case, |sandbox| {
        sandbox.model.script([say("never").held(&Gate::default())]);
        let mut rpc = sandbox.rpc(&[]);
        rpc.ask("prompt", json!({"message": "go"}));
        sandbox.model.request(0);
        rpc.send(json!({"type": "prompt", "message": "/stop"}));
        assert_eq!(rpc.expect("agent_settled")["aborted"], true);
        rpc.process.wait().ok();
    });
}

#[test]
fn models_and_thinking_levels_are_read_and_chosen() {
    let case = r#"
        pi.register_provider("own", { models = { { id = "parrot", reasoning = true } }, stream = function(request, job)
          same({ request.model.id, request.thinking }, '["parrot","high"]');
          job.update("you said ");
          job.update(pi.text.of(request.messages[1]));
        end });
        pi.on("model_select", function(event)
          same(event, '{"model":{"id":"parrot"},"previousModel":{"id":"m"},"source":"set"}');
        end);
        pi.on("thinking_level_select", function(event) same(event.type, '"thinking_level_select"'); end);
        pi.register_command("run", function()
          same({ pi.get_model(), pi.get_model("parrot").provider }, '[{"id":"m","provider":"mock","contextWindow":1000000},"own"]');
          same(pi.json.encode(pi.get_models()), '"…parrot…"');
          same(pi.set_thinking_level("high"), '"off"');
          same({ pi.set_model("own/parrot").id, pi.get_thinking_level() }, '["parrot","high"]');
          fails(function() pi.set_model("qqqq"); end, "No model matches");
        end);
    "#;
    in_both(case, |sandbox| {
        let mut rpc = sandbox.rpc(&[]);
        rpc.prompt("/run");
        rpc.prompt("hello");
        assert_eq!(rpc.get("get_last_assistant_text")["text"], "you said hello");
        finish(rpc);
    });
}

#[test]
fn a_model_is_called_once_without_hooks_and_its_cost_counted() {
    let hook = r#"pi.on("before_provider_request", function() error("a hook ran"); end);"#;
    let run = command(
        r#"
        local answer = pi.llm.complete({ system = "Be brief", messages = { { role = "user", content = "a" }, { role = "assistant", content = "b" } }, prompt = "c", max_tokens = 50 });
        same(answer, '{"text":"short","role":"assistant","stopReason":"stop","usage":{"input":70}}');
        same(pi.session.stats(), '{"totalMessages":0,"usage":{"input":70}}');
        fails(function() pi.llm.complete("long"); end, "overflow:");
        fails(function() pi.llm.complete({ system = "x" }); end, "needs a prompt");
    "#,
    );
    in_both(&format!("{hook}{run}"), |sandbox| {
        sandbox
            .model
            .script([say("short").usage(70, 1), refuse(400, "This model's maximum context length is 10 tokens")]);
        talk(sandbox, &["/run"]);
        let request = sandbox.model.request(0);
        assert_eq!(
            (request.system(), request.texts("user"), request.tools()),
            ("Be brief".into(), vec!["a".into(), "c".into()], vec![])
        );
    });
}

#[test]
fn a_child_agent_has_its_own_history_and_passes_the_guards() {
    let case = r#"
        pi.on("tool_call", function(event)
          same(event.agent, '"scout"');
          return { block = event.toolName == "bash" };
        end);
        pi.on("agent_start", function() error("a child fired more than the tool hooks"); end);
        pi.register_tool({ name = "who", execute = function(args, job) return job.agent; end });
        pi.register_command("run", function()
          local answer = pi.agent.run({ prompt = "look", name = "scout", system = "Only look.", tools = { "bash", "who" }, on_event = function(event)
            if event.type == "tool_execution_start" then pi.state.set("tools", pi.state.get("tools", "") .. event.toolName); end;
          end });
          same({ answer, pi.state.get("tools") }, '[{"text":"found","usage":{"input":30}},"bashwho"]');
          same({ pi.session.messages(), pi.session.stats().usage.input }, '[[],30]');
          fails(function() pi.agent.run("fail"); end, "no such thing");
        end);
    "#;
    in_both(case, |sandbox| {
        let both = calls([("bash", json!({"command": "touch made"})), ("who", json!({}))]);
        sandbox.model.script([both.usage(10, 1), say("found").usage(20, 1), refuse(400, "no such thing")]);
        talk(sandbox, &["/run"]);
        let request = sandbox.model.request(1);
        assert_has(request.system(), "Only look.");
        assert_eq!((request.tools(), request.last("tool")), (vec!["bash".into(), "who".into()], "scout".into()));
        assert!(!sandbox.project.join("made").exists());
    });
}

#[test]
fn scripts_call_one_another() {
    let case = command(
        r#"
        pi.on("sum:ask", function(data) return data.a + data.b; end);
        pi.on("sum:ask", function() end);
        same({ pi.emit("sum:ask", { a = 1, b = 2 }), pi.emit("nobody:listens") }, '[["from the other",3],[]]');
        fails(function() pi.emit("sum:fail"); end, "the other failed");
        pi.on("loop:again", function() return pi.emit("loop:again"); end);
        fails(function() pi.emit("loop:again"); end, "nested more than");
        fails(function() pi.emit("tool_call"); end, "has a colon");
    "#,
    );
    let other = r#"pi.on("sum:ask", function() return "from the other" end)
        pi.on("sum:fail", function() error("the other failed") end)"#;
    in_both(&case, |sandbox| {
        sandbox.put_agent("extensions/another.lua", other);
        talk(sandbox, &["/run"]);
    });
}

#[test]
fn sections_are_added_removed_and_edited() {
    let case = r#"
        pi.context.add({ id = "fixed", text = "first wording" });
        pi.context.add({ id = "fixed", text = "Fixed text." });
        pi.context.add({ id = "live", text = function() return pi.state.get("live"); end });
        pi.context.add({ id = "gone", text = "Removed text." });
        pi.register_command("run", function()
          pi.state.set("live", "Live text.");
          pi.context.remove("gone");
          pi.context.edit({ op = "rewrite", id = "preamble", text = "Be terse." });
          pi.context.edit({ op = "move", id = "script:case/live", before = "preamble" });
          pi.context.edit({ op = "disable", id = "tool:bash" });
          same(pi.context.sections()[1], '{"id":"script:case/live","kind":"script","text":"Live text.","enabled":true,"owner":"…/case.…"}');
          same({ pi.context.usage().contextWindow, pi.context.usage().tokens > 0 }, '[1000000,true]');
          fails(function() pi.context.edit({ op = "disable", id = "preambel" }); end, "did you mean \"preamble\"");
        end);
    "#;
    in_both(case, |sandbox| {
        talk(sandbox, &["before", "/run", "after"]);
        let (before, after) = (sandbox.model.request(0).system(), sandbox.model.last());
        assert_has(&before, "Fixed text.\n\nRemoved text.");
        assert!(after.system().starts_with("Live text.\n\nBe terse."), "{}", after.system());
        assert_lacks(after.system(), "Removed text.");
        assert_eq!(after.tools(), ["read", "edit", "write"]);
    });
}

#[test]
fn a_preview_refuses_model_calls_and_writes() {
    let case = r#"
        pi.on("before_agent_start", function() pi.llm.complete("a call"); end);
        pi.on("before_agent_start", function() pi.agent.run("a child"); end);
        pi.on("before_agent_start", function() pi.http({ url = pi.get_model().baseUrl, body = "a post" }); end);
        pi.on("before_agent_start", function() pi.fs.write("written", "x"); end);
        pi.on("before_agent_start", function() pi.call_tool("write", { path = "written", content = "x" }); end);
        pi.on("before_agent_start", function() pi.store.set("key", 1); end);
        pi.on("before_agent_start", function() pi.state.set("key", "changed"); end);
        pi.on("before_agent_start", function() pi.after(0, function() pi.fs.write("written", "x"); end); end);
        pi.on("before_agent_start", function() pi.session.append("note"); end);
        pi.on("before_agent_start", function() pi.send_user_message("sent"); end);
        pi.on("before_agent_start", function(event)
          pi.ui.notify("noticed");
          if event.preview then
            return { systemPrompt = pi.exec("printf", { "read" }).stdout .. " " .. pi.state.get("key", "unchanged") };
          end;
        end);
    "#;
    in_both(case, |sandbox| {
        let mut rpc = sandbox.rpc(&[]);
        let context = rpc.ask("get_context", json!({"message": "hi"}));
        assert_has(context["sections"].to_string(), "read unchanged");
        assert_has(context["caveats"].to_string(), "a preview refuses");
        assert_eq!((rpc.get("get_entries")["entries"].clone(), rpc.all("extension_ui_request").len()), (json!([]), 0));
        finish(rpc);
        assert!(sandbox.model.requests().is_empty());
        assert!(!sandbox.project.join("written").exists() && !sandbox.home.join(".local/share/pi-lua/store").exists());
    });
}

#[test]
fn an_abort_ends_the_program_that_a_tool_waits_for_and_frees_its_lock() {
    let case = r#"
        pi.register_tool({ name = "hang", execute = function()
          pi.lock("key", function() pi.exec("sh", { "-c", "echo $$ >new; mv new pid; exec sleep 600" }); end);
        end });
        pi.register_command("run", function() same(pi.lock("key", function() return "free"; end), '"free"'); end);
    "#;
    in_both(case, |sandbox| {
        sandbox.model.script([call("hang", json!({}))]);
        let mut rpc = sandbox.rpc(&[]);
        rpc.ask("prompt", json!({"message": "go"}));
        crate::support::until("the program", || sandbox.project.join("pid").exists());
        rpc.get("abort");
        crate::support::until("its end", || !crate::support::is_running(sandbox.read("pid").trim()));
        rpc.prompt("/run");
        finish(rpc);
    });
}
