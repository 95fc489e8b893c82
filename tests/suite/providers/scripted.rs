//! Providers and wire APIs that scripts supply, and scripts' own calls.

use serde_json::json;

use super::vendor::{Answer, CLAUDE, Item, Vendors};
use crate::support::{Sandbox, assert_has, assert_lacks};

#[test]
fn a_script_s_provider_can_be_listed_named_and_be_the_default() {
    let mut sandbox = Sandbox::bare();
    sandbox.set_env("CORP_KEY", "corp-key");
    let script = r#"pi.register_provider("corp", {
        baseUrl = "URL", api = "openai-completions", apiKey = "$CORP_KEY",
        models = { { id = "claude-inhouse", contextWindow = 2 ^ 17 } },
        headers = {}, compat = {}, modelOverrides = {},
    })"#;
    sandbox.put_agent("extensions/empty.lua", r#"pi.register_provider("groq", { models = {} })"#);
    sandbox.put_agent("extensions/corp.lua", script.replace("URL", &sandbox.model.url()));
    assert_has(sandbox.run(&["--list-models"]).ok().stdout, "claude-inhouse");
    for (args, key) in [
        (&[][..], "corp-key"),
        (&["--model", "inhouse"], "corp-key"),
        (&["--model", "corp/other", "--api-key", "k"], "k"),
    ] {
        assert_eq!(sandbox.run(&[args, &["-p", "hi"]].concat()).ok().stderr, "");
        assert_eq!(sandbox.model.last().header("authorization"), Some(&*format!("Bearer {key}")));
    }
}

const OWN_API: &str = r#"
local throttled = false
pi.register_provider("own", {
  apiKey = "own-secret-key",
  models = { { id = "echo", cost = { input = 2, output = 0 } } },
  stream = function(request, job)
    local last = request.messages[#request.messages]
    local said = last.content[1].text
    if last.role == "toolResult" then
      job.update("The file says ")
      job.update(said)
      return { usage = { input = 1000000 } }
    elseif said == "read" then
      return { content = { { type = "toolCall", id = "", name = request.tools[1].name, arguments = { path = "a" } } } }
    elseif said == "busy" and not throttled then
      throttled = true
      return { isError = true, content = "Slow down", details = { status = 429 } }
    elseif said == "fail" then
      error("no use for " .. request.apiKey)
    elseif said == "hang" then
      job.update("so far")
      pi.sleep(600000)
    end
    return request.model.id .. " " .. said
  end,
})
"#;

fn with_own_api() -> Sandbox {
    let sandbox = Sandbox::bare();
    sandbox.settings(json!({"retry": {"baseDelayMs": 1}}));
    sandbox.put_agent("extensions/own.lua", OWN_API);
    sandbox
}

#[test]
fn a_script_s_wire_api_streams_calls_tools_and_is_priced() {
    let sandbox = with_own_api();
    sandbox.put("a", "hello");
    let mut rpc = sandbox.rpc(&[]);
    let records = rpc.prompt("read");
    let steps = records.iter().map(|record| &record["assistantMessageEvent"]).filter(|it| it["type"] == "text_delta");
    assert_eq!(steps.map(|step| &step["delta"]).collect::<Vec<_>>(), ["The file says ", "hello"]);
    assert_eq!(rpc.get("get_last_assistant_text")["text"], "The file says hello");
    assert_eq!(rpc.get("get_session_stats")["cost"], 2.0);
}

#[test]
fn a_script_s_wire_api_is_retried_reported_and_aborted_like_any_other() {
    let sandbox = with_own_api();
    assert_eq!(sandbox.run(&["-p", "busy"]).ok().stdout, "echo busy\n");
    assert_lacks(sandbox.run(&["-p", "fail"]).fails("no use for [hidden]").stderr, "own-secret-key");

    let mut rpc = sandbox.rpc(&[]);
    rpc.ask("prompt", json!({"message": "hang"}));
    rpc.expect_where("text", |record| record["assistantMessageEvent"]["type"] == "text_delta");
    rpc.get("abort");
    let ended =
        rpc.expect_where("the answer", |it| it["type"] == "message_end" && it["message"]["role"] == "assistant");
    assert_eq!([&ended["message"]["stopReason"], &ended["message"]["content"][0]["text"]], ["aborted", "so far"]);
}

#[test]
fn models_json_can_use_a_script_s_wire_api() {
    let sandbox = with_own_api();
    sandbox.put_agent("models.toml", "[providers.more]\napi = 'own'\nmodels = [{ id = 'second' }]");
    let run = sandbox.run(&["--model", "more/second", "-p", "hi"]).ok();
    assert_eq!([run.stdout, run.stderr], ["second hi\n", ""]);
}

#[test]
fn a_script_s_own_call_leaves_out_thinking_that_the_vendor_refuses() {
    let vendors = Vendors::new();
    let script = r#"pi.register_command("aside", { handler = function()
        local messages = pi.session.messages()
        table.insert(messages, { role = "user", content = "and?" })
        pi.ui.notify(pi.llm.complete({ messages = messages }).text)
    end })"#;
    vendors.sandbox.put_agent("extensions/aside.lua", script);
    vendors.script([Answer::says("ok").thinking("signed"), Answer::says("the aside")]);
    let mut rpc = vendors.sandbox.rpc(&["--model", &CLAUDE.key()]);
    rpc.prompt("hi");
    vendors.revoke_signatures();
    rpc.prompt("/aside");
    assert_eq!(rpc.expect_ui("notify")["message"], "the aside");
    assert_eq!(vendors.take_refusals().len(), 1);
    assert_eq!(vendors.last(), [Item::User("hi".into()), Item::Said("ok".into()), Item::User("and?".into())]);
}
