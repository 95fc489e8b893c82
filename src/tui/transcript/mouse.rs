//! The wheel, the scrollbar, clicks that fold, and drags that select.

use std::time::{Duration, Instant};

use crossterm::event::{KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::{Transcript, document::Spot, find::Point, scrollbar, select::Selection};

const DOUBLE_CLICK: Duration = Duration::from_millis(400);

#[derive(Default)]
pub struct Mouse {
    drag: Option<Drag>,
    /// The last click: when, where, and its place in a double or triple one.
    click: Option<(Instant, Position, u8)>,
    turned: Option<Instant>,
}

#[derive(Clone, Copy)]
enum Drag {
    Text(Position),
    Scrollbar,
}

impl Transcript {
    pub(super) fn mouse(&mut self, event: MouseEvent) -> Option<String> {
        let at = Position::new(event.column, event.row);
        match (event.kind, self.mouse.drag) {
            (MouseEventKind::ScrollUp, _) => self.turn(-1, event.modifiers),
            (MouseEventKind::ScrollDown, _) => self.turn(1, event.modifiers),
            (MouseEventKind::Down(MouseButton::Left), _) if self.area.contains(at) => self.click(at),
            (MouseEventKind::Drag(MouseButton::Left), Some(Drag::Scrollbar)) => self.drag_scrollbar(at),
            (MouseEventKind::Drag(MouseButton::Left), Some(Drag::Text(_))) => {
                self.mouse.drag = Some(Drag::Text(at));
                self.select_to(at);
            }
            (MouseEventKind::Up(MouseButton::Left), Some(drag)) => return self.release(drag, at),
            _ => {}
        }
        None
    }

    /// The rows by which a selection that is held at the top edge, or past the bottom one, moves the view.
    pub(super) fn edge_pull(&self) -> Option<(isize, Position)> {
        let Some(Drag::Text(at)) = self.mouse.drag else { return None };
        let began = self.mouse.click?.1;
        let rows = match at.y {
            y if y <= self.area.y && began.y > y => -1,
            y if y >= self.area.bottom() => (y - self.area.bottom()) as isize + 1,
            _ => return None,
        };
        Some((rows, at))
    }

    pub(super) fn select_to(&mut self, at: Position) {
        if let (Some(point), Some(selection)) = (self.point(at), &mut self.selection) {
            selection.extend(point, &mut self.document);
        }
    }

    fn turn(&mut self, direction: isize, modifiers: KeyModifiers) {
        let config = &self.document.look.config;
        let pause = self.mouse.turned.replace(Instant::now()).map_or(u128::MAX, |last| last.elapsed().as_millis());
        let rows = match (config.settings.fullscreen_wheel_scroll_lines.get(), pause) {
            (Some(rows), _) => rows.clamp(1, 100) as isize,
            // Its terminals speed the wheel up themselves.
            _ if cfg!(target_os = "macos") && config.env.get("SSH_CONNECTION").is_none() => 1,
            // So close together, events are a touchpad's, or several for one notch.
            (None, ..5) => 1,
            (None, ..40) => 6,
            (None, _) => 3,
        };
        let rows = if modifiers.contains(KeyModifiers::ALT) { rows * 5 } else { rows };
        self.view.scroll(direction * rows, &mut self.document);
    }

    fn click(&mut self, at: Position) {
        self.selection = None;
        if self.pill.contains(at) {
            return self.follow();
        }
        if self.has_scrollbar() && at.x + 1 == self.area.right() {
            self.mouse.drag = Some(Drag::Scrollbar);
            return self.drag_scrollbar(at);
        }
        let before = self.mouse.click.filter(|(when, place, _)| *place == at && when.elapsed() < DOUBLE_CLICK);
        let clicks = before.map_or(1, |(.., clicks)| clicks % 3 + 1);
        (self.mouse.click, self.mouse.drag) = (Some((Instant::now(), at, clicks)), Some(Drag::Text(at)));
        self.selection = self.point(at).map(|point| Selection::new(point, clicks, &mut self.document));
    }

    fn release(&mut self, drag: Drag, at: Position) -> Option<String> {
        self.mouse.drag = None;
        let selection = self.selection.as_ref().filter(|_| matches!(drag, Drag::Text(_)))?;
        if selection.stretch.is_none() {
            self.selection = None;
            self.fold_at(at);
            return None;
        }
        let copies = self.document.look.config.settings.fullscreen_copy_on_select;
        copies.then(|| selection.text(&mut self.document)).flatten()
    }

    /// A click on a block's mark, or on its hint at hidden lines, folds or unfolds it.
    fn fold_at(&mut self, at: Position) {
        let Some(Point { spot, column }) = self.point(at) else { return };
        let Some(row) = self.document.row(spot) else { return };
        if row.indent() > 0 && (column < 2 || row.text().starts_with("… ")) {
            let top = self.view.top(&mut self.document).map(|top| top.min(Spot { row: 1, ..spot }));
            self.document.flip(spot.block);
            self.view.go(top, &self.document);
            self.mouse.click = None;
        }
    }

    fn drag_scrollbar(&mut self, at: Position) {
        let top = scrollbar::spot_at(&self.document, at.y.saturating_sub(self.area.y).into(), self.view.height);
        self.view.go(top, &self.document);
    }

    /// The nearest cell of the text in view.
    fn point(&self, at: Position) -> Option<Point> {
        let column = at.x.saturating_sub(self.area.x + self.pad()).into();
        match self.view.shown.get(usize::from(at.y.saturating_sub(self.area.y))) {
            Some(spot) => Some(Point { spot: *spot, column }),
            None => self.view.shown.last().map(|spot| Point { spot: *spot, column: self.area.width.into() }),
        }
    }
}
