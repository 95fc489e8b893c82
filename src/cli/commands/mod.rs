//! The subcommands, one file a topic.

pub mod auth;
pub mod config;
pub mod context;
pub mod export;
pub mod models;
pub mod packages;
pub mod scripts;
