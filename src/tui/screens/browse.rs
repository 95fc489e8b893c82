//! What `/tree`, `/resume` and their kin share: the layout of a searched list, and the move to another point.

use std::path::PathBuf;

use ratatui::text::Line;

use super::Env;
use crate::{
    agent::Moved,
    session::Query,
    tui::{
        kit::{Action, Editor, List, Page},
        text,
    },
    ui::{Level, Request, Role},
};

const LEAST_ROWS: usize = 10;
const PREVIEW_ROWS: usize = 2;

/// A search line, a list, and a few words on the chosen row.
pub struct Frame<'a> {
    pub query: &'a Query,
    pub is_searching: bool,
    pub rows: usize,
    /// The rows that there could be. The height follows this, so that the search line holds still.
    pub most: usize,
    /// Why there are no rows, when nothing is searched for.
    pub empty: &'a str,
    /// A quiet lead, and text.
    pub preview: Option<(String, String)>,
}

impl Frame<'_> {
    /// Gives the height of the list.
    pub fn draw(
        self,
        page: &mut Page,
        search: &mut Editor,
        list: &mut List,
        line: impl FnMut(&Page, usize) -> Line<'static>,
    ) -> usize {
        search.draw(page, "> ", 1);
        let below = if page.room() > LEAST_ROWS { PREVIEW_ROWS + 1 } else { 0 };
        let height = self.most.min(LEAST_ROWS.max(page.height * 2 / 3)).min(page.room() - below).max(1);
        let end = page.next_row() + height;
        list.draw(page, self.rows, height, line);
        if self.rows == 0 {
            let why = match () {
                () if self.query.is_broken() => "That is not a regular expression",
                () if self.is_searching => "",
                () if self.query.is_empty() => self.empty,
                () => "Nothing matches",
            };
            page.push(page.span(format!("  {why}"), Role::Muted));
        }
        if self.is_searching {
            page.corner = "searching…".into();
        }
        (page.next_row()..end).for_each(|_| page.blank());
        if below > 0 {
            let spans = self.preview.into_iter().flat_map(|(lead, text)| {
                [(format!("{lead}  "), Role::Dim), (text, Role::Muted)]
                    .map(|(text, role)| page.span(text::clean(&text), role))
            });
            let mut lines = text::wrap(spans.collect(), page.width);
            lines.resize(PREVIEW_ROWS, Line::default());
            page.blank();
            lines.into_iter().for_each(|line| page.push(line));
        }
        height
    }
}

/// The day and minute, in the user's time zone.
pub fn when(ms: i64) -> String {
    let time = jiff::Timestamp::from_millisecond(ms).unwrap_or_default();
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

impl Env {
    /// A path as it is typed, completed with `@`, or dropped on the terminal with quotes or backslashes.
    pub(super) fn path_from(&self, typed: &str) -> PathBuf {
        let (dirs, typed) = (&self.agent.config().dirs, typed.trim());
        let typed = typed.strip_prefix('@').unwrap_or(typed);
        match shell_words::split(typed).as_deref() {
            Ok([word]) => dirs.expand(word, &dirs.cwd),
            _ => dirs.expand(typed, &dirs.cwd),
        }
    }

    /// Messages that wait were meant for the point that is being left, so they go back to the editor.
    pub(super) async fn unqueue(&self) {
        if self.agent.state().pending_message_count > 0 {
            _ = self.ui.ask(|reply| Request::RunAction { name: Action::Dequeue.name().into(), reply }).await;
        }
    }

    /// Says how a move went, and puts the prompt that it left behind before whatever the editor has.
    pub(super) async fn arrive(&self, moved: Moved, news: &str) {
        // By way of the agent's events, so that it follows the new transcript and is not cleared with the old.
        self.agent.notify(Level::Info, if moved.cancelled { "Cancelled; nothing has changed" } else { news });
        if let Some(prompt) = moved.text {
            let draft = self.ui.ask(Request::EditorText).await.unwrap_or_default().0;
            let text = if draft.trim().is_empty() { prompt } else { format!("{prompt}\n\n{draft}") };
            self.ui.request(Request::SetEditorText { text, caret: None });
        }
    }
}
