//! One pass over the parser's events. It does not recurse, so no depth of nesting can overflow the stack.

use std::{mem, ops::Range};

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use ratatui::{
    style::Style,
    text::{Line, Span},
};

use super::{Format, Stream, table::Table};
use crate::{
    tui::text::{self, Listing, Row},
    ui::Role,
};

/// Quotes and lists stop indenting when they would leave fewer columns than this.
const NARROWEST: usize = 8;

/// An open code fence: its first line, and the code so far.
pub struct Fence {
    pub opening: String,
    pub listing: Listing,
}

enum Container {
    Quote,
    /// The marker goes on the item's first row.
    Item {
        marker: Option<String>,
        width: usize,
    },
}

struct CodeBlock {
    listing: Listing,
    text: String,
    /// The first line of a fence at the top level.
    opening: Option<Range<usize>>,
    /// Where the code ends in the source.
    end: usize,
}

pub struct Writer<'a> {
    format: Format<'a>,
    rows: &'a mut Vec<Row>,
    streaming: bool,
    /// The code before the source, when the source starts in the middle of a fence.
    resumed: Option<Listing>,
    settled: Option<Stream>,
    blank_due: bool,
    containers: Vec<Container>,
    /// Open containers for which there was no room.
    unindented: usize,
    /// The next number of each open list.
    lists: Vec<Option<u64>>,
    styles: Vec<Style>,
    /// The target of each open link, and the index of its first span.
    links: Vec<(String, usize)>,
    spans: Vec<Span<'static>>,
    code: Option<CodeBlock>,
    table: Option<Table>,
}

impl<'a> Writer<'a> {
    pub fn new(format: Format<'a>, rows: &'a mut Vec<Row>, streaming: bool, resumed: Option<Listing>) -> Self {
        Self {
            format,
            blank_due: !rows.is_empty() && resumed.is_none(),
            rows,
            streaming,
            resumed,
            settled: None,
            containers: Vec::new(),
            unindented: 0,
            lists: Vec::new(),
            styles: Vec::new(),
            links: Vec::new(),
            spans: Vec::new(),
            code: None,
            table: None,
        }
    }

    /// Appends the rows. Returns the last place in `source` before which no further text can change them.
    pub fn write(mut self, source: &str) -> Option<Stream> {
        // The parser ends a line at a lone CR in some blocks and not in others. Offsets must stay as they are.
        let source = &Vec::from_iter(source.split("\r\n").map(|part| part.replace('\r', " "))).join("\r\n");
        let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
        let line_start = |at: usize| source[..at].rfind('\n').map_or(0, |newline| newline + 1);
        let complete = line_start(source.len());
        let mut depth = 0;
        for (event, range) in Parser::new_ext(source, options).into_offset_iter() {
            // Until its first line is complete, a block may yet turn out to be part of the one before.
            let first_line = (self.streaming && depth == 0 && range.start < complete).then(|| {
                line_start(range.start)..source[range.start..].find('\n').map_or(complete, |at| range.start + at + 1)
            });
            // A table is one by its second line.
            let is_sure = |end: usize| end < complete || !matches!(event, Event::Start(Tag::Table(_)));
            if let Some(line) = first_line.as_ref().filter(|line| line.start > 0 && is_sure(line.end)) {
                self.settled = Some(Stream { offset: line.start, rows: self.rows.len(), fence: None });
            }
            depth += i64::from(matches!(event, Event::Start(_))) - i64::from(matches!(event, Event::End(_)));
            match event {
                Event::Start(Tag::CodeBlock(kind)) => self.start_code(&kind, first_line),
                Event::End(TagEnd::CodeBlock) => self.end_code(source, complete),
                Event::Text(text) if let Some(code) = &mut self.code => {
                    code.text += &text;
                    code.end = range.end;
                }
                event => self.event(event),
            }
        }
        self.settled
    }

