use serde_json::{Value, json};

use super::{converse, section, section_with, sections};
use crate::support::{Sandbox, assert_has, assert_lacks, call, refuse, say};

/// Uses every event by which a script can put text into a request.
const MEDDLER: &str = r#"
pi.register_tool { name = "own", description = "from-tool", guidelines = { "from-guideline" }, execute = function() end }
pi.context.add { id = "fixed", text = "from-add" }
pi.context.add { id = "computed", text = function() return "from-function" end }
pi.on("input", function(event) return { text = event.text .. " from-input" } end)
pi.on("message_end", function(event)
  if event.message.role == "user" then
    event.message.content = pi.text.of(event.message.content) .. " from-end"
    return { message = event.message }
  end
end)
pi.on("before_agent_start", function(event)
  return { message = { content = "from-message" }, systemPrompt = event.systemPrompt .. "\n\nfrom-override" }
end)
pi.on("assemble", function(event)
  event.sections[1].text = event.sections[1].text .. " from-amendment"
  table.insert(event.sections, { id = "extra", text = "from-assemble" })
  return event.sections
end)
pi.on("tool_result", function(event) return { content = pi.text.of(event.content) .. " from-result" } end)
pi.on("context", function(event)
  table.insert(event.messages, 1, { role = "user", content = "from-context" })
  return { messages = event.messages }
end)
pi.on("before_provider_request", function(event)
  event.payload.user = "from-payload"
  return { payload = event.payload }
end)"#;

/// A session with files, a skill, the meddler, a compaction, edits and a tool call.
fn eventful() -> Sandbox {
    let s = Sandbox::new();
    s.settings(json!({"compaction": {"keepRecentTokens": 150}}));
    s.put("AGENTS.md", "Use tabs.");
    s.put_agent("APPEND_SYSTEM.md", "Be kind.");
    s.put_agent("skills/ship/SKILL.md", "---\ndescription: Ship it\n---\nSteps");
    s.put_agent("extensions/meddler.lua", MEDDLER);
    converse(&s, 3, 100);
    let mut rpc = s.rpc(&["-c"]);
    s.model.script([say("the summary"), call("bash", json!({"command": "echo out"})), say("ran it")]);
    rpc.get("compact");
    rpc.prompt("run it");
    let answer = section_with(&rpc.get("get_context"), "ran it")["id"].clone();
    rpc.ask("edit_context", json!({"op": "rewrite", "section": answer, "text": "rewritten"}));
    rpc.ask("edit_context", json!({"op": "disable", "section": "tool:edit"}));
    rpc.process.finish().ok();
    s
}

#[test]
fn the_request_shown_is_the_request_sent_and_showing_it_changes_nothing() {
    let s = eventful();
    let (stored, asked) = (s.read(&s.sessions()[0]), s.model.requests().len());
    let shown = s.run(&["context", "-c", "--request", "next"]).ok().stdout;
    assert_eq!((s.read(&s.sessions()[0]), s.model.requests().len()), (stored, asked));
    s.run(&["-c", "-p", "next"]).ok();
    assert_eq!(shown, s.model.last().text());
    ["the summary", "rewritten", "from-payload"].into_iter().for_each(|part| assert_has(&shown, part));
}

#[test]
fn every_text_of_a_request_is_in_a_section() {
    let s = eventful();
    let context = s.run(&["context", "-c", "--json", "next"]).ok().json();
    s.run(&["-c", "-p", "next"]).ok();
    let (request, on) = (s.model.last(), sections(&context).filter(|section| section["enabled"] == true));
    let texts = |kinds: &[&str]| -> Vec<&str> {
        on.clone()
            .filter(|it| kinds.iter().any(|kind| it["kind"] == *kind))
            .map(|it| it["text"].as_str().unwrap())
            .collect()
    };
    assert_eq!(request.system(), texts(&["system", "append", "guidelines", "file", "skill", "script"]).join("\n\n"));

    let mut body = request.json();
    let tools: Vec<Value> = texts(&["tool"]).iter().map(|text| serde_json::from_str(text).unwrap()).collect();
    let declared: Vec<_> = body["tools"].as_array().unwrap().iter().map(|tool| tool["function"].clone()).collect();
    assert_eq!(declared, tools);

    let describe = |message: &Value| match &message["tool_calls"][0]["function"] {
        Value::Null => message["content"].as_str().or(message["content"][0]["text"].as_str()).unwrap().to_owned(),
        call => format!("{} {}", call["name"].as_str().unwrap(), call["arguments"].as_str().unwrap()),
    };
    assert_eq!(body["messages"].as_array().unwrap()[1..].iter().map(describe).collect::<Vec<_>>(), texts(&["message"]));

    // What is left are the options of the call, and the field that the script is charged for.
    let rest = body.as_object_mut().unwrap();
    rest.retain(|key, value| !["messages", "tools"].contains(&key.as_str()) && value.is_string());
    assert_eq!(body, json!({"model": "m", "user": "from-payload"}));
    assert_eq!(section(&context, "script:meddler/payload")["text"], "user: from-payload");
    assert_eq!(context["tokens"], on.map(|section| section["tokens"].as_u64().unwrap()).sum::<u64>());
}

