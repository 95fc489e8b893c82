//! `/resume`, `/new`, `/name`, `/session` and `/import`.

use std::{
    fs::File,
    time::{Duration, SystemTime},
};

use super::*;

const STORE: [&str; 2] = ["--session-dir", "store"];

/// Writes `store/ID.jsonl`, last used so many hours ago.
fn shelved(s: &Sandbox, header: Value, hours: u64, texts: &[&str]) -> PathBuf {
    let name = format!("store/{}.jsonl", header["id"].as_str().unwrap());
    let path = s.put(name, jsonl(&[vec![header], talk(texts)].concat()));
    File::open(&path).unwrap().set_modified(SystemTime::now() - Duration::from_secs(hours * 3600)).unwrap();
    path
}

fn two_sessions(s: &Sandbox) -> [PathBuf; 2] {
    [("new", 1, ["Tune the parser", "It is faster"]), ("old", 50, ["Mend the build", "The linker was at fault"])]
        .map(|(id, hours, texts)| shelved(s, header(id, &s.project), hours, &texts))
}

fn list(s: &Sandbox, first: &str) -> Terminal {
    let mut terminal = s.terminal(&STORE);
    pointing_at(terminal.submit("/resume"), first);
    terminal
}

#[test]
fn a_session_is_found_by_what_the_model_said_and_continued() {
    let s = Sandbox::new();
    let [_, old] = two_sessions(&s);
    let mut terminal = list(&s, "Tune the parser");
    terminal.wait_for("2 msgs   2d");
    pointing_at(terminal.press("\"linker was\""), "Mend the build");
    terminal.wait_gone("Tune the parser");
    terminal.press(ENTER).wait_for("Resumed");
    terminal.submit("go").wait_idle("done");
    assert_eq!(sent(&s, 0), ["Mend the build", "The linker was at fault", "go"]);
    assert_has(s.read(old), "\"go\"");
}

#[test]
fn a_search_goes_through_more_sessions_than_one_batch() {
    let s = Sandbox::new();
    for number in 0..300 {
        let answer = if number == 299 { "a needle" } else { "hay" };
        shelved(&s, header(&format!("s{number}"), &s.project), number, &[&format!("Task {number}"), answer]);
    }
    pointing_at(s.terminal(&STORE).submit("/resume needle"), "Task 299");
}

#[test]
fn forks_stand_under_their_origin_even_if_the_links_loop() {
    let s = Sandbox::new();
    for (id, origin, hours) in
        [("fork", "root", 1), ("other", "other", 2), ("root", "gone", 3), ("a", "b", 4), ("b", "a", 5)]
    {
        let mut header = header(id, &s.project);
        header["parentSession"] = json!(format!("/elsewhere/{origin}.jsonl"));
        shelved(&s, header, hours, &[&format!("{id}-task")]);
    }
    let mut terminal = list(&s, "root-task");
    let screen = terminal.wait_for("↳ a-task");
    assert!(["root-task", "↳ fork-task", "other-task", "b-task"].map(|title| screen.find(title).unwrap()).is_sorted());
    pointing_at(terminal.press(ctrl('s')), "fork-task");
}

#[test]
fn a_session_is_renamed_and_the_named_ones_can_be_listed_alone() {
    let s = Sandbox::new();
    let [_, old] = two_sessions(&s);
    let mut terminal = list(&s, "Tune the parser");
    terminal.press(DOWN).press(ctrl('r')).wait_for("Rename");
    terminal.submit("Linker trouble").wait_gone("Rename");
    pointing_at(&terminal, "Linker trouble");
    terminal.press(ctrl('n')).wait_gone("Tune the parser");
    assert_eq!(parsed(&s.read(old)).last().unwrap()["name"], "Linker trouble");
    s.run(&[STORE[0], STORE[1], "-c", "-p", "go"]).ok();
    assert_eq!(sent(&s, 0)[0], "Tune the parser");
}

