use serde_json::{Value, json};

use crate::{support::*, tools::*};

const ON: &[&str] = &["-e", "builtin:permission-gate"];
const NOBODY: &str = "Nobody is here to allow this";

/// Has the model make a call, and gives the dialog that it causes.
fn dialog(sandbox: &Sandbox, rpc: &mut Rpc, made: (&str, Value)) -> Value {
    sandbox.model.script([calls([made])]);
    rpc.ask("prompt", json!({ "message": "go" }));
    rpc.expect_ui("select")
}

/// Answers a dialog, and gives what the model is then told.
fn answer(sandbox: &Sandbox, rpc: &mut Rpc, dialog: &Value, value: &str) -> String {
    rpc.answer(dialog, json!({ "value": value }));
    rpc.expect("agent_settled");
    sandbox.model.last().last("tool")
}

#[test]
fn reading_and_writing_in_the_project_need_no_answer() {
    let sandbox = Sandbox::new();
    prepare(&sandbox, "git init -q; mkdir src; echo one >src/a");
    let commands = [
        "ls -la && git status --short | head -5 # ; rm x",
        "cd src && grep -n 'one; rm x' a 2>/dev/null || echo \"none > here\" >&2",
        "for f in src/*; do wc -l \"$f\"; done",
        "if [ -f src/a ]; then sed -n 1,5p src/a; fi",
        "find . -name '*.rs' | xargs grep -l x; echo $(basename `pwd`) ${HOME%/}",
        "diff <(sort src/a) <(cat \\\n src/a) 2>&1",
        "mkdir -p out && cat >out/b <<'END'\n$(rm x)\nEND\ntouch out/c",
    ];
    for outcome in run_with(&sandbox, ON, commands.map(bash)) {
        outcome.ok();
    }
    assert_eq!(sandbox.read("out/b"), "$(rm x)\n");
    for outcome in
        run_with(&sandbox, ON, [write("new/b", "1"), edit("new/b", "1", "2"), read("~/.pi/agent/models.json")])
    {
        outcome.ok();
    }
}

#[test]
fn each_part_of_a_command_is_judged() {
    let sandbox = Sandbox::new();
    sandbox.put("x", "");
    let commands = [
        "ls; rm x",
        "ls && rm x",
        "ls | rm x",
        "ls & rm x",
        "ls\nrm x",
        "(rm x)",
        "{ rm x; }",
        "echo $(rm x)",
        "echo \"a `rm x`\"",
        "echo \"$(echo \")\"; rm x)\"",
        "cat <(rm x)",
        "cat <<END\n$(rm x)\nEND",
        "cat <<-'END'\n\ttext\n\tEND\nrm x",
        "cat <<< $(rm x)",
        "a=$(rm x)",
        "if true; then rm x; fi",
        "echo a#b; rm x",
        "echo \\'; rm x",
        "'r'\\m x",
    ];
    for (command, outcome) in commands.iter().zip(run_with(&sandbox, ON, commands.map(bash))) {
        assert!(outcome.text.contains(NOBODY) && outcome.text.contains("run: rm x"), "{command}: {}", outcome.text);
    }
    assert!(sandbox.project.join("x").exists());
}

#[test]
fn what_only_looks_harmless_or_cannot_be_parsed_is_asked_about() {
    let sandbox = Sandbox::new();
    prepare(&sandbox, "touch x; ln -s ~ door");
    let commands = [
        "find . -name x -delete",
        "find . -name x -{delete,print}",
        "a=-delete; find . -name x $a",
        "sort -o x x",
        "sed -n 'w y' x",
        "sed -n 1p -i x",
        "git branch -D main",
        "git diff --output=x",
        "ls | xargs rm",
        "./ls",
        "PATH=. ls",
        "echo >../y",
        "echo >door/y",
        "echo >door/../y",
        "cd ~ && touch y",
        "ls; cd ..; echo >y",
        "echo >$HOME/y",
        "echo >.git/config",
        "echo 'open",
        "echo $((1 + 1))",
        "echo ${a:=b}",
        "f() { ls; }; f",
        "case a in a) ls;; esac",
        "cat <<END\nno end",
        "ls )",
        &format!("{}ls{}", "echo $(".repeat(99), ")".repeat(99)),
        "echo >&'$(rm x)'",
        "echo {a['$(rm x)']}>/dev/null",
    ];
    for (command, outcome) in commands.iter().zip(run_with(&sandbox, ON, commands.map(bash))) {
        assert!(outcome.text.contains(NOBODY), "{command}: {}", outcome.text);
    }
    for outcome in run_with(&sandbox, ON, ["../y", "door/y", ".env"].map(|path| write(path, ""))) {
        outcome.fails(NOBODY);
    }
}

