//! `pi completions` and `pi man`, both made from the definition of the options.

use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::{
    Man,
    roff::{Roff, bold, roman},
};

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
            Self::Man => page(&mut text)?,
        }
        print(String::from_utf8_lossy(&text).trim_end())?;
        Ok(ExitCode::SUCCESS)
    }
}

/// One page that has the subcommands too, where `clap_mangen` would refer to a page for each.
fn page(text: &mut Vec<u8>) -> Result<()> {
    let mut command = Cli::command();
    command.build();
    let man = Man::new(command.clone()).title("PI");
    man.render_title(text)?;
    man.render_name_section(text)?;
    man.render_synopsis_section(text)?;
    man.render_options_section(text)?;
    let mut roff = Roff::new();
    describe_subcommands(&command, roff.control("SH", ["SUBCOMMANDS"]));
    roff.control("SH", ["SEE ALSO"]).text([bold("pi docs"), roman(" prints the whole manual.")]);
    Ok(roff.to_writer(text)?)
}

fn describe_subcommands(parent: &clap::Command, roff: &mut Roff) {
    let words = |help: Option<&clap::builder::StyledStr>| roman(help.map(ToString::to_string).unwrap_or_default());
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        roff.control("SS", command.get_bin_name()).text([words(command.get_about())]);
        // The options under a heading are those of `pi` itself.
        let own = command.get_arguments().filter(|arg| arg.get_help_heading().is_none() && arg.get_id() != "help");
        for arg in own.filter(|arg| !arg.is_global_set() && !arg.is_hide_set()) {
            let short = arg.get_short().map(|short| format!("-{short}, ")).unwrap_or_default();
            roff.control("TP", []).text([bold(format!("{short}{arg}"))]).text([words(arg.get_help())]);
        }
        describe_subcommands(command, roff);
    }
}
