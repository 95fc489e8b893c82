//! `pi.session`, compaction, and their events.

use serde_json::json;

use super::{command, finish, in_both, talk};
use crate::support::{assert_has, assert_lacks, say};

#[test]
fn entries_are_read_appended_named_and_labelled() {
    let hook = r#"pi.on("session_info_changed", function(event) same(event.name, '"My work"'); end);"#;
    let run = command(
        r#"
        local first = pi.session.append("note", { n = 1 });
        pi.session.append("other");
        local second = pi.session.append("note", { n = 2 });
        same({ pi.session.last("note"), pi.session.last("note", first) }, '[{"n":2},{"n":1}]');
        same(pi.session.last("none"), 'null');
        same(pi.session.branch({ custom_type = "note" }), '[{"type":"custom","data":{"n":1}},{"data":{"n":2}}]');
        same(pi.session.entries({ type = "message", last = 1 }), '[{"message":{"role":"assistant"}}]');
        same(pi.session.branch({ role = "user" }), '[{"message":{"content":[{"text":"hello"}]}}]');
        same({ one = pi.session.entry(first), none = pi.session.entry("none") }, '{"one":{"customType":"note"},"none":null}');
        same(pi.session.messages(), '[{"role":"user","content":[{"text":"hello"}]},{"role":"assistant"}]');
        same(pi.session.info().leafId == second, 'true');
        pi.session.set_name("My  work");
        pi.session.set_label(first, "mark");
        same({ pi.session.info(), pi.session.get_label(first) }, '[{"name":"My work","file":"….jsonl","cwd":"…/project"},"mark"]');
        pi.session.set_label(first);
        same(pi.session.get_label(first), 'null');
        fails(function() pi.session.set_label("none", "x"); end, "no entry none");
        same(pi.session.stats(), '{"userMessages":1,"assistantMessages":1,"toolCalls":0}');
        same(pi.session.list()[1].id == pi.session.info().id, 'true');
    "#,
    );
    in_both(&format!("{hook}{run}"), |sandbox| {
        talk(sandbox, &["hello", "/run", "again"]);
        assert_lacks(sandbox.model.last().text(), "note");
    });
}

#[test]
fn sessions_are_created_opened_and_forked_unless_a_hook_objects() {
    let case = r#"
        local log = function(event) pi.state.set("log", pi.state.get("log", "") .. " " .. event.type .. ":" .. event.reason); end;
        pi.on("session_start", log);
        pi.on("session_shutdown", log);
        pi.on("session_before_switch", function() return { cancel = pi.state.get("refuse", false) }; end);
        pi.on("session_before_fork", function(event)
          same(event.position, '"before"');
          return { cancel = pi.state.get("refuse", false) };
        end);
        pi.register_command("run", function()
          local home = pi.session.info();
          local asked = pi.session.branch({ role = "user", last = 1 })[1].id;
          pi.state.set("refuse", true);
          same({ pi.session.create(), pi.session.fork(asked), pi.session.info().id == home.id }, '[{"cancelled":true},{"cancelled":true},true]');
          pi.state.set("refuse", false);
          same({ pi.session.create({ parent = home.file }), pi.session.messages() }, '[{"cancelled":false},[]]');
          pi.session.open(home.file);
          same(pi.session.info().id == home.id, 'true');
          same({ pi.session.fork(asked).text, pi.session.info().id == home.id, pi.session.stats().userMessages }, '["two",false,1]');
          same(pi.state.get("log"), '" session_start:startup session_shutdown:new session_start:new session_shutdown:resume session_start:resume session_shutdown:fork session_start:fork"');
        end);
    "#;
    in_both(case, |sandbox| talk(sandbox, &["one", "two", "/run"]));
}

