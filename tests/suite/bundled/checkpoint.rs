use std::process::Command;

use serde_json::json;

use crate::support::{terminal::key::*, *};

fn shell(s: &Sandbox, script: &str) -> String {
    let output =
        Command::new("sh").args(["-ec", script]).env_clear().envs(&s.env).current_dir(&s.project).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// A repository in which the model will change, add and delete a file.
fn repository() -> Sandbox {
    repository_for("echo new > kept; rm loose*; touch added built")
}

/// A repository with a commit and a staged change, in which the model will run `command`.
fn repository_for(command: &str) -> Sandbox {
    let s = Sandbox::new();
    s.settings(json!({ "extensions": ["builtin:checkpoint"], "branchSummary": { "skipPrompt": true } }));
    shell(
        &s,
        r"git init -q; echo '* text=auto' > .gitattributes; echo built > .gitignore; echo old > kept; git add .
        git -c user.name=a -c user.email=a@localhost commit -qm first
        echo staged > kept; git add kept; printf 'one\r\n' > 'loose é'",
    );
    s.model.script([call("bash", json!({ "command": command })), say("changed")]);
    s
}

fn confirm(rpc: &mut Rpc, confirmed: bool) -> String {
    let dialog = rpc.expect_ui("confirm");
    rpc.answer(&dialog, json!({ "confirmed": confirmed }));
    dialog["message"].as_str().unwrap().into()
}

#[test]
fn going_back_restores_the_files_leaves_git_alone_and_can_be_undone() {
    let s = repository();
    let git_state = || shell(&s, "find .git -type f | sort | xargs cksum");
    let before = git_state();
    let mut terminal = s.terminal(&[]);
    terminal.submit("change things").wait_idle("changed");
    s.put("by hand", "mine");
    terminal.submit("/tree").wait_for("Session tree");
    terminal.submit("things").wait_for("delete by hand");
    terminal.press(ENTER).wait_for("Going on");
    assert_eq!((s.read("kept"), s.read("loose é")), ("staged\n".into(), "one\r\n".into()));
    assert_eq!(shell(&s, "ls"), "built\nkept\nloose é\n");

    terminal.wait_for("change things");
    terminal.press(ctrl('u')).submit("/checkpoint undo").wait_for("Undo the last restore?");
    terminal.press(ENTER);
    until("the undo", || shell(&s, "ls; cat kept || true") == "added\nbuilt\nby hand\nkept\nnew\n");
    assert_eq!(git_state(), before);
}

#[test]
fn a_fork_in_a_later_run_asks_and_no_means_no() {
    let s = repository();
    s.run(&["-p", "change things"]).ok();
    let mut rpc = s.rpc(&["-c"]);
    let prompt = rpc.get("get_fork_messages")["messages"][0]["entryId"].clone();
    rpc.send(json!({ "id": "fork", "type": "fork", "entryId": prompt }));
    assert_eq!(confirm(&mut rpc, false), "delete added\nrestore kept\nbring back loose é");
    rpc.expect_where("the fork", |record| record["id"] == "fork");
    assert_eq!(s.read("kept"), "new\n");

    rpc.send(json!({ "type": "prompt", "message": "/checkpoint" }));
    confirm(&mut rpc, true);
    assert_has(rpc.expect_ui("notify").to_string(), "restored");
    assert_eq!(s.read("kept"), "staged\n");
}

#[test]
fn outside_a_repository_nothing_is_recorded() {
    let s = Sandbox::new();
    let mut rpc = s.rpc(&["-e", "builtin:checkpoint"]);
    rpc.prompt("go");
    rpc.prompt("/checkpoint");
    assert_has(rpc.expect_ui("notify").to_string(), "need a git repository");
    assert!(!s.home.join(".local/state/pi-lua/checkpoints").exists());
}

#[test]
fn without_git_the_user_is_told_once_and_the_work_goes_on() {
    let mut s = repository();
    s.set_env("PATH", s.home.clone());
    assert_eq!(s.run(&["-p", "go"]).ok().stderr.matches("Checkpoints are off").count(), 1);
}

#[test]
fn an_abort_in_the_middle_of_a_record_does_not_end_checkpoints() {
    let mut s = repository();
    let git = shell(&s, "command -v git");
    // The first `add` locks the index and hangs.
    let script = r#"case "$*" in *" add "*)
        mkdir ~/hung 2>/dev/null && touch "$GIT_INDEX_FILE.lock" ~/locked && sleep 600 ;; esac"#;
    s.put(s.home.join("git"), format!("#!/bin/sh\n{script}\nexec {} \"$@\"", git.trim()));
    shell(&s, "chmod +x ~/git");
    s.set_env("PATH", format!("{}:{}", s.home.display(), s.env["PATH"].display()));
    let mut rpc = s.rpc(&[]);
    rpc.ask("prompt", json!({ "message": "never mind" }));
    until("git to hang", || s.home.join("locked").exists());
    rpc.get("abort");
    rpc.expect("agent_settled");
    rpc.prompt("change things");
    s.put("kept", "by hand");
    rpc.send(json!({ "type": "prompt", "message": "/checkpoint" }));
    assert_eq!(confirm(&mut rpc, false), "restore kept");
}

#[test]
fn going_back_spares_the_files_that_were_ignored_then() {
    let s = repository_for("echo other > .gitignore; rm d/.gitignore; touch added");
    shell(&s, "mkdir d; echo 'cache/' > d/.gitignore; mkdir d/cache; echo mine | tee built d/cache/a");
    let mut rpc = s.rpc(&[]);
    rpc.prompt("scaffold");
    let prompt = rpc.get("get_fork_messages")["messages"][0]["entryId"].clone();
    rpc.send(json!({ "type": "fork", "entryId": prompt }));
    assert_eq!(confirm(&mut rpc, true), "restore .gitignore\ndelete added\nbring back d/.gitignore");
    assert_has(rpc.expect_ui("notify").to_string(), "restored");
    assert_eq!(shell(&s, "cat .gitignore built d/cache/a"), "built\nmine\nmine\n");
}

#[test]
fn a_repository_of_dotfiles_in_the_home_folder_is_not_copied() {
    let mut s = repository();
    s.project = s.home.clone();
    shell(&s, "git init -q");
    s.run(&["-p", "go"]).ok();
    assert!(!s.home.join(".local/state/pi-lua/checkpoints").exists());
}
