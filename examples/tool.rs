// The agent with a tool written in Rust: `cargo run --example tool`.

use pi_lua::{Agent, Options, Tool};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Sum {
    /// The numbers to add up
    numbers: Vec<f64>,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let add =
        Tool::new("add", "Add numbers", |sum: Sum, _| async move { Ok(sum.numbers.iter().sum::<f64>().to_string()) });
    let agent = Agent::start(Options::new().tool(add).only_tools(["add"])).await?;
    println!("{}", agent.ask("What is 1234 + 5678?").await?);
    agent.shutdown().await;
    Ok(())
}
