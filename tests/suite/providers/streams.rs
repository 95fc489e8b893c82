//! On each API, through the binary: only what arrived whole is run, and a failure is retried once by one layer.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use super::vendor::{APIS, Answer, BEDROCK, CLAUDE, GEMINI, Item, OLD_CLAUDE, OPENAI, Target, Vendors};
use super::{PNG, for_each};
use crate::support::{Gate, Reply, Run, assert_has};

#[track_caller]
fn prompt(vendors: &Vendors, target: Target, more: &[&str]) -> Run {
    vendors.sandbox.run(&[&["--model", &target.key(), "--thinking", "high"], more, &["-p", "go"]].concat())
}

fn writes(path: &str) -> Value {
    json!({"path": path, "content": "x"})
}

fn results(items: Vec<Item>) -> Vec<String> {
    items.into_iter().filter_map(|item| if let Item::Result { text, .. } = item { Some(text) } else { None }).collect()
}

#[test]
fn broken_or_cut_off_arguments_run_nothing_and_the_model_is_told() {
    for_each(&APIS, |target| {
        let vendors = Vendors::new();
        let mut told = vec!["output limit"];
        vendors.script([Answer::says("").calling("write", writes("a")).cut_off()]);
        if target.streams_arguments() {
            let broken = [r#"{"path":"a","content":"x"#, r#"["a"]"#];
            vendors.script(broken.map(|text| Answer::says("").calling("write", text)));
            told.extend(["not valid JSON", "not a JSON object"]);
        }
        assert_eq!(prompt(&vendors, target, &[]).ok().stdout, "done\n");
        assert!(!vendors.sandbox.project.join("a").exists());
        let results = results(vendors.last());
        assert_eq!(results.len(), told.len());
        results.iter().zip(told).for_each(|(result, why)| assert_has(result, why));
    });
}

#[test]
fn a_call_that_google_withholds_as_malformed_is_asked_for_again() {
    let vendors = Vendors::new();
    let withheld = json!({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]});
    vendors.script([Answer::instead(Reply::raw([format!("data: {withheld}\n\n")]))]);
    assert_eq!(prompt(&vendors, GEMINI, &[]).ok().stdout, "done\n");
}

#[test]
fn calls_with_empty_or_repeated_ids_each_get_a_good_one_and_their_own_result() {
    for_each(&APIS, |target| {
        let vendors = Vendors::new();
        let read = |answer: Answer, (id, name): (&str, &str)| {
            vendors.sandbox.put(name, name);
            answer.calling_as(Some(id), "read", json!({"path": name}))
        };
        let first =
            [("", "one"), ("", "two"), ("same", "three"), ("same", "four")].into_iter().fold(Answer::says(""), read);
        vendors.script([first, read(Answer::says(""), ("same", "five"))]);
        let records = prompt(&vendors, target, &["--mode", "json"]).ok().records();
        let ended = records.iter().filter(|record| record["type"] == "tool_execution_end");
        let ids: std::collections::HashSet<_> = ended.map(|record| record["toolCallId"].as_str().unwrap()).collect();
        assert!(ids.len() == 5 && !ids.contains(""), "{ids:?}");
        assert_eq!(results(vendors.last()), ["one", "two", "three", "four", "five"]);
    });
}

#[test]
fn a_stream_that_closes_or_reports_overload_before_its_end_is_retried_and_its_calls_do_not_run() {
    for_each(&APIS, |target| {
        let vendors = Vendors::new();
        let endings: [fn(Reply, Target) -> Reply; 3] =
            [|it, _| it.cut(), |it, _| it, |it, target| it.then([target.overload()])];
        vendors.script(endings.map(|end| {
            let answer = Answer::says("Half").calling("write", writes("a"));
            answer.delivered(move |frames| end(Reply::raw(frames[..frames.len() - 1].to_vec()), target))
        }));
        assert_eq!(prompt(&vendors, target, &[]).ok().stdout, "done\n");
        assert!(!vendors.sandbox.project.join("a").exists());
        assert_eq!(vendors.heard(), vec![[Item::User("go".into())]; 4]);
    });
}

#[test]
fn a_throttle_is_waited_out_for_as_long_as_it_asks_unless_the_user_ends_the_wait() {
    for_each(&APIS, |target| {
        let vendors = Vendors::new();
        let throttle = |seconds| Answer::instead(target.refusal(429, "Slow down").header("retry-after", seconds));
        vendors.script([throttle("47"), throttle("3600")]);
        let mut rpc = vendors.sandbox.rpc(&["--model", &target.key()]);
        rpc.ask("prompt", json!({"message": "go"}));
        assert_eq!(rpc.expect("auto_retry_start")["delayMs"], 47_000);
        rpc.get("abort");
        assert_eq!(rpc.expect("auto_retry_end")["success"], false);
        assert_eq!(vendors.heard().len(), 1);

        prompt(&vendors, target, &[]).fails("the server asks to wait 3600 s");
        assert_eq!(vendors.heard().len(), 2);
    });
}

#[test]
fn a_server_that_keeps_failing_is_asked_four_times_in_all() {
    for_each(&APIS, |target| {
        let vendors = Vendors::new();
        vendors.script(vec![Answer::instead(target.refusal(503, "Out to lunch")); 9]);
        prompt(&vendors, target, &[]).fails("503 Out to lunch");
        assert_eq!(vendors.heard().len(), 4);
    });
}

