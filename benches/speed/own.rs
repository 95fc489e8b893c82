//! This agent's other features.

use serde_json::json;

use crate::{
    Case,
    support::{call, terminal::key},
    trial::{Trial, millis, settle, until_drawn},
};

pub const CASES: &[Case] =
    &[("commands", commands), ("sources", sources), ("history", history), ("pickers", pickers), ("search", search)];

fn commands(t: &mut Trial) {
    t.sandbox.set_env("OPENROUTER_API_KEY", "unused");
    for command in ["--version", "--help", "--list-models", "config", "context", "check", "docs reference", "list"] {
        t.time(&format!("`pi {command}` (ms)"), &command.split(' ').collect::<Vec<_>>());
    }
}

fn sources(t: &mut Trial) {
    for number in 0..t.scaled(200) {
        let text =
            format!("---\ndescription: {}\n---\n", crate::samples::prose(&mut t.random, 20)) + &*"Do it.\n".repeat(200);
        t.sandbox.put_agent(&format!("skills/s{number}/SKILL.md"), &text);
        t.sandbox.put_agent(&format!("prompts/t{number}.md"), &text);
    }
    t.time("One prompt with 200 skills and 200 templates (ms)", &["-p", "hi"]);
    t.extensions(&["rhai"]);
    t.time("One prompt with 30 Rhai extensions (ms)", &["--no-skills", "--no-prompt-templates", "-p", "hi"]);
}

fn history(t: &mut Trial) {
    let path = t.long_session();
    t.time("20 MB session: `pi context` (ms)", &["context", "--session", &path]);
    t.time("20 MB session: export as a page (ms)", &["--export", &path, "page.html"]);
    let mut terminal = t.terminal(&["--session", &path]);
    settle();
    t.record("20 MB session: `/context` (ms)", until_drawn(&mut terminal, "\x15/context\r", "tokens ·"));
    drop(terminal);
    let mut rpc = t.rpc(&["--session", &path]);
    t.record("20 MB session: compaction (ms)", millis(|| rpc.get("compact")));
}

fn pickers(t: &mut Trial) {
    t.sandbox.set_env("OPENROUTER_API_KEY", "unused");
    let folder = t.sandbox.root.join("sessions");
    for number in 0..t.scaled(2000) {
        t.session(&folder.join(format!("{number}.jsonl")), 3, 20);
    }
    let path = t.session(&t.sandbox.root.join("many.jsonl"), t.scaled(25_000), 1);
    t.tree(100_000, 0);
    t.sandbox.put("src/haystack/needle.py", "");
    let mut terminal = t.terminal(&["--session", &path, "--session-dir", folder.to_str().unwrap()]);
    let screens = [
        ("`/resume` over 2,000 sessions (ms)", "/resume\r", format!("/{}", t.scaled(2000))),
        ("`/tree` over 100,000 entries (ms)", "/tree\r", "← here".into()),
        ("`/model` over 400 models (ms)", "/model\r", "openrouter".into()),
        ("`@` over 100,000 files, the first time (ms)", "@needl", "haystack".into()),
    ];
    for (label, keys, sign) in screens {
        settle();
        t.record(label, until_drawn(terminal.press("\x15"), keys, &sign));
        terminal.press(key::ESC);
    }
}

fn search(t: &mut Trial) {
    t.tree(20_000, 80);
    t.sandbox.put("src/haystack.py", "needle_1");
    let mut rpc = t.rpc(&["--tools", "grep,find,ls,edit"]);
    t.sandbox.put("big.txt", crate::samples::code(&mut t.random, 100_000) + "needle");
    let calls = [
        ("grep in 20,000 files, 100 MB (ms)", "grep", json!({"pattern": r"needle_\d+"})),
        ("find in 20,000 files (ms)", "find", json!({"pattern": "*_777.py"})),
        (
            "edit of a 6 MB file (ms)",
            "edit",
            json!({"path": "big.txt", "edits": [{"oldText": "needle", "newText": "pin"}]}),
        ),
    ];
    for (label, tool, arguments) in calls {
        t.sandbox.model.script([call(tool, arguments)]);
        t.record(label, millis(|| rpc.prompt("go")));
        assert_eq!(rpc.expect("tool_execution_end")["isError"], false);
    }
    let peers: [(&str, &[&str]); 3] =
        [("rg", &[r"needle_\d+", "."]), ("fd", &["--glob", "*_777.py"]), ("fdfind", &["--glob", "*_777.py"])];
    for (program, args) in peers {
        if t.command(program, &["--version"]).output().is_ok() {
            t.record(&format!("The same search by `{program}` (ms)"), t.time_program(program, args));
        }
    }
}
