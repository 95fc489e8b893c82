//! The script `ssh`, against a real sshd on loopback.

use std::{
    net::TcpListener,
    path::Path,
    process::{Command, Stdio},
};

use serde_json::json;

use super::skip;
use crate::{support::*, tools::*};

const SSHD: &str = "/usr/sbin/sshd";
const ON: &[&str] = &["-e", "builtin:ssh", "--ssh", "box:my app"];

/// Runs `test` with the host `box`, whose home is `../remote` and holds the folder `my app`.
fn with_a_host(test: impl Fn(&Sandbox, &Process)) {
    if !Path::new(SSHD).exists() || Command::new("ssh").arg("-V").output().is_err() {
        return skip("ssh or sshd is missing");
    }
    let sandbox = Sandbox::new();
    prepare(
        &sandbox,
        "cd ..; mkdir -p 'remote/my app'; for key in host user; do ssh-keygen -qt ed25519 -N '' -f $key; done",
    );
    let root = sandbox.root.display();
    // Another test may take the port first.
    for _ in 0..5 {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let server = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {root}/host\nAuthorizedKeysFile {root}/user.pub\nPidFile none\n\
             StrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nPermitUserRC no\n\
             SetEnv HOME={root}/remote\n"
        );
        let client = format!(
            "HostName 127.0.0.1\nPort {port}\nIdentityFile {root}/user\nIdentitiesOnly yes\n\
             UserKnownHostsFile {root}/known\nStrictHostKeyChecking accept-new\nLogLevel ERROR\n"
        );
        sandbox.settings(json!({ "scripts": { "ssh": { "args": ["-F", sandbox.put("../ssh_config", client)] } } }));
        let mut command = Command::new(SSHD);
        command.args(["-D", "-e", "-f"]).arg(sandbox.put("../sshd_config", server)).stderr(Stdio::piped());
        let sshd = Process::spawn(&mut command);
        let said = until_some("sshd to start", || Some(sshd.stderr()).filter(|said| said.ends_with('\n')));
        if said.contains("Server listening") {
            return test(&sandbox, &sshd);
        } else if !said.contains("Bind to port") {
            return skip(&format!("sshd cannot run here: {said}"));
        }
    }
    panic!("no port stayed free");
}

#[test]
fn all_seven_tools_work_there_over_one_connection() {
    with_a_host(|sandbox, sshd| {
        sandbox.put("../remote/my app/e/a.txt", "x\n");
        let (name, text) = ("d/it's 100%! $x", "one \\n é\n");
        let [listed, found, matched, _, _, seen, ran] = run_with(
            sandbox,
            ON,
            [
                ("ls", json!({ "path": "~" })),
                ("find", json!({ "pattern": "*.txt" })),
                ("grep", json!({ "pattern": "x" })),
                write(name, text),
                edit(name, "one", "two"),
                read(name),
                bash("echo \"${SSH_CONNECTION%% *}\" '\\!'; ls d; ps -o ppid= -p $PPID >~/server; exit 3"),
            ],
        );
        assert_eq!([listed.ok(), matched.ok(), seen.ok()], ["my app/", "e/a.txt:1: x", "two \\n é\n"]);
        assert_eq!(found.ok(), "e/a.txt");
        ran.fails("127.0.0.1 \\!\nit's 100%! $x\n\n[Exit status 3.]");
        assert_eq!(sandbox.read(format!("../remote/my app/{name}")), "two \\n é\n");
        assert_eq!(sandbox.project.read_dir().unwrap().count(), 0);
        assert_has(sandbox.model.last().system(), "remote host box.");
        assert_has(sandbox.model.last().system(), "Working folder: ~/my app");
        until("the connection to close", || !is_running(&sandbox.read("../remote/server")));
        assert_eq!(sshd.stderr().matches("Accepted publickey").count(), 1);
    });
}

#[test]
fn abort_ends_the_command_there_and_the_connection_goes_on() {
    with_a_host(|sandbox, _| {
        sandbox.model.script([calls([bash("sleep 600 & echo $! >pid; wait")])]);
        let mut rpc = sandbox.rpc(ON);
        rpc.ask("prompt", json!({ "message": "go" }));
        let pid = pid_in(sandbox, "../remote/my app/pid");
        rpc.get("abort");
        until("the job's end", || !is_running(&pid));
        assert_eq!(rpc.ask("bash", json!({ "command": "ls" }))["output"], "pid\n");
    });
}

#[test]
fn a_lost_connection_is_reported_and_made_again() {
    with_a_host(|sandbox, _| {
        // The shell's grandparent is our sshd's process for this connection.
        let hang_up = r#"[ "$SSH_CONNECTION" ] && kill $(ps -o ppid= -p $PPID) && sleep 600"#;
        let [cut, again] = run_with(sandbox, ON, [hang_up, "echo back"].map(bash));
        cut.fails("did not run to its end");
        assert_eq!(again.ok(), "back\n");
    });
}

#[test]
fn when_the_host_refuses_nothing_runs_here_instead() {
    with_a_host(|sandbox, _| {
        sandbox.put("../user.pub", "");
        for outcome in run_with(sandbox, ON, [bash("touch a"), write("a", "")]) {
            outcome.fails("cannot connect to box: ");
            outcome.fails("Permission denied");
        }
        assert!(!sandbox.project.join("a").exists());
    });
}

#[test]
fn the_guards_judge_paths_there() {
    with_a_host(|sandbox, _| {
        let args = [ON, &["-e", "builtin:permission-gate"]].concat();
        let inside = format!("{}/remote/my app/b", sandbox.root.display());
        let outcomes =
            run_with(sandbox, &args, ["a", &inside, "../a", ".env", ".pi/init.lua"].map(|path| write(path, "")));
        assert_eq!(outcomes.map(|outcome| outcome.is_error), [false, true, true, true, true]);
    });
}

#[test]
fn without_the_flag_the_tools_stay_here() {
    let sandbox = Sandbox::new();
    run_with(&sandbox, &ON[..2], [write("a", "here")])[0].ok();
    assert_eq!(sandbox.read("a"), "here");
}
