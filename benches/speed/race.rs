//! Work that any agent with Pi's command line can do.

use serde_json::json;

use crate::{
    Case,
    samples::code,
    support::{Reply, call, ending, frame},
    trial::{Trial, median, millis, resident_mb, settle, spin, until_drawn},
};

pub const CASES: &[Case] = &[
    ("prompt", prompt),
    ("launch", launch),
    ("extensions", extensions),
    ("turns", turns),
    ("write", write),
    ("flood", flood),
    ("session", session),
];

fn prompt(t: &mut Trial) {
    t.time("One prompt, whole process (ms)", &["-p", "hi"]);
    let request = t.sandbox.model.last();
    t.record(
        "System prompt and tools (bytes)",
        (request.system().len() + request.json()["tools"].to_string().len()) as f64,
    );
}

fn launch(t: &mut Trial) {
    drop(t.terminal(&[]));
    let mut terminal = None;
    t.record("Launch to first key (ms)", millis(|| terminal = Some(t.terminal(&[]))));
    settle();
    t.record("Idle memory (MB)", resident_mb(terminal.unwrap().pid()));
}

fn extensions(t: &mut Trial) {
    t.extensions(&["lua", "ts"]);
    t.time("One prompt with 30 extensions (ms)", &["-p", "hi"]);
    assert_eq!(t.sandbox.model.last().tools().len(), t.scaled(30) + 4);
}

fn turns(t: &mut Trial) {
    let count = t.scaled(200);
    for path in (0..count).map(|number| format!("{number}.py")) {
        t.sandbox.put(&path, code(&mut t.random, 60));
        t.sandbox.model.script([call("read", json!({"path": path}))]);
    }
    let mut rpc = t.rpc(&[]);
    t.record("A tool turn, mean of 200 (ms)", millis(|| rpc.prompt("go")) / count as f64);
    assert_eq!(t.sandbox.model.last().texts("tool").len(), count);
}

fn write(t: &mut Trial) {
    let lines = t.scaled(17_000);
    let content = code(&mut t.random, lines);
    let arguments = json!({"path": "big.py", "content": content}).to_string();
    let piece = |function| frame(json!({"tool_calls": [{"index": 0, "id": "w", "function": function}]}));
    let pieces =
        arguments.as_bytes().chunks(200).map(|bytes| piece(json!({"arguments": str::from_utf8(bytes).unwrap()})));
    t.sandbox.model.script([Reply::raw([piece(json!({"name": "write"}))]).then(pieces).then(ending("tool_calls"))]);
    t.record("A streamed write of 1 MB, whole process (ms)", t.once(&["-p", "go"]));
    assert_eq!(t.sandbox.read("big.py"), content);
}

fn flood(t: &mut Trial) {
    let command = format!("yes 'a line of a noisy build' | head -c {}", t.scaled(200_000_000));
    t.sandbox.model.script([call("bash", json!({"command": command}))]);
    let mut rpc = t.rpc(&[]);
    t.record("200 MB of command output (ms)", millis(|| rpc.prompt("go")));
}

fn session(t: &mut Trial) {
    let path = t.long_session();
    t.once(&["-p", "warm up"]);
    let mut terminal = None;
    let opened = millis(|| {
        let terminal = terminal.insert(t.terminal(&["--session", &path]));
        spin(|| terminal.text().contains("the end"));
    });
    t.record("20 MB session: launch to first key (ms)", opened);
    settle();
    let mut terminal = terminal.unwrap();
    let keys = ('α'..='ο').map(String::from).map(|key| {
        std::thread::sleep(std::time::Duration::from_millis(50));
        until_drawn(&mut terminal, &key, &key)
    });
    t.record("20 MB session: a key (ms)", median(keys));
    t.record("20 MB session: memory (MB)", resident_mb(terminal.pid()));
    drop(terminal);
    t.record("20 MB session: one more prompt, whole process (ms)", t.once(&["--session", &path, "-p", "hi"]));
}
