use std::{fs, io::Write, os::unix::fs::symlink};

use super::*;
use crate::support::{Gate, assert_has, is_running, until_some};

#[test]
fn a_script_is_live_when_created_saved_or_renamed_and_gone_when_deleted() {
    let sandbox = Sandbox::new();
    let mut rpc = sandbox.rpc(&[]);
    let path = sandbox.put_agent("extensions/a.lua", marked("a", "created"));
    wait_mark(&mut rpc, "a", "created");
    sandbox.put(&path, marked("a", "saved"));
    wait_mark(&mut rpc, "a", "saved");
    fs::rename(sandbox.put_agent("extensions/.a.tmp", marked("a", "swapped")), &path).unwrap();
    wait_mark(&mut rpc, "a", "swapped");
    let renamed = path.with_file_name("b.lua");
    fs::rename(&path, &renamed).unwrap();
    until("the new owner", || rpc.get("get_commands").to_string().contains("b.lua"));
    fs::remove_file(renamed).unwrap();
    wait_gone(&mut rpc, "a");
    assert!(rpc.all("extension_error").is_empty());
}

#[test]
fn a_script_reloads_with_the_modules_that_it_required() {
    let sandbox = Sandbox::new();
    sandbox.put_agent("lua/word.lua", "return 'one'");
    sandbox.put_agent("lua/word.rhai", r#"export const WORD = "one";"#);
    sandbox.put_agent(
        "extensions/a/init.lua",
        "pi.register_command('a', { description = require('word'), handler = print })",
    );
    let rhai = r#"import "word" as word; pi::register_command("r", #{ description: word::WORD, handler: || () });"#;
    sandbox.put_agent("extensions/r.rhai", rhai);
    let mut rpc = sandbox.rpc(&[]);
    sandbox.put_agent("lua/word.lua", "return 'two'");
    wait_mark(&mut rpc, "a", "two");
    sandbox.put_agent("extensions/a/word.lua", "return 'nearer'");
    wait_mark(&mut rpc, "a", "nearer");
    sandbox.put_agent("lua/word.rhai", r#"export const WORD = "two";"#);
    wait_mark(&mut rpc, "r", "two");
}

#[test]
fn a_script_loads_once_its_missing_module_is_written() {
    let sandbox = Sandbox::new();
    let mut rpc = sandbox.rpc(&[]);
    sandbox.put_agent("extensions/a.lua", format!("require('later') {}", marked("a", "whole")));
    assert_has(error(&mut rpc), "a.lua:1: module \"later\" was not found");
    sandbox.put_agent("lua/later.lua", "");
    wait_mark(&mut rpc, "a", "whole");
}

#[test]
fn saves_are_seen_through_links_and_so_is_a_link_that_moves() {
    let sandbox = Sandbox::new();
    let real = sandbox.put("dotfiles/1/a.lua", marked("a", "first"));
    sandbox.put("dotfiles/2/a.lua", "require('beside')");
    sandbox.put("dotfiles/2/beside.lua", marked("a", "other"));
    let current = sandbox.project.join("dotfiles/current");
    symlink("1", &current).unwrap();
    fs::create_dir(sandbox.agent.join("extensions")).unwrap();
    symlink(current.join("a.lua"), sandbox.agent.join("extensions/a.lua")).unwrap();
    let mut rpc = sandbox.rpc(&[]);
    sandbox.put(real, marked("a", "edited"));
    wait_mark(&mut rpc, "a", "edited");
    symlink("2", current.with_file_name("next")).unwrap();
    fs::rename(current.with_file_name("next"), &current).unwrap();
    wait_mark(&mut rpc, "a", "other");
}

#[test]
fn a_named_script_that_is_deleted_is_unloaded_and_can_come_back() {
    let sandbox = Sandbox::new();
    let path = sandbox.put("a.lua", marked("a", "first"));
    let mut rpc = sandbox.rpc(&["-e", "a.lua"]);
    fs::remove_file(&path).unwrap();
    wait_gone(&mut rpc, "a");
    sandbox.put(&path, marked("a", "back"));
    wait_mark(&mut rpc, "a", "back");
}

#[test]
fn only_the_saved_script_reloads_and_it_hears_of_it_and_keeps_its_state() {
    let sandbox = Sandbox::new();
    let script = |version: &str| {
        format!(
            "local function note(text) pi.state.set('all', pi.state.get('all', '') .. text .. ' ') end
             pi.on('session_start', function(event) note('{version}+' .. event.reason) pi.ui.notify(pi.state.get('all')) end)
             pi.on('session_shutdown', function(event) note('{version}-' .. event.reason) end)"
        )
    };
    sandbox.put_agent("extensions/a.lua", script("old"));
    sandbox.put_agent("extensions/b.lua", "pi.fs.append('loads', 'x')");
    let mut rpc = sandbox.rpc(&[]);
    assert_eq!(notice(&mut rpc), "old+startup ");
    sandbox.put_agent("extensions/a.lua", script("new"));
    assert_eq!(notice(&mut rpc), "old+startup old-reload new+reload ");
    assert_eq!(sandbox.read("loads"), "x");
}

#[test]
fn a_guard_saved_with_an_error_still_guards_and_nothing_of_the_bad_version_shows() {
    let sandbox = Sandbox::new();
    let path = sandbox.put_agent("extensions/g.lua", GUARD);
    let mut rpc = sandbox.rpc(&[]);
    sandbox.put(&path, "\nif then");
    assert_has(error(&mut rpc), "g.lua:2:");
    sandbox.put(&path, format!("{}pi.ui.set_status('s', 'half')\nerror('late')", marked("half", "")));
    assert_has(error(&mut rpc), "g.lua:3: late");
    assert_has(try_bash(&sandbox, &mut rpc), "guarded");
    assert_eq!(mark_of(&mut rpc, "half"), None);
    assert!(rpc.all("extension_ui_request").is_empty());
}

#[test]
fn a_half_written_file_never_drops_a_guard() {
    let sandbox = Sandbox::new();
    let path = sandbox.put_agent("extensions/g.lua", GUARD);
    let mut rpc = sandbox.rpc(&[]);
    // The first half is valid, and writes the second as soon as it has run.
    let whole = format!("{}{GUARD}", marked("g", "whole"));
    let half =
        format!("pi.on('session_start', function() pi.ui.notify('unguarded') end) pi.fs.write({path:?}, {whole:?})");
    sandbox.put(&path, half);
    wait_mark(&mut rpc, "g", "whole");

    let mut open = fs::File::create(&path).unwrap();
    assert_has(try_bash(&sandbox, &mut rpc), "guarded");
    write!(open, "{}", marked("g", "meant")).unwrap();
    drop(open);
    wait_mark(&mut rpc, "g", "meant");
    assert_has(try_bash(&sandbox, &mut rpc), "it ran");
    assert!(rpc.all("extension_ui_request").is_empty());
}

#[test]
fn a_file_caught_empty_by_anothers_save_does_not_become_the_last_good_version() {
    let sandbox = Sandbox::new();
    let path = sandbox.put_agent("extensions/a.lua", marked("a", "good"));
    let mut rpc = sandbox.rpc(&[]);
    let _truncated = fs::File::create(&path).unwrap();
    sandbox.put_agent("extensions/b.lua", format!("pi.sleep(20) pi.fs.write({path:?}, 'broken(')"));
    assert_has(error(&mut rpc), "a.lua:1:");
    assert_eq!(mark_of(&mut rpc, "a").as_deref(), Some("good"));
}

#[test]
fn a_bundled_script_runs_until_the_users_copy_of_it_loads() {
    let sandbox = Sandbox::new();
    let mut rpc = sandbox.rpc(&[]);
    let system = |rpc: &mut Rpc| {
        rpc.prompt("hi");
        sandbox.model.last().system()
    };
    let path = sandbox.put_agent("extensions/context.lua", "broken(");
    error(&mut rpc);
    assert_has(system(&mut rpc), "You are pi");
    sandbox.put(&path, "pi.on('assemble', function() return { { id = 'only', text = 'Mine.' } } end)");
    until("the user's layout", || system(&mut rpc) == "Mine.");
    fs::remove_file(path).unwrap();
    until("the bundled layout", || system(&mut rpc).contains("You are pi"));
}

#[test]
fn a_reload_ends_the_old_versions_timers_processes_and_widgets() {
    let sandbox = Sandbox::new();
    let old = "pi.ui.set_widget('w', 'old')
        pi.every(1, function() pi.state.set('ticked', true) end)
        pi.ui.notify(tostring(pi.start('sleep', { '600' }).pid))";
    let new = "pi.register_command('quiet', function()
          pi.sleep(20) pi.state.set('ticked', false) pi.sleep(50) pi.ui.notify(tostring(pi.state.get('ticked')))
        end)";
    let path = sandbox.put_agent("extensions/a.lua", old);
    let mut rpc = sandbox.rpc(&[]);
    let pid = notice(&mut rpc);
    assert_eq!(rpc.expect_ui("setWidget")["widgetLines"], json!(["old"]));
    assert!(is_running(&pid));
    sandbox.put(path, new);
    assert_eq!(rpc.expect_ui("setWidget")["widgetLines"], Value::Null);
    until("the process to end", || !is_running(&pid));
    wait_mark(&mut rpc, "quiet", "");
    rpc.prompt("/quiet");
    assert_eq!(notice(&mut rpc), "false");
}

#[test]
fn a_call_in_flight_finishes_on_the_old_version_and_the_next_gets_the_new() {
    let sandbox = Sandbox::new();
    let tool = |version: &str| {
        let execute = format!("function() return '{version} ' .. pi.ui.input('?') end");
        format!("{}pi.register_tool {{ name = 't', execute = {execute} }}", marked("a", version))
    };
    let path = sandbox.put_agent("extensions/a.lua", tool("old"));
    let mut rpc = sandbox.rpc(&[]);
    let gate = Gate::default();
    sandbox.model.script([call("t", json!({})), call("t", json!({})).held(&gate), say("done")]);
    rpc.ask("prompt", json!({"message": "go"}));
    let first = rpc.expect_ui("input");
    sandbox.put(&path, tool("middle"));
    wait_mark(&mut rpc, "a", "middle");
    rpc.answer(&first, json!({"value": "1"}));
    // This save falls within the model's reply.
    sandbox.model.request(1);
    sandbox.put(&path, tool("new"));
    wait_mark(&mut rpc, "a", "new");
    gate.open();
    let second = rpc.expect_ui("input");
    rpc.answer(&second, json!({"value": "2"}));
    rpc.expect("agent_settled");
    assert_eq!(sandbox.model.last().texts("tool"), ["old 1", "new 2"]);
}

#[test]
fn a_save_replaces_a_version_that_is_still_loading() {
    let sandbox = Sandbox::new();
    let mut rpc = sandbox.rpc(&[]);
    for never in ["pi.sleep(1e6)", "while true do end"] {
        sandbox.put_agent("extensions/a.lua", format!("pi.ui.notify('began') {never}"));
        notice(&mut rpc);
        sandbox.put_agent("extensions/a.lua", marked("a", never));
        wait_mark(&mut rpc, "a", never);
    }
}

#[test]
fn the_extensions_setting_loads_and_unloads_when_it_is_saved() {
    let sandbox = Sandbox::new();
    let path = sandbox.put("elsewhere/a.lua", marked("a", "on"));
    let mut rpc = sandbox.rpc(&[]);
    sandbox.settings(json!({"extensions": [path]}));
    wait_mark(&mut rpc, "a", "on");
    sandbox.settings(json!({"extensions": []}));
    wait_gone(&mut rpc, "a");
}

#[cfg(target_os = "linux")]
#[test]
fn many_reloads_leave_no_threads_or_descriptors_behind() {
    let sandbox = Sandbox::new();
    let save = |round: usize| {
        let lua = "local file, timer = io.open('/dev/null'), pi.every(1000, print)
            pi.on('a:b', function() return file, timer end) pi.register_tool { name = 't', execute = print }";
        sandbox.put_agent("extensions/a.lua", format!("{}{lua}", marked("a", &round.to_string())));
        sandbox.put_agent("extensions/broken.lua", format!("{lua} error({round})").replace("error(0)", ""));
        let rhai = format!(
            r#"pi::every(1000, || ()); pi::register_command("r", #{{ description: "{round}", handler: || () }});"#
        );
        sandbox.put_agent("extensions/r.rhai", rhai);
    };
    save(0);
    let mut rpc = sandbox.rpc(&[]);
    let process = format!("/proc/{}", rpc.process.id());
    let list = |folder: &str| fs::read_dir(format!("{process}/{folder}")).unwrap().flatten().map(|it| it.path());
    let scripts = || {
        let names = list("task").filter_map(|task| fs::read_to_string(task.join("comm")).ok());
        names.filter(|name| name.starts_with("lua ") || name.starts_with("rhai ")).count()
    };
    let files = || list("fd").filter(|fd| fs::read_link(fd).is_ok_and(|to| to.ends_with("null"))).count();
    wait_mark(&mut rpc, "r", "0");
    // The layout, the summariser, and the two in Lua.
    let before = until_some("the scripts to rest", || (scripts() == 4).then(files));
    for round in 1..=40 {
        save(round);
        wait_mark(&mut rpc, "a", &round.to_string());
        wait_mark(&mut rpc, "r", &round.to_string());
    }
    until("the old versions to go", || scripts() == 4 && files() == before);
}
