//! The bundled scripts and the examples, each through the binary.

mod ask;
mod background;
mod checkpoint;
mod examples;
mod memory;
mod subagent;
mod todo;
