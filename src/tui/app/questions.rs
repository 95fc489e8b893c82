//! Questions that the user did not ask for. They come one at a time, and never in the middle of a word.

use std::{
    collections::VecDeque,
    path::PathBuf,
    time::{Duration, Instant},
};

use futures_util::future::LocalBoxFuture;

use super::{App, Then};
use crate::{
    config::Trust,
    tui::{
        kit::{Editor, Form, Page, Pick, Picker, Press, Screen, Ui},
        screens,
        text::seconds,
    },
    ui::{Answer, Dialog, Reply},
};

/// How long the keys must have rested.
const PAUSE: Duration = Duration::from_millis(700);

#[derive(Default)]
pub struct Questions {
    waiting: VecDeque<LocalBoxFuture<'static, Then>>,
    asking: bool,
    /// When text was typed, unless another key came after it.
    typed: Option<Instant>,
    /// Scripts have had their chance to decide it.
    pub may_ask_trust: bool,
    /// The folder whose trust was last asked about.
    trust_of: Option<PathBuf>,
}

impl Questions {
    pub fn typed(&mut self, is_text: bool) {
        self.typed = is_text.then(Instant::now);
    }

    /// When the next question may be put.
    pub fn due(&self) -> Option<Instant> {
        (!self.asking && !self.waiting.is_empty()).then(|| self.typed.map_or_else(Instant::now, |at| at + PAUSE))
    }
}

impl App {
    pub(super) fn ask(&mut self, question: impl Future<Output = ()> + 'static, then: fn(&mut Self)) {
        self.questions.waiting.push_back(Box::pin(async move {
            question.await;
            Box::new(then) as Then
        }));
    }

    pub(super) fn ask_next(&mut self) {
        if self.questions.due().is_some_and(|due| due <= Instant::now())
            && let Some(question) = self.questions.waiting.pop_front()
        {
            self.questions.asking = true;
            self.spawn(question, |app, then| {
                app.questions.asking = false;
                then(app);
            });
        }
    }

    /// Asks once for each folder that holds something back, and lets messages go when nothing is left to ask.
    pub(super) fn ask_for_trust(&mut self) {
        let config = self.env.agent.config();
        if !self.questions.may_ask_trust || self.questions.trust_of.as_ref() == Some(&config.dirs.cwd) {
        } else if config.trust == Trust::Undecided {
            self.questions.trust_of = Some(config.dirs.cwd.clone());
            self.ask(screens::ask_for_trust(self.env.clone()), Self::finish_start);
        } else {
            self.finish_start();
        }
    }
}

/// Puts a script's question, until it is answered or the script stops waiting.
pub async fn dialog(ui: Ui, dialog: Dialog, deadline: Option<Instant>, mut reply: Reply<Answer>) {
    let form = async |title: &str, field| put(&ui, Form::new(title, field), deadline).await.map(Answer::Text);
    let answer = async {
        match &dialog {
            Dialog::Select { title, options, start, typed } => {
                match put(&ui, Picker::of(title, options).at(*start).taking_text(*typed), deadline).await {
                    Pick::Chosen(at) => Some(Answer::Text(options[at].clone())),
                    Pick::Typed(text) => Some(Answer::Text(text)),
                    _ => None,
                }
            }
            Dialog::Confirm { title, message } => {
                match put(&ui, Picker::of(&format!("{title}\n{message}"), &["Yes", "No"]), deadline).await {
                    Pick::Chosen(at) => Some(Answer::Confirmed(at == 0)),
                    _ => None,
                }
            }
            Dialog::Input { title, placeholder } => form(title, Editor::line("").placeholder(placeholder)).await,
            Dialog::Editor { title, prefill } => form(title, Editor::new(prefill)).await,
        }
    };
    let answer = tokio::select! { biased; () = reply.closed() => None, answer = answer => answer };
    answer.map(|answer| reply.send(answer));
}

async fn put<S: Screen>(ui: &Ui, screen: S, deadline: Option<Instant>) -> S::Outcome {
    let mut shown = ui.open(Timed { screen, deadline });
    loop {
        tokio::select! {
            outcome = shown.outcome() => return outcome,
            () = tokio::time::sleep(Duration::from_millis(250)), if deadline.is_some() => shown.with(|_| {}),
        }
    }
}

/// A screen with the time that is left in its corner.
struct Timed<S> {
    screen: S,
    deadline: Option<Instant>,
}

impl<S: Screen> Screen for Timed<S> {
    type Outcome = S::Outcome;

    fn press(&mut self, press: &Press) -> Option<S::Outcome> {
        self.screen.press(press)
    }

    fn draw(&mut self, page: &mut Page) {
        self.screen.draw(page);
        if let Some(deadline) = self.deadline {
            page.corner = format!("closes in {}", seconds(deadline - Instant::now() + Duration::from_millis(999)));
        }
    }

    fn editor(&mut self) -> Option<&mut Editor> {
        self.screen.editor()
    }
}
