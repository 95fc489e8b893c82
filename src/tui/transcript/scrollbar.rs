//! The scrollbar. Blocks that have not been seen count with a guessed height, so it is exact only once all have.

use ratatui::{buffer::Buffer, layout::Rect};

use super::document::{Document, Spot};
use crate::ui::Role;

/// Draws it on the last column of `area`, unless everything is in view.
pub fn draw(document: &Document, top: Spot, area: Rect, cells: &mut Buffer) {
    let (height, total) = (usize::from(area.height), document.heights().sum::<usize>().saturating_sub(1));
    if total <= height {
        return;
    }
    let above = (document.heights().take(top.block).sum::<usize>() + top.row).saturating_sub(1).min(total - height);
    let size = (height * height / total).max(1);
    let start = (height - size) * above / (total - height);
    for (index, y) in (area.top()..area.bottom()).enumerate() {
        let is_thumb = (start..start + size).contains(&index);
        let (symbol, role) = if is_thumb { ("┃", Role::ScrollbarThumb) } else { ("│", Role::ScrollbarTrack) };
        cells[(area.right() - 1, y)].set_symbol(symbol).set_style(document.look.theme.fg(role));
    }
}

/// The first row in view when the thumb is at a row of the track; `None` at its end.
pub fn spot_at(document: &Document, row: usize, height: usize) -> Option<Spot> {
    let last = height.checked_sub(1).filter(|last| row < *last)?;
    let mut row = document.heights().sum::<usize>().saturating_sub(height) * row / last;
    let block = document.heights().position(|height| row.checked_sub(height).map(|rest| row = rest).is_none())?;
    Some(Spot { block, row })
}
