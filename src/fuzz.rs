//! Feeds mutated inputs to the parsers that we wrote, looking for panics, hangs and broken invariants.
//!
//! `cargo test --lib -- --ignored --nocapture fuzz` runs it. Each parser gets `FUZZ_SECONDS`, and `FUZZ_SEED` picks
//! the inputs. An input that fails is cut down and printed. A parser of several fields has them parted by `¦`.

use std::{
    path::Path,
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use aws_smithy_eventstream::frame::write_message_to;
use aws_smithy_types::event_stream::{Header, HeaderValue, Message as Frame};
use fastrand::Rng;
use ratatui::text::Span;
use serde_json::{Value, json};

use crate::{
    chat::{Message, StopReason, ToolSpec},
    cli::rpc::commands::Command,
    config::{Config, packages::source::Source},
    context::sources::{arguments, front_matter},
    provider::{Encoder, Repair, tests as wire},
    script::api::html,
    session::{self, Digest, Query, Session, Stats, export},
    tools::{check_arguments, edit::replace},
    tui::{
        markdown,
        terminal::decode::Decoder,
        text,
        theme::{Theme, tests::config},
        transcript::partial::Partial,
    },
    ui::{Chord, diff},
};

const HANG: Duration = Duration::from_secs(10);
const MAX_BYTES: usize = 8 << 10;
/// What is put into an input, parted by `¦`.
const ODD: &str = "\0¦\r¦\r\n¦\n¦\n\n¦\t¦ ¦\x1b¦\x1b[¦\\¦\"¦'¦é¦İ¦漢¦👨‍👩‍👧¦\u{301}¦\u{200b}¦\u{feff}¦\u{a0}¦\u{85}¦\u{2028}¦’¦\\ud83d¦\\ude00";
/// What takes the place of a word, a number or a quoted string.
const VALUES: &str =
    r#"null¦true¦0¦1¦-1¦1.5¦1e308¦65536¦4294967295¦18446744073709551615¦""¦"é"¦"|"¦"\ud83d"¦[]¦[null]¦{}¦[{}]"#;

fn mutate(input: &mut Vec<u8>, other: &[u8], rng: &mut Rng) {
    let stretch = |bytes: &[u8], rng: &mut Rng| {
        let (start, longest) = (rng.usize(..=bytes.len()), 1 << rng.u8(..9));
        start..bytes.len().min(start + rng.usize(1..=longest))
    };
    let pick = |list: &str, rng: &mut Rng| Vec::from(rng.choice(Vec::from_iter(list.split('¦'))).unwrap());
    let line = |bytes: &[u8], rng: &mut Rng| {
        let lines = Vec::from_iter(bytes.split_inclusive(|byte| *byte == b'\n'));
        let at = rng.usize(..=lines.len());
        let start = lines[..at].concat().len();
        start..start + lines.get(at).map_or(0, |line| line.len())
    };
    let range = stretch(input, rng);
    let at = range.start;
    let (range, new) = match rng.u8(..10) {
        0 => (range, Vec::new()),
        1 => (at..input.len().min(at + 1), vec![rng.u8(..)]),
        2 => (at..at, input[range].repeat(1 << rng.u8(..8))),
        3 => (at..at, other[stretch(other, rng)].to_vec()),
        4 | 5 => (at..at, pick(ODD, rng)),
        6 | 7 => (line(input, rng), other[line(other, rng)].repeat(rng.usize(..3))),
        _ => {
            let outside = |byte: &u8| !byte.is_ascii_alphanumeric() && !b"\"_.".contains(byte);
            let start = input[..at].iter().rposition(outside).map_or(0, |before| before + 1);
            (start..input[at..].iter().position(outside).map_or(input.len(), |after| at + after), pick(VALUES, rng))
        }
    };
    input.splice(range, new);
    input.truncate(MAX_BYTES);
}

/// Tries mutations of the seeds until the time is up. `check` panics on a fault.
fn fuzz(seeds: &[&str], check: impl Fn(&[u8], &Config) + Sync) {
    let setting = |name, usual| std::env::var(name).map_or(usual, |value| value.parse::<u64>().unwrap());
    let (mut rng, time) = (Rng::with_seed(setting("FUZZ_SEED", 1)), Duration::from_secs(setting("FUZZ_SECONDS", 5)));
    let (name, (_home, config)) = (thread::current().name().unwrap().to_owned(), config(&[]));
    let (started, inputs) = mpsc::channel::<Vec<u8>>();
    thread::spawn(move || {
        let mut input = Vec::new();
        while let Ok(next) = inputs.recv_timeout(HANG) {
            input = next;
        }
        if inputs.try_recv() != Err(mpsc::TryRecvError::Disconnected) {
            eprintln!("a parser hangs on b\"{}\"", input.escape_ascii());
            std::process::exit(1);
        }
    });
    let fails = |input: &[u8]| {
        started.send(input.to_vec()).unwrap();
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(input, &config))).is_err()
    };
    let (start, mut tried) = (Instant::now(), 0);
    while start.elapsed() < time {
        let mut input = rng.choice(seeds).unwrap().as_bytes().to_vec();
        (0..rng.u8(1..6)).for_each(|_| mutate(&mut input, rng.choice(seeds).unwrap().as_bytes(), &mut rng));
        tried += 1;
        if fails(&input) {
            for size in [512, 64, 8, 1] {
                for at in (0..input.len()).step_by(size).rev() {
                    let shorter = [&input[..at], input.get(at + size..).unwrap_or_default()].concat();
                    input = if fails(&shorter) { shorter } else { input };
                }
            }
            fails(&input);
            panic!("input {tried} fails, cut down to b\"{}\"", input.escape_ascii());
        }
    }
    println!("{name}: {tried} inputs");
}

