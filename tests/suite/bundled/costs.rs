use std::path::Path;

use crate::support::{Sandbox, assert_has};

/// The tokens that these flags add to a request.
fn added(sandbox: &Sandbox, flags: &[&str]) -> u64 {
    let tokens = |flags: &[&str]| {
        let shown = sandbox.run(&[&["context", "--json", "go"], flags].concat()).ok().json();
        shown["tokens"].as_u64().unwrap()
    };
    tokens(flags).saturating_sub(tokens(&[]))
}

#[test]
fn the_manual_lists_each_script_with_its_cost_and_none_is_above_250_tokens() {
    let (sandbox, root) = (Sandbox::new(), Path::new(env!("CARGO_MANIFEST_DIR")));
    let manual = std::fs::read_to_string(root.join("docs/bundled.md")).unwrap();
    let files = |folder| root.join(folder).read_dir().unwrap().map(|it| it.unwrap().path()).filter(|it| it.is_file());
    let name = |part: Option<&std::ffi::OsStr>| part.unwrap().to_str().unwrap().to_owned();
    let bundled = files("scripts").map(|it| name(it.file_stem())).map(|name| (format!("builtin:{name}"), name));
    let examples = files("examples/scripts").map(|it| (it.display().to_string(), name(it.file_name())));
    for (script, name) in bundled.chain(examples).filter(|(_, name)| name != "context" && name != "compaction") {
        let (tokens, start) = (added(&sandbox, &["-e", &script]), format!("| [{name}]"));
        assert!(tokens <= 250, "{name} adds {tokens}");
        assert_has(manual.lines().find(|row| row.starts_with(&start)).expect(&name), &format!(") | {tokens} |"));
    }
}

#[test]
fn nor_is_one_that_its_flag_puts_to_work() {
    let sandbox = Sandbox::new();
    for flags in [["-e", "builtin:plan-mode", "--plan"], ["-e", "builtin:ssh", "--ssh=127.0.0.1:/src"]] {
        assert!(added(&sandbox, &flags) <= 250, "{flags:?}");
    }
}
