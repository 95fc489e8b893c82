//! The same work over each wire API, and through the library.

use std::process::Command;

use pi_lua::Agent;
use serde_json::json;

use crate::{
    Case,
    samples::code,
    support::{Sandbox, call},
    trial::{Trial, millis},
    vendor::{Answer, BEDROCK, CLAUDE, GEMINI, GROQ, OPENAI, Vendors},
};

pub const CASES: &[Case] = &[("wires", wires), ("library", library)];

/// The strict mocks check each request whole, which is slow, so only the agent's own processor time counts.
fn wires(t: &mut Trial) {
    let apis = [
        ("Chat Completions", GROQ),
        ("Responses", OPENAI),
        ("Messages", CLAUDE),
        ("Google", GEMINI),
        ("Bedrock", BEDROCK),
    ];
    for (name, target) in apis {
        let (vendors, turns, lines) = (Vendors::new(), t.scaled(200), t.scaled(17_000));
        vendors.describe(target, json!({"contextWindow": 100_000_000}));
        let cpu = || cpu_millis(&vendors.sandbox, &["--model", &target.key(), "-p", "go"]);
        for path in (0..turns).map(|number| format!("{number}.py")) {
            vendors.sandbox.put(&path, code(&mut t.random, 60));
            vendors.script([Answer::says("").calling("read", json!({"path": path}))]);
        }
        t.record(&format!("{name}: a tool turn, mean of 200 (ms of CPU)"), cpu() / turns as f64);
        assert_eq!(vendors.heard().len(), turns + 1);
        let content = code(&mut t.random, lines);
        vendors.script([Answer::says("").calling("write", json!({"path": "big.py", "content": content}))]);
        t.record(&format!("{name}: a streamed write of 1 MB (ms of CPU)"), cpu());
        assert_eq!(vendors.sandbox.read("big.py"), content);
    }
}

fn cpu_millis(sandbox: &Sandbox, args: &[&str]) -> f64 {
    let mut command = Command::new("bash");
    command.args(["-c", r#"TIMEFORMAT='%3U %3S'; time "$0" "$@""#, Sandbox::PROGRAM]).args(args);
    let output = command.env_clear().envs(&sandbox.env).current_dir(&sandbox.project).output().unwrap();
    let times = String::from_utf8(output.stderr).unwrap();
    times.split_whitespace().map(|seconds| seconds.parse::<f64>().expect(&times) * 1e3).sum()
}

fn library(t: &mut Trial) {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let options = t.sandbox.options();
    let mut agent = None;
    t.record("Library: start an agent (ms)", millis(|| agent = runtime.block_on(Agent::start(options)).ok()));
    let (agent, turns) = (agent.unwrap(), t.scaled(200));
    t.sandbox.put("a.py", code(&mut t.random, 60));
    t.sandbox.model.script((0..turns).map(|_| call("read", json!({"path": "a.py"}))));
    let whole = millis(|| runtime.block_on(agent.ask("go")).unwrap());
    t.record("Library: a tool turn, mean of 200 (ms)", whole / turns as f64);
    runtime.block_on(agent.shutdown());
}
