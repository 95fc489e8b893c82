//! All that extends the agent: tools, commands, keys and hooks, each with an owner.
//!
//! Built-in parts and scripts register alike, by handing over a [`Contribution`]. Replacing an owner's
//! contribution is one step, so nobody sees half of a script.

mod callback;
mod dispatch;
mod events;
mod parts;
mod table;
mod tool;

pub use callback::{Callback, Lazy, Ledger, Payload, Scope};
pub use dispatch::{Dispatch, Handler, Report, field};
pub use events::EventKind;
pub use parts::{
    Command, Completer, Contribution, Flag, Hook, Listener, Place, PromptSection, Provider, Rank, Renderer, Shortcut,
    Text,
};
pub use table::{Owned, Registry};
pub use tool::{Execute, Job, Tool, ToolDef};
