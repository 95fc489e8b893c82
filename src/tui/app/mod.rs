//! The event loop and the main view.
//!
//! One thread owns the [`App`], and never waits for anything but the loop. Work that takes time is a task: a future
//! that borrows nothing, and a closure that applies its result. Tasks and their messages are served before the next
//! key, so keys typed ahead reach the screen that the keys before them opened.

mod actions;
mod clipboard;
mod events;
mod files;
mod footer;
mod images;
mod input;
mod layers;
mod outside;
mod overlay;
mod questions;
mod requests;
mod scripted_keys;
mod slots;
mod start;
mod status;
mod submit;
mod view;

use std::{
    process::ExitCode,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use futures_util::{StreamExt, future::LocalBoxFuture, stream::FuturesUnordered};
use ratatui::layout::Rect;
use rustix::process::Signal;
use tokio::sync::mpsc::UnboundedReceiver;

use super::{
    Launch,
    complete::Menu,
    editor::{Editor, History},
    keys::{Action, Keymap},
    kit::{Message, Ui},
    screens::Env,
    terminal::Terminal,
    theme::Theme,
    transcript::Transcript,
};
use crate::{
    agent::{Agent, Events},
    script::Host,
    ui::Level,
};

/// The least time between frames that no key asked for: while the agent works, and else.
const STREAMING_FRAME: Duration = Duration::from_millis(50);
const FRAME: Duration = Duration::from_millis(8);

/// What a task does to the app when it has finished.
type Then = Box<dyn FnOnce(&mut App)>;

pub struct App {
    env: Env,
    events: Events,
    messages: UnboundedReceiver<Message>,
    tasks: FuturesUnordered<LocalBoxFuture<'static, Then>>,
    terminal: Terminal,
    theme: Theme,
    keys: Arc<Keymap>,
    files: files::Files,

    transcript: Transcript,
    editor: Editor,
    history: History,
    menu: Menu,
    layers: layers::Layers,
    slots: slots::Slots,
    status: status::Status,
    footer: footer::Footer,
    /// Where the editor and the menu were last drawn.
    editor_area: Rect,
    menu_area: Rect,

    outbox: submit::Outbox,
    questions: questions::Questions,
    /// The texts that the agent holds for later, each with what it waits for.
    queued: Vec<(&'static str, String)>,
    interception: scripted_keys::Interception,
    /// An action that waits, until this moment at most, for the menu to be filled. Later keys wait behind it.
    parked: Option<(Action, Instant)>,
    /// The last key, if it does more when it is pressed twice.
    armed: Option<(Action, Instant)>,
    /// Another program has the terminal.
    lent: bool,
    /// Set to end the loop.
    exit: Option<Result<ExitCode>>,

    last_frame: Instant,
    next_frame: Option<Instant>,
}

impl App {
    pub fn open(agent: Agent, events: Events, host: Arc<Host>) -> Result<Self> {
        let (ui, messages) = Ui::new();
        let (config, reporter) = (agent.config(), ui.clone());
        let terminal = Terminal::open(move |panic| reporter.notify(Level::Error, format!("Internal error: {panic}")))?;
        Ok(Self {
            events,
            messages,
            tasks: FuturesUnordered::new(),
            terminal,
            theme: Theme::system(&config),
            keys: Arc::default(),
            files: files::Files::default(),
            transcript: Transcript::new(agent.clone(), ui.clone()),
            editor: Editor::new(""),
            history: History::new(&config.dirs.state, !agent.setup().no_session),
            menu: Menu::default(),
            layers: Default::default(),
            slots: Default::default(),
            status: Default::default(),
            footer: Default::default(),
            editor_area: Rect::ZERO,
            menu_area: Rect::ZERO,
            outbox: Default::default(),
            questions: Default::default(),
            queued: Vec::new(),
            interception: Default::default(),
            parked: None,
            armed: None,
            lent: false,
            exit: None,
            last_frame: Instant::now(),
            next_frame: None,
            env: Env { ui, agent, host },
        })
    }

    pub async fn run(mut self, launch: Launch) -> Result<ExitCode> {
        let mut signals = outside::Signals::listen()?;
        self.read_files();
        self.refresh();
        self.draw();
        self.start(launch);
        let exit = loop {
            let (alarm, listening) = (self.alarm(), self.parked.is_none() && !self.interception.holds_keys());
            let batching = self.is_batching();
            tokio::select! {
                biased;
                signal = signals.next() => self.signal(signal),
                Some(then) = self.tasks.next() => {
                    then(&mut self);
                    self.redraw();
                }
                Some(message) = self.messages.recv() => self.message(message),
                input = self.terminal.input(), if listening => match input {
                    Some(input) => self.input(input),
                    None => self.signal(Signal::HUP),
                },
                () = self.menu.filled() => self.redraw_now(),
                () = ring(alarm) => self.draw_if_due(),
                Some(event) = self.events.recv(), if !batching => {
                    self.event(event);
                    self.catch_up();
                }
            }
            if let Some(exit) = self.exit.take() {
                break exit;
            }
            self.unpark();
            self.send_next();
            self.ask_next();
        };
        self.close().await;
        exit
    }

    fn quit(&mut self) {
        self.exit.get_or_insert(Ok(ExitCode::SUCCESS));
    }

    fn spawn<T: 'static>(&self, work: impl Future<Output = T> + 'static, then: impl FnOnce(&mut Self, T) + 'static) {
        self.tasks.push(Box::pin(async move {
            let result = work.await;
            Box::new(move |app: &mut Self| then(app, result)) as Then
        }));
    }

    /// A task whose only result is an error to show.
    fn attempt(&self, work: impl Future<Output = Result<()>> + 'static) {
        self.spawn(work, |app, result| app.show_error(result));
    }

    fn show_error(&mut self, result: Result<()>) {
        if let Err(error) = result {
            self.notice(Level::Error, format!("{error:#}"));
        }
    }

    /// The paths in a warning or an error are made short.
    fn notice(&mut self, level: Level, text: String) {
        let text = if level == Level::Info { text } else { self.env.agent.config().dirs.shorten_within(&text) };
        self.transcript.notice(level, text);
    }

    /// When the loop must wake by itself. At rest that is never.
    fn alarm(&self) -> Option<Instant> {
        [self.next_frame, self.parked.map(|(_, until)| until), self.questions.due()].into_iter().flatten().min()
    }

    /// While an answer streams, its pieces wait for the frame that is coming anyway: waking for each costs more than
    /// drawing them. Scripts' requests come the same way, so there is no waiting while the user waits for a script.
    fn is_batching(&self) -> bool {
        let frame_is_near = self.next_frame.is_some_and(|due| due <= self.last_frame + STREAMING_FRAME);
        frame_is_near && self.status.is_streaming() && !self.status.has_job() && !self.interception.holds_keys()
    }

    fn redraw(&mut self) {
        self.redraw_at(self.last_frame + if self.status.is_running() { STREAMING_FRAME } else { FRAME });
    }

    fn redraw_now(&mut self) {
        self.redraw_at(self.last_frame);
    }

    fn redraw_at(&mut self, moment: Instant) {
        self.next_frame = Some(self.next_frame.map_or(moment, |sooner| sooner.min(moment)));
    }

    fn draw_if_due(&mut self) {
        if self.next_frame.is_some_and(|due| due <= Instant::now()) {
            if self.status.is_streaming() {
                self.catch_up();
            }
            self.draw();
        }
    }
}

/// Tokio's timers round up to a millisecond, which a key's echo must not wait for.
async fn ring(alarm: Option<Instant>) {
    match alarm {
        None => std::future::pending().await,
        Some(moment) if moment <= Instant::now() => {}
        Some(moment) => tokio::time::sleep_until(moment.into()).await,
    }
}

/// Runs work that blocks, off the thread that draws.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await?
}
