//! Tests from the outside: the binary, a mock server on loopback, an emulated terminal.

mod agent;
mod cli;
mod config;
mod context;
mod providers;
mod scripts;
mod sessions;
mod support;
mod tools;
mod transcript;
mod tui;
