//! What each named action does at the prompt.

use std::time::{Duration, Instant};

use super::{App, status::FLASH};
use crate::{
    agent::Deliver,
    config::DoubleEscapeAction,
    session::one_line,
    tui::{
        keys::Action,
        kit::{Picker, Row},
    },
    ui::Level,
};

/// How long Tab or Enter waits for a menu that is still being filled.
const MENU_WAIT: Duration = Duration::from_secs(1);
const DOUBLE_ESCAPE: Duration = Duration::from_millis(500);

impl App {
    /// False if the action has no use just now, so that another of the same key may have its turn.
    pub(super) fn act(&mut self, action: Action) -> bool {
        match action {
            Action::Tab | Action::Submit => self.complete_or_submit(action),
            Action::FollowUp => self.submit(Deliver::FollowUp),
            Action::Dequeue => self.take_back(),
            Action::Interrupt => self.escape(),
            Action::Clear => self.clear(),
            Action::Exit if self.editor.is_empty() => self.quit(),
            Action::Suspend => self.suspend(),
            Action::ExternalEditor => self.edit_outside(None),
            Action::PasteImage => self.paste_clipboard(),
            Action::CopySelection => {
                let Some(text) = self.transcript.selection() else { return false };
                self.copy(text);
            }
            Action::CopyMessage => match self.transcript.selection().or_else(|| self.transcript.last_answer()) {
                Some(text) => self.copy(text),
                None => self.status.flash("There is no answer to copy"),
            },
            Action::CursorUp | Action::CursorDown => self.up_or_down(action),
            Action::HistoryPrevious | Action::HistoryNext => self.recall(action == Action::HistoryPrevious),
            Action::HistorySearch => self.search_history(),
            Action::NextModel | Action::PreviousModel => {
                match self.env.agent.cycle_model(action == Action::NextModel) {
                    Some(model) => self.status.flash(model.key()),
                    None => self.status.flash("There is no other model"),
                }
            }
            Action::CycleThinking => match self.env.agent.cycle_thinking() {
                Some(level) => self.status.flash(format!("Thinking: {level}")),
                None => self.status.flash("This model has no other thinking level"),
            },
            Action::SelectModel => self.run_builtin("model", ""),
            Action::SessionNew => self.run_builtin("new", ""),
            Action::SessionTree => self.run_builtin("tree", ""),
            Action::SessionFork => self.run_builtin("fork", ""),
            Action::SessionResume => self.run_builtin("resume", ""),
            _ if self.editor.act(action) => {
                self.menu.follow(&self.editor, &self.env, action == Action::DeleteBackward);
            }
            _ => return action.is_global() && self.transcript.act(action),
        }
        true
    }

    fn complete_or_submit(&mut self, action: Action) {
        let tab = action == Action::Tab;
        if tab {
            self.menu.ask(&self.editor, &self.env);
        }
        if self.menu.is_loading() && (tab || self.menu.takes_enter()) {
            self.parked = Some((action, Instant::now() + MENU_WAIT));
        } else if tab {
            self.menu.tab(&mut self.editor, &self.env);
        } else if self.menu.enter(&mut self.editor, &self.env) && !self.editor.break_at_backslash() {
            self.submit(Deliver::Steer);
        }
    }

    /// Whether this is the second press of `action` within `time`.
    fn is_second(&mut self, action: Action, time: Duration) -> bool {
        let second = self.armed.is_some_and(|(armed, at)| armed == action && at.elapsed() < time);
        self.armed = (!second).then(|| (action, Instant::now()));
        second
    }

    /// Stops all work. False if there was none.
    fn interrupt(&mut self) -> bool {
        let working = self.status.is_working() || !self.env.agent.is_idle() || self.outbox.waiting().next().is_some();
        if working {
            self.take_back();
            self.env.agent.abort();
            self.status.cancel_jobs();
        }
        working
    }

    fn escape(&mut self) {
        if self.interrupt() {
        } else if self.editor.starts_with("!") {
            self.editor.set_text("", None);
        } else if self.editor.is_empty() && self.is_second(Action::Interrupt, DOUBLE_ESCAPE) {
            match self.env.agent.config().settings.double_escape_action {
                DoubleEscapeAction::Tree => self.run_builtin("tree", ""),
                DoubleEscapeAction::Fork => self.run_builtin("fork", ""),
                DoubleEscapeAction::None => {}
            }
        }
    }

    fn clear(&mut self) {
        if self.is_second(Action::Clear, FLASH) {
            return self.quit();
        }
        self.menu.close();
        if self.editor.is_empty() {
            self.interrupt();
        } else {
            self.editor.set_text("", None);
        }
        self.status.flash(format!("{} again to quit", self.keys.label(Action::Clear)));
    }

    /// A recalled prompt is passed with one key, until the caret is moved into it.
    fn up_or_down(&mut self, action: Action) {
        let text = self.editor.text();
        let browsing = self.history.is_showing(&text) && self.editor.caret() == text.len();
        if browsing || !self.editor.act(action) {
            self.recall(action == Action::CursorUp);
        }
        self.menu.close();
    }

    fn recall(&mut self, back: bool) {
        if let Some(prompt) = self.history.step(back, self.editor.text()) {
            self.editor.set_text(&prompt, None);
            self.menu.close();
        }
    }

    fn search_history(&mut self) {
        let mut prompts: Vec<_> = self.history.prompts().iter().rev().cloned().collect();
        let mut picker = Picker::new("Earlier prompts", prompts.iter().map(|it| Row::new(one_line(it))).collect());
        picker.empty = "There are none yet".into();
        let ui = self.env.ui.clone();
        self.spawn(async move { ui.pick(picker).await }, move |app, chosen| {
            if let Some(at) = chosen {
                app.editor.set_text(&prompts.swap_remove(at), None);
                app.menu.close();
            }
        });
    }

    pub(super) fn remember(&mut self, prompt: &str) {
        if let Err(error) = self.history.add(prompt) {
            self.notice(Level::Warning, format!("Prompts are kept for this run only: {error}"));
        }
    }
}
