//! The binary in an emulated terminal.
