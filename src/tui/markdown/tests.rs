use super::*;
use crate::tui::{text, theme::tests::config};

fn format(theme: &Theme, width: usize) -> Format<'_> {
    Format { theme, width, base: Style::new(), code_indent: "  " }
}

fn plain(text: &str, width: usize) -> Vec<String> {
    let theme = Theme::system(&config(&[]).1);
    render(text, width, &theme).iter().map(|line| line.to_string().trim_end().to_owned()).collect()
}

#[test]
fn lists_and_quotes_hang_their_wrapped_lines() {
    let text = "9. one two three four\n   - [x] inner\n10.\n\n> quoted words that wrap\n>\n> - item";
    let expected =
        ["9. one two three", "   four", "   ◦ [x] inner", "10.", "", "│ quoted words", "│ that wrap", "│", "│ • item"];
    assert_eq!(plain(text, 16), expected);
}

#[test]
fn a_link_shows_its_target_once_and_html_stays_text() {
    assert_eq!(plain("[a](http://b) <http://c> Vec<T> \x1b[31mred", 80), ["a (http://b) http://c Vec<T> red"]);
}

#[test]
fn a_table_aligns_then_wraps_then_becomes_records() {
    let table = "| n | what |\n|--:|---|\n| 10 | one two three |\n| 2 | 漢字 |";
    assert_eq!(plain(table, 40), [" n │ what", "───┼──────────────", "10 │ one two three", " 2 │ 漢字"]);
    assert_eq!(
        plain(table, 12),
        [" n │ what", "───┼────────", "10 │ one two", "   │ three", "───┼────────", " 2 │ 漢字"]
    );
    assert_eq!(plain(table, 9), ["n 10", "what one", "two three", "", "n 2", "what 漢字"]);
}

#[test]
fn deep_nesting_keeps_its_text() {
    assert_eq!(plain(&format!("{}deep", "> ".repeat(20_000)), 12), ["│ │ deep"]);
}

#[test]
fn only_the_open_line_of_a_long_fence_is_parsed_again() {
    let theme = Theme::system(&config(&[]).1);
    let text = format!("Intro\n\n```rust\n{}let open", "let done = 1;\n".repeat(100));
    let mut stream = Stream::default();
    stream.update(&text, format(&theme, 40), &mut Vec::new());
    assert_eq!(&text[stream.offset..], "let open");
}

#[test]
fn a_block_that_the_next_bytes_undo_is_not_kept() {
    let theme = Theme::system(&config(&[]).1);
    for text in ["a\n|b\n-:|x|y\n", "a\r> b\nc\n"] {
        let (mut stream, mut streamed) = (Stream::default(), Vec::new());
        (1..=text.len()).for_each(|end| stream.update(&text[..end], format(&theme, 40), &mut streamed));
        assert_eq!(streamed, rows(text, format(&theme, 40)), "{text:?}");
    }
}

#[test]
fn streamed_text_looks_as_it_does_whole() {
    let parts = [
        "# Title\n",
        "word ",
        "**bold** ",
        "`code` ",
        "漢字 ",
        "\n",
        "\n\n",
        "\r\n",
        "- item\n",
        "  - inner\n",
        "1. first\n",
        "> quote\n",
        "```rust\n",
        "```\n",
        "  ~~~\n",
        "    indented\n",
        "| a | b |\n|---|--:|\n",
        "| 1 | 2 |\n",
        "---\n",
        "===\n",
        "<div>\n",
        "[a](b) ",
        "\t",
    ];
    let theme = Theme::system(&config(&[]).1);
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..600 {
        let mut text: String = (0..random.usize(..25)).map(|_| parts[random.usize(..parts.len())]).collect();
        text.push('\n');
        let format = format(&theme, random.usize(..40));
        let (mut stream, mut streamed) = (Stream::default(), Vec::new());
        for (end, _) in text.char_indices().filter(|_| random.u8(..4) == 0).chain([(text.len(), ' ')]) {
            stream.update(&text[..end], format, &mut streamed);
        }
        assert_eq!(streamed, rows(&text, format), "{text:?}");
        assert!(streamed.iter().all(|row| text::line_width(&row.line) <= format.width.max(2)), "{text:?}");
    }
}
