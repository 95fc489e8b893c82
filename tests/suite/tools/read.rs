use std::{fs::File, io::Cursor};

use base64::{Engine, engine::general_purpose::STANDARD};

use super::*;

#[test]
fn a_long_file_is_read_in_pages() {
    on_each_machine(|sandbox| {
        sandbox.put("long", numbered(1..=3000));
        sandbox.put("wide", format!("{}\n", "x".repeat(20_000)).repeat(4));
        let at = |offset: u32, limit: u32| ("read", json!({ "path": "long", "offset": offset, "limit": limit }));
        let [first, window, last, past, wide] =
            run(sandbox, [read("long"), at(5, 2), at(2001, 1000), at(3001, 1), read("wide")]);
        assert_eq!(first.ok(), numbered(1..=2000) + "\n[Lines 1-2000 of 3000. Continue with offset=2001.]");
        assert_eq!(first.result["details"]["truncation"]["truncatedBy"], "lines");
        assert_eq!(window.ok(), "5\n6\n\n[Lines 5-6 of 3000. Continue with offset=7.]");
        assert_eq!(last.ok(), numbered(2001..=3000));
        past.fails("past the last line, which is 3000");
        assert!(wide.ok().ends_with("x\n\n[Lines 1-2 of 4. Continue with offset=3.]"));
    });
}

#[test]
fn a_window_of_a_huge_file_costs_only_the_window() {
    on_each_machine(|sandbox| {
        // Sparse, and far too large to read through before the deadline.
        let log = sandbox.put("log", numbered(1..=5000));
        File::options().write(true).open(log).unwrap().set_len(1 << 40).unwrap();
        let [start, endless] = run(
            sandbox,
            [("read", json!({ "path": "log", "limit": 10 })), ("read", json!({ "path": "log", "offset": 5001 }))],
        );
        assert_eq!(start.ok(), numbered(1..=10) + "\n[Lines 1-10. Continue with offset=11.]");
        assert_has(endless.ok(), "[The first 50KB of line 5001.");
    });
}

#[test]
fn what_is_no_text_file_gets_a_clear_answer() {
    on_each_machine(|sandbox| {
        prepare(sandbox, r"mkfifo pipe; mkdir folder; printf 'a\000b' >binary; : >empty");
        let [pipe, folder, binary, missing, empty] =
            run(sandbox, ["pipe", "folder", "binary", "missing", "empty"].map(read));
        pipe.fails("Cannot read pipe: it is a pipe");
        folder.fails("it is a folder");
        binary.fails("it is a binary file");
        missing.fails("no such file");
        assert_eq!(empty.ok(), "[The file is empty.]");
    });
}

#[test]
fn files_are_read_however_they_were_saved_or_named() {
    on_each_machine(|sandbox| {
        sandbox.put("bom", "\u{FEFF}café\n");
        sandbox.put("utf16", utf16("café\n"));
        sandbox.put("it's é $(x)/-a", "café\n");
        sandbox.put("@types/a", "café\n");
        sandbox.put(sandbox.home.join("a"), "café\n");
        for outcome in
            run(sandbox, ["bom", "utf16", "it's é $(x)/-a", "@types/a", "@bom", "~/a", "no/../bom"].map(read))
        {
            assert_eq!(outcome.ok(), "café\n");
        }
    });
}

#[test]
fn bundled_files_are_read_without_a_checkout() {
    on_each_machine(|sandbox| {
        let [page] = run(sandbox, [read("builtin:docs/tools.md")]);
        assert!(page.ok().starts_with("# Tools"));
    });
}

#[test]
fn an_image_is_shrunk_to_fit_and_a_damaged_one_is_refused() {
    let png = |width| {
        let mut bytes = Vec::new();
        image::GrayImage::new(width, 30).write_to(&mut Cursor::new(&mut bytes), image::ImageFormat::Png).unwrap();
        bytes
    };
    let data = |outcome: &Outcome| STANDARD.decode(outcome.result["content"][1]["data"].as_str().unwrap()).unwrap();
    on_each_machine(|sandbox| {
        sandbox.put("small.txt", png(40));
        sandbox.put("wide.png", png(3000));
        sandbox.put("cut.png", &png(40)[..45]);
        let [small, wide, cut] = run(sandbox, ["small.txt", "wide.png", "cut.png"].map(read));
        assert_eq!(small.result["content"][1]["mimeType"], "image/png");
        assert_eq!(data(&small), png(40));
        let wide = image::load_from_memory(&data(&wide)).unwrap();
        assert_eq!((wide.width(), wide.height()), (2000, 20));
        cut.fails("cannot be decoded");

        sandbox.settings(json!({ "images": { "autoResize": false } }));
        assert_eq!(data(&run(sandbox, [read("wide.png")])[0]), png(3000));
    });
}
