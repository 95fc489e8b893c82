//! The packages commands.
