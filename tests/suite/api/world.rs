//! Files, processes, HTTP, time and data.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::{command, finish, in_both, run, talk};
use crate::support::{Gate, Reply, assert_has, is_running, until};

#[test]
fn files_are_written_read_listed_and_removed() {
    run(r#"
        same({ read = pi.fs.read("none"), stat = pi.fs.stat("none"), list = pi.fs.list("none") }, '{"read":null,"stat":null,"list":[]}');
        pi.fs.write("d/a.md", "one é");
        pi.fs.append("d/a.md", "!");
        same({ pi.fs.read("d/a.md"), pi.fs.read("d/a.md", { tail = 3 }), pi.fs.read("d/a.md", { tail = 2 }) }, '["one é!","é!","!"]');
        same(pi.fs.stat("d/a.md"), '{"type":"file","size":7,"link":false,"links":1}');
        pi.fs.mkdir("d/e/f");
        pi.fs.append("d/e/b.md", "");
        same(pi.fs.list("d"), '[{"name":"a.md","type":"file","path":"…/project/d/a.md"},{"name":"e","type":"folder"}]');
        same({ pi.fs.find("**/*.md"), pi.fs.find("*.md", "d") }, '[["…/d/a.md","…/d/e/b.md"],["…/d/a.md"]]');
        pi.fs.rename("d/a.md", "g/c.md");
        fails(function() pi.fs.remove("d"); end, "not empty");
        fails(function() pi.fs.remove("", { recursive = true }); end, "path is empty");
        pi.fs.remove("d", { recursive = true });
        pi.fs.remove("d");
        same(pi.fs.find("**"), '["…/g/c.md"]');
        pi.exec("mkfifo", { "pipe" });
        fails(function() pi.fs.read("pipe"); end, "not a regular file");
        fails(function() pi.fs.write("g", "x"); end, "project/g: it is a folder");
        same(pi.fs.read("builtin:context"), '"-- The layout…"');
    "#);
}

#[test]
fn paths_are_resolved_as_the_tools_do_and_links_followed() {
    let case = command(
        r#"
        same({ pi.fs.resolve("@a/../b"), pi.fs.resolve("~/c"), pi.fs.resolve("d", "/e") }, '["…/project/b","…/home/c","/e/d"]');
        same({ pi.fs.realpath("dangling"), pi.fs.realpath("up/new/file") }, '["…/home/nowhere","…/home/new/file"]');
        fails(function() pi.fs.realpath("loop"); end, "form a loop");
        same(pi.fs.stat("up"), '{"type":"folder","link":true}');
        local paths = pi.paths();
        same(paths, '{"agent":"…/home/.pi/agent","script":"…/extensions/case.…","layers":["…/.pi/agent"],"repository":"…/project"}');
        same(paths.config, '["…/dotfiles/linked.lua","…/home/.local/share/pi-lua","…/home/.pi/agent","…/project/.pi"]');
        pi.fs.write("temp", pi.fs.temp_dir());
        same(pi.fs.stat(pi.fs.read("temp")).type, '"folder"');
    "#,
    );
    in_both(&case, |sandbox| {
        sandbox.put(".git/HEAD", "");
        for (link, target) in [("dangling", "up/nowhere"), ("up", "../home"), ("loop", "loop")] {
            symlink(target, sandbox.project.join(link)).unwrap();
        }
        symlink(sandbox.put("../dotfiles/linked.lua", ""), sandbox.agent.join("extensions/linked.lua")).unwrap();
        talk(sandbox, &["/run"]);
        assert!(!std::fs::exists(sandbox.read("temp")).unwrap(), "the temporary folder is left behind");
    });
}

#[test]
fn exec_runs_a_program_to_its_end() {
    run(r#"
        same(pi.exec("sh", { "-c", "cat; echo oops >&2; exit 3" }, { stdin = "in" }), '{"stdout":"in","stderr":"oops\\n","code":3,"killed":false}');
        same(pi.exec("sh", { "-c", "echo $PWD $A $LANG" }, { cwd = "~", env = { A = 1, LANG = false } }).stdout, '"…/home 1\\n"');
        same(pi.exec("sleep", { 600 }, { timeout = 20 }), '{"killed":true,"code":143}');
        same(pi.exec("true", {}, { stdin = pi.exec("seq", { 100000 }).stdout }).code, '0');
        local left = pi.exec("sh", { "-c", "sleep 600 & echo $!" });
        same(pi.exec("kill", { pi.text.trim(left.stdout) }).code, '0');
        fails(function() pi.exec("no-such-program"); end, "cannot start no-such-program");
        fails(function() pi.exec("yes"); end, "more than 64 MiB");
    "#);
}

#[test]
fn a_started_program_is_talked_to_and_ended() {
    run(r#"
        local cat = pi.start("sh", { "-c", "echo why >&2; cat; exit 4" });
        cat.write("one\r\ntw");
        same(cat.read_line(), '"one"');
        fails(function() cat.read_line(5); end, "timed out after 5 ms");
        same(cat.wait(1), 'null');
        cat.write("o");
        cat.close();
        same(cat.read_line(), '"two"');
        same({ rest = cat.read(), code = cat.wait(), stderr = cat.stderr() }, '{"rest":null,"code":4,"stderr":"why\\n"}');
        fails(function() cat.write("x"); end, "closed");
        local sleeper = pi.start("sleep", { 600 });
        sleeper.kill();
        same(sleeper.wait(), '143');
        local argv = pi.shell_command("echo $0");
        same(argv, '["…sh","-c","…echo $0"]');
    "#);
}

#[test]
fn a_started_program_logs_reports_its_end_and_does_not_outlive_its_script() {
    let case = command(
        r#"
        pi.start("sh", { "-c", "echo out; echo err >&2; exit 2" }, { log = "logs/a", on_exit = function(code)
          same({ code, pi.fs.read("logs/a") }, '[2,"out\\nerr\\n"]');
          pi.ui.notify("exited");
        end });
        pi.fs.write("pid", pi.start("sleep", { 600 }).pid);
    "#,
    );
    in_both(&case, |sandbox| {
        let mut rpc = sandbox.rpc(&[]);
        rpc.prompt("/run");
        rpc.expect_ui("notify");
        assert!(is_running(&sandbox.read("pid")));
        finish(rpc);
        until("the program to end", || !is_running(&sandbox.read("pid")));
    });
}

#[test]
fn http_sends_each_kind_of_body_and_decodes_the_answer() {
    let case = command(
        r#"
        same(pi.http(args), '{"status":404,"ok":false,"body":"café","headers":{"x-two":"2"},"truncated":false}');
        same(pi.http({ url = args .. "/p?a=1", query = { q = "b c" }, json = { n = 1 }, headers = { Token = "t" } }).body, '"日"');
        same(pi.http({ url = args, method = "put", form = { a = "1 2" }, max_bytes = 3 }), '{"body":"abc","truncated":true}');
        same(pi.http({ url = args, redirects = false }), '{"status":302,"headers":{"location":"/next"}}');
        same(pi.http(args), '{"ok":true,"url":"…/next"}');
        fails(function() pi.http({ url = args, timeout = 20 }); end, "timed out after 20 ms");
        fails(function() pi.http("file:///etc/hostname"); end, "not an http:// or https:// URL");
        fails(function() pi.http({ url = args, body = "a", json = 1 }); end, "only one of");
        fails(function() pi.http({ url = args, headers = { a = "x\ny" } }); end, "does not allow");
    "#,
    );
    in_both(&case, |sandbox| {
        let moved = || Reply::body("text/plain", "").status(302).header("location", "/next");
        let latin = Reply::body("text/plain; charset=ISO-8859-1", *b"caf\xe9");
        sandbox.model.script([
            latin.status(404).header("X-Two", "2"),
            Reply::body("text/html", "日"),
            Reply::body("text/plain", "abcdef"),
            moved(),
            moved(),
            Reply::body("text/plain", "here"),
            Reply::body("text/plain", "late").wait(&Gate::default()),
        ]);
        talk(sandbox, &[&format!("/run {}", sandbox.model.origin())]);
        let (json, form) = (sandbox.model.request(1), sandbox.model.request(2));
        assert_eq!((&*json.method, &*json.path, json.json()), ("POST", "/p?a=1&q=b+c", json!({"n": 1})));
        assert_eq!((json.header("token"), json.header("content-type")), (Some("t"), Some("application/json")));
        assert_eq!((&*form.method, &*form.text()), ("PUT", "a=1+2"));
    });
}

#[test]
fn http_streams_events_and_lines_before_the_body_ends() {
    let case = command(
        r#"
        local events = pi.http({ url = args, stream = true });
        same(events.read_event(), '{"event":"a","data":"1\\n2","id":"7"}');
        fails(function() events.read_event(5); end, "timed out");
        events.close();
        same(events.read_event(), 'null');
        local lines = pi.http({ url = args, stream = true });
        same({ lines.read_line(), lines.read_all() }, '["one","two\\nthree"]');
        same(lines.read(), 'null');
    "#,
    );
    in_both(&case, |sandbox| {
        let events = Reply::raw([": hi\n\nevent: a\nid: 7\nda", "ta: 1\ndata: 2\n\n"]).wait(&Gate::default());
        sandbox.model.script([events, Reply::raw(["on", "e\ntwo\n", "three"])]);
        talk(sandbox, &[&format!("/run {}", sandbox.model.origin())]);
    });
}

#[test]
fn timers_fire_until_they_are_cancelled_or_fail() {
    let case = command(
        r#"
        local overdue = pi.after(0, function() pi.state.set("cancelled", "ran"); end);
        pi.fs.temp_dir();
        overdue.cancel();
        local own = { timer = false };
        own.timer = pi.every(1, function()
          pi.state.set("ticks", pi.state.get("ticks", 0) + 1);
          if pi.state.get("ticks") == 3 then
            own.timer.cancel();
            pi.sleep(20);
            same({ pi.state.get("ticks"), pi.state.get("cancelled", "no") }, '[3,"no"]');
            pi.every(1, function() error("broken timer"); end);
          end;
        end);
        local began = pi.clock();
        pi.sleep(5);
        same(pi.clock() - began >= 5 and pi.now() > 1700000000000, 'true');
        same({ pi.date("%Y-%m", 1000000000000), pi.date() }, '["2001-09","20…-…-… …:…:…"]');
    "#,
    );
    in_both(&case, |sandbox| {
        let mut rpc = sandbox.rpc(&[]);
        rpc.prompt("/run");
        assert_has(rpc.expect("extension_error")["error"].to_string(), "broken timer");
        rpc.prompt("hello");
        assert_eq!(rpc.all("extension_error").len(), 1);
    });
}

#[test]
fn parallel_calls_overlap_unless_they_hold_one_lock() {
    run(r#"
        pi.exec("mkfifo", { "pipe" });
        same(pi.parallel({ function() return pi.exec("cat", { "pipe" }).stdout; end, function() pi.exec("sh", { "-c", "printf met >pipe" }); return; end }), '["met",false]');
        fails(function() pi.parallel({ function() pi.sleep(600000); end, function() error("first"); end }); end, "first");
        local step = function()
          pi.state.set("log", pi.state.get("log", "") .. "(");
          pi.sleep(5);
          pi.state.set("log", pi.state.get("log") .. ")");
          return pi.state.get("log");
        end;
        local locked = function() return pi.lock("key", step); end;
        fails(function() pi.lock("key", function() error("inside"); end); end, "inside");
        fails(function() pi.lock("key", locked); end, "held by a call that waits for this one");
        pi.parallel({ locked, locked });
        same(pi.state.get("log"), '"()()"');
        same(pi.parallel({ step, step }, { limit = 1 }), '["()()()","()()()()"]');
        same(pi.parallel({}), '[]');
    "#);
}

#[test]
fn state_lasts_through_a_reload_and_the_store_through_an_exit() {
    let case = r#"
        pi.state.set("loads", pi.state.get("loads", 0) + 1);
        pi.on("session_start", function(event) pi.ui.notify(event.reason); end);
        pi.register_command("first", function()
          pi.store.set("kept", { list = pi.json.decode("[]"), n = 1 });
          pi.store.set("dropped", 1);
          pi.store.set("dropped");
          pi.reload();
        end);
        pi.register_command("reloaded", function() same(pi.state.get("loads"), '2'); end);
        pi.register_command("second", function()
          same({ pi.state.get("loads"), pi.store.get("kept"), pi.store.get("dropped", "gone") }, '[1,{"list":[],"n":1},"gone"]');
          same({ pi.settings("scripts.case.level"), pi.settings("scripts.none", 5), pi.settings("compaction.enabled"), pi.settings().bashTimeout }, '[2,5,true,600]');
          same({ cwd = pi.cwd(), lang = pi.env("LANG"), none = pi.env("NONE"), version = pi.version() }, '{"cwd":"…/project","lang":"C.UTF-8","none":null,"version":"….….…"}');
        end);
    "#;
    in_both(case, |sandbox| {
        sandbox.settings(json!({"scripts": {"case": {"level": 2}}}));
        let mut rpc = sandbox.rpc(&[]);
        rpc.prompt("/first");
        rpc.expect_where("the reload", |record| record["message"] == "reload");
        rpc.prompt("/reloaded");
        finish(rpc);
        talk(sandbox, &["/second"]);
    });
}

#[test]
fn what_could_not_be_read_back_is_never_stored() {
    let sandbox = crate::support::Sandbox::new();
    let script = r#"
        local function nested(depth) return depth == 0 and 1 or { nested(depth - 1) } end
        pi.store.set("deep", nested(100))
        print(pcall(pi.store.set, "deeper", nested(126)))
        print(pcall(pi.store.set, "large", ("x"):rep(17 << 20)))
        print("kept", #pi.store.get("deep"))
    "#;
    sandbox.put("a.lua", script);
    let printed = sandbox.run(&["check", "a.lua"]).ok().stdout;
    ["nested more than 100 deep", "limit of 16 MiB", "kept\t1"].iter().for_each(|part| assert_has(&printed, part));
}

#[test]
fn scripts_of_one_name_in_two_projects_keep_their_stores_apart() {
    let sandbox = crate::support::Sandbox::new();
    let count = r#"pi.store.set("runs", pi.store.get("runs", 0) + 1) print("run", pi.store.get("runs"))"#;
    for (path, expected) in [("a/notes.lua", "run\t1"), ("a/notes.lua", "run\t2"), ("b/notes.lua", "run\t1")] {
        sandbox.put(path, count);
        assert_has(sandbox.run(&["check", path]).ok().stdout, expected);
    }
}
