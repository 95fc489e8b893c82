use std::{
    fs::{self, Permissions},
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::Path,
    process::Command,
};

use serde_json::json;

use crate::support::{Process, Sandbox, assert_has, say};

/// What the user has said in the session that these arguments lead to.
#[track_caller]
fn said(sandbox: &Sandbox, args: &[&str]) -> String {
    sandbox.model.otherwise(say("ok"));
    sandbox.run(&[&["-p"], args].concat()).ok();
    sandbox.model.last().texts("user").join(" ")
}

#[test]
fn a_session_is_continued_by_age_id_or_path() {
    let sandbox = Sandbox::new();
    assert_eq!(said(&sandbox, &["-c", "--session-dir", "elsewhere", "z"]), "z");
    assert_eq!(said(&sandbox, &["--session-id", "work.1", "a"]), "a");
    assert_eq!(said(&sandbox, &["--session-id", "work.1", "b"]), "a b");
    assert_eq!(said(&sandbox, &["--session", "wor", "c"]), "a b c");
    assert_eq!(said(&sandbox, &["-c", "d"]), "a b c d");
    assert_eq!(said(&sandbox, &["--session", sandbox.sessions()[0].to_str().unwrap(), "e"]), "a b c d e");
    assert_eq!(said(&sandbox, &["--session", "new.jsonl", "f"]), "f");
    assert_has(sandbox.read("new.jsonl"), "\"f\"");
    assert_eq!(sandbox.sessions().len(), 1);
    sandbox.run(&["-p", "--session", "none", "hi"]).exits(1).fails("no session has an id");
    sandbox.run(&["-p", "--session-id", "../up", "hi"]).fails("is not a session id");
}

#[test]
fn a_fork_an_unsaved_run_and_a_look_leave_the_session_as_it_was() {
    let sandbox = Sandbox::new();
    said(&sandbox, &["--session-id", "one", "--name", "First", "a"]);
    let (path, before) = (sandbox.sessions().remove(0), sandbox.read(&sandbox.sessions()[0]));
    assert_has(&before, "\"name\":\"First\"");
    assert_eq!(said(&sandbox, &["-c", "--no-session", "b"]), "a b");
    assert_has(sandbox.run(&["context", "-c", "--request", "c"]).ok().stdout, "\"ok\"");
    assert_eq!(sandbox.sessions().len(), 1);
    assert_eq!(said(&sandbox, &["--fork", "one", "--session-id", "two", "d"]), "a d");
    assert_eq!(said(&sandbox, &["--session-id", "two", "e"]), "a d e");
    sandbox.run(&["-p", "--fork", "one", "--session-id", "two", "f"]).fails("already has a session");
    assert_eq!(sandbox.read(path), before);
}

#[test]
fn another_folders_session_goes_on_there_by_path_and_is_never_taken_by_its_id_alone() {
    let sandbox = Sandbox::new();
    sandbox.put("AGENTS.md", "the first folder's rules");
    said(&sandbox, &["--session-id", "far", "a"]);
    sandbox.put(sandbox.root.join("other/extra.md"), "typed in the second");
    sandbox.put(sandbox.root.join("other/file.txt"), "attached");
    let there = |args: &[&str]| Process::spawn(sandbox.command(args).current_dir(sandbox.root.join("other"))).finish();
    there(&["--session", "far", "b"]).fails("--fork far");
    let path = json!(sandbox.sessions()[0]);
    there(&["--session", path.as_str().unwrap(), "--append-system-prompt", "extra.md", "@file.txt"]).ok();
    let request = sandbox.model.last().text();
    ["the first folder's rules", "typed in the second", "attached"].iter().for_each(|it| assert_has(&request, it));
}

#[test]
fn with_a_read_only_agent_folder_sessions_are_kept_in_the_state_folder() {
    let sandbox = Sandbox::new();
    let (program, is_root) = (sandbox.root.join("pi"), rustix::process::geteuid().is_root());
    fs::hard_link(Sandbox::PROGRAM, &program).or_else(|_| fs::copy(Sandbox::PROGRAM, &program).map(drop)).unwrap();
    let chmod = |path: &Path, mode| fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    [(&sandbox.root, 0o755), (&sandbox.home, 0o777), (&sandbox.agent, 0o555)].iter().for_each(|it| chmod(it.0, it.1));
    sandbox.model.otherwise(say("ok"));
    for message in ["a", "b"] {
        let mut command = Command::new(&program);
        command.args(["-c", message]).env_clear().envs(&sandbox.env).current_dir(&sandbox.project);
        if is_root {
            // Nothing is read-only to root.
            command.uid(65534);
        }
        let output = command.output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
    chmod(&sandbox.agent, 0o755);
    assert_eq!(sandbox.model.last().texts("user"), ["a", "b"]);
    assert!(sandbox.home.join(".local/state/pi-lua/sessions").is_dir());
}
