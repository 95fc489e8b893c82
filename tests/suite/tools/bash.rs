use std::{
    fs::{self, File},
    os::unix::fs::PermissionsExt,
    time::SystemTime,
};

use rustix::process::Signal;

use super::*;

#[test]
fn output_comes_in_order_with_the_exit_status() {
    on_each_machine(|sandbox| {
        let [failed, silent, killed, raw] =
            run(sandbox, ["echo a; echo b >&2; echo c; exit 3", "cat", "kill -9 $$", r"printf 'é\377\0'"].map(bash));
        failed.fails("a\nb\nc\n\n[Exit status 3.]");
        assert_eq!(silent.ok(), "[No output.]");
        killed.fails("[Exit status 137.]");
        assert_eq!(raw.ok(), "é\u{FFFD}\0");
    });
}

#[test]
fn a_command_knows_who_runs_it_and_leads_a_session_of_its_own() {
    on_each_machine(|sandbox| {
        let [known] = run(sandbox, [bash("echo $AI_AGENT $PI_CODING_AGENT $PI_PROVIDER/$PI_MODEL $PWD")]);
        assert_eq!(known.ok(), format!("pi true mock/m {}\n", sandbox.project.display()));
    });
    if cfg!(target_os = "linux") {
        let [session] = run(&Sandbox::new(), [bash("set -- $(cat /proc/$$/stat); [ $6 = $$ ] && echo own")]);
        assert_eq!(session.ok(), "own\n");
    }
}

#[test]
fn the_shell_and_a_prefix_come_from_the_settings() {
    on_each_machine(|sandbox| {
        prepare(sandbox, r#"printf '#!/bin/sh\necho my shell; exec sh "$@"' >~/shell; chmod +x ~/shell"#);
        sandbox.settings(json!({ "shellPath": "~/shell", "shellCommandPrefix": "greeting=hello" }));
        assert_eq!(run(sandbox, [bash("echo $greeting")])[0].ok(), "my shell\nhello\n");
    });
}

#[test]
fn the_call_returns_when_the_shell_exits_and_the_job_goes_on() {
    on_each_machine(|sandbox| {
        let job = "(while [ ! -e stop ] && [ -d \"$PWD\" ]; do echo tick; sleep 0.01; done; seq 99999; touch ended) &";
        let [started, stopped] = run(sandbox, [job, "touch stop; until [ -e ended ]; do sleep 0.01; done"].map(bash));
        assert_has(started.ok(), "Something is still running");
        assert_eq!(stopped.ok(), "[No output.]");
    });
}

#[test]
fn a_command_that_never_ends_is_killed_with_all_that_it_started() {
    on_each_machine(|sandbox| {
        sandbox.settings(json!({ "bashTimeout": 1 }));
        let endless = "trap '' TERM; sleep 600 & echo $! >pid; echo so far; wait";
        let [default, own] = run(sandbox, [bash(endless), ("bash", json!({ "command": "sleep 600", "timeout": 0.1 }))]);
        default.fails("so far\n\n[Timed out after 1 seconds");
        own.fails("Timed out after 0.1 seconds");
        until("the job's end", || !is_running(&pid_in(sandbox, "pid")));
    });
}

#[test]
fn abort_ends_the_command_and_keeps_the_output_that_was_streamed() {
    on_each_machine(|sandbox| {
        // With job control, the job is in a group of its own, which only Linux lets us find.
        let control = if cfg!(target_os = "linux") { "set -m;" } else { "" };
        sandbox.model.script([calls([bash(&format!("{control} sleep 600 & echo $! >pid; echo so far; wait"))])]);
        let mut rpc = sandbox.rpc(&[]);
        rpc.ask("prompt", json!({ "message": "go" }));
        assert_eq!(rpc.expect("tool_execution_update")["partialResult"]["content"][0]["text"], "so far\n");
        rpc.get("abort");
        let result = rpc.expect("tool_execution_end")["result"]["content"][0]["text"].as_str().unwrap().to_owned();
        assert!(result.starts_with("so far\n") && result.ends_with("[Aborted.]"), "{result}");
        until("the job's end", || !is_running(&pid_in(sandbox, "pid")));
    });
}

#[test]
fn a_signal_to_the_agent_ends_the_command() {
    for signal in [Signal::TERM, Signal::HUP, Signal::INT] {
        let sandbox = Sandbox::new();
        sandbox.model.script([calls([bash("trap '' TERM; sleep 600 & echo $! >pid; wait")])]);
        let mut agent = sandbox.spawn(&["-p", "go"]);
        let pid = pid_in(&sandbox, "pid");
        agent.signal(signal);
        assert!(!agent.wait().status.success());
        until("the job's end", || !is_running(&pid));
    }
}

#[test]
fn long_output_gives_its_tail_and_a_private_copy() {
    on_each_machine(|sandbox| {
        let stale = sandbox.put(sandbox.root.join("pi-output-stale.log"), "old");
        File::open(&stale).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        let [lines, bytes, line] =
            run(sandbox, ["seq 3000", "seq 99999", "yes é | tr -d '\n' | head -c 99998"].map(bash));
        for (outcome, last) in [(lines, 3000), (bytes, 99999)] {
            let path = outcome.result["details"]["fullOutputPath"].as_str().unwrap();
            let note = format!("\n[The last 2000 lines of {last}. All of the output is in {path}]");
            assert_eq!(outcome.ok(), numbered(last - 1999..=last) + note.as_str());
            assert!(sandbox.read(path) == numbered(1..=last));
            assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o600);
        }
        assert!(line.ok().starts_with(&("é".repeat(25_600) + "\n\n[The last 51200 bytes of 99998.")));
        assert!(!stale.exists());
    });
}

#[test]
fn a_flood_is_saved_only_in_part_and_the_note_says_so() {
    let sandbox = Sandbox::new();
    let [flood] = run(&sandbox, [bash("yes 0123456789 | head -c 44000000; echo finished")]);
    assert_has(flood.ok(), "finished\n\n[The last 2000 lines of 4000001. Only the first 16 MB are saved");
    assert_eq!(fs::metadata(flood.result["details"]["fullOutputPath"].as_str().unwrap()).unwrap().len(), 16 << 20);
}

#[test]
fn without_a_temporary_folder_the_tail_still_comes() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("TMPDIR", sandbox.root.join("missing"));
    let [outcome] = run(&sandbox, [bash("seq 99999")]);
    assert_has(outcome.ok(), "99999\n\n[The last 2000 lines of 99999. The rest could not be saved: ");
    assert!(outcome.result["details"]["fullOutputError"].is_string());
}
