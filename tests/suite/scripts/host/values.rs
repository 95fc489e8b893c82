//! Values on their way into a script and back.

use proptest::{prelude::*, strategy::ValueTree, test_runner::TestRunner};

use super::*;
use crate::support::assert_has;

/// Without what is lost by design: a field that is null, and a float that is whole.
fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_filter("whole", |it| it.is_finite() && it.fract() != 0.0).prop_map(Value::from),
        "(?s).{0,12}".prop_map(Value::from),
    ];
    leaf.prop_recursive(5, 48, 6, |inner| {
        let items = prop::collection::vec(prop_oneof![4 => inner.clone(), 1 => Just(Value::Null)], 0..6);
        let fields = prop::collection::btree_map("[1-3]|(?s).{0,4}", inner, 0..6);
        prop_oneof![items.prop_map(Value::from), fields.prop_map(|fields| json!(fields))]
    })
}

#[test]
fn any_json_comes_back_from_both_languages_as_it_went_in() {
    let (mut runner, strategy) = (TestRunner::deterministic(), any_json());
    let cases: Vec<_> = (0..500).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect();
    let sandbox = Sandbox::new();
    sandbox.put("in.json", json!(cases).to_string());
    sandbox.put("a.lua", "pi.fs.write('lua.json', pi.json.encode(pi.json.decode(pi.fs.read('in.json'))))");
    let rhai = r#"pi::fs::write("rhai.json", pi::json::encode(pi::json::decode(pi::fs::read("in.json"))));"#;
    sandbox.put("a.rhai", rhai);
    sandbox.run(&["-e", "a.lua", "-e", "a.rhai", "-p", "hi"]).ok();
    for file in ["lua.json", "rhai.json"] {
        let back: Vec<Value> = serde_json::from_str(&sandbox.read(file)).unwrap();
        assert_eq!(back.len(), cases.len());
        back.iter().zip(&cases).for_each(|(back, case)| assert_eq!(back, case, "{file}"));
    }
}

#[test]
fn lua_tables_become_json_in_one_way() {
    let cases = [
        ("{ b = 1, a = 2, c = {} }", r#"{"a":2,"b":1,"c":{}}"#),
        ("{ 10 / 2, 0.5, math.maxinteger, pi.null }", "[5,0.5,9223372036854775807,null]"),
        ("{ [3] = 'c', [2] = 'b', [1] = 'a' }", r#"["a","b","c"]"#),
        ("{ 'a', nil, 'c' }", r#"{"1":"a","3":"c"}"#),
        ("{ 'a', key = pi.null }", r#"{"1":"a","key":null}"#),
        (r#"'caf\xe9'"#, "\"caf\u{fffd}\""),
        (r#"pi.json.decode('{"gone":null}').gone == nil"#, "true"),
    ];
    let encoded = cases.map(|(lua, _)| format!("pi.json.encode({lua})")).join(", ");
    let script = format!(
        "pi.register_tool {{ name = 't', execute = function() return table.concat({{ {encoded} }}, ' ') end }}"
    );
    assert_eq!(run_tool(&Sandbox::new(), "a.lua", &script), cases.map(|(_, json)| json).join(" "));
}

#[test]
fn the_large_fields_of_an_event_are_there_however_they_are_reached() {
    let lua = |body: &str| ("a.lua", format!("pi.on('context', function(event) {body} end)"));
    let rhai = |body: &str| ("a.rhai", format!(r#"pi::on("context", |event| {{ {body} }});"#));
    let cases = [
        lua("pi.fs.write('seen', pi.json.encode(event.messages))"),
        lua("pi.fs.write('seen', pi.json.encode(event))"),
        lua(
            "local copy = {} for key, value in pairs(event) do copy[key] = value end pi.fs.write('seen', pi.json.encode(copy))",
        ),
        rhai(r#"pi::fs::write("seen", event.messages[0].to_debug())"#),
        rhai(r#"pi::fs::write("seen", pi::json::encode(event))"#),
        rhai(r#"pi::fs::write("seen", `${event}`)"#),
    ];
    for (file, script) in cases {
        let sandbox = Sandbox::new();
        sandbox.put(file, script);
        sandbox.run(&["-e", file, "-p", "needle"]).ok();
        assert_has(sandbox.read("seen"), "needle");
    }
}

#[test]
fn a_handler_that_ignores_the_history_is_not_given_it() {
    let sandbox = Sandbox::new();
    sandbox
        .put("a.lua", "pi.on('context', function() pi.fs.write('kilobytes', tostring(collectgarbage('count'))) end)");
    sandbox.run_with_input(&["-e", "a.lua", "-p"], "word ".repeat(200_000)).ok();
    assert!(sandbox.read("kilobytes").parse::<f64>().unwrap() < 500.0);
}
