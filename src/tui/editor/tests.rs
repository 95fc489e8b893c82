//! Each case is text, keys, text. `|` is the caret.

use proptest::{prelude::*, test_runner::RngSeed};
use ratatui::{buffer::Buffer, layout::Rect};

use super::{Editor, History};
use crate::{
    config::{Config, Env, Flags},
    tui::{
        keys::{Action, Keymap},
        kit::{Page, Press},
        terminal::{Input, Stroke},
        theme::Theme,
    },
    ui::Chord,
};

fn theme() -> Theme {
    let home = tempfile::tempdir().unwrap();
    let env = Env::from_iter([("HOME".into(), home.path().display().to_string())]);
    Theme::system(&Config::load(env, Flags { cwd: Some(home.path().into()), ..Flags::default() }).unwrap())
}

fn editor(marked: &str) -> Editor {
    let mut editor = Editor::new(&marked.replace('|', ""));
    editor.caret = marked.find('|').unwrap();
    editor
}

/// Keys are parted by spaces.
fn press(editor: &mut Editor, keys: &str) {
    for key in keys.split(' ') {
        let char = if key == "space" { Some(' ') } else { key.parse().ok() };
        let input = Input::Key(Stroke { char, ..Stroke::from(key.parse::<Chord>().unwrap()) });
        editor.press(&Press { input: &input, keys: &Keymap::default() });
    }
}

fn marked(editor: &Editor) -> String {
    let mut text = editor.text();
    text.insert(editor.caret(), '|');
    text
}

/// The rows, and the caret's column and row.
fn drawn(editor: &mut Editor, theme: &Theme, width: u16, height: u16) -> (Vec<String>, Option<(u16, u16)>) {
    let (keys, area) = (Keymap::default(), Rect::new(0, 0, width, height));
    let (mut page, mut cells) = (Page::new(theme, &keys, width.into(), height.into()), Buffer::empty(area));
    editor.draw(&mut page, "", height.into());
    let cursor = page.paint(area, &mut cells).map(|at| (at.x, at.y));
    let row = |y| (0..width).map(|x| cells[(x, y)].symbol()).collect::<String>().trim_end().to_owned();
    ((0..page.rows()).map(row).collect(), cursor)
}

#[test]
fn keys_edit_as_in_emacs() {
    for (before, keys, after) in [
        ("one two|", "alt+b x", "one x|two"),
        ("|src/main.rs", "alt+f alt+f", "src/|main.rs"),
        ("a\nb|c\nd", "ctrl+a x ctrl+e y", "a\nxbcy|\nd"),
        ("one two three|", "ctrl+w ctrl+w ctrl+a ctrl+y", "two three|one "),
        ("a|b\ncd", "ctrl+k ctrl+k ctrl+e ctrl+y", "acdb\n|"),
        ("a\n|b", "ctrl+u", "a|b"),
        ("one two|", "ctrl+w left ctrl+w ctrl+y alt+y", "two| "),
        ("one|", "alt+y", "one|"),
        ("|", "a b space c d ctrl+-", "ab|"),
        ("keep| this", "ctrl+k ctrl+u ctrl+- ctrl+- ctrl+-", "keep| this"),
        ("|a.b.c", "ctrl+] . ctrl+] .", "a.b|.c"),
        ("a.b.c|", "ctrl+alt+] . ctrl+alt+] z", "a.b|.c"),
        ("long |line\nx\nlong line", "down down", "long line\nx\nlong |line"),
        ("e\u{301}👨‍👩‍👧|", "backspace", "e\u{301}|"),
        ("|e\u{301}🇩🇪x", "right delete", "e\u{301}|x"),
        ("日本|語\nabcdef", "down", "日本語\nabcd|ef"),
        ("a|", "shift+enter b ctrl+j", "a\nb\n|"),
    ] {
        let mut editor = editor(before);
        press(&mut editor, keys);
        assert_eq!(marked(&editor), after, "{before:?} after {keys}");
    }
}

