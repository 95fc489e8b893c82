use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};

use super::sent;
use crate::support::{Sandbox, assert_has, assert_lacks};

#[track_caller]
fn shell(sandbox: &Sandbox, dir: &Path, script: &str) -> String {
    let output =
        Command::new("sh").args(["-ec", script]).current_dir(dir).env_clear().envs(&sandbox.env).output().unwrap();
    assert!(output.status.success(), "{script}: {output:?}");
    String::from_utf8(output.stdout).unwrap().trim().into()
}

/// Commits and tags a version of a package whose `/hello` says the version. Gives the commit.
fn release(sandbox: &Sandbox, version: &str) -> String {
    sandbox.put(origin(sandbox).join("prompts/hello.md"), version);
    let commit = "git -c user.name=test -c user.email=test@example.com commit -qm release";
    shell(
        sandbox,
        &origin(sandbox),
        &format!("git init -q; git add -A; {commit}; git tag {version}; git rev-parse HEAD"),
    )
}

fn origin(sandbox: &Sandbox) -> PathBuf {
    sandbox.root.join("my tools")
}

fn source(sandbox: &Sandbox) -> String {
    format!("git:{}", origin(sandbox).display())
}

#[track_caller]
fn hello(sandbox: &Sandbox, flags: &[&str]) -> String {
    sent(sandbox, &[&["/hello"], flags].concat()).last("user")
}

fn pins(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.read(sandbox.agent.join("packages.lock"))).unwrap()
}

/// Each file in the home folder, with a sum of its content.
fn home_state(sandbox: &Sandbox) -> String {
    shell(sandbox, &sandbox.home, "find . -type f -exec cksum {} + | sort")
}

#[test]
fn a_package_is_installed_listed_updated_and_removed() {
    let sandbox = Sandbox::new();
    let (first, json) = (release(&sandbox, "v1"), sandbox.read(sandbox.agent.join("settings.json")));
    let run = sandbox.run(&["install", &source(&sandbox)]).ok();
    assert_has(run.stderr, "Fetching");
    assert_has(run.stdout, "1 template");
    assert_has(sandbox.run(&["list"]).ok().stdout, &first[..10]);

    let second = release(&sandbox, "v2");
    assert_eq!(hello(&sandbox, &[]), "v1");
    assert_has(sandbox.run(&["update"]).ok().stdout, "Updated");
    assert_eq!((&*hello(&sandbox, &[]), pins(&sandbox)), ("v2", json!({source(&sandbox): {"version": second}})));

    sandbox.run(&["uninstall", &source(&sandbox)]).ok();
    assert_eq!((&*hello(&sandbox, &[]), pins(&sandbox)), ("/hello", json!({})));
    assert_lacks(home_state(&sandbox), "hello.md");
    assert_eq!(sandbox.read(sandbox.agent.join("settings.json")), json);
    sandbox.run(&["remove", &source(&sandbox)]).fails("is not among the packages");
}

#[test]
fn a_pinned_package_moves_only_when_it_is_installed_at_another_version() {
    let sandbox = Sandbox::new();
    release(&sandbox, "v1");
    let second = release(&sandbox, "v2");
    release(&sandbox, "v3");
    sandbox.put_agent("settings.toml", "packages = [\n  '~', # mine\n]\n");
    sandbox.run(&["install", &format!("{}@v1", source(&sandbox))]).ok();
    sandbox.run(&["update"]).ok();
    assert_eq!(hello(&sandbox, &[]), "v1");
    let pinned = format!("{}@{}", source(&sandbox), &second[..9]);
    sandbox.run(&["install", &pinned]).ok();
    assert_eq!((&*hello(&sandbox, &[]), pins(&sandbox)), ("v2", json!({&pinned: {"version": second}})));
    let settings = sandbox.read(sandbox.agent.join("settings.toml"));
    assert_eq!(settings, format!("packages = [\n  '~', # mine\n  \"{pinned}\",\n]\n"));
}

