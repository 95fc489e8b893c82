//! A list to choose from, narrowed by typing.

use std::ops::Range;

use super::{Action, Editor, List, Page, Placement, Press, Row, Screen, fuzzy};
use crate::{tui::text, ui::Role};

const ROWS: usize = 12;
const ABOUT_ROWS: usize = 2;

/// Rows are known by their place among all that were given, whatever the search shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pick {
    Chosen(usize),
    /// One of the keys added with [`Picker::action`], and the row that it was pressed on.
    Action(Action, Option<usize>),
    /// Only after [`Picker::report_moves`].
    Moved(usize),
    Cancelled,
}

pub struct Picker {
    pub title: String,
    /// Shown above the rows.
    pub message: String,
    /// Shown when there are no rows at all.
    pub empty: String,
    /// The lines of the message that are in view, if not all are.
    message_view: Option<Range<usize>>,
    rows: Vec<Row>,
    column: usize,
    matches: Vec<usize>,
    list: List,
    search: Editor,
    invites_search: bool,
    actions: Vec<(Action, &'static str)>,
    report_moves: bool,
    placement: Placement,
}

impl Picker {
    pub fn new(title: impl Into<String>, rows: Vec<Row>) -> Self {
        let mut picker = Self {
            title: title.into(),
            message: String::new(),
            empty: String::new(),
            message_view: None,
            rows: Vec::new(),
            column: 0,
            matches: Vec::new(),
            list: List::default(),
            search: Editor::line("").placeholder("type to search"),
            invites_search: true,
            actions: Vec::new(),
            report_moves: false,
            placement: Placement::Panel,
        };
        picker.set_rows(rows);
        picker
    }

    /// For a few fixed answers. The search line appears only once something is typed, so that a sentence meant for
    /// the editor, and its Enter, choose nothing.
    pub fn without_search(self) -> Self {
        Self { invites_search: false, ..self }
    }

    pub fn message(self, message: impl Into<String>) -> Self {
        Self { message: message.into(), ..self }
    }

    pub fn query(mut self, query: &str) -> Self {
        self.search.insert(query);
        self.filter();
        self
    }

    /// Adds a key with its hint. Given `Confirm` or `Cancel`, it only words their hint; no words hide it.
    pub fn action(mut self, action: Action, hint: &'static str) -> Self {
        self.actions.push((action, hint));
        self
    }

    pub fn report_moves(self) -> Self {
        Self { report_moves: true, ..self }
    }

    /// Takes the whole terminal.
    pub fn full(self) -> Self {
        Self { placement: Placement::Full, ..self }
    }

    pub fn at(mut self, row: usize) -> Self {
        self.select(row);
        self
    }

    pub fn select(&mut self, row: usize) {
        self.list.selected = self.matches.iter().position(|found| *found == row).unwrap_or(self.list.selected);
    }

    /// The search and the pointer's place stay.
    pub fn set_rows(&mut self, rows: Vec<Row>) {
        self.column = Row::column(rows.iter());
        self.rows = rows;
        self.filter();
    }

    pub fn selected(&self) -> Option<usize> {
        self.matches.get(self.list.selected).copied()
    }

    /// The rows that the search lets through, best first.
    pub fn matches(&self) -> &[usize] {
        &self.matches
    }

    pub fn typed(&self) -> String {
        self.search.text()
    }

    /// However long the message, `kept` rows stay for the answers, and all of it can be read by paging.
    fn draw_message(&mut self, page: &mut Page, kept: usize) {
        let lines = text::lines(&self.message, page.theme.fg(Role::Text), page.width);
        let (total, room) = (lines.len(), page.room().saturating_sub(kept).max(1));
        let shown = if total > room { room - 1 } else { total };
        let top = self.message_view.as_ref().map_or(0, |view| view.start).min(total - shown);
        self.message_view = (shown < total).then_some(top..top + shown);
        lines.into_iter().skip(top).take(shown).for_each(|line| page.push(line));
        if shown < total {
            let key = page.keys.label(if top + shown < total { Action::SelectPageDown } else { Action::SelectPageUp });
            page.push(
                page.span(format!("… lines {}–{} of {total}; {key} shows more", top + 1, top + shown), Role::Warning),
            );
        }
        page.blank();
    }

