//! `pi.on` and `pi.emit`.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value as Json;
use strum::VariantNames;

use super::{
    Area,
    shape::{At, conform_keys},
};
use crate::{
    chat::did_you_mean,
    registry::{EventKind, Hook, Listener, Payload, Scope},
    script::{Cx, Function, Value},
};

pub const AREA: Area = Area {
    title: "Listen",
    doc: "Handlers run in the order in which their scripts loaded, and each sees what the earlier ones changed. An \
          event is a copy: to change something, return it.",
    functions: functions! {
        /// Handles one of the events listed below, or one that scripts `emit`, whose name has a colon.
        "on"("event": "string", "handler": "fun(event: any): any") = now writes, on;
        /// Calls the handlers of an event such as `mcp:call`, in any script, and gives what they returned, but for
        /// nothing. A handler's error is raised here.
        "emit"("event": "string", "data?": "any") -> "any[]" = waits, emit;
    },
    types: &[],
};

fn on(cx: &Cx, name: String, function: Function) -> Result<()> {
    if name.contains(':') {
        cx.contribute(|own| own.listeners.push(Listener { name, handler: function.callback() }));
        return Ok(());
    }
    let Ok(event) = name.parse::<EventKind>() else {
        match did_you_mean(&name, EventKind::VARIANTS.iter().copied()) {
            hint if hint.is_empty() => bail!("unknown event \"{name}\"; the name of a script's own has a colon"),
            hint => bail!("unknown event \"{name}\"{hint}"),
        }
    };
    let handler = move |payload: Payload, scope: Scope| {
        let function = function.clone();
        async move {
            let result = function.call(vec![payload.into()], scope).await?;
            answer(event, result).with_context(|| function.origin().to_owned())
        }
    };
    cx.contribute(|own| own.hooks.push(Hook { event, handler: Arc::new(handler) }));
    Ok(())
}

/// What a handler returned, held to the keys that its event takes.
fn answer(event: EventKind, result: Value) -> Result<Json> {
    let results = event.spec().results;
    let mut keys = match (result, results) {
        (Value::Null | Value::Bool(false), _) | (_, []) => return Ok(Json::Null),
        (Value::Map(keys), _) => keys,
        // Where a list is all that there is to return, it needs no key.
        (list @ Value::List(_), [(key, kind)]) if kind.ends_with("[]") => [(key.to_string(), list)].into(),
        (other, _) => {
            let keys: Vec<_> = results.iter().map(|(key, _)| *key).collect();
            bail!("a handler of {event} returns nothing or a table of {}, not {}", keys.join(", "), other.kind())
        }
    };
    conform_keys(&mut keys, results, At::Root(&format!("the result of {event}")))?;
    Value::Map(keys).into_json()
}

async fn emit(cx: Cx, name: String, data: Json) -> Result<Vec<Json>> {
    ensure!(name.contains(':'), "the name of a script's own event has a colon, as in \"{}:{name}\"", cx.owner.name());
    let registry = cx.agent.registry();
    let listeners: Vec<_> = registry.each(|it| &it.listeners).filter(|(_, it)| it.name == name).collect();
    let mut results = Vec::new();
    for (_, listener) in listeners {
        let result = listener.handler.call(data.clone().into(), cx.scope.nested()?).await?;
        results.extend((!result.is_null()).then_some(result));
    }
    Ok(results)
}
