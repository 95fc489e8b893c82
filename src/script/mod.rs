//! The script module.
