//! From the editor to the agent. What is sent keeps its order, and what cannot be sent comes back.

use std::{collections::VecDeque, path::PathBuf};

use anyhow::Result;

use super::{App, blocking, images};
use crate::{
    agent::{Deliver, Input},
    chat::nearest,
    tui::screens,
    ui::Level,
};

/// What other programs call our commands.
const ELSEWHERE: [(&str, &str); 5] =
    [("exit", "quit"), ("clear", "new"), ("config", "settings"), ("cost", "session"), ("status", "session")];

#[derive(Default)]
pub struct Outbox {
    /// Each with the images that are yet to be read for it.
    letters: VecDeque<(Input, Vec<PathBuf>)>,
    /// The command line's messages, each of which waits for the answer to the one before.
    launched: VecDeque<Input>,
    /// Scripts have loaded and trust is decided.
    open: bool,
    sending: bool,
}

impl Outbox {
    pub fn open(&mut self) {
        self.open = true;
    }

    pub fn is_open(&self) -> bool {
        self.open
    }

    /// They may be anybody's text, so none is a shell command.
    pub fn launch(&mut self, mut inputs: Vec<Input>) {
        inputs.iter_mut().for_each(|input| input.literal |= input.text.starts_with('!'));
        self.launched = inputs.into();
    }

    pub fn waiting(&self) -> impl Iterator<Item = &str> {
        self.launched.iter().chain(self.letters.iter().map(|(input, _)| input)).map(|input| input.text.as_str())
    }
}

/// The name and the arguments of a line like `/name arguments`. A path such as `/etc/hosts` is none.
fn command_line(text: &str) -> Option<(&str, &str)> {
    let line = text.strip_prefix('/')?;
    let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    (!name.contains('/')).then(|| (name, arguments.trim()))
}

impl App {
    pub(super) fn submit(&mut self, deliver: Deliver) {
        let (text, images) = (self.editor.text().trim().to_owned(), self.editor.images());
        if text.trim_start_matches('!').is_empty() {
            return;
        }
        // A paste that shows as a marker is never a command, whatever it begins with.
        let literal = text.starts_with(['!', '/']) && !self.editor.starts_with(&text[..1]);
        self.editor.set_text("", None);
        self.menu.close();
        // Whatever follows /login may be a key.
        if command_line(&text).is_none_or(|(name, _)| name != "login") {
            self.remember(&text);
        }
        self.transcript.follow();
        if literal || !self.run_if_builtin(&text) {
            self.outbox
                .letters
                .push_back((Input { text, deliver: Some(deliver), literal, ..Input::default() }, images));
        }
    }

    /// A script's command takes the place of ours.
    fn run_if_builtin(&mut self, text: &str) -> bool {
        let ours = |name| screens::find(name).is_some() && self.env.agent.registry().command(name).is_none();
        let line = command_line(text).filter(|(name, _)| ours(name));
        line.inspect(|(name, arguments)| self.run_builtin(name, arguments)).is_some()
    }

    pub(super) fn run_builtin(&self, name: &str, arguments: &str) {
        if let Some(command) = screens::find(name) {
            self.attempt((command.run)(self.env.clone(), arguments.into()));
        }
    }

    pub(super) fn send_next(&mut self) {
        while self.outbox.open && !self.outbox.sending {
            if let Some((input, images)) = self.outbox.letters.pop_front() {
                self.dispatch(input, images);
            } else if !self.status.is_working() && self.env.agent.is_idle() && !self.outbox.launched.is_empty() {
                let launched =
                    self.outbox.launched.pop_front().filter(|it| it.literal || !self.run_if_builtin(&it.text));
                self.outbox.letters.extend(launched.map(|input| (input, Vec::new())));
            } else {
                break;
            }
            self.redraw();
        }
    }

