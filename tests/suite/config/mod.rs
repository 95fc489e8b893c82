//! Settings, trust, packages, and the files that feed the prompt.

mod packages;
mod settings;
mod sources;

use crate::support::{Request, Sandbox, say};

/// What the model is sent for one prompt in print mode.
#[track_caller]
fn sent(sandbox: &Sandbox, args: &[&str]) -> Request {
    sandbox.model.script([say("ok")]);
    sandbox.run(&[&["--no-session", "-p"], args].concat()).ok();
    sandbox.model.last()
}

/// The same text as editors on Windows save it: with CRLF, in UTF-8 and UTF-16, each with a byte-order mark.
fn as_windows_saves(text: &str) -> [Vec<u8>; 2] {
    let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    [text.encode_utf16().flat_map(u16::to_le_bytes).collect(), text.into_bytes()]
}
