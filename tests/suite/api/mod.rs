//! The conformance suite: each case is written once, and runs as Lua and as Rhai.
//!
//! In a case, `same(value, 'JSON')` states a value and `fails(function, "text")` an error. Each must be reached.

mod authors;
mod coverage;
mod drive;
mod events;
mod interface;
mod mistakes;
mod sessions;
mod text;
mod translate;
mod tutorial;
mod world;

use serde_json::{Value, json};

use crate::support::{Rpc, Sandbox};

/// Both are one line, which the case's first line continues.
const LUA_PRELUDE: &str = r#"local function same(line, got, want) pi.fs.append("~/seen", pi.json.encode({ line = line, got = got, want = want }) .. "\n") end local function fails(line, body, text) local ok, why = pcall(body) same(line, ok and "no error" or why, pi.json.encode("…" .. text .. "…")) end "#;
const RHAI_PRELUDE: &str = r#"fn same(line, got, want) { pi::fs::append("~/seen", pi::json::encode(#{ line: line, got: got, want: want }) + "\n"); } fn fails(line, body, text) { let why = "no error"; try { body.call(); } catch (error) { why = error.to_string(); } same(line, why, pi::json::encode("…" + text + "…")); } "#;

/// Runs `test` with the script installed in each language, then checks all that the script stated.
#[track_caller]
fn in_both(case: &str, test: impl Fn(&Sandbox)) {
    let number = |(index, line): (usize, &str)| {
        line.replace("same(", &format!("same({index}, ")).replace("fails(", &format!("fails({index}, "))
    };
    let lua = case.lines().enumerate().map(number).collect::<Vec<_>>().join("\n");
    let rhai = format!("{RHAI_PRELUDE}{}", translate::to_rhai(&lua));
    for (name, text) in [("case.lua", format!("{LUA_PRELUDE}{lua}")), ("case.rhai", rhai)] {
        println!("running {name}");
        let sandbox = Sandbox::new();
        sandbox.put_agent(&format!("extensions/{name}"), text);
        test(&sandbox);
        check_statements(case, &std::fs::read_to_string(sandbox.home.join("seen")).unwrap_or_default());
    }
}

#[track_caller]
fn check_statements(case: &str, seen: &str) {
    let seen: Vec<Value> = seen.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let mut faults = Vec::new();
    for (index, line) in case.lines().enumerate().filter(|(_, it)| it.contains("same(") || it.contains("fails(")) {
        let (mut reached, line) = (seen.iter().filter(|it| it["line"] == index).peekable(), line.trim());
        faults.extend(reached.peek().is_none().then(|| format!("{line}\n  was never reached")));
        let want = |it: &Value| serde_json::from_str::<Value>(it["want"].as_str().unwrap()).expect(line);
        faults
            .extend(reached.filter(|it| !matches(&it["got"], &want(it))).map(|it| format!("{line}\n  {}", it["got"])));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// A map may have further keys, and `…` in a string stands for any text.
fn matches(got: &Value, want: &Value) -> bool {
    match (got, want) {
        (Value::Object(_), Value::Object(want)) => want.iter().all(|(key, want)| matches(&got[key], want)),
        (Value::Array(got), Value::Array(want)) => {
            got.len() == want.len() && got.iter().zip(want).all(|(got, want)| matches(got, want))
        }
        (Value::String(got), Value::String(want)) => {
            let pattern = want.split('…').map(regex::escape).collect::<Vec<_>>().join(".*");
            regex::Regex::new(&format!("(?s)^{pattern}$")).unwrap().is_match(got)
        }
        _ => got == want,
    }
}

/// A case that is the body of the command `/run`.
fn command(body: &str) -> String {
    format!("pi.register_command(\"run\", function(args) {body} end);")
}

/// Runs a case that needs nothing but a command to run in.
#[track_caller]
fn run(body: &str) {
    in_both(&command(body), |sandbox| talk(sandbox, &["/run"]));
}

/// Sends prompts one after another, and expects no script to fail.
#[track_caller]
fn talk(sandbox: &Sandbox, prompts: &[&str]) {
    let mut rpc = sandbox.rpc(&[]);
    prompts.iter().for_each(|prompt| drop(rpc.prompt(prompt)));
    finish(rpc);
}

#[track_caller]
fn finish(mut rpc: Rpc) {
    rpc.get("get_state");
    assert_eq!(json!(rpc.all("extension_error")), json!([]));
    rpc.process.finish().ok();
}
