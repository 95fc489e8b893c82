//! The rows of a patch. Where the theme's colours are known, changed lines are tinted and keep their syntax colours;
//! elsewhere they are red and green, with the changed words in reverse video.

use std::time::Duration;

use ratatui::{
    style::{Color, Style},
    text::Span,
};
use serde_json::Value;
use similar::TextDiff;

use super::{Pen, fold::count};
use crate::{
    tui::text::{self, Listing, Row},
    ui::{
        Role,
        diff::{self, Kind},
    },
};

const FOLDED_LINES: usize = 40;
/// Of one line, while folded.
const FOLDED_ROWS: usize = 8;
const LINE_TINT: f32 = 0.13;
const WORD_TINT: f32 = 0.33;

/// Cleaned first, because the changed words are ranges of the text that is drawn.
pub fn parse(patch: &str) -> Vec<diff::Line> {
    let lines = patch.lines().map(|line| line.split_at_checked(1).unwrap_or((" ", "")));
    diff::parse(&lines.map(|(sign, rest)| format!("{sign}{}\n", text::clean(rest))).collect::<String>())
}

/// What the edits of a call would change, for as long as there is no patch: while the user is asked about it, say.
pub fn proposed(edits: &Value) -> Vec<diff::Line> {
    let hunk = |edit: &Value| {
        let [old, new] = ["oldText", "newText"].map(|key| {
            edit[key].as_str().unwrap_or_default().lines().flat_map(|line| [line, "\n"]).collect::<String>()
        });
        let diff = TextDiff::configure().timeout(Duration::from_millis(20)).diff_lines(&old, &new);
        diff.unified_diff().to_string()
    };
    let mut lines = parse(&edits.as_array().into_iter().flatten().map(hunk).collect::<String>());
    lines.iter_mut().for_each(|line| line.number = None);
    lines
}

impl Pen<'_> {
    /// With the gutter.
    pub(super) fn diff(&self, lines: &[diff::Line], path: &str, panel: Role) -> Vec<Row> {
        let shown = if self.open || lines.len() <= FOLDED_LINES + 1 { lines } else { &lines[..FOLDED_LINES] };
        let digits = shown.iter().filter_map(|line| line.number).max().map_or(0, |last| last.to_string().len());
        let width = self.inner().saturating_sub(digits + 3).max(1);
        let is_tinted = self.theme.tint(Role::ToolDiffAdded, LINE_TINT).is_some();
        // Each side is code of its own, and so is each hunk.
        let fresh = Listing::new(if is_tinted { path } else { "" });
        let (mut old, mut new, mut rows) = (fresh.clone(), fresh.clone(), Vec::new());
        for line in shown {
            let (sign, role, listing) = match line.kind {
                Kind::Gap => {
                    (old, new) = (fresh.clone(), fresh.clone());
                    rows.push(Row::cut(self.span(format!("{:>digits$}", "⋮"), Role::Dim), self.inner()));
                    continue;
                }
                Kind::Removed => ('-', Role::ToolDiffRemoved, &mut old),
                Kind::Added => ('+', Role::ToolDiffAdded, &mut new),
                Kind::Context => {
                    old.skip(&line.text);
                    (' ', Role::ToolDiffContext, &mut new)
                }
            };
            let tint = |strength| self.theme.tint(role, strength).filter(|_| line.kind != Kind::Context);
            let base = self.theme.fg(if tint(LINE_TINT).is_some() { Role::MdCodeBlock } else { role });
            let word = tint(WORD_TINT).unwrap_or(Style::new().reversed());
            let whole = [Span::styled(&line.text, base)];
            let spans = text::restyle(&whole, line.changed.iter().map(|range| (range.clone(), word)));
            let mut label = format!("{} {sign} ", line.number.map(|number| number.to_string()).unwrap_or_default());
            for mut row in self.fold_rows(listing.push_spans(spans, width), FOLDED_ROWS) {
                let label = format!("{:>1$}", std::mem::take(&mut label), digits + 3);
                row.decorate(self.span(label, if line.kind == Kind::Context { Role::Dim } else { role }));
                row.line.style = tint(LINE_TINT).unwrap_or_default();
                rows.push(row);
            }
        }
        let hidden = lines.len() - shown.len();
        rows.extend((hidden > 0).then(|| self.hint(&count(hidden, "more line"), true)));
        let mut rows = self.ruled(rows);
        let untinted = self.theme.bg(panel).bg.unwrap_or(Color::Reset);
        rows.iter_mut().for_each(|row| row.line.spans[0].style.bg = Some(untinted));
        rows
    }
}
