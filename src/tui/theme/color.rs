//! Colours as theme files write them, and as a terminal can show them.

use anyhow::{Context, Result, ensure};
use palette::{
    Clamp, IsWithinBounds, Okhsl, Oklch, Srgb,
    convert::{FromColorUnclamped, IntoColorUnclamped},
};
use ratatui::style::Color;

use crate::config::Config;

/// What a theme gives to a role.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Paint {
    Default,
    /// The default colour at reduced intensity.
    Faint,
    Indexed(u8),
    Rgb(Srgb<u8>),
}

impl Paint {
    /// `None` when `text` has none of the forms of a colour, and so names a variable.
    pub fn parse(text: &str) -> Option<Result<Self>> {
        let lower = text.to_ascii_lowercase();
        let rgb = match lower.split_once('(') {
            _ if text.is_empty() => return Some(Ok(Self::Default)),
            _ if text == "faint" => return Some(Ok(Self::Faint)),
            _ if text.starts_with('#') => text.parse().context("write #rgb or #rrggbb"),
            Some(("oklch", rest)) => oklch(rest).context("write oklch(62% 0.1 200)"),
            Some(("okhsl", rest)) => okhsl(rest).context("write okhsl(250 60% 55%)"),
            _ => return None,
        };
        Some(rgb.map(Self::Rgb).with_context(|| format!("\"{text}\" is not a colour")))
    }
}

/// The three numbers before a closing parenthesis; a percentage becomes a fraction.
fn numbers(text: &str) -> Result<[f64; 3]> {
    let number = |word: &str| match word.strip_suffix('%') {
        Some(percent) => percent.parse().map(|percent: f64| percent / 100.0),
        None => word.trim_end_matches("deg").parse(),
    };
    let words = text.strip_suffix(')').context("the parenthesis is not closed")?.split_whitespace();
    let numbers = words.map(number).collect::<Result<Vec<f64>, _>>()?;
    ensure!(numbers.iter().all(|number| number.is_finite()), "a number is not finite");
    numbers.try_into().ok().context("it takes three numbers")
}

/// A colour beyond sRGB keeps its lightness and hue, and loses chroma.
fn oklch(text: &str) -> Result<Srgb<u8>> {
    let [lightness, chroma, hue] = numbers(text)?;
    ensure!((0.0..=1.0).contains(&lightness) && chroma >= 0.0, "a number is out of range");
    let with = |chroma| Srgb::<f64>::from_color_unclamped(Oklch::new(lightness, chroma, hue));
    let (mut fits, mut too_much) = (0.0, chroma);
    for _ in 0..24 {
        let middle = f64::midpoint(fits, too_much);
        *(if with(middle).is_within_bounds() { &mut fits } else { &mut too_much }) = middle;
    }
    Ok(with(fits).clamp().into_format())
}

fn okhsl(text: &str) -> Result<Srgb<u8>> {
    let [hue, saturation, lightness] = numbers(text)?;
    ensure!([saturation, lightness].iter().all(|part| (0.0..=1.0).contains(part)), "a number is out of range");
    let rgb: Srgb<f64> = Okhsl::new(hue, saturation, lightness).into_color_unclamped();
    Ok(rgb.clamp().into_format())
}

/// How many colours the terminal shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    None,
    Palette,
    True,
}

impl Depth {
    pub fn detect(config: &Config) -> Self {
        let var = |name| config.env.get(name).unwrap_or_default();
        if !var("NO_COLOR").is_empty() {
            return Self::None;
        }
        let forced = config.settings.terminal.true_color.get().or(match var("PI_TRUE_COLOR") {
            "1" => Some(true),
            "0" => Some(false),
            _ => None,
        });
        // SSH forwards TERM and drops COLORTERM.
        let known =
            ["kitty", "ghostty", "alacritty", "wezterm", "foot", "direct"].iter().any(|it| var("TERM").contains(it));
        let declared = matches!(var("COLORTERM"), "truecolor" | "24bit") && !var("TERM").starts_with("screen");
        if forced.unwrap_or(known || declared) { Self::True } else { Self::Palette }
    }

    pub fn color(self, paint: Paint) -> Option<Color> {
        match (self, paint) {
            (Self::None, _) | (_, Paint::Default | Paint::Faint) => None,
            (_, Paint::Indexed(index)) => Some(Color::Indexed(index)),
            (Self::True, Paint::Rgb(rgb)) => Some(Color::Rgb(rgb.red, rgb.green, rgb.blue)),
            (Self::Palette, Paint::Rgb(rgb)) => Some(Color::Indexed(nearest_index(rgb.into()))),
        }
    }
}

/// The nearest of xterm's colour cube and grey ramp. The first sixteen are the user's, so their values are unknown.
fn nearest_index(rgb: [u8; 3]) -> u8 {
    const LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];
    let steps = rgb.map(|value| (0..6u8).min_by_key(|step| LEVELS[usize::from(*step)].abs_diff(value)).unwrap_or(0));
    let mean = rgb.iter().map(|value| u16::from(*value)).sum::<u16>() / 3;
    let grey = (mean.saturating_sub(3) / 10).min(23) as u8;
    let distance = |other: [u8; 3]| rgb.iter().zip(other).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum::<u32>();
    if distance([8 + 10 * grey; 3]) < distance(steps.map(|step| LEVELS[usize::from(step)])) {
        232 + grey
    } else {
        16 + 36 * steps[0] + 6 * steps[1] + steps[2]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rgb(text: &str) -> [u8; 3] {
        match Paint::parse(text) {
            Some(Ok(Paint::Rgb(rgb))) => rgb.into(),
            other => panic!("{text}: {other:?}"),
        }
    }

    #[test]
    fn every_written_form_gives_its_colour() {
        assert_eq!(rgb("#0af"), [0, 0xaa, 0xff]);
        assert_eq!(rgb("oklch(62.796% 0.25768 29.234deg)"), [255, 0, 0]);
        assert_eq!(rgb("OKLCH(0.62796 0.4 29.234)"), [255, 0, 0]);
        assert_eq!(rgb("okhsl(0 0% 100%)"), [255, 255, 255]);
        assert_eq!(rgb("okhsl(250 60% 0%)"), [0, 0, 0]);
        for bad in ["#12", "#éé", "oklch(2 0 0)", "okhsl(1 2)", "okhsl(nan 0 0)"] {
            assert!(Paint::parse(bad).unwrap().is_err(), "{bad}");
        }
    }

    #[test]
    fn a_small_palette_gets_the_nearest_entry() {
        assert_eq!([[255, 0, 0], [0, 0, 0], [0x26, 0x2b, 0x34], [95, 135, 175]].map(nearest_index), [196, 16, 236, 67]);
    }
}
