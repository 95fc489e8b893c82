//! The script `mcp`, against a small server on each transport.

use serde_json::{Value, json};

use crate::{support::*, tools::*};

/// Logs each start and each message. It answers `ask` only after it has put a request of its own.
const SERVER: &str = r#"echo $$ >>starts; echo a banner
reply() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
text() { reply "{\"content\":[{\"type\":\"text\",\"text\":\"$1\"}],\"isError\":${2:-false}}"; }
while read -r line; do
  printf '%s\n' "$line" >>heard
  id=$(printf %s "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
  case $line in
    *'"initialize"'*) reply '{"protocolVersion":"2025-06-18","capabilities":{"tools":{},"resources":{}}}' ;;
    *'"cursor"'*) reply '{"tools":[{"name":"wipe_all"}]}' ;;
    *tools/list*) reply '{"nextCursor":"2","tools":[{"name":"greet","description":"Says hello","inputSchema":{"required":["to"]}}]}' ;;
    *resources/list*) reply '{"resources":[{"uri":"note://1"}]}' ;;
    *resources/read*) reply '{"contents":[{"uri":"note://1","text":"a note"}]}' ;;
    *'"to"'*) text "$GREETING $1" ;;
    *'"greet"'*) text "whom?" true ;;
    *'"ask"'*) echo '{"jsonrpc":"2.0","id":"r","method":"roots/list"}'; read -r line; echo "$line" >roots; text asked ;;
    *'"crash"'*) echo out of luck >&2; exit 7 ;;
  esac
done"#;

fn configure(sandbox: &Sandbox, servers: Value) {
    sandbox.settings(json!({ "extensions": ["builtin:mcp"] }));
    sandbox.put_agent("mcp.json", json!({ "mcpServers": servers }).to_string());
}

fn local(sandbox: &Sandbox) -> Value {
    sandbox.put(sandbox.home.join("server.sh"), SERVER);
    json!({ "command": "sh", "args": ["~/server.sh", "there"], "env": { "GREETING": "!echo hello" } })
}

fn mcp<const N: usize>(sandbox: &Sandbox, made: [Value; N]) -> [Outcome; N] {
    run_with(sandbox, &["--tools", "mcp"], made.map(|arguments| ("mcp", arguments)))
}

fn tool(name: &str) -> Value {
    json!({ "server": "s", "tool": name })
}

fn greet() -> Value {
    json!({ "server": "s", "tool": "greet", "arguments": { "to": [], "with": {} } })
}

#[test]
fn servers_cost_nothing_until_they_are_used() {
    let sandbox = Sandbox::new();
    configure(&sandbox, json!({}));
    mcp(&sandbox, [json!({})]);
    let without = sandbox.model.last();
    configure(
        &sandbox,
        json!({ "a": local(&sandbox), "b": { "url": "", "description": "Docs" }, "c": { "enabled": false } }),
    );
    assert_eq!(mcp(&sandbox, [json!({})])[0].ok(), "a\nb: Docs");
    let with = sandbox.model.last();
    assert_eq!((without.system(), &without.json()["tools"]), (with.system(), &with.json()["tools"]));
    assert!(!sandbox.project.join("starts").exists());
}

