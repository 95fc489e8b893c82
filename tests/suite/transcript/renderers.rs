//! Blocks that scripts draw.

use serde_json::json;

use super::{answer, open, resume, rows, used};
use crate::support::{Sandbox, assert_has, call, say, terminal::key::ctrl};

fn old_call() -> [serde_json::Value; 2] {
    used("bash", json!({"command": "make"}), json!("built"))
}

#[test]
fn saving_a_renderer_redraws_old_blocks_and_removing_it_brings_the_usual_look_back() {
    let sandbox = Sandbox::new();
    let script = |word| {
        format!(
            r#"pi.register_renderer("bash", function(view)
                return ("{word} %s %s %d %s"):format(view.args.command, view.result.text, view.width, view.expanded)
            end)"#
        )
    };
    let path = sandbox.put_agent("extensions/look.lua", script("first"));
    let mut terminal = resume(&sandbox, old_call(), 24);
    terminal.wait_for("first make built 78 false");
    terminal.press(ctrl('o')).resize(60, 24);
    terminal.wait_for("first make built 58 true");
    sandbox.put(&path, script("second"));
    terminal.wait_for("second make built");
    std::fs::remove_file(path).unwrap();
    terminal.wait_for("✓ $ make\n │ built");
}

#[test]
fn a_renderer_follows_a_running_tool_and_draws_messages_and_entries() {
    let sandbox = Sandbox::new();
    let script = r#"
        pi.register_tool { name = "job", execute = function(_, job)
            job.update("half")
            while not pi.fs.stat("stop") do pi.sleep(10) end
            pi.session.append("mark", { count = 3 })
            pi.send_message({ customType = "note", content = "text", details = { word = "detail" } })
            return "whole"
        end }
        pi.register_renderer("job", function(view)
            return (view.running and "running " or "over ") .. (view.result and view.result.text or "")
        end)
        pi.register_renderer("mark", function(view) return "marks: " .. view.entry.data.count end)
        pi.register_renderer("note", function(view) return { { "a", { fill = true }, view.message.details.word } } end)"#;
    sandbox.put_agent("extensions/job.lua", script);
    sandbox.model.script([call("job", json!({})), say("finished")]);
    let mut terminal = open(&sandbox, &[], 24);
    terminal.submit("go").wait_for("running half");
    sandbox.put("stop", "");
    let expected = format!("▌ go\n\nover whole\n\nmarks: 3\n\na{:>77}\n\nfinished", "detail");
    terminal.wait_until(&expected, |screen| rows(screen) == expected);
}

#[test]
fn a_renderer_that_fails_is_named_once_and_the_usual_look_stays() {
    let sandbox = Sandbox::new();
    sandbox.put_agent("extensions/bad.lua", r#"pi.register_renderer("bash", function() error("oops") end)"#);
    let terminal = resume(&sandbox, [old_call(), old_call()].concat(), 24);
    let screen = terminal.wait_until("both", |screen| screen.contains("oops") && screen.matches("built").count() == 2);
    assert_eq!(screen.matches("failed").count(), 1, "{screen}");
    assert_has(screen, "bad.lua:1");
}

#[test]
fn a_renderer_that_never_answers_holds_up_no_frame() {
    let sandbox = Sandbox::new();
    let script = r#"pi.register_renderer("bash", function() pi.fs.write("asked", "") pi.sleep(1e9) end)"#;
    sandbox.put_agent("extensions/slow.lua", script);
    let mut terminal = resume(&sandbox, old_call().into_iter().chain([answer("after")]), 24);
    crate::support::until("the call", || sandbox.project.join("asked").exists());
    let screen = terminal.press("typing").wait_for("typing");
    ["$ make", "after"].into_iter().for_each(|part| assert_has(&screen, part));
    terminal.wait_for("no answer in 5 seconds");
    terminal.wait_for("built");
}
