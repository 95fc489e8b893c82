//! A script's own surface: input goes to the script, and its newest frame is drawn.

use crossterm::event::MouseEventKind;
use ratatui::{
    style::Style,
    text::{Line, Span},
};

use crate::{
    tui::{
        kit::{Page, Placement, Press, Screen, Ui},
        terminal::Input,
        theme::Theme,
    },
    ui::{Color, Overlay, OverlayInput, Pixels},
};

struct Surface {
    overlay: Overlay,
    /// The size that the script was last told.
    size: Option<(u16, u16)>,
}

/// Shows the overlay until the script ends it, or the user does with Ctrl+C.
pub async fn show(ui: Ui, overlay: Overlay) {
    let mut frames = overlay.frames.clone();
    let mut shown = ui.open(Surface { overlay, size: None });
    loop {
        tokio::select! {
            () = shown.outcome() => break,
            changed = frames.changed() => match changed {
                Ok(()) => shown.with(|_| {}),
                Err(_) => break,
            },
        }
    }
}

impl Surface {
    fn send(&self, input: OverlayInput) {
        if self.size.is_some() {
            _ = self.overlay.input.send(input);
        }
    }
}

impl Screen for Surface {
    type Outcome = ();

    fn press(&mut self, press: &Press) -> Option<()> {
        match press.input {
            Input::Key(stroke) if stroke.is_ctrl_c() => return Some(()),
            Input::Key(stroke) => {
                self.send(OverlayInput::Key { key: stroke.chord.to_string(), text: stroke.char.map(Into::into) });
            }
            Input::Paste(text) => self.send(OverlayInput::Key { key: "paste".into(), text: Some(text.clone()) }),
            Input::Mouse(mouse) => {
                let action = match mouse.kind {
                    MouseEventKind::Down(_) => "down",
                    MouseEventKind::Up(_) => "up",
                    MouseEventKind::Drag(_) => "drag",
                    MouseEventKind::ScrollUp => "scrollUp",
                    MouseEventKind::ScrollDown => "scrollDown",
                    _ => return None,
                };
                self.send(OverlayInput::Mouse { action, x: mouse.column + 1, y: mouse.row + 1 });
            }
            Input::Background { .. } => {}
        }
        None
    }

    fn draw(&mut self, page: &mut Page) {
        let (width, height) = (page.width as u16, page.height as u16);
        if self.size.replace((width, height)) != Some((width, height)) {
            self.send(OverlayInput::Resize { width, height });
        }
        page.title = self.overlay.title.clone().unwrap_or_default();
        let frame = self.overlay.frames.borrow();
        if let Some(Pixels { width, data }) = frame.pixels.as_ref().filter(|pixels| pixels.width > 0) {
            for pair in data.chunks(width * 2).take(page.height) {
                let (upper, lower) = pair.split_at(pair.len().min(*width));
                let columns = upper.iter().enumerate().take(page.width);
                page.push(columns.map(|(x, pixel)| cell(*pixel, lower.get(x).copied(), page.theme)).collect::<Line>());
            }
        }
        page.styled(&frame.lines);
    }

    fn placement(&self) -> Placement {
        Placement::Floating { width: self.overlay.width, height: self.overlay.height }
    }
}

/// Two pixels, one above the other. Without colours, the bright ones are drawn.
fn cell(upper: u32, lower: Option<u32>, theme: &Theme) -> Span<'static> {
    if !theme.has_color() {
        let lit = |pixel: u32| usize::from(pixel.to_be_bytes()[1..].iter().any(|channel| *channel >= 0x80));
        return [" ", "▀", "▄", "█"][lit(upper) + 2 * lower.map_or(0, lit)].into();
    }
    let color = |pixel: u32| {
        let [_, red, green, blue] = pixel.to_be_bytes();
        theme.color(Color::Rgb(red, green, blue))
    };
    Span::styled("▀", Style { fg: Some(color(upper)), bg: lower.map(color), ..Style::new() })
}
