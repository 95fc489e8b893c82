//! Giving the terminal back: to the user's editor, to the shell, and for good.

use std::{
    fs,
    io::{self, Write},
    sync::Arc,
    task::Poll,
};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use rustix::process::{self, Signal};
use tokio::signal::unix::{self, SignalKind};

use super::App;
use crate::{
    agent::Event,
    config::{self, Config, ExitOutput},
    tui::{kit::Layer, terminal, text},
    ui::Request,
};

/// The rows of the transcript that stay in the terminal.
const TAIL_ROWS: usize = 200;

pub struct Signals(Vec<(Signal, unix::Signal)>);

impl Signals {
    pub fn listen() -> io::Result<Self> {
        let all = [Signal::TERM, Signal::HUP, Signal::INT, Signal::QUIT, Signal::TSTP, Signal::CONT, Signal::WINCH];
        let listen = |signal: Signal| Ok((signal, unix::signal(SignalKind::from_raw(signal.as_raw()))?));
        all.into_iter().map(listen).collect::<io::Result<_>>().map(Self)
    }

    /// Cancel-safe.
    pub async fn next(&mut self) -> Signal {
        std::future::poll_fn(|context| {
            let mut all = self.0.iter_mut();
            let come = all.find_map(|(signal, stream)| stream.poll_recv(context).is_ready().then_some(*signal));
            come.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}

/// A shell with job control gives each job a process group of its own. Without one, nobody could wake us.
fn can_be_resumed() -> bool {
    process::getsid(None).is_ok_and(|session| session != process::getpgrp())
}

impl App {
    pub(super) fn signal(&mut self, signal: Signal) {
        match signal {
            Signal::WINCH => {
                self.terminal.queue(&self.transcript.forget_images());
                self.terminal.resize();
                self.show_header();
            }
            Signal::TSTP if can_be_resumed() => {
                self.leave_terminal();
                _ = process::kill_process(process::getpid(), Signal::STOP);
            }
            Signal::CONT if !self.lent => self.take_terminal(),
            Signal::TSTP | Signal::CONT => {}
            // These are keys, meant for the user's editor.
            Signal::INT | Signal::QUIT if self.lent => {}
            _ => self.exit = Some(Ok((128 + signal.as_raw() as u8).into())),
        }
        self.redraw_now();
    }

    /// Stops the whole job, with whatever started us; our own share of the signal comes back through the loop.
    pub(super) fn suspend(&mut self) {
        if can_be_resumed() {
            self.leave_terminal();
            _ = process::kill_current_process_group(Signal::TSTP);
        } else {
            self.status.flash("There is no shell to suspend to");
        }
    }

    fn leave_terminal(&mut self) {
        _ = terminal::write(self.transcript.forget_images().as_bytes());
        self.terminal.leave();
    }

    fn take_terminal(&mut self) {
        if let Err(error) = self.terminal.enter() {
            self.exit = Some(Err(error));
        }
        self.show_header();
    }

    /// Opens the prompt, or the field of a screen, in the user's editor. The agent works on meanwhile.
    pub(super) fn edit_outside(&mut self, screen: Option<Arc<Mutex<dyn Layer>>>) {
        let field = screen.as_ref().and_then(|screen| Some(screen.lock().editor()?.text()));
        let (text, config) = (field.unwrap_or_else(|| self.editor.text()), self.env.agent.config());
        if std::mem::replace(&mut self.lent, true) {
            return;
        }
        self.leave_terminal();
        self.spawn(async move { edit(&text, &config).await }, move |app, edited| {
            app.lent = false;
            app.take_terminal();
            app.menu.close();
            match (edited, screen) {
                (Ok(text), Some(screen)) => screen.lock().editor().into_iter().for_each(|it| it.set_text(&text, None)),
                (Ok(text), None) => app.editor.set_text(&text, None),
                (Err(error), _) => app.show_error(Err(error.context("the text stays as it was"))),
            }
        });
    }

    /// Ends the agent, gives the terminal back, and leaves the end of the conversation in it.
    pub(super) async fn close(mut self) {
        // Open questions are answered by this, and the user's editor is ended.
        self.tasks.clear();
        self.questions = Default::default();
        let agent = self.env.agent.clone();
        let mut shutdown = std::pin::pin!(agent.shutdown());
        loop {
            tokio::select! {
                biased;
                Some(event) = self.events.recv() => match event {
                    Event::Ui(Request::Notify { level, text }) => self.notice(level, text),
                    // Scripts are going, and what they drew is to stay.
                    Event::Changed => {}
                    event => self.transcript.event(&event),
                },
                () = &mut shutdown => break,
            }
        }
        while let Some(event) = self.events.try_recv() {
            if let Event::Ui(Request::Notify { level, text }) = event {
                self.notice(level, text);
            }
        }
        self.leave_terminal();

        let mut left = String::new();
        if agent.config().settings.fullscreen_exit_output == ExitOutput::Transcript {
            self.transcript.set_header(Vec::new());
            left = self.transcript.tail(self.terminal.area().width.into(), TAIL_ROWS, &self.theme);
        }
        if let Some(session) = self.resumable() {
            left += &format!("To resume: pi --session {}\n", text::clean(&shell_words::quote(&session)));
        }
        _ = terminal::write(left.as_bytes());
    }

    /// The id of a stored session, or its path where the id would not find it.
    fn resumable(&self) -> Option<String> {
        let elsewhere = self.env.agent.setup().session_dir.is_some();
        let usual = self.env.agent.session_dir().filter(|_| !elsewhere);
        let session = self.env.agent.session();
        let path = session.path().filter(|path| path.exists())?;
        Some(if path.parent() == usual.as_deref() { session.id().into() } else { path.to_string_lossy().into() })
    }
}

async fn edit(text: &str, config: &Config) -> Result<String> {
    let mut file = tempfile::Builder::new().prefix("pi-prompt-").suffix(".md").tempfile()?;
    file.write_all(text.as_bytes())?;
    let named = config.settings.external_editor.as_deref().filter(|editor| !editor.trim().is_empty());
    let installed = |name| {
        config.env.get("PATH").unwrap_or("").split(':').any(|dir| fs::exists(format!("{dir}/{name}")).unwrap_or(false))
    };
    let fallback = || if installed("nano") { "nano" } else { "vi" };
    let editor = named.or(config.env.get("VISUAL")).or(config.env.get("EDITOR")).unwrap_or_else(fallback);
    // As for Git, the setting is shell code.
    let mut command = tokio::process::Command::new("/bin/sh");
    command.args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(file.path());
    let status = command.kill_on_drop(true).status().await.with_context(|| format!("cannot start {editor}"))?;
    ensure!(status.success(), "{editor} ended with {status}");
    let edited = config::read_text(file.path())?.replace("\r\n", "\n");
    Ok(edited.strip_suffix('\n').filter(|_| !text.ends_with('\n')).unwrap_or(&edited).into())
}
