//! The menu that completes what is before the caret: a command, its argument, a path, or a script's kind of word.

mod commands;
mod files;
mod paths;
mod query;
mod scripts;

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};

use self::query::{Kind, Query};
use super::{
    editor::Editor,
    kit::{Action, List, Page, Press, Row},
    screens::Env,
};

/// The most rows that a search of files gives.
const MOST: usize = 200;

struct Item {
    row: Row,
    /// What takes the place of the word.
    text: String,
    /// More is to be chosen or typed after it: it is a folder, or a command that needs an argument.
    unfinished: bool,
}

/// What a source has found so far.
struct Found {
    items: Vec<Item>,
    is_all: bool,
}

type Source = BoxStream<'static, Found>;

fn once(items: impl Future<Output = Vec<Item>> + Send + 'static) -> Source {
    stream::once(async { Found { items: items.await, is_all: true } }).boxed()
}

#[derive(Default)]
pub struct Menu {
    query: Option<Query>,
    source: Option<Source>,
    /// While they are `stale` these answer an earlier query, and stay in view so that the menu does not blink.
    items: Vec<Item>,
    stale: bool,
    loading: bool,
    list: List,
    /// The user has moved the pointer.
    moved: bool,
    /// Tab opened the menu, and has yet to take a lone answer.
    asked: bool,
    files: files::Index,
}

impl Menu {
    pub fn close(&mut self) {
        *self = Self { files: std::mem::take(&mut self.files), ..Self::default() };
    }

    pub fn is_loading(&self) -> bool {
        self.loading
    }

    pub fn stop_waiting(&mut self) {
        self.loading = false;
    }

    /// Keeps up with the editor. Only typing opens a menu that is closed.
    pub fn follow(&mut self, editor: &Editor, env: &Env, typed: bool) {
        let by_tab = self.query.as_ref().is_some_and(|query| query.kind == Kind::Path && !query.word.is_empty());
        let by_tab = by_tab && !editor.before_caret().ends_with(' ');
        if typed || self.query.is_some() {
            self.set(Query::of(editor, env, by_tab), env);
        }
    }

    /// Opens the menu for Tab, which completes a path where nothing else is on offer.
    pub fn ask(&mut self, editor: &Editor, env: &Env) {
        if self.query.is_none() {
            self.set(Query::of(editor, env, true), env);
            self.asked = true;
        }
    }

    fn set(&mut self, query: Option<Query>, env: &Env) {
        let Some(query) = query else { return self.close() };
        if self.query.as_ref() == Some(&query) {
            return;
        }
        let opens = self.query.as_ref().is_none_or(|old| old.kind != query.kind);
        if opens {
            self.close();
        }
        let word = query.word.clone();
        (self.stale, self.loading, self.moved, self.asked) = (true, true, false, false);
        self.source = match &query.kind {
            Kind::Command => {
                self.take(Found { items: commands::names(&word, env), is_all: true });
                None
            }
            Kind::Argument(name) => Some(once(commands::arguments(name.clone(), word, env.clone()))),
            Kind::Script(trigger) => Some(once(scripts::words(trigger.clone(), word, env.agent.clone()))),
            Kind::File if !paths::is_outside(&word) => {
                Some(self.files.search(word, &env.agent.config().dirs.cwd, opens))
            }
            Kind::File => Some(once(paths::list("@", word, env.agent.config()))),
            Kind::Path => Some(once(paths::list("", word, env.agent.config()))),
        };
        self.query = Some(query);
    }

    /// Returns when there is something new to show. Cancel-safe.
    pub async fn filled(&mut self) {
        let Some(source) = &mut self.source else { return std::future::pending().await };
        match source.next().await {
            Some(found) => self.take(found),
            None => (self.source, self.loading) = (None, false),
        }
    }

    fn take(&mut self, found: Found) {
        let chosen = self.items.get(self.list.selected).filter(|_| self.moved);
        let kept = chosen.and_then(|chosen| found.items.iter().position(|item| item.text == chosen.text));
        self.list.selected = kept.unwrap_or(0);
        (self.items, self.stale, self.loading) = (found.items, false, !found.is_all);
    }

    /// Moves the pointer or closes the menu. False if the key is not the menu's.
    pub fn press(&mut self, press: &Press) -> bool {
        if self.items.is_empty() {
            return false;
        }
        if press.is(Action::Cancel) && !press.is(Action::Clear) {
            self.close();
            return true;
        }
        let moved = self.list.press(press, self.items.len());
        self.moved |= moved;
        moved
    }

    pub fn tab(&mut self, editor: &mut Editor, env: &Env) {
        if !std::mem::take(&mut self.asked) || self.items.len() == 1 {
            self.accept(editor, env);
        } else if self.items.is_empty() {
            self.close();
        }
    }

    /// An argument, or a folder that Tab gave, is sent as it stands unless a row was pointed at.
    pub fn takes_enter(&self) -> bool {
        self.query.as_ref().is_some_and(|query| match query.kind {
            Kind::Argument(_) => self.moved,
            Kind::Path => self.moved || !query.word.ends_with('/'),
            _ => true,
        })
    }

    /// Takes the chosen row, if Enter does. True if the line is then to be sent.
    pub fn enter(&mut self, editor: &mut Editor, env: &Env) -> bool {
        let (Some(query), Some(item), true) = (&self.query, self.chosen(), self.takes_enter()) else { return true };
        let is_typed = item.text.trim_end() == format!("/{}", query.word);
        let runs = matches!(query.kind, Kind::Command | Kind::Argument(_)) && (!item.unfinished || is_typed);
        self.accept(editor, env);
        runs
    }

    fn chosen(&self) -> Option<&Item> {
        self.items.get(self.list.selected).filter(|_| !self.stale)
    }

    pub fn accept(&mut self, editor: &mut Editor, env: &Env) {
        let (Some(query), Some(item)) = (&self.query, self.chosen()) else { return };
        editor.complete(query.typed, &item.text);
        if item.unfinished || query.kind == Kind::Command {
            self.follow(editor, env, true);
        } else {
            self.close();
        }
    }

    pub fn draw(&mut self, page: &mut Page) {
        if self.items.is_empty() || page.room() == 0 {
            return;
        }
        let runs = self.query.as_ref().is_some_and(|query| query.kind == Kind::Command);
        page.title = format!("{} to complete", page.keys.label(Action::Tab));
        if runs {
            page.title += &format!(" · {} to run", page.keys.label(Action::Submit));
        }
        let column = Row::column(self.items.iter().map(|item| &item.row)).min(page.width / 3);
        self.list.draw(page, self.items.len(), page.room(), |page, at| self.items[at].row.line(page, column));
    }
}
