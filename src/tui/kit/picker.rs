//! A list to choose from, narrowed by typing.

use super::{Action, Editor, List, Page, Placement, Press, Row, Screen, fuzzy, preamble::Preamble};
use crate::{tui::text, ui::Role};

const ROWS: usize = 12;
const ABOUT_ROWS: usize = 2;
/// The most rows on which a label that is too wide for the list is written out.
const LABEL_ROWS: usize = 6;

/// Rows are known by their place among all that were given, whatever the search shows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pick {
    Chosen(usize),
    /// One of the keys added with [`Picker::action`], and the row that it was pressed on.
    Action(Action, Option<usize>),
    /// Only after [`Picker::report_moves`].
    Moved(usize),
    /// Text that matches no row. Only after [`Picker::taking_text`].
    Typed(String),
    Cancelled,
}

pub struct Picker {
    pub title: String,
    /// Shown above the rows.
    pub message: String,
    /// Shown when there are no rows at all.
    pub empty: String,
    preamble: Preamble,
    rows: Vec<Row>,
    column: usize,
    /// The width of the widest label.
    widest: usize,
    matches: Vec<usize>,
    list: List,
    search: Editor,
    invites_search: bool,
    actions: Vec<(Action, &'static str)>,
    report_moves: bool,
    takes_text: bool,
    placement: Placement,
}

impl Picker {
    pub fn new(title: impl Into<String>, rows: Vec<Row>) -> Self {
        let mut picker = Self {
            title: title.into(),
            message: String::new(),
            empty: String::new(),
            preamble: Preamble::default(),
            rows: Vec::new(),
            column: 0,
            widest: 0,
            matches: Vec::new(),
            list: List::default(),
            search: Editor::line("").placeholder("type to search"),
            invites_search: true,
            actions: Vec::new(),
            report_moves: false,
            takes_text: false,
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

    pub fn taking_text(self, takes_text: bool) -> Self {
        Self { takes_text, ..self }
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
        self.widest = rows.iter().map(|row| text::width(&row.label)).max().unwrap_or(0);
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

    /// The rows to keep below the list for [`Self::about`].
    fn about_rows(&self, page: &Page) -> usize {
        match (self.rows.iter().any(|row| !row.about.is_empty()), self.widest + 2 > page.width) {
            (true, _) => ABOUT_ROWS,
            // Wrapping at spaces may take a row more.
            (_, true) => (self.widest.div_ceil(page.width.max(1)) + 1).min(LABEL_ROWS).min(page.room() / 2),
            _ => 0,
        }
    }

    /// What the chosen row has to add, or else its label if the list had to cut that.
    fn about(&self, page: &Page) -> &str {
        match self.selected().map(|at| &self.rows[at]) {
            Some(row) if row.about.is_empty() && text::width(&row.label) + 2 > page.width => &row.label,
            Some(row) => &row.about,
            None => "",
        }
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
            return before.map(Pick::Chosen).or(self.takes_text.then(|| Pick::Typed(typed.trim().into())));
        } else if let Some((action, _)) = self.actions.iter().find(|(action, _)| press.is(*action)) {
            return Some(Pick::Action(*action, before));
        } else if self.preamble.press(press) {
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
        self.preamble.draw(&self.message, page, self.rows.len().min(4) + usize::from(searching));
        if searching {
            self.search.draw(page, "> ", 1);
        }
        let about = match self.about_rows(page) {
            rows @ 1.. if page.room() > 6 => rows + 1,
            _ => 0,
        };
        // The height is that of all rows, so that the search line holds still while they are narrowed.
        let most = if self.placement == Placement::Full { usize::MAX } else { ROWS.max(page.height / 2) };
        let rows = self.rows.len().min(most).min(page.room() - about).max(1);
        let end = page.next_row() + rows;
        self.list.draw(page, self.matches.len(), rows, |page, at| self.rows[self.matches[at]].line(page, self.column));
        if self.matches.is_empty() {
            let why = if self.rows.is_empty() && !self.empty.is_empty() { &self.empty } else { "Nothing matches" };
            let why = if self.takes_text { "This will be your answer" } else { why };
            page.push(page.span(format!("  {why}"), Role::Muted));
        }
        (page.next_row()..end).for_each(|_| page.blank());
        if about > 0 {
            let mut lines = text::lines(self.about(page), page.theme.fg(Role::Muted), page.width);
            lines.resize(about - 1, Default::default());
            page.blank();
            lines.into_iter().for_each(|line| page.push(line));
        }
    }
}
