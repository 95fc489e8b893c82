//! Tables that fit the width: wide columns wrap, and when there is no room for columns each row becomes a record.

use pulldown_cmark::Alignment;
use ratatui::{
    style::Style,
    text::{Line, Span},
};

use crate::tui::text::{self, Row};

const DIVIDER: &str = " │ ";
/// A column that has to wrap is unreadable below this.
const NARROWEST: usize = 6;

/// The lines of one cell.
type Cell = Vec<Line<'static>>;

pub struct Table {
    alignments: Vec<Alignment>,
    /// Row by row, from the header on. The parser pads short rows.
    cells: Vec<Cell>,
}

impl Table {
    pub fn new(alignments: Vec<Alignment>) -> Self {
        Self { alignments, cells: Vec::new() }
    }

    pub fn start_cell(&mut self) {
        self.cells.push(Vec::new());
    }

    pub fn push(&mut self, line: Line<'static>) {
        if let Some(cell) = self.cells.last_mut() {
            cell.extend(text::wrap(line, usize::MAX));
        }
    }

    pub fn rows(&self, width: usize, border: Style) -> Vec<Row> {
        let Some(widths) = self.column_widths(width) else { return self.records(width) };
        let wrap =
            |(cell, width): (&Cell, &usize)| cell.iter().flat_map(|line| text::wrap(line.clone(), *width)).collect();
        let records: Vec<Vec<Cell>> =
            self.cells.chunks(widths.len()).map(|cells| cells.iter().zip(&widths).map(wrap).collect()).collect();
        let wraps = records.iter().skip(1).flatten().any(|cell| cell.len() > 1);
        let rule = widths.iter().map(|width| "─".repeat(*width)).collect::<Vec<_>>().join("─┼─");
        let mut rows = Vec::new();
        for (index, cells) in records.iter().enumerate() {
            if index == 1 || (index > 1 && wraps) {
                rows.push(Row::cut(Span::styled(&rule, border), width));
            }
            let height = cells.iter().map(Vec::len).max().unwrap_or(0).max(1);
            rows.extend((0..height).map(|at| Row::cut(self.line(cells, at, &widths, border), width)));
        }
        rows
    }

    fn line(&self, cells: &[Cell], at: usize, widths: &[usize], border: Style) -> Line<'static> {
        let mut spans = Vec::new();
        for (column, cell) in cells.iter().enumerate() {
            let line = cell.get(at).cloned().unwrap_or_default();
            let free = widths[column].saturating_sub(text::line_width(&line));
            let before = match self.alignments[column] {
                Alignment::Right => free,
                Alignment::Center => free / 2,
                Alignment::Left | Alignment::None => 0,
            };
            spans.push(" ".repeat(before).into());
            spans.extend(line.spans);
            if column + 1 < cells.len() {
                spans.extend([" ".repeat(free - before).into(), Span::styled(DIVIDER, border)]);
            }
        }
        spans.into()
    }

    /// Narrow columns keep their width, and the others share the rest equally.
    fn column_widths(&self, width: usize) -> Option<Vec<usize>> {
        let count = self.alignments.len();
        let mut room = width.checked_sub(text::width(DIVIDER) * count.checked_sub(1)?)?;
        let column = |at| self.cells.iter().skip(at).step_by(count).flatten().map(text::line_width).max().unwrap_or(1);
        let mut widths: Vec<usize> = (0..count).map(column).collect();
        let mut by_need: Vec<_> = widths.iter_mut().collect();
        by_need.sort();
        for (done, width) in by_need.into_iter().enumerate() {
            let share = room / (count - done);
            if share < NARROWEST.min(*width) {
                return None;
            }
            *width = share.min(*width);
            room -= *width;
        }
        Some(widths)
    }

    fn records(&self, width: usize) -> Vec<Row> {
        let mut records = self.cells.chunks(self.alignments.len().max(1));
        let header = records.next().unwrap_or_default();
        let words =
            |cell: &Cell| cell.iter().flat_map(|line| line.iter().cloned().chain([" ".into()])).collect::<Vec<_>>();
        let mut rows = Vec::new();
        for cells in records {
            rows.extend((!rows.is_empty()).then(Row::default));
            rows.extend(
                header.iter().zip(cells).flat_map(|(name, cell)| Row::wrap([words(name), words(cell)].concat(), width)),
            );
        }
        rows
    }
}
