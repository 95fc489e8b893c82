//! The screens that are open. The newest has the keys.

use std::{
    sync::{Arc, Weak},
    time::Instant,
};

use crossterm::event::MouseEvent;
use parking_lot::Mutex;
use ratatui::layout::{Position, Rect};

use crate::tui::kit::{Layer, Placement};

#[derive(Default)]
pub struct Layers {
    open: Vec<(Weak<Mutex<dyn Layer>>, Instant)>,
    /// Where the newest one's page was last drawn.
    pub area: Rect,
}

#[derive(Clone)]
pub struct Open {
    pub layer: Arc<Mutex<dyn Layer>>,
    pub placement: Placement,
    pub since: Instant,
}

impl Layers {
    pub fn push(&mut self, layer: Weak<Mutex<dyn Layer>>) {
        self.open.retain(|(layer, _)| layer.strong_count() > 0);
        self.open.push((layer, Instant::now()));
    }

    /// Oldest first.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = Open> {
        self.open.iter().filter_map(|(layer, since)| {
            let layer = layer.upgrade()?;
            let placement = layer.lock().placement();
            Some(Open { layer, placement, since: *since })
        })
    }

    pub fn top(&self) -> Option<Open> {
        self.all().next_back()
    }
}

/// The event with its cell counted from the first of `area`, if it lies there.
pub fn within(mouse: MouseEvent, area: Rect) -> Option<MouseEvent> {
    let inside = area.contains(Position::new(mouse.column, mouse.row));
    inside.then(|| MouseEvent { column: mouse.column - area.x, row: mouse.row - area.y, ..mouse })
}
