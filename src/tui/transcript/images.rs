//! Images, in Kitty's protocol or in iTerm2's. Both are tied to cells, so an image scrolls and is cut off as text is.
//!
//! Kitty is given an image once, and shows it wherever cells hold its placeholder. iTerm2 has no such thing: there an
//! image goes out a row at a time, over cells that differ from any that could follow them.

use std::{
    collections::{HashMap, HashSet},
    fmt::Write,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    io::{self, Cursor},
    sync::{Arc, OnceLock},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use image::{DynamicImage, ImageFormat, ImageReader};
use ratatui::{buffer::Buffer, layout::Rect, style::Color};

use super::document::Spot;
use crate::{
    chat::Message,
    config::{Config, ImageProtocol},
    tui::kit::Ui,
};

/// The marks by which Kitty knows the row of a placeholder. An image has at most this many rows.
const ROW_MARKS: [char; 24] = [
    '\u{305}', '\u{30d}', '\u{30e}', '\u{310}', '\u{312}', '\u{33d}', '\u{33e}', '\u{33f}', '\u{346}', '\u{34a}',
    '\u{34b}', '\u{34c}', '\u{350}', '\u{351}', '\u{352}', '\u{357}', '\u{35b}', '\u{363}', '\u{364}', '\u{365}',
    '\u{366}', '\u{367}', '\u{368}', '\u{369}',
];
const PLACEHOLDER: &str = "\u{10eeee}";
const BLANK: &str = "\u{a0}";
/// In pixels, for a terminal that does not say.
const USUAL_CELL: (u32, u32) = (9, 18);
/// Kitty's limit for the data in one sequence.
const CHUNK: usize = 4096;
/// Past this many, those out of view are forgotten.
const MOST_KEPT: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    Kitty,
    Iterm2,
}

impl Protocol {
    pub fn of(config: &Config) -> Option<Self> {
        let (env, terminal) = (|name| config.env.get(name).unwrap_or_default(), &config.settings.terminal);
        let protocol = match (terminal.images, env("PI_IMAGE_PROTOCOL")) {
            (ImageProtocol::Kitty, _) => Self::Kitty,
            (ImageProtocol::Iterm2, _) => Self::Iterm2,
            (ImageProtocol::Enabled(false), _) | (_, "none") => return None,
            (_, "kitty") => Self::Kitty,
            (_, "iterm2") => Self::Iterm2,
            _ if !env("TMUX").is_empty() || env("TERM").starts_with("screen") => return None,
            _ if matches!(env("TERM"), "xterm-kitty" | "xterm-ghostty") => Self::Kitty,
            _ if matches!(env("TERM_PROGRAM"), "iTerm.app" | "WezTerm") || env("LC_TERMINAL") == "iTerm2" => {
                Self::Iterm2
            }
            _ => return None,
        };
        // A placeholder names its image by its colour.
        (terminal.show_images && (protocol == Self::Iterm2 || env("NO_COLOR").is_empty())).then_some(protocol)
    }
}

/// An image and its place in a block.
#[derive(Clone)]
pub struct Picture {
    message: Arc<Message>,
    index: usize,
    /// Of 24 bits, and the same for the same image at the same size.
    id: u32,
    pub pixels: (u32, u32),
    /// The index of its first row among the block's.
    first_row: usize,
    pub rows: usize,
    columns: usize,
}

impl Picture {
    /// Reads only the size of the image at `index` of the message's content. `None` if it has none.
    pub fn new(message: &Arc<Message>, index: usize, most_columns: usize, first_row: usize) -> Option<Self> {
        let pixels = reader(message, index)?.into_dimensions().ok()?;
        let (wide, high) = (pixels.0 as f32 / cell_size().0 as f32, pixels.1 as f32 / cell_size().1 as f32);
        let scale = (most_columns as f32 / wide).min(ROW_MARKS.len() as f32 / high).min(1.0);
        let (columns, rows) = ((wide * scale).round().max(1.0) as usize, (high * scale).round().max(1.0) as usize);
        let data = &message.content()[index].as_image()?.data;
        let id = (BuildHasherDefault::<DefaultHasher>::default().hash_one((data, columns, rows)) as u32 >> 8).max(1);
        Some(Self { message: message.clone(), index, id, pixels, first_row, rows, columns })
    }

    /// Which of its rows is at a spot of its block.
    pub fn row_at(&self, spot: Spot) -> Option<usize> {
        spot.row.checked_sub(self.first_row + 1).filter(|row| *row < self.rows)
    }

    fn colour(&self) -> Color {
        Color::from_u32(self.id)
    }

    /// For Kitty one sequence, and for iTerm2 one for each row.
    fn encode(&self, protocol: Protocol) -> Option<Vec<String>> {
        let (Self { id, columns, rows, .. }, (cell_width, cell_height)) = (self, cell_size());
        let (width, height) = (*columns as u32 * cell_width, *rows as u32 * cell_height);
        let image = reader(&self.message, self.index)?.decode().ok()?.thumbnail_exact(width, height);
        if protocol == Protocol::Iterm2 {
            let strip = |row| {
                let (data, size) = png(&image.crop_imm(0, row * cell_height, width, cell_height))?;
                let shape = format!("width={columns};height=1;preserveAspectRatio=0");
                Some(format!("\x1b]1337;File=inline=1;size={size};{shape}:{data}\x07"))
            };
            return (0..*rows as u32).map(strip).collect();
        }
        let (data, mut sequence) = (png(&image)?.0, String::new());
        let mut keys = format!("a=T,U=1,f=100,i={id},c={columns},r={rows},");
        for start in (0..data.len()).step_by(CHUNK) {
            let (chunk, more) = (&data[start..data.len().min(start + CHUNK)], u8::from(start + CHUNK < data.len()));
            _ = write!(sequence, "\x1b_G{}q=2,m={more};{chunk}\x1b\\", std::mem::take(&mut keys));
        }
        Some(vec![sequence])
    }
}