#[test]
fn inside_a_hook_a_switch_is_put_off_until_the_agent_is_idle() {
    let case = r#"
        pi.on("agent_end", function() same({ moved = pi.session.create(), here = pi.session.stats().userMessages }, '{"moved":null,"here":1}'); end);
        pi.on("session_start", function(event) pi.ui.notify(event.reason); end);
    "#;
    in_both(case, |sandbox| {
        let mut rpc = sandbox.rpc(&[]);
        rpc.prompt("hello");
        rpc.expect_where("the new session", |record| record["message"] == "new");
        assert_eq!(rpc.get("get_state")["messageCount"], 0);
        finish(rpc);
    });
}

#[test]
fn a_hook_cancels_or_summarises_a_move_in_the_tree() {
    let case = r#"
        pi.on("session_before_tree", function(event)
          if not event.preparation.userWantsSummary then return { cancel = true }; end;
          same(event.preparation, '{"customInstructions":"briefly","messagesToSummarize":[{"role":"user"},{"role":"assistant"}]}');
          return { summary = { summary = "We tried two." }, label = "tried" };
        end);
        pi.on("session_tree", function(event)
          same({ event.summaryEntry.summary, pi.session.get_label(event.newLeafId) == nil }, '["We tried two.",true]');
          same(pi.session.get_label(event.summaryEntry.id), '"tried"');
        end);
        pi.register_command("run", function()
          local asked = pi.session.branch({ role = "user", last = 1 })[1].id;
          same(pi.session.navigate(asked), '{"cancelled":true}');
          same(pi.session.navigate(asked, { summarize = true, instructions = "briefly" }), '{"cancelled":false,"text":"two"}');
        end);
    "#;
    in_both(case, |sandbox| {
        talk(sandbox, &["one", "two", "/run", "three"]);
        assert_has(sandbox.model.last().text(), "We tried two.");
        assert_eq!(sandbox.model.requests().len(), 3);
    });
}

#[test]
fn a_hook_cancels_or_answers_a_compaction() {
    let case = r#"
        pi.on("session_before_compact", function(event)
          if event.customInstructions == "refuse" then return { cancel = true }; end;
          same({ event.reason, event.preparation.messagesToSummarize[1].role }, '["manual","user"]');
          return { compaction = { summary = "All about " .. event.customInstructions, details = { mine = true } } };
        end);
        pi.on("session_compact_failed", function(event) same(event.aborted, 'true'); end);
        pi.on("session_compact", function(event) same(event, '{"fromExtension":true,"compactionEntry":{"details":{"mine":true}}}'); end);
        pi.register_command("run", function()
          fails(function() pi.compact({ instructions = "refuse" }); end, "cancelled");
          same(pi.compact({ instructions = "cats" }).summary, '"All about cats"');
        end);
    "#;
    in_both(case, |sandbox| {
        sandbox.settings(json!({"compaction": {"keepRecentTokens": 1}}));
        talk(sandbox, &["first question", "two", "/run", "three"]);
        assert_has(sandbox.model.last().text(), "All about cats");
        assert_lacks(sandbox.model.last().text(), "first question");
    });
}

#[test]
fn a_previewed_compaction_is_stored_only_once_it_is_accepted() {
    let case = command(
        r#"
        local preview = pi.context.preview_compaction({ instructions = "keep the cats" });
        same({ preview.summary, pi.session.entries({ type = "compaction" }) }, '["The notes.",[]]');
        preview.summary = "Edited notes.";
        pi.context.accept_compaction(preview);
        same(pi.session.messages()[1], '{"role":"compactionSummary","summary":"Edited notes."}');
    "#,
    );
    in_both(&case, |sandbox| {
        sandbox.settings(json!({"compaction": {"keepRecentTokens": 1}}));
        sandbox.model.script([say("a"), say("b"), say("The notes.")]);
        talk(sandbox, &["first question", "two", "/run"]);
        assert_has(sandbox.model.last().last("user"), "[user]\nfirst question");
        assert_has(sandbox.model.last().last("user"), "keep the cats");
    });
}
