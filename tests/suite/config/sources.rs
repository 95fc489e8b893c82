use std::{fs, os::unix::fs::symlink};

use serde_json::json;

use super::{as_windows_saves, sent};
use crate::support::{Sandbox, assert_has, assert_lacks, say, until};

fn skill(description: &str) -> String {
    format!("---\ndescription: {description}\n---\nSteps of the skill.\n")
}

/// Asserts that `text` has these marks once each, in this order, and no other.
#[track_caller]
fn assert_marks(text: &str, expected: &[&str]) {
    let marks: Vec<_> =
        text.split("mark-").skip(1).filter_map(|rest| rest.split(|c: char| !c.is_alphabetic()).next()).collect();
    assert_eq!(marks, expected, "{text}");
}

#[test]
fn instructions_come_from_the_user_then_from_the_outermost_folder_down() {
    let mut sandbox = Sandbox::new();
    sandbox.put_agent("AGENTS.md", "mark-user");
    sandbox.put("CLAUDE.md", "mark-outer");
    sandbox.put("a/AGENTS.md", "mark-middle");
    sandbox.put("a/CLAUDE.md", "mark-shadowed");
    sandbox.put("a/b/AGENTS.md", "mark-overridden");
    sandbox.put("a/b/AGENTS.override.md", "mark-inner");
    sandbox.project.push("a/b");
    assert_marks(&sent(&sandbox, &["hi"]).system(), &["user", "outer", "middle", "inner"]);
    assert_marks(&sent(&sandbox, &["hi", "--no-context-files"]).system(), &[]);
}

#[test]
fn a_worktree_inside_its_repository_has_its_instructions_once() {
    let mut sandbox = Sandbox::new();
    sandbox.put("AGENTS.md", "mark-main");
    sandbox.put(".git/worktrees/fix/HEAD", "");
    sandbox.put("fix/.git", "gitdir: ../.git/worktrees/fix\n");
    sandbox.put("fix/AGENTS.md", "mark-worktree");
    sandbox.project.push("fix");
    assert_marks(&sent(&sandbox, &["hi"]).system(), &["worktree"]);
}

#[test]
fn the_nearest_system_prompt_wins_and_additions_add_up() {
    let sandbox = Sandbox::new();
    sandbox.put_agent("SYSTEM.md", "mark-user");
    sandbox.put_agent("APPEND_SYSTEM.md", "mark-one");
    sandbox.put(".pi/SYSTEM.md", "mark-project");
    sandbox.put(".pi/APPEND_SYSTEM.md", "mark-two");
    sandbox.put("extra.md", "mark-file");
    assert_marks(&sent(&sandbox, &["hi"]).system(), &["user", "one"]);
    assert_marks(&sent(&sandbox, &["hi", "--approve"]).system(), &["project", "one", "two"]);
    let flags =
        ["hi", "--system-prompt=mark-flag", "--append-system-prompt=extra.md", "--append-system-prompt=mark-text"];
    assert_marks(&sent(&sandbox, &flags).system(), &["flag", "one", "file", "text"]);
}

#[test]
fn skills_are_listed_by_description_and_a_projects_need_trust() {
    let sandbox = Sandbox::new();
    sandbox.put(sandbox.home.join(".agents/skills/a/SKILL.md"), skill("mark-shared"));
    sandbox.put_agent("skills/group/b/SKILL.md", skill("Use for: mark-colon"));
    sandbox.put_agent("skills/group/b/examples/SKILL.md", skill("mark-inside"));
    sandbox.put_agent("skills/hidden/SKILL.md", skill("mark-hidden\ndisable-model-invocation: true"));
    sandbox.put_agent("skills/README.md", "About my skills.");
    sandbox.put(".agents/skills/c/SKILL.md", skill("mark-project"));
    sandbox.put(".pi/skills/b/SKILL.md", skill("mark-nearer"));
    let system = sent(&sandbox, &["hi"]).system();
    assert_marks(&system, &["shared", "colon"]);
    assert_lacks(system, "Steps of the skill");
    assert_marks(&sent(&sandbox, &["hi", "--approve"]).system(), &["shared", "nearer", "project"]);
    assert_marks(&sent(&sandbox, &["hi", "--no-skills", "--skill", ".agents/skills/c"]).system(), &["project"]);

    let forced = sent(&sandbox, &["/skill:hidden with $1 'as typed'"]).last("user");
    assert!(forced.starts_with("<skill name=\"hidden\" location=\""), "{forced}");
    assert!(forced.ends_with("Steps of the skill.\n</skill>\n\nwith $1 'as typed'"), "{forced}");
}

