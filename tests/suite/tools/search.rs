//! `grep`, `find` and `ls`.

use super::*;

fn grep(arguments: Value) -> (&'static str, Value) {
    ("grep", arguments)
}

fn find(pattern: &str) -> (&'static str, Value) {
    ("find", json!({ "pattern": pattern }))
}

#[test]
fn ignored_files_are_passed_over_with_or_without_a_repository() {
    for setup in
        ["", "echo '*' >../.gitignore; git init -q; echo needle >gone; git add src gone; rm gone; git init -q z"]
    {
        on_each_machine(|sandbox| {
            for name in [".hidden", "src/a.rs", "src/b.log", "target/c.rs", "z/d.rs"] {
                sandbox.put(name, "needle\n");
            }
            sandbox.put(".gitignore", "target\n*.log\n");
            sandbox.put("src/binary", "needle\0");
            prepare(sandbox, &format!("mkfifo src/pipe.log; ln -s a.rs src/link; {setup}"));
            let inside = grep(json!({ "pattern": "needle", "path": "target" }));
            let [lines, paths, named] = run(sandbox, [grep(json!({ "pattern": "needle" })), find("*"), inside]);
            assert_eq!(lines.ok(), ".hidden:1: needle\nsrc/a.rs:1: needle\nz/d.rs:1: needle");
            assert_eq!(paths.ok(), ".gitignore\n.hidden\nsrc/\nsrc/a.rs\nsrc/binary\nsrc/link\nz/\nz/d.rs");
            assert_eq!(named.ok(), "target/c.rs:1: needle");
        });
    }
}

#[test]
fn grep_takes_each_of_its_options() {
    on_each_machine(|sandbox| {
        sandbox.put("a.rs", "one\r\nCafé(1)\r\nthree\r\nfour\r\n");
        sandbox.put("b c/d.txt", "café(22)\n");
        sandbox.put("min.js", format!("{}needle{}", "é".repeat(900), "é".repeat(900)));
        let [case, literal, glob, not, context, file, long, none, bad, missing] = run(
            sandbox,
            [
                grep(json!({ "pattern": r"CAFÉ\(\d+\)$", "ignoreCase": true })),
                grep(json!({ "pattern": "(1)", "literal": true })),
                grep(json!({ "pattern": r"\d", "glob": "*.{txt,md}" })),
                grep(json!({ "pattern": r"\d", "glob": "!b c" })),
                grep(json!({ "pattern": "Caf", "context": 1 })),
                grep(json!({ "pattern": "^f", "path": "a.rs" })),
                grep(json!({ "pattern": "needle" })),
                grep(json!({ "pattern": "-nowhere'" })),
                grep(json!({ "pattern": "(" })),
                grep(json!({ "pattern": "a", "path": "missing" })),
            ],
        );
        assert_eq!(case.ok(), "a.rs:2: Café(1)\nb c/d.txt:1: café(22)");
        assert_eq!([literal.ok(), not.ok()], ["a.rs:2: Café(1)"; 2]);
        assert_eq!(glob.ok(), "b c/d.txt:1: café(22)");
        assert_eq!(context.ok(), "a.rs-1- one\na.rs:2: Café(1)\na.rs-3- three");
        assert_eq!(file.ok(), "a.rs:4: four");
        assert_eq!(long.ok(), format!("min.js:1: …{}needle{}…", "é".repeat(50), "é".repeat(197)));
        assert_eq!(none.ok(), "[No line matches.]");
        bad.fails("set literal");
        missing.fails("no such file");
    });
}

#[test]
fn grep_reads_utf16() {
    let sandbox = Sandbox::new();
    sandbox.put("a", utf16("one\r\ncafé\r\n"));
    assert_eq!(run(&sandbox, [grep(json!({ "pattern": "é$" }))])[0].ok(), "a:2: café");
}

#[test]
fn a_limit_keeps_the_first_results_in_order_of_path() {
    on_each_machine(|sandbox| {
        for number in 100..300 {
            sandbox.put(format!("d{}/f{number}", number / 10), "x\nx\n");
        }
        let [lines, paths, names] = run(
            sandbox,
            [
                grep(json!({ "pattern": "x", "limit": 3 })),
                ("find", json!({ "pattern": "f*", "limit": 2 })),
                ("ls", json!({ "limit": 2 })),
            ],
        );
        assert!(lines.ok().starts_with("d10/f100:1: x\nd10/f100:2: x\nd10/f101:1: x\n\n[The first 3 matches."));
        assert_eq!(lines.result["details"]["matchLimitReached"], 3);
        assert!(paths.ok().starts_with("d10/f100\nd10/f101\n\n[The first 2 paths."));
        assert!(names.ok().starts_with("d10/\nd11/\n\n[The first 2 entries."));
    });
}

#[test]
fn a_glob_matches_at_any_depth_unless_it_is_anchored() {
    on_each_machine(|sandbox| {
        for name in ["README.md", "src/a.rs", "src/deep/b.rs", "x/src/c.rs"] {
            sandbox.put(name, "");
        }
        let [any, anchored, deep, folders, lower, upper] =
            run(sandbox, ["src/*.rs", "./src/*.rs", "./src/**/*.rs", "src/", "readme*", "Readme*"].map(find));
        assert_eq!(any.ok(), "src/a.rs\nx/src/c.rs");
        assert_eq!(anchored.ok(), "src/a.rs");
        assert_eq!(deep.ok(), "src/a.rs\nsrc/deep/b.rs");
        assert_eq!(folders.ok(), "src/\nx/src/");
        assert_eq!([lower.ok(), upper.ok()], ["README.md", "[Nothing matches.]"]);
    });
}

#[test]
fn ls_lists_everything_in_one_folder() {
    on_each_machine(|sandbox| {
        prepare(sandbox, "mkdir b; touch .a C 'a b' ..x; ln -s b link; ln -s nowhere dangling");
        let ls = |path| ("ls", json!({ "path": path }));
        let [all, empty, file] = run(sandbox, [".", "b", "C"].map(ls));
        assert_eq!(all.ok(), "..x\n.a\na b\nb/\nC\ndangling\nlink/");
        assert_eq!(empty.ok(), "[The folder is empty.]");
        file.fails("not a folder");
    });
}