fn fuzz_text<const N: usize>(seeds: &[&str], check: impl Fn([&str; N], &Config) + Sync) {
    fuzz(seeds, |bytes, config| {
        let text = String::from_utf8_lossy(bytes);
        let mut fields = text.splitn(N, '¦');
        check([(); N].map(|()| fields.next().unwrap_or_default()), config);
    });
}

/// A size of chunk or a width, which varies with the input and is the same when that is tried again.
fn size(input: impl AsRef<[u8]>, largest: usize) -> usize {
    1 + input.as_ref().iter().map(|byte| usize::from(*byte)).sum::<usize>() % largest
}

/// Whatever was read can be sent on to a model.
fn assert_sendable(history: &[Arc<Message>], api: &str, config: &Config) {
    let request = wire::request(&wire::model(api), &mut Repair::default(), history);
    serde_json::from_slice::<Value>(&Encoder::default().encode(&request, config).unwrap().to_vec()).unwrap();
}

fn stream(api: &str, body: &[u8], config: &Config) {
    let (whole, split) = (wire::answer(api, [body].into_iter()), wire::answer(api, body.chunks(size(body, 40))));
    assert_eq!(whole.stop_reason, split.stop_reason);
    assert!(whole.stop_reason == StopReason::Error || whole == split);
    assert!(whole.tool_calls().all(|call| !call.id.is_empty() && call.arguments.is_object()));
    let message = Arc::new(Message::Assistant(whole));
    serde_json::from_slice::<Message>(&serde_json::to_vec(&message).unwrap()).unwrap();
    assert_sendable(&[message], api, config);
}

/// The seeds in one of the files under tests/fuzz, which parts them by a line of `====`.
macro_rules! seeds {
    ($file:literal) => {
        &Vec::from_iter(include_str!(concat!("../tests/fuzz/", $file)).split("====\n"))
    };
}

#[test]
#[ignore]
fn chat_completions() {
    fuzz(seeds!("chat.txt"), |body, config| stream("openai-completions", body, config));
}

#[test]
#[ignore]
fn responses() {
    fuzz(seeds!("responses.txt"), |body, config| stream("openai-responses", body, config));
}

#[test]
#[ignore]
fn anthropic() {
    fuzz(seeds!("anthropic.txt"), |body, config| stream("anthropic-messages", body, config));
}

#[test]
#[ignore]
fn google() {
    fuzz(seeds!("google.txt"), |body, config| stream("google-generative-ai", body, config));
}

