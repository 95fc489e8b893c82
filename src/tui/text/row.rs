//! Rows: wrapped text that remembers enough to be copied, searched and coloured later.

use std::{
    fmt,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use ratatui::{
    style::Style,
    text::{Line, Span},
};

use super::{clean, pieces, truncate, width};

/// Colouring a line needs all the lines before it, so the far end of a huge listing stays plain.
const MOST_COLOURED_LINES: usize = 10_000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub line: Line<'static>,
    /// How many spans at the start are decoration, which is neither copied nor searched.
    lead: usize,
    /// When the row continues the one above: the spaces that the break took.
    pub joint: Option<usize>,
    /// When the row shows code: its line, and the byte of that line at which the row starts.
    pub code: Option<(Arc<Code>, usize)>,
}

impl Row {
    /// One row, cut to fit.
    pub fn cut<'a>(line: impl Into<Line<'a>>, width: usize) -> Self {
        Self { line: truncate(line.into(), width), ..Self::default() }
    }

    /// As many rows as the line needs.
    pub fn wrap<'a>(line: impl Into<Line<'a>>, width: usize) -> Vec<Self> {
        Self::wrap_code(line.into(), width, None)
    }

    /// The rows of text with any number of lines.
    pub fn lines(text: &str, style: Style, width: usize) -> Vec<Self> {
        text.lines().flat_map(|line| Self::wrap(Span::styled(line, style), width)).collect()
    }

    fn wrap_code(line: Line, width: usize, code: Option<Arc<Code>>) -> Vec<Self> {
        let mut end = None;
        let rows = pieces(line, width).into_iter().map(|piece| Self {
            line: piece.line,
            lead: 0,
            joint: end.replace(piece.range.end).map(|end| piece.range.start - end),
            code: code.clone().map(|code| (code, piece.range.start)),
        });
        rows.collect()
    }

    /// Puts decoration before the row.
    pub fn decorate(&mut self, span: Span<'static>) {
        self.line.spans.insert(0, span);
        self.lead += 1;
    }

    /// Puts text before the row. It counts as decoration where it would interrupt what is copied.
    pub fn prefix(&mut self, span: Span<'static>) {
        self.line.spans.insert(0, span);
        self.lead += usize::from(self.lead > 0 || self.joint.is_some());
    }

    /// The decoration, and the text.
    pub fn split(&self) -> (&[Span<'static>], &[Span<'static>]) {
        self.line.spans.split_at(self.lead)
    }

    /// The column at which the text starts.
    pub fn indent(&self) -> usize {
        self.split().0.iter().map(|span| width(&span.content)).sum()
    }

    /// What stands between the text of the row above and this one's.
    pub fn separator(&self) -> String {
        self.joint.map_or("\n".into(), |spaces| " ".repeat(spaces))
    }

    pub fn text(&self) -> String {
        self.split().1.iter().map(|span| &*span.content).collect()
    }
}

/// A line of code that can be highlighted.
pub struct Code {
    /// A hash of the language and the listing up to here, so it survives any new layout.
    pub key: u64,
    /// The line before.
    pub after: Option<Arc<Code>>,
    pub language: Arc<str>,
    pub text: String,
}

// None of these may recurse, as the lines before can be thousands.
impl PartialEq for Code {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:x}", self.key)
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        while let Some(mut before) = self.after.take().and_then(Arc::into_inner) {
            self.after = before.after.take();
        }
    }
}

/// Lays out code a line at a time. A clone resumes from the same place.
#[derive(Clone)]
pub struct Listing {
    language: Arc<str>,
    last: Option<Arc<Code>>,
    length: usize,
}

impl Listing {
    /// `language` is as for [`crate::ui::highlight::Highlighter::new`].
    pub fn new(language: &str) -> Self {
        Self { language: language.into(), last: None, length: 0 }
    }

    /// The rows of the next line, which have `style` until they are highlighted.
    pub fn push(&mut self, line: &str, style: Style, width: usize) -> Vec<Row> {
        self.push_spans(vec![Span::styled(clean(line), style)], width)
    }

    /// The same, for a line that is clean and has styles of its own.
    pub fn push_spans(&mut self, spans: Vec<Span>, width: usize) -> Vec<Row> {
        self.skip(&spans.iter().map(|span| &*span.content).collect::<String>());
        Row::wrap_code(spans.into(), width, self.last.clone())
    }

    /// Takes note of a clean line that is not shown.
    pub fn skip(&mut self, text: &str) {
        self.length += 1;
        let after = self.last.take();
        if !self.language.is_empty() && self.length <= MOST_COLOURED_LINES {
            let mut hasher = DefaultHasher::new();
            (&self.language, after.as_ref().map(|code| code.key), text).hash(&mut hasher);
            let (key, language) = (hasher.finish(), self.language.clone());
            self.last = Some(Arc::new(Code { key, after, language, text: text.into() }));
        }
    }
}
