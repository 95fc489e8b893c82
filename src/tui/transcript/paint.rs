//! A frame: the rows in view, and what lies over them.

use std::{ops::Range, sync::Arc};

use ratatui::{
    buffer::{Buffer, Cell},
    layout::{Position, Rect},
    style::Style,
    text::Span,
};

use super::{
    Transcript,
    document::Spot,
    find::{Point, columns, find, whole_lines},
    links, scrollbar,
};
use crate::{
    config::Scrollbar,
    tui::{
        keys::{Action, Keymap},
        text::{self, Row},
        theme::Theme,
    },
    ui::Role,
};

/// The columns by which an image stands in, as text beside a gutter does.
const IMAGE_INDENT: u16 = 2;

impl Transcript {
    /// Gives the cursor of the search field.
    pub fn draw(&mut self, area: Rect, cells: &mut Buffer, theme: &Theme, keys: &Keymap) -> Option<Position> {
        let whole = area.intersection(cells.area);
        let bar = u16::from(self.search.is_some()).min(whole.height);
        (self.area, self.pill) = (Rect { height: whole.height - bar, ..whole }, Rect::ZERO);
        if whole.is_empty() {
            return None;
        }
        self.take_settings();
        let inner = self.inner();
        self.dress(inner.width.into(), theme, [Action::ExpandTools, Action::ToggleThinking].map(|it| keys.label(it)));
        self.advance();

        let mut y = inner.y;
        for spots in self.view.shown.clone().chunk_by(|a, b| a.block == b.block) {
            self.paint_block(spots, Rect { y, height: spots.len() as u16, ..inner }, cells, theme);
            y += spots.len() as u16;
        }
        self.colours.fetch();
        if let [top, .., bottom] = self.view.shown[..] {
            self.document.trim(top.block..=bottom.block);
            if self.has_scrollbar() {
                scrollbar::draw(&self.document, top, self.area, cells);
            }
            if !self.view.is_following() && self.search.is_none() {
                self.paint_pill(cells, theme, keys);
            }
        }
        let bar = Rect { y: self.area.bottom(), height: bar, ..inner };
        self.search.as_mut()?.draw(bar, cells, theme, keys)
    }

    /// The last rows of the conversation, as text with colour codes.
    pub fn tail(&mut self, width: usize, rows: usize, theme: &Theme) -> String {
        let pad = " ".repeat(self.pad().into());
        self.dress(width.saturating_sub(2 * pad.len()), theme, self.document.look.keys.clone());
        self.document.collect();
        let last = self.document.last_before(self.document.len());
        let spots = std::iter::successors(last, |spot| self.document.above(*spot));
        let mut spots: Vec<_> = spots.take_while(|spot| spot.block > 0).take(rows).collect();
        spots.retain(|spot| !self.document.is_in_picture(*spot));
        let lines =
            spots.into_iter().rev().skip_while(|spot| spot.row == 0).map(|spot| match self.document.row(spot) {
                Some(row) => {
                    format!("{pad}{}\n", text::ansi(self.colours.line(row, theme).as_ref().unwrap_or(&row.line)))
                }
                None => "\n".into(),
            });
        lines.collect()
    }

    pub(super) fn pad(&self) -> u16 {
        self.document.look.config.settings.output_pad.min(self.area.width / 10)
    }

    pub(super) fn has_scrollbar(&self) -> bool {
        match self.document.look.config.settings.fullscreen_scrollbar {
            Scrollbar::Auto => !self.view.is_following(),
            Scrollbar::Always => true,
            Scrollbar::Hidden => false,
        }
    }

    /// Where the text goes. The scrollbar has its column also while it is away, so that nothing wraps anew.
    fn inner(&self) -> Rect {
        let has_bar = self.document.look.config.settings.fullscreen_scrollbar != Scrollbar::Hidden;
        let (left, right) = (self.pad(), self.pad().max(has_bar.into()));
        Rect { x: self.area.x + left, width: self.area.width.saturating_sub(left + right), ..self.area }
    }

    fn take_settings(&mut self) {
        let (new, old) = (self.agent.config(), &self.document.look.config);
        if self.document.renderers.refresh() || !Arc::ptr_eq(&new, old) {
            self.restyle(|look| {
                if new.settings.hide_thinking_block != look.config.settings.hide_thinking_block {
                    look.shows_thinking = !new.settings.hide_thinking_block;
                }
                look.config = new;
            });
        }
    }

    fn dress(&mut self, width: usize, theme: &Theme, keys: [String; 2]) {
        let (look, width) = (&self.document.look, width.max(1));
        if (look.width, &look.theme, &look.keys) != (width, theme, &keys) {
            self.restyle(|look| (look.width, look.theme, look.keys) = (width, theme.clone(), keys));
        }
    }

