//! A script's function as the body of a tool, or as a provider's stream.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value as Json;

use super::args::{Arg, Args, Data, Options, returned};
use crate::{
    chat::ToolOutput,
    registry::{Execute, Job},
    script::{Function, Native, Value},
};

const ANSWER: &str = "pi.ToolAnswer";

pub fn body(function: Function) -> Arc<dyn Execute> {
    Arc::new(move |arguments: Json, job: Job| {
        let function = function.clone();
        async move {
            let update = Native::now(move |_, values| {
                let progress = Args::checked(&[("progress", ANSWER)], values)?.take("progress")?;
                (job.update)(output(progress)?);
                Ok(Value::Null)
            });
            let cwd = job.place.and_then(|place| place.cwd).unwrap_or(job.cwd).display().to_string();
            let handle = Value::map([
                ("id", job.id.into()),
                ("cwd", cwd.into()),
                ("agent", job.scope.agent.as_deref().into()),
                ("update", update.into()),
            ]);
            let call = function.call(vec![arguments.into(), handle], job.scope);
            let result = job.cancel.run_until_cancelled(call).await.context("Aborted by the user.")??;
            output(returned(&function, result, ANSWER)?).with_context(|| function.origin().to_owned())
        }
    })
}

fn output(answer: Value) -> Result<ToolOutput> {
    let mut fields = Options::or_just("content", answer).0;
    fields.retain(|_, value| !value.is_null());
    // So a tool can return what `call_tool` gave it.
    if let Some(text) = fields.remove("text") {
        fields.entry("content".into()).or_insert(text);
    }
    Ok(Data::read(Value::Map(fields))?.0)
}

/// A tool's parameters as vendors take them.
pub fn schema(mut schema: Json) -> Result<Json> {
    let fields = schema.as_object_mut().context("the parameters are a JSON Schema")?;
    let is_bare = !fields.contains_key("type") && !fields.contains_key("properties") && !fields.is_empty();
    let is_object = !is_bare && *fields.entry("type").or_insert("object".into()) == "object";
    ensure!(is_object, "the parameters are the JSON Schema of an object, with its \"type\" and \"properties\"");
    fields.entry("properties").or_insert(Json::Object(Default::default()));
    mend(&mut schema, "parameters")?;
    Ok(schema)
}

/// Lua writes an empty list as it does an empty map, which this mends. It refuses the usual slips, since vendors
/// answer every request that has such a schema with an error.
fn mend(schema: &mut Json, at: &str) -> Result<()> {
    const TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "array", "object", "null"];
    let fields = match schema {
        Json::Object(fields) => fields,
        Json::Bool(_) => return Ok(()),
        other => bail!("{at} must be a schema, which is a table with a \"type\", not {other}"),
    };
    let is_array = fields.get("type").is_some_and(|kind| kind == "array");
    for (key, value) in fields {
        let is_list = matches!(key.as_str(), "required" | "enum" | "examples") || (is_array && key == "default");
        let at = || format!("{at}.{key}");
        match (key.as_str(), &mut *value) {
            (_, Json::Object(empty)) if is_list && empty.is_empty() => *value = Json::Array(Vec::new()),
            ("type", Json::String(kind)) if !TYPES.contains(&kind.as_str()) => {
                bail!("{} is \"{kind}\", and must be one of {}", at(), TYPES.join(", "))
            }
            ("required", Json::Bool(_) | Json::String(_)) => {
                bail!("{} must be a list of names, beside the \"properties\" that it names", at())
            }
            ("properties" | "patternProperties" | "$defs" | "definitions", Json::Object(named)) => {
                named.iter_mut().try_for_each(|(name, inner)| mend(inner, &format!("{}.{name}", at())))?;
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems" | "items", Json::Array(each)) => {
                each.iter_mut().try_for_each(|inner| mend(inner, &at()))?;
            }
            ("items" | "additionalProperties" | "not", inner) => mend(inner, &at())?,
            _ => {}
        }
    }
    Ok(())
}