    fn event(&mut self, event: Event) {
        let theme = self.format.theme;
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::InlineHtml(html) if matches!(&*html, "<br>" | "<br/>" | "<br />") => self.flush(),
            Event::Text(text) | Event::InlineHtml(text) => self.push(&text, Style::new()),
            Event::Code(text) => self.push(&text, theme.fg(Role::MdCode)),
            Event::Html(text) => self.emit(Row::lines(&text, self.format.base, self.width())),
            Event::SoftBreak | Event::HardBreak => self.flush(),
            Event::Rule => {
                self.flush();
                let rule = Span::styled("─".repeat(self.width().min(80)), theme.fg(Role::MdHr));
                self.emit(vec![Row::cut(rule, self.width())]);
                self.blank_due = true;
            }
            Event::TaskListMarker(done) => self.push(if done { "[x] " } else { "[ ] " }, theme.fg(Role::MdListBullet)),
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        let theme = self.format.theme;
        match tag {
            Tag::Emphasis => self.add_style(Style::new().italic()),
            Tag::Strong | Tag::TableHead => self.add_style(Style::new().bold()),
            Tag::Strikethrough => self.add_style(Style::new().crossed_out()),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push((dest_url.into_string(), self.spans.len()));
                self.add_style(theme.fg(Role::MdLink).underlined());
            }
            Tag::Heading { level, .. } => {
                self.flush();
                self.add_style(match level {
                    HeadingLevel::H1 => theme.fg(Role::MdHeading).bold().underlined(),
                    HeadingLevel::H2 => theme.fg(Role::MdHeading).bold(),
                    _ => Style::new().bold(),
                });
            }
            Tag::BlockQuote(_) => {
                self.open(Container::Quote, 2);
                self.add_style(theme.fg(Role::MdQuote).italic());
            }
            Tag::List(first) => {
                self.flush();
                self.lists.push(first);
            }
            Tag::Item => {
                let marker = match self.lists.last_mut() {
                    Some(Some(number)) => format!("{}. ", mem::replace(number, *number + 1)),
                    _ => ["◦ ", "• "][self.lists.len() % 2].to_owned(),
                };
                let width = text::width(&marker);
                self.open(Container::Item { marker: Some(marker), width }, width);
            }
            Tag::Table(alignments) => {
                self.flush();
                self.table = Some(Table::new(alignments));
            }
            Tag::TableCell => self.table.iter_mut().for_each(Table::start_cell),
            _ => self.flush(),
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::TableHead => _ = self.styles.pop(),
            TagEnd::Link | TagEnd::Image => {
                self.styles.pop();
                let (target, first) = self.links.pop().unwrap_or_default();
                let label: String = self.spans.iter().skip(first).map(|span| &*span.content).collect();
                if !target.is_empty() && label != target {
                    self.push(&format!(" ({target})"), self.format.theme.fg(Role::MdLinkUrl));
                }
            }
            TagEnd::TableCell | TagEnd::TableRow => self.flush(),
            TagEnd::Item => self.close(),
            TagEnd::List(_) => {
                self.lists.pop();
                self.blank_due |= self.lists.is_empty();
            }
            tag => {
                self.flush();
                match tag {
                    TagEnd::Heading(_) => _ = self.styles.pop(),
                    TagEnd::BlockQuote(_) => {
                        self.styles.pop();
                        self.close();
                    }
                    TagEnd::Table if let Some(table) = self.table.take() => {
                        self.emit(table.rows(self.width(), self.format.theme.fg(Role::MdHr)));
                    }
                    _ => {}
                }
                self.blank_due = !self.rows.is_empty();
            }
        }
    }

    fn start_code(&mut self, kind: &CodeBlockKind, first_line: Option<Range<usize>>) {
        self.flush();
        let language = match kind {
            CodeBlockKind::Fenced(info) => info.split([' ', ',', '{']).next().unwrap_or_default(),
            CodeBlockKind::Indented => "",
        };
        let listing = self.resumed.take().unwrap_or_else(|| {
            let label = Span::styled(language, self.format.theme.fg(Role::MdCodeBlockBorder));
            self.emit(Vec::from_iter((!language.is_empty()).then(|| Row::cut(label, self.width()))));
            Listing::new(language)
        });
        let opening = first_line.filter(|_| kind.is_fenced());
        let end = opening.as_ref().map_or(0, |line| line.end);
        self.code = Some(CodeBlock { listing, text: String::new(), opening, end });
    }

    fn end_code(&mut self, source: &str, complete: usize) {
        let Some(mut code) = self.code.take() else { return };
        let whole = if self.streaming { code.text.rfind('\n').map_or(0, |at| at + 1) } else { code.text.len() };
        let (lines, partial) = code.text.split_at(whole);
        self.list(lines, &mut code.listing);
        if let Some(opening) = code.opening.filter(|_| code.end >= complete && !lines.is_empty()) {
            let fence = Fence { opening: source[opening].into(), listing: code.listing };
            self.settled = Some(Stream { offset: complete, rows: self.rows.len(), fence: Some(fence) });
        }
        // A line is highlighted once, when it is whole. Backticks alone are the closing fence on its way.
        if !partial.trim_matches(['`', ' ']).is_empty() {
            self.list(partial, &mut Listing::new(""));
        }
        self.blank_due = !self.rows.is_empty();
    }

    fn list(&mut self, code: &str, listing: &mut Listing) {
        let indent = text::clean(self.format.code_indent).into_owned();
        let indent = if text::width(&indent) + NARROWEST > self.width() { String::new() } else { indent };
        let (style, width) = (self.format.theme.fg(Role::MdCodeBlock), self.width() - text::width(&indent));
        let mut rows: Vec<_> = code.lines().flat_map(|line| listing.push(line, style, width)).collect();
        let indent = Span::styled(indent, self.format.theme.fg(Role::MdCodeBlockBorder));
        rows.iter_mut().for_each(|row| row.decorate(indent.clone()));
        self.emit(rows);
    }

    fn width(&self) -> usize {
        let indent = |container: &Container| match container {
            Container::Quote => 2,
            Container::Item { width, .. } => *width,
        };
        self.format.width - self.containers.iter().map(indent).sum::<usize>()
    }

    fn open(&mut self, container: Container, indent: usize) {
        self.flush();
        self.separate();
        if self.unindented == 0 && self.width() >= indent + NARROWEST {
            return self.containers.push(container);
        }
        self.unindented += 1;
        if let Container::Item { marker: Some(marker), .. } = container {
            self.push(&marker, self.format.theme.fg(Role::MdListBullet));
        }
    }

    fn close(&mut self) {
        self.flush();
        if self.unindented > 0 {
            self.unindented -= 1;
            return;
        }
        if let Some(Container::Item { marker: Some(_), .. }) = self.containers.last() {
            self.emit(vec![Row::default()]);
        }
        self.containers.pop();
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or(self.format.base)
    }

    fn add_style(&mut self, style: Style) {
        self.styles.push(self.style().patch(style));
    }

    fn push(&mut self, text: &str, style: Style) {
        let style = self.style().patch(style);
        match self.spans.last_mut() {
            // The parser splits text at each bracket, which would cut an escape code in two.
            Some(last) if last.style == style => last.content.to_mut().push_str(text),
            _ => self.spans.push(Span::styled(text.to_owned(), style)),
        }
    }

    /// Ends the line that the spans so far make.
    fn flush(&mut self) {
        let line = Line::from(mem::take(&mut self.spans));
        match &mut self.table {
            _ if line.spans.is_empty() => {}
            Some(table) => table.push(line),
            None => self.emit(Row::wrap(line, self.width())),
        }
    }

    fn separate(&mut self) {
        if mem::take(&mut self.blank_due) {
            self.place(Row::default());
        }
    }

    fn emit(&mut self, rows: Vec<Row>) {
        for row in rows {
            self.separate();
            self.place(row);
        }
    }

    fn place(&mut self, mut row: Row) {
        let theme = self.format.theme;
        for container in self.containers.iter_mut().rev() {
            match container {
                Container::Quote => row.decorate(Span::styled("│ ", theme.fg(Role::MdQuoteBorder))),
                Container::Item { marker, width } => {
                    let marker = marker.take().unwrap_or_else(|| " ".repeat(*width));
                    row.prefix(Span::styled(marker, theme.fg(Role::MdListBullet)));
                }
            }
        }
        self.rows.push(row);
    }
}
