use std::fs;

use serde_json::{Value, json};

use super::as_windows_saves;
use crate::support::{Sandbox, assert_has, until};

#[track_caller]
fn value(sandbox: &Sandbox, key: &str, flags: &[&str]) -> Value {
    sandbox.run(&[&["config", "--json"], flags].concat()).ok().json()[key]["value"].clone()
}

#[test]
fn the_nearest_layer_wins_and_each_value_names_its_file() {
    let mut sandbox = Sandbox::bare();
    sandbox
        .put_agent("settings.json", r#"{"theme": "a", "outputPad": 0, "retry": {"maxRetries": 1}, "skills": ["x"]}"#);
    sandbox.put_agent("settings.toml", "theme = 'b'\nretry.enabled = false\ndefaultTools = ['read']");
    sandbox.put(".git/HEAD", "");
    sandbox.put(".pi/settings.toml", "skills = ['y']\nretry.maxRetries = 2\ndefaultTools = ['+ls']");
    let inner = sandbox.put("sub/.pi/settings.json", r#"{"retry": {"maxRetries": 7}}"#);
    sandbox.project.push("sub");

    let all = sandbox.run(&["config", "--json", "--approve"]).ok().json();
    assert_eq!(all["retry.maxRetries"], json!({"value": 7, "files": [inner]}));
    assert_eq!(all["retry.baseDelayMs"], json!({"value": 2000, "files": []}));
    assert_eq!(all["retry.enabled"]["value"], false);
    assert_eq!(all["outputPad"]["value"], 0);
    assert_eq!(all["skills"]["value"], json!(["x", "y"]));
    assert_eq!(all["defaultTools"]["value"], json!(["read", "+ls"]));
    let line = sandbox.run(&["config", "theme"]).ok().stdout;
    assert_eq!(line.split_whitespace().collect::<Vec<_>>(), ["theme", "=", "\"b\"", "#", "~/.pi/agent/settings.toml"]);
}

#[test]
fn what_pi_config_prints_is_a_valid_settings_file() {
    let sandbox = Sandbox::bare();
    sandbox.settings(json!({"modelThinkingLevels": {"a/b-1.5": "low"}, "packages": [{"source": "~", "skills": []}]}));
    sandbox.put_agent("settings.toml", sandbox.run(&["config"]).ok().stdout);
    assert_eq!(sandbox.run(&["config"]).ok().stderr, "");
}

#[test]
fn comments_and_trailing_commas_work_and_a_misspelt_key_is_named() {
    let sandbox = Sandbox::bare();
    let text = "{\n  // mine\n  \"theme\": \"dark\",\n  \"compaction\": {\n    \"reserveToken\": 1,\n  },\n}";
    sandbox.put_agent("settings.json", text);
    let run = sandbox.run(&["config", "--json"]).ok();
    assert_eq!(run.json()["theme"]["value"], "dark");
    assert_has(
        run.stderr,
        "settings.json:5: unknown setting \"compaction.reserveToken\"; did you mean \"reserveTokens\"?",
    );
}

#[test]
fn a_bad_value_costs_only_itself() {
    let sandbox = Sandbox::bare();
    sandbox.settings(json!({"retry": {"maxRetries": 8}}));
    sandbox.put_agent("settings.toml", "enabledModels = ['a', 5, 'b']\n[retry]\nenabled = false\nmaxRetries = 'lots'");
    let run = sandbox.run(&["config", "--json"]).ok();
    let values = ["enabledModels", "retry.enabled", "retry.maxRetries"].map(|key| run.json()[key]["value"].clone());
    assert_eq!(values, [json!(["a", "b"]), json!(false), json!(8)]);
    assert_has(run.stderr, "settings.toml:4: \"retry.maxRetries\" is ignored");
}

#[test]
fn keys_that_only_pi_uses_are_harmless_and_its_old_forms_work() {
    let sandbox = Sandbox::bare();
    sandbox.settings(json!({
        "lastChangelogVersion": "1.11.0", "notices": {"cacheMisses": true}, "retry": {"provider": {"timeoutMs": 1}},
        "queueMode": "all", "skills": {"customDirectories": ["more"]}, "quietStartup": "header",
        "httpIdleTimeoutMs": "disabled", "terminal": {"images": false, "trueColor": "auto"}, "scripts": {"web": {"a": 1}},
    }));
    assert_eq!(sandbox.run(&["config"]).ok().stderr, "");
    assert_eq!(value(&sandbox, "steeringMode", &[]), "all");
    assert_eq!(value(&sandbox, "skills", &[]), json!(["more"]));
}

#[test]
fn settings_saved_on_windows_read_the_same() {
    for (name, text) in [("settings.toml", "# é\ntheme = \"café\"\n"), ("settings.json", "{\n\"theme\": \"café\"\n}\n")]
    {
        let sandbox = Sandbox::bare();
        for bytes in as_windows_saves(text) {
            sandbox.put_agent(name, bytes);
            assert_eq!(value(&sandbox, "theme", &[]), "café");
        }
    }
}

#[test]
fn a_file_that_cannot_be_read_is_named_with_the_cause() {
    for (bytes, cause) in [
        (b"\n{\"theme\": \"caf\xe9\"}".to_vec(), "settings.json:2: this is not UTF-8"),
        (b"[]".to_vec(), "settings.json:1: expected an object"),
        ("{\"a\":".repeat(100_000).into(), "settings.json:1: "),
        (vec![b' '; 17 << 20], "larger than the limit of 16 MiB"),
    ] {
        let sandbox = Sandbox::bare();
        sandbox.put_agent("settings.json", bytes);
        assert_has(sandbox.run(&["config"]).ok().stderr, cause);
    }
}

#[test]
fn the_closest_decision_on_trust_applies_and_a_flag_outranks_it() {
    let sandbox = Sandbox::bare();
    sandbox.put(".pi/settings.toml", "theme = 'theirs'\ndefaultProjectTrust = 'always'");
    assert_has(sandbox.run(&["config"]).ok().stderr, "not trusted");
    assert_eq!(value(&sandbox, "theme", &[]), "system");
    sandbox.settings(json!({"defaultProjectTrust": "always"}));
    assert_eq!(value(&sandbox, "theme", &[]), "theirs");
    assert_eq!(value(&sandbox, "theme", &["--no-approve"]), "system");
    let (root, project) = (sandbox.root.display().to_string(), sandbox.project.display().to_string());
    sandbox.put_agent("trust.json", json!({root: true, project: false}).to_string());
    assert_eq!(value(&sandbox, "theme", &[]), "system");
    assert_eq!(value(&sandbox, "theme", &["--approve"]), "theirs");
}

#[test]
fn trusting_a_subfolder_does_not_trust_the_repository_above_it() {
    let mut sandbox = Sandbox::bare();
    sandbox.put(".git/HEAD", "");
    sandbox.put(".pi/settings.toml", "theme = 'outer'");
    sandbox.put("sub/.pi/settings.toml", "outputPad = 0");
    sandbox.project.push("sub");
    sandbox.put_agent("trust.json", json!({sandbox.project.display().to_string(): true}).to_string());
    assert_eq!([value(&sandbox, "theme", &[]), value(&sandbox, "outputPad", &[])], [json!("system"), json!(0)]);
}

#[test]
fn even_a_trusted_project_cannot_set_the_proxy() {
    let sandbox = Sandbox::bare();
    sandbox.put(".pi/settings.toml", format!("httpProxy = '{}'", sandbox.model.origin()));
    let run = sandbox.run(&["config", "--json", "--approve"]).ok();
    assert_eq!(run.json()["httpProxy"]["value"], Value::Null);
    assert_has(run.stderr, "only in the user's own settings");
}

#[test]
fn a_pi_folder_above_the_project_or_in_the_home_folder_is_no_layer() {
    let mut sandbox = Sandbox::bare();
    sandbox.put(sandbox.root.join(".pi/settings.toml"), "theme = 'above'");
    sandbox.put(sandbox.home.join(".pi/settings.toml"), "theme = 'home'");
    assert_eq!(value(&sandbox, "theme", &["--approve"]), "system");
    sandbox.project = sandbox.home.clone();
    assert_eq!(value(&sandbox, "theme", &["--approve"]), "system");
}

#[test]
fn the_agent_folder_can_be_moved_and_looking_writes_nothing() {
    let mut sandbox = Sandbox::bare();
    sandbox.run(&["config"]).ok();
    assert_eq!(fs::read_dir(&sandbox.home).unwrap().count(), 0);
    sandbox.put(sandbox.home.join("mes réglages/settings.toml"), "theme = 'variable'");
    sandbox.put("other/settings.toml", "theme = 'flag'");
    sandbox.set_env("PI_CODING_AGENT_DIR", "~/mes réglages");
    assert_eq!(value(&sandbox, "theme", &[]), "variable");
    assert_eq!(value(&sandbox, "theme", &["--agent-dir", "other"]), "flag");
}

#[test]
fn the_schema_and_the_manual_have_every_setting() {
    let sandbox = Sandbox::bare();
    let schema = sandbox.run(&["config", "--schema"]).ok().json();
    assert_eq!(schema["additionalProperties"], false);
    for key in sandbox.run(&["config", "--json"]).ok().json().as_object().unwrap().keys() {
        assert!(key.split('.').fold(&schema, |table, name| &table["properties"][name]).is_object(), "{key}");
        let documented = if key.starts_with("thinkingBudgets") { "thinkingBudgets" } else { key };
        assert_has(include_str!("../../../docs/configuration.md"), &format!("`{documented}`"));
    }
}

#[test]
fn a_saved_setting_applies_while_the_agent_runs() {
    let sandbox = Sandbox::new();
    let mut rpc = sandbox.rpc(&[]);
    sandbox.put_agent("settings.toml", "steeringMode = 'all'");
    until("the new setting", || rpc.get("get_state")["steeringMode"] == "all");
}

#[test]
fn more_folders_than_are_watched_bring_a_warning() {
    let sandbox = Sandbox::new();
    (0..4100).for_each(|number| fs::create_dir_all(sandbox.agent.join(format!("skills/{number}"))).unwrap());
    let mut rpc = sandbox.rpc(&[]);
    rpc.expect_where("the warning", |it| it["message"].as_str().is_some_and(|text| text.contains("until /reload")));
}
