//! How each item looks: pure functions from an [`Item`] to its rows.

mod diff;
mod fold;
mod tool;

use std::sync::Arc;

use ratatui::{
    style::Style,
    text::{Line, Span},
};

use self::fold::Keep;
use super::{
    images::{Picture, Protocol},
    item::{Item, Prose},
};
use crate::{
    chat::Message,
    config::Config,
    session::one_line,
    tui::{
        markdown::{self, Format},
        text::{self, Row},
        theme::Theme,
    },
    ui::{self, Level, Role},
};

/// The columns of the mark before a title, and of the rule before a body.
const GUTTER: usize = 2;
/// The rows of a folded prompt, and of a script's folded message.
const MESSAGE_ROWS: usize = 20;

/// All that a layout depends on, besides its item.
pub struct Look {
    pub theme: Theme,
    pub config: Arc<Config>,
    pub width: usize,
    pub expanded: bool,
    pub shows_thinking: bool,
    /// The keys that change those two.
    pub keys: [String; 2],
}

/// The look, as one block takes it.
pub struct Pen<'a> {
    look: &'a Look,
    theme: &'a Theme,
    pub width: usize,
    pub open: bool,
    thinking: bool,
}

impl<'a> Pen<'a> {
    pub fn new(look: &'a Look, flipped: bool) -> Self {
        let (open, thinking) = (look.expanded != flipped, look.shows_thinking != flipped);
        Self { look, theme: &look.theme, width: look.width, open, thinking }
    }

    pub fn unfolded(look: &'a Look) -> Self {
        Self { open: true, thinking: true, ..Self::new(look, false) }
    }

    pub fn rows(&self, item: &Item) -> Vec<Row> {
        match item {
            Item::Group(items) => {
                let parts = items.iter().map(|item| self.rows(item)).filter(|rows| !rows.is_empty());
                parts
                    .reduce(|above, rows| above.into_iter().chain([Row::default()]).chain(rows).collect())
                    .unwrap_or_default()
            }
            Item::Prompt(text, _) => self.prompt(text),
            Item::Prose(prose) if prose.is_thinking && !self.thinking => self.folded_thinking(prose),
            Item::Prose(prose) => markdown::rows(&prose.text, self.prose_format(prose)),
            Item::Call(call) => self.call(call),
            Item::Shell(run, since) => self.shell(run, *since),
            Item::Aside { label, subject, body } => self.aside(label, subject, body, 0),
            Item::Custom(message) if let Message::Custom(custom) = &**message => {
                self.aside(&custom.custom_type, "", &message.text(), MESSAGE_ROWS)
            }
            Item::Custom(_) | Item::Entry(..) => Vec::new(),
            Item::Notice(level, text) => self.notice(*level, text),
            Item::Lines(lines) => self.lines(lines),
        }
    }

