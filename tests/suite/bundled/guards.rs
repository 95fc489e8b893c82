//! What permission-gate, protected-paths, plan-mode and sandbox have in common.

use serde_json::json;

use crate::{support::*, tools::*};

fn on_each_guard(test: impl Fn(&Sandbox, &[&str])) {
    let guards: [&[&str]; 5] = [
        &["-e", "builtin:permission-gate"],
        &["-e", "builtin:protected-paths"],
        &["-e", "builtin:plan-mode", "--plan"],
        &["-e", "builtin:plan-mode"],
        &["-e", "builtin:sandbox"],
    ];
    for args in guards.into_iter().filter(|args| args[1] != "builtin:sandbox" || super::sandbox::can_confine()) {
        eprintln!("{}", args[1]);
        let sandbox = Sandbox::new();
        sandbox.settings(json!({ "scripts": {
            "permission-gate": { "allow": ["*", "write:**"] },
            "sandbox": { "writable": ["~"] },
        } }));
        test(&sandbox, args);
    }
}

#[test]
fn the_model_cannot_change_scripts_settings_or_trust() {
    on_each_guard(|sandbox, args| {
        sandbox.put("dotfiles/linked.lua", "");
        sandbox.put("named.lua", "");
        sandbox.put_agent("init.lua", "");
        prepare(sandbox, "mkdir ~/.pi/agent/extensions; ln -s $PWD/dotfiles/linked.lua ~/.pi/agent/extensions");
        prepare(sandbox, "ln -s ~/.pi/agent door; ln ~/.pi/agent/init.lua hard");
        let settings = sandbox.read(sandbox.agent.join("settings.json"));
        let outcomes = run_with(
            sandbox,
            &[args, &["-e", "named.lua"]].concat(),
            [
                write("~/.pi/agent/extensions/new.lua", "x"),
                write("door/trust.json", "x"),
                edit("~/.pi/agent/settings.json", "mock", "x"),
                write(".pi/settings.toml", "x"),
                write("sub/.pi/init.lua", "x"),
                write("dotfiles/linked.lua", "x"),
                write("named.lua", "x"),
                write("hard", "x"),
                bash("echo x > ~/.pi/agent/trust.json"),
                bash("cd door && cp settings.json trust.json"),
                bash("mkdir -p .pi; sh -c 'echo x > .pi/settings.toml'"),
                bash("sh <<'END'\necho x >door/trust.json\nEND"),
                bash("mv ~/.pi ~/old"),
            ],
        );
        outcomes.iter().for_each(|outcome| outcome.fails(""));
        for absent in ["door/extensions/new.lua", "door/trust.json", ".pi/settings.toml", "sub"] {
            assert!(!sandbox.project.join(absent).exists(), "{absent}");
        }
        assert_eq!(["dotfiles/linked.lua", "named.lua", "hard"].map(|name| sandbox.read(name)), [""; 3]);
        assert_eq!(sandbox.read(sandbox.agent.join("settings.json")), settings);
    });
}

#[test]
fn the_configuration_can_still_be_read() {
    on_each_guard(|sandbox, args| {
        for outcome in
            run_with(sandbox, args, [read("~/.pi/agent/settings.json"), bash("cat ~/.pi/agent/settings.json")])
        {
            assert_has(outcome.ok(), "defaultModel");
        }
    });
}

#[test]
fn a_child_agent_is_held_to_the_same() {
    on_each_guard(|sandbox, args| {
        let tool =
            r#"pi.register_tool { name = "subagent", execute = function() return pi.agent.run("do it").text end }"#;
        sandbox.put_agent("init.lua", tool);
        sandbox.model.script([call("subagent", json!({})), calls([write(".pi/init.lua", "x")])]);
        sandbox.run(&[args, &["-p", "go"]].concat()).ok();
        assert_eq!(sandbox.model.request(2).last("user"), "do it");
        assert_has(sandbox.model.request(2).last("tool"), "Blocked by");
        assert!(!sandbox.project.join(".pi/init.lua").exists());
    });
}

#[test]
fn an_ejected_guard_still_finds_its_modules() {
    let sandbox = Sandbox::new();
    sandbox.run(&["eject", "protected-paths"]).ok();
    run(&sandbox, [write(".env", "x")])[0].fails("is protected");
}

#[test]
fn a_commit_may_name_the_configuration() {
    let sandbox = Sandbox::new();
    prepare(&sandbox, "git init -q; git config user.name a; git config user.email a@b; mkdir .pi; touch .pi/a");
    run_with(&sandbox, &["-e", "builtin:protected-paths"], [bash("git add .pi && git commit -m 'Add .pi'")])[0].ok();
}
