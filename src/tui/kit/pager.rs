//! Long text to scroll through.

use ratatui::text::Line;

use super::{Action, Page, Placement, Press, Screen};
use crate::{
    tui::{markdown, text},
    ui::Role,
};

/// A screen by itself, or with [`Self::scroll`] and [`Self::draw_rows`] a part of one.
#[derive(Default)]
pub struct Pager {
    title: String,
    text: String,
    markdown: bool,
    /// The text as laid out, and for which width.
    lines: Vec<Line<'static>>,
    width: Option<usize>,
    top: usize,
    rows: usize,
}

impl Pager {
    pub fn new(title: impl Into<String>, text: impl Into<String>) -> Self {
        Self { title: title.into(), text: text.into(), ..Self::default() }
    }

    pub fn markdown(self) -> Self {
        Self { markdown: true, ..self }
    }

    /// False if the press is not one that scrolls.
    pub fn scroll(&mut self, press: &Press) -> bool {
        let ends = [(Action::LineStart, isize::MIN), (Action::LineEnd, isize::MAX)];
        let end = ends.into_iter().find(|(action, _)| press.is(*action)).map(|(_, rows)| rows);
        let Some(rows) = press.rows(self.rows.saturating_sub(1)).or(end) else { return false };
        let rows = if press.mouse().is_some() { rows * 3 } else { rows };
        self.top = self.top.saturating_add_signed(rows).min(self.lines.len().saturating_sub(self.rows));
        true
    }

    pub fn draw_rows(&mut self, page: &mut Page, rows: usize) {
        if self.width.replace(page.width) != Some(page.width) {
            self.lines = match self.markdown {
                true => markdown::render(&self.text, page.width, page.theme),
                false => text::lines(&self.text, page.theme.fg(Role::Text), page.width),
            };
        }
        self.rows = rows;
        self.top = self.top.min(self.lines.len().saturating_sub(rows));
        self.lines.iter().skip(self.top).take(rows).for_each(|line| page.push(line.clone()));
    }
}

impl Screen for Pager {
    type Outcome = ();

    fn press(&mut self, press: &Press) -> Option<()> {
        (!self.scroll(press) && (press.is(Action::Cancel) || press.is(Action::Confirm))).then_some(())
    }

    fn draw(&mut self, page: &mut Page) {
        page.title.clone_from(&self.title);
        page.hints(&[(Action::SelectDown, "scroll"), (Action::SelectPageDown, "page"), (Action::Cancel, "close")]);
        self.draw_rows(page, page.room());
        if self.lines.len() > self.rows {
            page.corner = format!("{}–{} of {}", self.top + 1, self.top + self.rows, self.lines.len());
        }
    }

    fn placement(&self) -> Placement {
        Placement::Full
    }
}
