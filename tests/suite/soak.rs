//! Long abuse. The tests do a little of each; `SOAK=100 cargo test --release soak -- --nocapture` does a hundred times
//! as much.

use std::{thread, time::Duration};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Process, Reply, Rpc, Sandbox, call, say, until};

fn times(count: usize) -> usize {
    count * std::env::var("SOAK").map_or(1, |factor| factor.parse().unwrap())
}

#[test]
fn a_kill_at_any_moment_loses_no_finished_message() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..times(1) {
        let s = Sandbox::new();
        s.put("a.txt", "text\n".repeat(500));
        s.model.otherwise(Reply::with(|_| call("read", json!({"path": "a.txt"}))));
        let mut finished = Vec::new();
        for _ in 0..10 {
            let mut process = s.spawn(&["-c", "--mode", "json", "go"]);
            until("the run to begin", || process.stdout().contains("agent_start"));
            thread::sleep(Duration::from_micros(random.u64(..20_000)));
            process.signal(Signal::KILL);
            let stdout = process.wait().stdout;
            let records = stdout.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            finished.extend(records.filter(|it| it["type"] == "message_end").map(|it| it["message"].clone()));
        }
        let kept = s.rpc(&["-c"]).get("get_messages")["messages"].take();
        let mut kept = kept.as_array().unwrap().iter();
        for message in &finished {
            assert!(kept.any(|other| other == message), "lost: {message}");
        }
        s.model.otherwise(say("done"));
        assert_eq!(s.run(&["-c", "-p", "go on"]).ok().stdout, "done\n");
    }
}

/// Threads, descriptors, child processes and resident kilobytes.
#[cfg(target_os = "linux")]
fn holdings(process: &Process) -> [usize; 4] {
    use std::fs::{read_dir, read_to_string};
    let folder = format!("/proc/{}", process.id());
    let tasks = || read_dir(format!("{folder}/task")).unwrap().flatten();
    let children = tasks().filter_map(|task| read_to_string(task.path().join("children")).ok()).collect::<String>();
    let status = read_to_string(format!("{folder}/status")).unwrap();
    let resident = status.split_once("RssAnon:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap();
    [tasks().count(), read_dir(format!("{folder}/fd")).unwrap().count(), children.split_whitespace().count(), resident]
}

/// Does `step` a tenth of `count` times to warm up, then `count` times, and sees that the agent holds no more than it did.
#[cfg(target_os = "linux")]
fn leaks_nothing(rpc: &mut Rpc, count: usize, mut step: impl FnMut(&mut Rpc, usize)) {
    let mut steps = |rpc: &mut Rpc, numbers: std::ops::Range<usize>| {
        for number in numbers {
            step(rpc, number);
            rpc.forget();
        }
    };
    steps(rpc, 0..count / 10);
    let before = holdings(&rpc.process);
    steps(rpc, count / 10..count / 10 + count);
    // Pools of threads and the allocator keep a little in hand.
    let slack = [4, 4, 0, 4096];
    until(&format!("holdings like {before:?}; they were {:?}", holdings(&rpc.process)), || {
        holdings(&rpc.process).into_iter().zip(before).zip(slack).all(|((now, before), slack)| now <= before + slack)
    });
    println!("{count} steps: {before:?} before, {:?} after", holdings(&rpc.process));
}

#[cfg(target_os = "linux")]
#[test]
fn reloads_leak_nothing() {
    let s = Sandbox::new();
    let script =
        "pi.register_command('vN', function() end) pi.every(1000, function() end) pi.start('sleep', { '600' })";
    s.put_agent("extensions/a.lua", "");
    leaks_nothing(&mut s.rpc(&[]), times(100), |rpc, number| {
        let name = format!("v{number}");
        s.put_agent("extensions/a.lua", script.replace("vN", &name));
        until("the reload", || rpc.get("get_commands")["commands"][0]["name"] == name);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn turns_leak_nothing() {
    let s = Sandbox::new();
    s.put_agent("extensions/a.lua", "pi.on('tool_call', function(event) assert(event.input.command) end)");
    leaks_nothing(&mut s.rpc(&[]), times(50), |rpc, number| {
        // A conversation rightly takes memory, so each is short.
        if number % 10 == 0 {
            rpc.get("new_session");
        }
        s.model.script([call("bash", json!({"command": "seq 500"}))]);
        rpc.prompt("go");
    });
}

#[test]
fn many_agents_share_one_home() {
    let s = Sandbox::new();
    s.put_agent("extensions/a.lua", "pi.on('input', function(event) pi.store.set(event.text, true) end)");
    let prompts: Vec<_> = (0..times(10).min(50)).map(|number| format!("prompt-{number}-")).collect();
    let mut agents: Vec<_> = prompts.iter().map(|prompt| s.spawn(&["-p", prompt])).collect();
    agents.iter_mut().for_each(|agent| assert_eq!(agent.wait().ok().stderr, ""));
    let files: Vec<_> = s.sessions().iter().map(|path| s.read(path)).collect();
    for prompt in &prompts {
        assert_eq!(files.iter().filter(|file| file.contains(prompt) && file.contains("done")).count(), 1, "{prompt}");
    }
    s.put_agent("extensions/a.lua", "pi.on('input', function(e) return { text = tostring(pi.store.get(e.text)) } end)");
    s.run(&["-p"].into_iter().chain(prompts.iter().map(String::as_str)).collect::<Vec<_>>()).ok();
    assert_eq!(s.model.last().texts("user"), vec!["true"; prompts.len()]);
}
