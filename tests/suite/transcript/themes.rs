//! Themes and colour depth.

use regex::Regex;
use serde_json::{Value, json};
use vt100::Color;

use super::{answer, cell, resume, used, user, wait_for_colour};
use crate::support::{Sandbox, assert_has, assert_lacks, terminal::Terminal};

fn conversation(sandbox: &Sandbox) -> Terminal {
    let entries = [user("question")].into_iter().chain(used("bash", json!({"command": "make"}), json!("built")));
    let terminal = resume(sandbox, entries.chain([answer("## Heading\n\n```rust\nfn main() {}\n```")]), 24);
    terminal.wait_for("fn main");
    terminal
}

fn mine(heading: &str) -> String {
    format!("name = 'mine'\nextends = 'dark'\n[colors]\nmdHeading = '{heading}'\n")
}

#[test]
fn saving_the_theme_recolours_old_blocks_and_a_mistake_keeps_the_last_good_colours() {
    let sandbox = Sandbox::new();
    let path = sandbox.put_agent("themes/mine.toml", mine("#010203"));
    sandbox.settings(json!({"theme": "mine"}));
    let terminal = conversation(&sandbox);
    wait_for_colour(&terminal, "Heading", Color::Rgb(1, 2, 3));
    sandbox.put(&path, mine("#040506"));
    wait_for_colour(&terminal, "Heading", Color::Rgb(4, 5, 6));
    sandbox.put(&path, mine("#nonsense"));
    assert_has(terminal.wait_for("mdHeading"), "mine.toml");
    assert_eq!(cell(&terminal, "Heading").fgcolor(), Color::Rgb(4, 5, 6));
    sandbox.settings(json!({"theme": "system"}));
    wait_for_colour(&terminal, "Heading", Color::Idx(5));
}

#[test]
fn a_theme_in_pis_format_loads_and_draws_tools_as_panels() {
    let sandbox = Sandbox::new();
    let optional = ["scrollbarTrack", "scrollbarThumb", "searchMatchBg", "searchMatchText", "thinkingMax"];
    let dark: Value = toml::from_str(include_str!("../../../themes/dark.toml")).unwrap();
    let roles = dark["colors"].as_object().unwrap().keys().filter(|role| !optional.contains(&role.as_str()));
    let mut colors: Value = roles.map(|role| (role.clone(), json!(""))).collect();
    (colors["mdHeading"], colors["toolSuccessBg"], colors["syntaxKeyword"]) =
        (json!("brand"), json!(22), json!("#f00"));
    let theme = json!({"$schema": "x", "name": "theirs", "vars": {"brand": "#00aaff"}, "colors": colors});
    sandbox.put_agent("themes/theirs.json", theme.to_string());
    sandbox.settings(json!({"theme": "theirs"}));
    let terminal = conversation(&sandbox);
    wait_for_colour(&terminal, "Heading", Color::Rgb(0, 0xaa, 0xff));
    wait_for_colour(&terminal, "fn main", Color::Rgb(255, 0, 0));
    assert_eq!(cell(&terminal, "built").bgcolor(), Color::Idx(22));
}

#[test]
fn a_pair_of_themes_follows_the_background_that_the_terminal_reports() {
    let sandbox = Sandbox::new();
    sandbox.settings(json!({"theme": "light/dark"}));
    let mut terminal = conversation(&sandbox);
    wait_for_colour(&terminal, "Heading", Color::Rgb(0xbd, 0xa1, 0xe8));
    terminal.press("\x1b]11;rgb:ffff/ffff/ffff\x1b\\");
    wait_for_colour(&terminal, "Heading", Color::Rgb(0x7a, 0x44, 0xc0));
}

#[test]
fn no_color_sends_no_colour_and_keeps_the_weights() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("NO_COLOR", "1");
    sandbox.settings(json!({"theme": "dark"}));
    let terminal = conversation(&sandbox);
    assert!(cell(&terminal, "question").bold() && cell(&terminal, "Heading").bold());
    let colour = Regex::new(r"\x1b\[([0-9]*;)*([34][0-8]|9[0-7]|10[0-7])(;[0-9;]*)?m").unwrap();
    assert_eq!(colour.find(&terminal.output()).map(|found| found.as_str()), None);
}

#[test]
fn without_true_colour_a_theme_takes_the_nearest_of_256() {
    let mut sandbox = Sandbox::new();
    sandbox.env.remove("COLORTERM");
    sandbox.put_agent("themes/mine.toml", mine("#ff8700"));
    sandbox.settings(json!({"theme": "mine"}));
    let terminal = conversation(&sandbox);
    wait_for_colour(&terminal, "Heading", Color::Idx(208));
    assert_lacks(terminal.output(), "8;2;");
}

#[test]
fn a_theme_that_does_not_load_says_where_the_mistake_is() {
    for (file, text, message) in [
        ("mine.toml", "name = 'dusk'\nextends = 'dark'", "mine.toml is \"dusk\""),
        ("mine.toml", "name = 'mine'\nextends = 'drak'", "what \"mine\" extends: unknown theme \"drak\""),
        ("mine.TOML", "name = 'mine'\nappearance = 'Dark'", "appearance: unknown variant"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.put_agent(&format!("themes/{file}"), text);
        let mut terminal = sandbox.terminal(&["--use-theme", "mine"]);
        terminal.resize(200, 24);
        terminal.wait_for(message);
    }
}