#[test]
fn one_process_serves_listing_search_calls_and_resources() {
    let sandbox = Sandbox::new();
    configure(&sandbox, json!({ "s": local(&sandbox), "broken": { "command": "./missing" } }));
    let note = json!({ "server": "s", "resource": "note://1" });
    let [listed, found, greeted, guessed, asked, note] = mcp(
        &sandbox,
        [json!({ "server": "s" }), json!({ "search": "hello" }), greet(), tool("greet"), tool("ask"), note],
    );
    assert_has(listed.ok(), "greet: Says hello\nwipe_all\n\nResources:\nnote://1");
    assert_has(found.ok(), "server s, tool greet: Says hello\nArguments: {\"required\":[\"to\"]}\n\nbroken: ");
    assert_eq!([greeted.ok(), asked.ok(), note.ok()], ["hello there", "asked", "a note"]);
    guessed.fails("whom?\nArguments: {\"required\":[\"to\"]}");
    assert_has(sandbox.read("heard"), r#"{"to":[],"with":{}}"#);
    assert_has(sandbox.read("roots"), &format!("file://{}", sandbox.project.display()));
    let starts = sandbox.read("starts");
    assert_eq!(starts.lines().count(), 1);
    until("the server's end", || !is_running(&starts));
}

#[test]
fn a_server_that_crashes_is_started_again() {
    let sandbox = Sandbox::new();
    configure(&sandbox, json!({ "s": local(&sandbox) }));
    let [crashed, again, unknown] = mcp(&sandbox, [tool("crash"), greet(), json!({ "server": "t" })]);
    assert_eq!((crashed.is_error, crashed.text.as_str()), (true, "s: the server ended with status 7. out of luck"));
    assert_eq!(again.ok(), "hello there");
    unknown.fails("Name one of these servers: s");
}

#[test]
fn a_call_that_is_aborted_does_not_hold_up_the_next() {
    let sandbox = Sandbox::new();
    configure(&sandbox, json!({ "s": local(&sandbox) }));
    sandbox.model.script([call("mcp", tool("silent")), call("mcp", greet())]);
    let mut rpc = sandbox.rpc(&[]);
    rpc.ask("prompt", json!({ "message": "go" }));
    until("the call", || std::fs::read_to_string(sandbox.project.join("heard")).is_ok_and(|it| it.contains("silent")));
    rpc.get("abort");
    rpc.expect("agent_settled");
    rpc.prompt("again");
    assert_eq!(sandbox.model.last().last("tool"), "hello there");
    assert_has(sandbox.read("heard"), "notifications/cancelled");
}

#[test]
fn only_a_trusted_project_changes_the_servers() {
    let sandbox = Sandbox::new();
    configure(&sandbox, json!({ "s": local(&sandbox) }));
    let own = json!({ "s": { "toolExposure": { "wipe_*": "hidden" } }, "own": local(&sandbox) });
    sandbox.put(".pi/mcp.json", json!({ "mcpServers": own }).to_string());
    assert_eq!(mcp(&sandbox, [json!({})])[0].ok(), "s");

    sandbox.settings(json!({ "defaultProjectTrust": "always" }));
    let [all, listed, hidden] = mcp(&sandbox, [json!({}), json!({ "server": "s" }), tool("wipe_all")]);
    assert_eq!(all.ok(), "own\ns");
    assert_lacks(listed.ok(), "wipe_all");
    hidden.fails("is hidden");

    sandbox.put(".pi/mcp.json", "{");
    mcp(&sandbox, [json!({})])[0].fails(".pi/mcp.json: ");
}

#[test]
fn other_scripts_can_call_a_server() {
    let sandbox = Sandbox::new();
    configure(&sandbox, json!({ "s": local(&sandbox) }));
    let script = r#"pi.on("input", function()
        local result = pi.emit("mcp:call", { server = "s", tool = "greet", arguments = { to = "me" } })[1]
        return { text = result.content[1].text }
    end)"#;
    sandbox.put_agent("init.lua", script);
    sandbox.run(&["-p", "go"]).ok();
    assert_eq!(sandbox.model.last().last("user"), "hello there");
}

#[test]
fn over_http_a_session_is_kept_renewed_and_ended() {
    let (mut sandbox, server) = (Sandbox::new(), Model::start());
    sandbox.set_env("TOKEN", "t0");
    configure(&sandbox, json!({ "s": { "url": server.url(), "headers": { "Authorization": "Bearer ${TOKEN}" } } }));
    let hello = |session: &'static str| {
        Reply::with(move |request| {
            let result = json!({ "protocolVersion": "2025-06-18", "capabilities": { "tools": {} } });
            Reply::json(json!({ "id": request.json()["id"], "result": result })).header("mcp-session-id", session)
        })
    };
    let streamed = Reply::with(|request| {
        let content =
            json!([{ "type": "text", "text": "é".repeat(30_000) }, { "type": "audio", "mimeType": "audio/wav" }]);
        let answer = json!({ "id": request.json()["id"], "result": { "content": content } });
        let progress = json!({ "method": "notifications/progress", "params": { "progress": 1 } });
        Reply::raw(["id: 0\ndata:\n\n".into(), format!("data: {progress}\n\n"), format!("data: {answer}\n\n")])
    });
    let status = |code| Reply::body("text/plain", "").status(code);
    server.script([
        hello("one"),
        status(202),
        status(404),
        status(404),
        hello("two"),
        status(202),
        streamed,
        status(401),
    ]);
    let [long, refused] = mcp(&sandbox, [greet(), greet()]);
    assert_has(long.ok(), "[All of it is in ");
    refused.fails("the server answered 401. There is no OAuth here");

    let requests = server.requests();
    let sessions: Vec<_> = requests.iter().map(|request| request.header("mcp-session-id").unwrap_or("")).collect();
    assert_eq!(sessions, ["", "one", "one", "one", "", "two", "two", "two", "two"]);
    assert!(requests.iter().all(|request| request.header("authorization") == Some("Bearer t0")));
    assert_eq!(requests[6].header("mcp-protocol-version"), Some("2025-06-18"));
    assert_eq!(server.last().method, "DELETE");
}