    /// Does what waited for a frame, and finds its rows.
    fn advance(&mut self) {
        self.view.height = self.area.height.into();
        self.document.collect();
        if let Some(search) = &mut self.search {
            search.work(&mut self.document, &mut self.view);
            if search.is_busy() {
                self.ui.redraw();
            }
        }
        self.selection.take_if(|selection| selection.epoch != self.document.epoch());
        let pull = self.edge_pull();
        if let Some((rows, _)) = pull {
            self.view.scroll(rows, &mut self.document);
        }
        self.view.fill(&mut self.document);
        if let Some((_, at)) = pull {
            self.select_to(at);
        }
    }

    fn paint_block(&mut self, spots: &[Spot], area: Rect, cells: &mut Buffer, theme: &Theme) {
        let (block, config) = (spots[0].block, self.document.look.config.clone());
        let layout = self.document.layout(block);
        let placed = spots.iter().zip(area.rows());
        let placed: Vec<_> =
            placed.filter_map(|(spot, area)| Some((*spot, layout.rows.get(spot.row.checked_sub(1)?)?, area))).collect();
        let (Some(first), Some(last)) = (placed.first(), placed.last()) else { return };
        let near = whole_lines(&layout.rows, first.0.row - 1..last.0.row);

        for (spot, row, area) in &placed {
            if let Some(background) = row.line.style.bg {
                // A panel takes the padding too, in the colour that its gutter has.
                let edge = row.line.spans.first().and_then(|span| span.style.bg).unwrap_or(background);
                cells.set_style(Rect { x: self.area.x, width: self.area.width, ..*area }, Style::new().bg(edge));
            }
            text::draw(self.colours.line(row, theme).as_ref().unwrap_or(&row.line), *area, cells);
            for picture in &layout.pictures {
                if let Some(index) = picture.row_at(*spot) {
                    let area = Rect { x: area.x + IMAGE_INDENT, ..*area }.intersection(*area);
                    self.images.draw(picture, index, area, &config, cells);
                }
            }
        }
        if let Some((search, pattern)) = self.search.as_ref().and_then(|it| Some((it, it.pattern.as_ref()?))) {
            let found = theme.standout(Role::SearchMatchBg).patch(theme.fg(Role::SearchMatchText)).not_dim();
            // The chosen match is a block of colour, and the others are underlined.
            let other = theme.fg(Role::Warning).bold().underlined().not_dim();
            for (stretch, _) in find(pattern, block, &layout.rows, near.clone()) {
                let style = if search.current() == Some(&stretch) { found } else { other };
                each_cell(&stretch, &placed, cells, |cell| _ = cell.set_style(style));
            }
        }
        // Reverse video shows on every panel and tint, which no one colour does.
        if let Some(stretch) = self.selection.as_ref().and_then(|selection| selection.stretch.as_ref()) {
            each_cell(stretch, &placed, cells, |cell| _ = cell.set_style(Style::new().reversed()));
        }
        let has_address = |row: &Row| row.line.iter().any(|span| span.content.contains("://"));
        if layout.rows[near.clone()].iter().any(has_address) && links::are_shown(&config) {
            for (stretch, address) in find(&links::ADDRESS, block, &layout.rows, near) {
                each_cell(&stretch, &placed, cells, |cell| links::attach(cell, &address));
            }
        }
    }

    /// Says that the view has left the end, and takes a click to go back.
    fn paint_pill(&mut self, cells: &mut Buffer, theme: &Theme, keys: &Keymap) {
        let label = format!(" ↓ latest {} ", keys.label(Action::Bottom));
        let (inner, width) = (self.inner(), text::width(&label) as u16);
        if inner.width >= 2 * width {
            self.pill = Rect::new(inner.right() - width, inner.bottom() - 1, width, 1);
            // One cell more, which may hold the first half of a wide character.
            Rect { x: self.pill.x - 1, width: width + 1, ..self.pill }.positions().for_each(|at| cells[at].reset());
            let style: Style = theme.fg(Role::Accent).patch(theme.selected());
            text::draw(&Span::styled(label, style).into(), self.pill, cells);
        }
    }
}

fn each_cell(stretch: &Range<Point>, rows: &[(Spot, &Row, Rect)], cells: &mut Buffer, change: impl Fn(&mut Cell)) {
    for (spot, row, area) in rows {
        for column in columns(stretch, *spot, row).take_while(|column| *column < area.width.into()) {
            change(&mut cells[(area.x + column as u16, area.y)]);
        }
    }
}
