//! The interactive mode, through a pseudo-terminal and an emulator.

mod commands;
mod completion;
mod looks;
mod prompt;
mod scripts;
mod terminal;
mod working;

use crate::support::{Sandbox, terminal::Terminal};

/// Starts the binary, and waits until scripts have loaded.
#[track_caller]
fn ready(sandbox: &Sandbox, args: &[&str]) -> Terminal {
    let terminal = sandbox.terminal(args);
    terminal.wait_for("% of ");
    terminal
}

/// The rows between the last two rules.
fn editor(screen: &str) -> String {
    let rows = screen.lines().rev().skip_while(|row| !row.starts_with("──")).skip(1);
    let mut rows: Vec<_> = rows.take_while(|row| !row.starts_with("──")).collect();
    rows.reverse();
    rows.join("\n")
}

#[track_caller]
fn wait_editor(terminal: &Terminal, text: &str) {
    terminal.wait_until(&format!("{text:?} in the editor"), |screen| editor(screen) == text);
}
