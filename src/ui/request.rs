//! What the agent and its scripts ask of a front end.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot, watch};

use super::Line;
use crate::chat::Owner;

/// Which front end drives the agent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Tui,
    Rpc,
    Json,
    #[default]
    Print,
}

impl Mode {
    /// Whether somebody can answer a dialog.
    pub fn has_ui(self) -> bool {
        matches!(self, Self::Tui | Self::Rpc)
    }
}

/// The way back to whoever asked. A front end with no answer drops it; an asker who stops waiting closes it.
pub type Reply<T> = oneshot::Sender<T>;

#[derive(Debug)]
pub enum Request {
    Notify {
        text: String,
        level: Level,
    },
    /// The dialog closes by itself when `reply` does, as it will after `timeout_ms`.
    Dialog {
        dialog: Dialog,
        timeout_ms: Option<u64>,
        reply: Reply<Answer>,
    },
    /// Fills a slot, or with `None` empties it.
    Place {
        owner: Owner,
        slot: Slot,
        lines: Option<Vec<Line>>,
    },
    /// Empties every slot of an owner that has been unloaded.
    Clear {
        owner: Owner,
    },
    /// Keeps a script's failure to load in view; `None` says that it is mended.
    Pin {
        owner: Owner,
        error: Option<String>,
    },
    /// The editor's text, with pastes expanded, and the caret as a byte offset in it.
    EditorText(Reply<(String, usize)>),
    SetEditorText {
        text: String,
        caret: Option<usize>,
    },
    InsertText(String),
    Copy(String),
    /// Runs a named action, such as `tui.editor.undo`.
    RunAction {
        name: String,
        reply: Reply<anyhow::Result<()>>,
    },
    /// Columns and rows.
    Size(Reply<(u16, u16)>),
    /// `{ name, appearance, colors }`, each colour as `#rrggbb`, a palette number or "".
    Theme(Reply<Value>),
    SetTheme {
        name: String,
        reply: Reply<anyhow::Result<()>>,
    },
    Overlay(Overlay),
    Quit,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    #[default]
    Info,
    Warning,
    Error,
}

/// A question. It serialises as the fields of RPC's `extension_ui_request`.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "method", rename_all = "lowercase")]
pub enum Dialog {
    Select {
        title: String,
        options: Vec<String>,
        /// The option that the pointer starts on.
        #[serde(skip)]
        start: usize,
        /// Typed text that matches no option is an answer too.
        #[serde(skip)]
        typed: bool,
    },
    Confirm {
        title: String,
        message: String,
    },
    Input {
        title: String,
        placeholder: String,
    },
    Editor {
        title: String,
        prefill: String,
    },
}

/// A cancelled dialog has no answer: its [`Reply`] is dropped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// The option chosen, or the text typed.
    Text(String),
    Confirmed(bool),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Slot {
    Header,
    Widget {
        key: String,
        below: bool,
    },
    Status(String),
    Footer,
    /// Of the terminal's window.
    Title,
}

/// A surface above the transcript that has the keys. It lasts until the sender of `frames` is dropped;
/// the front end closes it from its side by dropping `input`.
#[derive(Debug)]
pub struct Overlay {
    pub title: Option<String>,
    /// The inner size in cells; `None` takes the whole screen's.
    pub width: Option<u16>,
    pub height: Option<u16>,
    pub frames: watch::Receiver<Frame>,
    /// The first input is always the size.
    pub input: mpsc::UnboundedSender<OverlayInput>,
}

/// The canvas, if any, with the lines below it.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    pub pixels: Option<Pixels>,
    pub lines: Vec<Line>,
}

/// Rows of `0xRRGGBB`. A cell shows two pixels, one above the other.
#[derive(Clone, Debug, Default)]
pub struct Pixels {
    pub width: usize,
    pub data: Vec<u32>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum OverlayInput {
    Resize {
        width: u16,
        height: u16,
    },
    /// `key` is the chord's name, `text` what it would type.
    Key {
        key: String,
        text: Option<String>,
    },
    /// `action` is down, up, drag, scrollUp or scrollDown; the cell counts from 1.
    Mouse {
        action: &'static str,
        x: u16,
        y: u16,
    },
}