#[test]
fn deleting_asks_first_uses_the_trash_and_spares_a_session_in_use() {
    let mut s = Sandbox::new();
    stand_in(&mut s, "trash", r#"mv "$1" "$HOME""#);
    let [new, old] = two_sessions(&s);
    let _holder = s.rpc(&["--session", "store/old.jsonl"]);
    let mut terminal = list(&s, "Tune the parser");
    terminal.press(ctrl('d')).wait_for("Delete this session?");
    terminal.press(ESC).wait_gone("Delete this session?");
    assert!(new.exists());
    terminal.press(ctrl('d')).wait_for("Delete this session?");
    terminal.press(ENTER).wait_for("Moved to the trash");
    assert!(!new.exists() && s.home.join("new.jsonl").exists());

    terminal.press(ctrl('d')).wait_for("Delete this session?");
    terminal.press(ENTER).wait_for("open in another pi");
    assert!(old.exists());
}

#[test]
fn a_session_of_another_folder_takes_the_tools_there() {
    let s = Sandbox::new();
    let there = s.put(s.home.join("there/mark.txt"), "found there");
    shelved(&s, header("far", there.parent().unwrap()), 1, &["Far away", "yes"]);
    let mut terminal = s.terminal(&["--session-dir", s.project.join("store").to_str().unwrap(), "--resume"]);
    terminal.wait_for("No sessions yet");
    pointing_at(terminal.press(TAB), "~/there");
    terminal.press(ENTER).wait_for("working folder is now ~/there");
    s.model.script([call("read", json!({ "path": "mark.txt" }))]);
    terminal.submit("go").wait_idle("done");
    assert_has(s.model.request(1).last("tool"), "found there");
}

#[test]
fn an_import_whose_folder_is_gone_can_be_forked_into_this_one() {
    let s = Sandbox::new();
    let text = jsonl(&[vec![header("lost", Path::new("/no/such/folder"))], talk(&["one", "two"])].concat());
    s.put("my file.jsonl", &text);
    let mut terminal = s.terminal(&[]);
    terminal.submit("/import 'my file.jsonl'").wait_for("folder is gone");
    terminal.press(DOWN).press(ENTER).wait_for("Imported");
    terminal.submit("go").wait_idle("done");
    assert_eq!(sent(&s, 0), ["one", "two", "go"]);
    assert_eq!(parsed(&s.read(s.sessions().last().unwrap()))[0]["cwd"], json!(s.project));
    assert_eq!(s.read("my file.jsonl"), text);
    terminal.submit("/import absent.jsonl").wait_for("cannot open the session");
}

#[test]
fn without_saving_a_resumed_session_is_left_as_it_was() {
    let s = Sandbox::new();
    let before = s.read(stored(&s, &talk(&["one", "two"])));
    let mut rpc = s.rpc(&["--no-session"]);
    rpc.ask("switch_session", json!({ "sessionPath": s.project.join("s.jsonl") }));
    rpc.prompt("go");
    assert_eq!(sent(&s, 0), ["one", "two", "go"]);
    assert_eq!(s.read("s.jsonl"), before);
}

#[test]
fn session_shows_the_name_and_the_totals_of_all_branches_until_new() {
    let s = Sandbox::new();
    branched(&s);
    let mut terminal = command_in(&s, "chosen", "/name Speed  work");
    terminal.wait_for("Named: Speed work");
    let screen = terminal.submit("/session").wait_for("Cost       $1.75");
    ["Name       Speed work", "Branches   2", "3,600 in, 102 out"]
        .into_iter()
        .for_each(|part| assert_has(&screen, part));
    terminal.submit("/new").wait_for("New session");
    terminal.submit("afresh").wait_idle("done");
    assert_eq!(sent(&s, 0), ["afresh"]);
}

#[test]
fn a_waiting_message_returns_to_the_editor_when_the_session_is_left() {
    let (s, gate) = (Sandbox::new(), Gate::default());
    s.model.script([say("slow").held(&gate)]);
    let mut terminal = s.terminal(&[]);
    terminal.submit("first");
    s.model.request(0);
    terminal.submit("queued words").wait_for("queued words");
    terminal.submit("/new").wait_for("New session");
    terminal.press(ENTER).wait_idle("done");
    assert_eq!(sent(&s, 1), ["queued words"]);
}
