//! The colours of the interface, by role.

mod color;
mod file;
#[cfg(test)]
pub mod tests;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use palette::{Mix, Srgb};
use ratatui::style::{Color, Modifier, Style};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strum::VariantArray;

use self::{
    color::{Depth, Paint},
    file::{File, Library, SYSTEM},
};
use crate::{
    chat::{Object, ThinkingLevel},
    config::{Config, Problem},
    ui::{self, Role},
};

/// The kind of background.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Appearance {
    Dark,
    Light,
}

impl Appearance {
    /// By `COLORFGBG`, which some terminals set to `foreground;background`.
    fn guess(config: &Config) -> Self {
        match config.env.get("COLORFGBG").and_then(|colors| colors.rsplit(';').next()?.parse().ok()) {
            Some(7 | 9..=15u8) => Self::Light,
            _ => Self::Dark,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Theme {
    name: String,
    path: Option<PathBuf>,
    appearance: Appearance,
    depth: Depth,
    paints: Vec<Paint>,
    /// The background that tints are mixed with.
    page: Srgb<u8>,
}

/// No colours at all.
impl Default for Theme {
    fn default() -> Self {
        let (paints, page) = (vec![Paint::Default; Role::VARIANTS.len()], Srgb::new(0, 0, 0));
        Self { name: String::new(), path: None, appearance: Appearance::Dark, depth: Depth::None, paints, page }
    }
}

/// The themes that can be chosen, and what is wrong with the files that cannot.
pub fn names(config: &Config) -> (Vec<String>, Vec<Problem>) {
    let mut library = Library::read(config);
    let check = |file: &File| {
        let error = library.settle(file.clone()).and_then(|file| Theme::new(file, config, None)).err()?;
        Some(Problem { path: file.path.clone()?, line: None, message: format!("{error:#}") })
    };
    let broken: Vec<_> = library.files.iter().filter_map(check).collect();
    library.files.retain(|file| broken.iter().all(|problem| Some(&problem.path) != file.path.as_ref()));
    (library.names(), [library.problems, broken].concat())
}

impl Theme {
    /// `name` may be a pair, `light/dark`, of which the terminal's appearance picks one.
    pub fn load(config: &Config, name: &str, terminal: Option<Appearance>) -> Result<Self> {
        let name = match (name.split_once('/'), terminal.unwrap_or_else(|| Appearance::guess(config))) {
            (Some((light, _)), Appearance::Light) => light.trim(),
            (Some((_, dark)), Appearance::Dark) => dark.trim(),
            (None, _) => name,
        };
        let file = match name {
            SYSTEM => File::bundled(SYSTEM).context("the system theme is not bundled")?,
            _ => Library::read(config).get(name)?,
        };
        let source = file.path.as_ref().map_or(name.into(), |path| config.dirs.shorten(path));
        Self::new(file, config, terminal).context(source)
    }

    /// The terminal's own colours.
    pub fn system(config: &Config) -> Self {
        Self::load(config, SYSTEM, None).expect("the bundled system theme is valid")
    }

    fn new(file: File, config: &Config, terminal: Option<Appearance>) -> Result<Self> {
        let (depth, mut paints) = (Depth::detect(config), file.paints()?);
        let by_text = match paints[Role::Text as usize] {
            Paint::Rgb(text) if text.green < 128 => Some(Appearance::Light),
            Paint::Rgb(_) => Some(Appearance::Dark),
            _ => terminal,
        };
        let appearance = file.appearance.or(by_text).unwrap_or_else(|| Appearance::guess(config));
        let page = match (file.page()?, appearance) {
            (Some(Paint::Rgb(page)), _) => page,
            (_, Appearance::Dark) => Srgb::new(24, 24, 24),
            (_, Appearance::Light) => Srgb::new(255, 255, 255),
        };
        if let Some(system) = (depth == Depth::None).then(|| File::bundled(SYSTEM)).flatten() {
            // Its faint roles still tell secondary text apart.
            paints = system.paints()?;
        }
        Ok(Self { name: file.name, path: file.path, appearance, depth, paints, page })
    }

    /// The file, unless the theme is bundled.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    pub fn has_color(&self) -> bool {
        self.depth != Depth::None
    }

    pub fn fg(&self, role: Role) -> Style {
        match self.paints[role as usize] {
            Paint::Faint => Style::new().dim(),
            paint => Style { fg: self.depth.color(paint), ..Style::new() },
        }
    }

    pub fn bg(&self, role: Role) -> Style {
        Style { bg: self.depth.color(self.paints[role as usize]), ..Style::new() }
    }

    /// The role's background, or reverse video where it has none.
    pub fn standout(&self, role: Role) -> Style {
        Some(self.bg(role)).filter(|style| style.bg.is_some()).unwrap_or(Style::new().reversed())
    }

    /// The chosen row of a list.
    pub fn selected(&self) -> Style {
        self.standout(Role::SelectedBg)
    }

    /// A background with a little of the role's colour, where the colour is known and the terminal can show it.
    pub fn tint(&self, role: Role, strength: f32) -> Option<Style> {
        let (Depth::True, Paint::Rgb(rgb)) = (self.depth, self.paints[role as usize]) else { return None };
        let mixed = self.page.into_format::<f32>().mix(rgb.into_format(), strength).into_format();
        Some(Style { bg: self.depth.color(Paint::Rgb(mixed)), ..Style::new() })
    }

    pub fn thinking(&self, level: ThinkingLevel) -> Style {
        self.fg(match level {
            ThinkingLevel::Off => Role::ThinkingOff,
            ThinkingLevel::Minimal => Role::ThinkingMinimal,
            ThinkingLevel::Low => Role::ThinkingLow,
            ThinkingLevel::Medium => Role::ThinkingMedium,
            ThinkingLevel::High => Role::ThinkingHigh,
            ThinkingLevel::Xhigh => Role::ThinkingXhigh,
            ThinkingLevel::Max => Role::ThinkingMax,
        })
    }

    /// The nearest colour that the terminal shows.
    pub fn color(&self, color: ui::Color) -> Color {
        let paint = match color {
            ui::Color::Role(role) => self.paints[role as usize],
            ui::Color::Rgb(red, green, blue) => Paint::Rgb(Srgb::new(red, green, blue)),
            ui::Color::Indexed(index) => Paint::Indexed(index),
        };
        self.depth.color(paint).unwrap_or_default()
    }

    pub fn span(&self, span: &ui::Span) -> Style {
        let mut style = match span.fg {
            Some(ui::Color::Role(role)) => self.fg(role),
            color => Style { fg: color.map(|color| self.color(color)), ..Style::new() },
        };
        style.bg = span.bg.map(|color| self.color(color)).filter(|color| *color != Color::Reset);
        let modifiers = [
            (span.bold, Modifier::BOLD),
            (span.dim, Modifier::DIM),
            (span.italic, Modifier::ITALIC),
            (span.underline, Modifier::UNDERLINED),
            (span.strike, Modifier::CROSSED_OUT),
            (span.reverse, Modifier::REVERSED),
        ];
        style.add_modifier(modifiers.into_iter().filter_map(|(on, modifier)| on.then_some(modifier)).collect())
    }

    /// The answer to [`ui::Request::Theme`].
    pub fn describe(&self) -> Value {
        let color = |paint: &Paint| match paint {
            Paint::Default | Paint::Faint => json!(""),
            Paint::Indexed(index) => json!(index),
            Paint::Rgb(rgb) => json!(format!("#{rgb:x}")),
        };
        let names = Role::VARIANTS.iter().map(|role| <&str>::from(role).to_owned());
        let colors: Object = names.zip(self.paints.iter().map(color)).collect();
        json!({ "name": self.name, "appearance": self.appearance, "colors": colors })
    }
}