#[test]
fn a_bare_install_rebuilds_a_new_machine_from_read_only_dotfiles() {
    let sandbox = Sandbox::new();
    release(&sandbox, "v1");
    sandbox.run(&["install", &source(&sandbox)]).ok();
    release(&sandbox, "v2");
    fs::remove_dir_all(sandbox.home.join(".local/share")).unwrap();
    shell(&sandbox, &sandbox.agent, "chmod a-w settings.toml packages.lock");
    assert_has(sandbox.run(&["config"]).ok().stderr, "is not installed; run `pi install`");
    sandbox.run(&["install"]).ok();
    assert_eq!(hello(&sandbox, &[]), "v1");
    sandbox.run(&["update"]).fails("read-only");
    assert_eq!(hello(&sandbox, &[]), "v1");
}

#[test]
fn a_failed_install_changes_nothing() {
    let sandbox = Sandbox::new();
    release(&sandbox, "v1");
    sandbox.run(&["install", &format!("{}@v1", source(&sandbox))]).ok();
    release(&sandbox, "v2");
    sandbox.put("torn.tgz", "not an archive");
    sandbox.put("empty/README.md", "");
    let before = home_state(&sandbox);
    for (source, why) in [
        (format!("{}@v9", source(&sandbox)), "v9"),
        (format!("{}-gone", source(&sandbox)), "cannot fetch"),
        ("./torn.tgz".into(), "tar failed"),
        ("./nowhere".into(), "is not there"),
        ("./empty".into(), "has no scripts"),
    ] {
        sandbox.run(&["install", &source]).fails(why);
    }
    fs::set_permissions(sandbox.agent.join("settings.toml"), Permissions::from_mode(0o444)).unwrap();
    sandbox.run(&["install", &format!("{}@v2", source(&sandbox))]).fails("read-only");
    assert_eq!(home_state(&sandbox), before);
}

#[test]
fn a_package_made_for_pi_works_but_for_its_typescript_and_none_of_it_runs_at_install() {
    let sandbox = Sandbox::new();
    let touch = format!("touch {}/ran", sandbox.root.display());
    let pi =
        json!({"extensions": ["./src/index.ts"], "prompts": ["./res/*.md", "!res/draft.md"], "skills": ["./res/s"]});
    let scripts = json!({"preinstall": touch, "postinstall": touch, "prepare": touch});
    sandbox.put(
        "package/package.json",
        json!({"name": "x", "version": "1.0.0", "pi": pi, "scripts": scripts}).to_string(),
    );
    sandbox.put("package/extensions/load.lua", format!("os.execute('{touch}')"));
    for file in ["src/index.ts", "res/hello.md", "res/draft.md", "prompts/unlisted.md"] {
        sandbox.put(format!("package/{file}"), "packed");
    }
    sandbox.put("package/res/s/SKILL.md", "---\ndescription: A packed skill\n---\n");
    shell(&sandbox, &sandbox.project, "tar -czf x-1.0.0.tgz package");
    let run = sandbox.run(&["install", "npm:./x-1.0.0.tgz"]).ok();
    assert_has(run.stdout, "1 script, 1 extension that only Pi can run, 1 skill, 1 template\n");
    assert!(!sandbox.root.join("ran").exists());
    assert_eq!(hello(&sandbox, &[]), "packed");
    assert!(sandbox.root.join("ran").exists());
}

