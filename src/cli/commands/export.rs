//! `pi --export INPUT [OUTPUT]`.

use std::{path::Path, process::ExitCode};

use anyhow::Result;

use crate::{
    config::Config,
    session::{Session, export},
};

/// Writes the session at `input` to `output`, or to a page in the working folder.
pub fn run(config: &Config, input: &Path, output: Option<&Path>) -> Result<ExitCode> {
    let dirs = &config.dirs;
    let resolve = |path: &Path| dirs.expand(&path.to_string_lossy(), &dirs.cwd);
    let mut session = Session::read(&resolve(input))?;
    let written = export::write(&session.snapshot(), Some(&output.map_or_else(|| dirs.cwd.clone(), resolve)))?;
    for notice in session.take_notices() {
        eprintln!("{notice}");
    }
    println!("Exported to: {}", written.display());
    Ok(ExitCode::SUCCESS)
}
