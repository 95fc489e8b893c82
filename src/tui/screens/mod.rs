//! The slash commands, and the screens that they open.

mod context;
mod login;
mod model;
mod resume;
mod share;
mod tree;
