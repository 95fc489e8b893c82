//! Styled text, and the short forms in which scripts write it.

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::Value;
use strum::VariantNames;

use super::Role;
use crate::chat::did_you_mean;

/// Written as a role's name, `#rrggbb`, or a number of the terminal's palette.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
pub enum Color {
    Role(Role),
    Rgb(u8, u8, u8),
    Indexed(u8),
}

/// A run of text in one style. The text is untrusted: a front end neutralises control characters.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Span {
    pub text: String,
    pub fg: Option<Color>,
    pub bg: Option<Color>,
    pub bold: bool,
    pub dim: bool,
    pub italic: bool,
    pub underline: bool,
    pub strike: bool,
    pub reverse: bool,
    /// Repeats the text (or a space) over the width that the line leaves free.
    pub fill: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line(pub Vec<Span>);

impl Line {
    /// The text without its styles.
    pub fn plain(&self) -> String {
        self.0.iter().map(|span| if span.fill && span.text.is_empty() { " " } else { &span.text }).collect()
    }
}

impl From<&str> for Line {
    fn from(text: &str) -> Self {
        Self(vec![Span { text: text.into(), ..Span::default() }])
    }
}

/// Reads a list of lines, or one alone. A line is a string, a span, or a list of strings and spans.
pub fn lines_from(value: &Value) -> Result<Vec<Line>> {
    let span = |value: &Value| match value {
        Value::String(text) => Ok(Span { text: text.clone(), ..Span::default() }),
        Value::Number(number) => Ok(Span { text: number.to_string(), ..Span::default() }),
        other => Span::deserialize(other).context("a span is a string or { text, fg, bg, bold, ... }"),
    };
    let mut lines = Vec::new();
    for line in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
        match line {
            Value::String(text) => lines.extend(text.split('\n').map(Line::from)),
            Value::Array(spans) => lines.push(Line(spans.iter().map(span).collect::<Result<_>>()?)),
            one => lines.push(Line(vec![span(one)?])),
        }
    }
    Ok(lines)
}

impl TryFrom<Value> for Color {
    type Error = anyhow::Error;

    fn try_from(value: Value) -> Result<Self> {
        if let Some(index) = value.as_u64().and_then(|index| u8::try_from(index).ok()) {
            return Ok(Self::Indexed(index));
        }
        let Some(name) = value.as_str() else { bail!("a colour is a role, \"#rrggbb\" or 0 to 255, not {value}") };
        if name.starts_with('#') {
            let rgb: palette::Srgb<u8> = name.parse().with_context(|| format!("\"{name}\" is not a colour"))?;
            return Ok(Self::Rgb(rgb.red, rgb.green, rgb.blue));
        }
        let unknown = || format!("unknown colour \"{name}\"{}", did_you_mean(name, Role::VARIANTS.iter().copied()));
        name.parse().ok().map(Self::Role).with_context(unknown)
    }
}
