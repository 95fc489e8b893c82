//! The terminal interface.

pub mod markdown;
pub mod screens;
pub mod text;
pub mod theme;
pub mod transcript;
