//! The screen of `/tree`.

use ratatui::text::{Line, Span};

use super::outline::{Outline, Row};
use crate::{
    config::TreeFilterMode as Filter,
    session::{Digest, Entry, Kind, Query, Snapshot, one_line, subject},
    tui::{
        kit::{Action, Editor, List, Page, Press, Screen},
        screens::browse::{self, Frame},
    },
    ui::Role,
};

/// In the order in which the key cycles through them.
const FILTERS: [(Filter, Action, &str); 5] = [
    (Filter::Default, Action::TreeFilterDefault, "Session tree"),
    (Filter::NoTools, Action::TreeFilterNoTools, "Session tree: without tools"),
    (Filter::UserOnly, Action::TreeFilterUserOnly, "Session tree: your messages"),
    (Filter::LabeledOnly, Action::TreeFilterLabeledOnly, "Session tree: bookmarks"),
    (Filter::All, Action::TreeFilterAll, "Session tree: every entry"),
];

pub enum Wish {
    Go(Entry),
    Label(Entry),
    Copy(String),
    /// A search has begun that takes more than a moment.
    Read,
    Close,
}

pub struct View {
    outline: Outline,
    list: List,
    search: Editor,
    /// The entry that the user last pointed at. The pointer returns to it when a search or filter lets it.
    anchor: Option<usize>,
    shows_label_times: bool,
    page_rows: usize,
}

impl View {
    pub fn new(snapshot: Snapshot, filter: Filter) -> Self {
        let outline = Outline::new(snapshot, filter);
        let (anchor, search) = (outline.here, Editor::line("").placeholder("type to search"));
        let mut view = Self { outline, list: List::default(), search, anchor, shows_label_times: false, page_rows: 1 };
        view.point();
        view
    }

    pub fn is_reading(&self) -> bool {
        self.outline.is_reading()
    }

    pub fn read_on(&mut self) {
        if self.outline.read_on() {
            self.arrange();
        }
    }

    /// Takes the bookmarks of a later snapshot.
    pub fn relabel(&mut self, later: Snapshot) {
        self.outline.snapshot.labels = later.labels;
        self.arrange();
    }

    fn arrange(&mut self) {
        self.outline.arrange();
        self.point();
    }

    fn point(&mut self) {
        self.list.selected = self.anchor.and_then(|at| self.outline.row_near(at)).unwrap_or(0);
    }

    fn row(&self) -> Option<&Row> {
        self.outline.rows.get(self.list.selected)
    }

    fn entry(&self) -> Option<Entry> {
        self.row().map(|row| self.outline.snapshot.entries[row.at].clone())
    }

    /// The filter that the key asks for. A filter's own key also switches it off.
    fn filter_for(&self, press: &Press) -> Option<Filter> {
        let now = FILTERS.iter().position(|(filter, ..)| *filter == self.outline.filter)?;
        let wanted = if press.is(Action::TreeFilterPrevious) {
            now + FILTERS.len() - 1
        } else if press.is(Action::TreeFilterNext) {
            now + 1
        } else {
            let own = FILTERS.iter().position(|(_, action, _)| press.is(*action))?;
            if own == now { 0 } else { own }
        };
        Some(FILTERS[wanted % FILTERS.len()].0)
    }

    /// Folds or unfolds the branch that begins at the pointer. With none to change, goes to the branch before or after.
    fn fold(&mut self, closing: bool) {
        let head = self.row().filter(|row| row.is_head).map(|row| row.at);
        let folded = &mut self.outline.folded;
        if head.is_some_and(|at| if closing { folded.insert(at) } else { folded.remove(&at) }) {
            self.anchor = head;
            return self.arrange();
        }
        let (rows, now) = (&self.outline.rows, self.list.selected);
        let is_head = |&number: &usize| rows[number].is_head;
        self.list.selected = match closing {
            true => (0..now).rfind(is_head).unwrap_or(0),
            false => (now + 1..rows.len()).find(is_head).unwrap_or(rows.len().saturating_sub(1)),
        };
    }

    /// False if the press is not one that moves the pointer.
    fn travel(&mut self, press: &Press) -> bool {
        let (count, now) = (self.outline.rows.len(), self.list.selected);
        if press.is(Action::TreeFold) || press.is(Action::TreeUnfold) {
            self.fold(press.is(Action::TreeFold));
        } else if self.search.is_empty() && press.is(Action::CursorLeft) {
            self.list.selected = now.saturating_sub(self.page_rows);
        } else if self.search.is_empty() && press.is(Action::CursorRight) {
            self.list.selected = (now + self.page_rows).min(count.saturating_sub(1));
        } else if !self.list.press(press, count) {
            return false;
        }
        self.anchor = self.row().map(|row| row.at).or(self.anchor);
        true
    }

    fn search_again(&mut self) -> Option<Wish> {
        let query = Query::new(&self.search.text());
        if query.typed() != self.outline.query().typed() {
            self.outline.search(query);
            self.read_on();
        }
        self.outline.is_searching().then_some(Wish::Read)
    }

