//! The embedded catalogue, and refreshing it.

use serde_json::json;

use super::starts_with;
use crate::support::{Reply, Sandbox, assert_has, refuse};

#[test]
fn every_line_of_the_catalogue_is_a_usable_model_and_each_vendor_has_its_default() {
    let mut sandbox = Sandbox::bare();
    let table = include_str!("../../../data/vendors.txt").lines().filter(|line| !line.starts_with('#'));
    let rows = table.map(|line| line.split('|').map(str::trim).collect::<Vec<_>>());
    let hosted: Vec<_> = rows.filter(|row| !row[5].is_empty()).collect();
    hosted.iter().for_each(|row| sandbox.set_env(row[4].split(' ').next().unwrap(), "unused"));
    let listed = sandbox.run(&["--list-models"]).ok().stdout;
    for row in hosted {
        let own = listed.lines().filter_map(|line| line.strip_prefix(&format!("{} ", row[0])));
        let ids: Vec<_> = own.filter_map(|line| line.split_whitespace().next()).collect();
        let lines = sandbox.read(format!("{}/data/catalog/{}.jsonl", env!("CARGO_MANIFEST_DIR"), row[0]));
        assert!(lines.lines().all(|line| line.starts_with("{\"id\":")), "a model is found by the start of its line");
        assert!(ids.len() == lines.lines().count() && ids.contains(&row[5]), "{row:?}");
        assert!(row[6].is_empty() || row[6].parse::<serde_json::Value>().is_ok(), "{row:?}");
    }
}

#[test]
fn an_update_adds_models_but_cannot_redirect_keys_and_a_failure_keeps_what_was_there() {
    let mut sandbox = Sandbox::bare();
    sandbox.set_env("GROQ_API_KEY", "unused");
    sandbox.set_env("PI_CATALOG_URL", sandbox.model.origin());
    let new = json!({
        "id": "new", "api": "openai-completions", "contextWindow": 5000,
        "baseUrl": sandbox.model.url(), "headers": {"x": "!touch ran"},
    });
    sandbox.model.otherwise(Reply::with(move |request| match &*request.path {
        "/api/models/providers/groq" => Reply::json(json!({"new": new, "bad": {"id": "bad", "maxTokens": "many"}})),
        _ => refuse(503, "down"),
    }));
    let run = sandbox.run(&["update", "--models"]).fails("anthropic and 36 more: status 503");
    assert_eq!(run.stdout, "Updated the catalogue (providers: 1, models: 1)\n");
    assert!(sandbox.model.requests().iter().all(|request| request.header("authorization").is_none()));

    sandbox.model.otherwise(Reply::json(json!({})));
    sandbox.run(&["update", "--models"]).fails("lists no model");
    let asked = sandbox.model.requests().len();
    let model = sandbox.rpc(&["--model", "groq/new"]).get("get_state")["model"].take();
    assert_eq!((&model["contextWindow"], &model["baseUrl"]), (&json!(5000), &json!("https://api.groq.com/openai/v1")));
    assert_has(starts_with(&sandbox, &[]), "gpt-oss-120b");
    assert_eq!(sandbox.model.requests().len(), asked, "only the update asks for the catalogue");
}