fn reader(message: &Message, index: usize) -> Option<ImageReader<Cursor<Vec<u8>>>> {
    let bytes = BASE64_STANDARD.decode(&message.content().get(index)?.as_image()?.data).ok()?;
    ImageReader::new(Cursor::new(bytes)).with_guessed_format().ok()
}

/// In Base64, with its size before that.
fn png(image: &DynamicImage) -> Option<(String, usize)> {
    let mut bytes = Cursor::new(Vec::new());
    image.write_to(&mut bytes, ImageFormat::Png).ok()?;
    Some((BASE64_STANDARD.encode(bytes.get_ref()), bytes.get_ref().len()))
}

fn cell_size() -> (u32, u32) {
    let measure = || {
        let size = rustix::termios::tcgetwinsize(io::stdout()).ok()?;
        let (width, height) = (size.ws_xpixel.checked_div(size.ws_col)?, size.ws_ypixel.checked_div(size.ws_row)?);
        (width > 0 && height > 0).then_some((width.into(), height.into()))
    };
    measure().unwrap_or(USUAL_CELL)
}

/// One row of an image, on the screen.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Strip {
    id: u32,
    row: usize,
    area: Rect,
}

pub struct Images {
    ui: Ui,
    protocol: Option<Protocol>,
    /// By id. Each is set once a worker has encoded it.
    encoded: HashMap<u32, Arc<OnceLock<Vec<String>>>>,
    /// The images that Kitty has.
    given: HashSet<u32>,
    /// In the frame that is being drawn, and in the last.
    strips: HashSet<Strip>,
    shown: HashSet<Strip>,
}

impl Images {
    pub fn new(ui: Ui) -> Self {
        let (encoded, given, strips, shown) = Default::default();
        Self { ui, protocol: None, encoded, given, strips, shown }
    }

    /// Takes the cells of `area` for one row of a picture, once that is ready to send.
    pub fn draw(&mut self, picture: &Picture, row: usize, area: Rect, config: &Config, cells: &mut Buffer) {
        let Some(protocol) = Protocol::of(config) else { return };
        if self.protocol.replace(protocol) != Some(protocol) {
            self.encoded.clear();
        }
        let encoded = self.encoded.entry(picture.id).or_insert_with(|| {
            let (encoded, picture, ui) = (Arc::new(OnceLock::new()), picture.clone(), self.ui.clone());
            let result = encoded.clone();
            tokio::task::spawn_blocking(move || {
                _ = result.set(picture.encode(protocol).unwrap_or_default());
                ui.redraw();
            });
            encoded
        });
        if encoded.get().is_none_or(Vec::is_empty) {
            return;
        }
        let area = Rect { width: area.width.min(picture.columns as u16), ..area };
        for at in area.positions() {
            match protocol {
                Protocol::Kitty if at.x == area.x => cells[at].set_symbol(&format!("{PLACEHOLDER}{}", ROW_MARKS[row])),
                Protocol::Kitty => cells[at].set_symbol(PLACEHOLDER),
                Protocol::Iterm2 => cells[at].set_symbol(BLANK),
            }
            .set_fg(picture.colour());
        }
        self.strips.insert(Strip { id: picture.id, row, area });
    }

    /// What follows the cells of a finished frame. A row that something has been drawn over is not sent.
    pub fn escapes(&mut self, cells: &Buffer) -> String {
        let (mut escapes, mut strips) = (String::new(), std::mem::take(&mut self.strips));
        if self.protocol == Some(Protocol::Iterm2) {
            strips.retain(|strip| strip.area.positions().all(|at| cells[at].symbol() == BLANK));
        }
        for Strip { id, row, area } in strips.difference(&self.shown) {
            let Some(sequences) = self.encoded.get(id).and_then(|encoded| encoded.get()) else { continue };
            match self.protocol {
                Some(Protocol::Kitty) if self.given.insert(*id) => escapes.push_str(&sequences[0]),
                Some(Protocol::Iterm2) => _ = write!(escapes, "\x1b[{};{}H{}", area.y + 1, area.x + 1, sequences[*row]),
                _ => {}
            }
        }
        if self.encoded.len() > MOST_KEPT {
            let is_in_view = |id: &u32| strips.iter().any(|strip| strip.id == *id);
            self.encoded.retain(|id, encoded| is_in_view(id) || encoded.get().is_none_or(Vec::is_empty));
            escapes.extend(self.given.extract_if(|id| !is_in_view(id)).map(delete));
        }
        self.shown = strips;
        escapes
    }

    /// Frees what the terminal holds. Whatever is in view is sent again with the next frame.
    pub fn forget(&mut self) -> String {
        self.shown.clear();
        self.given.drain().map(delete).collect()
    }
}

fn delete(id: u32) -> String {
    format!("\x1b_Ga=d,d=I,i={id},q=2\x1b\\")
}
