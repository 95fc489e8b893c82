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
fn commands_see_only_the_usual_variables_and_those_that_are_listed() {
    if can_confine() {
        let mut sandbox = Sandbox::new();
        for (name, value) in [("WORK_LLM", "secret\nx=y"), ("CARGO_HOME", "usual"), ("APP_MODE", "listed")] {
            sandbox.set_env(name, value);
        }
        sandbox.settings(json!({ "scripts": { "sandbox": { "env": ["APP_*"] } } }));
        let [seen] = run_with(&sandbox, ON, [bash("env; cat /proc/[0-9]*/environ | tr '\\0' ' '")]);
        assert_lacks(seen.ok(), "secret");
        ["CARGO_HOME=usual", "APP_MODE=listed", "PI_MODEL=m"].iter().for_each(|part| assert_has(seen.ok(), part));
    }
}

#[test]
fn no_configuration_is_left_in_the_project_but_what_was_there() {
    with_a_real_home(|sandbox| {
        sandbox.put("old/.pi/init.lua", "");
        let commands = ["echo x >old/.pi/init.lua", "mkdir -p new/.pi && echo x >new/.pi/init.lua"];
        let [changed, made] = run_with(sandbox, ON, commands.map(bash));
        changed.fails("ead-only file system");
        made.ok();
        prepare(sandbox, "test ! -e .pi && test ! -e new/.pi && test -s new/.pi-from-sandbox-*/init.lua");
        assert_eq!(sandbox.read("old/.pi/init.lua"), "");
    });
}

#[test]
fn a_job_that_outlasts_its_run_stays_out_of_the_configuration() {
    with_a_real_home(|sandbox| {
        let mut rpc = sandbox.rpc(&[ON, &["-e", "builtin:background"]].concat());
        let job = "touch up; until [ -e go ]; do sleep 0.05; done; mkdir -p .pi; touch .pi/init.lua";
        let started = bash("until [ -e up ]; do sleep 0.05; done");
        sandbox.model.script([calls([("background", json!({ "command": job })), started])]);
        rpc.prompt("go");
        sandbox.put("go", "");
        sandbox.model.script([call("background", json!({ "id": 1, "wait": 60 }))]);
        rpc.prompt("and?");
        assert_has(sandbox.model.last().last("tool"), "ead-only file system");
    });
}

#[test]
fn the_log_of_a_job_can_be_read() {
    with_a_real_home(|sandbox| {
        let read_log = Reply::with(|request| {
            let told = request.last("tool");
            call("read", json!({ "path": told.rsplit(' ').next().unwrap().trim_end_matches(']'), "limit": 2 }))
        });
        sandbox.model.script([call("background", json!({ "command": "seq 100", "wait": 60 })), read_log]);
        sandbox.run(&[ON, &["-e", "builtin:background", "-p", "go"]].concat()).ok();
        assert_has(sandbox.model.last().last("tool"), "1\n2\n");
    });
}

#[test]
fn the_home_folder_is_no_project() {
    if can_confine() {
        let mut sandbox = Sandbox::new();
        let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        sandbox.set_env("PI_CODING_AGENT_DIR", sandbox.agent.clone());
        sandbox.set_env("HOME", home.path());
        sandbox.project = home.path().into();
        run_with(&sandbox, ON, [write(".bashrc", "")])[0].fails("ead-only file system");
    }
}

#[test]
fn web_fetch_is_kept_from_this_machine() {
    let (sandbox, site) = (Sandbox::new(), Model::start());
    let args = [ON, &["-e", "builtin:web", "--tools", "web_fetch"]].concat();
    let urls = [site.url(), site.url().replace("127.0.0.1", "LocalHost")];
    for outcome in run_with(&sandbox, &args, urls.map(|url| ("web_fetch", json!({ "url": url })))) {
        outcome.fails("out of reach");
    }
    assert!(site.requests().is_empty());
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