    /// Rows whose label matches come before those that match only by their other text.
    fn filter(&mut self) {
        let query = self.typed();
        self.matches = fuzzy::rank(
            query.trim(),
            self.rows.iter().map(|row| if query.trim().is_empty() { "" } else { &row.label }),
        );
        if self.matches.len() < self.rows.len() {
            let mut listed = vec![false; self.rows.len()];
            self.matches.iter().for_each(|at| listed[*at] = true);
            let wider =
                fuzzy::rank(&query, self.rows.iter().map(|row| format!("{} {} {}", row.detail, row.note, row.label)));
            self.matches.extend(wider.into_iter().filter(|at| !listed[*at]));
        }
        self.list.selected = self.list.selected.min(self.matches.len().saturating_sub(1));
    }
}

impl Screen for Picker {
    type Outcome = Pick;

    fn press(&mut self, press: &Press) -> Option<Pick> {
        let (before, typed) = (self.selected(), self.typed());
        if press.is(Action::Cancel) {
            return Some(Pick::Cancelled);
        } else if press.is(Action::Confirm) {
            return before.map(Pick::Chosen);
        } else if let Some((action, _)) = self.actions.iter().find(|(action, _)| press.is(*action)) {
            return Some(Pick::Action(*action, before));
        } else if let Some(view) = &mut self.message_view
            && let Some(rows) = press.rows(view.len())
            && !press.is(Action::SelectUp)
            && !press.is(Action::SelectDown)
        {
            let top = view.start.saturating_add_signed(rows).min(usize::MAX / 2);
            *view = top..top + view.len();
        } else if !self.list.press(press, self.matches.len()) && self.search.press(press) && self.typed() != typed {
            self.list.selected = 0;
            self.filter();
        }
        self.selected().filter(|now| self.report_moves && Some(*now) != before).map(Pick::Moved)
    }

    fn placement(&self) -> Placement {
        self.placement
    }

    fn draw(&mut self, page: &mut Page) {
        page.title.clone_from(&self.title);
        let usual = [(Action::Confirm, "choose"), (Action::Cancel, "cancel")];
        let [confirm, cancel] = usual.map(|hint| *self.actions.iter().find(|own| own.0 == hint.0).unwrap_or(&hint));
        let others = self.actions.iter().copied().filter(|own| ![confirm, cancel].contains(own));
        page.hints(&[confirm].into_iter().chain(others).chain([cancel]).collect::<Vec<_>>());

        let searching = self.invites_search || !self.search.is_empty();
        if !self.message.is_empty() {
            self.draw_message(page, self.rows.len().min(4) + 1 + usize::from(searching));
        }
        if searching {
            self.search.draw(page, "> ", 1);
        }
        let about =
            if self.rows.iter().any(|row| !row.about.is_empty()) && page.room() > 6 { ABOUT_ROWS + 1 } else { 0 };
        // The height is that of all rows, so that the search line holds still while they are narrowed.
        let most = if self.placement == Placement::Full { usize::MAX } else { ROWS.max(page.height / 2) };
        let rows = self.rows.len().min(most).min(page.room() - about).max(1);
        let end = page.next_row() + rows;
        self.list.draw(page, self.matches.len(), rows, |page, at| self.rows[self.matches[at]].line(page, self.column));
        if self.matches.is_empty() {
            let why = if self.rows.is_empty() && !self.empty.is_empty() { &self.empty } else { "Nothing matches" };
            page.push(page.span(format!("  {why}"), Role::Muted));
        }
        (page.next_row()..end).for_each(|_| page.blank());
        if about > 0 {
            let text = self.selected().map_or("", |at| &self.rows[at].about);
            let mut lines = text::lines(text, page.theme.fg(Role::Muted), page.width);
            lines.resize(ABOUT_ROWS, Default::default());
            page.blank();
            lines.into_iter().for_each(|line| page.push(line));
        }
    }
}
