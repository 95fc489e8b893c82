use serde_json::json;

use crate::support::{Request, Sandbox, assert_has, assert_lacks, call, say};

#[track_caller]
fn sent(sandbox: &Sandbox, args: &[&str]) -> Request {
    sandbox.model.otherwise(say("ok"));
    sandbox.run(&[&["-p"], args].concat()).ok();
    sandbox.model.last()
}

const FLAGS: &str = r#"
pi.register_flag("loud", { description = "Shout" })
pi.register_flag("name-of", { type = "string", fallback = "nobody" })
pi.context.add { id = "flags", text = tostring(pi.get_flag("loud") == true) .. "/" .. pi.get_flag("name-of") }
"#;

#[test]
fn the_version_is_a_bare_number_and_needs_no_home() {
    let sandbox = Sandbox::bare();
    assert_eq!(sandbox.run(&["-v"]).ok().stdout.trim(), env!("CARGO_PKG_VERSION"));
    assert_eq!(std::fs::read_dir(&sandbox.home).unwrap().count(), 0);
}

#[test]
fn tools_are_chosen_by_name_by_change_and_by_pis_short_options() {
    let sandbox = Sandbox::new();
    for (args, tools) in [
        (&[][..], "read bash edit write"),
        (&["-t", "read, grep"], "read grep"),
        (&["--tools", "-write,+ls"], "read bash edit ls"),
        (&["-xt", "e*,bash"], "read write"),
        (&["-nt"], ""),
        (&["-nbt"], ""),
        (&["--tools="], ""),
    ] {
        assert_eq!(sent(&sandbox, &[args, &["hi"]].concat()).tools().join(" "), tools, "{args:?}");
    }
}

#[test]
fn a_mistake_is_named_with_status_2_and_calls_no_model() {
    let sandbox = Sandbox::new();
    for (args, message) in [
        (&["--modle", "m", "hi"][..], "unknown option --modle; did you mean \"--model\"?"),
        (&["-z"], "-z"),
        (&["--thinking", "hard", "hi"], "minimal"),
        (&["--mode", "xml"], "rpc"),
        (&["--model"], "--model"),
        (&["--tools", "read,+ls", "hi"], "either names, or changes"),
        (&["--fork", "a", "-c", "hi"], "--continue"),
        (&["--api-key", "k", "hi"], "--api-key needs --model"),
        (&["-r", "hi"], "--resume needs the terminal"),
        (&["--mode", "rpc", "@file"], "takes no messages or files"),
        (&["-p"], "there is no prompt"),
        (&["mcp", "add", "x", "--url", "y", "--", "z"], "mcp.json"),
        (&["list", "--bogus"], "--bogus"),
    ] {
        assert_has(sandbox.run(args).exits(2).stderr, message);
    }
    assert!(sandbox.model.requests().is_empty());
    assert!(sandbox.sessions().is_empty());
}

#[test]
fn a_value_or_a_message_is_never_taken_for_an_option_or_a_subcommand() {
    let sandbox = Sandbox::new();
    assert_eq!(sent(&sandbox, &["list"]).last("user"), "list");
    assert_eq!(sent(&sandbox, &["--", "-nt"]).last("user"), "-nt");
    assert_eq!(sent(&sandbox, &["- one\n- two"]).last("user"), "- one\n- two");
    assert_eq!(sent(&sandbox, &["--force is ignored, why?"]).last("user"), "--force is ignored, why?");
    assert_has(sent(&sandbox, &["--system-prompt", "-nt", "hi"]).system(), "-nt");
    assert_has(sent(&sandbox, &["--append-system-prompt", "--be brief", "hi"]).system(), "--be brief");
}

#[test]
fn a_scripts_options_reach_it_and_a_switch_does_not_swallow_the_prompt() {
    let sandbox = Sandbox::new();
    sandbox.put_agent("extensions/flags.lua", FLAGS);
    for (args, seen) in [
        (&["hi"][..], "false/nobody"),
        (&["--loud", "hi"], "true/nobody"),
        (&["--name-of", "cat", "hi"], "false/cat"),
        (&["hi", "--name-of=-x", "--loud"], "true/-x"),
    ] {
        let request = sent(&sandbox, args);
        assert_has(request.system(), seen);
        assert_eq!(request.texts("user"), ["hi"], "{args:?}");
    }
    assert_eq!(sent(&sandbox, &["one", "--loud", "two", "three"]).texts("user"), ["one", "two", "three"]);
    assert_has(sandbox.run(&["-p", "hi", "--name-of"]).exits(2).stderr, "--name-of needs a value");
    assert_has(sandbox.run(&["-p", "hi", "--loud=no"]).exits(2).stderr, "--loud takes no value");
    assert_has(sandbox.run(&["-p", "hi", "--luod"]).exits(2).stderr, "did you mean \"--loud\"?");
    assert_has(sandbox.run(&["context", "--request", "--loud", "hi"]).ok().stdout, "true/nobody");
}

#[test]
fn help_lists_scripts_options_even_beside_a_broken_script() {
    let sandbox = Sandbox::new();
    sandbox.put("flags.lua", FLAGS);
    sandbox.put_agent("extensions/broken.lua", "pi.on(");
    let help = sandbox.run(&["-e", "flags.lua", "--help"]).ok().stdout;
    ["--loud", "Shout", "--name-of <VALUE>", "--no-tools"].iter().for_each(|part| assert_has(&help, part));
    assert_lacks(sandbox.run(&["-h"]).ok().stdout, "--loud");
    assert_has(sandbox.run(&["install", "--help"]).ok().stdout, "--local");
}

#[test]
fn the_agent_folder_can_stand_before_a_subcommand_and_reaches_commands() {
    let sandbox = Sandbox::new();
    std::fs::rename(&sandbox.agent, sandbox.project.join("other")).unwrap();
    assert_has(sandbox.run(&["--agent-dir", "other", "-na", "config", "defaultModel"]).ok().stdout, "\"m\"");
    sandbox.model.script([call("bash", json!({"command": "echo $PI_CODING_AGENT_DIR $AI_AGENT"}))]);
    let told = sent(&sandbox, &["--agent-dir=other", "hi"]).last("tool");
    assert_eq!(told.trim(), format!("{}/other pi", sandbox.project.display()));
}

#[test]
fn completions_and_the_manual_page_know_every_option_and_so_does_the_manual() {
    let sandbox = Sandbox::bare();
    let help = sandbox.run(&["--help"]).ok().stdout;
    let is_option = |word: &&str| word.starts_with("--") && word.len() > 2;
    let options: Vec<_> = help.split(|it: char| !it.is_ascii_lowercase() && it != '-').filter(is_option).collect();
    assert!(options.len() > 30, "{help}");
    let page = sandbox.run(&["man"]).ok().stdout.replace("\\-", "-");
    assert_has(&page, "--local");
    let shells = ["bash", "zsh"].map(|shell| sandbox.run(&["completions", shell]).ok().stdout);
    for text in [&page, &shells[0], &shells[1], include_str!("../../../docs/cli.md")] {
        options.iter().for_each(|option| assert_has(text, option));
    }
}