#[test]
fn a_request_that_is_too_long_is_compacted_and_sent_again() {
    for_each(&APIS, |target| {
        let vendors = Vendors::new();
        vendors.sandbox.settings(json!({"compaction": {"keepRecentTokens": 1}}));
        thinks_and_reads(&vendors, target);
        vendors.script([Answer::instead(target.too_long()), Answer::says("the gist")]);
        assert_eq!(prompt(&vendors, target, &["-c"]).ok().stdout, "done\n");
        assert!(matches!(&vendors.last()[0], Item::User(first) if first.contains("the gist")));
    });
}

fn thinks_and_reads(vendors: &Vendors, target: Target) {
    vendors.script([
        Answer::says("").thinking("signed").calling("read", json!({"path": "a"})),
        Answer::says("ok").thinking("also"),
    ]);
    prompt(vendors, target, &[]).ok();
}

#[test]
fn signed_thinking_is_still_accepted_after_the_prompt_and_the_tools_change() {
    for_each(&APIS, |target| {
        let vendors = Vendors::new();
        thinks_and_reads(&vendors, target);
        prompt(&vendors, target, &["-c"]).ok();
        assert!(vendors.last().contains(&Item::Thought("signed".into())));
        prompt(&vendors, target, &["-c", "--append-system-prompt", "Rhyme.", "--no-tools"]).ok();
        assert_eq!(vendors.heard().len(), 4);
    });
}

#[test]
fn thinking_that_the_vendor_refuses_is_left_out_from_then_on_even_after_a_restart() {
    for_each(&[OPENAI, CLAUDE, OLD_CLAUDE, GEMINI, BEDROCK], |target| {
        let vendors = Vendors::new();
        thinks_and_reads(&vendors, target);
        vendors.revoke_signatures();
        vendors.script([Answer::says("ok").thinking("new")]);
        prompt(&vendors, target, &["-c"]).ok();
        assert_eq!(vendors.take_refusals().len(), 1);
        prompt(&vendors, target, &["-c"]).ok();
        let thoughts: Vec<_> = vendors.last().into_iter().filter(|item| matches!(item, Item::Thought(_))).collect();
        assert_eq!(thoughts, [Item::Thought("new".into())]);
    });
}

#[test]
fn images_that_the_vendor_refuses_are_left_out_from_then_on_and_later_ones_are_sent() {
    let too_many = "Too much media: 0 document pages + 108 images > 100";
    for (target, said) in
        [(CLAUDE, too_many), (OPENAI, "The image data you provided does not represent a valid image.")]
    {
        let vendors = Vendors::new();
        vendors.sandbox.put("dot.png", STANDARD.decode(PNG).unwrap());
        let reads = || Answer::says("").calling("read", json!({"path": "dot.png"}));
        vendors.script([reads(), Answer::instead(target.refusal(400, said)), reads()]);
        prompt(&vendors, target, &[]).ok();
        prompt(&vendors, target, &["-c"]).ok();
        let images = |items: &Vec<Item>| items.iter().filter(|item| **item == Item::Image).count();
        assert_eq!(Vec::from_iter(vendors.heard().iter().map(images)), [0, 1, 0, 1, 1]);
        assert_has(format!("{:?}", vendors.last()), "the provider refused the images");
    }
}

#[test]
fn an_organisation_that_openai_has_not_verified_goes_without_summaries() {
    let vendors = Vendors::new();
    let refusal = OPENAI.refusal(400, "Your organization must be verified to generate reasoning summaries.");
    vendors.script([Answer::instead(refusal.header("x-should-retry", "false"))]);
    prompt(&vendors, OPENAI, &[]).ok();
    prompt(&vendors, OPENAI, &["-c"]).ok();
    let asked = Vec::from_iter(vendors.sandbox.model.requests().iter().map(|it| it.json()["reasoning"].clone()));
    let bare = json!({"effort": "high"});
    assert_eq!(asked, [json!({"effort": "high", "summary": "auto"}), bare.clone(), bare]);
}

#[test]
fn an_answer_may_take_longer_in_all_than_the_idle_limit() {
    let vendors = Vendors::new();
    vendors.sandbox.settings(json!({"httpIdleTimeoutMs": 1500, "retry": {"enabled": false}}));
    let drip = |frames: Vec<Vec<u8>>| {
        let beats =
            (0..20).fold(Reply::raw([":\n\n"]), |reply, _| reply.pause(Duration::from_millis(100)).then([":\n\n"]));
        beats.then(frames)
    };
    vendors.script([Answer::says("slow").delivered(drip)]);
    assert_eq!(prompt(&vendors, APIS[0], &[]).ok().stdout, "slow\n");
}

#[test]
fn a_server_that_falls_silent_before_or_within_its_answer_meets_the_idle_limit() {
    for_each(&APIS, |target| {
        let (vendors, gate) = (Vendors::new(), Gate::default());
        vendors.sandbox.settings(json!({"httpIdleTimeoutMs": 100, "retry": {"enabled": false}}));
        let (before, within) = (gate.clone(), gate.clone());
        let silences = [
            Answer::says("late").delivered(move |frames| {
                before.wait();
                Reply::raw(frames)
            }),
            Answer::says("late").delivered(move |frames| Reply::raw([&frames[0][..]]).wait(&within)),
        ];
        for silence in silences {
            vendors.script([silence]);
            prompt(&vendors, target, &[]).fails("sent nothing for 100ms (the setting httpIdleTimeoutMs)");
        }
        gate.open();
    });
}

#[test]
fn a_refused_key_fails_a_json_run_and_is_not_retried() {
    for_each(&APIS, |target| {
        let vendors = Vendors::new();
        vendors.script([Answer::instead(target.refusal(401, "Who are you"))]);
        assert_has(prompt(&vendors, target, &["--mode", "json"]).exits(1).stdout, "401 Who are you");
        assert_eq!(vendors.heard().len(), 1);
    });
}
