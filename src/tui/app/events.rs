//! What the agent's events change on the screen.

use super::App;
use crate::{
    agent::Event,
    ui::{Level, Line, Slot},
};

/// A flood of events gives way to keys and frames after this many.
const BATCH: usize = 512;

impl App {
    pub(super) fn event(&mut self, event: Event) {
        self.transcript.event(&event);
        self.status.event(&event);
        match event {
            Event::Ui(request) => self.request(request),
            // A failure to load is pinned instead.
            Event::ExtensionError { extension_path, event, error } if event != "load" => {
                self.notice(Level::Error, format!("{} failed in {event}: {error}", extension_path.name()));
            }
            Event::QueueUpdate { steering, follow_up } => {
                let steering = steering.into_iter().map(|text| ("steer", text));
                self.queued = steering.chain(follow_up.into_iter().map(|text| ("follow-up", text))).collect();
            }
            Event::Changed | Event::BranchChanged | Event::SessionInfoChanged { .. } => self.refresh(),
            _ => {}
        }
        self.redraw();
    }

    /// Takes the events that have come.
    pub(super) fn catch_up(&mut self) {
        for _ in 0..BATCH {
            let Some(event) = self.events.try_recv() else { break };
            self.event(event);
        }
    }

    /// Takes up a change of the configuration, the model, the session or the scripts.
    pub(super) fn refresh(&mut self) {
        if !self.files.are_of(&self.env.agent.config()) {
            self.read_files();
        }
        self.footer.refresh(&self.env.agent);
        self.show_title();
        self.show_header();
        self.ask_for_trust();
    }

    pub(super) fn show_title(&mut self) {
        let scripted =
            self.slots.get(&Slot::Title).map(|lines| lines.iter().map(Line::plain).collect::<Vec<_>>().join(" "));
        self.terminal.set_title(scripted.as_ref().unwrap_or(&self.footer.title));
    }
}
