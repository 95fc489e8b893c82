//! What is registered for a script that has never loaded, since it may be a guard.

use std::sync::Arc;

use serde_json::{Value as Json, json};
use tokio::sync::OnceCell;

use crate::{
    agent::Agent,
    chat::Owner,
    registry::{EventKind, Hook},
    ui::{Answer, Dialog},
};

/// Lets no tool run until the user has agreed to go without the script.
pub fn ask_first(agent: &Agent, owner: &Owner) -> Hook {
    let (agent, owner, agreed) = (agent.clone(), owner.clone(), Arc::new(OnceCell::new()));
    let handler = move |_, _| {
        let (agent, agreed) = (agent.clone(), agreed.clone());
        let name = agent.config().dirs.shorten_within(owner.as_str());
        async move {
            let title = "Run tools without a script?".into();
            let message = format!("{name} could not load. If it guards tool calls, they now run unchecked.");
            let ask = async || match agent.ask(Dialog::Confirm { title, message }, None).await {
                Some(Answer::Confirmed(true)) => Ok(()),
                _ => Err(json!({ "block": true, "reason": "it could not load, and no tool may run without it" })),
            };
            Ok(agreed.get_or_try_init(ask).await.err().unwrap_or(Json::Null))
        }
    };
    Hook { event: EventKind::ToolCall, handler: Arc::new(handler) }
}
