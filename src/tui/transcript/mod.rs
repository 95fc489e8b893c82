//! The conversation on screen.
//!
//! The agent's events (`live`) and the session's entries (`item`) become the blocks of a `document`, which `look` lays
//! out only when the `view` reaches them. Whatever is slow happens beside the frame and asks for another: syntax
//! colours, scripts' renderers and images.

mod colours;
mod document;
mod find;
mod images;
mod item;
mod links;
mod live;
mod look;
mod mouse;
mod paint;
pub mod partial;
mod renderers;
mod scrollbar;
mod search;
mod select;
mod view;

use ratatui::{buffer::Buffer, layout::Rect};

use self::{
    colours::Colours,
    document::{Document, Spot},
    images::Images,
    item::{Item, Stored},
    live::Live,
    look::Look,
    mouse::Mouse,
    renderers::Renderers,
    search::Search,
    select::Selection,
    view::View,
};
use super::{
    keys::Action,
    kit::{Press, Ui},
    theme::Theme,
};
use crate::{
    agent::{Agent, Event},
    session::Kind,
    ui::{self, Level},
};

/// The rows that two pages have in common.
const OVERLAP: isize = 2;

pub struct Transcript {
    agent: Agent,
    ui: Ui,
    document: Document,
    live: Live,
    view: View,
    colours: Colours,
    images: Images,
    search: Option<Search>,
    selection: Option<Selection>,
    mouse: Mouse,
    /// Where the rows and the way back to the end were last drawn.
    area: Rect,
    pill: Rect,
}

impl Transcript {
    pub fn new(agent: Agent, ui: Ui) -> Self {
        let config = agent.config();
        let shows_thinking = !config.settings.hide_thinking_block;
        let look = Look {
            theme: Theme::default(),
            config,
            width: 1,
            expanded: false,
            shows_thinking,
            keys: Default::default(),
        };
        let mut document = Document::new(look, Renderers::new(agent.clone(), ui.clone()));
        document.replace(Stored::list(agent.history()));
        Self {
            document,
            live: Live::default(),
            view: View::default(),
            colours: Colours::new(ui.clone()),
            images: Images::new(ui.clone()),
            search: None,
            selection: None,
            mouse: Mouse::default(),
            area: Rect::ZERO,
            pill: Rect::ZERO,
            agent,
            ui,
        }
    }

    /// Takes every event of the agent, in order.
    pub fn event(&mut self, event: &Event) {
        if let Event::BranchChanged = event {
            self.document.replace(Stored::list(self.agent.history()));
            (self.live, self.view, self.search, self.selection) = Default::default();
        }
        self.live.event(event, &mut self.document);
    }

    pub fn notice(&mut self, level: Level, text: impl Into<String>) {
        self.document.push(Item::Notice(level, text.into()));
    }

    pub fn print(&mut self, lines: Vec<ui::Line>) {
        self.document.push(Item::Lines(lines));
    }

    /// Sets what stands above the conversation.
    pub fn set_header(&mut self, lines: Vec<ui::Line>) {
        *self.document.change(0) = Item::Lines(lines);
    }

    /// Gives text that was selected, for the clipboard. A mouse event counts its cell from the screen's first.
    pub fn press(&mut self, press: &Press) -> Option<String> {
        if let Some(event) = press.mouse() {
            return self.mouse(event);
        }
        if press.char().is_some() {
            self.selection = None;
        }
        if !press.actions().any(|action| self.act(action)) {
            self.search.as_mut()?.press(press);
        }
        None
    }

    /// False if the action is not the transcript's, or not now.
    pub fn act(&mut self, action: Action) -> bool {
        let (view, document) = (&mut self.view, &mut self.document);
        let page = (view.height as isize - OVERLAP).max(1);
        match (action, &mut self.search) {
            (Action::SearchNext | Action::SelectUp, Some(search)) => search.step(true),
            (Action::SearchPrevious | Action::SelectDown, Some(search)) => search.step(false),
            (Action::SearchClose | Action::Cancel | Action::Search, Some(_)) => self.search = None,
            (Action::Search, None) => self.search(""),
            (Action::PageUp, _) => view.scroll(-page, document),
            (Action::PageDown, _) => view.scroll(page, document),
            (Action::HalfPageUp, _) => view.scroll(-(page + 1) / 2, document),
            (Action::HalfPageDown, _) => view.scroll((page + 1) / 2, document),
            (Action::LineUp, _) => view.scroll(-1, document),
            (Action::LineDown, _) => view.scroll(1, document),
            (Action::PreviousPrompt, _) => view.jump_to_prompt(false, document),
            (Action::NextPrompt, _) => view.jump_to_prompt(true, document),
            (Action::Top, _) => view.go(Some(Spot { block: 0, row: 0 }), document),
            (Action::Bottom, _) => self.follow(),
            (Action::ExpandTools, _) => self.refold(|look| look.expanded ^= true),
            (Action::ToggleThinking, _) => self.refold(|look| look.shows_thinking ^= true),
            _ => return false,
        }
        true
    }

    /// Goes to the end, and stays with it.
    pub fn follow(&mut self) {
        self.selection = None;
        self.document.reveal(None);
        self.view.go(None, &self.document);
    }

    /// Whether the search field has the keys.
    pub fn is_searching(&self) -> bool {
        self.search.is_some()
    }

    pub fn search(&mut self, text: &str) {
        let origin = self.view.shown.last().filter(|_| !self.view.is_following()).map_or(usize::MAX, |spot| spot.block);
        self.search = Some(Search::new(text, origin));
    }

    /// Takes the selected text, and ends the selection.
    pub fn selection(&mut self) -> Option<String> {
        self.selection.take()?.text(&mut self.document)
    }

    /// The Markdown of the last answer that has any text.
    pub fn last_answer(&self) -> Option<String> {
        let session = self.agent.session();
        let answers = session.branch().iter().rev().filter(|entry| entry.kind() == Kind::Assistant);
        answers.filter_map(|entry| Some(entry.peek_message()?.text().trim().to_owned())).find(|text| !text.is_empty())
    }

    /// Whether frames should go on although nothing happens: a clock runs, or a selection pulls the view along.
    pub fn is_animating(&self) -> bool {
        self.live.unfinished().any(|at| self.document.is_running(at)) || self.edge_pull().is_some()
    }

    /// What to send after the cells of a frame, once all of it is drawn.
    pub fn escapes(&mut self, cells: &Buffer) -> String {
        self.images.escapes(cells)
    }

    /// What to send when the screen is cleared or left.
    pub fn forget_images(&mut self) -> String {
        self.images.forget()
    }

    /// Changes the look, and keeps the reading position.
    fn restyle(&mut self, change: impl FnOnce(&mut Look)) {
        self.view.hold(&mut self.document);
        change(&mut self.document.look);
        self.document.restyle();
    }

    /// The same, for a change that ends what single blocks were told.
    fn refold(&mut self, change: impl FnOnce(&mut Look)) {
        self.restyle(change);
        self.document.unflip_all();
        self.document.reveal(None);
    }
}
