//! What is particular to Lua.

use super::*;
use crate::support::{assert_has, assert_lacks};

#[track_caller]
fn run(body: &str) -> String {
    run_tool(
        &Sandbox::new(),
        "a.lua",
        &format!("pi.register_tool {{ name = 't', execute = function(args, job) {body} end }}"),
    )
}

#[test]
fn an_error_shows_each_of_the_authors_lines_and_none_of_ours() {
    let sandbox = Sandbox::new();
    sandbox.put_agent("lua/part.lua", "return function()\n  pi.fs.read(42, 1, 2)\nend");
    let script = "local part = require('part')\npi.register_command('c', function()\n  part()\nend)";
    sandbox.put_agent("extensions/a.lua", script);
    let mut rpc = sandbox.rpc(&[]);
    rpc.prompt("/c");
    let error = error(&mut rpc).replace(sandbox.agent.to_str().unwrap(), "");
    let lines: Vec<_> = error.lines().collect();
    assert_has(lines[0], "/lua/part.lua:2: pi.fs.read: ");
    assert_eq!(lines[1..], ["  at /lua/part.lua:2: pi.fs.read(42, 1, 2)", "  at /extensions/a.lua:3: part()"]);
}

#[test]
fn a_modules_error_names_the_module_and_the_line_that_required_it() {
    let sandbox = Sandbox::new();
    sandbox.put("a.lua", "\nrequire('part')");
    for (module, why) in
        [("\n\nlocal =", "part.lua:3:"), ("\n\nerror('no')", "part.lua:3: no"), ("require('part')", "requires itself")]
    {
        sandbox.put("part.lua", module);
        let errors = sandbox.run(&["-e", "a.lua", "-p", "hi"]).fails(why).stderr;
        assert_has(&errors, "a.lua:2: require('part')");
        assert_lacks(&errors, "[C]");
    }
}

#[test]
fn an_error_of_level_0_is_passed_on_bare_except_while_loading() {
    assert_eq!(run("error('the server said 404', 0)"), "the server said 404");
    assert_has(run("error('the server said 404')"), "a.lua:1: the server said 404");
    let sandbox = Sandbox::new();
    sandbox.put("a.lua", "\nerror('no key', 0)");
    sandbox.run(&["-e", "a.lua", "-p", "hi"]).fails("a.lua:2: no key");
}

#[test]
fn an_unknown_member_is_an_error_that_names_the_nearest() {
    assert_has(run("pi.ui.notfy('x')"), "a.lua:1: there is no pi.ui.notfy; did you mean \"notify\"?");
    assert_has(run("pi.notify('x')"), "did you mean pi.ui.notify?");
}

#[test]
fn the_hosts_errors_are_strings_that_pcall_catches() {
    let caught = run("local _, now = pcall(pi.json.decode, '{') local _, later = pcall(pi.exec, 'no-such-program')
        return now:match('^pi.json.decode') .. ' ' .. later:match('^pi.exec')");
    assert_eq!(caught, "pi.json.decode pi.exec");
}

#[test]
fn waiting_works_within_coroutines_pcall_and_require() {
    let sandbox = Sandbox::new();
    sandbox.put("part.lua", "return pi.exec('printf', { 'module' }).stdout");
    let lua = "pi.register_tool { name = 't', execute = function()
          local words = { (require('part')), select(2, pcall(pi.exec, 'printf', { 'pcall' })).stdout }
          local inner = coroutine.create(function(word) pi.sleep(1) coroutine.yield(word) end)
          for word in coroutine.wrap(function()
            pi.sleep(1) coroutine.yield('outer') coroutine.yield((select(2, coroutine.resume(inner, 'inner'))))
          end) do table.insert(words, word) end
          return table.concat(words, ' ')
        end }";
    assert_eq!(run_tool(&sandbox, "a.lua", lua), "module pcall outer inner");
}

#[test]
fn within_gsub_only_functions_that_wait_are_refused() {
    assert_eq!(run("return (('[ a ]'):gsub(' a ', pi.text.trim))"), "[a]");
    assert_has(run("string.gsub('a', '.', function() pi.sleep(1) end)"), "pi.sleep waits, which it cannot do within");
}

#[test]
fn popen_and_execute_work_as_in_stock_lua() {
    let body = "local all, pipe = {}, io.popen('echo a; echo b; exit 3')
        for line in pipe:lines() do table.insert(all, line) end
        table.insert(all, select(3, pipe:close()))
        assert(io.popen('cat > piped', 'w'):write('c'):close())
        table.insert(all, io.open('piped'):read('a'))
        return table.concat(all) .. tostring(os.execute('true')) .. tostring(os.execute('false'))";
    assert_eq!(run(body), "ab3ctruenil");
}

#[test]
fn a_handles_functions_take_a_dot_or_a_colon() {
    let body = "local cat = pi.start('cat') cat.write('dot\\n') cat:write('colon\\n') return cat.read_line() .. cat:read_line()";
    assert_eq!(run(body), "dotcolon");
}

#[test]
fn a_scripts_other_functions_run_while_one_waits() {
    let body = "local done pi.after(1, function() done = 'meanwhile' end) repeat pi.sleep(0) until done return done";
    assert_eq!(run(body), "meanwhile");
}

#[test]
fn nothing_and_a_message_is_a_failure() {
    assert_has(run("return nil, 'no such note'"), "a.lua:1: no such note");
    let sandbox = Sandbox::new();
    sandbox.put_agent("extensions/a.lua", "pi.on('tool_call', function() return false, 'not today' end)");
    assert_has(try_bash(&sandbox, &mut sandbox.rpc(&[])), "not today");
}

#[test]
fn the_habits_of_pis_extensions_are_explained() {
    assert_has(run("ctx.ui.notify('a')"), "everything hangs on pi");
    let sandbox = Sandbox::new();
    sandbox.put("a.lua", "return function(pi) pi.on('tool_call', print) end");
    assert_has(sandbox.run(&["check", "a.lua"]).ok().stderr, "returns a function, which nothing calls");
}
