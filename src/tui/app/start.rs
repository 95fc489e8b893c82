//! What follows the first frame, and the start screen.

use std::path::Path;

use super::App;
use crate::{
    config::QuietStartup,
    registry::Rank,
    tui::{Launch, keys::Action, screens, text},
    ui::{Color, Level, Line, Role, Slot, Span},
};

const LOGO: [&str; 2] = ["▀█▀▀█▀", " █  █▄"];
/// The width of the column of headings, and the most rows beside one.
const HEADING: usize = 9;
const LIST_ROWS: usize = 2;

impl App {
    pub(super) fn start(&self, Launch { inputs, resume }: Launch) {
        let env = self.env.clone();
        let loaded = async move {
            // The question of trust waits for this, since it may lead to another folder.
            if let Some(command) = screens::find("resume").filter(|_| resume)
                && let Err(error) = (command.run)(env.clone(), String::new()).await
            {
                env.ui.notify(Level::Error, format!("{error:#}"));
            }
            env.agent.ready().await;
            inputs.await
        };
        self.spawn(loaded, |app, inputs| {
            match inputs {
                Ok(inputs) => app.outbox.launch(inputs),
                Err(error) => return app.exit = Some(Err(error)),
            }
            let mut changes = app.env.agent.context_changes();
            changes.mark_changed();
            app.follow_usage(changes);
            app.env.agent.watcher().inspect(|watcher| app.follow_files(watcher.subscribe()));
            app.questions.may_ask_trust = true;
            app.refresh();
        });
    }

    /// Scripts have loaded and trust is decided.
    pub(super) fn finish_start(&mut self) {
        if self.outbox.is_open() {
            return;
        }
        self.outbox.open();
        self.read_files();
        if self.env.agent.model().is_none() {
            self.spawn(screens::offer_local(self.env.clone()), |_, _| {});
        }
    }

    pub(super) fn show_header(&mut self) {
        let lines = self.slots.get(&Slot::Header).map_or_else(|| self.start_screen(), <[_]>::to_vec);
        if lines != self.slots.header {
            self.slots.header.clone_from(&lines);
            self.transcript.set_header(lines);
        }
    }

    fn start_screen(&self) -> Vec<Line> {
        let (agent, config) = (&self.env.agent, self.env.agent.config());
        let width = usize::from(self.terminal.area().width.saturating_sub(2 * config.settings.output_pad.max(1) + 1));
        if config.settings.quiet_startup == QuietStartup::All(true) {
            return Vec::new();
        }
        let name = Span { bold: true, ..span("pi", Role::Text) };
        let version = span(concat!(" ", env!("CARGO_PKG_VERSION")), Role::Dim);
        let mut lines = vec![Line(vec![name, version]), self.key_hints(width.saturating_sub(HEADING))];
        for (line, logo) in lines.iter_mut().zip(LOGO) {
            line.0.insert(0, span(&format!("{logo:HEADING$}"), Role::Accent));
        }
        if config.settings.quiet_startup == QuietStartup::Header || !agent.is_ready() {
            return lines;
        }

        let (sources, registry) = (agent.sources(), agent.registry());
        let files = sources
            .system
            .iter()
            .chain(&sources.append)
            .chain(&sources.files)
            .map(|source| config.dirs.relative(Path::new(source.owner.as_str())));
        let scripts = registry.contributions().iter().filter(|it| matches!(it.rank, Rank::Script(_)));
        // The user's own say more than the bundled ones, so they come first.
        let (bundled, own): (Vec<_>, Vec<_>) = scripts.map(|it| &it.owner).partition(|owner| owner.is_builtin());
        let lists: [(_, Vec<String>); 4] = [
            ("Context", files.collect()),
            ("Scripts", own.iter().chain(&bundled).map(|owner| owner.name().into()).collect()),
            ("Skills", sources.skills.iter().map(|skill| skill.name.clone()).collect()),
            ("Prompts", sources.templates.iter().map(|template| format!("/{}", template.name)).collect()),
        ];
        lines.push(Line::default());
        for (heading, names) in lists {
            for (at, row) in fill(&names, width.saturating_sub(HEADING)).into_iter().enumerate() {
                let heading = format!("{:HEADING$}", if at == 0 { heading } else { "" });
                lines.push(Line(vec![span(&heading, Role::MdHeading), span(&row, Role::Muted)]));
            }
        }
        lines
    }

    /// As many as fit on one line.
    fn key_hints(&self, width: usize) -> Line {
        let key = |action| self.keys.label(action);
        let hints = [
            ("/".into(), "commands"),
            ("@".into(), "files"),
            ("!".into(), "shell"),
            ("/hotkeys".into(), "keys"),
            (key(Action::Exit), "quit"),
            (key(Action::SelectModel), "model"),
            (key(Action::CycleThinking), "thinking"),
            (key(Action::ExpandTools), "expand"),
        ];
        let mut line = Line::default();
        for (key, what) in hints.iter().filter(|(key, _)| !key.is_empty()) {
            let gap = if line.0.is_empty() { "" } else { " · " };
            if text::width(&format!("{}{gap}{key} {what}", line.plain())) <= width {
                line.0.extend([span(gap, Role::Dim), span(key, Role::Muted), span(&format!(" {what}"), Role::Dim)]);
            }
        }
        line
    }
}

fn span(text: &str, role: Role) -> Span {
    Span { text: text.into(), fg: Some(Color::Role(role)), ..Span::default() }
}

/// The names in rows of `width`; the last row counts those that are left out.
fn fill(names: &[String], width: usize) -> Vec<String> {
    const COUNT: &str = ", and 999 more";
    let mut rows: Vec<String> = Vec::new();
    for (at, name) in names.iter().enumerate() {
        let full = rows.len() == LIST_ROWS;
        let reserve = if full && at + 1 < names.len() { COUNT.len() } else { 1 };
        match rows.last_mut() {
            Some(row) if text::width(row) + 2 + text::width(name) + reserve <= width => *row += &format!(", {name}"),
            Some(row) if full => {
                *row += &format!(", and {} more", names.len() - at);
                break;
            }
            last => {
                last.into_iter().for_each(|row| row.push(','));
                rows.push(name.clone());
            }
        }
    }
    rows
}
