//! What each API's stream comes to: blocks, deltas, usage, cost and errors, and the shapes that hosts give them.

use std::time::Duration;

use pi_lua::{Assistant, Delta, Message, Request, StopReason, ThinkingLevel};
use serde_json::{Value, json};

use super::vendor::*;
use super::{BACKOFF, Client, Failed, gist, request};
use crate::support::{Reply, assert_has, ending, frame};

fn sse(events: impl IntoIterator<Item = Value>) -> Reply {
    Reply::raw(events.into_iter().map(|data| format!("data: {data}\n\n")))
}

fn answer_to(vendors: &Vendors, target: Target, reply: Reply) -> Result<Assistant, Failed> {
    vendors.script([Answer::instead(reply)]);
    Client::new(&vendors.sandbox, target).greet()
}

/// The answer that `reply` comes to; and the body that sends it back, or why the vendor refuses that.
fn round_trip(target: Target, reply: Reply) -> (Assistant, Value, Vec<String>) {
    let vendors = Vendors::new();
    let answer = answer_to(&vendors, target, reply).unwrap();
    let history = vec![Message::user("hi"), Message::Assistant(answer.clone()), Message::user("more")];
    _ = Client::new(&vendors.sandbox, target).send(&request(history), drop);
    (answer, vendors.sandbox.model.last().json(), vendors.take_refusals())
}

