use std::{
    fs::File,
    io::{BufRead, BufReader},
};

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{ENDLESS, endless_call, endless_child};
use crate::support::{Process, Sandbox, assert_has, is_running, say, until};

#[test]
fn a_signal_ends_the_commands_process_group_and_leaves_a_whole_session() {
    for (signal, status) in [(Signal::INT, 130), (Signal::TERM, 143), (Signal::HUP, 129)] {
        for mode in ["text", "json", "rpc"] {
            let sandbox = Sandbox::new();
            sandbox.model.script([endless_call()]);
            let mut process = Process::spawn(&mut sandbox.command(&["--mode", mode]));
            process.write("{\"type\":\"prompt\",\"message\":\"hi\"}\n");
            if mode != "rpc" {
                process.close_stdin();
            }
            let child = endless_child(&sandbox);
            process.signal(signal);
            let run = process.wait().exits(status);
            until("the child to end", || !is_running(&child));
            assert_has(sandbox.read(&sandbox.sessions()[0]), "\"toolResult\"");
            assert!(mode == "text" || run.records().last() == Some(&json!({"type": "agent_settled", "aborted": true})));
        }
    }
}

#[test]
fn a_signal_wins_over_a_script_that_spins_and_scripts_hear_of_the_end() {
    let sandbox = Sandbox::new();
    sandbox.put_agent(
        "extensions/a.lua",
        r#"pi.on("agent_start", function() pi.fs.write("began", "") while true do end end)"#,
    );
    sandbox.put_agent("extensions/b.lua", r#"pi.on("session_shutdown", function() pi.fs.write("ended", "yes") end)"#);
    let mut process = sandbox.spawn(&["-p", "hi"]);
    until("the script to spin", || sandbox.project.join("began").exists());
    process.signal(Signal::TERM);
    process.wait().exits(143);
    assert_eq!(sandbox.read("ended"), "yes");
}

#[test]
fn the_end_of_stdin_aborts_the_run_and_the_users_command_but_answers_what_was_asked() {
    let sandbox = Sandbox::new();
    sandbox.model.script([endless_call()]);
    let mut rpc = sandbox.rpc(&[]);
    rpc.ask("prompt", json!({"message": "hi"}));
    let child = endless_child(&sandbox);
    rpc.process.finish().ok();
    until("the child to end", || !is_running(&child));

    let commands = format!("{}\n{}", json!({"type": "bash", "command": ENDLESS}), json!({"type": "get_state"}));
    let mut records = sandbox.run_with_input(&["--mode", "rpc"], commands).ok().records();
    records.retain(|record| record["type"] == "response");
    assert_eq!((&records[0]["command"], &records[1]["data"]["cancelled"]), (&json!("get_state"), &json!(true)));
}

#[test]
fn a_closed_stdout_ends_the_run_quietly_and_a_full_one_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.model.otherwise(say("ok"));
    for args in [&["--mode", "json", "hi"][..], &["-p", "hi"], &["config"], &["--help"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = Process::spawn(sandbox.command(args).stdout(writer)).finish().exits(141);
        assert_eq!(run.stderr, "");
    }
    if let Ok(full) = File::options().write(true).open("/dev/full") {
        Process::spawn(sandbox.command(&["-p", "hi"]).stdout(full)).finish().exits(1).fails("cannot write to stdout");
    }
}

/// 18 MB in lines of 100 bytes, with a file for each third that has been taken.
const FLOOD: &str = "for part in 1 2 3; do yes $(printf %099d 0) | head -c 6000000; touch part$part; done";

/// Starts [`FLOOD`] with nobody reading, and waits until another agent, whose output is read, has run all of it.
fn stalled(sandbox: &Sandbox) -> (Process, std::process::ChildStdout) {
    let (mut process, stdout) = Process::streaming(&mut sandbox.command(&["--mode", "rpc"]));
    let command = format!("echo $$ > pid.new; mv pid.new pid; {FLOOD}");
    process.write(format!("{}\n", json!({"type": "bash", "command": command, "id": "flood"})));
    endless_child(sandbox);
    let quicker = json!({"type": "bash", "command": FLOOD.replace("touch part", "echo ")});
    assert_has(sandbox.rpc(&[]).request("bash", quicker).to_string(), "\"exitCode\":0");
    (process, stdout.unwrap())
}

#[test]
fn a_reader_who_stalls_holds_the_command_up_and_loses_nothing() {
    let sandbox = Sandbox::new();
    let (_process, stdout) = stalled(&sandbox);
    assert!(!sandbox.project.join("part2").exists());
    let records = BufReader::new(stdout).lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let updates = records.take_while(|record| record["type"] != "response");
    assert_eq!(updates.map(|update| update["delta"].as_str().unwrap().len()).sum::<usize>(), 18_000_000);
}

#[test]
fn a_signal_wins_over_a_reader_who_stalls() {
    let sandbox = Sandbox::new();
    let (mut process, _stdout) = stalled(&sandbox);
    process.signal(Signal::TERM);
    process.wait().exits(143);
    until("the command to end", || !is_running(&endless_child(&sandbox)));
}
