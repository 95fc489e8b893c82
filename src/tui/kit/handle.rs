//! How async code reaches the screen.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

use super::{Editor, Page, Placement, Press, Screen};
use crate::{
    tui::keys::Keymap,
    ui::{Level, Line, Reply, Request},
};

/// What a [`Ui`] sends to the event loop.
pub enum Message {
    Request(Request),
    /// The screen is in view for as long as it lives.
    Open(Weak<Mutex<dyn Layer>>),
    Print(Vec<Line>),
    /// Work in progress, until `cancel` is used or closes.
    Busy {
        label: String,
        cancel: Reply<()>,
    },
    Search(String),
    Keys(Reply<Arc<Keymap>>),
    Redraw,
}

#[derive(Clone)]
pub struct Ui(mpsc::UnboundedSender<Message>);

impl Ui {
    pub fn new() -> (Self, mpsc::UnboundedReceiver<Message>) {
        let (sender, messages) = mpsc::unbounded_channel();
        (Self(sender), messages)
    }

    fn send(&self, message: Message) {
        _ = self.0.send(message);
    }

    /// Anything that a script could ask, such as `Request::Copy` or `Request::SetEditorText`.
    pub fn request(&self, request: Request) {
        self.send(Message::Request(request));
    }

    /// Sends a request, and gives its reply.
    pub fn ask<T>(&self, request: impl FnOnce(Reply<T>) -> Request) -> oneshot::Receiver<T> {
        let (reply, answer) = oneshot::channel();
        self.request(request(reply));
        answer
    }

    /// Asks for another frame.
    pub fn redraw(&self) {
        self.send(Message::Redraw);
    }

    pub fn info(&self, text: impl Into<String>) {
        self.notify(Level::Info, text);
    }

    pub fn notify(&self, level: Level, text: impl Into<String>) {
        self.request(Request::Notify { text: text.into(), level });
    }

    /// Adds to the transcript, and not to the session.
    pub fn print(&self, lines: Vec<Line>) {
        self.send(Message::Print(lines));
    }

    /// Opens the transcript's search.
    pub fn search(&self, text: String) {
        self.send(Message::Search(text));
    }

    /// The keys as they are bound now.
    pub async fn keys(&self) -> Arc<Keymap> {
        let (reply, keys) = oneshot::channel();
        self.send(Message::Keys(reply));
        keys.await.unwrap_or_default()
    }

    /// Shows a spinner with `label` while `work` runs. Esc drops the work, which gives `None`.
    pub async fn busy<T>(&self, label: &str, work: impl Future<Output = T>) -> Option<T> {
        let (cancel, cancelled) = oneshot::channel();
        self.send(Message::Busy { label: label.into(), cancel });
        let done = tokio::select! { done = work => Some(done), _ = cancelled => None };
        self.send(Message::Redraw);
        done
    }

    /// Shows a screen, above any other, until the result is dropped.
    pub fn open<S: Screen>(&self, screen: S) -> Shown<S> {
        let (sender, outcomes) = mpsc::unbounded_channel();
        let wired = Arc::new(Mutex::new(Wired { screen, sender }));
        let layer: Arc<Mutex<dyn Layer>> = wired.clone();
        self.send(Message::Open(Arc::downgrade(&layer)));
        Shown { wired, outcomes, ui: self.clone() }
    }

    /// Shows a screen until its first outcome.
    pub async fn show<S: Screen>(&self, screen: S) -> S::Outcome {
        self.open(screen).outcome().await
    }
}

pub struct Shown<S: Screen> {
    wired: Arc<Mutex<Wired<S>>>,
    outcomes: mpsc::UnboundedReceiver<S::Outcome>,
    ui: Ui,
}

impl<S: Screen> Shown<S> {
    /// Cancel-safe.
    pub async fn outcome(&mut self) -> S::Outcome {
        self.outcomes.recv().await.expect("the sender lives as long as the screen")
    }

    /// Reads or changes the screen, and redraws it.
    pub fn with<T>(&self, change: impl FnOnce(&mut S) -> T) -> T {
        self.ui.send(Message::Redraw);
        change(&mut self.wired.lock().screen)
    }
}

impl<S: Screen> Drop for Shown<S> {
    fn drop(&mut self) {
        self.ui.send(Message::Redraw);
    }
}

/// A [`Screen`] as the event loop sees it, whatever its outcome.
pub trait Layer: Send {
    fn press(&mut self, press: &Press);
    fn draw(&mut self, page: &mut Page);
    fn placement(&self) -> Placement;
    fn editor(&mut self) -> Option<&mut Editor>;
}

struct Wired<S: Screen> {
    screen: S,
    sender: mpsc::UnboundedSender<S::Outcome>,
}

impl<S: Screen> Layer for Wired<S> {
    fn press(&mut self, press: &Press) {
        if let Some(outcome) = self.screen.press(press) {
            _ = self.sender.send(outcome);
        }
    }

    fn draw(&mut self, page: &mut Page) {
        self.screen.draw(page);
    }

    fn placement(&self) -> Placement {
        self.screen.placement()
    }

    fn editor(&mut self) -> Option<&mut Editor> {
        self.screen.editor()
    }
}
