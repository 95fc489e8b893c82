//! `pi.ui`, over RPC and in the terminal.

use serde_json::json;

use super::{command, finish, in_both};
use crate::support::{
    assert_has, call,
    terminal::key::{ENTER, ESC, TAB, UP, ctrl},
};

#[test]
fn dialogs_are_answered_cancelled_and_timed_out() {
    let hooks = r#"
        pi.on("ui_prompt_start", function(event) same(event.title, '"…?"'); end);
        pi.on("ui_prompt_end", function(event) same(event.type, '"ui_prompt_end"'); end);
    "#;
    let run = command(
        r#"
        same({ pi.ui.select("Which?", { "a", "b" }), pi.ui.confirm("Sure?", "Really"), pi.ui.input("Name?", "hint"), pi.ui.editor("Text?", "old") }, '["b",true,"typed","edited"]');
        same({ item = pi.ui.select("Which?", { "a" }), sure = pi.ui.confirm("Sure?") }, '{"item":null,"sure":false}');
        same({ late = pi.ui.input("Quick?", nil, { timeout = 10 }), none = pi.ui.select("None?", {}) }, '{"late":null,"none":null}');
        same({ size = pi.ui.size(), theme = pi.ui.get_theme(), text = pi.ui.get_editor_text(), overlay = pi.ui.overlay({}, function() end) }, '{"size":null,"theme":null,"text":"","overlay":null}');
        fails(function() pi.run_action("tui.editor.undo"); end, "needs the terminal");
        pi.ui.set_status("key", { "a ", { text = "b", fg = "accent" } });
        pi.ui.set_widget("key", { "one", { "two ", { text = "three", bold = true } } }, { below = true });
        pi.ui.notify("over", "warning");
    "#,
    );
    in_both(&format!("{hooks}{run}"), |sandbox| {
        let mut rpc = sandbox.rpc(&[]);
        rpc.send(json!({"type": "prompt", "message": "/run"}));
        for (method, field, shown, answer) in [
            ("select", "options", json!(["a", "b"]), json!({"value": "b"})),
            ("confirm", "message", json!("Really"), json!({"confirmed": true})),
            ("input", "placeholder", json!("hint"), json!({"value": "typed"})),
            ("editor", "prefill", json!("old"), json!({"value": "edited"})),
            ("select", "title", json!("Which?"), json!({"value": "not offered"})),
            ("confirm", "title", json!("Sure?"), json!({"cancelled": true})),
        ] {
            let dialog = rpc.expect_ui(method);
            assert_eq!(dialog[field], shown);
            rpc.answer(&dialog, answer);
        }
        assert_eq!(rpc.expect_ui("setStatus")["statusText"], "a b");
        assert_eq!(rpc.expect_ui("setWidget")["widgetLines"], json!(["one", "two three"]));
        assert_eq!(rpc.expect_ui("notify")["notifyType"], "warning");
        finish(rpc);
    });
}

#[test]
fn slots_are_filled_and_emptied() {
    let case = r#"
        pi.ui.set_header({ { { text = "my", fg = 5 }, " header" } });
        pi.ui.set_widget("w", "my widget");
        pi.ui.set_status("s", "my status");
        pi.register_command("footer", function()
          pi.ui.set_footer({ { "left", { text = ".", fill = true }, "right" } });
          pi.ui.set_widget("w");
          pi.ui.set_title("my title");
          pi.ui.copy("copied");
          pi.ui.set_theme("nord");
          same({ pi.ui.size(), pi.ui.get_theme() }, '[{"width":80,"height":24},{"name":"nord"}]');
          fails(function() pi.ui.set_theme("nrod"); end, "nrod");
          pi.ui.notify("all set");
        end);
    "#;
    in_both(case, |sandbox| {
        let mut terminal = sandbox.terminal(&[]);
        ["my header", "my widget", "my status"].into_iter().for_each(|text| drop(terminal.wait_for(text)));
        let screen = terminal.submit("/footer").wait_for("all set");
        assert_has(screen, &format!("left{}", ".".repeat(60)));
        terminal.wait_gone("my widget");
        assert_has(terminal.output(), "my title\x07");
        crate::support::until("the clipboard", || terminal.output().contains("Y29waWVk"));
    });
}

