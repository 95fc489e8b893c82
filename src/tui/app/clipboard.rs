//! The desktop's clipboard, and the terminal's where that is out of reach.

use std::path::PathBuf;

use anyhow::{Context, Result};
use arboard::Clipboard;
use base64::{Engine, engine::general_purpose::STANDARD};
use image::{ImageFormat, RgbaImage};
use parking_lot::Mutex;

use super::{App, blocking};
use crate::config::Env;

/// Under X11, what was copied lasts only as long as this does.
static DESKTOP: Mutex<Option<Clipboard>> = Mutex::new(None);

enum Content {
    Text(String),
    Image(PathBuf),
}

fn with_desktop<T>(work: impl FnOnce(&mut Clipboard) -> Result<T>) -> Result<T> {
    let mut desktop = DESKTOP.lock();
    let clipboard = desktop.take().map_or_else(Clipboard::new, Ok)?;
    work(desktop.insert(clipboard))
}

/// Whether the user sits at this machine's desktop.
fn has_desktop(env: &Env) -> bool {
    let remote = ["SSH_CONNECTION", "SSH_TTY", "MOSH_CONNECTION"].iter().any(|name| env.get(name).is_some());
    !remote && (cfg!(target_os = "macos") || env.get("DISPLAY").is_some())
}

impl App {
    pub(super) fn copy(&mut self, text: String) {
        let env = &self.env.agent.config().env;
        if !has_desktop(env) || env.is_on("PI_CLIPBOARD_OSC52") {
            return self.copy_by_terminal(&text);
        }
        let sent = text.clone();
        let copied = blocking(|| with_desktop(|clipboard| Ok(clipboard.set_text(sent)?)));
        self.spawn(copied, move |app, copied| match copied {
            Ok(()) => app.status.flash("Copied"),
            Err(_) => app.copy_by_terminal(&text),
        });
    }

    /// No terminal says whether it did.
    fn copy_by_terminal(&mut self, text: &str) {
        self.terminal.queue(&format!("\x1b]52;c;{}\x07", STANDARD.encode(text)));
        self.status.flash("Copied through the terminal");
    }

    pub(super) fn paste_clipboard(&mut self) {
        if !has_desktop(&self.env.agent.config().env) {
            return self.status.flash("No clipboard here: use the terminal's paste");
        }
        self.spawn(blocking(|| with_desktop(content)), |app, content| match content {
            Ok(Some(Content::Text(text))) => app.paste(&text),
            Ok(Some(Content::Image(path))) => app.attach(path),
            Ok(None) => app.status.flash("The clipboard is empty"),
            Err(error) => app.show_error(Err(error.context("cannot read the clipboard"))),
        });
    }
}

/// Files come first: a file manager also offers their icons as an image.
fn content(clipboard: &mut Clipboard) -> Result<Option<Content>> {
    if let Some(files) = clipboard.get().file_list().ok().filter(|files| !files.is_empty()) {
        let paths: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
        return Ok(Some(Content::Text(paths.join("\n"))));
    }
    if let Ok(image) = clipboard.get_image() {
        let pixels = RgbaImage::from_raw(image.width.try_into()?, image.height.try_into()?, image.bytes.into());
        let mut file = tempfile::Builder::new().prefix("pi-clipboard-").suffix(".png").tempfile()?;
        pixels.context("its image is damaged")?.write_to(&mut file, ImageFormat::Png)?;
        return Ok(Some(Content::Image(file.keep()?.1)));
    }
    Ok(clipboard.get_text().ok().map(|text| Content::Text(text.replace("\r\n", "\n"))))
}
