//! The model layer by itself, with a tool loop of our own: `cargo run --example model -- [MODEL]`.

use pi_lua::{Content, Message, Model, Options, Request, ToolResult, ToolSpec};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Count {
    text: String,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let model =
        Model::find(std::env::args().nth(1).map_or_else(Options::new, |name| Options::new().model(name))).await?;
    let mut request = Request::from("How many characters has the word \"strawberry\"?");
    request.tools.push(ToolSpec::of::<Count>("count", "Count the characters of a text"));
    loop {
        let answer = model.complete(&request, |event| print!("{}", event.text().unwrap_or_default())).await?;
        let calls: Vec<_> = answer.tool_calls().cloned().collect();
        if calls.is_empty() {
            println!("\n[{}]", model.name());
            return Ok(());
        }
        request.messages.push(Message::Assistant(answer));
        for call in calls {
            let Count { text } = serde_json::from_value(call.arguments)?;
            request.messages.push(Message::ToolResult(ToolResult {
                tool_call_id: call.id,
                tool_name: call.name,
                content: vec![Content::text(text.chars().count().to_string())],
                ..ToolResult::default()
            }));
        }
    }
}
