//! The export commands.