#[test]
fn a_skill_that_cannot_load_is_reported_with_file_and_line() {
    let sandbox = Sandbox::new();
    sandbox.put_agent("skills/bad/SKILL.md", skill("fine\ndisable-model-invocation: [no"));
    sandbox.model.otherwise(say("ok"));
    for mode in ["text", "json"] {
        assert_has(sandbox.run(&["--mode", mode, "-p", "hi"]).ok().stderr, "bad/SKILL.md:3: ");
    }
    assert_has(sandbox.rpc(&[]).expect_ui("notify")["message"].as_str().unwrap(), "bad/SKILL.md:3: ");
}

#[test]
fn templates_expand_and_the_nearest_of_a_name_wins() {
    let sandbox = Sandbox::new();
    assert_has(sent(&sandbox, &["/review src/a.rs"]).last("user"), "Review this: src/a.rs.");
    sandbox.put_agent("prompts/review.md", "---\nargument-hint: [a] [b]\n---\nMine: $2, $1, ${3:-none}\n");
    assert_eq!(sent(&sandbox, &["/review \"a $2 b\" don't"]).last("user"), "Mine: don't, a $2 b, none");
    sandbox.put(".pi/prompts/review.md", "---\rdescription: d\r---\rTheirs: $@");
    assert_eq!(sent(&sandbox, &["/review x", "--approve"]).last("user"), "Theirs: x");
    assert_eq!(sent(&sandbox, &["/review x", "--no-prompt-templates"]).last("user"), "/review x");
}

#[test]
fn files_saved_on_windows_give_the_same_request() {
    let sandbox = Sandbox::new();
    let files = [
        ("AGENTS.md", "Café\nrules\n".to_owned()),
        ("skills/mon été/SKILL.md", skill("Été")),
        ("prompts/go.md", "---\ndescription: Go\n---\nOne é\nTwo $1\n".to_owned()),
    ];
    for (path, text) in &files {
        sandbox.put_agent(path, text);
    }
    let expected = sent(&sandbox, &["/go x"]).json()["messages"].clone();
    for form in 0..2 {
        for (path, text) in &files {
            sandbox.put_agent(path, &as_windows_saves(text)[form]);
        }
        assert_eq!(sent(&sandbox, &["/go x"]).json()["messages"], expected);
    }
}

#[test]
fn linked_files_are_found_watched_and_used_once() {
    let sandbox = Sandbox::new();
    let dotfiles = sandbox.home.join("dotfiles");
    sandbox.put(dotfiles.join("AGENTS.md"), "mark-rules");
    sandbox.put(dotfiles.join("skills/a/SKILL.md"), skill("mark-skill"));
    symlink(".", dotfiles.join("skills/loop")).unwrap();
    fs::create_dir(sandbox.home.join(".agents")).unwrap();
    for (name, place) in [
        ("AGENTS.md", &sandbox.agent),
        ("AGENTS.md", &sandbox.project),
        ("skills", &sandbox.agent),
        ("skills", &sandbox.home.join(".agents")),
    ] {
        symlink(dotfiles.join(name), place.join(name)).unwrap();
    }
    assert_marks(&sent(&sandbox, &["hi"]).system(), &["rules", "skill"]);

    sandbox.model.otherwise(say("ok"));
    let mut rpc = sandbox.rpc(&[]);
    for (path, text) in [("AGENTS.md", "mark-edited".into()), ("skills/new/SKILL.md", skill("mark-edited"))] {
        let before = sandbox.model.last().system().matches("mark-edited").count();
        sandbox.put(dotfiles.join(path), text);
        until("the saved file to apply", || {
            rpc.prompt("hi");
            sandbox.model.last().system().matches("mark-edited").count() > before
        });
    }
}

#[test]
fn settings_add_resources_and_leave_some_out() {
    let sandbox = Sandbox::new();
    for name in ["kept", "dropped", "draft", "dear"] {
        sandbox.put(sandbox.home.join(format!("more/{name}/SKILL.md")), skill(&format!("mark-{name}")));
    }
    sandbox.settings(json!({"skills": ["~/more", "!dr*", "+~/more/draft", "-~/more/dear"]}));
    assert_marks(&sent(&sandbox, &["hi"]).system(), &["draft", "kept"]);
}
