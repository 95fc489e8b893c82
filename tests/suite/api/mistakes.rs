//! A mistake is an error with file, line and the nearest right name.

use serde_json::json;

use super::{in_both, run};
use crate::support::{assert_has, call};

#[test]
fn a_mistake_at_load_names_its_line_and_the_nearest_name() {
    for (mistake, expected) in [
        (r#"pi.on("tool_cal", function() end);"#, r#"unknown event "tool_cal"; did you mean "tool_call"?"#),
        (r#"pi.register_tool({ name = "a", exectue = 1 });"#, r#"key "exectue" in tool; did you mean "execute"?"#),
        (r#"pi.exec("true", {}, { timeOut = 1 });"#, r#"key "timeOut" in options; did you mean "timeout"?"#),
        (r#"pi.ui.notfy("a");"#, r#"notify"?"#),
        (r#"pi.setSessionName("a");"#, "set_name?"),
        (r#"pi.setLabel("a");"#, "set_label?"),
    ] {
        in_both(&format!("local fine = 1;\n{mistake}"), |sandbox| {
            let stderr = sandbox.run(&["-p", "hello"]).exits(1).stderr;
            assert!(stderr.contains("case.lua:2:") || stderr.contains("case.rhai:2:"), "{stderr}");
            assert_has(stderr, expected);
        });
    }
}

#[test]
fn wrong_arguments_are_named() {
    run(r#"
        fails(function() pi.exec(); end, "program is missing; it must be a string");
        fails(function() pi.exec("ls", "-l"); end, "args must be a list, not a string");
        fails(function() pi.exec("ls", { "-l", true }); end, "item 2 of args must be a string, not a boolean");
        fails(function() pi.exec("ls", {}, { zzz = 1 }); end, "the keys are cwd, env, stdin, timeout");
        fails(function() pi.ui.notify("a", "warn"); end, "did you mean \"warning\"");
        fails(function() pi.ui.set_status("a", { text = "x", colour = "accent" }); end, "unknown key \"colour\"");
        fails(function() pi.ui.set_status("a", { text = "x", fg = "acent" }); end, "did you mean \"accent\"");
        fails(function() pi.session.branch({ last = 1.5 }); end, "must be a whole number, not 1.5");
        fails(function() pi.session.branch({ last = -1 }); end, "cannot be negative");
        fails(function() pi.context.add({ id = "a" }); end, "\"text\" of section is missing");
        fails(function() pi.register_tool({ name = "my tool" }); end, "not a tool");
        fails(function() pi.register_tool({ name = "a", parameters = { path = { type = "string" } } }); end, "JSON Schema of an object");
        fails(function() pi.register_tool({ name = "a", parameters = { properties = { p = "string" } } }); end, "parameters.properties.p must be a schema");
        fails(function() pi.register_tool({ name = "a", parameters = { properties = { p = { type = "int" } } } }); end, "must be one of string, number");
        fails(function() pi.register_tool({ name = "a", parameters = { properties = { p = { required = true } } } }); end, "p.required must be a list");
        fails(function() pi.exec("git status"); end, "give the arguments as a list");
        fails(function() pi.register_shortcut("ctrl+c", function() end); end, "always stops work");
        fails(function() pi.register_command("two words", function() end); end, "not one word");
        fails(function() pi.register_shortcut("cmd+x", function() end); end, "not one of ctrl");
        fails(function() pi.register_provider("a", { baseURL = "x" }); end, "did you mean \"baseUrl\"");
        fails(function() pi.send_message({ content = "a", custom_type = "b" }); end, "did you mean \"customType\"");
        fails(function() pi.llm.complete({ messages = { { role = "usr" } } }); end, "did you mean \"user\"");
        fails(function() pi.on("qqq", function() end); end, "has a colon");
    "#);
}

#[test]
fn a_lua_list_with_a_gap_is_explained() {
    let sandbox = crate::support::Sandbox::new();
    for code in [r#"pi.exec("ls", { "a", nil, "b" })"#, r#"pi.ui.set_widget("w", { "a", fg = "accent" })"#] {
        sandbox.put("gap.lua", code);
        assert_has(sandbox.run(&["check", "gap.lua"]).exits(1).stdout, "a nil among its items, or both items and keys");
    }
}

#[test]
fn a_wrong_result_names_the_function_and_a_guard_then_blocks() {
    let case = r#"pi.on("tool_call", function(event) if event.toolName == "bash" then return { blocked = true }; end; end);
        pi.on("tool_call", function(event) return event.toolName == "write"; end);
        pi.register_tool({ name = "odd", execute = function() return { content = "a", is_error = true }; end });
    "#;
    in_both(case, |sandbox| {
        let mut rpc = sandbox.rpc(&[]);
        for (name, arguments, line, expected) in [
            (
                "bash",
                json!({"command": "touch made"}),
                1,
                r#""blocked" in the result of tool_call; did you mean "block"?"#,
            ),
            ("write", json!({"path": "made", "content": ""}), 2, "returns nothing or a table of block, reason"),
            ("odd", json!({}), 3, r#"did you mean "isError"?"#),
        ] {
            sandbox.model.script([call(name, arguments)]);
            rpc.prompt("go");
            let result = sandbox.model.last().last("tool");
            assert!(["lua", "rhai"].iter().any(|end| result.contains(&format!("case.{end}:{line}:"))), "{result}");
            assert_has(result, expected);
        }
        assert!(!sandbox.project.join("made").exists());
    });
}

#[test]
fn a_guard_that_reads_a_field_that_its_event_lacks_blocks() {
    let case = r#"local limit = "bash"; pi.on("tool_call", function(event)
        if event.tool_name == limit then return { block = true }; end; end);
    "#;
    in_both(case, |sandbox| {
        sandbox.model.script([call("bash", json!({"command": "touch made"}))]);
        sandbox.run(&["-p", "go"]).ok();
        let result = sandbox.model.last().last("tool");
        assert_has(&result, r#":2: tool_call has no field "tool_name""#);
        assert_has(&result, r#"did you mean "toolName"?"#);
        assert!(!sandbox.project.join("made").exists());
    });
}

#[test]
fn a_handler_may_read_absent_fields_and_those_of_the_scripts_other_events() {
    let case = r#"local both = function(event)
        same({ event.agent == nil, event.parentToolCallId == nil, event.excludeFromContext == nil }, '[true, true, true]');
        end; pi.on("tool_call", both); pi.on("user_bash", both);
    "#;
    in_both(case, |sandbox| {
        sandbox.model.script([call("bash", json!({"command": "echo ran"}))]);
        sandbox.run(&["-p", "go"]).ok();
        assert_eq!(sandbox.model.last().last("tool").trim(), "ran");
    });
}
