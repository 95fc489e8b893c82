//! Where keys come from, how they are stored, and where they never go.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::for_each;
use super::vendor::{APIS, AWS_KEYS, AZURE, Answer, BEDROCK, CLAUDE, KEY, Vendors};
use crate::support::terminal::{Terminal, key};
use crate::support::{Model, Reply, Sandbox, assert_has, assert_lacks, refuse};

/// Groq, at the mock server, with these further fields.
fn groq(fields: Value) -> Sandbox {
    let sandbox = Sandbox::bare();
    declare(&sandbox, "groq", sandbox.model.url(), fields);
    sandbox
}

fn declare(sandbox: &Sandbox, provider: &str, url: String, mut fields: Value) {
    fields["baseUrl"] = url.into();
    sandbox.put_agent("models.json", json!({"providers": {provider: fields}}).to_string());
}

#[track_caller]
fn bearer(sandbox: &Sandbox, more: &[&str]) -> String {
    sandbox.run(&[&["--provider", "groq"], more, &["-p", "hi"]].concat()).ok();
    sandbox.model.last().header("authorization").unwrap().trim_start_matches("Bearer ").into()
}

fn stored(sandbox: &Sandbox) -> Value {
    sandbox.read(sandbox.agent.join("auth.json")).parse().unwrap()
}

#[test]
fn the_flag_comes_before_auth_json_before_models_json_before_the_variable() {
    let mut sandbox = groq(json!({}));
    sandbox.run(&["--provider", "groq", "-p", "hi"]).fails("No API key for groq: set GROQ_API_KEY");
    sandbox.set_env("GROQ_API_KEY", "variable\n");
    assert_eq!(bearer(&sandbox, &[]), "variable");
    declare(&sandbox, "groq", sandbox.model.url(), json!({"apiKey": "declared"}));
    assert_eq!(bearer(&sandbox, &[]), "declared");
    sandbox.run_with_input(&["auth", "login", "groq"], "stored\r\n").ok();
    assert_eq!(bearer(&sandbox, &[]), "stored");
    assert_eq!(bearer(&sandbox, &["--api-key", "flag"]), "flag");
}

#[test]
fn the_key_of_the_flag_stays_with_its_provider() {
    let sandbox = Sandbox::bare();
    let at_mock = json!({"baseUrl": sandbox.model.url(), "apiKey": "own"});
    sandbox.put_agent("models.json", json!({"providers": {"groq": at_mock, "cerebras": at_mock}}).to_string());
    let mut rpc = sandbox.rpc(&["--provider", "groq", "--api-key", "flag"]);
    rpc.ask("set_model", json!({"provider": "cerebras", "modelId": "gpt-oss-120b"}));
    rpc.prompt("hi");
    assert_eq!(sandbox.model.last().header("authorization"), Some("Bearer own"));

    for choice in [&["--model", "kimi-k2.7-code"][..], &["--models", "kimi-k2.7-code"], &[]] {
        sandbox.run(&[&["context", "--request"], choice, &["--api-key", "flag", "hi"]].concat()).fails("whose key");
    }
}

#[test]
fn keys_and_headers_come_from_variables_and_commands() {
    let mut sandbox = groq(json!({"apiKey": "$A-${B}$$", "headers": {"x-team": "!echo team-$A"}}));
    sandbox.set_env("A", "a");
    sandbox.run(&["--provider", "groq", "-p", "hi"]).fails("the variable B is not set");
    sandbox.set_env("B", "b");
    assert_eq!(bearer(&sandbox, &[]), "a-b$");
    assert_eq!(sandbox.model.last().header("x-team"), Some("team-a"));

    sandbox.run_with_input(&["auth", "login", "groq"], "!echo hush-hush; exit 3").ok();
    assert_lacks(sandbox.run(&["--provider", "groq", "-p", "hi"]).fails("its command failed").stderr, "hush");
}

#[test]
fn a_stored_command_runs_once_and_again_after_its_key_is_refused() {
    let sandbox = groq(json!({}));
    sandbox.put_agent(
        "auth.json",
        json!({"groq": {"type": "api_key", "key": "!echo >> runs; grep -c '' runs"}}).to_string(),
    );
    let mut rpc = sandbox.rpc(&[]);
    rpc.prompt("one");
    sandbox.model.script([refuse(401, "expired")]);
    rpc.prompt("two");
    rpc.prompt("three");
    let sent: Vec<_> =
        sandbox.model.requests().iter().map(|it| it.header("authorization").unwrap().to_owned()).collect();
    assert_eq!(sent, ["Bearer 1", "Bearer 1", "Bearer 2"]);
}

