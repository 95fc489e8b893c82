//! Local servers, which are asked for their models. The sandbox is offline, so only a server whose address a test
//! gives is asked.

use serde_json::json;

use super::starts_with;
use crate::support::{Reply, Sandbox, assert_has, refuse, say};

/// A sandbox whose mock server is Ollama, with a model that thinks, one that is loaded, and one for embeddings.
pub fn with_ollama() -> Sandbox {
    let mut sandbox = Sandbox::bare();
    sandbox.set_env("OLLAMA_HOST", sandbox.model.origin().trim_start_matches("http://"));
    sandbox.model.otherwise(Reply::with(|request| match &*request.path {
        "/v1/models" => Reply::json(json!({"data": [{"id": "qwen:7b"}, {"id": "llava:13b"}, {"id": "embed"}]})),
        "/api/ps" => Reply::json(json!({"models": [{"name": "llava:13b", "context_length": 16_000}]})),
        "/api/show" => Reply::json(match request.json()["model"].as_str().unwrap() {
            "qwen:7b" => json!({"capabilities": ["thinking"], "parameters": "stop x\nnum_ctx   32000"}),
            "llava:13b" => json!({"capabilities": ["vision"]}),
            _ => json!({"capabilities": ["embedding"]}),
        }),
        _ => say("done"),
    }));
    sandbox
}

fn listed(sandbox: &Sandbox) -> Vec<String> {
    let stdout = sandbox.run(&["--list-models"]).ok().stdout;
    stdout.lines().skip(1).map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn ollama_s_models_have_the_window_that_it_will_really_use() {
    assert_eq!(listed(&with_ollama()), ["ollama llava:13b 16k 16k no yes", "ollama qwen:7b 32k 16k yes no"]);
}

#[test]
fn llama_cpp_and_lm_studio_describe_their_models() {
    let mut sandbox = Sandbox::bare();
    sandbox.set_env("LMSTUDIO_BASE_URL", sandbox.model.url());
    let entry = json!({"type": "api_key", "key": "k", "env": {"LLAMA_BASE_URL": sandbox.model.origin()}});
    sandbox.put_agent("auth.json", json!({"llama.cpp": entry}).to_string());
    let studio =
        json!([{"id": "gemma", "type": "vlm", "loaded_context_length": 20_000}, {"id": "e", "type": "embeddings"}]);
    sandbox.model.otherwise(Reply::with(move |request| match (&*request.path, request.header("authorization")) {
        ("/api/v0/models", None) => Reply::json(json!({"data": studio})),
        ("/v1/models", Some("Bearer k")) => {
            Reply::json(json!({"data": [{"id": "smol", "meta": {"n_ctx_train": 99_000}}]}))
        }
        ("/props", _) => {
            Reply::json(json!({"default_generation_settings": {"n_ctx": 24_000}, "chat_template": "enable_thinking"}))
        }
        _ => refuse(404, "no"),
    }));
    assert_eq!(listed(&sandbox), ["llama.cpp smol 24k 16k yes no", "lmstudio gemma 20k 16k no yes"]);
}

#[test]
fn with_no_model_a_running_server_is_named_and_nothing_is_sent_to_it_unasked() {
    let sandbox = with_ollama();
    sandbox.run(&["-p", "hi"]).fails("Ollama is running here").fails("pi --model ollama/qwen:7b");
    assert!(sandbox.model.requests().iter().all(|request| !request.path.contains("chat")));
    assert_eq!(starts_with(&sandbox, &["--provider", "ollama"]), "ollama/qwen:7b:medium");
    assert_eq!(starts_with(&sandbox, &["--model", "llava"]), "ollama/llava:13b:off");
}

#[test]
fn no_server_is_asked_while_another_model_is_in_use() {
    let mut sandbox = with_ollama();
    sandbox.set_env("GROQ_API_KEY", "unused");
    assert_has(starts_with(&sandbox, &[]), "groq/");
    assert!(sandbox.model.requests().is_empty());
}

#[test]
fn a_session_or_a_favourite_on_a_local_model_gets_that_model_s_real_window() {
    let sandbox = with_ollama();
    sandbox.run(&["--model", "ollama/llava:13b", "-p", "one"]).ok();
    for args in [&["-c"][..], &["--models", "ollama/llava:13b"]] {
        let mut rpc = sandbox.rpc(args);
        rpc.prompt("two");
        assert_eq!(rpc.get("get_state")["model"]["contextWindow"], 16_000);
        assert_eq!(sandbox.model.last().json()["model"], "llava:13b");
    }
}

#[test]
fn a_server_that_gives_no_list_is_named_with_its_address() {
    let sandbox = with_ollama();
    sandbox.model.otherwise(refuse(500, "broken"));
    let expected = format!("Ollama does not answer at {}", sandbox.model.origin());
    sandbox.run(&["--provider", "ollama", "-p", "hi"]).fails(&expected);
}