#[test]
fn a_large_paste_is_one_marker_that_cuts_and_undo_take_whole() {
    let (mut editor, big) = (editor("see |"), "line\n".repeat(50));
    editor.paste(&big);
    assert_eq!(drawn(&mut editor, &theme(), 40, 5).0, ["see [paste: 50 lines]"]);
    press(&mut editor, "backspace");
    assert_eq!(editor.text(), "see ");
    press(&mut editor, "ctrl+- ctrl+w ctrl+a ctrl+y");
    assert_eq!(editor.text(), format!("{big}see "));
}

#[test]
fn setting_the_text_keeps_the_markers_that_it_does_not_change() {
    let (mut editor, big) = (editor("a |"), "x".repeat(2000));
    editor.paste(&big);
    editor.set_text(&format!("b {big}"), Some(2));
    assert_eq!(drawn(&mut editor, &theme(), 40, 5), (vec!["b [paste: 2000 characters]".into()], Some((2, 0))));
    editor.set_text(&editor.text(), Some(3));
    assert_eq!(editor.caret(), 2002);
    press(&mut editor, "ctrl+-");
    assert_eq!(editor.text(), format!("a {big}"));
}

#[test]
fn text_that_looks_like_a_marker_stays_as_it_is() {
    let (mut editor, big) = (editor("|"), "x".repeat(2000));
    editor.paste(&big);
    editor.insert("[paste: 2000 characters]\u{108000}");
    assert_eq!(editor.text(), format!("{big}[paste: 2000 characters]\u{108000}"));
}

#[test]
fn rows_break_between_words_and_never_within_a_wide_character() {
    let theme = theme();
    assert_eq!(
        drawn(&mut editor("one two three|"), &theme, 10, 5),
        (vec!["one two".into(), "three".into()], Some((5, 1)))
    );
    assert_eq!(
        drawn(&mut editor("日本語日本|"), &theme, 10, 5),
        (vec!["日 本 語 日".into(), "本".into()], Some((2, 1)))
    );
}

#[test]
fn history_comes_back_to_the_draft_and_survives_a_torn_line() {
    let state = tempfile::tempdir().unwrap();
    std::fs::write(state.path().join("history.jsonl"), "\"old\"\n\"tor").unwrap();
    History::new(state.path(), true).add("two\nlines").unwrap();
    let mut history = History::new(state.path(), true);
    let mut text = "draft".to_owned();
    let seen = [true, true, true, false, false, false].map(|back| {
        text = history.step(back, text.clone()).unwrap_or(text.clone());
        text.clone()
    });
    assert_eq!(seen, ["two\nlines", "old", "old", "two\nlines", "draft", "draft"]);
}

#[test]
fn the_history_file_sheds_its_oldest_prompts() {
    let state = tempfile::tempdir().unwrap();
    let mut history = History::new(state.path(), true);
    (0..10).for_each(|n| history.add(&n.to_string().repeat(600_000)).unwrap());
    let firsts: String = History::new(state.path(), true).prompts().iter().map(|prompt| &prompt[..1]).collect();
    assert_eq!(firsts, "456789");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_caret_is_always_in_view_and_undo_restores_the_text(
        text in "[ab \n\t日😀\u{301}\u{200d}\x1b]{0,30}",
        keys in prop::collection::vec(prop::sample::select(vec![
            "left", "right", "up", "down", "alt+b", "alt+f", "backspace", "delete", "ctrl+w", "ctrl+k", "ctrl+u", "ctrl+y",
            "alt+y", "ctrl+j", "space", "語", "\u{301}", "ctrl+pageUp", "ctrl+a",
        ]), 0..30),
        width in 3u16..12,
    ) {
        let (mut editor, theme) = (Editor::new(&text), theme());
        for key in &keys {
            press(&mut editor, key);
            prop_assert!(drawn(&mut editor, &theme, width, 3).1.is_some());
        }
        keys.iter().for_each(|_| _ = editor.act(Action::Undo));
        prop_assert_eq!(editor.text(), text);
    }
}
