use serde_json::json;

use crate::{support::*, tools::*};

const ON: &[&str] = &["-e", "builtin:protected-paths"];

#[test]
fn a_protected_file_cannot_be_reached_by_any_spelling_or_link() {
    let sandbox = Sandbox::new();
    prepare(&sandbox, "mkdir .git src; echo key >.env; ln -s .env soft; ln .env hard; ln -s .git door");
    prepare(&sandbox, "ln -s .env.new dangling; echo key >secrets; ln -s secrets .env.local");
    let absolute = format!("{}//.env", sandbox.project.display());
    let spellings = [
        ".env",
        "./src/../.env",
        "@.env",
        "~/../project/.env",
        &absolute,
        ".ENV",
        "src/.env",
        ".git/hooks/pre-commit",
        "soft",
        "hard",
        "door/config",
        "dangling",
        "secrets",
    ];
    for outcome in run_with(&sandbox, ON, spellings.map(|path| write(path, "x"))) {
        outcome.fails("is protected");
    }
    run_with(&sandbox, ON, [edit("soft", "key", "x")])[0].fails("is protected");
    assert_eq!([sandbox.read(".env"), sandbox.read("secrets")], ["key\n"; 2]);
}

#[test]
fn look_alikes_and_reading_are_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.put(".env", "key\n");
    let names = [".gitignore", ".github/ci.yml", ".envrc", ".env.example", "a.env.rs"];
    for outcome in run_with(&sandbox, ON, names.map(|path| write(path, "x"))) {
        outcome.ok();
    }
    sandbox.put_agent("skills/s/run.sh", "echo key");
    let commands = ["cp .env copy; cat copy", "sh -c 'cat .env'", "sh ~/.pi/agent/skills/s/run.sh"];
    for outcome in run_with(&sandbox, ON, commands.map(bash)) {
        assert_eq!(outcome.ok(), "key\n");
    }
}

#[test]
fn settings_add_globs_and_exceptions() {
    let sandbox = Sandbox::new();
    let own = json!({ "paths": ["*.pem", "./db/", "~/notes"], "except": [".env.test"] });
    sandbox.settings(json!({ "scripts": { "protected-paths": own } }));
    let outcomes = run_with(
        &sandbox,
        ON,
        ["a/b.pem", "db/1/2.sql", "~/notes/a", ".env", "a/db/1", ".env.test"].map(|it| write(it, "")),
    );
    assert_eq!(outcomes.map(|outcome| outcome.is_error), [true, true, true, true, false, false]);

    sandbox.settings(json!({ "scripts": { "protected-paths": { "paths": "*.pem" } } }));
    run_with(&sandbox, ON, [write("a.pem", "")])[0].fails("must be a list");
}

#[test]
fn a_command_that_plainly_changes_one_is_stopped() {
    let sandbox = Sandbox::new();
    prepare(&sandbox, "mkdir .git; echo key >.env");
    let commands = [
        "true && echo x >>'.env'",
        "echo x | tee .env",
        "sed -i s/key/x/ .env",
        "rm -rf .git",
        "cd .git && touch HEAD",
        "echo $((1)) >.env",
    ];
    for outcome in run_with(&sandbox, ON, commands.map(bash)) {
        outcome.fails("is protected");
    }
    assert_eq!(sandbox.read(".env"), "key\n");
}
