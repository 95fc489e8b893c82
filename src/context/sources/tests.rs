use std::path::Path;

use proptest::{prelude::*, test_runner::RngSeed};

use super::{
    arguments::{split, substitute},
    front_matter,
    front_matter::FrontMatter,
};

fn expand(template: &str, typed: &str) -> String {
    substitute(template, &split(typed)).unwrap()
}

#[test]
fn arguments_split_as_people_type_them() {
    for (typed, expected) in [
        (r#"a "b c" 'd e'"#, &["a", "b c", "d e"][..]),
        ("it doesn't work, don't ask", &["it", "doesn't", "work,", "don't", "ask"]),
        ("'it's fine' 'tis isn't", &["it's fine", "'tis", "isn't"]),
        (r#""never closed"#, &["\"never", "closed"]),
        (r#""the \"fast\" path""#, &[r#"the "fast" path"#]),
        (r#""C:\dir\file" a\ b"#, &[r"C:\dir\file", r"a\", "b"]),
        (r#""" x"#, &["", "x"]),
        ("one\n\ttwo  ", &["one", "two"]),
    ] {
        assert_eq!(split(typed), expected, "{typed}");
    }
}

#[test]
fn every_substitution_works() {
    for (template, expected) in [
        ("$1|$2|$4|$0|$99999999999999999999999", "a|b c|||"),
        ("$@|$ARGUMENTS", "a b c d|a b c d"),
        ("${1:-x}|${4:-x y}|${@:-x}", "a|x y|a b c d"),
        ("${@:2}|${@:2:1}|${@:0}|${@:9}|${@:1:0}", "b c d|b c|a b c d||"),
        ("$HOME ${name} $ ${1", "$HOME ${name} $ ${1"),
    ] {
        assert_eq!(expand(template, "a 'b c' d"), expected, "{template}");
    }
    assert_eq!(expand("${@:-all of $1}", ""), "all of $1");
}

#[test]
fn front_matter_is_read_as_it_was_meant() {
    for (yaml, expected) in [
        ("description: Use for: tests", "Use for: tests"),
        ("description: It's for: tests,\n  and: more\nname: x", "It's for: tests, and: more"),
        ("description: \"Quick\" checks", "\"Quick\" checks"),
        ("description: 'Quoted: yes' # why\nother: a: b", "Quoted: yes"),
        ("description: [draft] notes", "[draft] notes"),
        ("description: `code` first", "`code` first"),
        ("description: >-\n  Folded: one\n  two\nmetadata:\n  a: [1]", "Folded: one two"),
        ("description: Plain # why\nother: a: b\ndisable-model-invocation: true", "Plain"),
        ("description: \"Two\\nlines\"", "Two\nlines"),
        ("description: 2024", "2024"),
    ] {
        let text = format!("---\n{yaml}\n---\nBody\n");
        let (front, body) = front_matter::<FrontMatter>(Path::new("x.md"), &text).unwrap();
        assert_eq!((front.description.as_deref(), body), (Some(expected), "Body"), "{yaml}");
    }
}

#[test]
fn broken_front_matter_is_reported_with_its_line() {
    for (text, line) in [("---\nname: x\ndisable-model-invocation: perhaps\n---\n", 3), ("\n---\nname: x\n", 2)] {
        assert_eq!(front_matter::<FrontMatter>(Path::new("x.md"), text).err().unwrap().line, Some(line), "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn quoted_arguments_arrive_whole_and_are_never_expanded_again(
        arguments in prop::collection::vec(r#"([a-zé中 '"\n]|\\n|\$1|\$@|\$ARGUMENTS|\$\{2:-x\}){0,6}"#, 0..5),
        literal in "[a-z |\n]{0,8}",
    ) {
        let typed: Vec<_> = arguments.iter().map(|argument| format!("\"{}\"", argument.replace('"', "\\\""))).collect();
        let nth = |index| arguments.get(index).map_or("", String::as_str);
        let expected = format!("{literal}<{}><{}><{}>", nth(1), arguments.join(" "), nth(0));
        prop_assert_eq!(expand(&format!("{literal}<$2><$@><${{@:1:1}}>"), &typed.join(" ")), expected);
    }

    #[test]
    fn splitting_loses_only_quotes_and_spaces(typed in r#"[a-c中 '"\\]{0,24}"#) {
        let letters = |text: &str| text.chars().filter(|letter| letter.is_alphabetic()).collect::<String>();
        prop_assert_eq!(letters(&split(&typed).concat()), letters(&typed));
    }
}