#[test]
fn a_key_that_the_server_quotes_back_is_in_no_output_session_or_export() {
    for_each(&APIS, |target| {
        let vendors = Vendors::new();
        let (sandbox, model) = (&vendors.sandbox, target.key());
        vendors.script([Answer::says("hello"), Answer::instead(target.refusal(401, &format!("Wrong key {KEY}.")))]);
        let run = sandbox.run(&["--model", &model, "--mode", "json", "-p", "one", "two"]).exits(1);
        assert_has(&run.stdout, "Wrong key [hidden].");
        let session = sandbox.sessions().remove(0);
        sandbox.run(&["--export", session.to_str().unwrap(), "out.html"]).ok();
        let request = sandbox.run(&["context", "-c", "--request", "hi"]).ok().stdout;
        let listed = sandbox.rpc(&[]).get("get_available_models").to_string();
        for text in [run.stdout, run.stderr, sandbox.read(session), sandbox.read("out.html"), request, listed] {
            assert_lacks(text, KEY);
        }
    });
}

#[test]
fn a_key_in_a_broken_file_or_a_password_in_an_address_is_not_shown() {
    let sandbox = Sandbox::new();
    sandbox.put_agent("auth.json", format!("{{\"groq\": {{\"key\": {KEY} oops"));
    let url = sandbox.model.url().replace("//", &format!("//me:{KEY}@"));
    let providers = json!({"bad": {"apiKey": [KEY], "authHeader": KEY}, "mock": {"baseUrl": url}});
    sandbox.put_agent("models.toml", toml::to_string(&json!({"providers": providers})).unwrap());
    sandbox.model.script([refuse(400, KEY)]);
    let run = sandbox.run(&["-p", "hi"]).fails("auth.json").fails("providers.bad");
    assert_lacks(run.stderr, KEY);
    assert_lacks(sandbox.rpc(&[]).get("get_state").to_string(), KEY);
}

#[test]
fn a_key_follows_a_redirect_on_its_own_server_and_to_no_other() {
    for_each(&APIS, |target| {
        let (vendors, other) = (Vendors::new(), Model::start());
        let redirect = |origin: String| {
            Reply::with(move |it| Reply::raw([""]).status(307).header("location", &format!("{origin}{}", it.path)))
        };
        let run = || vendors.sandbox.run(&["--model", &target.key(), "-p", "hi"]);
        vendors.sandbox.model.script([redirect(String::new())]);
        assert_eq!(run().ok().stdout, "done\n");
        vendors.sandbox.model.script([redirect(other.origin())]);
        run().fails(&format!("redirects to {}", other.origin()));
        assert!(other.requests().is_empty());
    });
}

#[test]
fn login_and_logout_keep_the_file_private_and_all_else_in_it() {
    let sandbox = Sandbox::bare();
    let others = json!({"openai-codex": {"type": "oauth", "refresh": "r", "expires": 1}, "groq": {"env": {"A": "b"}}});
    let path = sandbox.put_agent("auth.json", others.to_string());
    assert_lacks(sandbox.run_with_input(&["auth", "login", "groq"], KEY).ok().stdout, KEY);
    assert_eq!(stored(&sandbox)["groq"], json!({"type": "api_key", "key": KEY, "env": {"A": "b"}}));
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_has(sandbox.run(&["auth", "list"]).ok().stdout.lines().next().unwrap(), "ready: auth.json");

    sandbox.run_with_input(&["auth", "login", "groq"], "").fails("empty");
    sandbox.run_with_input(&["auth", "login", "groq"], "two words").fails("one word");
    sandbox.run(&["auth", "login", "grok"]).fails("groq");
    assert_has(sandbox.run(&["auth", "logout", "groq"]).ok().stdout, "Removed");
    assert_has(sandbox.run(&["auth", "logout", "groq"]).ok().stdout, "Nothing is stored");
    assert_eq!(stored(&sandbox), json!({"openai-codex": others["openai-codex"]}));

    sandbox.put_agent("auth.json", "{ broken");
    sandbox.run_with_input(&["auth", "login", "groq"], KEY).fails("auth.json");
    assert_eq!(sandbox.read(path), "{ broken");
}

#[test]
fn login_at_a_terminal_hides_the_key_and_restores_the_echo_when_interrupted() {
    let sandbox = Sandbox::bare();
    let script = format!("{0} auth login groq; {0} auth login azure", Sandbox::PROGRAM);
    let mut terminal = Terminal::spawn(&sandbox, &["sh", "-c", &script], 80, 24);
    terminal.wait_for("API key for Groq:");
    terminal.press("half").press(key::ctrl('c')).wait_for("Resource name or base URL:");
    terminal.submit("my-resource").wait_for("API key for Azure OpenAI:");
    assert_eq!(terminal.submit(KEY).wait_exit(), 0);
    assert_has(terminal.text(), "my-resource");
    assert_lacks(terminal.output(), KEY);
    let entry = json!({"type": "api_key", "key": KEY, "env": {"AZURE_OPENAI_RESOURCE_NAME": "my-resource"}});
    assert_eq!(stored(&sandbox), json!({"azure": entry}));
}

