//! The menu above the editor.

use super::{ready, wait_editor};
use crate::support::{Sandbox, assert_has, assert_lacks, terminal::key};

#[test]
fn one_menu_has_commands_templates_and_skills_with_their_sources() {
    let sandbox = Sandbox::new();
    sandbox.put_agent("prompts/zz-fix.md", "---\ndescription: Mend it\nargument-hint: <file>\n---\nMend $1");
    sandbox.put_agent("skills/zz-ship/SKILL.md", "---\nname: zz-ship\ndescription: Ship it\n---\nShip.");
    sandbox.put_agent("init.lua", "pi.register_command('zz-own', { description = 'Mine', handler = function() end })");
    let mut terminal = ready(&sandbox, &[]);
    let screen = terminal.press("/zz").wait_for("→ zz-");
    insta::assert_snapshot!(screen.lines().skip(15).take(7).collect::<Vec<_>>().join("\n"));

    // Enter does not run a command that still needs its argument.
    wait_editor(terminal.press("fi\r"), "/zz-fix");
    terminal.submit("a.rs");
    assert_eq!(sandbox.model.request(0).last("user"), "Mend a.rs");
    terminal.submit("/hotk").wait_for("── Keys");
}

#[test]
fn the_search_of_files_prefers_names_and_leaves_out_what_is_ignored() {
    let sandbox = Sandbox::new();
    for path in ["cart/deep/er/other.rs", "src/cart.rs", "build/cart.o", ".git/cart", "my notes/cart list.md"] {
        sandbox.put(path, "");
    }
    sandbox.put(".gitignore", "build\n");
    let mut terminal = ready(&sandbox, &[]);
    let screen = terminal.press("@cart").wait_for("cart list.md");
    assert_lacks(&screen, "cart.o");
    assert_lacks(&screen, ".git/");
    wait_editor(terminal.press("rs\r"), "src/cart.rs");
    wait_editor(terminal.press("and @mynot\t"), "src/cart.rs and @\"my notes/");
    wait_editor(terminal.press(key::TAB), "src/cart.rs and \"my notes/cart list.md\"");

    sandbox.put("brand-new.txt", "");
    terminal.press("@brand").wait_for("brand-new.txt");
    terminal.press(key::ESC).wait_gone("brand-new.txt");
    terminal.press(key::ENTER);
    assert_has(sandbox.model.request(0).last("user"), "md\" @brand");
}

#[test]
fn tab_completes_a_path_and_offers_a_choice_where_there_is_one() {
    let sandbox = Sandbox::new();
    for path in ["src/main.rs", "src/mod.rs", "../home/notes.txt"] {
        sandbox.put(path, "");
    }
    let mut terminal = ready(&sandbox, &[]);
    wait_editor(terminal.press("!cat sr\t"), "!cat src/");
    terminal.wait_for("mod.rs");
    wait_editor(terminal.press("o"), "!cat src/o");
    wait_editor(terminal.press(format!("{}mo\t", key::BACKSPACE)), "!cat src/mod.rs");
    terminal.press("src/m\t").wait_for("→ main.rs");
    wait_editor(terminal.press(key::DOWN).press(key::ENTER), "!cat src/mod.rs src/mod.rs");
    wait_editor(terminal.press("@~/no\t"), "!cat src/mod.rs src/mod.rs ~/notes.txt");
    terminal.press(key::ctrl('u')).press("!echo s\t").wait_for("main.rs");
    terminal.press(key::ENTER).wait_for("│ src/\n");
    terminal.press("src/\t").wait_for("→ main.rs");
    wait_editor(terminal.press("\x1b[<0;5;19M"), "src/mod.rs");
}

#[test]
fn scripts_complete_words_and_arguments() {
    let sandbox = Sandbox::new();
    let script = r##"
        pi.register_completer("#", function(word) return { { value = "#" .. word .. "2", description = "An issue" } } end)
        pi.register_completer("%", function() return 5 end)
        pi.register_command("deploy", {
          complete = function() return { "staging", "production" } end,
          handler = function(target) pi.ui.notify("to " .. target .. ".") end,
        })"##;
    sandbox.put_agent("init.lua", script);
    let mut terminal = ready(&sandbox, &[]);
    terminal.submit("/deploy elsewhere").wait_for("to elsewhere.");
    terminal.press("/deploy ").wait_for("production");
    terminal.press(key::DOWN).press(key::ENTER).wait_for("to production.");
    terminal.press("see #4").wait_for("An issue");
    wait_editor(terminal.press(key::TAB), "see #42");
    terminal.press("%").wait_for("failed in complete");
}
