//! What holds for the API as a whole. The names come from the stubs, which the binary prints from its tables.

use regex::Regex;

use crate::support::Sandbox;

const CASES: [&str; 6] = [
    include_str!("drive.rs"),
    include_str!("events.rs"),
    include_str!("interface.rs"),
    include_str!("sessions.rs"),
    include_str!("text.rs"),
    include_str!("world.rs"),
];

fn stubs() -> String {
    Sandbox::bare().run(&["types", "--print"]).ok().stdout
}

fn found(pattern: &str, text: &str) -> Vec<String> {
    let all: Vec<String> = Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].into()).collect();
    assert!(all.len() > 30, "{pattern} finds only {all:?}");
    all
}

#[test]
fn the_committed_stubs_and_reference_are_what_the_binary_prints() {
    let reference = Sandbox::bare().run(&["docs", "reference"]).ok().stdout;
    for (file, right) in [("docs/reference.md", reference), ("scripts/types/pi.lua", stubs())] {
        let path = format!("{}/{file}", env!("CARGO_MANIFEST_DIR"));
        if std::fs::read_to_string(&path).unwrap() != right {
            assert!(std::env::var_os("UPDATE_DOCS").is_some(), "{file} is out of date; run UPDATE_DOCS=1 cargo test");
            std::fs::write(path, right).unwrap();
        }
    }
}

#[test]
fn every_function_and_event_has_a_case() {
    let (stubs, cases) = (stubs(), CASES.concat());
    let functions = found(r"(?m)^function (pi\.[\w.]+\()", &stubs);
    let events = found(r"@class pi\.event\.(\w+)", &stubs).into_iter().map(|event| format!("pi.on(\"{event}\""));
    let missing: Vec<_> = functions.into_iter().chain(events).filter(|text| !cases.contains(text)).collect();
    assert_eq!(missing, [""; 0]);
}

#[test]
fn every_type_that_a_signature_names_is_defined() {
    let stubs = stubs();
    let defined = found(r"@(?:class|alias) (pi\.[\w.]+)", &stubs);
    let undefined: Vec<_> = found(r"\b(pi\.[A-Z]\w+)", &stubs).into_iter().filter(|it| !defined.contains(it)).collect();
    assert_eq!(undefined, [""; 0]);
}

#[test]
fn no_name_is_a_reserved_word_of_rhai() {
    let (stubs, engine) = (stubs(), rhai::Engine::new_raw());
    let calls = found(r"(?m)^function (pi\.[\w.]+)", &stubs).into_iter().flat_map(|name| {
        // Each part must also serve as an ordinary name.
        let parts: Vec<_> = name.split('.').map(|part| format!("fn {part}() {{}}")).collect();
        parts.into_iter().chain([format!("{}()", name.replace('.', "::"))])
    });
    let keys = found(r"@field (\w+)", &stubs).into_iter().chain(found(r"[{,] (\w+)\??: ", &stubs));
    // This one is Pi's data, which keeps its spelling; Rhai writes it in quotes.
    let keys = keys.filter(|key| key != "continue").map(|key| format!("#{{ {key}: 1 }}.{key}"));
    let refused: Vec<_> = calls.chain(keys).filter(|code| engine.compile(code).is_err()).collect();
    assert_eq!(refused, [""; 0]);
    assert!(engine.compile("pi::spawn()").is_err() && engine.compile("#{ default: 1 }.default").is_err());
}
