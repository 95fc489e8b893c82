//! The functions that scripts call.

use anyhow::{Result, bail};
use serde_json::json;

use super::{Body, Cx, Def, Value};
use crate::registry::{EventKind, Hook};

const ALL: &[Def] = &[Def {
    name: "on",
    doc: "Handles an event.",
    params: &[("event", "string"), ("handler", "function")],
    returns: "",
    body: Body::Now(on),
}];

pub fn functions() -> impl Iterator<Item = &'static Def> {
    ALL.iter()
}

fn on(cx: &Cx, arguments: Vec<Value>) -> Result<Value> {
    let [Value::Text(name), Value::Function(function)] = &arguments[..] else { bail!("needs an event and a function") };
    let (event, callback): (EventKind, _) = (name.parse()?, function.clone().callback());
    let handler = move |payload, scope| {
        let callback = callback.clone();
        async move {
            let result = callback.call(payload, scope).await?;
            Ok(if result.is_array() { json!({ "sections": result }) } else { result })
        }
    };
    cx.contribute(|all| all.hooks.push(Hook { event, handler: std::sync::Arc::new(handler) }));
    Ok(Value::Null)
}
