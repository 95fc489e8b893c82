use std::fs;

use super::ACTIONS;
use crate::ui::Chord;

#[test]
fn every_default_key_is_a_chord_and_every_name_is_its_own() {
    for spec in ACTIONS {
        spec.keys.split_whitespace().for_each(|key| _ = key.parse::<Chord>().unwrap());
        assert_eq!(spec.name.parse::<super::Action>().unwrap(), spec.action);
    }
}

fn tables() -> String {
    let mut text = String::new();
    for group in ACTIONS.chunk_by(|a, b| a.group == b.group) {
        text += &format!("### {}\n\n| Keys | Does | Action |\n|---|---|---|\n", group[0].group);
        for spec in group {
            let keys: Vec<_> = spec.keys.split_whitespace().map(|key| format!("`{key}`")).collect();
            text += &format!("| {} | {} | {} |\n", keys.join(" "), spec.help, spec.name);
        }
        text.push('\n');
    }
    text
}

#[test]
fn the_manual_lists_the_keys_as_they_are() {
    const MARK: &str = "<!-- Made from the action table: UPDATE_DOCS=1 cargo test keys -->\n\n";
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/terminal.md");
    let manual = fs::read_to_string(path).unwrap();
    let right = format!("{}{MARK}{}\n", manual.split_once(MARK).unwrap().0, tables().trim_end());
    match std::env::var_os("UPDATE_DOCS") {
        Some(_) => fs::write(path, right).unwrap(),
        None => assert!(manual == right, "docs/terminal.md is out of date; run UPDATE_DOCS=1 cargo test keys"),
    }
}