#[test]
fn a_script_binds_intercepts_and_edits() {
    let case = r##"
        pi.ui.on_key(function(key)
          if key.text ~= "%" then return; end;
          pi.ui.insert_text(" percent");
          return true;
        end);
        pi.register_shortcut("ctrl+q", { description = "Rewrite", handler = function()
          same({ pi.ui.get_editor_text(), pi.ui.get_caret() }, '["é percent",10]');
          pi.ui.set_editor_text("one two three", 7);
          pi.run_action("tui.editor.deleteWordBackward");
          fails(function() pi.run_action("tui.editor.udno"); end, "tui.editor.undo");
          same({ pi.ui.get_editor_text(), pi.ui.get_caret() }, '["one  three",4]');
          pi.ui.set_editor_text("");
          pi.ui.notify("edited");
        end });
        pi.register_completer("#", function(word) return { { value = "#" .. word .. "23", description = "An issue" } }; end);
        pi.register_command("pick", { hint = "<fruit>", handler = function(args) pi.ui.notify("picked " .. args); end,
          complete = function() return { "quince" }; end });
    "##;
    in_both(case, |sandbox| {
        sandbox.put_agent("extensions/ready.lua", r#"pi.on("session_start", function() pi.ui.notify("loaded") end)"#);
        let mut terminal = sandbox.terminal(&[]);
        terminal.wait_for("loaded");
        terminal.press("é%").wait_for("é percent");
        terminal.press(ctrl('q')).wait_for("edited");
        terminal.press("/pick q").wait_for("quince");
        terminal.press(TAB).wait_for("/pick quince");
        terminal.press(ENTER).wait_for("picked quince");
        terminal.press("see #1").wait_for("An issue");
        terminal.press(TAB).wait_for("see #123");
    });
}

#[test]
fn renderers_draw_tools_and_messages_and_change_no_request() {
    let case = r#"
        pi.register_renderer("bash", function(view)
          if view.running then return; end;
          return { { { text = "ran ", fg = "muted" }, view.args.command, " -> ", pi.text.trim(pi.text.of(view.result)) } };
        end);
        pi.register_renderer("note", function(view) return "noted " .. view.message.details.n; end);
        pi.on("agent_end", function() pi.send_message({ customType = "note", content = "raw", details = { n = 7 } }); end);
    "#;
    in_both(case, |sandbox| {
        sandbox.model.script([call("bash", json!({"command": "expr 1 + 2"}))]);
        let mut terminal = sandbox.terminal(&[]);
        terminal.submit("go").wait_for("ran expr 1 + 2 -> 3");
        terminal.wait_for("noted 7");
        assert_eq!(sandbox.model.last().last("tool").trim(), "3");
    });
}

#[test]
fn an_overlay_gets_keys_and_ticks_and_shows_pixels() {
    let case = command(
        r#"
        local result = pi.ui.overlay({ title = "Game", width = 20, height = 4, fps = 60 }, function(event, view)
          if event.type == "resize" then
            same(event, '{"width":20,"height":4}');
            view.canvas(20, 4, 0x0000ff);
            view.rect(-5, 1, 7, 1, 0xff0000);
            view.pixels(20, 2, 2, { 0x00ff00, 1, 0x00ff00, 1 });
          end;
          if event.type == "tick" then view.draw({ "ticking " .. pi.state.get("key", "-") }); end;
          if event.type == "key" then pi.state.set("key", event.key); end;
          if event.key == "enter" then view.close({ score = 3 }); end;
          return event.key == "escape";
        end);
        same(result, '{"score":3}');
        same(pi.ui.overlay({}, function(event, view) view.draw("the second"); end), 'null');
        fails(function() pi.ui.overlay({}, function(event, view) view.rect(1, 1, 1, 1, 0); end); end, "no canvas yet");
        pi.ui.notify("all closed");
    "#,
    );
    in_both(&case, |sandbox| {
        let mut terminal = sandbox.terminal(&[]);
        let text = terminal.submit("/run").wait_for("ticking -");
        let (row, line) = text.lines().enumerate().find(|(_, line)| line.contains("ticking")).unwrap();
        let (row, left, screen) = (row - 2, line[..line.find("ticking").unwrap()].chars().count(), terminal.screen());
        let halves = |x: usize| screen.cell(row as _, (left + x) as _).map(|cell| (cell.fgcolor(), cell.bgcolor()));
        let [red, green, blue] = [(255, 0, 0), (0, 255, 0), (0, 0, 255)].map(|(r, g, b)| vt100::Color::Rgb(r, g, b));
        assert_eq!([0, 1, 19].map(halves), [(red, blue), (blue, blue), (blue, green)].map(Some));
        terminal.press(UP).wait_for("ticking up");
        terminal.press(ESC).wait_for("ticking escape");
        terminal.press(ENTER).wait_for("the second");
        terminal.press(ESC).wait_for("all closed");
    });
}
