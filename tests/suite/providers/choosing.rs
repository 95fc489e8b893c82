//! From flags, settings, a session and models.json to a model.

use serde_json::json;

use super::starts_with;
use crate::support::{Sandbox, assert_has, assert_lacks, until};

/// These vendors have keys, and no test here sends them anything.
fn with_keys() -> Sandbox {
    let mut sandbox = Sandbox::bare();
    ["ANTHROPIC_API_KEY", "GROQ_API_KEY"].into_iter().for_each(|name| sandbox.set_env(name, "unused"));
    sandbox
}

#[test]
fn a_model_is_named_by_its_provider_its_id_or_a_part_of_it() {
    let sandbox = with_keys();
    let cases: [(&[&str], &str); 9] = [
        (&[], "anthropic/claude-opus-5-5:medium"),
        (&["--provider", "groq"], "groq/openai/gpt-oss-120b:medium"),
        (&["--model", "HAIKU-4"], "anthropic/claude-haiku-4-5:medium"),
        (&["--model", "anthropic/haiku-4-5:low"], "anthropic/claude-haiku-4-5:low"),
        (&["--model", "haiku-4-5:low", "--thinking", "max"], "anthropic/claude-haiku-4-5:high"),
        (&["--model", "openai/gpt-oss-20b"], "groq/openai/gpt-oss-20b:medium"),
        (&["--model", "groq/brand-new:high"], "groq/brand-new:high"),
        (&["--provider", "groq", "--model", "some/new:7b"], "groq/some/new:7b:off"),
        (&["--models", "none-such,groq/qwen*:low,haiku"], "groq/qwen/qwen3.8-27b:low"),
    ];
    for (args, expected) in cases {
        assert_eq!(starts_with(&sandbox, args), expected, "{args:?}");
    }
}

#[test]
fn a_name_that_fits_nothing_says_what_to_do() {
    let sandbox = with_keys();
    let preview = |args: &[&str]| sandbox.run(&[&["context", "--request"], args, &["hi"]].concat());
    preview(&["--provider", "antropic"]).fails("anthropic");
    preview(&["--model", "claude-haiko-4-5"]).fails("claude-haiku-4-5");
    preview(&["--model", "gemini-2.5"]).fails("set GEMINI_API_KEY");
    Sandbox::bare().run(&["-p", "hi"]).fails("No model is set up");
}

#[test]
fn a_default_or_a_favourite_that_cannot_be_had_is_not_passed_over_in_silence() {
    let sandbox = Sandbox::new();
    sandbox.settings(json!({"defaultProvider": "openai", "defaultModel": "gpt-4o"}));
    assert_has(sandbox.run(&["-p", "hi"]).ok().stderr, "openai/gpt-4o is not available; going on with mock/m");
    let run = sandbox.run(&["--models", "m,none-such", "-p", "hi"]).ok();
    assert_eq!(run.stderr, "pi: warning: --models: no model with a key matches \"none-such\"\n");
}

#[test]
fn cycling_goes_through_the_favourites_with_their_levels() {
    let sandbox = with_keys();
    sandbox.settings(json!({"enabledModels": ["groq/qwen*:off", "claude-haiku-4-5:high", "openai/gpt-4o"]}));
    let mut rpc = sandbox.rpc(&[]);
    for (id, level) in [("claude-haiku-4-5", "high"), ("qwen/qwen3.8-27b", "off"), ("claude-haiku-4-5", "high")] {
        let next = rpc.get("cycle_model");
        assert_eq!([&next["model"]["id"], &next["thinkingLevel"]], [id, level]);
    }
}

#[test]
fn an_id_that_the_catalogue_lacks_is_sent_as_it_is_and_comes_back_with_its_session() {
    let sandbox = Sandbox::new();
    sandbox.put_agent("models.toml", format!("[providers.groq]\nbaseUrl = '{}'\napiKey = 'k'", sandbox.model.url()));
    sandbox.run(&["--model", "groq/brand-new:high", "-p", "one"]).ok();
    assert_eq!(sandbox.run(&["-c", "-p", "two"]).ok().stderr, "");
    let body = sandbox.model.last().json();
    assert_eq!([&body["model"], &body["reasoning_effort"]], ["brand-new", "high"]);
}

