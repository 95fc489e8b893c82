use proptest::{prelude::*, test_runner::RngSeed};

use super::{Edit, replace::apply};

fn edit(old: &str, new: &str) -> Edit {
    Edit { old_text: old.into(), new_text: new.into() }
}

#[track_caller]
fn assert_edits(file: &str, old: &str, new: &str, expected: &str) {
    assert_eq!(String::from_utf8(apply(file.as_bytes(), &[edit(old, new)]).unwrap()).unwrap(), expected);
}

fn refusal(file: &str, edits: &[Edit]) -> String {
    apply(file.as_bytes(), edits).unwrap_err().to_string()
}

#[test]
fn new_lines_end_as_their_neighbours_do() {
    assert_edits("a\r\nb\nc\r\n", "a\nb\n", "x\ny\n", "x\r\ny\nc\r\n");
    assert_edits("a\r\nb\nc\r\n", "a", "a\na2", "a\r\na2\r\nb\nc\r\n");
    assert_edits("a\r\nb\nc\r\n", "b", "b\r\nb2", "a\r\nb\nb2\nc\r\n");
    assert_edits("a\r\nb\nc\n", "a\n", "a\na2\n", "a\r\na2\r\nb\nc\n");
    assert_edits("a\r\nb", "b", "b\nc", "a\r\nb\r\nc");
}

#[test]
fn line_ends_change_when_they_are_all_that_an_edit_changes() {
    assert_edits("a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n");
    assert_edits("a\nb\n", "a\n", "a\r\n", "a\r\nb\n");
}

#[test]
fn folding_finds_the_place_and_never_reaches_the_file() {
    assert_edits(
        "say(“a”, 1) – x  \nend\n",
        "say(\"a\", 1) - x\nend",
        "say(\"a\", 2) - x\nfin",
        "say(“a”, 2) – x  \nfin\n",
    );
    assert_edits("it’s\n", "it's", "x='a'", "x='a'\n");
    assert_edits("a \nb\n", "a\nb", "a\n\nb", "a \n\nb\n");
}

#[test]
fn an_exact_match_beats_a_folded_one() {
    assert_edits("“a” \"a\"", "\"a\"", "b", "“a” b");
}

#[test]
fn bytes_that_are_not_utf8_survive_inside_a_match() {
    assert_eq!(apply(b"caf\xE9 = 1\n", &[edit("caf\u{FFFD} = 1", "caf\u{FFFD} = 2")]).unwrap(), b"caf\xE9 = 2\n");
}

#[test]
fn a_refusal_says_what_to_do() {
    assert!(refusal("x\ny\nx\r\n", &[edit("x\n", "z")]).contains("more than once, at lines 1, 3"));
    assert!(refusal("aaa", &[edit("aa", "b")]).contains("more than once"));
    assert!(refusal("abc", &[edit("bc", "x"), edit("ab", "y")]).contains("edits[1] and edits[0] overlap"));
    assert!(refusal("abc", &[edit("a", "x"), edit("", "y")]).contains("edits[1].oldText is empty"));
    assert!(refusal("fn a() {\n\tb\n}", &[edit("fn a() {\n  b\n}", "")]).contains(r#"line 2, which is: "\tb""#));
}

/// A piece of a line as a file has it, and as a model types it.
fn piece() -> impl Strategy<Value = (&'static [u8], &'static str)> {
    prop::sample::select(vec![
        (&b"word"[..], "word"),
        (b"(x", "(x"),
        (b"\ty", "\ty"),
        (b"\xE9.", "\u{FFFD}."),
        ("é漢".as_bytes(), "é漢"),
        ("“q”".as_bytes(), "\"q\""),
        ("\u{A0}—".as_bytes(), " -"),
    ])
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// Each line is `<N>`, pieces and an end. Edits rename the marks of chosen lines, and quote the rest as typed.
    #[test]
    fn only_what_an_edit_changes_is_changed(
        lines in prop::collection::vec(
            (prop::collection::vec(piece(), 0..5), prop::sample::select(vec!["\n", "\r\n", "  \n", "\t\r\n"]), 0..4u8),
            1..12,
        ),
        reversed: bool,
    ) {
        let (mut file, mut expected, mut edits) = (Vec::new(), Vec::new(), Vec::<Edit>::new());
        let mut is_open = false;
        for (number, (pieces, end, choice)) in lines.iter().enumerate() {
            let mark = |changed: bool| format!("<{}{number}>", if changed { "new" } else { "" });
            let stored = [&pieces.iter().flat_map(|piece| piece.0).copied().collect::<Vec<_>>(), end.as_bytes()].concat();
            let typed = pieces.iter().map(|piece| piece.1).collect::<String>() + "\n";
            // 0 leaves the line out, 1 starts an edit, 2 changes it in the open edit, 3 only quotes it there.
            let is_changed = matches!(choice, 1 | 2);
            file.extend([mark(false).as_bytes(), &stored].concat());
            expected.extend([mark(is_changed).as_bytes(), &stored].concat());
            if *choice == 1 || (*choice > 1 && !is_open) {
                edits.push(edit("", ""));
            }
            is_open = *choice > 0;
            if let Some(open) = edits.last_mut().filter(|_| is_open) {
                open.old_text += format!("{}{typed}", mark(false)).as_str();
                open.new_text += format!("{}{typed}", mark(is_changed)).as_str();
            }
        }
        if reversed {
            edits.reverse();
        }
        prop_assert_eq!(apply(&file, &edits).unwrap().escape_ascii().to_string(), expected.escape_ascii().to_string());
    }

    #[test]
    fn an_edit_of_plain_text_is_a_plain_replacement(file in "[ab \n]{1,24}", old in "[ab \n]{1,4}", new in "[ab \n]{0,6}") {
        let count = (0..file.len()).filter(|at| file[*at..].starts_with(&old)).count();
        let edited = apply(file.as_bytes(), &[edit(&old, &new)]);
        match count {
            0 => {}
            1 => prop_assert_eq!(edited.unwrap(), file.replace(&old, &new).into_bytes()),
            _ => prop_assert!(edited.is_err()),
        }
    }

    /// Whatever the bytes, a model that reads the file again sees its own edit.
    #[test]
    fn the_file_then_reads_as_the_model_expects(
        body in prop::collection::vec(prop::sample::select(vec![&b"a"[..], b" ", b"\n", b"\r\n", b"\xFF", b"'"]), 0..16),
        new in "[ab' \n]{0,12}",
    ) {
        let shown = |bytes: &[u8]| String::from_utf8_lossy(bytes).replace("\r\n", "\n");
        let file = [b"\xE9\r\n<", &body.concat()[..], b">\n"].concat();
        let edited = apply(&file, &[edit(&format!("<{}", shown(&body.concat())), &new)]).unwrap();
        prop_assert!(edited.starts_with(b"\xE9\r\n") && edited.ends_with(b">\n"));
        prop_assert_eq!(shown(&edited), format!("\u{FFFD}\n{new}>\n"));
    }
}
