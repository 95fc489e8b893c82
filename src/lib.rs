//! A terminal coding agent that Lua and Rhai scripts extend while it runs.

// Each module uses only those listed before it.
pub mod chat;

pub mod ui;

pub mod registry;

pub mod config;

pub mod provider;

pub mod tools;

pub mod session;

pub mod context;

pub mod agent;

pub mod script;

pub mod tui;

pub mod cli;
