//! `pi.on` and `pi.emit`.

use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::Value as Json;
use strum::VariantNames;

use super::{
    Area, Field,
    shape::{At, conform_keys},
};
use crate::{
    chat::did_you_mean,
    registry::{EventKind, Hook, Listener, Payload, Scope},
    script::{Cx, Function, Script, Value},
};

const LAST_VALUE: &str = " (Rhai returns the last statement's value even after `;`; `return;` returns nothing)";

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

/// What every event has beside its own fields.
pub const COMMON: &[Field] = &[
    Field { name: "type", kind: "string", doc: "The event's name." },
    Field { name: "agent?", kind: "string", doc: "The child agent that fired it, if one did." },
    Field { name: "preview?", kind: "boolean", doc: "The request is only being inspected." },
];

/// Fails if `key` is no field of the event: a guard that compares `event.tool` would otherwise let everything pass.
/// One function may handle several events, so the fields of any that the script handles are allowed.
pub fn check_field(script: &Script, event: EventKind, key: &str) -> Result<()> {
    let own = |event: EventKind| event.spec().fields.iter().map(|(name, _)| name.trim_end_matches('?'));
    let known = || own(event).chain(COMMON.iter().map(|field| field.name.trim_end_matches('?')));
    if known().any(|name| name == key) {
        return Ok(());
    }
    // A version that has retired has no hooks left to judge by.
    let hooks = script.contribution().hooks;
    if hooks.is_empty() || hooks.iter().any(|hook| own(hook.event).any(|name| name == key)) {
        return Ok(());
    }
    let (fields, hint) = (known().collect::<Vec<_>>().join(", "), did_you_mean(key, known()));
    bail!("{event} has no field \"{key}\" (it has {fields}){hint}")
}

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
    let function = function.handling(event);
    let advice = if cx.is_rhai() { LAST_VALUE } else { "" };
    let handler = move |payload: Payload, scope: Scope| {
        let function = function.clone();
        async move {
            let result = function.call(vec![payload.into()], scope).await?;
            answer(event, result).map_err(|error| anyhow!("{}: {error:#}{advice}", function.origin()))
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
