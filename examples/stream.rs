//! A run as it happens, with a guard written in Rust: `cargo run --example stream -- "PROMPT"`.

use std::io::Write;

use pi_lua::{Agent, Event, Options};
use serde_json::{Value, json};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let options = Options::new().only_tools(["read", "ls", "find"]).on("tool_call", |event| async move {
        let is_secret = event["input"]["path"].as_str().is_some_and(|path| path.ends_with(".env"));
        Ok(if is_secret { json!({ "block": true, "reason": "that file is secret" }) } else { Value::Null })
    });
    let agent = Agent::start(options).await?;

    let mut run = agent.prompt(std::env::args().nth(1).unwrap_or("What is in this folder?".into())).await?;
    while let Some(event) = run.next().await {
        match event {
            Event::ToolStart { name, arguments, .. } => println!("[{name} {arguments}]"),
            Event::Notice(text) => eprintln!("{text}"),
            event => print!("{}", event.text().unwrap_or_default()),
        }
        std::io::stdout().flush()?;
    }
    run.answer().await?;

    let usage = agent.usage().await;
    println!("\n[{} tokens, ${:.4}]", usage.total_tokens, usage.cost.total);
    agent.shutdown().await;
    Ok(())
}
