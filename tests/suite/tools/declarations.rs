use super::*;

#[test]
fn four_small_tools_are_declared_by_default() {
    let sandbox = Sandbox::new();
    sandbox.run(&["-p", "go"]).ok();
    let request = sandbox.model.request(0);
    assert_eq!(request.tools(), ["read", "bash", "edit", "write"]);
    let declared = request.json()["tools"].to_string();
    assert!(declared.len() <= 1650, "{} bytes", declared.len());
    for fact in ["2000 lines or 50KB", "offset", "exactly once", "default 600"] {
        assert_has(&declared, fact);
    }
}

#[test]
fn arguments_are_taken_as_meant_or_refused_with_the_reason() {
    let sandbox = Sandbox::new();
    sandbox.put("a", "one\ntwo\nthree\n");
    let [numbers, list, flat, wrong, missing, negative] = run(
        &sandbox,
        [
            ("read", json!({ "path": "a", "offset": "3", "limit": null })),
            ("edit", json!({ "path": "a", "edits": r#"[{"oldText":"one","newText":"1"}]"# })),
            ("edit", json!({ "path": "a", "oldText": "two", "newText": "2" })),
            ("read", json!({ "path": "a", "limit": "ten" })),
            ("write", json!({ "file": "a", "content": "" })),
            ("read", json!({ "path": "a", "offset": -1 })),
        ],
    );
    assert_eq!(numbers.ok(), "three\n");
    assert_eq!([list.ok(), flat.ok()], ["Made 1 edit to a."; 2]);
    wrong.fails(r#"limit must be of type integer, not "ten""#);
    missing.fails("path is missing (unknown: file)");
    negative.fails("offset");
    assert_eq!(sandbox.read("a"), "1\n2\nthree\n");
}

#[test]
fn nothing_runs_when_the_place_fails() {
    let sandbox = Sandbox::new();
    sandbox.put("a", "secret");
    sandbox.put_agent("extensions/place.lua", r#"pi.set_place { command = function() error("no way there") end }"#);
    for outcome in run(&sandbox, [bash("touch b"), write("b", ""), read("a"), ("ls", json!({}))]) {
        outcome.fails("no way there");
    }
    assert!(!sandbox.project.join("b").exists());
}
