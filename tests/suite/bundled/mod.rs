//! The bundled scripts and the examples, each through the binary.

mod ask;
mod background;
mod checkpoint;
mod costs;
mod display;
mod examples;
mod guards;
mod mcp;
mod memory;
mod permission_gate;
mod plan_mode;
mod protected_paths;
mod sandbox;
mod ssh;
mod subagent;
mod todo;
mod web;

/// Says why a test did nothing, past the harness's capture of output.
fn skip(why: &str) {
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    std::io::Write::write_all(&mut std::io::stderr(), format!("SKIPPED {test}: {why}\n").as_bytes()).unwrap();
}
