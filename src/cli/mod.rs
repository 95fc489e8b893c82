//! The command line: arguments, subcommands, and the print, JSON and RPC modes.

pub mod commands;
pub mod stdio;
