//! Tool calls and the user's commands: a mark and a title, then a body beside a rule.

use std::time::{Duration, Instant};

use ratatui::text::{Line, Span};
use serde_json::Value;

use super::{
    Pen, diff,
    fold::{Keep, count, line_count},
};
use crate::{
    chat::BashExecution,
    session::{export, one_line},
    tui::{
        text::{self, Row},
        transcript::item::{Call, Stage},
    },
    ui::{Role, diff::Kind},
};

/// The rows that stay when each is folded.
const COMMAND_ROWS: usize = 8;
const OUTPUT_ROWS: usize = 5;
const FILE_ROWS: usize = 10;
const SHELL_ROWS: usize = 20;
/// Of text that is streaming in, when expanded.
const STREAMING_ROWS: usize = 60;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Waiting,
    Running,
    Done,
    Failed,
}

/// The parts of a block, without the gutter.
#[derive(Default)]
struct Card {
    title: Vec<Row>,
    /// What follows the title.
    facts: Vec<Span<'static>>,
    body: Vec<Row>,
}

impl State {
    fn panel(self) -> Role {
        match self {
            Self::Waiting | Self::Running => Role::ToolPendingBg,
            Self::Done => Role::ToolSuccessBg,
            Self::Failed => Role::ToolErrorBg,
        }
    }
}

impl Pen<'_> {
    pub(super) fn call(&self, call: &Call) -> Vec<Row> {
        let result = call.result();
        let (state, took) = match (&call.stage, result) {
            (Stage::Running(since), _) => (State::Running, since.elapsed()),
            (Stage::Over, Some(result)) => (
                if result.is_error { State::Failed } else { State::Done },
                Duration::from_millis(result.duration_ms.unwrap_or(0)),
            ),
            _ => (State::Waiting, Duration::ZERO),
        };
        let text = call.result.as_ref().map(|result| result.text()).unwrap_or_default();
        let (output, notes) = split_notes(&text);
        let mut card = self.card(call, output, state);
        let mut changes = Vec::new();
        if let Some(patch) = result.and_then(export::patch) {
            let lines = diff::parse(&patch);
            let total = |kind| lines.iter().filter(|line| line.kind == kind).count();
            card.facts.push(self.span(format!(" +{}", total(Kind::Added)), Role::ToolDiffAdded));
            card.facts.push(self.span(format!(" -{}", total(Kind::Removed)), Role::ToolDiffRemoved));
            changes = self.diff(&lines, call.args["path"].as_str().unwrap_or_default(), state.panel());
        } else if call.name == "edit" && (self.open || !matches!(call.stage, Stage::Over)) {
            changes = self.diff(&diff::proposed(&call.args["edits"]), "", state.panel());
        }
        if matches!((&call.stage, result), (Stage::Over, None)) {
            card.facts.push(self.fact("not run"));
        }
        // A window of a file is no news, and the title has its size.
        if !(call.name == "read" && state == State::Done && (!self.open || output.is_empty())) {
            let style = self.theme.fg(if state == State::Failed { Role::Error } else { Role::Dim });
            card.body.extend(notes.iter().flat_map(|note| Row::lines(note, style, self.inner())));
        }
        let mut rows = self.assemble(card, state, took);
        rows.extend(changes);
        if matches!(&*call.name, "write" | "edit") && state == State::Done {
            // After the tool's own sentence comes what others added, such as how a script that it saved has loaded.
            let added = output.split_once('\n').unwrap_or_default().1;
            rows.extend(self.ruled(self.output(added, Keep::Head(OUTPUT_ROWS))));
        }
        self.panel(state.panel(), rows)
    }

    pub(super) fn shell(&self, run: &BashExecution, since: Option<Instant>) -> Vec<Row> {
        let failure = match run.exit_code {
            _ if run.cancelled => Some("Stopped.".into()),
            Some(0) | None => None,
            Some(status) => Some(format!("Exit status {status}.")),
        };
        let state = match (since, &failure) {
            (Some(_), _) => State::Running,
            (None, Some(_)) => State::Failed,
            (None, None) => State::Done,
        };
        let sign = if run.exclude_from_context { "!! " } else { "! " };
        let mut card = Card { title: self.command(sign, &run.command, Role::BashMode), ..Card::default() };
        card.facts.extend(run.exclude_from_context.then(|| self.fact("not sent to the model")));
        card.body = self.output(&run.output, Keep::Tail(SHELL_ROWS));
        let cut = run.truncated.then(|| match &run.full_output_path {
            Some(path) => format!("All of the output is in {path}"),
            None => "Only the end of the output was kept.".into(),
        });
        for (note, role) in [(cut, Role::Dim), (failure, Role::Error)] {
            card.body.extend(Row::lines(&note.unwrap_or_default(), self.theme.fg(role), self.inner()));
        }
        self.assemble(card, state, since.map(|since| since.elapsed()).unwrap_or_default())
    }

    fn card(&self, call: &Call, output: &str, state: State) -> Card {
        let arg = |key: &str| call.args[key].as_str().unwrap_or_default();
        let (path, is_streaming) = (self.path(arg("path")), matches!(call.stage, Stage::Streaming(_)));
        let arriving = Keep::Last(if self.open { STREAMING_ROWS } else { FILE_ROWS });
        let mut card = Card::default();
        let subject = match &*call.name {
            "bash" => {
                card.title = self.command("$ ", arg("command"), Role::ToolTitle);
                card.body = self.output(output, Keep::Tail(OUTPUT_ROWS));
                return card;
            }
            "read" => {
                let first = call.args["offset"].as_u64().unwrap_or(1).max(1) as usize;
                if state == State::Done
                    && call.result.iter().all(|it| it.content().iter().all(|it| it.as_image().is_none()))
                {
                    let lines = line_count(output);
                    card.facts.push(self.fact(&match first {
                        1 => count(lines, "line"),
                        _ if lines == 1 => format!("line {first}"),
                        _ => format!("lines {first}-{}", first.saturating_add(lines.max(1) - 1)),
                    }));
                    card.body = if self.open { self.listing(output, &path, first, 0) } else { Vec::new() };
                }
                path
            }
            "write" => {
                let content = arg("content");
                card.facts.extend((!content.is_empty()).then(|| self.fact(&count(line_count(content), "line"))));
                card.body = match state {
                    _ if is_streaming => self.plain(content, self.theme.fg(Role::ToolOutput), arriving),
                    State::Failed if !self.open => Vec::new(),
                    _ => self.listing(content, &path, 1, FILE_ROWS),
                };
                path
            }
            "edit" => {
                if is_streaming {
                    card.body = self.plain(arg("newText"), self.theme.fg(Role::ToolDiffAdded), arriving);
                }
                path
            }
            name => {
                let is_search = matches!(name, "grep" | "find" | "ls");
                let (subject, is_whole) = if is_search { (search(call, path), true) } else { summary(&call.args) };
                if self.open && !is_whole && !is_streaming {
                    card.body = self.arguments(&call.args);
                }
                if state != State::Failed {
                    let keep = if state == State::Running { Keep::Tail } else { Keep::Head };
                    card.body.extend(self.output(output, keep(if is_search { OUTPUT_ROWS } else { FILE_ROWS })));
                }
                subject
            }
        };
        if state == State::Failed {
            card.body.extend(self.plain(output, self.theme.fg(Role::Error), Keep::Head(FILE_ROWS)));
        }
        let name = Span::styled(call.name.clone(), self.theme.fg(Role::ToolTitle).bold());
        let subject = self.span(if subject.is_empty() { subject } else { format!(" {subject}") }, Role::Accent);
        card.title = self.fold_rows(Row::wrap(vec![name, subject], self.inner()), COMMAND_ROWS);
        card
    }

    fn command(&self, sign: &str, command: &str, role: Role) -> Vec<Row> {
        self.plain(&format!("{sign}{}", command.trim()), self.theme.fg(role).bold(), Keep::Head(COMMAND_ROWS))
    }

    fn arguments(&self, args: &Value) -> Vec<Row> {
        Row::lines(&format!("{args:#}"), self.theme.fg(Role::Dim), self.inner())
    }

    fn fact(&self, text: &str) -> Span<'static> {
        self.span(format!(" · {text}"), Role::Dim)
    }

    fn assemble(&self, Card { mut title, mut facts, body }: Card, state: State, took: Duration) -> Vec<Row> {
        facts.extend(clock(took, state == State::Running).map(|time| self.fact(&time)));
        let facts = Line::from(facts);
        match title.last_mut() {
            _ if facts.spans.is_empty() => {}
            Some(last) if last.line.width() + facts.width() <= self.inner() => last.line.extend(facts),
            _ => title.extend(Row::wrap(facts, self.inner())),
        }
        let mark = match state {
            State::Waiting => self.span("○ ", Role::Dim),
            State::Running => self.span("● ", Role::Accent),
            State::Done => self.span("✓ ", Role::Success),
            State::Failed => self.span("✗ ", Role::Error),
        };
        let mut rows = self.marked(mark, title);
        rows.extend(self.ruled(body));
        rows
    }
}

