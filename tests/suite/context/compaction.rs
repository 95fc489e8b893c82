use serde_json::json;

use super::{converse, section_with};
use crate::support::{Gate, Reply, Request, Sandbox, assert_has, assert_lacks, call, ending, frame, refuse, say};

/// Three turns of about 100 tokens, of which a compaction keeps the last.
fn talked() -> Sandbox {
    let s = Sandbox::new();
    s.settings(json!({"compaction": {"keepRecentTokens": 150}, "retry": {"baseDelayMs": 1}}));
    converse(&s, 3, 100);
    s
}

fn window(s: &Sandbox, tokens: u64) {
    s.models(json!([{"id": "m", "contextWindow": tokens}, {"id": "cheap"}]));
}

fn asks_for_summary(request: &Request) -> bool {
    request.tools().is_empty()
}

fn compactions(s: &Sandbox) -> usize {
    s.read(&s.sessions()[0]).matches(r#""type":"compaction""#).count()
}

fn summariser(s: &Sandbox, compaction: &str) {
    let script = format!("pi.on('session_before_compact', function(event) return {{ compaction = {compaction} }} end)");
    s.put_agent("extensions/mine.lua", script);
}

#[test]
fn a_summary_stands_in_for_older_history_which_stays_in_the_file() {
    let s = talked();
    let mut rpc = s.rpc(&["-c"]);
    s.model.script([say("NOTES")]);
    let result = rpc.ask("compact", json!({"customInstructions": "mind the cart"}));
    assert_eq!(result["summary"], "NOTES");
    ["question 1", "answer 2", "mind the cart"].into_iter().for_each(|part| assert_has(s.model.last().text(), part));
    assert_lacks(s.model.last().text(), "answer 3");

    rpc.prompt("next");
    assert_has(&s.model.last().texts("user")[0], "NOTES");
    assert_eq!(s.model.last().texts("user")[1..], ["question 3", "next"]);
    assert_has(s.read(&s.sessions()[0]), "question 1");
}

#[test]
fn the_next_summary_builds_on_the_last_and_a_setting_picks_its_model() {
    let s = talked();
    window(&s, 1_000_000);
    s.settings(json!({"compaction": {"keepRecentTokens": 150, "model": "cheap"}}));
    let mut rpc = s.rpc(&["-c"]);
    s.model.script([say("FIRST"), say(&"word ".repeat(100)), say("SECOND")]);
    rpc.get("compact");
    rpc.prompt("question 4");
    rpc.get("compact");
    assert_has(s.model.last().text(), "FIRST");
    assert_eq!(s.model.last().json()["model"], "cheap");
}

#[test]
fn history_of_several_windows_is_summarised_in_pieces_that_fit() {
    let s = Sandbox::new();
    converse(&s, 8, 3000);
    window(&s, 4000);
    let before = s.model.requests().len();
    s.run(&["-c", "-p", "next"]).ok();
    let requests = s.model.requests().split_off(before);
    let pieces: Vec<_> = requests.iter().filter(|it| asks_for_summary(it)).map(|it| it.last("user")).collect();
    assert!(pieces.len() > 6, "{} pieces", pieces.len());
    (1..=8).for_each(|turn| assert_has(pieces.concat(), &format!("question {turn}")));
    assert!(requests.iter().all(|request| request.text().matches("word").count() < 4000));
    assert_eq!(s.model.last().last("user"), "next");
}

#[test]
fn an_empty_or_cut_off_summary_is_not_stored() {
    let s = talked();
    let mut rpc = s.rpc(&["-c"]);
    s.model.script([say(" "), Reply::raw([frame(json!({"content": "half"}))]).then(ending("length"))]);
    assert_has(rpc.refused("compact", json!({})), "empty");
    assert_has(rpc.refused("compact", json!({})), "cut off");
    rpc.prompt("next");
    assert_eq!((s.model.last().texts("user").len(), compactions(&s)), (4, 0));
}

#[test]
fn a_users_summariser_applies_on_save_and_a_preview_stores_nothing() {
    let s = talked();
    let mut rpc = s.rpc(&["-c"]);
    summariser(&s, "{ summary = 'MINE ' .. #event.preparation.messagesToSummarize }");
    crate::support::until("the script", || rpc.get("preview_compaction")["summary"] == "MINE 4");
    let preview = rpc.get("preview_compaction");
    assert!(preview["estimatedTokensAfter"].as_u64() < preview["tokensBefore"].as_u64(), "{preview}");
    assert_eq!(compactions(&s), 0);
    assert_eq!(rpc.get("compact")["summary"], "MINE 4");
}

#[test]
fn a_scripts_bad_answer_fails_by_hand_and_falls_back_when_automatic() {
    for (answer, why) in [("{ sumary = 'x' }", "sumary"), ("{ summary = 'x', firstKeptEntryId = 'nope' }", "nope")] {
        let s = talked();
        summariser(&s, answer);
        let error = s.rpc(&["-c"]).refused("compact", json!({}));
        [why, "mine.lua"].into_iter().for_each(|part| assert_has(&error, part));
        assert_eq!(compactions(&s), 0);

        s.model.script([refuse(400, "maximum context length exceeded"), say("BUNDLED")]);
        assert_has(s.run(&["-c", "-p", "next"]).ok().stderr, "falls back on builtin:compaction");
        assert_has(s.model.last().text(), "BUNDLED");
    }
}

#[test]
fn an_ejected_summariser_that_fails_falls_back_on_the_bundled_one() {
    let s = talked();
    s.put_agent("extensions/compaction.lua", "pi.on('session_before_compact', function() error('oops') end)");
    s.model.script([refuse(400, "maximum context length exceeded"), say("BUNDLED")]);
    assert_has(s.run(&["-c", "-p", "next"]).ok().stderr, "oops");
    assert_has(s.model.last().text(), "BUNDLED");
}

#[test]
fn a_result_that_crosses_the_threshold_in_mid_run_is_caught_without_reported_usage() {
    let s = Sandbox::new();
    window(&s, 8000);
    s.put("big.txt", "many words on a line of their own\n".repeat(1200));
    s.model.script([call("read", json!({"path": "big.txt"})).usage(0, 0)]);
    let records = s.run(&["--mode", "json", "go"]).ok().records();
    assert!(records.iter().any(|it| it["type"] == "compaction_start" && it["reason"] == "threshold"));
    assert!(asks_for_summary(&s.model.request(1)) && !asks_for_summary(&s.model.last()));
    assert!(s.model.last().raw.len() < 8000);
}

#[test]
fn a_rate_limit_that_mentions_tokens_is_retried_and_not_compacted() {
    let s = talked();
    s.model.script([refuse(429, "Too many tokens: the request exceeds the limit of tokens per minute")]);
    assert_eq!(s.run(&["-c", "-p", "next"]).ok().stdout, "done\n");
    assert_eq!(compactions(&s), 0);
}

#[test]
fn a_request_that_is_too_long_is_compacted_and_retried_once() {
    let too_long = || refuse(400, "This model's maximum context length is 8192 tokens");
    let s = talked();
    s.model.script([too_long(), say("NOTES")]);
    assert_eq!(s.run(&["-c", "-p", "next"]).ok().stdout, "done\n");

    let s = talked();
    s.model.script([too_long(), say("NOTES"), too_long()]);
    s.run(&["-c", "-p", "next"]).fails("maximum context length");
    assert_eq!((s.model.requests().len(), compactions(&s)), (3 + 3, 1));
}

#[test]
fn automatic_compaction_can_be_switched_off() {
    let s = Sandbox::new();
    s.settings(json!({"compaction": {"enabled": false}}));
    window(&s, 2000);
    converse(&s, 3, 1000);
    assert_eq!(compactions(&s), 0);
}

#[test]
fn an_empty_conversation_has_nothing_to_compact() {
    assert_has(Sandbox::new().rpc(&[]).refused("compact", json!({})), "nothing to compact");
}

#[test]
fn a_preview_leaves_the_run_alone_and_accepting_it_keeps_what_was_said_since() {
    let (s, gate) = (Sandbox::new(), Gate::default());
    s.model.script([say("the answer").held(&gate), say("NOTES")]);
    let mut rpc = s.rpc(&[]);
    rpc.ask("prompt", json!({"message": "question"}));
    s.model.request(0);
    let preview = rpc.get("preview_compaction");
    gate.open();
    assert_eq!(rpc.expect("agent_settled")["aborted"], false);
    rpc.ask("accept_compaction", json!({"compaction": preview}));
    rpc.prompt("next");
    assert_has(&s.model.last().texts("user")[0], "NOTES");
    assert_eq!(s.model.last().texts("assistant"), ["the answer"]);
}

#[test]
fn steering_during_a_compaction_goes_with_the_request_after_it() {
    let (s, gate) = (Sandbox::new(), Gate::default());
    converse(&s, 2, 3000);
    window(&s, 8000);
    s.model.script([say("NOTES").held(&gate)]);
    let mut rpc = s.rpc(&["-c"]);
    rpc.ask("prompt", json!({"message": "go"}));
    rpc.expect("compaction_start");
    rpc.ask("steer", json!({"message": "be quick"}));
    gate.open();
    rpc.expect("agent_settled");
    let asked: Vec<_> = s.model.requests().split_off(2).into_iter().filter(|it| !asks_for_summary(it)).collect();
    assert_eq!(asked[0].texts("user")[1..], ["go", "be quick"]);
}

#[test]
fn a_summary_that_is_switched_off_stays_listed_and_comes_back_as_it_was() {
    let s = talked();
    let mut rpc = s.rpc(&["-c"]);
    s.model.script([say("NOTES")]);
    rpc.get("compact");
    let summary = section_with(&rpc.get("get_context"), "NOTES").clone();
    rpc.ask("edit_context", json!({"op": "disable", "section": summary["id"]}));
    let context = rpc.get("get_context");
    assert_eq!(section_with(&context, "NOTES")["enabled"], false);
    assert_lacks(context["sections"].to_string(), "question 1");
    rpc.ask("edit_context", json!({"op": "enable", "section": summary["id"]}));
    assert_eq!(section_with(&rpc.get("get_context"), "NOTES")["text"], summary["text"]);
}
