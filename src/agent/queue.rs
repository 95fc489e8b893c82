//! Messages that wait for their moment.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Agent, Event};
use crate::{
    chat::{Image, Message},
    config::{QueueMode, Settings},
    context::Charge,
};

/// When a message that arrives during a run reaches the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Deliver {
    /// Before the next request. The user's also skips the tool calls that have not begun.
    Steer,
    /// When the run would otherwise end.
    FollowUp,
    /// With the user's next prompt.
    NextTurn,
}

/// A message that is not yet in the session.
#[derive(Clone)]
pub(super) struct Outgoing {
    pub message: Arc<Message>,
    pub charges: Vec<Charge>,
    /// What the user typed, before any expansion. A script's message has none.
    pub typed: Option<String>,
}

impl Outgoing {
    pub fn new(message: Message, charges: Vec<Charge>) -> Self {
        Self { message: Arc::new(message), charges, typed: None }
    }

    fn shown(&self) -> Option<String> {
        let said = || matches!(*self.message, Message::User(_)).then(|| self.message.text().into());
        self.typed.clone().or_else(said)
    }
}

/// The text of the user's messages that were waiting.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Queued {
    pub steering: Vec<String>,
    pub follow_up: Vec<String>,
    #[serde(skip)]
    pub images: Vec<Image>,
}

#[derive(Default)]
pub(super) struct Queue {
    /// The message that the coming run begins with.
    pub opening: Option<Outgoing>,
    steering: Vec<Outgoing>,
    follow_up: Vec<Outgoing>,
    next_turn: Vec<Outgoing>,
    /// Stored once the turn's results are in; they ask for no answer.
    asides: Vec<Outgoing>,
}

impl Queue {
    /// Without `deliver`, the message is an aside.
    pub fn push(&mut self, message: Outgoing, deliver: Option<Deliver>) {
        self.list(deliver).push(message);
    }

    fn list(&mut self, deliver: Option<Deliver>) -> &mut Vec<Outgoing> {
        match deliver {
            Some(Deliver::Steer) => &mut self.steering,
            Some(Deliver::FollowUp) => &mut self.follow_up,
            Some(Deliver::NextTurn) => &mut self.next_turn,
            None => &mut self.asides,
        }
    }

    /// How many messages ask for an answer.
    pub fn waiting(&self) -> usize {
        self.steering.len() + self.follow_up.len()
    }

    pub fn user_is_steering(&self) -> bool {
        self.steering.iter().any(|message| message.typed.is_some())
    }

    /// The messages of one queue that go next: one or all, as the settings say.
    pub fn due(&self, deliver: Deliver, settings: &Settings) -> &[Outgoing] {
        let (list, mode) = match deliver {
            Deliver::Steer => (&self.steering, settings.steering_mode),
            Deliver::FollowUp => (&self.follow_up, settings.follow_up_mode),
            Deliver::NextTurn => (&self.next_turn, QueueMode::All),
        };
        if mode == QueueMode::All { list } else { &list[..list.len().min(1)] }
    }

    pub fn take_asides(&mut self) -> Vec<Outgoing> {
        std::mem::take(&mut self.asides)
    }

    /// Empties the two queues that ask for an answer. Scripts' own messages are not lost: they become asides.
    pub fn clear(&mut self) -> Queued {
        let mut queued = self.shown();
        for waiting in self.steering.drain(..).chain(self.follow_up.drain(..)) {
            match waiting.message.as_ref() {
                Message::User(user) => {
                    queued.images.extend(user.content.iter().filter_map(|it| it.as_image().cloned()))
                }
                _ => self.asides.push(waiting),
            }
        }
        queued
    }

    fn shown(&self) -> Queued {
        let texts = |list: &[Outgoing]| list.iter().filter_map(Outgoing::shown).collect();
        Queued { steering: texts(&self.steering), follow_up: texts(&self.follow_up), images: Vec::new() }
    }

    pub fn update(&self) -> Event {
        let Queued { steering, follow_up, .. } = self.shown();
        Event::QueueUpdate { steering, follow_up }
    }
}

impl Agent {
    /// Takes the steering and follow-up messages back.
    pub fn clear_queue(&self) -> Queued {
        let mut work = self.work();
        let queued = work.queue.clear();
        self.emit(work.queue.update());
        queued
    }

    /// Takes the messages of one queue that are due.
    pub(super) fn take_queued(&self, deliver: Deliver) -> Vec<Outgoing> {
        let settings = &self.config().settings;
        let mut work = self.work();
        let count = work.queue.due(deliver, settings).len();
        let due: Vec<_> = work.queue.list(Some(deliver)).drain(..count).collect();
        if !due.is_empty() && deliver != Deliver::NextTurn {
            self.emit(work.queue.update());
        }
        due
    }
}
