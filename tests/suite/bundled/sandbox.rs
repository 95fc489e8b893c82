//! The script `sandbox`, against real bubblewrap.

use std::{os::unix::net::UnixListener, process::Command};

use serde_json::json;

use super::skip;
use crate::{support::*, tools::*};

const ON: &[&str] = &["-e", "builtin:sandbox"];

pub fn can_confine() -> bool {
    let trial =
        Command::new("bwrap").args(["--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]).output();
    let works = trial.is_ok_and(|trial| trial.status.success());
    if !works {
        skip("bubblewrap is missing, or cannot run here");
    }
    works
}

/// With a home outside /tmp, which the sandbox replaces.
fn with_a_real_home(test: impl Fn(&Sandbox)) {
    if can_confine() {
        let (mut sandbox, home) = (Sandbox::new(), tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        sandbox.set_env("PI_CODING_AGENT_DIR", sandbox.agent.clone());
        sandbox.set_env("HOME", home.path());
        sandbox.home = home.path().into();
        test(&sandbox);
    }
}

#[test]
fn the_tools_work_in_the_project_and_a_temporary_folder_of_their_own() {
    with_a_real_home(|sandbox| {
        prepare(sandbox, "git init -q; echo outside >~/a");
        let commit = "git add . && git -c user.name=a -c user.email=a@b commit -qm m && echo kept >/tmp/note";
        let [.., found, kept, outside] = run_with(
            sandbox,
            ON,
            [
                write("d/a", "one\n"),
                edit("d/a", "one", "two"),
                bash(commit),
                ("grep", json!({ "pattern": "two" })),
                read("/tmp/note"),
                read("~/a"),
            ],
        );
        assert_eq!([found.ok(), kept.ok(), outside.ok()], ["d/a:1: two", "kept\n", "outside\n"]);
        assert_eq!(sandbox.read("d/a"), "two\n");
    });
}

#[test]
fn nothing_else_can_be_written() {
    with_a_real_home(|sandbox| {
        prepare(sandbox, "git init -q; echo old >~/a; ln -s ~ door");
        let attempts = [
            write("~/b", ""),
            edit("door/a", "old", "new"),
            bash("echo new >~/a"),
            bash("touch .git/hooks/pre-commit"),
            bash("echo >>.git/config"),
            bash("touch .pi/init.lua"),
        ];
        run_with(sandbox, ON, attempts).iter().for_each(|outcome| outcome.fails("ead-only file system"));
        run_with(sandbox, ON, ["mv .git old", "rmdir .pi"].map(bash)).iter().for_each(|outcome| outcome.fails("busy"));
        assert_eq!(sandbox.read("door/a"), "old\n");

        sandbox.settings(json!({ "scripts": { "sandbox": { "writable": ["~/a"] } } }));
        run_with(sandbox, ON, [bash("echo new >~/a")])[0].ok();
        assert_eq!(sandbox.read("door/a"), "new\n");
    });
}

#[test]
fn keys_and_sockets_are_out_of_sight() {
    with_a_real_home(|sandbox| {
        prepare(sandbox, r#"mkdir ~/.ssh; echo secret | tee ~/.ssh/id ~/.netrc own >/dev/null"#);
        let auth = sandbox.put_agent("auth.json", r#"{"x":{"type":"api_key","key":"secret"}}"#);
        sandbox.settings(json!({ "scripts": { "sandbox": { "hidden": ["own"] } } }));
        for outcome in run_with(sandbox, ON, ["~/.ssh/id", "~/.netrc", "own", auth.to_str().unwrap()].map(read)) {
            outcome.fails("Cannot read");
        }
        let socket = tempfile::Builder::new().make_in("/tmp", |path| UnixListener::bind(path)).unwrap();
        run_with(sandbox, ON, [bash(&format!("ls {}", socket.path().display()))])[0].fails("No such file");
    });
}

#[test]
fn there_is_no_network_until_it_is_allowed() {
    with_a_real_home(|sandbox| {
        let server = Model::start();
        let connect = format!(": </dev/tcp/{}", server.origin().trim_start_matches("http://").replace(':', "/"));
        run_with(sandbox, ON, [bash(&connect)])[0].fails("refused");
        assert_has(sandbox.model.last().system(), "There is no network");
        sandbox.settings(json!({ "scripts": { "sandbox": { "network": true } } }));
        run_with(sandbox, ON, [bash(&connect)])[0].ok();
    });
}

#[test]
fn a_background_job_is_confined_and_runs_to_its_end() {
    with_a_real_home(|sandbox| {
        let args = [ON, &["-e", "builtin:background", "--tools", "bash,background"]].concat();
        let job = json!({ "command": "sleep 0.2; cat; touch ~/a; echo ended", "wait": 60 });
        let [ended] = run_with(sandbox, &args, [("background", job)]);
        assert_has(&ended.text, "ead-only file system\nended");
    });
}

#[test]
fn it_refuses_when_the_way_to_the_configuration_could_be_changed() {
    with_a_real_home(|sandbox| {
        prepare(sandbox, "mkdir shared; ln -s shared .pi");
        run_with(sandbox, ON, [bash("touch a")])[0].fails("a link that a command could replace");
    });
}

#[test]
#[cfg(target_os = "linux")]
fn without_bubblewrap_nothing_runs() {
    let mut sandbox = Sandbox::new();
    prepare(&sandbox, r"mkdir bin; printf '#!/bin/sh\n: >a' >bin/bwrap; chmod +x bin/bwrap");
    sandbox.set_env("PATH", sandbox.project.join("bin"));
    for outcome in run_with(&sandbox, ON, [bash(": >a"), write("a", ""), read("bin/bwrap")]) {
        outcome.fails("needs bubblewrap");
    }
    assert!(!sandbox.project.join("a").exists());
}
