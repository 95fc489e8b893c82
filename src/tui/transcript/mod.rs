//! The conversation on screen.

use ratatui::{
    buffer::Buffer,
    layout::{Position, Rect},
};

use super::{
    keys::Keymap,
    kit::{Press, Ui},
    theme::Theme,
};
use crate::{
    agent::{Agent, Event},
    ui::{self, Level},
};

pub struct Transcript {}

pub enum Pressed {
    No,
    Yes,
    Copy(String),
}

#[derive(Default)]
pub struct Drawn {
    pub cursor: Option<Position>,
    pub escapes: String,
}

impl Transcript {
    pub fn new(_: Agent, _: Ui) -> Self {
        Self {}
    }
    pub fn event(&mut self, _: &Event) {}
    pub fn notice(&mut self, _: Level, _: impl Into<String>) {}
    pub fn print(&mut self, _: Vec<ui::Line>) {}
    pub fn print_markdown(&mut self, _: impl Into<String>) {}
    pub fn set_header(&mut self, _: Vec<ui::Line>) {}
    pub fn press(&mut self, _: &Press) -> Pressed {
        Pressed::No
    }
    pub fn act(&mut self, _: super::keys::Action) -> bool {
        false
    }
    pub fn is_searching(&self) -> bool {
        false
    }
    pub fn search(&mut self, _: &str) {}
    pub fn selection(&mut self) -> Option<String> {
        None
    }
    pub fn last_answer(&mut self) -> Option<String> {
        None
    }
    pub fn draw(&mut self, _: Rect, _: &mut Buffer, _: &Theme, _: &Keymap) -> Drawn {
        Drawn::default()
    }
    pub fn is_animating(&self) -> bool {
        false
    }
    pub fn follow(&mut self) {}
    pub fn forget_images(&mut self) -> String {
        String::new()
    }
    pub fn tail(&mut self, _: usize, _: usize, _: &Theme) -> String {
        String::new()
    }
}
