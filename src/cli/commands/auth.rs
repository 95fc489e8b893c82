//! `pi auth`: storing, removing, checking and printing API keys.

use std::{
    io::{self, BufRead, IsTerminal, Read, Write},
    process::ExitCode,
    sync::Arc,
};

use anyhow::{Result, bail, ensure};
use rustix::termios::{LocalModes, OptionalActions, SpecialCodeIndex, tcgetattr, tcsetattr};
use serde_json::json;

use crate::{
    cli::stdio::{note, print},
    config::Config,
    provider::{Account, Models, Origin},
    registry::Registry,
};

/// Far above the longest key, which is Bedrock's.
const MAX_LINE: u64 = 64 << 10;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Store, remove or check API keys
    Auth {
        #[command(subcommand)]
        action: Option<Action>,
    },
}

#[derive(clap::Subcommand)]
pub enum Action {
    /// List the providers, and where each one's key comes from
    List,
    /// Store a key, $VARIABLE or !command, read from the terminal without echo, or from stdin
    Login {
        provider: String,
        /// Pi's flag for storing a key, which is all that is done here
        #[arg(long, hide = true)]
        api_key: bool,
    },
    /// Remove what is stored for a provider
    Logout { provider: String },
    /// Print ready, not_ready or invalid, and exit with 0, 1 or 2; the vendor is not asked
    Check {
        #[command(flatten)]
        whose: Whose,
        /// Print { status, provider } as JSON
        #[arg(long)]
        json: bool,
        /// Print the key when it is ready
        #[arg(long)]
        credentials: bool,
        /// Pi's flag for subscriptions
        #[arg(long, hide = true)]
        no_refresh: bool,
    },
    /// Print a provider's key
    PrintApiKey {
        #[command(flatten)]
        whose: Whose,
    },
}

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub struct Whose {
    /// The provider's id
    #[arg(long, value_name = "ID")]
    provider: Option<String>,
    /// A model, which stands for its provider
    #[arg(long, value_name = "PATTERN")]
    model: Option<String>,
}

impl Whose {
    async fn provider(&self, models: &Models) -> Result<String> {
        match (&self.provider, &self.model) {
            (Some(provider), None) => Ok(provider.clone()),
            (provider, model) => Ok(models.resolve(provider.as_deref(), model.as_deref()).await?.0.provider.clone()),
        }
    }
}

