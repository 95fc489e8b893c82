//! The scripts and the dotfiles under examples/.

use std::process::Command;

use serde_json::json;

use crate::support::{Reply, Rpc, Sandbox, assert_has, assert_lacks, call, ending, frame, say};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples");

fn with(script: &str) -> Sandbox {
    let s = Sandbox::new();
    s.settings(json!({"extensions": [format!("{EXAMPLES}/scripts/{script}")], "compaction": {"keepRecentTokens": 10}}));
    s
}

/// Talks a little, and compacts with the model answering `notes`. Gives the summary.
fn compact(s: &Sandbox, rpc: &mut Rpc, notes: &str) -> String {
    rpc.prompt("one");
    rpc.prompt("two");
    s.model.script([say(notes)]);
    rpc.get("compact")["summary"].as_str().unwrap().into()
}

#[test]
fn compaction_by_topic_keeps_the_topics_that_were_not_touched() {
    let s = with("compact-by-topic.lua");
    let mut rpc = s.rpc(&[]);
    compact(&s, &mut rpc, "## Cart\nold cart\n## Tax\nold tax");
    let summary = compact(&s, &mut rpc, "## Login\nnew login\n## Cart\nnew cart");
    assert_eq!(summary, "## Cart\nnew cart\n\n## Tax\nold tax\n\n## Login\nnew login");
}

#[test]
fn code_aware_compaction_outlines_the_changed_files_as_they_are_now() {
    let s = with("compact-code.lua");
    let mut rpc = s.rpc(&[]);
    s.model.script([call("write", json!({"path": "a.rs", "content": "pub fn total() {\n    sum()\n}\n"}))]);
    assert_eq!(compact(&s, &mut rpc, "talk"), "talk\n\n### File a.rs\n- pub fn total() {");
    s.put("a.rs", "struct Cart;\n");
    assert_eq!(compact(&s, &mut rpc, "more"), "more\n\n### File a.rs\n- struct Cart;");
}

#[test]
fn cheap_compaction_takes_the_cheapest_model_that_fits() {
    let s = with("compact-cheaply.lua");
    let model = |id, price, window| json!({"id": id, "contextWindow": window, "cost": {"input": price}});
    s.models(json!([model("m", 9, 100_000), model("tiny", 1, 1000), model("small", 2, 100_000)]));
    assert_eq!(compact(&s, &mut s.rpc(&[]), "notes"), "notes");
    assert_eq!(s.model.last().json()["model"], "small");
}

#[test]
fn the_provider_speaks_its_own_wire_api() {
    let s = with("provider.lua");
    s.settings(json!({"scripts": {"provider": {"server": s.model.origin()}}}));
    let line = |text, done| format!("{}\n", json!({"message": {"content": text}, "done": done, "eval_count": 2}));
    s.model.script([Reply::raw([line("Hel", false), line("lo", true)])]);
    assert_eq!(s.run(&["--model", "plain-ollama/llama3.2", "-p", "hi"]).ok().stdout, "Hello\n");
    assert_eq!((s.model.last().path.as_str(), s.model.last().last("user").as_str()), ("/api/chat", "hi"));
}

#[test]
fn the_footer_takes_the_usual_ones_place() {
    let s = with("footer.lua");
    assert_lacks(s.terminal(&[]).wait_for("project ▰▱▱▱▱▱▱▱▱▱"), "of 1.0M");
}

#[test]
fn the_die_has_the_sides_asked_for() {
    let s = with("dice.rhai");
    s.model.script((0..20).map(|_| call("dice", json!({"sides": 2}))));
    s.run(&["-p", "roll"]).ok();
    assert!(s.model.last().texts("tool").iter().all(|roll| roll == "1" || roll == "2"), "{}", s.model.last().text());
}

#[test]
fn only_a_forced_push_is_blocked() {
    let s = with("no-force-push.rhai");
    s.model.script(["echo push --force", "echo push"].map(|command| call("bash", json!({"command": command}))));
    s.run(&["-p", "go"]).ok();
    assert_eq!(
        s.model.last().texts("tool"),
        ["Blocked by no-force-push: the user did not allow a forced push", "push\n"]
    );
}

#[test]
fn the_standup_is_written_from_the_log() {
    let s = with("standup.rhai");
    let commit =
        "git init -q && git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m 'Mend the cart'";
    assert!(Command::new("sh").args(["-c", commit]).current_dir(&s.project).status().unwrap().success());
    s.run(&["-p", "/standup"]).ok();
    assert_has(s.model.last().last("user"), "- Mend the cart");
}

#[test]
fn the_dotfiles_load_through_links_without_a_complaint() {
    let s = Sandbox::new();
    for entry in std::fs::read_dir(format!("{EXAMPLES}/dotfiles/.pi/agent")).unwrap().flatten() {
        std::os::unix::fs::symlink(entry.path(), s.agent.join(entry.file_name())).unwrap();
    }
    assert_eq!(s.run(&["-p", "/explain a.rs"]).ok().stderr, "");
    let request = s.model.last();
    assert_eq!(request.last("user").trim(), "Explain a.rs to a newcomer.");
    ["Prefer small commits", "Cut a release"].into_iter().for_each(|part| assert_has(request.system(), part));
    assert!(request.tools().contains(&"todo".into()));

    let mut terminal = s.terminal(&[]);
    assert_lacks(terminal.wait_for("changed").to_lowercase(), "warning");
    terminal.press("\x1br").wait_idle("done");
    assert_has(s.model.last().last("user").to_lowercase(), "review");
}

#[test]
fn compaction_by_topic_keeps_a_summary_that_has_no_topics() {
    let s = with("compact-by-topic.lua");
    let mut rpc = s.rpc(&["--no-extensions"]);
    compact(&s, &mut rpc, "plain notes");
    rpc.process.finish().ok();
    assert_eq!(compact(&s, &mut s.rpc(&["-c"]), "## Tax\na\n## Tax\nb"), "## Earlier\nplain notes\n\n## Tax\na\nb");
}

#[test]
fn no_example_stores_a_summary_that_was_cut_off() {
    for script in ["compact-by-topic.lua", "compact-code.lua", "compact-cheaply.lua"] {
        let s = with(script);
        let mut rpc = s.rpc(&[]);
        rpc.prompt("one");
        rpc.prompt("two");
        s.model.script([Reply::raw([frame(json!({"content": "## Cart\nhalf"}))]).then(ending("length"))]);
        rpc.send(json!({"id": "it", "type": "compact"}));
        assert_eq!(rpc.expect_where("the answer", |record| record["id"] == "it")["success"], false, "{script}");
    }
}
