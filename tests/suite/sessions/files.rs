//! The format, and finding a session again.

use super::*;

#[test]
fn a_session_is_a_private_chain_of_entries_where_pi_keeps_them() {
    let s = Sandbox::new();
    s.run(&["-p", "hello"]).ok();
    let [file] = &s.sessions()[..] else { panic!("expected one session") };
    let folder = file.parent().unwrap();
    assert!(folder.ends_with(format!("-{}--", s.project.to_str().unwrap().replace('/', "-"))));
    assert_eq!([file, folder].map(|path| path.metadata().unwrap().permissions().mode() & 0o777), [0o600, 0o700]);

    let lines = parsed(&s.read(file));
    assert_eq!((&lines[0]["version"], &lines[0]["cwd"]), (&json!(3), &json!(s.project)));
    assert!(file.to_str().unwrap().ends_with(&format!("_{}.jsonl", lines[0]["id"].as_str().unwrap())));
    assert!(lines[1]["parentId"].is_null());
    assert!(lines[1..].windows(2).all(|pair| pair[1]["parentId"] == pair[0]["id"]));
    assert_eq!(lines.last().unwrap()["message"]["content"][0]["text"], "done");
}

#[test]
fn starting_without_a_message_makes_no_file() {
    let s = Sandbox::new();
    s.run(&["--mode", "rpc", "--name", "idle"]).ok();
    assert_eq!(s.sessions(), Vec::<PathBuf>::new());
}

#[test]
fn continuing_takes_this_folders_latest_session_from_a_shared_store() {
    let s = Sandbox::new();
    s.run(&["--session-dir", "store", "-p", "mine"]).ok();
    s.put("store/z.jsonl", jsonl(&[header("other", &s.home), entry("a", "", user("not mine"))]));
    s.put("store/zz.jsonl", "not a session\n");
    s.run(&["--session-dir", "store", "-c", "-p", "again"]).ok();
    assert_eq!(sent(&s, 1), ["mine", "done", "again"]);
}

#[test]
fn the_start_of_an_id_finds_a_session_unless_it_is_ambiguous() {
    let s = Sandbox::new();
    s.run(&["--session-id", "abc-1", "-p", "one"]).ok();
    s.run(&["--session-id", "abd-2", "-p", "two"]).ok();
    s.run(&["--session", "ab", "-p", "go"]).fails("2 sessions");
    s.run(&["--session", "abc", "-p", "go"]).ok();
    assert_eq!(sent(&s, 2), ["one", "done", "go"]);
}

#[test]
fn version_1_opens_unchanged_and_is_converted_by_the_first_new_message() {
    let s = Sandbox::new();
    let message = |message: Value| json!({ "type": "message", "timestamp": WHEN, "message": message });
    let old = jsonl(&[
        json!({ "type": "session", "id": "old", "timestamp": WHEN, "cwd": s.project, "provider": "kept" }),
        message(user("forgotten")),
        message(user("remembered")),
        json!({ "type": "compaction", "timestamp": WHEN, "summary": "in short", "firstKeptEntryIndex": 2 }),
        message(json!({ "role": "hookMessage", "customType": "note", "content": "hooked", "display": true })),
    ]);
    s.put("s.jsonl", &old);
    s.run(&["--mode", "rpc", "--session", "s.jsonl"]).ok();
    s.run(&["--export", "s.jsonl"]).ok();
    assert_eq!(s.read("s.jsonl"), old);

    go_on(&s);
    let history = sent(&s, 0).join("|");
    assert_has(&history, "in short");
    assert!(history.ends_with("remembered|hooked|go") && !history.contains("forgotten"), "{history}");
    let lines = parsed(&s.read("s.jsonl"));
    assert_eq!((&lines[0]["version"], &lines[0]["provider"]), (&json!(3), &json!("kept")));
    assert_eq!(lines[3]["firstKeptEntryId"], lines[2]["id"]);
    assert_eq!(lines[4]["message"]["role"], "custom");
    assert!(lines[1..].windows(2).all(|pair| pair[1]["parentId"] == pair[0]["id"]));
}

#[test]
fn version_2_keeps_its_ids_and_its_branches() {
    let s = Sandbox::new();
    stored(&s, &[entry("a", "", user("root")), entry("b", "a", said("left")), entry("c", "a", said("taken"))]);
    s.put("s.jsonl", s.read("s.jsonl").replace(r#""version":3"#, r#""version":2"#));
    go_on(&s);
    assert_eq!(sent(&s, 0), ["root", "taken", "go"]);
    assert_eq!(parsed(&s.read("s.jsonl"))[2]["id"], "b");
}

#[test]
fn a_file_that_an_editor_saved_in_another_encoding_opens() {
    let forms: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for form in forms {
        let s = Sandbox::new();
        s.put("s.jsonl", form(&s.read(stored(&s, &talk(&["café", "thé"])))));
        assert_eq!(go_on(&s).stderr, "");
        go_on(&s);
        assert_eq!(sent(&s, 1), ["café", "thé", "go", "done", "go"]);
    }
}

#[test]
fn half_a_surrogate_pair_costs_one_character() {
    let s = Sandbox::new();
    s.put("s.jsonl", s.read(stored(&s, &talk(&["cut HALF", "so HALF"]))).replace("HALF", r"\ud83d"));
    assert_eq!(go_on(&s).stderr, "");
    assert_eq!(sent(&s, 0), ["cut \u{fffd}", "so \u{fffd}", "go"]);
}

#[test]
fn unknown_entries_and_fields_are_kept_by_a_fork_and_never_sent() {
    let s = Sandbox::new();
    let mut first = entry("a", "", user("hello"));
    first["message"]["mood"] = json!("calm");
    let novel = json!({ "type": "hologram", "data": { "deep": [1] }, "id": "b", "parentId": "a", "timestamp": WHEN });
    let entries =
        [first, novel, entry("c", "b", json!({ "role": "oracle", "content": "?" })), entry("d", "c", said("hi"))];
    let before = s.read(stored(&s, &entries));
    s.run(&["--fork", "s.jsonl", "-p", "go"]).ok();
    assert_eq!(sent(&s, 0), ["hello", "hi", "go"]);
    let fork = parsed(&s.read(&s.sessions()[0]));
    assert_eq!(fork[1..5], entries);
    assert_eq!(fork[0]["parentSession"], json!(s.project.join("s.jsonl")));
    assert_eq!(s.read("s.jsonl"), before);
}

#[test]
fn a_file_that_is_no_session_is_refused_and_left_alone() {
    let s = Sandbox::new();
    s.put("data.jsonl", "{\"id\":\"1\"}\n");
    s.run(&["--session", "data.jsonl", "-p", "go"]).fails("not a session header");
    assert_eq!(s.read("data.jsonl"), "{\"id\":\"1\"}\n");
}
