//! A coding agent that Lua and Rhai scripts extend while it runs: the `pi` command, as a library.
//!
//! An [`Agent`] has a conversation, tools and scripts. It reads the same files as the command, so it finds the user's
//! models and keys, unless its [`Options`] say otherwise. This one has a [`Tool`] written in Rust:
//!
//! ```no_run
#![doc = include_str!("../examples/tool.rs")]
//! ```
//!
//! [`Agent::prompt`] gives a [`Run`], whose [`Event`]s show the work as it happens. A [`Model`] is the layer below:
//! one request to any vendor, with no tools run and nothing stored. All of it needs a Tokio runtime, and none of it
//! keeps global state.

// Each module uses only those listed before it.
mod chat;

mod ui;

mod registry;

mod config;

mod provider;

mod tools;

mod session;

mod context;

mod agent;

mod script;

mod embed;

mod tui;

mod cli;

#[cfg(test)]
mod fuzz;

pub use self::{
    chat::{
        Assistant, BashExecution, BranchSummary, CompactionSummary, Content, Cost, Custom, Delta, Image, Message,
        StopReason, System, ThinkingLevel, ToolCall, ToolOutput, ToolResult, ToolSpec, Usage, User,
    },
    cli::command_line,
    embed::{Agent, Event, Job, Model, Options, Request, Run, Tool},
};
