//! The terminal itself: its modes, its input and its frames.
//!
//! Whatever [`Terminal::enter`] switches on is switched off by [`Terminal::leave`], by dropping the terminal and by a
//! panic. No reply to a query is ever waited for; one that comes is an [`Input`] like any other.

pub mod decode;
mod reader;
#[cfg(test)]
mod tests;

use std::{
    io::{self, Write},
    sync::Arc,
    thread,
};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use ratatui::{
    backend::{Backend, CrosstermBackend},
    buffer::{Buffer, Cell},
    layout::{Position, Rect},
};
use rustix::{
    event::{PollFd, PollFlags, poll},
    io::Errno,
    termios::{self, OptionalActions, Termios},
};
use tokio::sync::mpsc;

use super::text::clean;
pub use decode::{Input, Stroke};
use reader::Reader;

/// Saves the title; then the alternate screen, no wrapping, bracketed paste, the mouse with drags, news of the colour
/// scheme, and modified keys in xterm's form and in Kitty's.
const MODES_ON: &str =
    "\x1b[22;0t\x1b[?1049h\x1b[?7l\x1b[?2004h\x1b[?1000h\x1b[?1002h\x1b[?1006h\x1b[?2031h\x1b[>4;2m\x1b[>5u";
const MODES_OFF: &str = "\x1b[?2026l\x1b[<u\x1b[>4;0m\x1b[?2031l\x1b[?1006l\x1b[?1002l\x1b[?1000l\x1b[?2004l\x1b[?7h\
                         \x1b[0m\x1b[?1049l\x1b[?25h\x1b[23;0t";
const ASK_BACKGROUND: &str = "\x1b]11;?\x1b\\";
const PROGRESS_ON: &str = "\x1b]9;4;3\x07";
const PROGRESS_OFF: &str = "\x1b]9;4;0\x07";
/// For a terminal that does not know its size.
const DEFAULT_SIZE: (u16, u16) = (80, 24);

pub struct Terminal {
    /// The modes to go back to, while ours are on.
    cooked: Arc<Mutex<Option<Termios>>>,
    reader: Option<Reader>,
    sender: mpsc::UnboundedSender<Option<Input>>,
    inputs: mpsc::UnboundedReceiver<Option<Input>>,
    shown: Buffer,
    next: Buffer,
    cursor: Option<Position>,
    /// What goes out with the next frame.
    queued: Vec<u8>,
    title: String,
    progress: bool,
}

impl Terminal {
    /// Takes the terminal over. A panic on another thread leaves the program running, so it goes to `report` and
    /// not over the screen.
    pub fn open(report: impl Fn(String) + Send + Sync + 'static) -> Result<Self> {
        let (sender, inputs) = mpsc::unbounded_channel();
        let mut terminal = Self {
            cooked: Arc::default(),
            reader: None,
            sender,
            inputs,
            shown: Buffer::default(),
            next: Buffer::default(),
            cursor: None,
            queued: Vec::new(),
            title: String::new(),
            progress: false,
        };
        let (cooked, ours, usual) = (terminal.cooked.clone(), thread::current().id(), std::panic::take_hook());
        std::panic::set_hook(Box::new(move |panic| {
            if thread::current().id() != ours && cooked.lock().is_some() {
                return report(panic.to_string());
            }
            restore(&cooked);
            usual(panic);
        }));
        terminal.enter().context("the interactive mode needs a terminal; use -p to print an answer")?;
        terminal.queue(ASK_BACKGROUND);
        Ok(terminal)
    }

