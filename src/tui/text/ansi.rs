//! Styled lines as plain output, for what stays in the terminal after the screen is gone.

use ratatui::{backend::IntoCrossterm, style::Style, text::Line};

use super::clean;

pub fn ansi(line: &Line) -> String {
    let spans = line.iter().map(|span| match line.style.patch(span.style) {
        style if style == Style::new() => clean(&span.content).into_owned(),
        style => style.into_crossterm().apply(clean(&span.content)).to_string(),
    });
    spans.collect()
}
