//! What holds for any cut of a stream and for any history. The random cases are seeded.

use std::sync::Arc;

use fastrand::Rng;
use parking_lot::Mutex;
use pi_lua::{Assistant, Content, Image, Message, StopReason, ToolCall, ToolResult, User};
use serde_json::{Value, json};

use super::vendor::{ALL, APIS, Answer, BEDROCK, Item, Vendors};
use super::{BACKOFF, Client, PNG, for_each, gist, request};
use crate::support::Reply;

fn sample() -> Answer {
    Answer::says("né\n🦀").thinking("hm…").calling("read", json!({"path": "é\"\\"}))
}

/// The frames of [`sample`], and what they come to when they arrive as they were sent.
fn record(vendors: &Vendors, client: &Client) -> (Vec<Vec<u8>>, Assistant) {
    let recorded = Arc::new(Mutex::new(Vec::new()));
    let keep = recorded.clone();
    vendors.script([sample().delivered(move |frames| {
        keep.lock().clone_from(&frames);
        Reply::raw(frames)
    })]);
    let whole = client.greet().unwrap();
    assert_eq!(gist(&whole.content), ["(hm…)", "né\n🦀", r#"read {"path":"é\"\\"}"#], "{whole:?}");
    (recorded.lock().clone(), whole)
}

#[test]
fn a_stream_cut_at_any_byte_is_retried_or_whole() {
    for_each(&APIS, |target| {
        let (vendors, mut rng) = (Vendors::new(), Rng::with_seed(6));
        let client = Client::new(&vendors.sandbox, target);
        let (frames, whole) = record(&vendors, &client);
        let bytes = frames.concat();
        let last_frame = bytes.len() - frames.last().unwrap().len();
        for end in 0..=bytes.len() {
            // A body that ends in good order is the hard case: only its content says that it is not whole.
            let reply = Reply::raw([&bytes[..end]]);
            vendors.sandbox.model.script([if rng.u8(..16) == 0 { reply.cut() } else { reply }]);
            match client.greet() {
                Ok(answer) => assert!(end > last_frame && answer.content == whole.content, "at {end}: {answer:?}"),
                Err(failed) => assert!(end < bytes.len() && failed == BACKOFF, "at {end}: {failed:?}"),
            }
        }
    });
}

/// Other ways in which a server or a proxy may write the same events.
fn reframed(stream: &str) -> Vec<String> {
    let stream = stream.replace("\r\n", "\n");
    vec![
        stream.replace('\n', "\r\n"),
        stream.replace('\n', "\r"),
        format!("\u{feff}{stream}"),
        stream.trim_end().into(),
        stream.replace("data: ", "data:").replace("event: ", "event:"),
        stream.replace("data: {", "data: {\ndata: "),
        stream.replace("\n\n", "\n\n: keep-alive\n\n\n"),
        stream.replace("data: ", "id: 7\nretry: 1000\ndata: "),
        stream.replace("data: ", "x-proxy: 1\nretry: soon\nid: 7\nid: 8\nbare\ndata: "),
        stream.replace("\n\n", "\n\nevent: ping\ndata: still here\n\ndata:\n\n"),
        stream.lines().filter(|line| !line.starts_with("event:")).map(|line| format!("{line}\n")).collect(),
        stream.replace('🦀', "\\ud83e\\udd80"),
    ]
}

#[test]
fn any_splitting_or_framing_of_a_stream_gives_the_same_answer() {
    let (vendors, mut rng) = (Vendors::new(), Rng::with_seed(7));
    for target in APIS {
        let client = Client::new(&vendors.sandbox, target);
        let (frames, whole) = record(&vendors, &client);
        let mut streams = vec![frames.concat()];
        if !target.is(BEDROCK) {
            streams.extend(reframed(&String::from_utf8(frames.concat()).unwrap()).into_iter().map(String::into_bytes));
        }
        for stream in streams {
            for longest in [1, 7, 300, usize::MAX] {
                let mut rest = &stream[..];
                let chunks = std::iter::from_fn(|| {
                    let size = rng.usize(1..=longest).min(rest.len());
                    rest.split_off(..size).filter(|chunk| !chunk.is_empty())
                });
                vendors.sandbox.model.script([Reply::raw(chunks)]);
                let answer = client.greet().map(|it| Assistant { timestamp: whole.timestamp, ..it });
                assert_eq!(
                    answer.as_ref(),
                    Ok(&whole),
                    "in chunks of up to {longest}:\n{}",
                    String::from_utf8_lossy(&stream)
                );
            }
        }
    }
}

/// Blocks such as a user's message or a result may hold, fit or not.
fn blocks(rng: &mut Rng, mark: String) -> Vec<Content> {
    let image = |mime_type: &str| Content::Image(Image { data: PNG.into(), mime_type: mime_type.into() });
    let all = [Content::text(mark), Content::text(" \n"), image("image/png"), image("image/tiff"), Content::Unknown];
    all.into_iter().zip([6, 2, 2, 1, 1]).filter(|(_, in_eight)| rng.u8(..8) < *in_eight).map(|it| it.0).collect()
}

/// Real answers of all the vendors, among damaged ones and results that are missing, late, repeated or stray.
fn history(rng: &mut Rng, mut real: Vec<Assistant>) -> Vec<Message> {
    const IDS: [&str; 7] =
        ["", "1", "1", "a|b", "é ü", "null", "an_id_that_is_longer_than_any_vendor_will_take_from_anybody_at_all"];
    const NAMES: [&str; 4] = ["read", "read", "", "mcp.server/some tool"];
    rng.shuffle(&mut real);
    let (mut messages, mut open) = (Vec::new(), Vec::<String>::new());
    for number in 0..rng.usize(1..16) {
        let mut answer = match rng.u8(..10) {
            0..3 => real.pop().unwrap_or_default(),
            3 => {
                let call = |rng: &mut Rng| {
                    let (id, name) = (rng.choice(IDS).unwrap().into(), rng.choice(NAMES).unwrap().into());
                    let arguments = rng.choice([json!({"": 1}), json!([1]), Value::Null]).unwrap();
                    Content::ToolCall(ToolCall { id, name, arguments, ..ToolCall::default() })
                };
                let mut content = blocks(rng, format!("said {number}"));
                content.extend((0..rng.u8(..4)).map(|_| call(rng)));
                Assistant { content, ..Assistant::default() }
            }
            4..8 => {
                rng.shuffle(&mut open);
                let tool_call_id = open.pop().unwrap_or_else(|| rng.choice(IDS).unwrap().into());
                let (content, is_error) = (blocks(rng, format!("result {number}")), rng.bool());
                messages.push(Message::ToolResult(ToolResult {
                    tool_call_id,
                    content,
                    is_error,
                    ..ToolResult::default()
                }));
                continue;
            }
            8 => {
                let other =
                    json!({"role": rng.choice(["system", "custom", "bashExecution", "compactionSummary", "new"])});
                messages.push(serde_json::from_value(other).unwrap());
                continue;
            }
            _ => {
                messages.push(Message::User(User { content: blocks(rng, format!("user {number}")), timestamp: 0 }));
                continue;
            }
        };
        if rng.u8(..6) == 0 {
            answer.content.truncate(rng.usize(..=answer.content.len()));
            answer.stop_reason = rng.choice([StopReason::Aborted, StopReason::Error, StopReason::Length]).unwrap();
        }
        open.extend(answer.tool_calls().map(|call| call.id.clone()));
        messages.push(Message::Assistant(answer));
    }
    messages
}

#[test]
fn any_history_is_repaired_into_one_that_each_vendor_accepts() {
    let vendors = Vendors::new();
    let clients = ALL.map(|target| (target, Client::new(&vendors.sandbox, target)));
    let mut real = Vec::new();
    for (_, client) in &clients {
        vendors.script([sample(), sample().calling("read", "{}"), Answer::says("so").thinking("well")]);
        real.extend((0..3).map(|_| client.greet().unwrap()));
    }
    for ((target, client), seed) in clients.iter().flat_map(|it| (0..60).map(move |seed| (it, seed))) {
        let pool = real.iter().filter(|it| seed % 2 == 0 || it.model == target.model);
        let mut messages = history(&mut Rng::with_seed(seed), pool.cloned().collect());
        let [items, later] = ["go on", "and on"].map(|text| {
            messages.push(Message::user(text));
            let answer = client.send(&request(messages.clone()), drop);
            assert!(answer.is_ok(), "seed {seed}: {answer:?}\n{}", vendors.sandbox.model.last().text());
            vendors.last()
        });
        assert!(later.starts_with(&items), "{}, seed {seed}: the prefix changed", target.key());
        let texts = messages.iter().flat_map(Message::content).filter_map(Content::as_text);
        for typed in texts.filter(|text| text.starts_with("user")) {
            let holds = |item: &Item| matches!(item, Item::User(said) if said.starts_with(typed));
            assert!(items.iter().any(holds), "{}, seed {seed}: {typed} was lost", target.key());
        }
    }
}
