use std::path::Path;

use super::Source;
use crate::config::Dirs;

fn parse(text: &str) -> anyhow::Result<Source> {
    let home = || "/home/me".into();
    let dirs = Dirs { home: home(), agent: home(), cwd: home(), state: home(), cache: home(), data: home() };
    Source::parse(text, Path::new("/base"), &dirs)
}

#[test]
fn a_repository_is_the_same_however_its_address_is_spelt() {
    for (text, address, pin) in [
        ("git:example.com/me/tools", "https://example.com/me/tools", None),
        ("git:example.com/me/tools@feature/x", "https://example.com/me/tools", Some("feature/x")),
        ("https://me@Example.com/me/tools.git#v1", "https://me@Example.com/me/tools.git", Some("v1")),
        ("git:git@example.com:me/tools@v1", "git@example.com:me/tools", Some("v1")),
        ("git@example.com:me/tools.git", "git@example.com:me/tools.git", None),
        ("ssh://git@example.com/me/tools/", "ssh://git@example.com/me/tools/", None),
        ("git://example.com/me/tools", "git://example.com/me/tools", None),
    ] {
        let expected =
            Source::Git { url: address.into(), place: "example.com/me/tools".into(), reference: pin.map(Into::into) };
        assert_eq!(parse(text).unwrap(), expected, "{text}");
    }
}

#[test]
fn npm_names_keep_their_scope() {
    let expected = Source::Npm { name: "@me/tools".into(), range: Some("^1.2".into()) };
    assert_eq!(parse("npm:@me/tools@^1.2").unwrap(), expected);
    assert_eq!(parse("npm:@me/tools").unwrap().identity(), expected.identity());
}

#[test]
fn what_git_or_npm_could_take_for_an_option_or_a_command_is_refused() {
    for text in
        ["git:--help/x", "git:ext::true", "git:a.b/c@--help", "git:", "npm:", "npm:-g", "npm:a@..", "npm:a@me/repo"]
    {
        assert!(parse(text).is_err(), "{text}");
    }
}
