//! One agent for each folder, all at once in one process: `cargo run --example several -- FOLDER...`.

use pi_lua::{Agent, Options};
use tokio::task::JoinSet;

async fn describe(folder: String) -> anyhow::Result<String> {
    let agent = Agent::start(Options::new().cwd(&folder).only_tools(["read", "ls"])).await?;
    let answer = agent.ask("Say in one sentence what this project does.").await;
    agent.shutdown().await;
    Ok(format!("{folder}: {}", answer?))
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mut agents: JoinSet<_> = std::env::args().skip(1).map(describe).collect();
    while let Some(described) = agents.join_next().await {
        println!("{}", described??);
    }
    Ok(())
}
