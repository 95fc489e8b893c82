use std::{
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
    path::PathBuf,
    thread,
};

use serde_json::json;
use tempfile::TempDir;

use super::{Config, Flags, Kind, Trust, read_document, update_private_json};

const SETTINGS: &str = "home/.pi/agent/settings.toml";

struct Machine(TempDir);

impl Machine {
    fn with(files: &[(&str, &str)]) -> Self {
        let machine = Self(tempfile::tempdir().unwrap());
        machine.put("repo/.git/HEAD", "");
        machine.put("repo/sub/main.rs", "");
        for (path, text) in files {
            machine.put(path, text);
        }
        machine
    }

    fn at(&self, path: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(path)
    }

    fn put(&self, path: &str, text: &str) {
        fs::create_dir_all(self.at(path).parent().unwrap()).unwrap();
        fs::write(self.at(path), text).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.at(path)).unwrap()
    }

    fn config(&self) -> Config {
        let env = [("HOME".into(), self.at("home").display().to_string())].into_iter().collect();
        Config::load(env, Flags { cwd: Some(self.at("repo/sub")), ..Flags::default() }).unwrap()
    }

    fn scripts(&self, config: &Config) -> Vec<String> {
        let found = config.resources(Kind::Extensions).found.into_iter();
        found.filter_map(|script| Some(script.path.strip_prefix(self.at("")).ok()?.display().to_string())).collect()
    }
}

#[test]
fn saving_changes_one_key_and_keeps_comments_and_line_ends() {
    let before = "# mine\r\ntheme = 'dark'  # for now\r\n\r\n[retry]\r\n# patience\r\nmaxRetries = 9\r\n";
    let machine = Machine::with(&[(SETTINGS, before)]);
    machine.config().save_setting("theme", json!("light")).unwrap();
    machine.config().save_setting("retry.enabled", json!(false)).unwrap();
    assert_eq!(machine.read(SETTINGS), before.replace("'dark'", "\"light\"") + "enabled = false\r\n");
}

#[test]
fn a_model_with_dots_in_its_name_is_one_key() {
    let machine = Machine::with(&[]);
    machine.config().save_setting("modelThinkingLevels.openai/gpt-5.1", json!("low")).unwrap();
    assert_eq!(machine.read(SETTINGS), "[modelThinkingLevels]\n\"openai/gpt-5.1\" = \"low\"\n");
}

#[test]
fn saving_goes_through_a_link_and_keeps_the_mode() {
    let machine = Machine::with(&[("dotfiles/settings.toml", ""), ("home/.pi/agent/settings.json", "{}")]);
    fs::set_permissions(machine.at("dotfiles/settings.toml"), Permissions::from_mode(0o640)).unwrap();
    symlink("../../../dotfiles/settings.toml", machine.at(SETTINGS)).unwrap();
    machine.config().save_setting("theme", json!("light")).unwrap();
    assert_eq!(machine.read("dotfiles/settings.toml"), "theme = \"light\"\n");
    assert!(machine.at(SETTINGS).is_symlink());
    assert_eq!(fs::metadata(machine.at(SETTINGS)).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(machine.read("home/.pi/agent/settings.json"), "{}");
}

#[test]
fn a_broken_or_read_only_file_is_never_overwritten() {
    for (text, mode, why) in [("theme = 'dark\n", 0o644, "settings.toml:1"), ("theme = 'dark'\n", 0o444, "read-only")] {
        let machine = Machine::with(&[(SETTINGS, text)]);
        fs::set_permissions(machine.at(SETTINGS), Permissions::from_mode(mode)).unwrap();
        let error = machine.config().save_setting("theme", json!("light")).unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
        assert_eq!(machine.read(SETTINGS), text);
    }
}

#[test]
fn a_bad_value_is_neither_set_nor_saved() {
    let machine = Machine::with(&[]);
    assert!(machine.config().with_setting("retry.maxRetries", json!("many")).is_err());
    assert!(machine.config().save_setting("them", json!("dark")).unwrap_err().to_string().contains("\"theme\"?"));
    assert!(!machine.at(SETTINGS).exists());
}

#[test]
fn a_setting_for_this_run_lasts_until_a_file_changes_that_key() {
    let machine = Machine::with(&[(SETTINGS, "theme = 'dark'")]);
    let config = machine.config().with_setting("theme", json!("light")).unwrap();
    machine.put(SETTINGS, "theme = 'dark'\noutputPad = 0");
    let config = config.reload();
    assert_eq!((&*config.settings.theme, config.settings.output_pad), ("light", 0));
    machine.put(SETTINGS, "theme = 'nord'");
    assert_eq!(config.reload().settings.theme, "nord");
}

#[test]
fn a_file_that_breaks_keeps_its_last_good_values() {
    let machine = Machine::with(&[(SETTINGS, "theme = 'dark'")]);
    let config = machine.config();
    machine.put(SETTINGS, "\ntheme = ");
    let config = config.reload().reload();
    assert_eq!((&*config.settings.theme, config.problems[0].line), ("dark", Some(2)));
}

#[test]
fn writers_of_a_private_file_take_turns() {
    let machine = Machine::with(&[]);
    let path = &machine.at("home/.pi/agent/auth.json");
    thread::scope(|scope| {
        for writer in 0..8 {
            scope
                .spawn(move || update_private_json(path, |all| Ok(all.insert(format!("{writer}"), json!(1)))).unwrap());
        }
    });
    assert_eq!(read_document(path).unwrap().as_object().unwrap().len(), 8);
    assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_project_that_appears_later_waits_for_trust() {
    let machine = Machine::with(&[]);
    let config = machine.config();
    assert_eq!(config.trust, Trust::NotNeeded);
    assert!(config.watched().contains(&machine.at("repo/.pi/init.lua")));
    machine.put("repo/.pi/init.lua", "");
    let config = config.reload();
    assert_eq!((config.trust, machine.scripts(&config)), (Trust::Undecided, vec![]));
    config.save_trust(true).unwrap();
    assert_eq!(machine.scripts(&machine.config()), ["repo/.pi/init.lua"]);
    config.save_trust(false).unwrap();
    assert_eq!((machine.config().trust, machine.scripts(&machine.config())), (Trust::Denied, vec![]));
}

#[test]
fn scripts_load_in_order_and_each_file_once() {
    let order = [
        "home/.pi/agent/extensions/context.lua",
        "home/package/extensions/z.lua",
        "home/.pi/agent/init.lua",
        "home/.pi/agent/extensions/a/init.lua",
        "home/.pi/agent/extensions/b.rhai",
        "home/more/c.lua",
        "repo/.pi/extensions/a.lua",
        "repo/sub/.pi/init.lua",
    ];
    let machine = Machine::with(&order.map(|path| (path, "")));
    for other in ["a/module.lua", "off.lua", "old.ts", ".hidden.lua", "notes.txt"] {
        machine.put(&format!("home/.pi/agent/extensions/{other}"), "");
    }
    machine.put(SETTINGS, "packages = ['~/package']\nextensions = ['~/more/*.lua', '!off.*', 'init.lua']");
    symlink(machine.at("home/more/c.lua"), machine.at("repo/.pi/extensions/same.lua")).unwrap();
    let config = machine.config().with_trust(true);
    assert_eq!(machine.scripts(&config), order);
    let resources = config.resources(Kind::Extensions);
    assert!(matches!(&resources.skipped[..], [only] if only.path.ends_with("old.ts")), "{resources:?}");
    assert!(resources.found.iter().all(|script| script.path != *"builtin:context"));
}
