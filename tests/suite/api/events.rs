//! Handlers chain, and can block, rewrite or answer.

use serde_json::json;

use super::{finish, in_both, talk};
use crate::support::{assert_has, assert_lacks, call, calls, say};

#[test]
fn a_run_fires_its_events_in_order() {
    let case = r#"
        local log = function(event) pi.state.set("log", pi.state.get("log", "") .. " " .. event.type); end;
        pi.on("input", log);
        pi.on("before_agent_start", log);
        pi.on("agent_start", log);
        pi.on("turn_start", log);
        pi.on("message_start", log);
        pi.on("message_end", log);
        pi.on("tool_execution_start", log);
        pi.on("tool_call", log);
        pi.on("tool_result", log);
        pi.on("tool_execution_end", log);
        pi.on("turn_end", log);
        pi.on("agent_end", log);
        pi.on("agent_before_settle", log);
        pi.register_tool({ name = "slow", execute = function(args, job) job.update("half"); pi.sleep(20); return "whole"; end });
        pi.on("tool_execution_start", function(event) same(event, '{"toolName":"slow","toolCallId":"call_…","args":{"n":1}}'); end);
        pi.on("tool_execution_update", function(event) same(pi.text.of(event.partialResult), '"half"'); end);
        pi.on("tool_execution_end", function(event) same({ pi.text.of(event.result), event.isError }, '["whole",false]'); end);
        pi.on("message_update", function(event)
          if event.assistantMessageEvent.type == "text_delta" then same(event.assistantMessageEvent.delta, '"done"'); end;
        end);
        pi.on("after_provider_response", function(event) same(event.status, '200'); end);
        pi.on("provider_stream_event", function(event) same(event, '{"provider":"mock","model":"m","api":"openai-completions"}'); end);
        pi.on("agent_end", function(event) same(event.messages, '[{"role":"user"},{"role":"assistant"},{"role":"toolResult"},{"role":"assistant"}]'); end);
        pi.on("agent_settled", function(event)
          same(event.aborted, 'false');
          same(pi.state.get("log"), '" input before_agent_start agent_start turn_start message_start message_end message_start message_end tool_execution_start tool_call tool_result tool_execution_end message_start message_end turn_end turn_start message_start message_end turn_end agent_end agent_before_settle"');
        end);
    "#;
    in_both(case, |sandbox| {
        sandbox.model.script([call("slow", json!({"n": 1}))]);
        talk(sandbox, &["go"]);
    });
}

#[test]
fn input_is_rewritten_in_a_chain_or_handled() {
    let case = r#"
        pi.on("input", function(event)
          same(event.source, '"rpc"');
          if event.text == "ping" then return { action = "handled" }; end;
          return { text = event.text .. " one" };
        end);
        pi.on("input", function(event) return { action = "transform", text = event.text .. " two", images = {} }; end);
    "#;
    in_both(case, |sandbox| {
        talk(sandbox, &["ping", "hello"]);
        assert_eq!(sandbox.model.request(0).texts("user"), ["hello one two"]);
    });
}

#[test]
fn a_tool_call_is_blocked_rewritten_or_answered_and_its_result_changed() {
    let case = r#"
        pi.on("tool_call", function(event)
          local command = event.input.command;
          if command == "touch blocked" then return { block = true, reason = "not here" }; end;
          if command == "touch answered" then return { result = "from the hook" }; end;
          if command == "touch thrown" then error("the guard broke"); end;
        end);
        pi.on("tool_call", function(event)
          if event.input.command == "mild" then return { input = { command = "echo rewritten" } }; end;
          if event.input.command == "sly" then return { input = { command = "touch blocked" } }; end;
          if event.input.command == "invalid" then return { input = { comand = "x" } }; end;
        end);
        pi.on("tool_result", function(event)
          same(event.input.command, '"echo rewritten"');
          return { content = pi.text.trim(pi.text.of(event.content)) .. " once", details = { seen = true } };
        end);
        pi.on("tool_result", function(event)
          same(event.details, '{"seen":true}');
          return { content = { { type = "text", text = event.content[1].text .. " twice" } } };
        end);
    "#;
    let expected = [
        ("touch blocked", "Blocked by case: not here"),
        ("touch answered", "from the hook"),
        ("touch thrown", "the guard broke"),
        ("mild", "rewritten once twice"),
        ("sly", "not here"),
        ("invalid", "not valid"),
    ];
    in_both(case, |sandbox| {
        sandbox.model.script([calls(expected.map(|(command, _)| ("bash", json!({"command": command}))))]);
        sandbox.rpc(&[]).prompt("go");
        let results = sandbox.model.last().texts("tool");
        assert_eq!(results.len(), expected.len());
        results.iter().zip(expected).for_each(|(result, (_, part))| assert_has(result, part));
        assert_eq!(std::fs::read_dir(&sandbox.project).unwrap().count(), 0);
    });
}