    pub fn enter(&mut self) -> Result<()> {
        self.leave();
        let cooked = termios::tcgetattr(io::stdin())?;
        let mut raw = cooked.clone();
        raw.make_raw();
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &raw)?;
        *self.cooked.lock() = Some(cooked);
        write(MODES_ON.as_bytes())?;
        self.reader = Some(Reader::start(self.sender.clone())?);
        self.resize();
        let title = std::mem::take(&mut self.title);
        self.set_title(&title);
        Ok(())
    }

    /// Gives the terminal back, keyboard and all.
    pub fn leave(&mut self) {
        self.reader = None;
        if std::mem::take(&mut self.progress) {
            _ = write(PROGRESS_OFF.as_bytes());
        }
        restore(&self.cooked);
    }

    /// Whether our modes are on.
    pub fn is_ours(&self) -> bool {
        self.reader.is_some()
    }

    pub fn set_title(&mut self, title: &str) {
        if self.title != title {
            self.title = title.into();
            self.queue(&format!("\x1b]2;{}\x07", clean(title).replace('\n', " ")));
        }
    }

    /// Shows in the terminal's tab that work goes on.
    pub fn set_progress(&mut self, on: bool) {
        if std::mem::replace(&mut self.progress, on) != on {
            self.queue(if on { PROGRESS_ON } else { PROGRESS_OFF });
        }
    }

    /// Learns the size anew; the next frame is drawn whole.
    pub fn resize(&mut self) {
        let size = termios::tcgetwinsize(io::stdout()).ok().map(|size| (size.ws_col, size.ws_row));
        let (width, height) = size.filter(|(width, height)| *width > 0 && *height > 0).unwrap_or(DEFAULT_SIZE);
        self.shown = Buffer::empty(Rect::new(0, 0, width, height));
        self.next = self.shown.clone();
        self.queue("\x1b[0m\x1b[2J");
    }

    pub fn area(&self) -> Rect {
        self.shown.area
    }

    /// The next input, or `None` when the terminal has gone. Cancel-safe.
    pub async fn input(&mut self) -> Option<Input> {
        self.inputs.recv().await.flatten()
    }

    /// Sends an escape sequence with the next frame.
    pub fn queue(&mut self, sequence: &str) {
        self.queued.extend(sequence.as_bytes());
    }

    /// Blank cells to draw the next frame on, and to give to [`Self::present`].
    pub fn take_cells(&mut self) -> Buffer {
        self.next.reset();
        std::mem::take(&mut self.next)
    }

    /// Writes the cells that changed and then `escapes`, as one synchronised frame. If nothing changed, writes nothing.
    pub fn present(&mut self, cells: Buffer, cursor: Option<Position>, escapes: &str) -> io::Result<()> {
        self.next = cells;
        self.erase_uncertain_rows()?;
        let mut changes = self.shown.diff_iter(&self.next).peekable();
        if changes.peek().is_none() && cursor == self.cursor && self.queued.is_empty() && escapes.is_empty() {
            return Ok(());
        }
        let mut frame = b"\x1b[?2026h\x1b[?25l".to_vec();
        frame.append(&mut self.queued);
        CrosstermBackend::new(&mut frame).draw(changes)?;
        frame.extend(escapes.as_bytes());
        if let Some(Position { x, y }) = cursor {
            write!(frame, "\x1b[{};{}H\x1b[?25h", y + 1, x + 1)?;
        }
        frame.extend(b"\x1b[?2026l");
        self.cursor = cursor;
        std::mem::swap(&mut self.shown, &mut self.next);
        write(&frame)
    }

    /// Terminals disagree on the cells that an emoji or a cluster of characters takes, so writing over one may leave
    /// a part of it behind. A row that changes and has one is erased, and then written whole.
    fn erase_uncertain_rows(&mut self) -> io::Result<()> {
        // No single character of the basic plane is longer. A link's cell starts with its escape code.
        let is_uncertain = |cell: &Cell| cell.symbol().len() > 3 && !cell.symbol().starts_with('\x1b');
        let width = self.shown.area.width.into();
        for (y, (old, new)) in self.shown.content.chunks_mut(width).zip(self.next.content.chunks(width)).enumerate() {
            if (old.iter().any(is_uncertain) || new.iter().any(is_uncertain)) && old != new {
                write!(self.queued, "\x1b[{};1H\x1b[2K", y + 1)?;
                old.fill(Cell::EMPTY);
            }
        }
        Ok(())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.leave();
    }
}

/// Errors are passed over: they mean that the terminal has gone.
fn restore(cooked: &Mutex<Option<Termios>>) {
    let Some(cooked) = cooked.lock().take() else { return };
    _ = write(MODES_OFF.as_bytes());
    _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, &cooked);
}

/// Waits for room even if another program left the terminal non-blocking.
pub fn write(mut bytes: &[u8]) -> io::Result<()> {
    let stdout = io::stdout();
    while !bytes.is_empty() {
        match rustix::io::write(&stdout, bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(Errno::AGAIN | Errno::INTR) => _ = poll(&mut [PollFd::new(&stdout, PollFlags::OUT)], None),
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
