//! Tests from the outside: the binary, a mock server on loopback, an emulated terminal.

mod agent;
mod api;
mod bundled;
mod cli;
mod config;
mod context;
mod house;
mod providers;
mod scripts;
mod sessions;
mod soak;
mod support;
mod tools;
mod transcript;
mod tui;
