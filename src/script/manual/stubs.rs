//! Annotations from which the Lua language server completes and checks `pi.`.

use strum::VariantArray;

use super::COMMON;
use crate::{
    registry::EventKind,
    script::{
        Def,
        api::{self, Field, Form},
    },
};

const HEAD: &str = "\
---@meta
-- Written by `pi types`; changes here are lost.

---@class pi
pi = {}

---JSON's null, where a table must hold one.
---@type any
pi.null = {}";

pub fn stubs() -> String {
    let mut namespaces: Vec<_> = api::functions().filter_map(|def| Some(def.name.split_once('.')?.0)).collect();
    namespaces.sort_unstable();
    namespaces.dedup();
    let mut blocks = vec![HEAD.to_owned()];
    blocks.push(namespaces.iter().map(|name| format!("---@class pi.{name}\npi.{name} = {{}}\n")).collect());
    blocks.extend(api::functions().map(function));
    blocks.extend(api::types().map(|it| match it.form {
        // A union with `string` would have the server object to every loop over a message's content.
        Form::Alias(_) if it.name == "pi.Blocks" => format!("{}---@alias pi.Blocks pi.Content[]|any", comment(it.doc)),
        Form::Alias(kind) => format!("{}---@alias {} {kind}", comment(it.doc), it.name),
        Form::Record(fields) | Form::Open(fields) => class(it.doc, it.name, fields),
    }));
    blocks.push(class("", "pi.Event", COMMON));
    blocks.extend(EventKind::VARIANTS.iter().map(|event| event_classes(*event)));
    blocks.iter().map(|block| block.trim_end()).collect::<Vec<_>>().join("\n\n")
}

fn comment(doc: &str) -> String {
    if doc.is_empty() { String::new() } else { format!("---{doc}\n") }
}

fn function(def: &Def) -> String {
    let mut lines: Vec<_> = def.params.iter().map(|(name, kind)| format!("---@param {name} {kind}\n")).collect();
    lines.extend((!def.returns.is_empty()).then(|| format!("---@return {}\n", def.returns)));
    for event in EventKind::VARIANTS.iter().filter(|_| def.name == "on") {
        let result = match event.spec().results {
            [] => String::new(),
            [(_, list)] if list.ends_with("[]") => format!(": pi.result.{event}|{list}|nil"),
            _ => format!(": pi.result.{event}?"),
        };
        lines.push(format!("---@overload fun(event: \"{event}\", handler: fun(event: pi.event.{event}){result})\n"));
    }
    let names = def.params.iter().map(|(name, _)| name.trim_end_matches('?')).collect::<Vec<_>>().join(", ");
    format!("{}{}function pi.{}({names}) end", comment(def.doc), lines.concat(), def.name)
}

fn class(doc: &str, name: &str, fields: &[Field]) -> String {
    let field = |it: &Field| format!("{}---@field {} {}\n", comment(it.doc), it.name, it.kind);
    format!("{}---@class {name}\n{}", comment(doc), fields.iter().map(field).collect::<String>())
}

fn event_classes(event: EventKind) -> String {
    let spec = event.spec();
    let mut lines = vec![format!("{}---@class pi.event.{event}: pi.Event", comment(spec.doc))];
    lines.extend(spec.fields.iter().map(|(name, kind)| format!("---@field {name} {kind}")));
    lines.extend((!spec.results.is_empty()).then(|| format!("\n---@class pi.result.{event}")));
    lines.extend(spec.results.iter().map(|(name, kind)| format!("---@field {name}? {kind}")));
    lines.join("\n")
}