#[test]
fn thinking_text_and_calls_stream_in_steps_and_are_priced() {
    let vendors = Vendors::new();
    for target in ALL {
        vendors.describe(target, json!({"cost": {"input": 1e6, "cacheRead": 1e5, "output": 4e6}}));
        vendors.script([Answer::says("Reading.")
            .thinking("Two files.")
            .calling("read", r#"{"path":"a"}"#)
            .calling("read", "{}")]);
        let mut steps = String::new();
        let answer =
            Client::new(&vendors.sandbox, target).send(&request(vec![Message::user("hi")]), |step| match step {
                Delta::TextDelta { delta, .. } | Delta::ThinkingDelta { delta, .. } => steps += &format!("{delta}|"),
                Delta::ToolcallEnd { tool_call, .. } => steps += &format!("{}|", tool_call.arguments),
                _ => {}
            });
        let Assistant { content, usage, stop_reason, model, .. } = answer.unwrap();
        assert_eq!(gist(&content), ["(Two files.)", "Reading.", r#"read {"path":"a"}"#, "read {}"]);
        assert_eq!(steps, r#"Two f|iles.|Read|ing.|{"path":"a"}|{}|"#, "{model}");
        assert_eq!([usage.input, usage.cache_read, usage.output], TOKENS, "{model}");
        assert_eq!((stop_reason, usage.cost.total), (StopReason::ToolUse, 204.0), "{model}");
    }
}

#[test]
fn the_deltas_of_a_long_call_add_up_to_its_arguments_before_it_ends() {
    let (vendors, arguments) = (Vendors::new(), json!({"path": "é🦀\n".repeat(9000)}).to_string());
    for target in APIS {
        vendors.script([Answer::says("").calling("read", &arguments)]);
        let mut told = String::new();
        let answer = Client::new(&vendors.sandbox, target).send(&"hi".into(), |step| match step {
            Delta::ToolcallDelta { delta, .. } => told += &delta,
            Delta::ToolcallEnd { .. } => told += "end",
            _ => {}
        });
        assert!(answer.is_ok() && told == format!("{arguments}end"), "{}", target.key());
    }
}

#[test]
fn every_thinking_level_and_any_room_left_make_a_valid_request() {
    let vendors = Vendors::new();
    for (target, window) in ALL.into_iter().flat_map(|target| [1, 6000, 7000, 200_000].map(|window| (target, window))) {
        vendors.describe(target, json!({"contextWindow": window}));
        for level in [ThinkingLevel::Off, ThinkingLevel::Minimal, ThinkingLevel::Max] {
            let client = Client::thinking(&vendors.sandbox, target, level);
            for max_tokens in [None, Some(1)] {
                client.send(&Request { max_tokens, .."hi".into() }, drop).unwrap();
            }
        }
    }
}

#[test]
fn vendors_that_must_be_asked_to_cache_are_asked() {
    let mut vendors = Vendors::new();
    vendors.sandbox.set_env("PI_CACHE_RETENTION", "long");
    let body =
        |target| Client::new(&vendors.sandbox, target).greet().map(|_| vendors.sandbox.model.last().json()).unwrap();
    let (claude, hour) = (body(CLAUDE), json!({"type": "ephemeral", "ttl": "1h"}));
    for marked in [&claude["system"][0], &claude["tools"][0], &claude["messages"][0]["content"][0]] {
        assert_eq!(marked["cache_control"], hour);
    }
    let (bedrock, point) = (body(BEDROCK), json!({"cachePoint": {"type": "default", "ttl": "1h"}}));
    assert_eq!([&bedrock["system"][1], &bedrock["messages"][0]["content"][1]], [&point; 2]);
    assert!([OPENAI, MISTRAL].into_iter().all(|target| body(target)["prompt_cache_key"].is_string()));
}

#[test]
fn a_large_request_is_priced_by_its_tier_and_an_hour_s_cache_at_twice_the_input() {
    let vendors = Vendors::new();
    let tiers = json!([{"inputTokensAbove": 2_999_999, "input": 10, "cacheWrite": 7}, {"inputTokensAbove": 3_000_000}]);
    vendors.describe(CLAUDE, json!({"cost": {"tiers": tiers}}));
    let usage =
        json!({"cache_creation_input_tokens": 3_000_000, "cache_creation": {"ephemeral_1h_input_tokens": 1_000_000}});
    let end = json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage});
    let answer = answer_to(&vendors, CLAUDE, sse([end, json!({"type": "message_stop"})]));
    assert_eq!(answer.unwrap().usage.cost.total, 2.0 * 7.0 + 2.0 * 10.0);
}

#[test]
fn what_may_pass_is_retried_and_what_will_not_is_reported_on_each_api() {
    let vendors = Vendors::new();
    let after = |millis| Failed::ForNow(Duration::from_millis(millis));
    for target in APIS {
        let refusal = |status, message| target.refusal(status, message);
        let passing = [
            (refusal(429, "Too many tokens, please reduce the length"), BACKOFF),
            (refusal(429, "Wait").header("retry-after", "7"), after(7000)),
            (refusal(429, "Wait").header("retry-after", "7").header("retry-after-ms", "1500"), after(1500)),
            (refusal(429, "Wait").header("retry-after", "-1e999"), BACKOFF),
            (refusal(400, "Again").header("x-should-retry", "true"), BACKOFF),
            (Reply::body("text/html", "<h1>Bad gateway</h1>").status(502), BACKOFF),
            (Reply::raw([target.overload()]), BACKOFF),
        ];
        for (reply, expected) in passing {
            assert_eq!(answer_to(&vendors, target, reply), Err(expected), "{}", target.key());
        }
        let lasting = [
            (refusal(429, "You exceeded your quota (insufficient_quota)"), "429 You exceeded"),
            (refusal(503, "Wait").header("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT"), "asks to wait"),
            (refusal(500, "No").header("x-should-retry", "false"), "500 No"),
            (refusal(403, "No"), "Check the key"),
            (refusal(404, "No such model"), "404 No such model"),
            (Reply::body("text/html", "<html>A web page</html>"), "web page"),
            (refusal(400, "Some servers say this with 200").status(200), "Some servers"),
        ];
        for (reply, expected) in lasting {
            assert_has(reported(answer_to(&vendors, target, reply)), expected);
        }
    }
    let details = json!([{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "12s"}]);
    let throttle = Reply::json(json!({"error": {"message": "Wait", "details": details}})).status(429);
    assert_eq!(answer_to(&vendors, GEMINI, throttle), Err(after(12_000)));
    for (wait, expected) in [("41.5s", after(41_500)), ("20ms", BACKOFF), ("a while", BACKOFF)] {
        let error = json!({"code": "rate_limit_exceeded", "message": format!("Please try again in {wait}. Visit us.")});
        let failed = sse([json!({"type": "response.failed", "response": {"error": error}})]);
        assert_eq!(answer_to(&vendors, OPENAI, failed), Err(expected));
    }
}

#[track_caller]
fn reported(answer: Result<Assistant, Failed>) -> String {
    let Err(Failed::ForGood(message)) = answer else { panic!("expected a lasting failure: {answer:?}") };
    message
}

#[test]
fn a_filtered_or_unknown_end_is_an_error_that_names_the_reason() {
    let stop = json!({"type": "message_stop"});
    let explained = json!({"stop_reason": "refusal", "stop_details": {"explanation": "It is unsafe."}});
    let cases = [
        (CLAUDE, sse([json!({"type": "message_delta", "delta": explained})]), "\"refusal\": It is unsafe."),
        (GROQ, Reply::raw(ending("content_filter")), "content_filter"),
        (GROQ, Reply::raw(ending("whim")), "whim"),
        (CLAUDE, sse([json!({"type": "message_delta", "delta": {"stop_reason": "refusal"}}), stop]), "refusal"),
        (GEMINI, sse([json!({"candidates": [{"finishReason": "SAFETY"}]})]), "SAFETY"),
        (GEMINI, sse([json!({"promptFeedback": {"blockReason": "OTHER"}})]), "OTHER"),
        (OPENAI, sse([json!({"type": "response.failed", "response": {"error": null}})]), "failed"),
    ];
    for (target, reply, reason) in cases {
        assert_has(reported(answer_to(&Vendors::new(), target, reply)), reason);
    }
}

#[test]
fn streams_recorded_from_llama_cpp_are_read() {
    let recorded = [
        (GROQ, &include_bytes!("fixtures/llama-cpp-chat.sse")[..]),
        (OPENAI, include_bytes!("fixtures/llama-cpp-responses.sse")),
        (CLAUDE, include_bytes!("fixtures/llama-cpp-messages.sse")),
    ];
    for (target, stream) in recorded {
        let (answer, _, refusals) = round_trip(target, Reply::raw([stream]));
        assert_eq!(gist(&answer.content), [r#"get_weather {"city":"Paris"}"#]);
        assert_eq!(answer.stop_reason, StopReason::ToolUse);
        assert_eq!(refusals, [""; 0]);
    }
}

#[test]
fn calls_are_joined_however_a_host_numbers_their_fragments() {
    let part = |index: Value, id: &str, name: &str, arguments: Value| {
        frame(json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]}))
    };
    let ([none, zero, one], [open, a, b]) =
        ([json!(null), json!(0), json!(1)], [r#"{"n":"#, "1}", "2}"].map(Value::from));
    let hosts = [
        // Interleaved.
        vec![(&zero, "a", "read", &open), (&one, "b", "ls", &open), (&zero, "", "", &a), (&one, "", "", &b)],
        // By id alone.
        vec![(&none, "a", "read", &open), (&none, "b", "ls", &open), (&none, "a", "", &a), (&none, "b", "", &b)],
        // One index for all, and the name repeated.
        vec![(&zero, "a", "read", &open), (&zero, "a", "read", &a), (&zero, "b", "ls", &open), (&zero, "", "", &b)],
        // Neither index nor id.
        vec![(&none, "", "read", &open), (&none, "", "", &a), (&none, "", "ls", &open), (&none, "", "", &b)],
    ];
    let frames =
        hosts.map(|it| it.into_iter().map(|(at, id, name, text)| part(at.clone(), id, name, text.clone())).collect());
    let as_objects =
        vec![part(json!(0), "null", "read", json!({"n": 1})), part(json!(0), "null", "ls", json!({"n": 2}))];
    for frames in frames.into_iter().chain([as_objects]) {
        let (answer, _, refusals) = round_trip(GROQ, Reply::raw(frames).then(ending("stop")));
        assert_eq!(gist(&answer.content), [r#"read {"n":1}"#, r#"ls {"n":2}"#]);
        assert_eq!(refusals, [""; 0]);
    }
}

#[test]
fn a_server_that_does_not_stream_is_understood() {
    let choice = json!({"message": {"role": "assistant", "content": "whole"}, "finish_reason": "stop"});
    assert_eq!(gist(&round_trip(GROQ, Reply::json(json!({"choices": [choice]}))).0.content), ["whole"]);
}

#[test]
fn a_character_whose_halves_come_in_two_events_is_joined_and_a_lone_half_is_replaced() {
    let halves = [r"a\ud83e", r"\udd80b\udc00c"].map(|text| frame(json!({"content": "TEXT"})).replace("TEXT", text));
    assert_eq!(gist(&round_trip(GROQ, Reply::raw(halves).then(ending("stop"))).0.content), ["a🦀b\u{fffd}c"]);
}

#[test]
fn thinking_that_only_the_vendor_can_read_goes_back_as_it_came_unless_it_ends_the_answer() {
    let block =
        |index: u8, block: &Value| json!({"type": "content_block_start", "index": index, "content_block": block});
    let blocks = [
        json!({"type": "redacted_thinking", "data": "sealed"}),
        json!({"type": "thinking", "thinking": "", "signature": "signed"}),
        json!({"type": "text", "text": "ok"}),
        json!({"type": "thinking", "thinking": "and", "signature": "last"}),
    ];
    let end = [json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}}), json!({"type": "message_stop"})];
    let (_, body, _) = round_trip(CLAUDE, sse((0..).zip(&blocks).map(|(at, it)| block(at, it)).chain(end)));
    assert_eq!(body["messages"][1]["content"], json!(blocks[..3]));

    let kind = "reasoning.text";
    let detail = |text: &str, signature: Value| json!({"type": kind, "index": 0, "text": text, "signature": signature});
    let details = [detail("a", json!(null)), detail("b", json!("signed"))];
    let frames = details.map(|it| frame(json!({"reasoning": it["text"], "reasoning_details": [it]})));
    let (_, body, _) =
        round_trip(GROQ, Reply::raw(frames).then([frame(json!({"content": "ok"}))]).then(ending("stop")));
    let replayed = json!({"role": "assistant", "content": "ok", "reasoning_details": [detail("ab", json!("signed"))]});
    assert_eq!(body["messages"][2], replayed);
}

#[test]
fn one_very_long_event_in_small_chunks_is_read_in_linear_time() {
    // Scanning it from its start for each chunk would read 60 GB.
    let text = "x".repeat(8 << 20);
    let stream = [frame(json!({"content": text})), ending("stop").concat()].concat();
    let answer = answer_to(&Vendors::new(), GROQ, Reply::raw(stream.as_bytes().chunks(512)));
    assert!(gist(&answer.unwrap().content) == [text]);
}