impl Command {
    pub async fn run(self, config: Arc<Config>) -> Result<ExitCode> {
        let Self::Auth { action } = self;
        let models = Models::new(config.clone(), &Registry::default(), None);
        models.problems().iter().for_each(note);
        match action.unwrap_or(Action::List) {
            Action::List => list(&models)?,
            Action::Login { provider, .. } => {
                let account = models.account(&provider)?;
                let (answer, key) = ask(&account)?;
                let path = models.log_in(&account, &key, &answer)?;
                print(&format!("Saved the login for {} in {}", account.name, config.dirs.shorten(&path)))?;
                if let Err(error) = models.key(&account.id).await {
                    note(format!("{error:#}"));
                }
            }
            Action::Logout { provider } => {
                let done = if models.log_out(&provider)? { "Removed the login for" } else { "Nothing is stored for" };
                print(&format!("{done} {provider}"))?;
                if let Some(origin) = models.account(&provider).ok().and_then(|it| it.origin).filter(Origin::is_secret)
                {
                    note(format!("it still has a key, from {origin}"));
                }
            }
            Action::Check { whose, json, credentials, .. } => return check(&models, &whose, json, credentials).await,
            Action::PrintApiKey { whose } => {
                let provider = whose.provider(&models).await?;
                let (origin, key) = models.key(&provider).await?;
                ensure!(!key.is_empty(), "{provider} has no key to print: {origin}");
                print(&key)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn list(models: &Models) -> io::Result<()> {
    let mut accounts = models.accounts();
    accounts.sort_by_key(|account| (!account.origin.is_some_and(|it| it.is_secret()), account.origin.is_none()));
    let width = accounts.iter().map(|account| account.id.chars().count()).max().unwrap_or(0);
    let line = |account: &Account| match (account.origin, account.variable) {
        (Some(origin), _) => format!("{:width$}  ready: {origin}", account.id),
        (None, Some(variable)) if !account.stored => format!("{:width$}  no key ({variable})", account.id),
        (None, _) => format!("{:width$}  no key", account.id),
    };
    print(&accounts.iter().map(line).collect::<Vec<_>>().join("\n"))
}

async fn check(models: &Models, whose: &Whose, as_json: bool, credentials: bool) -> Result<ExitCode> {
    let provider = whose.provider(models).await;
    let named = provider.as_ref().ok().or(whose.provider.as_ref()).or(whose.model.as_ref()).cloned();
    let found = match provider {
        Ok(id) if models.account(&id).is_err() => models.key(&id).await.map_err(|why| (1, "provider_not_found", why)),
        Ok(id) => models.key(&id).await.map_err(|why| (1, "credentials_not_configured", why)),
        Err(why) => Err((2, "invalid_state", why)),
    };
    let code = found.as_ref().map_or_else(|(code, ..)| *code, |_| 0);
    let status = ["ready", "not_ready", "invalid"][usize::from(code)];
    let mut report = json!({ "status": status, "provider": named });
    match found {
        Ok((_, key)) => {
            report["authType"] = "api_key".into();
            if credentials && !key.is_empty() {
                report["credentials"] = key.into();
            }
        }
        Err((_, reason, why)) => {
            report["reason"] = reason.into();
            note(format!("{why:#}"));
        }
    }
    print(&if as_json { report.to_string() } else { report["credentials"].as_str().unwrap_or(status).into() })?;
    Ok(code.into())
}

/// The answer to the account's question, and its key. A pipe gives only the key.
fn ask(account: &Account) -> Result<(String, String)> {
    if !io::stdin().is_terminal() {
        let mut key = String::new();
        io::stdin().take(MAX_LINE).read_to_string(&mut key)?;
        return Ok((String::new(), key.trim_start_matches('\u{feff}').into()));
    }
    if account.signed_in {
        note(format!("a key replaces Pi's sign-in to {}; Ctrl+C keeps it", account.name));
    }
    let answer = match &account.question {
        Some(question) if question.usual.is_empty() => read_line(&question.prompt, true)?,
        Some(question) => read_line(&format!("{} [{}]", question.prompt, question.usual), true)?,
        None => String::new(),
    };
    let optional = if account.local { ", if it wants one" } else { "" };
    Ok((answer, read_line(&format!("API key for {}{optional}", account.name), false)?))
}

/// Ctrl+C ends the line instead of the process, so that the echo is always put back.
fn read_line(prompt: &str, echo: bool) -> Result<String> {
    const INTERRUPT: u8 = 3;
    let before = tcgetattr(io::stdin())?;
    let mut during = before.clone();
    during.local_modes.remove(if echo { LocalModes::ISIG } else { LocalModes::ISIG | LocalModes::ECHO });
    during.special_codes[SpecialCodeIndex::VEOL] = INTERRUPT;
    tcsetattr(io::stdin(), OptionalActions::Now, &during)?;
    let typed = write!(io::stderr(), "{prompt}: ").and_then(|()| {
        let mut input = io::stdin().lock();
        let line = input.fill_buf()?.to_vec();
        input.consume(line.len());
        Ok(line)
    });
    tcsetattr(io::stdin(), OptionalActions::Now, &before)?;
    let typed = typed?;
    let entered = typed.ends_with(b"\n");
    if !echo || !entered {
        writeln!(io::stderr())?;
    }
    if !entered {
        bail!("cancelled; nothing was saved");
    }
    Ok(String::from_utf8_lossy(&typed).into())
}
