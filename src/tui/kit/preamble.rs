//! The text above a question's answers or its field. However long it is, they stay in view and all of it can be read.

use std::ops::Range;

use super::{Action, Page, Press};
use crate::{tui::text, ui::Role};

#[derive(Default)]
pub struct Preamble {
    /// The lines that are in view, if not all are.
    view: Option<Range<usize>>,
}

impl Preamble {
    /// Takes the page keys and the wheel, while there is more to read.
    pub fn press(&mut self, press: &Press) -> bool {
        let is_arrow = press.is(Action::SelectUp) || press.is(Action::SelectDown);
        let Some(view) = self.view.as_mut().filter(|_| !is_arrow) else { return false };
        let Some(rows) = press.rows(view.len()) else { return false };
        let top = view.start.saturating_add_signed(rows).min(usize::MAX / 2);
        *view = top..top + view.len();
        true
    }

    /// Leaves `kept` rows for what follows.
    pub fn draw(&mut self, message: &str, page: &mut Page, kept: usize) {
        if message.is_empty() {
            return;
        }
        let lines = text::lines(message, page.theme.fg(Role::Text), page.width);
        let (total, room) = (lines.len(), page.room().saturating_sub(kept + 1).max(1));
        let shown = if total > room { room - 1 } else { total };
        let top = self.view.as_ref().map_or(0, |view| view.start).min(total - shown);
        self.view = (shown < total).then_some(top..top + shown);
        lines.into_iter().skip(top).take(shown).for_each(|line| page.push(line));
        if shown < total {
            let key = page.keys.label(if top + shown < total { Action::SelectPageDown } else { Action::SelectPageUp });
            let more = format!("… lines {}–{} of {total}; {key} shows more", top + 1, top + shown);
            page.push(page.span(more, Role::Warning));
        }
        page.blank();
    }
}