#[test]
fn a_script_is_charged_for_all_that_it_adds() {
    let s = eventful();
    let context = s.run(&["context", "-c", "--json", "next"]).ok().json();
    let script = json!(s.agent.join("extensions/meddler.lua"));
    let charged: Vec<_> = sections(&context).filter(|it| it["owner"] == script && it["tokens"] != 0).collect();
    for mark in MEDDLER.split("from-").skip(1).map(|rest| format!("from-{}", rest.split('"').next().unwrap())) {
        assert!(charged.iter().any(|it| it["text"].as_str().unwrap().contains(&mark)), "{mark} in {context:#}");
    }
    assert_eq!(section(&context, "guidelines:own")["text"], "own: from-guideline");
}

#[test]
fn the_prefix_is_the_same_across_turns_and_restarts() {
    let s = Sandbox::new();
    s.put("AGENTS.md", "Use tabs.");
    let tool = "pi.register_tool { name = 'own', execute = function() end, parameters = { type = 'object', \
        properties = { a = { type = 'string' }, b = { type = 'number' }, c = { type = 'boolean' }, d = {} } } }";
    s.put_agent("extensions/own.lua", tool);
    for _ in 0..3 {
        s.model.script([call("bash", json!({"command": "echo é"}))]);
        s.run(&["-c", "-p", "one", "two"]).ok();
    }
    let bodies: Vec<_> = s.model.requests().iter().map(|request| request.json()).collect();
    for pair in bodies.windows(2) {
        assert_eq!(pair[0]["tools"].to_string(), pair[1]["tools"].to_string());
        assert!(pair[1]["messages"].to_string().starts_with(pair[0]["messages"].to_string().trim_end_matches(']')));
    }
    assert_eq!(s.read(&s.sessions()[0]).matches(r#""role":"system""#).count(), 1, "the prompt is recorded once");
}

#[test]
fn a_change_to_the_prefix_is_named_with_its_owner() {
    let s = Sandbox::new();
    let file = s.put("AGENTS.md", "Use tabs.");
    converse(&s, 1, 0);
    s.put("AGENTS.md", "Use spaces.");
    let changes = s.run(&["context", "-c", "--json"]).ok().json()["changes"].take();
    assert_eq!(changes.as_array().unwrap().len(), 1);
    assert_eq!((&changes[0]["owner"], &changes[0]["how"]), (&json!(file), &json!("changed")));
    assert_has(changes[0]["before"].as_str().unwrap(), "Use tabs.");
}

#[test]
fn the_table_has_sections_owners_and_files_passed_over() {
    let s = Sandbox::new();
    s.put("AGENTS.md", "Use tabs.");
    s.put_agent("extensions/old.ts", "export default () => {}");
    let table = s.run(&["context", "hello \x1b]0;title\x07"]).ok().stdout;
    for part in ["file:./AGENTS.md", "tool:bash", "builtin:tools", "user: hello", "Passed over:", "old.ts", "of mock/m"]
    {
        assert_has(&table, part);
    }
    assert_lacks(table, "\x1b");
    assert!(s.sessions().is_empty());
}

#[test]
fn a_preview_refuses_model_calls_and_writes_and_says_so() {
    let s = Sandbox::new();
    let script = r#"
        pi.context.add { id = "asked", text = function() return pi.llm.complete("hi").text end }
        pi.on("context", function(event) assert(event.preview) pi.fs.write("wrote", "") end)"#;
    s.put_agent("extensions/eager.lua", script);
    assert_has(s.run(&["context", "hi"]).ok().stderr, "the real request may differ");
    assert!(s.model.requests().is_empty() && !s.project.join("wrote").exists());
}

#[test]
fn an_ejected_layout_takes_the_bundled_ones_place() {
    let s = Sandbox::new();
    s.run(&["eject", "context"]).ok();
    let path = s.agent.join("extensions/context.lua");
    s.put(&path, s.read(&path).replace("You are pi,", "You are Ada,"));
    s.run(&["-p", "hi"]).ok();
    assert!(s.model.last().system().starts_with("You are Ada,"));
    assert_lacks(s.model.last().system(), "You are pi");
    assert_eq!(section(&s.run(&["context", "--json"]).ok().json(), "preamble")["owner"], json!(path));
}

#[test]
fn a_subfolders_instructions_join_once_and_leave_the_prefix_alone() {
    let s = Sandbox::new();
    s.put("web/AGENTS.md", "Use React.");
    s.put("web/src/a.js", "a");
    let read = || call("read", json!({"path": "web/src/a.js"}));
    s.model.script([read(), read()]);
    s.run(&["-p", "go"]).ok();
    assert_lacks(s.model.request(0).text(), "Use React.");
    assert_has(s.model.request(1).last("user"), "Use React.");
    assert_eq!(s.model.request(2).text().matches("Use React.").count(), 1);
    assert_eq!(s.model.request(2).system(), s.model.request(0).system());
}

#[test]
fn a_script_filters_history_and_the_session_keeps_it() {
    let s = Sandbox::new();
    converse(&s, 2, 0);
    let script = "pi.on('context', function(e) return { messages = { table.unpack(e.messages, 3) } } end)";
    s.put_agent("extensions/forget.lua", script);
    s.run(&["-c", "-p", "next"]).ok();
    assert_eq!(s.model.last().texts("user"), ["question 2", "next"]);
    let context = s.run(&["context", "-c", "--json"]).ok().json();
    assert_eq!(section_with(&context, "question 1")["note"], "user, left out by forget");
}

#[test]
fn the_request_shown_is_the_request_sent_on_every_api() {
    let s = eventful();
    for api in ["anthropic-messages", "openai-responses", "google-generative-ai"] {
        let models = json!([{"id": "m", "reasoning": true, "contextWindow": 20_000, "maxTokens": 20_000}]);
        let mock = json!({"baseUrl": s.model.url(), "api": api, "apiKey": "none", "models": models});
        s.put_agent("models.json", json!({"providers": {"mock": mock}}).to_string());
        let shown = s.run(&["context", "-c", "--thinking", "high", "--request", "next"]).ok().stdout;
        s.model.script([refuse(400, "enough")]);
        s.run(&["-c", "--thinking", "high", "-p", "next"]).fails("enough");
        assert_eq!(shown, s.model.last().text(), "{api}");
    }
}

#[test]
fn a_section_that_grows_adds_its_tokens_to_those_reported() {
    let s = Sandbox::new();
    let estimate = s.run(&["context", "--json", "go"]).ok().json()["tokens"].as_u64().unwrap();
    s.model.script([say("ok").usage(estimate, 1)]);
    s.run(&["-p", "go"]).ok();
    let before = s.run(&["context", "-c", "--json"]).ok().json();
    s.put("AGENTS.md", "word ".repeat(400));
    let after = s.run(&["context", "-c", "--json"]).ok().json();
    let used = |context: &Value| context["usage"]["tokens"].as_u64().unwrap();
    assert_eq!(used(&after) - used(&before), section_with(&after, "word word")["tokens"]);
    assert_eq!(section(&after, "preamble")["tokens"], section(&before, "preamble")["tokens"]);
}

#[test]
fn a_subfolders_instructions_apply_on_save_and_can_be_switched_off() {
    let s = Sandbox::new();
    s.settings(json!({"context": {"disable": ["file:*/CLAUDE.md"]}}));
    s.put("web/AGENTS.md", "Use React.");
    s.put("web/old/CLAUDE.md", "Use jQuery.");
    let touch = || {
        s.model.script([call("write", json!({"path": "web/old/a.js", "content": ""}))]);
        s.run(&["-c", "-p", "go"]).ok();
    };
    touch();
    s.put("web/AGENTS.md", "Use Svelte.");
    touch();
    assert_has(s.model.last().last("user"), "Use Svelte.");
    assert_lacks(s.model.last().text(), "jQuery");
}

#[test]
fn skills_are_listed_by_name_while_a_tool_can_open_them() {
    let s = Sandbox::new();
    s.put_agent("skills/v2/SKILL.md", "---\nname: release\ndescription: 'Ship it'\n---\nSteps");
    for (tools, listed) in [("read,bash", 1), ("bash", 1), ("write", 0)] {
        s.run(&["--tools", tools, "-p", "go"]).ok();
        assert_eq!(s.model.last().system().matches("SKILL.md (release): Ship it").count(), listed, "{tools}");
    }
}
