//! What screens are made of.
//!
//! A slash command is plain async code with a [`Ui`]. It opens a [`Screen`], which then has the keys, and awaits what
//! the user does there. Commands run on the thread that draws, in step with the keys; work that blocks goes to
//! `spawn_blocking`.

mod dialogs;
pub mod fuzzy;
mod handle;
mod list;
mod page;
mod pager;
mod picker;
mod preamble;

use crossterm::event::{MouseEvent, MouseEventKind};

pub use super::{editor::Editor, keys::Action};
use super::{keys::Keymap, terminal::Input};
pub use dialogs::Form;
pub use handle::{Layer, Message, Ui};
pub use list::{List, Row};
pub use page::{Page, rule};
pub use pager::Pager;
pub use picker::{Pick, Picker};

pub trait Screen: Send + 'static {
    /// What the screen has to tell the code that opened it.
    type Outcome: Send;

    fn press(&mut self, press: &Press) -> Option<Self::Outcome>;

    fn draw(&mut self, page: &mut Page);

    fn placement(&self) -> Placement {
        Placement::Panel
    }

    /// The field that the external editor's key opens.
    fn editor(&mut self) -> Option<&mut Editor> {
        None
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// In the editor's place, as high as what it draws.
    Panel,
    /// The whole terminal.
    Full,
    /// A box in the middle, of this inner size; `None` takes all that there is.
    Floating { width: Option<u16>, height: Option<u16> },
}

/// A key, a paste or a move of the mouse, with what it is bound to.
pub struct Press<'a> {
    pub input: &'a Input,
    pub keys: &'a Keymap,
}

impl Press<'_> {
    pub fn is(&self, action: Action) -> bool {
        matches!(self.input, Input::Key(stroke) if self.keys.matches(stroke, action))
    }

    /// Every action that the key is bound to, the one with the best claim first.
    pub fn actions(&self) -> impl Iterator<Item = Action> + use<> {
        if let Input::Key(stroke) = self.input { self.keys.actions(stroke) } else { Vec::new() }.into_iter()
    }

    /// The character that the key types.
    pub fn char(&self) -> Option<char> {
        if let Input::Key(stroke) = self.input { stroke.char } else { None }
    }

    pub fn pasted(&self) -> Option<&str> {
        if let Input::Paste(text) = self.input { Some(text) } else { None }
    }

    /// The cell counts from the page's first.
    pub fn mouse(&self) -> Option<MouseEvent> {
        if let Input::Mouse(mouse) = self.input { Some(*mouse) } else { None }
    }

    /// The rows by which a list's keys or the wheel ask to move, where a page has `page` rows.
    pub fn rows(&self, page: usize) -> Option<isize> {
        let page = page.max(1) as isize;
        let keys = [
            (Action::SelectUp, -1),
            (Action::SelectDown, 1),
            (Action::SelectPageUp, -page),
            (Action::SelectPageDown, page),
        ];
        let ends = [(Action::Top, isize::MIN), (Action::Bottom, isize::MAX)];
        match self.mouse().map(|mouse| mouse.kind) {
            Some(MouseEventKind::ScrollUp) => Some(-1),
            Some(MouseEventKind::ScrollDown) => Some(1),
            _ => keys.into_iter().chain(ends).find(|(action, _)| self.is(*action)).map(|(_, rows)| rows),
        }
    }
}
