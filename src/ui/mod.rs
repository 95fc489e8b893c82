//! What any front end is told, as data. The TUI draws it, RPC forwards it, and print mode has nobody to ask.

pub mod diff;
pub mod highlight;
mod key;
mod request;
mod role;
mod text;

pub use key::{Chord, Key};
pub use request::{Answer, Dialog, Frame, Level, Mode, Overlay, OverlayInput, Pixels, Reply, Request, Slot};
pub use role::Role;
pub use text::{Color, Line, Span, lines_from};
