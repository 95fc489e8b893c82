//! `edit` and `write`. The matching itself is tested beside its code.

use std::{fs, os::unix::fs::MetadataExt};

use super::*;

#[test]
fn every_byte_outside_a_match_stays() {
    on_each_machine(|sandbox| {
        let cases: [(&str, &[u8], &[u8]); 5] = [
            ("latin1", b"caf\xE9\na = 1\nb\n", b"caf\xE9\na = 2\nnew\nb\n"),
            ("mixed", b"top\na = 1\r\nb\n", b"top\na = 2\r\nnew\r\nb\n"),
            ("spaces", "“q”  \na = 1  \nb\n".as_bytes(), "“q”  \na = 2\nnew  \nb\n".as_bytes()),
            ("bom", b"\xEF\xBB\xBFa = 1\nb", b"\xEF\xBB\xBFa = 2\nnew\nb"),
            ("utf16", &utf16("é\r\na = 1\r\nb\r\n"), &utf16("é\r\na = 2\r\nnew\r\nb\r\n")),
        ];
        for (name, before, _) in cases {
            sandbox.put(name, before);
        }
        let outcomes = run(sandbox, cases.map(|(name, ..)| edit(name, "a = 1\nb", "a = 2\nnew\nb")));
        for ((name, _, after), outcome) in cases.iter().zip(outcomes) {
            outcome.ok();
            let stored = fs::read(sandbox.project.join(name)).unwrap();
            assert_eq!(stored.escape_ascii().to_string(), after.escape_ascii().to_string());
        }
    });
}

#[test]
fn two_edits_of_one_file_in_one_reply_land_in_order() {
    on_each_machine(|sandbox| {
        let [.., seen] = run(
            sandbox,
            [write("d/e/a", "one\n"), edit("d/e/a", "one", "two"), edit("d/e/a", "two", "3"), read("d/e/a")],
        );
        assert_eq!(seen.ok(), "3\n");
    });
}

#[test]
fn one_bad_edit_stops_all_of_its_call() {
    let sandbox = Sandbox::new();
    sandbox.put("a", "one\ntwo\n");
    let edits = json!([{ "oldText": "one", "newText": "1" }, { "oldText": "1", "newText": "uno" }]);
    let [bad, same] = run(&sandbox, [("edit", json!({ "path": "a", "edits": edits })), edit("a", "one", "one")]);
    bad.fails("edits[1].oldText was not found");
    same.fails("would change nothing");
    assert_eq!(sandbox.read("a"), "one\ntwo\n");
}

#[test]
fn an_edit_reports_its_diff() {
    let sandbox = Sandbox::new();
    sandbox.put("a", numbered(1..=20));
    let [outcome] = run(&sandbox, [edit("a", "\n8\n", "\nx\ny\n")]);
    let expected = json!({
        "diff": "    ...\n  4 4\n  5 5\n  6 6\n  7 7\n- 8 8\n+ 8 x\n+ 9 y\n  9 9\n 10 10\n 11 11\n 12 12\n    ...",
        "patch": "--- a\n+++ a\n@@ -4,9 +4,10 @@\n 4\n 5\n 6\n 7\n-8\n+x\n+y\n 9\n 10\n 11\n 12\n",
        "firstChangedLine": 8,
    });
    assert_eq!(outcome.result["details"], expected);
}

#[test]
fn a_file_keeps_its_links_and_its_mode() {
    on_each_machine(|sandbox| {
        prepare(
            sandbox,
            "echo a long old text >real; chmod 751 real; ln real hard; ln -s real soft; ln -s new dangling",
        );
        for outcome in run(sandbox, [write("soft", "one"), edit("soft", "one", "two"), write("dangling", "made")]) {
            outcome.ok();
        }
        assert_eq!([sandbox.read("hard"), sandbox.read("new")], ["two", "made"]);
        assert!(sandbox.project.join("soft").is_symlink());
        assert_eq!(sandbox.project.join("real").metadata().unwrap().mode() & 0o777, 0o751);
    });
}

#[test]
fn only_regular_files_are_written() {
    on_each_machine(|sandbox| {
        prepare(sandbox, "mkfifo pipe; mkdir folder");
        let [pipe, folder, missing] =
            run(sandbox, [write("pipe", "x"), write("folder", "x"), edit("missing", "a", "b")]);
        pipe.fails("not a regular file");
        folder.fails("it is a folder");
        missing.fails("no such file");
    });
}

#[test]
fn a_write_that_runs_out_of_room_leaves_the_old_content() {
    on_each_machine(|sandbox| {
        let (small, large, new) = ("old\n".to_owned(), "old\n".repeat(50_000), "new\n".repeat(40_000));
        sandbox.put("small", &small);
        sandbox.put("large", &large);
        sandbox.model.script([calls(["small", "large", "fresh"].map(|name| write(name, &new)))]);
        // A limit on the size of files stands in for a full disk.
        let mut limited = Command::new("sh");
        limited.args([
            "-c",
            r#"trap '' XFSZ; ulimit -f 64; exec "$0" --no-session --mode json go </dev/null"#,
            Sandbox::PROGRAM,
        ]);
        limited.env_clear().envs(&sandbox.env).current_dir(&sandbox.project);
        let events = String::from_utf8(limited.output().unwrap().stdout).unwrap();
        let outcomes = Outcome::all(&events.lines().map(|line| line.parse().unwrap()).collect::<Vec<_>>());
        assert_eq!(outcomes.len(), 3);
        outcomes.iter().for_each(|outcome| outcome.fails("nothing was changed"));
        assert!(sandbox.read("small") == small && sandbox.read("large") == large);
        assert!(!sandbox.project.join("fresh").exists());
    });
}
