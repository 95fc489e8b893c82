//! Images and links, where the terminal has them.

use std::io::Cursor;

use base64::{Engine, prelude::BASE64_STANDARD};
use regex::Regex;
use serde_json::{Value, json};

use super::{answer, numbered, place, resume, used};
use crate::support::{
    Sandbox, assert_has, assert_lacks,
    terminal::key::{self, ctrl},
    until,
};

/// Ten cells by four, at the size that is taken for a terminal that gives none.
fn picture() -> [Value; 2] {
    let mut png = Cursor::new(Vec::new());
    image::RgbImage::from_pixel(90, 72, image::Rgb([200, 0, 0])).write_to(&mut png, image::ImageFormat::Png).unwrap();
    let image = json!({"type": "image", "mimeType": "image/png", "data": BASE64_STANDARD.encode(png.get_ref())});
    used("read", json!({"path": "a.png"}), json!([image]))
}

/// The size of each image that a pattern's last group holds.
fn sent(output: &str, pattern: &str) -> Vec<(u32, u32)> {
    let decode = |data: &str| image::load_from_memory(&BASE64_STANDARD.decode(data).unwrap()).unwrap();
    let images = Regex::new(pattern).unwrap().captures_iter(output).map(|it| decode(&it[1])).collect::<Vec<_>>();
    images.iter().map(|image| (image.width(), image.height())).collect()
}

#[test]
fn without_a_protocol_an_image_is_a_caption_and_a_broken_one_has_no_size() {
    let sandbox = Sandbox::new();
    let broken = json!({"role": "user", "content": [{"type": "image", "mimeType": "image/gif", "data": "\x1b!"}]});
    let terminal = resume(&sandbox, picture().into_iter().chain([broken]), 24);
    assert_has(terminal.wait_for("[image/gif]"), "✓ read a.png\n   [image/png, 90×72]\n\n   [image/gif]");
    assert_lacks(terminal.output(), "\x1b_G");
}

#[test]
fn kitty_gets_an_image_once_shows_it_by_placeholders_and_is_told_to_free_it() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("TERM", "xterm-kitty");
    let mut terminal = resume(&sandbox, [answer(&numbered("line", 30))].into_iter().chain(picture()), 24);
    terminal.wait_until("the placeholders", |screen| screen.matches('\u{10eeee}').count() == 40);
    terminal.press(key::PAGE_UP).wait_gone("\u{10eeee}");
    terminal.press("\x1b[1;5F").wait_for("\u{10eeee}\u{310}");
    terminal.press(ctrl('d')).wait_exit();
    let output = terminal.output();
    assert_eq!(sent(&output, r"\x1b_Ga=T,U=1,f=100,i=\d+,c=10,r=4,q=2,m=0;([^\x1b]*)"), [(90, 72)]);
    assert_has(output, "\x1b_Ga=d,d=I");
}

#[test]
fn iterm2_gets_the_rows_of_an_image_that_are_in_view() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("TERM_PROGRAM", "iTerm.app");
    let terminal = resume(&sandbox, picture().into_iter().chain([answer(&numbered("line", 15))]), 24);
    let strips =
        || sent(&terminal.output(), r"\x1b\]1337;File=inline=1;size=\d+;width=10;height=1;[^:]*:([^\x07]*)\x07");
    let rows_in_view = usize::from(place(&terminal, "line 2").0) - 2;
    assert!((1..4).contains(&rows_in_view));
    until("the strips", || strips() == vec![(90, 18); rows_in_view]);
}

#[test]
fn an_address_is_a_link_to_itself_even_where_it_wraps() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("PI_HYPERLINKS", "1");
    let address = format!("https://example.com/{}_(b)", "a".repeat(70));
    let terminal = resume(&sandbox, [answer(&format!("See [this](<{address}>)."))], 24);
    terminal.wait_for("_(b)).");
    let cells = Regex::new(r"\x1b\]8;id=\w+;([^\x1b]+)\x1b\\(.)").unwrap();
    let output = terminal.output();
    assert!(cells.captures_iter(&output).all(|cell| cell[1] == address));
    assert_has(cells.captures_iter(&output).map(|cell| cell[2].to_owned()).collect::<String>(), &address);
}
