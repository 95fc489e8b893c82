//! What is particular to Rhai.

use super::*;
use crate::support::assert_has;

#[track_caller]
fn run(before: &str, execute: &str) -> String {
    run_tool(
        &Sandbox::new(),
        "a.rhai",
        &format!("{before}\npi::register_tool(#{{ name: \"t\", execute: {execute} }});"),
    )
}

#[test]
fn a_function_may_take_fewer_arguments_than_it_is_given_or_more() {
    assert_eq!(run("", r#"|| "none""#), "none");
    assert_eq!(run(r#"let captured = "!";"#, "|args| args.text + captured"), "hi!");
    assert_eq!(run("", "|args, job, more| `${args.text} ${type_of(job)} ${type_of(more)}`"), "hi map ()");
    assert_eq!(run("fn named(args) { args.text }", "named"), "hi");
    assert_eq!(run("fn named(args) { args.text }", r#"Fn("named")"#), "hi");
}

#[test]
fn imports_and_functions_stay_in_view_of_handlers() {
    let sandbox = Sandbox::new();
    sandbox.put("part.rhai", "fn twice(text) { text + text }\nfn maker() { |args| twice(args.text) }");
    for execute in ["|args| part::twice(args.text)", "own", "part::maker()"] {
        let script = format!(
            r#"import "part" as part; fn own(args) {{ part::twice(args.text) }}
               pi::register_tool(#{{ name: "t", execute: {execute} }});"#
        );
        assert_eq!(run_tool(&sandbox, "a.rhai", &script), "hihi");
    }
}

#[test]
fn an_error_shows_each_of_the_authors_lines() {
    let sandbox = Sandbox::new();
    sandbox.put_agent("lua/part.rhai", "fn act() {\n  pi::ui::notfy(1);\n}");
    let script = "import \"part\" as part;\npi::register_command(\"c\", || {\n  part::act();\n});";
    sandbox.put_agent("extensions/a.rhai", script);
    let mut rpc = sandbox.rpc(&[]);
    rpc.prompt("/c");
    let error = error(&mut rpc).replace(sandbox.agent.to_str().unwrap(), "");
    let expected = [
        "/lua/part.rhai:2: there is no pi::ui::notfy; did you mean \"notify\"?",
        "  at /lua/part.rhai:2: pi::ui::notfy(1);",
        "  at /extensions/a.rhai:3: part::act();",
    ];
    assert_eq!(error.lines().collect::<Vec<_>>(), expected);
}

#[test]
fn a_file_that_cannot_load_is_named_with_its_line() {
    let sandbox = Sandbox::new();
    sandbox.put("bad.rhai", "\n\nlet = 1;");
    sandbox.put("circle.rhai", "import \"circle\";");
    let cases = [
        ("\nlet = 1;", "a.rhai:2: "),
        ("\nimport \"bad\";", "bad.rhai:3: "),
        ("\nimport \"none\";", "a.rhai:2: module \"none\" was not found"),
        ("\nimport \"circle\";", "imports itself"),
        ("\npi.on(\"input\", || ());", "a.rhai:2: pi is a module"),
        ("\npi::ui.notify(1);", "a.rhai:2: pi::ui is a module"),
        ("\npi::on(\"tool_cal\", || ());", "a.rhai:2: pi::on: "),
    ];
    for (script, why) in cases {
        sandbox.put("a.rhai", script);
        sandbox.run(&["-e", "a.rhai", "-p", "hi"]).fails(why);
    }
}

#[test]
fn the_hosts_errors_can_be_caught() {
    let execute = r#"|| { try { pi::exec("no-such-program") } catch (error) { return error } }"#;
    assert_has(run("", execute), "pi::exec: ");
}

#[test]
fn a_call_that_waits_for_its_own_script_does_not_deadlock() {
    let before = r#"pi::on("tool_call", || pi::sleep(1)); pi::on("a:b", |data| data + "!");"#;
    let execute = r#"|| pi::emit("a:b", pi::call_tool("bash", #{ command: "printf in" }).text)[0]"#;
    assert_eq!(run(before, execute), "in!");
}

#[test]
fn calls_interleave_whichever_began_first() {
    let execute = r#"|| {
        let step = 0;
        let wait_for = |wanted| while step != wanted { pi::sleep(1) };
        pi::parallel([|| { wait_for.call(1); step = 2; "a" }, || { step = 1; wait_for.call(2); "b" }]).to_string()
    }"#;
    assert_eq!(run("", execute), r#"["a", "b"]"#);
}

#[test]
fn a_captured_handle_that_one_call_waits_on_serves_another() {
    let execute = |more: &str| {
        let both = r#"pi::parallel([|| cat.read_line(), || cat.write("through\n")])[0]"#;
        format!(r#"|| {{ let cat = pi::start("cat"); {more} {both} }}"#)
    };
    assert_eq!(run("", &execute("")), "through");
    assert_has(run("", &execute(r#"cat = pi::start("cat");"#)), "use a copy");
}

#[test]
fn a_value_that_a_handler_returns_by_accident_is_explained() {
    let sandbox = Sandbox::new();
    sandbox.put_agent("extensions/a.rhai", r#"pi::on("tool_call", || { pi::now(); });"#);
    assert_has(try_bash(&sandbox, &mut sandbox.rpc(&[])), "even after `;`");
}

#[test]
fn only_the_events_own_fields_are_held_to_it() {
    let before = r#"pi::on("tool_call", |it| { for it in [#{ a: 1 }] { print(it.a); } });
        pi::on("tool_call", |it| { it.mine = 1; print(it.mine); print(it.keys()); print(it.input.other); });"#;
    assert_eq!(run(before, "|args| args.text"), "hi");
}
