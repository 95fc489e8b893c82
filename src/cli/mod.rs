//! The command line: arguments, subcommands, and the print, JSON and RPC modes.

mod args;
mod commands;
mod flags;
mod headless;
mod inputs;
mod print;
pub mod rpc;
mod sink;
mod start;
mod stdio;

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
    sync::Arc,
};

use anyhow::{Result, ensure};
use clap::error::ErrorKind;
use tokio::runtime::Builder;

use self::{
    args::{AgentArgs, Cli, Format, Global},
    flags::{Misuse, ScriptFlag},
    headless::{Signals, Task},
    print::Print,
    rpc::Rpc,
    start::{Purpose, Started},
    stdio::{note, print},
};
use crate::{agent::Agent, script::Host, tui, ui::Mode};

/// The status of a mistake on the command line, as clap gives it.
const MISUSE: u8 = 2;
/// The status that a shell gives a process which SIGPIPE ended.
const BROKEN_PIPE: u8 = 141;

/// The whole `pi` command: does what this process's arguments ask, on a runtime of its own. The process should end
/// when it returns.
pub fn command_line() -> ExitCode {
    // Once a block this large has been freed, glibc keeps up to twice as much in hand (see mallopt(3)). Otherwise it
    // gives each request's buffers back to the kernel and asks for them again, which is a tenth of a turn.
    drop(std::hint::black_box(Vec::<u8>::with_capacity(4 << 20)));
    let words = || std::env::args_os().skip(1);
    let ran = match flags::parse(words()) {
        Ok(cli) if cli.version => print(env!("CARGO_PKG_VERSION")).map(|()| ExitCode::SUCCESS).map_err(Into::into),
        Ok(cli) => block_on(mode_of(&cli), run(cli)),
        Err(error) => match flags::parse(words().filter(|word| word != "-h" && word != "--help")) {
            Ok(cli) if error.kind() == ErrorKind::DisplayHelp && cli.command.is_none() => {
                block_on(Mode::Print, help(cli))
            }
            _ => error.exit(),
        },
    };
    ran.unwrap_or_else(|error| {
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return BROKEN_PIPE.into();
        }
        note(format!("{error:#}"));
        if error.is::<Misuse>() { MISUSE.into() } else { ExitCode::FAILURE }
    })
}

fn mode_of(cli: &Cli) -> Mode {
    match cli.mode {
        Format::Rpc => Mode::Rpc,
        Format::Json => Mode::Json,
        Format::Text if cli.print || !io::stdin().is_terminal() || !io::stdout().is_terminal() => Mode::Print,
        Format::Text => Mode::Tui,
    }
}

fn block_on(mode: Mode, work: impl Future<Output = Result<ExitCode>>) -> Result<ExitCode> {
    // The agent mostly waits, and handing a piece of a stream to another thread costs more than dealing with it. Only
    // the terminal needs the agent off its own thread, so that a key never waits for a long request to be built.
    let runtime = match mode {
        Mode::Tui => Builder::new_multi_thread().worker_threads(1).enable_all().build()?,
        _ => Builder::new_current_thread().enable_all().build()?,
    };
    let status = runtime.block_on(work);
    // A thread that is stuck in a read must not hold up the end.
    runtime.shutdown_background();
    status
}

async fn run(cli: Cli) -> Result<ExitCode> {
    let mode = mode_of(&cli);
    let Cli { command, mut messages, global, agent: args, script_flags, .. } = cli;
    if let Some(command) = command {
        return command.run(&global, &script_flags).await;
    }
    if let Some(search) = cli.list_models.filter(|_| cli.export.is_empty()) {
        let list = |agent: Agent, _| async move { commands::models::list(&agent, &search).await };
        return look(&global, &args, &script_flags, list).await;
    }
    let mut config = start::config(&global, &args)?;
    if let [input, output @ ..] = &cli.export[..] {
        return commands::export::run(&config, input, output.first().map(AsRef::as_ref));
    }
    if let Some(theme) = cli.use_theme {
        config = config.with_setting("theme", theme.into())?;
    }
    if cli.verbose {
        config = config.with_setting("quietStartup", false.into())?;
    }
    let purpose = Purpose::Run(mode);
    match mode {
        Mode::Tui => {
            let Started { agent, events, host } = start::agent(config.clone(), &args, &script_flags, purpose)?;
            let asked = agent.clone();
            let inputs = Box::pin(async move {
                flags::settle(&script_flags, &asked, &mut messages)?;
                inputs::gather_aside(asked, config, String::new(), messages).await
            });
            tui::run(agent, events, host, tui::Launch { inputs, resume: args.session.resume }).await
        }
        Mode::Rpc => {
            let signals = Signals::listen()?;
            let started = start::agent(config, &args, &script_flags, purpose)?;
            let (agent, host) = (started.agent.clone(), started.host.clone());
            let front = Rpc::new(agent.clone(), async move {
                start::checked(&agent, &host, &script_flags, &mut messages).await?;
                ensure!(
                    messages.is_empty(),
                    Misuse("--mode rpc takes no messages or files; send a prompt command".into())
                );
                Ok(())
            });
            headless::drive(started, signals, front).await
        }
        Mode::Print | Mode::Json => {
            let (piped, signals) = (inputs::piped()?, Signals::listen()?);
            let started = start::agent(config.clone(), &args, &script_flags, purpose)?;
            let (agent, host) = (started.agent.clone(), started.host.clone());
            let front = Print::new(agent.clone(), async move {
                start::checked(&agent, &host, &script_flags, &mut messages).await?;
                inputs::gather_aside(agent, config, piped, messages).await
            });
            headless::drive(started, signals, front).await
        }
    }
}

/// Runs `work` with an agent that is ready, calls no model by itself and changes no session.
async fn look<F>(
    global: &Global,
    args: &AgentArgs,
    flags: &[ScriptFlag],
    work: impl FnOnce(Agent, Arc<Host>) -> F,
) -> Result<ExitCode>
where
    F: Future<Output = Result<ExitCode>>,
{
    let (config, signals) = (start::config(global, args)?, Signals::listen()?);
    let started = start::agent(config, args, flags, Purpose::Look)?;
    let (agent, host) = (started.agent.clone(), started.host.clone());
    let work = async move {
        agent.ready().await;
        work(agent, host).await
    };
    headless::drive(started, signals, Task::new(work)).await
}

async fn help(cli: Cli) -> Result<ExitCode> {
    let args = AgentArgs { resources: cli.agent.resources, ..AgentArgs::default() };
    look(&cli.global, &args, &[], |agent, _| async move {
        flags::with_scripts(&agent.registry()).print_help()?;
        Ok(ExitCode::SUCCESS)
    })
    .await
}