/// Frames carry checksums, so they are made from the mutated lines. A line that names no event goes in as it is.
#[test]
#[ignore]
fn bedrock() {
    fuzz_text(seeds!("bedrock.txt"), |[lines], config| {
        let mut body = Vec::new();
        for line in lines.lines() {
            let Some((name, data)) = line.split_once(' ') else {
                body.extend(line.bytes());
                continue;
            };
            let name = Header::new(":event-type", HeaderValue::String(name.to_owned().into()));
            write_message_to(&Frame::new(data.to_owned()).add_header(name), &mut body).unwrap();
        }
        stream("bedrock-converse-stream", &body, config);
    });
}

#[test]
#[ignore]
fn session_files() {
    fuzz(seeds!("session.txt"), |bytes, config| {
        let path = config.dirs.home.join("session.jsonl");
        std::fs::write(&path, bytes).unwrap();
        let Ok(session) = Session::read(&path) else { return };
        assert!(session.branch().windows(2).all(|pair| pair[1].parent_id() == Some(pair[0].id())));
        let history = Vec::from_iter(session.context().iter().filter_map(|item| item.message()));
        assert_sendable(&history, wire::APIS[size(bytes, wire::APIS.len()) - 1], config);
        session.entries().iter().for_each(|entry| drop(Digest::of(entry)));
        let snapshot = session.snapshot();
        drop((Stats::of(session.entries()), snapshot.runs(|_| true), export::markdown(&snapshot)));
    });
}

#[test]
#[ignore]
fn terminal_input() {
    let seeds = [
        "aé漢\r\x7f\x1bb\x1b[1;5A\x1bOP\x1b[[A\x1b\x1b[D\x1b[15;2~\x1b[27;2;13~\x1b[1089:1057:99;6:1u\x1b[57414u",
        "\x1b[200~a\r\nb\x1b[201~\x1b[<0;10;5M\x1b[<65;1;1m\x1b[M !!\x1b[?997;1n\x1b[?62;4c",
        "\x1b]11;rgb:ffff/80/0\x1b\\\x1b]11;rgba:0/0/0/0\x07\x1bP>|term\x1b\\\x1b_Gi=1;OK\x1b\\",
    ];
    fuzz(&seeds, |bytes, _| {
        let decode = |size: usize| {
            let mut decoder = Decoder::default();
            let inputs = [bytes.chunks(size).flat_map(|chunk| decoder.feed(chunk)).collect(), decoder.give_up()];
            assert_eq!(decoder.patience(), None);
            inputs.concat()
        };
        assert_eq!(decode(size(bytes, 8)), decode(MAX_BYTES));
        let mut hasty = Decoder::default();
        bytes.chunks(size(bytes, 8)).for_each(|chunk| drop((hasty.feed(chunk), hasty.give_up())));
    });
}

#[test]
#[ignore]
fn chords() {
    fuzz_text(&["ctrl+shift+x", "alt+pageUp", "super++", "F12", "space", "é"], |[text], _| {
        let Ok(chord) = text.parse::<Chord>() else { return };
        assert_eq!(chord.to_string().parse::<Chord>().unwrap(), chord);
    });
}

#[test]
#[ignore]
fn front_matter_and_templates() {
    fuzz_text(seeds!("template.txt"), |[file, typed], _| {
        let body = front_matter::<Value>(Path::new("t.md"), file).map_or(file, |(_, body)| body);
        let filled = arguments::substitute(body, &arguments::split(typed)).unwrap();
        assert!(body.contains('$') || filled == body);
    });
}

#[test]
#[ignore]
fn edits() {
    let seeds =
        ["\u{feff}a “b” \r\nc — d\r\n¦a \"b\"\nc - d¦a \"x\"\n\nc - d", "one \n\ttwo\nend¦one\n\ttwo\n¦two\r\n"];
    fuzz_text(&seeds, |[file, old, new], _| {
        let edit = |new| serde_json::from_value(json!({ "oldText": old, "newText": new })).unwrap();
        let Ok(changed) = replace::apply(file.as_bytes(), &[edit(new)]) else { return };
        String::from_utf8(changed).unwrap();
        let unchanged = String::from_utf8(replace::apply(file.as_bytes(), &[edit(old)]).unwrap()).unwrap();
        assert_eq!(unchanged.replace('\r', ""), file.replace('\r', ""));
    });
}

