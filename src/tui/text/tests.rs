use super::*;

fn wrapped(text: &str, width: usize) -> Vec<String> {
    wrap(text.into(), width).iter().map(Line::to_string).collect()
}

#[test]
fn colour_codes_vanish_and_other_controls_become_visible() {
    assert_eq!(clean("\x1b[1;31mred\x1b[0m\x1b[2J\x1b[?25l"), "red");
    assert_eq!(clean("a\x1b]52;c;aGk=\x07b"), "a␛]52;c;aGk=␇b");
    assert_eq!(clean("nul\0 del\x7f csi\u{9b}2J \u{202e}flip"), "nul␀ del␡ csi�2J �flip");
    assert_eq!(clean("safe\rhidden\r\nnext\r"), "safe␍hidden next");
    assert_eq!(clean("cut\x1b[31"), "cut␛[31");
}

#[test]
fn tabs_reach_the_next_stop() {
    assert_eq!(clean("\ta\t漢\tabcd\te"), "    a   漢  abcd    e");
}

#[test]
fn width_counts_graphemes() {
    assert_eq!(["abc", "漢字", "e\u{301}", "👨‍👩‍👧", "❤️", "1️⃣", "🇯🇵"].map(width), [3, 4, 1, 2, 2, 2, 2]);
}

#[test]
fn lines_break_between_words_and_keep_their_indent() {
    assert_eq!(wrapped("  one two three", 9), ["  one two", "three"]);
    assert_eq!(wrapped("a verylongword b", 6), ["a", "verylo", "ngword", "b"]);
    assert_eq!(wrapped("ab 漢字かな", 6), ["ab 漢", "字かな"]);
    assert_eq!(wrapped("full      ", 4), ["full"]);
    assert_eq!(wrapped("", 4), [""]);
}

#[test]
fn styles_follow_their_text_across_a_break() {
    let bold = Style::new().bold();
    let rows = wrap(Line::from(vec!["one ".into(), Span::styled("two three", bold), "!".into()]), 7);
    assert_eq!(rows[0].spans, ["one ".into(), Span::styled("two", bold)]);
    assert_eq!(rows[1].spans, [Span::styled("three", bold), "!".into()]);
}

#[test]
fn truncation_never_splits_a_wide_character() {
    let cut = |width| truncate(Line::from(vec!["a".into(), "漢字".into()]), width).to_string();
    assert_eq!([0, 1, 3, 4, 5].map(cut), ["", "…", "a…", "a漢…", "a漢字"]);
}

#[test]
fn any_text_fits_any_width_and_loses_only_spaces() {
    let parts = ["a", "word", " ", "   ", "漢", "👨‍👩‍👧", "e\u{301}", "\t", "\x1b[31m", "\x1b", "\0", "ｶﾞ", "\u{200b}"];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let text: String = (0..random.usize(..20)).map(|_| parts[random.usize(..parts.len())]).collect();
        let columns = random.usize(..12);
        let rows = wrapped(&text, columns);
        assert!(rows.iter().all(|row| width(row) <= columns.max(2)), "{text:?} at {columns}: {rows:?}");
        assert_eq!(rows.concat().replace(' ', ""), clean(&text).replace(' ', ""));
        assert!(line_width(&truncate(text.as_str().into(), columns)) <= columns);
        let mut buffer = Buffer::empty(Rect::new(0, 0, columns as u16, 1));
        draw(&Span::raw(&text).into(), Rect::new(0, 0, 20, 1), &mut buffer);
        assert!(buffer.content.iter().all(|cell| !cell.symbol().contains(char::is_control)));
    }
}