#[test]
fn a_rule_for_a_linked_folder_holds_by_either_name() {
    let sandbox = Sandbox::new();
    for name in ["keys", "notes"] {
        sandbox.put(sandbox.home.join(format!("dotfiles/{name}/a")), "");
        std::os::unix::fs::symlink(format!("dotfiles/{name}"), sandbox.home.join(name)).unwrap();
    }
    let rules = json!({"allow": ["write:~/notes/**"], "deny": ["write:~/keys/**"]});
    sandbox.settings(json!({ "scripts": { "permission-gate": rules } }));
    for folder in ["~", "~/dotfiles"] {
        let calls = ["notes", "keys"].map(|name| write(&format!("{folder}/{name}/a"), "new"));
        let outcomes = run_with(&sandbox, ON, calls);
        outcomes[0].ok();
        outcomes[1].fails("forbids this");
    }
}

#[test]
fn rules_come_from_the_settings() {
    let sandbox = Sandbox::new();
    let rules = json!({
        "allow": ["expr *", "sh -c true", "env *", "write:~/notes"],
        "ask": ["cat secret", "tool:ls"],
        "deny": ["expr 9 *"],
    });
    sandbox.settings(json!({ "scripts": { "permission-gate": rules } }));
    for outcome in run_with(&sandbox, ON, [bash("expr 1 + 1 && sh -c 'true'"), write("~/notes/a", "")]) {
        outcome.ok();
    }
    let asked = [bash("expr 1; rm x"), bash("sh -c true x"), bash("cat secret"), ("ls", json!({}))];
    run_with(&sandbox, ON, asked).iter().for_each(|outcome| outcome.fails(NOBODY));
    for outcome in run_with(&sandbox, ON, ["expr 9", "ls; env /usr/bin/expr 9 + 1"].map(bash)) {
        outcome.fails(r#"The rule "expr 9 *" forbids this"#);
    }
}

#[test]
fn the_user_allows_once_or_refuses_with_a_reason() {
    let sandbox = Sandbox::new();
    prepare(&sandbox, "touch x");
    let mut rpc = sandbox.rpc(ON);
    let asked = dialog(&sandbox, &mut rpc, bash("ls && rm x"));
    assert_eq!(asked["title"], "Allow bash?\nrun: rm x\n\nls && rm x");
    assert_has(answer(&sandbox, &mut rpc, &asked, "Refuse"), "The user refused");

    let asked = dialog(&sandbox, &mut rpc, bash("rm x"));
    rpc.answer(&asked, json!({ "value": "Refuse, and say why" }));
    let why = rpc.expect_ui("input");
    assert_has(answer(&sandbox, &mut rpc, &why, "I need it"), "The user refused: I need it");
    assert!(sandbox.project.join("x").exists());

    for _ in 0..2 {
        let asked = dialog(&sandbox, &mut rpc, bash("rm x"));
        answer(&sandbox, &mut rpc, &asked, "Allow once");
        assert!(!sandbox.project.join("x").exists());
    }
}

#[test]
fn a_kept_rule_lasts_in_its_project_until_it_is_forgotten() {
    let mut sandbox = Sandbox::new();
    let mut rpc = sandbox.rpc(ON);
    let asked = dialog(&sandbox, &mut rpc, bash("git init -q; rm -f x"));
    answer(&sandbox, &mut rpc, &asked, "Always allow here: git init *, rm -f x");
    for too_wide in [write(".pi/init.lua", ""), bash("cat a | sh"), bash("rm -f $a")] {
        let asked = dialog(&sandbox, &mut rpc, too_wide);
        assert_eq!(asked["options"], json!(["Allow once", "Refuse", "Refuse, and say why"]));
        answer(&sandbox, &mut rpc, &asked, "Refuse");
    }

    let outcomes = run_with(&sandbox, ON, ["git init", "rm -f x", "rm -f x y"].map(bash));
    assert_eq!(outcomes.map(|outcome| outcome.is_error), [false, false, true]);

    rpc.send(json!({ "type": "prompt", "message": "/permissions" }));
    let listed = rpc.expect_ui("select");
    assert_eq!(listed["options"], json!(["git init *", "rm -f x"]));
    rpc.answer(&listed, json!({ "value": "rm -f x" }));
    until("the rule to be forgotten", || run_with(&sandbox, ON, [bash("rm -f x")])[0].is_error);

    sandbox.project = sandbox.put("../other/a", "").parent().unwrap().into();
    run_with(&sandbox, ON, [bash("git init")])[0].fails(NOBODY);
}

#[test]
fn a_tool_of_a_script_is_asked_about_unless_it_only_reads() {
    let sandbox = Sandbox::new();
    let tools = r#"
        pi.register_tool { name = "look", read_only = true, execute = function() return "seen" end }
        pi.register_tool { name = "deploy", execute = function() return "gone" end }"#;
    sandbox.put_agent("init.lua", tools);
    sandbox.model.script([calls([("look", json!({})), ("deploy", json!({ "command": "rm x" }))])]);
    let outcomes = Outcome::all(&sandbox.run(&[ON, &["--mode", "json", "go"]].concat()).ok().records());
    assert_eq!(outcomes[0].ok(), "seen");
    outcomes[1].fails("run: rm x\ntool: deploy");
}