#[test]
#[ignore]
fn tool_arguments() {
    fuzz_text(seeds!("arguments.txt"), |[schema, sent], _| {
        let (mut partial, mut so_far) = (Partial::default(), json!({}));
        sent.split_inclusive(['\\', 'e']).for_each(|piece| partial.feed(piece, &mut so_far));
        let (Ok(parameters), Ok(sent)) = (schema.parse(), sent.parse()) else { return };
        drop(check_arguments(&ToolSpec { parameters, ..ToolSpec::default() }, sent));
    });
}

#[test]
#[ignore]
fn streamed_markdown() {
    let theme = Theme::system(&config(&[]).1);
    fuzz_text(seeds!("markdown.txt"), |[source], _| {
        let source = format!("{source}\n");
        let format =
            markdown::Format { theme: &theme, width: size(&source, 50), base: Default::default(), code_indent: "  " };
        let (mut stream, mut rows) = (markdown::Stream::default(), Vec::new());
        let ends = source.char_indices().map(|(at, _)| at).step_by(size(&source, 9) + source.len() / 40);
        ends.chain([source.len()]).for_each(|end| stream.update(&source[..end], format, &mut rows));
        assert!(rows.iter().all(|row| text::line_width(&row.line) <= format.width.max(2)));
        assert!(rows.iter().all(|row| !row.line.to_string().contains(char::is_control)));
        // A link's definition counts only once the text is whole.
        assert!(source.contains("]:") || rows == markdown::rows(&source, format));
    });
}

#[test]
#[ignore]
fn cleaning_and_wrapping() {
    fuzz_text(
        &["  one two\tthree 漢字かな ｶﾞ e\u{301} ❤️ 🇯🇵 لا", "\x1b[1;31mred\x1b]52;c;aGk=\x07\r\n\u{202e}"],
        |[line], _| {
            let (clean, width) = (text::clean(line), size(line, 12));
            assert!(!clean.contains(char::is_control) && text::clean(&clean) == clean);
            let rows = Vec::from_iter(text::wrap(Span::raw(line).into(), width).iter().map(ToString::to_string));
            assert!(rows.iter().all(|row| text::width(row) <= width || text::cells(row).count() == 1));
            assert_eq!(rows.concat().replace(' ', ""), clean.replace(' ', ""));
            assert!(text::line_width(&text::truncate(Span::raw(line).into(), width)) <= width);
        },
    );
}

#[test]
#[ignore]
fn patches() {
    let seed =
        "--- a\n+++ b\n@@ -3,2 +3,3 @@\n same\n-let é = 1;\n+let 漢 = 1;\n@@ -20 +21 @@\n-a b\n\\ No newline\n+a c\n";
    fuzz_text(&[seed], |[patch], _| {
        for line in diff::parse(patch) {
            assert!(line.changed.iter().all(|range| line.text.get(range.clone()).is_some()));
        }
    });
}

#[test]
#[ignore]
fn package_sources() {
    let seeds = ["npm:@me/a@^1.2", "git:a.b/me/c@v1", "git@a.b:me/c.git", "https://me@a.b/c#v1", "git:~/a@b", "a.tgz"];
    fuzz_text(&seeds, |[typed], config| match Source::parse(typed, Path::new("/base"), &config.dirs) {
        Ok(Source::Git { url: name, reference: version, .. } | Source::Npm { name, range: version }) => {
            assert!(!name.starts_with('-') && !name.starts_with("ext::") && version.as_deref() != Some(""));
        }
        other => drop(other),
    });
}

#[test]
#[ignore]
fn web_pages() {
    fuzz_text(seeds!("page.txt"), |[page], _| drop(html::read_page(page, "https://example.com/a/".parse().ok())));
}

#[test]
#[ignore]
fn searches() {
    fuzz_text(&["é \"b  c¦a É b\nc", "re:(漢|b)+$¦é漢"], |[typed, text], _| {
        drop(Query::new(typed).excerpt(text))
    });
}

#[test]
#[ignore]
fn rpc_lines() {
    let seeds = [
        r#"{"type":"prompt","message":"a\ud83d","images":[{"data":"","mimeType":"a"}],"streamingBehavior":"steer"}"#,
        r#"{"id":1,"type":"set_thinking_level","level":"high"}"#,
    ];
    fuzz(&seeds, |line, _| drop(session::parse_json(line).map(Command::read)));
}
