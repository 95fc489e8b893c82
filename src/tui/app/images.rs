//! Images that are pasted or dropped.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use url::Url;

use super::App;
use crate::{chat::Image, config::Dirs, tools};

const EXTENSIONS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];
/// A longer paste is not a list of dropped files.
const DROP_BYTES: usize = 16 << 10;
const IMAGE_BYTES: u64 = 64 << 20;

impl App {
    pub(super) fn paste(&mut self, text: &str) {
        let is_command = self.editor.starts_with("!") || self.editor.starts_with("/");
        match dropped(text, &self.env.agent.config().dirs).filter(|_| !is_command) {
            Some(images) => images.into_iter().for_each(|image| self.attach(image)),
            None => self.editor.paste(text),
        }
        self.menu.close();
    }

    pub(super) fn attach(&mut self, image: PathBuf) {
        if self.editor.before_caret().ends_with(|char: char| !char.is_whitespace()) {
            self.editor.insert(" ");
        }
        self.editor.attach(image);
        self.editor.insert(" ");
        if self.env.agent.model().is_some_and(|model| !model.sees_images()) {
            self.status.flash("This model cannot see images");
        }
    }
}

/// The images that a paste names, if it is nothing else. Terminals give a dropped file as a bare path, a path quoted
/// for the shell, or a URL.
fn dropped(text: &str, dirs: &Dirs) -> Option<Vec<PathBuf>> {
    let image = |word: &str| {
        let path = match Url::parse(word) {
            Ok(url) => url.to_file_path().ok()?,
            Err(_) => word.starts_with(['/', '~']).then(|| dirs.expand(word, &dirs.cwd))?,
        };
        let extension = path.extension()?.to_str()?.to_ascii_lowercase();
        (EXTENSIONS.contains(&extension.as_str()) && path.is_file()).then_some(path)
    };
    let text = Some(text.trim()).filter(|text| (1..DROP_BYTES).contains(&text.len()))?;
    let each = || shell_words::split(text).ok()?.iter().map(|word| image(word)).collect::<Option<Vec<_>>>();
    text.lines().map(image).collect::<Option<_>>().or_else(|| each().filter(|images| !images.is_empty()))
}

pub fn read(path: &Path, resize: bool) -> Result<Image> {
    let read = || {
        ensure!(fs::metadata(path)?.len() <= IMAGE_BYTES, "it is larger than {} MB", IMAGE_BYTES >> 20);
        tools::image::load(&fs::read(path)?, resize)?.context("it is not a PNG, JPEG, GIF or WebP image")
    };
    read().with_context(|| format!("cannot attach {}", path.display()))
}
