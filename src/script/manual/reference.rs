//! docs/reference.md, and its single entries for `pi docs NAME`.

use strum::VariantArray;

use super::COMMON;
use crate::{
    registry::EventKind,
    script::{
        Body, Def,
        api::{self, AREAS, Area, Field, Form, Type},
    },
};

const HEAD: &str = "\
# Script reference

Every function, event and type; [Scripting](scripting.md) is the tutorial. `pi docs NAME` prints one entry, such as
`pi.exec` or `tool_call`. This page is the output of `pi docs reference`.

- Rhai has the same functions, such as `pi::ui::notify(...)`. \"Nothing\" is `nil` in Lua and `()` in Rhai.
- Types are written as the Lua language server writes them. What ends in `?` may be left out.
- A failure raises an error. So does an unknown event, option or result key, with the nearest right name.
- A function marked *waits* lets the script's other functions run meanwhile. It cannot be called from a callback of
  Lua's `gsub` or `sort`.
- A *preview* is a run of the hooks for `/context` or `pi context`, which must change nothing.
- `pi.null` stands for JSON's null, where a Lua table must hold one.";

pub fn reference() -> String {
    let events = format!("## Events\n\nEach event also has these fields:\n\n{}", fields(COMMON));
    let mut blocks = vec![HEAD.to_owned()];
    for area in AREAS {
        blocks.push(section(area));
        if area.functions.iter().any(|def| def.name == "on") {
            blocks.push(events.clone());
            blocks.extend(EventKind::VARIANTS.iter().map(|it| event(*it)));
        }
    }
    blocks.join("\n\n")
}

/// The names that [`entry`] knows.
pub fn names() -> impl Iterator<Item = &'static str> {
    api::functions().map(|def| def.name).chain(EventKind::VARIANTS.iter().map(|event| event.name()))
}

/// A function, a namespace, an event or a type, followed by the types that it names.
pub fn entry(name: &str) -> Option<String> {
    let name = name.replace("::", ".");
    let name = name.strip_prefix("pi.").unwrap_or(&name);
    let is_meant = |def: &&Def| def.name == name || def.name.split_once('.').is_some_and(|(outer, _)| outer == name);
    let mut blocks: Vec<_> = api::functions().filter(is_meant).map(function).collect();
    blocks.extend(name.parse().ok().map(event));
    let mut left: Vec<_> = api::types().collect();
    blocks.extend(left.extract_if(.., |it| it.name[3..] == *name).map(definition));
    let mut next = 0;
    while let Some(block) = blocks.get(next).cloned() {
        let words = || block.split(|char: char| !char.is_alphanumeric() && char != '.');
        blocks.extend(left.extract_if(.., |it| words().any(|word| word == it.name)).map(definition));
        next += 1;
    }
    (!blocks.is_empty()).then(|| blocks.join("\n\n"))
}

fn section(area: &Area) -> String {
    let head = [format!("## {}", area.title), area.doc.into()].into_iter().filter(|text| !text.is_empty());
    let blocks = head.chain(area.functions.iter().map(function)).chain(area.types.iter().map(definition));
    blocks.collect::<Vec<_>>().join("\n\n")
}

fn function(def: &Def) -> String {
    let params: Vec<_> = def.params.iter().map(|(name, kind)| format!("{name}: {kind}")).collect();
    let returns = if def.returns.is_empty() { String::new() } else { format!(" -> {}", def.returns) };
    let waits = if matches!(def.body, Body::Waits(_)) { " *waits*" } else { "" };
    format!("**`pi.{}`**`({}){returns}`{waits}\\\n{}", def.name, params.join(", "), def.doc)
}

fn fields(fields: &[Field]) -> String {
    let line = |it: &Field| format!("- `{}: {}` {}", it.name, it.kind, it.doc).trim_end().to_owned();
    fields.iter().map(line).collect::<Vec<_>>().join("\n")
}

fn definition(it: &Type) -> String {
    match it.form {
        Form::Alias(kind) => format!("**`{}`** is `{kind}`. {}", it.name, it.doc).trim_end().into(),
        Form::Record(all) | Form::Open(all) => {
            format!("{}\n\n{}", format!("**`{}`** {}", it.name, it.doc).trim_end(), fields(all))
        }
    }
}

fn event(event: EventKind) -> String {
    let spec = event.spec();
    let list = |lead: &str, fields: &[(&str, &str)]| {
        let fields: Vec<_> = fields.iter().map(|(name, kind)| format!("`{name}: {kind}`")).collect();
        if fields.is_empty() { String::new() } else { format!("\\\n{lead} {}.", fields.join(", ")) }
    };
    format!("**`{event}`** {}{}{}", spec.doc, list("Has", spec.fields), list("May return", spec.results))
}