#[test]
fn check_and_print_answer_as_pi_does() {
    let mut sandbox = Sandbox::bare();
    sandbox.set_env("GROQ_API_KEY", KEY);
    sandbox.put_agent("auth.json", json!({"anthropic": {"type": "oauth", "access": "token"}}).to_string());
    let check = |args: &[&str]| sandbox.run(&[&["auth", "check"], args].concat());
    assert_eq!(
        check(&["--provider", "groq", "--json"]).ok().json(),
        json!({"status": "ready", "provider": "groq", "authType": "api_key"})
    );
    assert_eq!(check(&["--model", "qwen3.8", "--credentials"]).ok().stdout.trim(), KEY);
    assert_eq!(
        check(&["--provider", "anthropic"]).fails("The sign-in that Pi stored is not used").exits(1).stdout,
        "not_ready\n"
    );
    assert_eq!(check(&["--provider", "nope", "--json"]).exits(1).json()["reason"], "provider_not_found");
    assert_eq!(check(&["--model", "none-such"]).exits(2).stdout, "invalid\n");
    assert_eq!(sandbox.run(&["auth", "print-api-key", "--provider", "groq"]).ok().stdout.trim(), KEY);
}

#[test]
fn bedrock_is_signed_with_keys_from_variables_a_profile_or_its_process() {
    let [id, secret] = AWS_KEYS;
    let printed = json!({"AccessKeyId": id, "SecretAccessKey": secret, "SessionToken": "session"});
    let ways = [
        (vec![("AWS_ACCESS_KEY_ID", id), ("AWS_SECRET_ACCESS_KEY", secret), ("AWS_REGION", "us-west-2")], "us-west-2"),
        (vec![("AWS_PROFILE", "keys")], "eu-west-1"),
        (vec![("AWS_PROFILE", "process")], "us-east-1"),
    ];
    for (variables, region) in ways {
        let mut vendors = Vendors::new();
        let sandbox = &mut vendors.sandbox;
        declare(sandbox, BEDROCK.provider, format!("{}/amazon-bedrock", sandbox.model.origin()), json!({}));
        let config =
            format!("[profile keys]\nregion = eu-west-1\n[profile process]\ncredential_process = echo '{printed}'\n");
        sandbox.put(sandbox.home.join(".aws/config"), config);
        let keys = format!(
            "[default]\naws_access_key_id=no\n[keys]\r\naws_access_key_id = {id}\r\naws_secret_access_key={secret}"
        );
        sandbox.put(sandbox.home.join(".aws/credentials"), keys);
        variables.iter().for_each(|(name, value)| sandbox.set_env(name, value));
        sandbox.run(&["--provider", BEDROCK.provider, "--model", "arn:aws:bedrock::1:profile/a-v1:0", "-p", "hi"]).ok();
        let request = sandbox.model.last();
        assert_has(request.header("authorization").unwrap(), &format!("/{region}/bedrock/"));
        assert_eq!(request.header("x-amz-security-token"), (variables[0].1 == "process").then_some("session"));
    }
}

#[test]
fn azure_and_anthropic_take_their_other_variables() {
    let mut vendors = Vendors::new();
    let sandbox = &mut vendors.sandbox;
    declare(sandbox, "anthropic", format!("{}/anthropic", sandbox.model.origin()), json!({}));
    sandbox.set_env("ANTHROPIC_AUTH_TOKEN", KEY);
    sandbox.run(&["--model", &CLAUDE.key(), "-p", "hi"]).ok();
    assert_eq!(sandbox.model.last().header("x-api-key"), None);

    sandbox.set_env("AZURE_OPENAI_API_KEY", KEY);
    sandbox.run(&["--model", &AZURE.key(), "-p", "hi"]).fails("AZURE_OPENAI_RESOURCE_NAME is not set");
    sandbox.set_env("AZURE_OPENAI_BASE_URL", format!("{}/azure/", sandbox.model.origin()));
    sandbox.set_env("AZURE_OPENAI_DEPLOYMENT_NAME_MAP", format!("other=x, {}=ours", AZURE.model));
    sandbox.run(&["--model", &AZURE.key(), "-p", "hi"]).ok();
    assert_eq!(sandbox.model.last().json()["model"], "ours");
}
