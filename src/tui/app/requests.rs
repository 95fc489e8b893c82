//! What scripts and screens ask of the interface.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::{App, FRAME, overlay, questions};
use crate::{
    tui::{
        keys::{Action, Keymap},
        kit::{Message, Press},
    },
    ui::{Request, Slot},
};

impl App {
    pub(super) fn message(&mut self, message: Message) {
        match message {
            Message::Request(request) => self.request(request),
            Message::Open(layer) => {
                self.layers.push(layer);
                self.redraw_now();
            }
            Message::Print(lines) => self.transcript.print(lines),
            Message::Busy { label, cancel } => self.status.add_job(label, cancel),
            Message::Search(text) => self.transcript.search(&text),
            Message::Keys(reply) => drop(reply.send(self.keys.clone())),
            // A screen, such as a game, keeps its own pace while the agent works.
            Message::Redraw if self.layers.top().is_some() => self.redraw_at(self.last_frame + FRAME),
            Message::Redraw => {}
        }
        self.redraw();
    }

    pub(super) fn request(&mut self, request: Request) {
        match request {
            Request::Notify { text, level } => self.notice(level, text),
            Request::Dialog { dialog, timeout_ms, reply } => {
                let deadline = timeout_ms.and_then(|ms| Instant::now().checked_add(Duration::from_millis(ms)));
                self.ask(questions::dialog(self.env.ui.clone(), dialog, deadline, reply), |_| {});
            }
            Request::Place { owner, slot, lines } => {
                let is_header = slot == Slot::Header;
                self.slots.place(owner, slot, lines);
                self.show_title();
                if is_header {
                    self.show_header();
                }
            }
            Request::Clear { owner } => {
                self.slots.clear(&owner);
                self.show_title();
                self.show_header();
            }
            Request::Pin { owner, error } => self.slots.pin(owner, error),
            Request::EditorText(reply) => drop(reply.send((self.editor.text(), self.editor.caret()))),
            Request::SetEditorText { text, caret } => {
                self.editor.set_text(&text, caret);
                self.menu.close();
            }
            Request::InsertText(text) => {
                self.editor.insert(&text);
                self.menu.close();
            }
            Request::Copy(text) => self.copy(text),
            Request::RunAction { name, reply } => drop(reply.send(self.run_action(&name))),
            Request::Size(reply) => _ = reply.send((self.terminal.area().width, self.terminal.area().height)),
            Request::Theme(reply) => drop(reply.send(self.theme.describe())),
            Request::SetTheme { name, reply } => drop(reply.send(self.set_theme(&name))),
            Request::Overlay(overlay) => self.spawn(overlay::show(self.env.ui.clone(), overlay), |_, ()| {}),
            Request::Quit => self.quit(),
        }
    }

    /// A list's action goes to the list that is open, if one is.
    fn run_action(&mut self, name: &str) -> Result<()> {
        let action: Action = name.parse()?;
        let (input, keys) = Keymap::press_of(action);
        let press = Press { input: &input, keys: &keys };
        match self.layers.top() {
            _ if action.is_global() => drop(self.act(action)),
            Some(top) => self.press_layer(&top, &press),
            None => drop(self.menu.press(&press)),
        }
        Ok(())
    }
}
