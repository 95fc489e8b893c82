//! The config commands.