#[test]
fn npm_is_asked_for_the_locked_version_and_another_archive_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.put("package/prompts/hello.md", "from npm");
    let project = sandbox.project.display();
    let npm = format!("echo \"$*\" >> {project}/asked; tar -czf x.tgz -C {project} package; cat {project}/report");
    sandbox.settings(json!({"npmCommand": ["sh", "-c", npm, "npm"]}));
    sandbox.put("report", r#"[{"version": "1.4.0", "integrity": "sha512-a"}]"#);
    sandbox.run(&["install", "npm:@me/x@^1"]).ok();
    assert_eq!(hello(&sandbox, &[]), "from npm");

    fs::remove_dir_all(sandbox.home.join(".local/share")).unwrap();
    sandbox.put("report", r#"[{"version": "1.4.0", "integrity": "sha512-b"}]"#);
    sandbox.run(&["install"]).fails("differs from what packages.lock records");
    assert_has(sandbox.read("asked"), "pack --json @me/x@^1 --ignore-scripts");
    assert_has(sandbox.read("asked"), "pack --json @me/x@1.4.0 --ignore-scripts");
}

#[test]
fn a_package_can_be_tried_without_installing_it() {
    let mut sandbox = Sandbox::new();
    release(&sandbox, "v1");
    assert_eq!(hello(&sandbox, &["-e", &source(&sandbox)]), "v1");
    release(&sandbox, "v2");
    assert_eq!(hello(&sandbox, &["-e", &source(&sandbox)]), "v1");
    sandbox.env.remove("PI_OFFLINE");
    assert_eq!(hello(&sandbox, &["-e", &source(&sandbox)]), "v2");
    assert_eq!(hello(&sandbox, &["-e", "../my tools"]), "v2");
    assert_eq!(hello(&sandbox, &[]), "/hello");
    assert!(!sandbox.agent.join("settings.toml").exists());
}

#[test]
fn a_projects_package_is_declared_by_a_relative_path_and_needs_trust() {
    let sandbox = Sandbox::new();
    sandbox.put("tools/prompts/hello.md", "local");
    sandbox.run(&["install", "-l", "./tools"]).ok();
    assert_has(sandbox.read(".pi/settings.toml"), "\"../tools\"");
    assert_eq!((&*hello(&sandbox, &[]), &*hello(&sandbox, &["--approve"])), ("/hello", "local"));
    sandbox.run(&["remove", "-l", "./tools"]).fails("not trusted");
    sandbox.run(&["remove", "-l", "./tools", "--approve"]).ok();
    assert_eq!(hello(&sandbox, &["--approve"]), "/hello");
    assert_eq!(sandbox.read("tools/prompts/hello.md"), "local");
}

#[test]
fn filters_narrow_a_package_and_a_project_can_adjust_them() {
    let sandbox = Sandbox::new();
    sandbox.put(sandbox.home.join("tools/prompts/hello.md"), "on");
    for (user, project, expected) in [
        (json!([]), None, "/hello"),
        (json!(["prompts/other.md"]), None, "/hello"),
        (json!(["prompts/*.md", "!other.md"]), None, "on"),
        (json!(["!*.md"]), Some("+prompts/hello.md"), "on"),
        (json!(["*.md"]), Some("-prompts/hello.md"), "/hello"),
    ] {
        sandbox.settings(json!({"packages": [{"source": "~/tools", "prompts": user}]}));
        let adjustment = project.map(|rule| json!([{"source": "~/tools", "autoload": false, "prompts": [rule]}]));
        sandbox.put(".pi/settings.json", json!({"packages": adjustment}).to_string());
        assert_eq!(hello(&sandbox, &["--approve"]), expected, "{user} {project:?}");
    }
}

#[test]
fn what_pi_installed_is_used_and_removing_it_leaves_pi_alone() {
    let sandbox = Sandbox::new();
    sandbox.settings(json!({"packages": ["npm:tools"]}));
    let file = sandbox.put_agent("npm/node_modules/tools/prompts/hello.md", "shared");
    assert_eq!(hello(&sandbox, &[]), "shared");
    sandbox.run(&["remove", "npm:tools"]).ok();
    assert_eq!(hello(&sandbox, &[]), "/hello");
    assert_has(sandbox.read(sandbox.agent.join("settings.json")), "npm:tools");
    assert!(file.exists());
}

#[test]
fn the_lock_joins_linked_settings_in_their_repository() {
    let sandbox = Sandbox::new();
    let commit = release(&sandbox, "v1");
    let real = sandbox.put(sandbox.home.join("dotfiles/settings.toml"), "");
    std::os::unix::fs::symlink(&real, sandbox.agent.join("settings.toml")).unwrap();
    sandbox.run(&["install", &source(&sandbox)]).ok();
    assert_has(sandbox.read(real.with_file_name("packages.lock")), &commit);
    assert_eq!(hello(&sandbox, &[]), "v1");
    sandbox.run(&["remove", "tools"]).fails(&source(&sandbox));
}
