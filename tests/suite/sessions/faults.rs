//! Nothing is lost, and never in silence.

use std::{fs, io::Write};

use super::*;

/// The session files in the project, but for `s.jsonl`.
fn forks(s: &Sandbox) -> Vec<PathBuf> {
    let files = fs::read_dir(&s.project).unwrap().map(|file| file.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|it| it == "jsonl") && !path.ends_with("s.jsonl")).collect()
}

#[test]
fn a_second_process_is_told_and_goes_on_in_a_fork() {
    let s = Sandbox::new();
    stored(&s, &talk(&["one", "two"]));
    let mut first = s.rpc(&["--session", "s.jsonl"]);
    assert_has(s.run(&["--session", "s.jsonl", "-p", "second's"]).ok().stderr, "open in another pi");
    first.prompt("first's");
    assert_eq!(sent(&s, 0), ["one", "two", "second's"]);
    assert_eq!(sent(&s, 1), ["one", "two", "first's"]);
    assert_lacks(s.read("s.jsonl"), "second's");
    assert_has(s.read(&forks(&s)[0]), "second's");
}

#[test]
fn an_append_by_a_program_that_takes_no_lock_is_noticed() {
    let s = Sandbox::new();
    let path = stored(&s, &talk(&["one", "two"]));
    let mut rpc = s.rpc(&["--session", "s.jsonl"]);
    rpc.prompt("three");
    let theirs = jsonl(&[entry("x", "e1", user("from outside"))]);
    fs::File::options().append(true).open(&path).unwrap().write_all(theirs.as_bytes()).unwrap();
    rpc.request("prompt", json!({ "message": "four" }));
    assert_has(rpc.expect_ui("notify").to_string(), "by another program");
    rpc.expect("agent_settled");
    assert!(s.read(&path).ends_with(&theirs));
    s.run(&["--fork", rpc.get("get_state")["sessionFile"].as_str().unwrap(), "-p", "five"]).ok();
    assert_eq!(sent(&s, 2), ["one", "two", "three", "done", "four", "done", "five"]);
}

#[test]
fn a_file_that_is_deleted_in_use_is_written_anew_in_full() {
    let s = Sandbox::new();
    let path = stored(&s, &talk(&["early words", "two"]));
    let mut rpc = s.rpc(&["--session", "s.jsonl"]);
    fs::remove_file(path).unwrap();
    rpc.prompt("three");
    assert_has(s.read(&forks(&s)[0]), "early words");
}

#[test]
fn a_torn_last_line_loses_only_its_entry() {
    let s = Sandbox::new();
    let whole = s.read(stored(&s, &talk(&["one", "two", "torn"])));
    s.put("s.jsonl", &whole[..whole.len() - 9]);
    assert_has(go_on(&s).stderr, "line 4 is damaged");
    go_on(&s);
    assert_eq!(sent(&s, 1), ["one", "two", "go", "done", "go"]);
    let text = s.read("s.jsonl");
    assert_eq!(parsed(text.lines().nth(4).unwrap())[0]["parentId"], "e1");
}

#[test]
fn a_last_line_without_its_newline_loses_nothing() {
    let s = Sandbox::new();
    s.put("s.jsonl", s.read(stored(&s, &talk(&["one", "two"]))).trim_end());
    assert_eq!(go_on(&s).stderr, "");
    assert_eq!(sent(&s, 0), ["one", "two", "go"]);
    assert_eq!(parsed(&s.read("s.jsonl"))[3]["parentId"], "e1");
}

#[test]
fn damage_in_the_middle_is_reported_and_the_history_around_it_is_sent() {
    let damages: [fn(&str) -> String; 3] =
        [|_| "\0\0\0 garbage".into(), |line| line[..line.len() / 2].into(), |line| line.replace("three", "th\"\0ee")];
    for damage in damages {
        let s = Sandbox::new();
        let whole = s.read(stored(&s, &talk(&["one", "two", "three", "four", "five", "six"])));
        let line = whole.lines().nth(3).unwrap();
        s.put("s.jsonl", whole.replace(line, &damage(line)));
        assert_has(go_on(&s).stderr, "line 4 is damaged");
        assert_eq!(sent(&s, 0), ["one", "two", "four", "five", "six", "go"]);

        s.run(&["--export", "s.jsonl", "copy.jsonl"]).ok();
        assert!(parsed(&s.read("copy.jsonl"))[1..].windows(2).all(|pair| pair[1]["parentId"] == pair[0]["id"]));
    }
}

#[test]
fn a_parent_link_that_loops_is_reported_and_cut() {
    let s = Sandbox::new();
    stored(&s, &[entry("a", "b", user("one")), entry("b", "a", said("two"))]);
    assert_has(go_on(&s).stderr, "loop");
    assert_eq!(sent(&s, 0), ["one", "two", "go"]);
}

/// A limit on the size of files stands in for the full disk.
#[cfg(target_os = "linux")]
#[test]
fn entries_wait_while_the_disk_is_full_and_are_written_when_it_has_room() {
    use std::process::{Command, Stdio};

    use rustix::process::{Pid, Resource, Rlimit, prlimit};

    let s = Sandbox::new();
    let path = stored(&s, &talk(&["one", "two"]));
    // The limit also raises a signal, which a full disk does not.
    let mut command = Command::new("sh");
    command.args(["-c", r#"trap '' XFSZ; exec "$0" --mode rpc --session s.jsonl"#, Sandbox::PROGRAM]);
    command.env_clear().envs(&s.env).current_dir(&s.project);
    let mut rpc = Rpc::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()));
    let parent = rpc.ask("bash", json!({ "command": "echo $PPID", "excludeFromContext": true }));
    let pid = Some(Pid::from_raw(parent["output"].as_str().unwrap().trim().parse().unwrap()).unwrap());
    let limit = |current| prlimit(pid, Resource::Fsize, Rlimit { current, maximum: None }).unwrap();
    rpc.prompt("three");

    limit(Some(path.metadata().unwrap().len() + 40));
    rpc.request("prompt", json!({ "message": "while full" }));
    assert_has(rpc.expect_ui("notify").to_string(), "wait in memory");
    rpc.expect("agent_settled");
    assert_lacks(s.read(&path), "while full");

    limit(None);
    rpc.prompt("with room");
    assert!(parsed(&s.read(&path))[1..].windows(2).all(|pair| pair[1]["parentId"] == pair[0]["id"]));
    s.run(&["--fork", "s.jsonl", "-p", "go"]).ok();
    assert_eq!(sent(&s, 3)[4..], ["while full", "done", "with room", "done", "go"]);
}

#[test]
fn after_a_kill_during_a_tool_call_the_user_is_told_and_the_call_is_answered() {
    let s = Sandbox::new();
    s.model.script([call("bash", json!({ "command": "kill -9 $PPID" }))]);
    s.run(&["-p", "start"]);
    assert_has(s.run(&["-c", "-p", "go"]).ok().stderr, "cut off");
    assert_has(s.model.request(1).last("tool"), "interrupted");
    assert_has(s.read(&s.sessions()[0]), "interrupted");
}
