use std::fs;

use tempfile::TempDir;

use super::*;
use crate::config::Flags;

/// The configuration of an empty home.
pub fn config(variables: &[(&str, &str)]) -> (TempDir, Config) {
    let home = TempDir::new().unwrap();
    let path = home.path().to_str().unwrap();
    let env =
        variables.iter().chain(&[("HOME", path)]).map(|(name, value)| (name.to_string(), value.to_string())).collect();
    let config = Config::load(env, Flags { cwd: Some(path.into()), ..Flags::default() }).unwrap();
    (home, config)
}

fn load(file: &str, text: &str, name: &str) -> Result<Theme> {
    let (_home, config) = config(&[("COLORTERM", "truecolor")]);
    fs::create_dir_all(config.dirs.agent.join("themes")).unwrap();
    fs::write(config.dirs.agent.join("themes").join(file), text).unwrap();
    Theme::load(&config.reload(), name, None)
}

#[test]
fn every_bundled_theme_loads() {
    let (_home, config) = config(&[]);
    let (names, problems) = names(&config);
    assert_eq!((&names[..3], problems), (&["system", "dark", "light"].map(String::from)[..], vec![]));
    names.iter().for_each(|name| assert_eq!(Theme::load(&config, name, None).unwrap().name, *name));
}

#[test]
fn a_theme_of_pi_loads_by_the_name_inside_it() {
    let optional = ["scrollbarTrack", "scrollbarThumb", "searchMatchBg", "searchMatchText", "thinkingMax"];
    let required = Role::VARIANTS.iter().map(<&str>::from).filter(|name| !optional.contains(name));
    let mut colors: Object = required.map(|name| (name.into(), json!(""))).collect();
    colors.extend([("accent".into(), json!("alias")), ("thinkingXhigh".into(), json!(39))]);
    let file = json!({ "$schema": "x", "name": "mine", "vars": { "alias": "sky", "sky": "#0af" }, "colors": colors });
    let theme = load("other.json", &file.to_string(), "mine").unwrap();
    assert_eq!(theme.fg(Role::Accent).fg, Some(Color::Rgb(0, 0xaa, 0xff)));
    assert_eq!(theme.fg(Role::ThinkingMax).fg, Some(Color::Indexed(39)));
    assert_eq!(theme.describe()["colors"]["accent"], "#00aaff");
}

#[test]
fn a_theme_may_extend_the_bundled_one_that_it_replaces() {
    let theme = load("dark.toml", "name = 'dark'\nextends = 'dark'\nvars.primary = 5", "dark").unwrap();
    assert_eq!(theme.fg(Role::Border).fg, Some(Color::Indexed(5)));
}

#[test]
fn mistakes_are_named() {
    for (body, message) in [
        ("extends = 'dark'\ncolors.acent = 1", "unknown colour \"acent\"; did you mean \"accent\"?"),
        ("extends = 'dark'\ncolors.accent = 'bleu'", "colors.accent: unknown variable \"bleu\""),
        ("extends = 'dark'\ncolors.accent = 256", "256 is not a colour"),
        ("extends = 'dark'\nvars.blue = 'primary'", "circle"),
        ("extends = 'mine'", "extends itself"),
        ("extends = 'drak'", "did you mean \"dark\"?"),
        ("colours = 1", "unknown field `colours`"),
        ("", "colors.accent is missing"),
    ] {
        let error = format!("{:#}", load("mine.toml", &format!("name = 'mine'\n{body}"), "mine").unwrap_err());
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_pair_follows_the_terminal() {
    let (_home, config) = config(&[("COLORFGBG", "0;15")]);
    let pick = |terminal| Theme::load(&config, "light/nord", terminal).unwrap().name;
    assert_eq!([pick(None), pick(Some(Appearance::Dark))], ["light", "nord"]);
}

#[test]
fn colours_follow_what_the_terminal_can_show() {
    let dark = |variables| Theme::load(&config(variables).1, "dark", None).unwrap();
    assert!(matches!(dark(&[]).fg(Role::Accent).fg, Some(Color::Indexed(16..))));
    let plain = dark(&[("NO_COLOR", "1"), ("COLORTERM", "truecolor")]);
    assert_eq!([plain.fg(Role::Accent), plain.fg(Role::Dim)], [Style::new(), Style::new().dim()]);
    assert_eq!(plain.selected(), Style::new().reversed());
}
