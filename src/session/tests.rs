use std::{fs, path::PathBuf};

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::{
    chat::{Content, Message},
    config::Env,
};

const HEADER: &str = r#"{"type":"session","version":3,"id":"s","timestamp":"2026-01-01T00:00:00.000Z","cwd":"/"}"#;

fn line(id: &str, parent: Option<&str>) -> String {
    let message = json!({ "role": "user", "content": id });
    json!({ "type": "message", "id": id, "parentId": parent, "timestamp": "", "message": message }).to_string()
}

fn file(lines: &[String]) -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("s.jsonl");
    fs::write(&path, format!("{HEADER}\n{}\n", lines.join("\n"))).unwrap();
    (folder, path)
}

fn said(session: &Session) -> Vec<String> {
    session.context().iter().filter_map(Item::message).map(|message| message.text().into()).collect()
}

fn seeded() -> Config {
    Config { cases: 64, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// The context by its definition: the branch's entries applied one by one to a list of `(id, text, is a summary)`.
fn replayed(branch: &[Entry]) -> Vec<String> {
    let (mut all, mut summary, mut start) = (Vec::<(String, Option<String>)>::new(), None, 0);
    for entry in branch {
        let text = entry.message().filter(|_| entry.kind() == Kind::User).map(|message| message.text().into());
        all.push((entry.id().into(), text));
        match entry.peek() {
            Body::Compaction { summary: text, first_kept_entry_id, .. } => {
                start = all.iter().position(|(id, _)| Some(id) == first_kept_entry_id.as_ref()).unwrap();
                summary = Some(text);
            }
            Body::ContextEdit { target_id, replacement } => {
                let target = all.iter_mut().find(|(id, _)| *id == target_id).unwrap();
                target.1 = replacement.map(|content| crate::chat::text_of(&content).into());
            }
            _ => {}
        }
    }
    summary.into_iter().chain(all.drain(start..).filter_map(|(_, text)| text)).collect()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_context_follows_the_branch_and_survives_reopening_and_forking(steps in prop::collection::vec((0..9, 0..1000_usize), 1..60)) {
        let folder = TempDir::new().unwrap();
        let mut session = Session::create(folder.path(), folder.path(), Origin::default());
        session.append(Message::user("first").into());
        for (number, (step, pick)) in steps.into_iter().enumerate() {
            let text = format!("text {number}");
            let choose = |among: Vec<&Entry>| among.get(pick % among.len().max(1)).map(|entry| entry.id().to_owned());
            let prompt = choose(session.branch().iter().filter(|entry| entry.kind() == Kind::User).collect());
            let any = choose(session.entries().iter().collect()).unwrap();
            let (details, usage) = Default::default();
            match (step, prompt) {
                (0, _) => session.set_leaf(Some(&any)).unwrap(),
                (1, _) if pick % 5 == 0 => session.set_leaf(None).unwrap(),
                (2, kept) => {
                    let first_kept_entry_id = kept.filter(|_| pick % 3 > 0);
                    session.append(Body::Compaction { summary: text, first_kept_entry_id, tokens_before: 1, details, usage, from_hook: false });
                }
                (3, Some(target_id)) => {
                    session.append(Body::ContextEdit { target_id, replacement: (pick % 2 == 0).then(|| vec![Content::text(text)]) });
                }
                (4, _) => _ = session.append(Body::Label { target_id: any, label: (pick % 3 > 0).then_some(text) }),
                _ => _ = session.append(Message::user(text).into()),
            }
            prop_assert_eq!(said(&session), replayed(session.branch()));
        }
        let leaf = session.append(Message::user("last").into());
        let fork = session.fork(Some(folder.path()), folder.path(), Some(leaf.id()), None).unwrap();
        let reopened = Session::read(session.path().unwrap()).unwrap();
        prop_assert_eq!(json!(reopened.entries()), json!(session.entries()));
        for copy in [reopened, Session::read(fork.path().unwrap()).unwrap()] {
            prop_assert_eq!(said(&copy), said(&session));
            prop_assert!(session.branch().iter().all(|entry| copy.label(entry.id()) == session.label(entry.id())));
        }
    }

    #[test]
    fn any_links_give_a_tree_with_every_entry_once(links in prop::collection::vec((0..12_u8, prop::option::of(0..14_u8)), 1..20)) {
        let lines: Vec<_> = links.iter().map(|(id, parent)| line(&id.to_string(), parent.map(|id| id.to_string()).as_deref())).collect();
        let (_folder, path) = file(&lines);
        let session = Session::read(&path).unwrap();
        prop_assert!(links.iter().all(|(id, _)| session.get(&id.to_string()).is_some()));
        prop_assert_eq!(said(&session).pop(), links.last().map(|(id, _)| id.to_string()));
        let snapshot = session.snapshot();
        prop_assert!(snapshot.parents.iter().enumerate().all(|(at, parent)| *parent < Some(at)));
        let mut listed: Vec<_> = snapshot.runs(|_| true).into_iter().flat_map(|run| run.entries).collect();
        listed.sort_unstable();
        prop_assert_eq!(listed, Vec::from_iter(0..snapshot.entries.len()));
    }

    #[test]
    fn a_line_cut_anywhere_loses_only_its_own_entry(which in 0..4_usize, keep in 1..200_usize) {
        let mut lines = [line("a", None), line("b", Some("a")), line("c", Some("b")), line("d", Some("c"))];
        lines[which].truncate(keep % (lines[which].len() - 1) + 1);
        let (_folder, path) = file(&lines);
        let mut session = Session::read(&path).unwrap();
        let mut expected = vec!["a", "b", "c", "d"];
        expected.remove(which);
        prop_assert_eq!(said(&session), expected);
        let line = format!("line {} is damaged", which + 2);
        prop_assert!(session.take_notices().concat().contains(&line));
    }
}

#[test]
fn a_child_may_come_before_its_parent() {
    let (_folder, path) = file(&[line("b", Some("a")), line("a", None), line("c", Some("b"))]);
    let mut session = Session::read(&path).unwrap();
    assert_eq!(said(&session), ["a", "b", "c"]);
    assert_eq!(session.take_notices(), [""; 0]);
}

#[test]
fn a_damaged_entry_that_began_a_branch_does_not_join_it_to_another() {
    let cut = line("lost", Some("a")).replace("}}", "");
    let (_folder, path) = file(&[line("a", None), line("aside", Some("a")), cut, line("c", Some("lost"))]);
    assert_eq!(said(&Session::read(&path).unwrap()), ["a", "c"]);
}

#[test]
fn a_line_of_150_000_entries_opens_and_is_outlined() {
    let id = |number: usize| format!("{number:x}");
    let template = line("ID", Some("PARENT"));
    // The first entry's parent is the last, so the whole file is one loop.
    let link = |number| template.replace("ID", &id(number)).replace("PARENT", &id((number + 149_999) % 150_000));
    let (_folder, path) = file(&(0..150_000).map(link).collect::<Vec<_>>());
    let mut session = Session::read(&path).unwrap();
    assert_eq!(session.context().len(), 150_000);
    assert_eq!(session.snapshot().runs(|_| true).len(), 1);
    assert!(session.take_notices().concat().contains("loop"));
}

#[test]
fn a_field_with_an_unexpected_value_does_not_cost_the_message() {
    let answer = r#""role":"assistant","usage":null,"thinkingLevel":"ultra","timestamp":1.5"#;
    let (_folder, path) = file(&[line("a", None).replace(r#""role":"user""#, answer)]);
    let mut session = Session::read(&path).unwrap();
    assert_eq!(said(&session), ["a"]);
    assert_eq!(session.take_notices(), [""; 0]);
}

#[test]
fn only_lone_surrogates_are_replaced() {
    let parsed: String = json::parse(br#""\ud83d \ude00 \ud83d\ude00 \\ud83d \ud83d\ud83d\ude00""#).unwrap();
    assert_eq!(parsed, "\u{fffd} \u{fffd} 😀 \\ud83d \u{fffd}😀");
}

#[test]
fn an_edited_message_is_the_same_arc_on_every_turn() {
    let mut session = Session::memory(Path::new("/"), Origin::default());
    let target_id = session.append(Message::user("long").into()).id().into();
    session.append(Body::ContextEdit { target_id, replacement: Some(vec![Content::text("short")]) });
    let before = session.context()[0].message().unwrap();
    let leaf = session.append(Message::user("more").into());
    session.set_leaf(Some(leaf.id())).unwrap();
    assert!(Arc::ptr_eq(&before, &session.context()[0].message().unwrap()));
    assert_eq!(before.text(), "short");
}

#[test]
fn side_branches_come_before_the_line_that_has_the_leaf() {
    let links = [("a", None), ("old", Some("a")), ("new", Some("a")), ("side", Some("a")), ("leaf", Some("new"))];
    let (_folder, path) = file(&links.map(|(id, parent)| line(id, parent)));
    let runs = Session::read(&path).unwrap().snapshot().runs(|_| true);
    let shape: Vec<_> = runs.into_iter().map(|run| (run.entries, run.depth)).collect();
    assert_eq!(shape, [(vec![0], 0), (vec![1], 1), (vec![3], 1), (vec![2, 4], 0)]);
}

#[test]
fn secrets_are_masked_and_ordinary_code_is_not() {
    let masked = |text: &str| {
        let mut session = Session::memory(Path::new("/"), Origin::default());
        session.append(Message::user(text).into());
        let env = Env::from_iter([("MY_API_KEY".to_owned(), "opensesame".to_owned())]);
        let (snapshot, found) = export::mask_secrets(&session.snapshot(), &env, &[]);
        (snapshot.entries[0].message().unwrap().text().into_owned(), found.len())
    };
    let random = "A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q7r8";
    let secrets = [
        ("", format!("-----BEGIN RSA PRIVATE KEY-----\n{random}\n-----END RSA PRIVATE KEY-----"), " after"),
        ("use ", format!("sk-ant-api03-{random}"), "."),
        ("", format!("ghp_{random}"), ""),
        ("", format!("xoxb-12-{random}"), ""),
        ("", format!("AKIA{}", "Q7".repeat(8)), ""),
        ("", format!("AIza{random}"), ""),
        ("", format!("eyJ{random}.eyJ{random}.{random}"), ""),
        ("postgres://me:", "hunter22".into(), "@db/app"),
        ("Authorization: Bearer ", random.into(), ""),
        ("\"db_password\": \"", "correct-horse".into(), "\""),
        ("export STRIPE_KEY=", random.into(), "\nls"),
        ("it is ", "opensesame".into(), "!"),
    ];
    for (before, secret, after) in secrets {
        assert_eq!(masked(&format!("{before}{secret}{after}")), (format!("{before}[masked]{after}"), 1));
    }
    let code = "let token = next_token(); API_KEY=$API_KEY task-0123456789-abcdefghijklmnop https://a.example:8080/x@y";
    assert_eq!(masked(code), (code.into(), 0));
}