#[test]
fn models_are_listed_in_columns_and_can_be_searched() {
    let sandbox = with_keys();
    let listed = sandbox.run(&["--list-models", "groq 27b"]).ok().stdout;
    let expected = "provider  model             context  max-out  thinking  images  price\n\
                    groq      qwen/qwen3.8-27b  131k     16k      yes       yes     $0.8/$4\n";
    assert_eq!(listed, expected);
    assert_has(sandbox.run(&["--list-models", "hku45"]).ok().stdout, "claude-haiku-4-5");
    assert_lacks(sandbox.run(&["--list-models"]).ok().stdout, "gemini");
    assert_has(Sandbox::bare().run(&["--list-models"]).ok().stderr, "pi auth login");
}

#[test]
fn a_declaration_s_switches_sampling_and_overrides_shape_the_request() {
    let sandbox = Sandbox::new();
    sandbox.models(json!([{
        "id": "m", "reasoning": true, "maxTokens": 9, "thinkingLevelMap": {"medium": "middling"},
        "samplingParams": {"top_p": 0.5, "seed": 1}, "samplingParamsByThinkingLevel": {"medium": {"seed": 2}},
        "compat": {"thinkingFormat": "chat-template", "chatTemplateKwargs": {"effort": {"$var": "thinking.effort"}}},
    }]));
    let toml = "[providers.mock]\ncompat.maxTokensField = 'max_tokens'\nmodelOverrides.m.maxTokens = 77";
    sandbox.put_agent("models.toml", toml);
    assert_eq!(sandbox.run(&["--no-tools", "-p", "hi"]).ok().stderr, "");
    let mut body = sandbox.model.last().json();
    body["messages"].take();
    let expected = json!({
        "model": "m", "stream": true, "stream_options": {"include_usage": true}, "max_tokens": 77, "messages": null,
        "chat_template_kwargs": {"effort": "middling"}, "top_p": 0.5, "seed": 2,
    });
    assert_eq!(body, expected);
}

#[test]
fn each_mistake_in_a_declaration_is_named_and_spoils_only_its_own_part() {
    let sandbox = Sandbox::bare();
    let (url, api) = (sandbox.model.url(), "openai-completions");
    let models = json!([
        {"id": "a", "contextWindow": "big"}, {"name": "b"}, {"id": "c", "maxToken": 1}, {"id": "d", "maxTokens": 0},
    ]);
    let providers = json!({
        "good": {"baseUrl": url, "api": api, "models": models},
        "typo": {"baseUrl": url, "api": "openai-completion", "models": [{"id": "e"}]},
        "lost": {"baseURL": url, "api": api, "models": [{"id": "f"}]},
        "bare": {"baseUrl": "localhost/v1", "api": api, "models": [{"id": "g"}]},
        "groq": {"baseUrl": 5, "apiKey": "k"},
    });
    sandbox.put_agent("models.json", json!({"providers": providers}).to_string());
    let run = sandbox.run(&["--list-models"]).ok();
    let ids: Vec<_> = run.stdout.lines().filter_map(|line| line.split_whitespace().nth(1)).collect();
    assert_eq!(ids, ["model", "c"]);
    let named = [
        "good.models[0].contextWindow: expected a whole number",
        "good.models[1] has no id",
        "\"maxTokens\"",
        "good.models[3].maxTokens: expected a whole number above 0",
        "\"openai-completions\"",
        "unknown key \"baseURL\"",
        "bare: \"baseUrl\" must start with http",
        "groq.baseUrl: expected a string",
    ];
    named.into_iter().for_each(|problem| assert_has(&run.stderr, problem));
}

#[test]
fn a_saved_change_to_the_models_holds_from_the_next_request() {
    let sandbox = Sandbox::new();
    let mut rpc = sandbox.rpc(&[]);
    until("the new window", || {
        sandbox.models(json!([{"id": "m", "contextWindow": 64_000, "maxTokens": 55}]));
        std::thread::sleep(std::time::Duration::from_millis(100));
        rpc.get("get_state")["model"]["contextWindow"] == 64_000
    });
    rpc.prompt("hi");
    assert_eq!(sandbox.model.last().json()["max_completion_tokens"], 55);
}
