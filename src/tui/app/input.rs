//! Who gets a key: the newest screen, or the search; else scripts' handlers and shortcuts, the menu, the named
//! actions and last the editor.

use std::time::Instant;

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};

use super::{App, layers};
use crate::tui::{
    keys::Action,
    kit::{Placement, Press},
    terminal::Input,
};

impl App {
    pub(super) fn input(&mut self, input: Input) {
        match input {
            Input::Background { dark } => self.set_appearance(dark),
            Input::Key(stroke) if self.has_prompt() && self.offer_to_scripts(stroke) => return,
            _ => self.route(&input),
        }
        // The wheel and a drag come in bursts, like a stream.
        if matches!(input, Input::Mouse(_)) { self.redraw() } else { self.redraw_now() }
    }

    /// Whether the editor has the keys.
    fn has_prompt(&self) -> bool {
        self.layers.top().is_none() && !self.transcript.is_searching()
    }

    pub(super) fn route(&mut self, input: &Input) {
        let keys = self.keys.clone();
        let press = Press { input, keys: &keys };
        if press.mouse().is_none() {
            self.questions
                .typed(press.char().is_some() || press.pasted().is_some() || press.is(Action::DeleteBackward));
        }
        if self.armed.take_if(|(action, _)| !press.is(*action)).is_some_and(|(action, _)| action == Action::Clear) {
            self.status.end_flash();
        }
        if let Some(top) = self.layers.top() {
            return self.press_layer(&top, &press);
        }
        match input {
            Input::Mouse(mouse) => self.mouse(*mouse, &press),
            _ if self.transcript.is_searching() => self.press_transcript(&press),
            Input::Paste(text) => self.paste(text),
            Input::Key(stroke) if !self.editor.is_jumping() && self.run_shortcut(stroke) => {}
            _ if self.menu.press(&press) => {}
            _ if !self.editor.is_jumping() && press.actions().any(|action| self.act(action)) => {}
            _ => {
                self.editor.press(&press);
                self.menu.follow(&self.editor, &self.env, true);
            }
        }
    }

    pub(super) fn press_layer(&mut self, top: &layers::Open, press: &Press) {
        let has_field = top.layer.lock().editor().is_some();
        match press.mouse().map(|mouse| (mouse.kind, layers::within(mouse, self.layers.area))) {
            Some((_, Some(mouse))) => top.layer.lock().press(&Press { input: &Input::Mouse(mouse), ..*press }),
            // What a question is about may be above it.
            Some(_) if top.placement == Placement::Panel => self.press_transcript(press),
            Some(_) => {}
            None if press.is(Action::Cancel) && self.status.has_job_since(top.since) => self.status.cancel_job(),
            None if press.is(Action::ExternalEditor) && has_field => self.edit_outside(Some(top.layer.clone())),
            None if press.is(Action::Suspend) => self.suspend(),
            None => top.layer.lock().press(press),
        }
    }

    fn mouse(&mut self, mouse: MouseEvent, press: &Press) {
        if let Some(mouse) = layers::within(mouse, self.menu_area)
            && self.menu.press(&Press { input: &Input::Mouse(mouse), ..*press })
        {
            if matches!(mouse.kind, MouseEventKind::Down(_)) {
                self.menu.accept(&mut self.editor, &self.env);
            }
            return;
        }
        match layers::within(mouse, self.editor_area) {
            Some(MouseEvent { kind: MouseEventKind::Down(MouseButton::Left), column, row, .. }) => {
                self.editor.click(column.into(), row.into());
                self.menu.close();
            }
            _ => self.press_transcript(press),
        }
    }

    fn press_transcript(&mut self, press: &Press) {
        if let Some(text) = self.transcript.press(press) {
            self.copy(text);
        }
    }

    pub(super) fn unpark(&mut self) {
        let loading = self.menu.is_loading();
        if let Some((action, _)) = self.parked.take_if(|(_, until)| !loading || *until <= Instant::now()) {
            self.menu.stop_waiting();
            self.act(action);
            self.redraw_now();
        }
    }
}
