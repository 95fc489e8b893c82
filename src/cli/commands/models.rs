//! The models commands.
