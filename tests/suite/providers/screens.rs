//! `/model`, `/thinking`, `/scoped-models`, `/login`, `/logout` and the offer of a local server.

use serde_json::{Value, json};

use super::{local::with_ollama, starts_with, vendor::KEY};
use crate::support::terminal::key::{DOWN, ENTER, ESC, ctrl};
use crate::support::{Sandbox, assert_has, assert_lacks};

fn three_models() -> Sandbox {
    let sandbox = Sandbox::new();
    let wise = json!({"id": "wise", "name": "The Wise One", "reasoning": true, "cost": {"input": 3, "output": 15}});
    sandbox.models(json!([{"id": "m"}, {"id": "quick"}, wise]));
    sandbox
}

#[test]
fn the_model_is_searched_for_chosen_and_saved() {
    let sandbox = three_models();
    let mut terminal = sandbox.terminal(&[]);
    assert_has(terminal.press(ctrl('l')).wait_for("mock/wise"), "✓ mock/m");
    assert_has(terminal.press("wis").wait_for("The Wise One"), "$3/$15");
    terminal.press(ENTER).wait_for("Model: mock/wise");
    terminal.submit("hi").wait_idle("done");
    assert_eq!(sandbox.model.last().json()["model"], "wise");
    assert_eq!(starts_with(&sandbox, &[]), "mock/m:off");

    terminal.submit("/model qck").wait_for("→   mock/quick");
    terminal.press(ctrl('s')).wait_for("also for new sessions");
    assert_eq!(starts_with(&sandbox, &[]), "mock/quick:off");
}

#[test]
fn a_model_that_is_named_in_full_is_taken_at_once_if_it_has_a_key() {
    let sandbox = three_models();
    let mut terminal = sandbox.terminal(&[]);
    terminal.submit("/model mock/unlisted:low").wait_for("Model: mock/unlisted");
    terminal.submit("/model openai/gpt-4o").wait_for("No API key for openai");
    terminal.submit("hi").wait_idle("done");
    let body = sandbox.model.last().json();
    assert_eq!([&body["model"], &body["reasoning_effort"]], ["unlisted", "low"]);
}

#[test]
fn thinking_offers_the_model_s_levels_and_saves_one() {
    let sandbox = three_models();
    let mut terminal = sandbox.terminal(&["--model", "wise"]);
    terminal.submit("/thinking max").wait_for("Thinking: high, the nearest");
    terminal.submit("/thinking lots").wait_for("is not a thinking level");
    assert_lacks(terminal.submit("/thinking").wait_for("→ ✓ high"), "xhigh");
    terminal.press(DOWN).press(ctrl('s')).wait_for("Thinking: off, also for new sessions");
    assert_eq!(starts_with(&sandbox, &["--model", "wise"]), "mock/wise:off");
}

#[test]
fn the_cycle_is_chosen_ordered_and_saved_without_losing_a_favourite_that_has_no_key() {
    let sandbox = three_models();
    let mut terminal = sandbox.terminal(&["--models", "m,wise:low,openai/gpt-4o"]);
    terminal.submit("/scoped-models").wait_for("2 of 3");
    terminal.press(ENTER).wait_for("1 of 3");
    terminal.press(DOWN).press(DOWN).press(ENTER).wait_for("2 of 3");
    terminal
        .press("\x1b[1;3A")
        .wait_until("the new order", |text| text.find("✓ mock/quick") < text.find("✓ mock/wise"));
    terminal.press(ctrl('s')).wait_for("also hold for new sessions");
    let saved: Value = toml::from_str(&sandbox.read(sandbox.agent.join("settings.toml"))).unwrap();
    assert_eq!(saved["enabledModels"], json!(["mock/quick", "mock/wise:low", "openai/gpt-4o"]));
    terminal.press(ctrl('p')).submit("hi").wait_idle("done");
    assert_eq!(sandbox.model.last().json()["model"], "quick");
}

#[test]
fn login_takes_a_key_unseen_and_the_provider_s_model_and_logout_removes_it() {
    let sandbox = Sandbox::bare();
    sandbox.put_agent("models.toml", format!("providers.groq.baseUrl = '{}'", sandbox.model.url()));
    let mut terminal = sandbox.terminal(&[]);
    terminal.submit("/login").wait_for("Google Gemini");
    terminal.submit("groq").wait_for("API key for Groq");
    terminal.paste(&format!("{KEY}\n")).press(ENTER).wait_for("The model is groq/");
    terminal.submit("hi").wait_idle("done");
    assert_eq!(sandbox.model.last().header("authorization"), Some(&*format!("Bearer {KEY}")));
    assert_lacks(terminal.output(), KEY);

    terminal.submit("/logout").wait_for("Log out");
    terminal.press(ENTER).wait_for("Removed the login for Groq");
    assert_eq!(sandbox.read(sandbox.agent.join("auth.json")).trim(), "{}");
    terminal.submit("again").wait_for("No API key for groq");
}

#[test]
fn login_to_a_local_server_asks_where_it_is() {
    let mut sandbox = with_ollama();
    sandbox.env.remove("OLLAMA_HOST");
    let mut terminal = sandbox.terminal(&[]);
    terminal.submit("/login ollama").wait_for("Address");
    terminal.submit(&sandbox.model.origin()).wait_for("Leave it empty");
    terminal.press(ENTER).wait_for("The model is ollama/qwen:7b");
}

#[test]
fn a_running_local_server_is_offered_when_there_is_no_model() {
    let sandbox = with_ollama();
    let mut terminal = sandbox.terminal(&[]);
    assert_has(terminal.wait_for("ollama/llava:13b"), "Use a local model?");
    terminal.press(ESC).wait_gone("Use a local model?");
    terminal.press(ctrl('l')).wait_for("ollama/llava:13b");
    terminal.press(DOWN).press(ctrl('s')).wait_for("also for new sessions");
    terminal.submit("hi").wait_idle("done");
    assert_eq!(sandbox.model.last().json()["model"], "llava:13b");
    assert_eq!(starts_with(&sandbox, &[]), "ollama/llava:13b:off");
}
