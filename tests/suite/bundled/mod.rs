//! The bundled scripts and the examples, each through the binary.

mod examples;
