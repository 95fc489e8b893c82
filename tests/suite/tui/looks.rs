//! Whole screens.

use serde_json::json;

use super::{ready, wait_editor};
use crate::support::{Sandbox, assert_has, assert_lacks, say, terminal::key};

/// A project whose name is the same in every run, with a model whose window no prompt makes a mark on.
fn shop() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.project = sandbox.home.join("shop");
    sandbox.put(".git/HEAD", "ref: refs/heads/main\n");
    let cost = json!({"input": 3, "output": 15, "cacheRead": 0, "cacheWrite": 0});
    sandbox.models(json!([{"id": "m", "contextWindow": 900_000_000, "reasoning": true, "cost": cost}]));
    sandbox
}

#[test]
fn the_start_screen_lists_what_was_loaded() {
    let sandbox = shop();
    sandbox.put("AGENTS.md", "Be brief.");
    sandbox.put_agent("extensions/mine.lua", "");
    for number in 0..40 {
        let skill = format!("---\nname: skill-{number:02}\ndescription: d\n---\n");
        sandbox.put_agent(&format!("many/skill-{number:02}/SKILL.md"), skill);
    }
    let args = ["-ne", "-e", "~/.pi/agent/extensions/mine.lua", "-ns", "--skill", "~/.pi/agent/many", "-np"];
    let terminal = ready(&sandbox, &args);
    insta::assert_snapshot!(terminal.text().replace(env!("CARGO_PKG_VERSION"), "VERSION"));
}

#[test]
fn a_quiet_start_shows_less() {
    let sandbox = shop();
    sandbox.put("AGENTS.md", "Be brief.");
    sandbox.settings(json!({"quietStartup": "header"}));
    let terminal = ready(&sandbox, &[]);
    assert_has(terminal.text(), "/ commands");
    assert_lacks(terminal.text(), "AGENTS.md");
    sandbox.settings(json!({"quietStartup": true}));
    terminal.wait_gone("/ commands");
}

#[test]
fn the_footer_follows_the_branch_the_name_the_level_and_the_cost() {
    let sandbox = shop();
    sandbox.model.script([say("Done").usage(86_000, 3100)]);
    let mut terminal = ready(&sandbox, &[]);
    terminal.submit("/name fix the cart").submit("go").press("\x1b[Z").wait_idle("$0.3");
    sandbox.put(".git/HEAD", "ref: refs/heads/fix/cart\n");
    let footer = |screen: String| screen.lines().skip(22).collect::<Vec<_>>().join("\n");
    insta::assert_snapshot!(footer(terminal.wait_for("(fix/cart)")), @r"
    ~/shop (fix/cart)                                                   fix the cart
    0.0% of 900.0M · ↑86k ↓3.1k · $0.304                                    m · high
    ");
    assert_has(terminal.output(), "\x1b]2;π fix the cart · shop\x07");
}

#[test]
fn the_settings_screen() {
    let sandbox = shop();
    sandbox.settings(json!({"quietStartup": true}));
    let mut terminal = ready(&sandbox, &[]);
    insta::assert_snapshot!(terminal.submit("/settings").wait_for("── Settings"));
}

#[test]
fn no_window_is_too_small_for_any_screen() {
    let sandbox = shop();
    let script = r#"
        pi.ui.set_status("s", "日本語") pi.ui.set_widget("w", { "a", "b" }) pi.ui.set_widget("x", "c", { below = true })
        pi.register_command("box", function() pi.ui.overlay({ title = "T", width = 30 }, function() end) end)"#;
    sandbox.put_agent("init.lua", script);
    let mut terminal = ready(&sandbox, &[]);
    for opening in ["日本語 👩‍👩‍👧 e\u{301} and more words", "/", "@", "/settings\r", "/help\r", "/trust\r", "/box\r"]
    {
        terminal.press(opening);
        for (columns, rows) in [(10, 24), (10, 5), (4, 3), (2, 2), (80, 2), (3, 30), (80, 24)] {
            let drawn = terminal.output().matches("\x1b[2J").count();
            terminal.resize(columns, rows);
            terminal.wait_until("a whole frame", |_| terminal.output().matches("\x1b[2J").count() > drawn);
        }
        wait_editor(terminal.press(key::ctrl('c')).press(key::ctrl('u')).press("ok"), "ok");
        terminal.press(key::ctrl('u'));
    }
}
