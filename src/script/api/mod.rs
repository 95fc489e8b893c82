//! The members of `pi`, one file a namespace. Each is written once, and both languages serve it.
//!
//! A row of a [`functions!`] table gives a function's LuaLS signature. Arguments are checked against that signature,
//! and the reference and the type stubs are printed from it, so the three cannot disagree.

#[macro_use]
mod table;

mod args;
mod context;
mod data;
mod drive;
mod events;
mod fs;
pub mod html;
mod http;
mod json;
mod llm;
mod overlay;
mod process;
mod reader;
mod regex;
mod register;
mod session;
mod shape;
mod text;
mod time;
mod tool;
mod ui;
mod url;
mod vocabulary;

pub use events::{COMMON, check_field};
pub use table::{Area, Field, Form, Type};

use super::Def;

/// In the order of the reference.
pub const AREAS: &[Area] = &[
    register::AREA,
    events::AREA,
    drive::AREA,
    context::AREA,
    session::AREA,
    llm::AREA,
    process::AREA,
    http::AREA,
    fs::AREA,
    text::AREA,
    regex::AREA,
    json::AREA,
    url::AREA,
    time::AREA,
    data::AREA,
    ui::AREA,
    overlay::AREA,
    vocabulary::AREA,
];

pub fn functions() -> impl Iterator<Item = &'static Def> {
    AREAS.iter().flat_map(|area| area.functions)
}

pub fn types() -> impl Iterator<Item = &'static Type> {
    AREAS.iter().flat_map(|area| area.types)
}