    /// The text and format of an item whose rows can be added to as it grows.
    pub fn streaming<'b>(&self, item: &'b Item) -> Option<(&'b str, Format<'a>)> {
        let Item::Prose(prose) = item else { return None };
        (prose.is_streaming && (self.thinking || !prose.is_thinking)).then(|| (&*prose.text, self.prose_format(prose)))
    }

    /// A script's lines.
    pub fn lines(&self, lines: &[ui::Line]) -> Vec<Row> {
        lines.iter().flat_map(|line| Row::wrap(text::styled(line, self.theme, self.width), self.width)).collect()
    }

    /// Adds a caption for each of the item's images and, where the terminal can show it, blank rows for it.
    pub fn pictures(&self, item: &Item, rows: &mut Vec<Row>) -> Vec<Picture> {
        let Some(message) = item.pictured() else { return Vec::new() };
        let most_columns = self.inner().min(self.look.config.settings.terminal.image_width_cells.into());
        let mut pictures = Vec::new();
        for (index, image) in message.content().iter().enumerate().filter_map(|(at, it)| Some((at, it.as_image()?))) {
            let picture = Picture::new(message, index, most_columns, rows.len() + 1);
            let size = picture.as_ref().map(|it| format!(", {}×{}", it.pixels.0, it.pixels.1)).unwrap_or_default();
            rows.push(Row::cut(self.span(format!("  [{}{size}]", image.mime_type), Role::Muted), self.width));
            if let Some(picture) = picture.filter(|_| Protocol::of(&self.look.config).is_some()) {
                rows.resize(rows.len() + picture.rows, Row::default());
                pictures.push(picture);
            }
        }
        pictures
    }

    fn span(&self, text: impl Into<String>, role: Role) -> Span<'static> {
        Span::styled(text.into(), self.theme.fg(role))
    }

    /// The width beside the gutter.
    fn inner(&self) -> usize {
        self.width.saturating_sub(GUTTER).max(1)
    }

    fn format(&self, base: Style, width: usize) -> Format<'a> {
        Format { theme: self.theme, width, base, code_indent: &self.look.config.settings.markdown.code_block_indent }
    }

    fn prose_format(&self, prose: &Prose) -> Format<'a> {
        let base =
            if prose.is_thinking { self.theme.fg(Role::ThinkingText).italic() } else { self.theme.fg(Role::Text) };
        self.format(base, self.width)
    }

    /// Rows with a mark before the first.
    fn marked(&self, mark: Span<'static>, mut rows: Vec<Row>) -> Vec<Row> {
        let mut mark = Some(mark);
        rows.iter_mut().for_each(|row| row.decorate(mark.take().unwrap_or(Span::raw("  "))));
        rows
    }

    /// Rows with a rule before each.
    fn ruled(&self, mut rows: Vec<Row>) -> Vec<Row> {
        rows.iter_mut().for_each(|row| row.decorate(self.span("│ ", Role::BorderMuted)));
        rows
    }

    /// Puts rows on the role's background, if the theme gives it one.
    fn panel(&self, background: Role, mut rows: Vec<Row>) -> Vec<Row> {
        let style = self.theme.bg(background);
        if style.bg.is_some() {
            rows.insert(0, Row::default());
            rows.push(Row::default());
        }
        rows.iter_mut().for_each(|row| row.line.style = style.patch(row.line.style));
        rows
    }

    fn prompt(&self, text: &str) -> Vec<Row> {
        let style = self.theme.fg(Role::UserMessageText);
        let background = self.theme.bg(Role::UserMessageBg);
        // Without a background, weight tells a prompt from an answer.
        let style = if background.bg.is_some() { style } else { style.bold() };
        let mut rows = self.plain(text.trim_end(), style, Keep::Head(MESSAGE_ROWS));
        for row in &mut rows {
            row.decorate(self.span("▌ ", Role::Accent));
            row.line.style = background;
        }
        rows
    }

    /// One row: the line that is being written, and afterwards the first.
    fn folded_thinking(&self, prose: &Prose) -> Vec<Row> {
        let mut lines = prose.text.lines().map(|line| line.trim_matches(['*', '#', ' '])).filter(|it| !it.is_empty());
        let Some(line) = (if prose.is_streaming { lines.next_back() } else { lines.next() }) else { return Vec::new() };
        let key = self.key_hint(&self.look.keys[1]);
        let gist = Span::styled(format!("Thinking: {}", one_line(line)), self.prose_format(prose).base);
        let mut row = Row::cut(gist, self.inner().saturating_sub(key.width()).max(self.inner() / 2));
        row.line.push_span(key);
        self.marked(self.span("▸ ", Role::ThinkingText), vec![Row::cut(row.line, self.inner())])
    }

    fn key_hint(&self, key: &str) -> Span<'static> {
        self.span(if key.is_empty() { String::new() } else { format!(" · {key}") }, Role::Dim)
    }

    /// A label above Markdown, of which `folded_rows` show until it is expanded.
    fn aside(&self, label: &str, subject: &str, body: &str, folded_rows: usize) -> Vec<Row> {
        let mut title = Line::from(Span::styled(label.to_owned(), self.theme.fg(Role::CustomMessageLabel).bold()));
        title.extend(
            (!subject.is_empty()).then(|| self.span(format!(" {}", self.path(subject)), Role::CustomMessageText)),
        );
        let mut body_rows = Vec::new();
        if self.open || folded_rows > 0 {
            body_rows = markdown::rows(body, self.format(self.theme.fg(Role::CustomMessageText), self.inner()));
            body_rows = self.fold_rows(body_rows, folded_rows);
        } else {
            title.push_span(self.key_hint(&self.look.keys[0]));
        }
        let mut rows = self.marked(self.span("◆ ", Role::CustomMessageLabel), Row::wrap(title, self.inner()));
        rows.extend(self.ruled(body_rows));
        self.panel(Role::CustomMessageBg, rows)
    }

    fn notice(&self, level: Level, text: &str) -> Vec<Row> {
        let (mark, role) = match level {
            Level::Info => ("· ", Role::Muted),
            Level::Warning => ("! ", Role::Warning),
            Level::Error => ("✗ ", Role::Error),
        };
        self.marked(self.span(mark, role), Row::lines(text.trim_end(), self.theme.fg(role), self.inner()))
    }

    /// A path in the working folder or the home folder, without that folder.
    fn path(&self, path: &str) -> String {
        let (dirs, whole) = (&self.look.config.dirs, std::path::Path::new(path));
        if whole == dirs.cwd { ".".into() } else { dirs.relative(whole) }
    }
}