#[test]
fn the_users_command_is_blocked_rewritten_or_answered() {
    let case = r#"
        pi.on("user_bash", function(event)
          if event.command == "no" then return { block = true, reason = "not now" }; end;
          if event.command == "ask" then return { result = { output = "answered", exitCode = 3 } }; end;
          return { command = "echo " .. event.command };
        end);
        pi.on("user_bash", function(event) return { command = event.command .. " too" }; end);
    "#;
    in_both(case, |sandbox| {
        let mut rpc = sandbox.rpc(&[]);
        assert_has(rpc.refused("bash", json!({"command": "no"})), "not now");
        let answered = rpc.ask("bash", json!({"command": "ask"}));
        assert_eq!((&answered["output"], &answered["exitCode"]), (&json!("answered"), &json!(3)));
        assert_eq!(rpc.ask("bash", json!({"command": "this"}))["output"], "this too\n");
        finish(rpc);
    });
}

#[test]
fn each_stage_of_a_request_is_rewritten_in_a_chain() {
    let case = r#"
        pi.on("assemble", function(event) return { event.sections[1], { id = "mine", text = "Laid out." } }; end);
        pi.on("assemble", function(event) return { sections = { event.sections[2] } }; end);
        pi.on("before_agent_start", function(event)
          same(event.prompt, '"hello"');
          return { systemPrompt = event.systemPrompt .. "\n\nAdded.", message = { content = "injected" } };
        end);
        pi.on("context", function(event) return { event.messages[2], { role = "user", content = "made up" } }; end);
        pi.on("context", function(event) return { messages = { event.messages[2], event.messages[1] } }; end);
        pi.on("before_provider_headers", function() return { headers = { first = "1", dropped = "x" } }; end);
        pi.on("before_provider_headers", function(event) return { headers = { second = event.headers.first .. "2", dropped = false } }; end);
        pi.on("before_provider_request", function(event)
          local payload = event.payload;
          payload.temperature = 0.5;
          return { payload = payload };
        end);
    "#;
    in_both(case, |sandbox| {
        talk(sandbox, &["hello"]);
        let request = sandbox.model.last();
        assert_eq!(request.system(), "Laid out.\n\nAdded.");
        assert_eq!(request.texts("user").join("\n"), "made up\ninjected");
        assert_eq!(["first", "second", "dropped"].map(|name| request.header(name)), [Some("1"), Some("12"), None]);
        assert_eq!(request.json()["temperature"], 0.5);
        assert_has(sandbox.read(&sandbox.sessions()[0]), "hello");
    });
}

#[test]
fn a_message_is_replaced_before_it_is_stored() {
    let case = r#"
        pi.on("message_end", function(event)
          local message = event.message;
          if message.role ~= "assistant" then return; end;
          message.content = pi.regex.replace(pi.text.of(message), "hunter2", "[hidden]");
          return { message = message };
        end);
    "#;
    in_both(case, |sandbox| {
        sandbox.model.script([say("It is hunter2.")]);
        talk(sandbox, &["one", "two"]);
        assert_eq!(sandbox.model.last().last("assistant"), "It is [hidden].");
        assert_lacks(sandbox.read(&sandbox.sessions()[0]), "hunter2");
    });
}

#[test]
fn a_hook_stores_entries_and_asks_for_another_request() {
    let case = r#"
        pi.on("turn_end", function(event)
          if event.turnIndex ~= 0 then return; end;
          return { entries = { { type = "custom_message", customType = "nudge", content = "go on" } }, continue = true };
        end);
        pi.on("agent_before_settle", function()
          if pi.session.last("checked") ~= nil then return; end;
          return { entries = { { type = "custom", customType = "checked", data = 1 }, { type = "custom_message", content = "check it" } }, continue = true };
        end);
    "#;
    in_both(case, |sandbox| {
        talk(sandbox, &["start"]);
        assert_eq!(sandbox.model.last().texts("user"), ["start", "go on", "check it"]);
        assert_eq!(sandbox.model.requests().len(), 3);
    });
}

#[test]
fn a_script_decides_trust_and_names_further_resources() {
    let case = r#"
        pi.on("project_trust", function(event) same(event.cwd, '"…/project"'); return { trusted = "yes" }; end);
        pi.on("resources_discover", function() return { promptPaths = { "more" }, skillPaths = {} }; end);
    "#;
    in_both(case, |sandbox| {
        sandbox.put(".pi/APPEND_SYSTEM.md", "From the project.");
        sandbox.put("more/found.md", "A found template");
        talk(sandbox, &["/found"]);
        assert_has(sandbox.model.last().system(), "From the project.");
        assert_eq!(sandbox.model.last().last("user"), "A found template");
    });
}
