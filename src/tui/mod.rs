//! The terminal interface: a client of the agent, like every other mode.
//!
//! `app` is the event loop and the main view. `screens` holds the slash commands, which are built from `kit`.

pub mod editor;
pub mod keys;
pub mod kit;
pub mod markdown;
pub mod screens;
pub mod terminal;
pub mod text;
pub mod theme;
pub mod transcript;

/// What the command line asks of the interface.
#[derive(Default)]
pub struct Launch {
    /// Sent in order, each once the one before it is answered.
    pub inputs: Vec<crate::agent::Input>,
    /// Opens the list of sessions at once.
    pub resume: bool,
}
