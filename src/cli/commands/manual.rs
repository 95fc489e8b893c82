//! `pi completions` and `pi man`, both made from the definition of the options.

use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::{args::Cli, stdio::print};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the completions for a shell
    Completions { shell: Shell },
    /// Print the manual page, as roff
    Man,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        let mut text = Vec::new();
        match self {
            Self::Completions { shell } => clap_complete::generate(shell, &mut Cli::command(), "pi", &mut text),
            Self::Man => clap_mangen::Man::new(Cli::command()).render(&mut text)?,
        }
        print(String::from_utf8_lossy(&text).trim_end())?;
        Ok(ExitCode::SUCCESS)
    }
}
