//! The screen of `/resume`.

use std::{path::PathBuf, sync::Arc, time::SystemTime};

use ratatui::text::{Line, Span};

use super::shelf::{Batch, Item, Shelf};
use crate::{
    config::Config,
    session::{Listing, Query, grouped},
    tui::{
        kit::{Action, Editor, List, Page, Press, Screen},
        screens::browse::{self, Frame},
    },
    ui::Role,
};

/// With fewer columns, the titles get the room of the counts.
const WIDE: usize = 60;

pub enum Wish {
    Open(Item),
    Rename(Item),
    Delete(Item),
    /// The other scope: this folder's sessions, or everyone's.
    Switch,
    /// Other files should be read now.
    Read,
    Close,
}

pub struct View {
    look: Look,
    shelf: Shelf,
    list: List,
    search: Editor,
    /// The session that the user moved to. The pointer stays on it while rows come and go.
    anchor: Option<PathBuf>,
    /// How the last rename or deletion went. It shows until the next key.
    pub news: Option<String>,
}

/// What decides how a row is drawn.
struct Look {
    config: Arc<Config>,
    /// The file of the session that is open.
    current: Option<PathBuf>,
    is_everywhere: bool,
    shows_paths: bool,
}

impl View {
    pub fn new(config: Arc<Config>, current: Option<PathBuf>, typed: &str) -> Self {
        let (mut shelf, list, anchor, news) = <(Shelf, _, _, _)>::default();
        shelf.search(Query::new(typed));
        let search = Editor::line(typed).placeholder("type to search: words, \"a phrase\" or re:pattern");
        let look = Look { config, current, is_everywhere: false, shows_paths: false };
        Self { look, shelf, list, search, anchor, news }
    }

    pub fn stock(&mut self, listings: Vec<Listing>, is_everywhere: bool) {
        self.look.is_everywhere = is_everywhere;
        self.shelf.stock(listings);
        self.arrange();
    }

    pub fn batch(&self) -> Option<Batch> {
        self.shelf.batch(self.list.selected)
    }

    pub fn learn(&mut self, batch: Batch) {
        self.shelf.learn(batch);
        self.arrange();
    }

    fn arrange(&mut self) {
        self.shelf.arrange();
        let Shelf { rows, items, .. } = &self.shelf;
        let anchored = rows.iter().position(|(at, _)| Some(&items[*at].listing.path) == self.anchor.as_ref());
        self.list.selected = anchored.unwrap_or(self.list.selected.min(rows.len().saturating_sub(1)));
    }

    fn item(&self) -> Option<Item> {
        self.shelf.rows.get(self.list.selected).map(|(at, _)| self.shelf.items[*at].clone())
    }

    /// When the chosen session was last used, and what the search found in it or else its last answer.
    fn preview(&self) -> Option<(String, String)> {
        let item = self.item()?;
        if self.look.shows_paths {
            return Some(("File".into(), self.look.config.dirs.shorten(&item.listing.path)));
        }
        let modified = jiff::Timestamp::try_from(item.listing.modified).unwrap_or_default().as_millisecond();
        let text = item.excerpt().filter(|text| !text.is_empty()).or(item.summary.as_ref().map(|it| &*it.closing));
        Some((browse::when(modified), text.unwrap_or_default().into()))
    }
}

impl Look {
    fn line(&self, page: &Page, shelf: &Shelf, row: usize) -> Line<'static> {
        let (at, depth) = shelf.rows[row];
        let item = &shelf.items[at];
        let listing = &item.listing;
        let indent = depth.checked_sub(1).map(|above| "  ".repeat(above) + "↳ ").unwrap_or_default();
        let title = match (item.title(), item.name()) {
            (_, Some(name)) => page.span(name, Role::Warning),
            (Some(opening), _) => Span::raw(opening.to_owned()),
            _ => page.span("…", Role::Dim),
        };
        let place = if self.shows_paths {
            listing.path.file_name().unwrap_or_default().to_string_lossy().into()
        } else if self.is_everywhere {
            self.config.dirs.shorten(&listing.header.cwd)
        } else {
            String::new()
        };
        let summary = item.summary.as_ref().filter(|_| page.width >= WIDE);
        let count = summary.map(|it| format!("{:>5} msgs", grouped(it.messages as u64))).unwrap_or_default();
        let is_current = self.current.as_ref() == Some(&listing.path);
        let notes = vec![
            page.span(if is_current { "current " } else { "" }, Role::Accent),
            page.span(format!("{} {count} {:>4}", tail(&place, page.width / 3), age(listing.modified)), Role::Dim),
        ];
        page.spread(vec![page.span(indent, Role::Dim), title], notes)
    }
}