/// Nothing for less than a second.
fn clock(time: Duration, is_running: bool) -> Option<String> {
    Some(match time.as_secs() {
        0 => return None,
        ..10 if !is_running => format!("{:.1}s", time.as_secs_f32()),
        _ => text::seconds(time),
    })
}

/// A tool's output, and the sentences in brackets that it put after it for the model.
fn split_notes(mut text: &str) -> (&str, Vec<&str>) {
    let mut notes = Vec::new();
    loop {
        let (before, last) = text.rsplit_once("\n\n").unwrap_or(("", text));
        let note = last.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        match note.filter(|note| note.starts_with(char::is_uppercase) && note.contains('.') && !note.contains('\n')) {
            Some(note) => notes.insert(0, note),
            None => return (text, notes),
        }
        text = before;
    }
}

fn search(call: &Call, path: String) -> String {
    let places: Vec<_> =
        [&*path, call.args["glob"].as_str().unwrap_or_default()].into_iter().filter(|it| !it.is_empty()).collect();
    match (call.args["pattern"].as_str(), places.join(" ")) {
        (Some(pattern), place) if place.is_empty() => pattern.into(),
        (Some(pattern), place) => format!("{pattern} in {place}"),
        (None, place) if place.is_empty() && call.name == "ls" => ".".into(),
        (None, place) => place,
    }
}

/// The arguments in a line, and whether that is all of them.
fn summary(args: &Value) -> (String, bool) {
    const LONGEST: usize = 100;
    let Some(args) = args.as_object() else { return (String::new(), true) };
    let parts = args.iter().map(|(key, value)| match value {
        Value::String(text) if args.len() == 1 => one_line(text),
        Value::String(text) => format!("{key}={}", one_line(text)),
        other => format!("{key}={}", one_line(&other.to_string())),
    });
    let line = parts.collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(LONGEST) {
        Some((end, _)) => (format!("{}…", &line[..end]), false),
        None => (line, true),
    }
}
