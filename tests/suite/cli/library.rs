use std::sync::Arc;

use anyhow::ensure;
use pi_lua::{Agent, Event, Model, Tool};
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::{endless_call, endless_child};
use crate::support::{Gate, Sandbox, assert_has, assert_lacks, call, is_running, refuse, say, until};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Halve {
    /// An even number
    number: u8,
}

/// It goes on once its progress has been `seen`.
fn halve(seen: Arc<Notify>) -> Tool {
    Tool::new("halve", "Halve a number", move |Halve { number }, job| {
        let seen = seen.clone();
        async move {
            job.update("halving");
            seen.notified().await;
            ensure!(number % 2 == 0, "{number} is odd");
            Ok((number / 2).to_string())
        }
    })
}

#[tokio::test]
async fn the_projects_files_are_used_only_if_trusted_and_looked_for() {
    let sandbox = Sandbox::new();
    sandbox.put(".pi/extensions/a.lua", "pi.context.add { id = 'a', text = 'from the project' }");
    let trusted = || sandbox.options().trust_project(true);
    for (options, used) in [(sandbox.options(), false), (trusted(), true), (trusted().no_discovery(), false)] {
        Agent::start(options).await.unwrap().ask("hi").await.unwrap();
        assert_eq!(sandbox.model.last().system().contains("from the project"), used);
    }
}

#[tokio::test]
async fn a_rust_tool_is_declared_from_its_type_and_its_errors_reach_the_model() {
    let sandbox = Sandbox::new();
    let calls = [json!("8"), json!(7), json!(300)].map(|number| call("halve", json!({"number": number})));
    sandbox.model.script(calls.into_iter().chain([say("four")]));
    let progress = Arc::new(Notify::new());
    let agent =
        Agent::start(sandbox.options().tool(halve(progress.clone()).guideline("only even ones"))).await.unwrap();
    let (mut run, mut seen) = (agent.prompt("go").await.unwrap(), Vec::new());
    while let Some(event) = run.next().await {
        match event {
            Event::ToolUpdate { .. } => progress.notify_one(),
            Event::ToolEnd { output, .. } => seen.push(output.is_error.to_string()),
            event => seen.extend(event.text().map(String::from)),
        }
    }
    assert_eq!(run.answer().await.unwrap(), "four");
    assert_eq!(seen, ["false", "true", "true", "four"]);
    let request = sandbox.model.last();
    assert_has(request.text(), "An even number");
    assert_has(request.system(), "halve: only even ones");
    assert_eq!(request.texts("tool")[..2], ["4", "7 is odd"]);
    assert_eq!(agent.messages().len(), 8);
    agent.shutdown().await;
    assert!(sandbox.sessions().is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn agents_in_one_process_share_nothing() {
    let (sandboxes, gate) = ([Sandbox::new(), Sandbox::new()], Gate::default());
    let mut asked = Vec::new();
    for (sandbox, name) in sandboxes.iter().zip(["left", "right"]) {
        sandbox.put("AGENTS.md", format!("rules of the {name}"));
        sandbox.put_agent("extensions/a.lua", format!("pi.context.add {{ id = 'a', text = 'script of the {name}' }}"));
        sandbox.model.script([call("bash", json!({"command": "pwd; echo $HOME"})).held(&gate), say(name)]);
        let agent = Agent::start(sandbox.options()).await.unwrap();
        asked.push(tokio::spawn(async move { agent.ask("go").await.unwrap() }));
    }
    sandboxes.iter().for_each(|sandbox| drop(sandbox.model.request(0)));
    gate.open();
    for ((sandbox, answer), (name, other)) in sandboxes.iter().zip(asked).zip([("left", "right"), ("right", "left")]) {
        assert_eq!(answer.await.unwrap(), name);
        let request = sandbox.model.last();
        assert_has(request.system(), &format!("script of the {name}"));
        assert_lacks(request.system(), &format!("of the {other}"));
        assert_eq!(request.last("tool").trim(), format!("{}\n{}", sandbox.project.display(), sandbox.home.display()));
    }
}

#[tokio::test]
async fn a_hook_guards_and_a_session_file_is_continued() {
    let sandbox = Sandbox::new();
    sandbox.model.script([call("write", json!({"path": "a", "content": ""})), say("no"), say("again")]);
    let guarded = sandbox.options().session("s.jsonl").on("tool_call", |_| async { Ok(json!({"block": true})) });
    for (prompt, answer) in [("one", "no"), ("two", "again")] {
        let agent = Agent::start(guarded.clone()).await.unwrap();
        assert_eq!(agent.ask(prompt).await.unwrap(), answer);
        agent.shutdown().await;
    }
    assert_eq!(sandbox.model.last().texts("user"), ["one", "two"]);
    assert!(!sandbox.project.join("a").exists());
}

#[tokio::test(flavor = "multi_thread")]
async fn dropping_a_run_ends_its_commands_and_the_agent_goes_on() {
    let sandbox = Sandbox::new();
    sandbox.model.script([endless_call(), say("back")]);
    let agent = Agent::start(sandbox.options()).await.unwrap();
    let run = agent.prompt("go").await.unwrap();
    let child = endless_child(&sandbox);
    drop(run);
    until("the child to end", || !is_running(&child));
    let run = agent.prompt("again").await.unwrap();
    assert_eq!(run.answer().await.unwrap(), "back");
}

#[tokio::test]
async fn mistakes_and_refusals_are_errors() {
    let sandbox = Sandbox::new();
    sandbox.put("bad.lua", "\nlocal = 1");
    for (options, message) in [
        (sandbox.options().script("bad.lua"), "bad.lua:2"),
        (sandbox.options().model("zzzz"), "zzzz"),
        (sandbox.options().setting("retry.maxRetries", "many"), "maxRetries"),
        (sandbox.options().on("tool_cal", |_| async { Ok(Value::Null) }), "did you mean \"tool_call\""),
    ] {
        assert_has(format!("{:#}", Agent::start(options).await.err().unwrap()), message);
    }
    sandbox.model.otherwise(refuse(401, "bad key"));
    assert_has(Agent::start(sandbox.options()).await.unwrap().ask("hi").await.unwrap_err().to_string(), "bad key");
    assert_has(Model::find(sandbox.options()).await.unwrap().ask("hi").await.unwrap_err().to_string(), "bad key");
}

#[tokio::test]
async fn a_model_by_itself_streams_and_retries_and_is_sent_only_what_it_is_given() {
    let sandbox = Sandbox::new();
    sandbox.put("AGENTS.md", "rules");
    sandbox.model.script([refuse(503, "busy"), say("hello").usage(3, 2)]);
    let model = Model::find(sandbox.options().model("mock/m").setting("retry.baseDelayMs", 1)).await.unwrap();
    let mut events = Vec::new();
    let answer = model.complete(&"hi".into(), |event| events.push(event)).await.unwrap();
    assert!(matches!(events[0], Event::Retry { .. }));
    assert_eq!(events.iter().filter_map(Event::text).collect::<String>(), "hello");
    assert_eq!(answer.usage.total_tokens, 5);
    assert_eq!(sandbox.model.last().json()["messages"].as_array().unwrap().len(), 1);
}
