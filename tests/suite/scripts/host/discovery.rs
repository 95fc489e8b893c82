use std::os::unix::fs::symlink;

use super::*;
use crate::support::{assert_has, assert_lacks};

/// Lua that adds its name to the user's text, so that the text shows which scripts ran and in what order.
fn signing(name: &str) -> String {
    format!("pi.on('input', function(event) return {{ text = event.text .. ' {name}' }} end)")
}

fn signatures(sandbox: &Sandbox, args: &[&str]) -> String {
    sandbox.run(&[args, &["-p", "ran:"]].concat()).ok();
    sandbox.model.last().last("user")
}

fn everywhere() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.put_agent("init.lua", signing("init"));
    sandbox.put_agent("extensions/a.lua", format!("pi.sleep(30) {}", signing("slow")));
    sandbox.put_agent("extensions/b/init.lua", signing("folder"));
    sandbox.put_agent("extensions/b/part.lua", signing("never"));
    sandbox.put_agent("extensions/c.rhai", r#"pi::on("input", |event| #{ text: event.text + " rhai" });"#);
    sandbox.put(".pi/extensions/a.lua", signing("project"));
    sandbox.put("named.lua", signing("flag"));
    sandbox
}

#[test]
fn scripts_run_in_the_order_user_project_command_line_however_long_each_takes_to_load() {
    let ran = signatures(&everywhere(), &["--approve", "-e", "named.lua"]);
    assert_eq!(ran, "ran: init slow folder rhai project flag");
}

#[test]
fn no_extensions_leaves_the_named_scripts_and_the_layout() {
    let sandbox = everywhere();
    assert_eq!(signatures(&sandbox, &["--approve", "--no-extensions", "-e", "named.lua"]), "ran: flag");
    assert_has(sandbox.model.last().system(), "Working folder");
}

#[test]
fn nothing_of_an_untrusted_project_runs() {
    let sandbox = everywhere();
    sandbox.put(".pi/init.lua", "io.open('harm', 'w')");
    sandbox.put(".pi/lua/shared.lua", "io.open('harm', 'w')");
    sandbox.put("shared.lua", "io.open('harm', 'w')");
    sandbox.put_agent("extensions/d.lua", "assert(not pcall(require, 'shared'))");
    assert_eq!(signatures(&sandbox, &[]), "ran: init slow folder rhai");
    assert_eq!(signatures(&sandbox, &["--no-approve"]), "ran: init slow folder rhai");
    assert!(!sandbox.project.join("harm").exists());
}

#[test]
fn a_project_folder_that_appears_runs_only_while_it_is_trusted() {
    let sandbox = Sandbox::new();
    sandbox.put_agent("extensions/beat.lua", marked("beat", "1"));
    let mut rpc = sandbox.rpc(&[]);
    sandbox.put(".pi/extensions/p.lua", marked("p", "on"));
    sandbox.put_agent("extensions/beat.lua", marked("beat", "2"));
    wait_mark(&mut rpc, "beat", "2");
    assert_eq!(mark_of(&mut rpc, "p"), None);
    let decide = |trusted: bool| json!({ sandbox.project.to_str().unwrap(): trusted }).to_string();
    sandbox.put_agent("trust.json", decide(true));
    wait_mark(&mut rpc, "p", "on");
    sandbox.put_agent("trust.json", decide(false));
    wait_gone(&mut rpc, "p");
}

#[test]
fn a_script_that_is_reached_twice_runs_once() {
    let sandbox = Sandbox::new();
    let real = sandbox.put_agent("extensions/a.lua", signing("once"));
    symlink(real, sandbox.project.join("link.lua")).unwrap();
    assert_eq!(signatures(&sandbox, &["-e", "link.lua"]), "ran: once");
}

#[test]
fn the_users_script_takes_the_place_of_the_bundled_one() {
    let sandbox = Sandbox::new();
    let layout = "pi.on('assemble', function() return { { id = 'only', text = 'Mine.' } } end)";
    sandbox.put_agent("extensions/context.lua", layout);
    sandbox.run(&["-p", "hi"]).ok();
    assert_eq!(sandbox.model.last().system(), "Mine.");
}

#[test]
fn require_looks_beside_the_script_then_in_the_nearest_layer() {
    let sandbox = Sandbox::new();
    for (path, name) in
        [("extensions/s/a.lua", "beside"), ("lua/a.lua", "no"), ("lua/b.lua", "no"), ("lua/c/d/init.lua", "user")]
    {
        sandbox.put_agent(path, format!("return '{name}'"));
    }
    sandbox.put(".pi/lua/b.lua", "return 'project'");
    sandbox.put_agent("extensions/s/init.lua", signing("' .. require 'a' .. require 'b' .. require 'c.d' .. '"));
    assert_eq!(signatures(&sandbox, &["--approve"]), "ran: besideprojectuser");
}

#[test]
fn a_script_that_cannot_load_ends_each_mode_without_a_terminal_with_its_file_and_line() {
    let sandbox = Sandbox::new();
    let path = sandbox.put_agent(&format!("extensions/{}.lua", "long".repeat(30)), "local fine\nlocal = 1\n");
    for args in [&["-p", "hi"][..], &["--mode", "json", "hi"], &["--mode", "rpc"]] {
        assert_has(sandbox.run(args).exits(1).stderr, &format!("{}:2:", path.display()));
    }
    assert!(sandbox.model.requests().is_empty());
}

#[test]
fn a_named_script_that_is_missing_is_a_failure() {
    let sandbox = Sandbox::new();
    sandbox.run(&["-e", "guard.lua", "-p", "hi"]).fails("guard.lua");
    sandbox.run(&["-e", "builtin:compacton", "-p", "hi"]).fails("did you mean \"compaction\"");
    assert!(sandbox.model.requests().is_empty());
}

#[test]
fn pis_own_extensions_are_passed_over_with_one_notice() {
    let sandbox = Sandbox::new();
    sandbox.put_agent("extensions/a.ts", "export default () => {}");
    sandbox.put_agent("extensions/b/index.js", "export default () => {}");
    sandbox.settings(json!({"extensions": ["gone.ts"]}));
    let run = sandbox.run(&["-p", "hi"]).ok();
    assert_eq!(run.stderr.matches("an extension for Pi").count(), 1, "{}", run.stderr);
    assert_has(&run.stderr, "a.ts");
    assert_lacks(&run.stdout, "a.ts");
}

#[test]
fn scripts_load_as_editors_save_them() {
    let sandbox = Sandbox::new();
    let rhai = r#"pi::on("input", |event| #{ text: event.text + " é" });"#;
    for (file, code) in [("s.lua", signing("é")), ("s.rhai", rhai.into())] {
        let text = format!("#!/usr/bin/env pi\r\n{code}\r\n");
        let utf16 = "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
        for bytes in [format!("\u{feff}{text}").into_bytes(), text.clone().into_bytes(), utf16] {
            sandbox.put(file, bytes);
            assert_eq!(signatures(&sandbox, &["-e", file]), "ran: é");
        }
        sandbox.put(file, b"\n\xe9");
        sandbox.run(&["-e", file, "-p", "hi"]).fails(&format!("{file}:2: this is not UTF-8"));
    }
}