    fn dispatch(&mut self, input: Input, images: Vec<PathBuf>) {
        let (agent, text) = (self.env.agent.clone(), input.text.clone());
        if let Some(command) = text.strip_prefix('!').filter(|_| !input.literal) {
            let (hidden, command) = command.strip_prefix('!').map_or((false, command), |rest| (true, rest));
            let (job, command) = (self.status.begin("Running the command"), command.trim().to_owned());
            return self.attempt(async move { agent.bash(&command, hidden, None).await.map(|_| drop(job)) });
        }
        match command_line(&text).filter(|_| !input.literal) {
            // It may run for long, and other input need not wait for it.
            Some((name, _)) if agent.registry().command(name).is_some() => {
                let job = self.status.begin(format!("Running /{name}"));
                self.attempt(async move { agent.prompt(input).await.map(|_| drop(job)) });
            }
            Some((name, _)) if !self.knows(name) => self.ask_about_unknown(name, input, images),
            _ => self.send(input, images),
        }
    }

    /// A skill can be called even while the menu leaves it out.
    fn knows(&self, name: &str) -> bool {
        let sources = self.env.agent.sources();
        sources.templates.iter().any(|template| template.name == name)
            || sources.skills.iter().any(|skill| name.strip_prefix("skill:") == Some(&skill.name))
    }

    fn ask_about_unknown(&mut self, name: &str, input: Input, images: Vec<PathBuf>) {
        let all = screens::listing(&self.env);
        let known = all.iter().map(|command| command.name.as_str());
        let near = nearest(name, known).filter(|near| strsim::osa_distance(name, near) <= 2);
        let near = ELSEWHERE.iter().find(|(theirs, _)| *theirs == name).map(|(_, ours)| *ours).or(near);
        let hint = near.map(|near| format!(" Did you mean /{near}?")).unwrap_or_default();
        let (ui, title) = (self.env.ui.clone(), format!("Unknown command\nThere is no /{name}.{hint}"));
        self.outbox.sending = true;
        let choice = async move { ui.select(&title, &["Go back to it", "Send it as a message"]).await };
        self.spawn(choice, move |app, choice| match choice {
            Some(1) => app.send(input, images),
            _ => app.sent(input.text, Err(None)),
        });
    }

    fn send(&mut self, mut input: Input, images: Vec<PathBuf>) {
        self.outbox.sending = true;
        let (agent, text, mut job) = (self.env.agent.clone(), input.text.clone(), self.status.begin("Sending"));
        let work = async move {
            if !images.is_empty() {
                let resize = agent.config().settings.images.auto_resize;
                let read = blocking(move || images.iter().map(|path| images::read(path, resize)).collect());
                let read: Result<Vec<_>> = tokio::select! { read = read => read, _ = &mut job => return Err(None) };
                input.images.extend(read?);
            }
            // Whoever stopped it needs no error.
            agent.prompt(input).await.map(drop).map_err(|error| job.try_recv().is_err().then_some(error))
        };
        self.spawn(work, |app, result| app.sent(text, result));
    }

    fn sent(&mut self, text: String, result: Result<(), Option<anyhow::Error>>) {
        self.outbox.sending = false;
        self.catch_up();
        if let Err(error) = result {
            let failed = error.is_some();
            error.into_iter().for_each(|error| self.notice(Level::Error, format!("{error:#}")));
            let later = self.empty_outbox();
            self.restore([text].into_iter().chain(later).collect());
            // The message is back in the editor, where /login would be typed after it.
            let agent = &self.env.agent;
            if failed && agent.model().is_none() && self.layers.top().is_none() {
                self.run_builtin(if agent.models().running().is_empty() { "login" } else { "model" }, "");
            }
        }
    }

    fn empty_outbox(&mut self) -> Vec<String> {
        let texts = self.outbox.waiting().map(Into::into).collect();
        self.outbox.letters.clear();
        self.outbox.launched.clear();
        texts
    }

    /// Brings every message that waits back into the editor.
    pub(super) fn take_back(&mut self) {
        let queued = self.env.agent.clear_queue();
        let texts = [queued.steering, queued.follow_up, self.empty_outbox()].concat();
        self.restore(texts);
    }

    fn restore(&mut self, texts: Vec<String>) {
        if !texts.is_empty() {
            self.editor.prepend(&format!("{}{}", texts.join("\n\n"), if self.editor.is_empty() { "" } else { "\n\n" }));
            self.menu.close();
        }
    }
}