    /// When the chosen entry was made, and more of its text: where the search found it, or its start.
    fn preview(&self) -> Option<(String, String)> {
        let [_, text, arguments] = self.outline.texts(self.row()?.at);
        let excerpt = [&text, &arguments].into_iter().find_map(|text| self.outline.query().excerpt(text));
        Some((browse::when(self.entry()?.timestamp()), excerpt.unwrap_or_else(|| one_line(&text))))
    }
}

impl Screen for View {
    type Outcome = Wish;

    fn press(&mut self, press: &Press) -> Option<Wish> {
        if press.is(Action::Cancel) {
            if self.search.is_empty() {
                return Some(Wish::Close);
            }
            // The pointer stays on what was found, now among its neighbours.
            self.anchor = self.row().map(|row| row.at).or(self.anchor);
            self.search.set_text("", None);
            return self.search_again();
        } else if press.is(Action::Confirm) {
            while self.outline.is_searching() {
                self.read_on();
            }
            return self.entry().map(Wish::Go);
        } else if press.is(Action::TreeEditLabel) {
            return self.entry().map(Wish::Label);
        } else if press.is(Action::CopyMessage) {
            return self.entry().map(|entry| Wish::Copy(Digest::whole(&entry).text));
        } else if press.is(Action::TreeToggleLabelTime) {
            self.shows_label_times ^= true;
        } else if let Some(filter) = self.filter_for(press) {
            self.outline.filter = filter;
            self.outline.folded.clear();
            self.arrange();
        } else if !self.travel(press) && self.search.press(press) {
            return self.search_again();
        }
        None
    }

    fn draw(&mut self, page: &mut Page) {
        page.title = FILTERS.iter().find(|(filter, ..)| *filter == self.outline.filter).map_or("", |it| it.2).into();
        page.hints(&[
            (Action::Confirm, "go there"),
            (Action::TreeFold, "fold"),
            (Action::TreeEditLabel, "bookmark"),
            (Action::TreeFilterNext, "filter"),
            (Action::CopyMessage, "copy"),
            (Action::Cancel, if self.search.is_empty() { "close" } else { "clear" }),
        ]);
        let (preview, outline) = (self.preview(), &self.outline);
        let frame = Frame {
            query: outline.query(),
            is_searching: outline.is_searching(),
            rows: outline.rows.len(),
            most: outline.snapshot.entries.len(),
            empty: "No entry passes this filter",
            preview,
        };
        let line = |page: &Page, number: usize| line(page, outline, &outline.rows[number], self.shows_label_times);
        self.page_rows = frame.draw(page, &mut self.search, &mut self.list, line);
    }
}

fn line(page: &Page, outline: &Outline, row: &Row, shows_label_time: bool) -> Line<'static> {
    let (snapshot, is_active) = (&outline.snapshot, outline.is_active(row.at));
    let entry = &snapshot.entries[row.at];
    let guides = "│ ".repeat(row.depth - usize::from(row.turns_off)) + if row.turns_off { "├─" } else { "" };
    let is_folded = row.is_head && outline.folded.contains(&row.at);
    let bullet = match (is_folded, is_active) {
        (true, _) => "▸ ",
        (_, true) => "• ",
        _ => "◦ ",
    };
    let mut spans =
        vec![page.span(guides, Role::Dim), page.span(bullet, if is_active { Role::Accent } else { Role::Dim })];
    if let Some(label) = snapshot.labels.get(entry.id()) {
        spans.push(page.span(format!("[{}] ", one_line(&label.text)), Role::Warning));
        spans.extend(shows_label_time.then(|| page.span(browse::when(label.entry.timestamp()) + " ", Role::Dim)));
    }

    let digest = Digest::of(entry);
    let (tag_role, speaks) = match entry.kind() {
        _ if digest.failed => (Role::Error, false),
        Kind::User => (Role::Accent, true),
        Kind::Assistant => (Role::Success, true),
        Kind::BashExecution => (Role::BashMode, true),
        Kind::Compaction | Kind::BranchSummary | Kind::CustomMessage => (Role::CustomMessageLabel, true),
        _ => (Role::Muted, false),
    };
    let text = match digest.answers.and_then(|id| snapshot.call(row.at, &id)) {
        Some(call) => subject(&call),
        None if digest.text.is_empty() && !digest.calls.is_empty() => "(tool calls)".into(),
        None => digest.text,
    };
    spans.push(page.span(format!("{}: ", digest.tag), tag_role));
    spans.push(if speaks { Span::raw(text) } else { page.span(text, Role::Muted) });

    let cost = row.is_head.then(|| outline.cost(row.at)).flatten().unwrap_or_default().to_string();
    let here = if outline.here == Some(row.at) { " ← here" } else { "" };
    page.spread(spans, vec![page.span(cost, Role::Dim), page.span(here, Role::Accent)])
}