impl Screen for View {
    type Outcome = Wish;

    fn press(&mut self, press: &Press) -> Option<Wish> {
        self.news = None;
        if press.is(Action::Cancel) {
            return Some(Wish::Close);
        } else if press.is(Action::Confirm) {
            return self.item().map(Wish::Open);
        } else if press.is(Action::Tab) {
            return Some(Wish::Switch);
        } else if press.is(Action::SessionRename) {
            return self.item().map(Wish::Rename);
        } else if press.is(Action::SessionDelete)
            || press.is(Action::SessionDeleteNoninvasive) && self.search.is_empty()
        {
            return self.item().map(Wish::Delete);
        } else if press.is(Action::SessionTogglePath) {
            self.look.shows_paths ^= true;
        } else if press.is(Action::SessionToggleSort) {
            self.shelf.by_date ^= true;
        } else if press.is(Action::SessionToggleNamed) {
            self.shelf.only_named ^= true;
        } else if self.list.press(press, self.shelf.rows.len()) {
            self.anchor = self.item().map(|item| item.listing.path.clone());
            return Some(Wish::Read);
        } else if self.search.press(press) && self.search.text().trim() != self.shelf.query().typed() {
            self.shelf.search(Query::new(&self.search.text()));
            (self.anchor, self.list.selected) = (None, 0);
        }
        self.arrange();
        Some(Wish::Read)
    }

    fn draw(&mut self, page: &mut Page) {
        let shelf = &self.shelf;
        let pick = |condition: bool, yes: &'static str, no: &'static str| if condition { yes } else { no };
        page.title = format!(
            "{} {}{}",
            pick(shelf.only_named, "Named sessions", "Sessions"),
            pick(self.look.is_everywhere, "of all folders", "of this folder"),
            pick(shelf.by_date, ", by date", ""),
        );
        page.hints(&[
            (Action::Confirm, "open"),
            (Action::Tab, pick(self.look.is_everywhere, "this folder", "all folders")),
            (Action::SessionRename, "rename"),
            (Action::SessionDelete, "delete"),
            (Action::SessionToggleSort, "order"),
            (Action::SessionToggleNamed, "named"),
            (Action::SessionTogglePath, "paths"),
            (Action::Cancel, "close"),
        ]);
        let frame = Frame {
            query: shelf.query(),
            is_searching: shelf.is_searching(),
            rows: shelf.rows.len(),
            most: shelf.items.len(),
            empty: pick(shelf.items.is_empty(), "No sessions yet", "No session has a name"),
            preview: self.news.clone().map(|news| ("→".into(), news)).or_else(|| self.preview()),
        };
        frame.draw(page, &mut self.search, &mut self.list, |page, row| self.look.line(page, shelf, row));
    }
}

/// The end of a path, which says more than its start.
fn tail(path: &str, most: usize) -> String {
    match path.chars().count().checked_sub(most) {
        Some(excess @ 1..) => std::iter::once('…').chain(path.chars().skip(excess + 1)).collect(),
        _ => path.into(),
    }
}

/// `now`, `5m`, `3h`, `2d`, `3w`, `4mo` or `1y`.
fn age(time: SystemTime) -> String {
    const DAY: u64 = 24 * 60;
    let minutes = time.elapsed().unwrap_or_default().as_secs() / 60;
    let units = [(365 * DAY, "y"), (30 * DAY, "mo"), (7 * DAY, "w"), (DAY, "d"), (60, "h"), (1, "m")];
    let unit = units.into_iter().find(|(length, _)| minutes >= *length);
    unit.map_or("now".into(), |(length, name)| format!("{}{name}", minutes / length))
}
