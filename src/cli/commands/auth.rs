//! The auth commands.
