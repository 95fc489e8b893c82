//! The binary in an emulated terminal.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::sync::Arc;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use rustix::process::{Pid, Signal, kill_process};

use super::{DEADLINE, Sandbox, until_some};

/// Keys as a terminal sends them. Esc is in Kitty's form, which cannot run together with the key after it.
pub mod key {
    pub const ENTER: &str = "\r";
    pub const ESC: &str = "\x1b[27u";
    pub const TAB: &str = "\t";
    pub const BACKSPACE: &str = "\x7f";
    pub const UP: &str = "\x1b[A";
    pub const DOWN: &str = "\x1b[B";
    pub const LEFT: &str = "\x1b[D";
    pub const PAGE_UP: &str = "\x1b[5~";

    pub fn ctrl(letter: char) -> String {
        char::from(letter as u8 & 0x1f).into()
    }
}

struct Emulator {
    parser: vt100::Parser,
    output: Vec<u8>,
    /// How much of the output the parser has had. A frame is held back until it is whole, as in a real terminal.
    parsed: usize,
}

impl Emulator {
    fn feed(&mut self, bytes: &[u8]) {
        self.output.extend(bytes);
        let new = &self.output[self.parsed..];
        let [begun, ended] = [b"\x1b[?2026h", b"\x1b[?2026l"].map(|mark| memchr::memmem::rfind(new, mark));
        let whole = begun.filter(|_| begun > ended).unwrap_or(new.len());
        self.parser.process(&new[..whole]);
        self.parsed += whole;
    }
}

pub struct Terminal {
    master: Box<dyn MasterPty>,
    keyboard: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    emulator: Arc<Mutex<Emulator>>,
    reader: thread::JoinHandle<()>,
}

impl Sandbox {
    /// Starts the binary in a terminal of 80 by 24, and waits for its first frame.
    #[track_caller]
    pub fn terminal(&self, args: &[&str]) -> Terminal {
        let terminal = Terminal::spawn(self, &[&[Self::PROGRAM], args].concat(), 80, 24);
        terminal.wait_for("──");
        terminal
    }
}

impl Terminal {
    /// Starts any program, in the sandbox's project and environment.
    pub fn spawn(sandbox: &Sandbox, command_line: &[&str], cols: u16, rows: u16) -> Self {
        let pty = native_pty_system().openpty(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::from_argv(command_line.iter().map(Into::into).collect());
        command.env_clear();
        sandbox.env.iter().for_each(|(name, value)| command.env(name, value));
        command.cwd(&sandbox.project);
        let child = pty.slave.spawn_command(command).unwrap();

        let parser = vt100::Parser::new(size(rows), size(cols), 1000);
        let emulator = Arc::new(Mutex::new(Emulator { parser, output: Vec::new(), parsed: 0 }));
        let (mut screen, fed) = (pty.master.try_clone_reader().unwrap(), emulator.clone());
        let reader = thread::spawn(move || {
            let mut bytes = [0; 1 << 14];
            while let Ok(count @ 1..) = screen.read(&mut bytes) {
                fed.lock().feed(&bytes[..count]);
            }
        });
        let keyboard = pty.master.take_writer().unwrap();
        Self { master: pty.master, keyboard, child, emulator, reader }
    }

    /// Sends keys, all in one write.
    pub fn press(&mut self, keys: impl AsRef<str>) -> &mut Self {
        self.keyboard.write_all(keys.as_ref().as_bytes()).unwrap();
        self
    }

    /// Types a line and presses Enter.
    pub fn submit(&mut self, line: &str) -> &mut Self {
        self.press(format!("{line}\r"))
    }

    pub fn paste(&mut self, text: &str) -> &mut Self {
        self.press(format!("\x1b[200~{text}\x1b[201~"))
    }

    pub fn resize(&mut self, cols: u16, rows: u16) {
        let mut emulator = self.emulator.lock();
        emulator.parser.set_size(size(rows), size(cols));
        self.master.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.process_id().unwrap() as i32).unwrap()
    }

    /// The emulator's state: cells with their styles, the cursor, the modes.
    pub fn screen(&self) -> vt100::Screen {
        self.emulator.lock().parser.screen().clone()
    }

    /// The rows in view, without trailing spaces.
    pub fn text(&self) -> String {
        let screen = self.screen();
        screen.rows(0, screen.size().1.get()).map(|row| format!("{}\n", row.trim_end())).collect()
    }

    /// Every byte that the program has written.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.emulator.lock().output).into()
    }

    /// The terminal driver's settings, in a form to compare.
    pub fn line_settings(&self) -> String {
        let settings = self.master.get_termios().unwrap();
        format!("{:?} {:?} {:?}", settings.input_flags, settings.output_flags, settings.local_flags)
    }

    /// Waits until the text in view passes `test`, and gives it.
    #[track_caller]
    pub fn wait_until(&self, what: &str, test: impl Fn(&str) -> bool) -> String {
        let start = Instant::now();
        loop {
            let (ended, text) = (self.reader.is_finished(), self.text());
            if test(&text) {
                return text;
            }
            assert!(!ended && start.elapsed() < DEADLINE, "waited in vain for {what}; the screen is:\n{text}");
            sleep(Duration::from_millis(5));
        }
    }

    #[track_caller]
    pub fn wait_for(&self, part: &str) -> String {
        self.wait_until(&format!("{part:?}"), |text| text.contains(part))
    }

    #[track_caller]
    pub fn wait_gone(&self, part: &str) -> String {
        self.wait_until(&format!("{part:?} to go"), |text| !text.contains(part))
    }

    /// Waits until `part` is in view and the agent has stopped working.
    #[track_caller]
    pub fn wait_idle(&self, part: &str) -> String {
        self.wait_until(&format!("{part:?} and rest"), |text| text.contains(part) && !text.contains(" to stop "))
    }

    /// Waits for the program and its output to end, and gives its status.
    #[track_caller]
    pub fn wait_exit(&mut self) -> u32 {
        let status = until_some("the program to end", || self.child.try_wait().unwrap());
        super::until("the output to end", || self.reader.is_finished());
        status.exit_code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // A hang-up, and then a kill if that is not enough.
        if let Ok(None) = self.child.try_wait() {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}

fn size(cells: u16) -> NonZeroU16 {
    NonZeroU16::new(cells).unwrap()
}
