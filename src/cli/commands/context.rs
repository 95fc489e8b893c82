//! The context commands.
