//! `pi.context`: what reaches the model.

use anyhow::{Result, ensure};
use serde_json::{Value as Json, json};

use super::{
    Area,
    args::{Arg, Data, Options, callback},
    drive::{scope, when_idle},
    register::upsert,
};
use crate::{
    agent::Compacted,
    chat::Message,
    context::{Edit, estimate},
    registry::{PromptSection, Text},
    script::{Cx, Value},
};

pub const AREA: Area = Area {
    title: "Context",
    doc: "",
    functions: functions! {
        /// Adds the section `script:NAME/ID` to the system prompt. A function is asked before each request, and leaves
        /// the section out by returning nothing; each change of its text costs the vendor's cache.
        "context.add"("section": "{ id: string, text: string|(fun(): string?) }") = now writes, add;
        /// Takes away a section that this script added.
        "context.remove"("id": "string") = now writes, remove;
        /// Every section of the next request, as `pi context` shows them.
        "context.sections"() -> "pi.Section[]" = waits writes, sections;
        /// How full the model's window is. Without a model, it gives nothing.
        "context.usage"() -> "{ tokens: integer, contextWindow: integer, percent: number }?" = waits, usage;
        /// An estimate of the tokens in text or messages.
        "context.estimate"("what": "string|pi.Message[]|pi.Message") -> "integer" = now, estimate;
        /// Changes a section on this branch, as `/context` does.
        "context.edit"("edit": "pi.Edit") = waits writes, edit;
        /// What `compact` would store. It calls the model, and stores nothing. Not for hooks or tools.
        "context.preview_compaction"("options?": "{ instructions?: string }") -> "pi.Compaction"
            = waits writes, preview_compaction;
        /// Stores a compaction, such as a preview whose summary was edited. It is put off as `compact` is.
        "context.accept_compaction"("compaction": "pi.Compaction") -> "pi.Compaction?"
            = waits writes, accept_compaction;
    },
    types: types! {
        /// One part of a request. A new one needs only `id` and `text`.
        Record "pi.Section" {
            "id": "string" => "Such as `preamble`, `file:PATH`, `skill:NAME`, `tool:NAME` or `message:ENTRY`.",
            "text?": "string",
            "kind?": r#""system"|"append"|"guidelines"|"file"|"skill"|"script"|"tool"|"message"|"change""#,
            "owner?": "string" => "A file's path, or `builtin:NAME`.",
            "tokens?": "integer",
            "enabled?": "boolean",
            "note?": "string",
        };
        Record "pi.Edit" {
            "op": r#""disable"|"enable"|"move"|"rewrite"|"reset"|"undo""#,
            "id?": "string" => "The section; `undo` needs none.",
            "before?": "string" => "Where `move` puts it; last without this.",
            "text?": "string" => "For `rewrite`.",
        };
    },
};

fn add(cx: &Cx, mut section: Options) -> Result<()> {
    let text = match section.take("text")? {
        Value::Function(function) => Text::Computed(callback(function, "string")),
        text => Text::Fixed(String::read(text)?),
    };
    let section = PromptSection { id: section.take("id")?, text };
    cx.contribute(|own| upsert(&mut own.sections, section, |it| &it.id));
    Ok(())
}

fn remove(cx: &Cx, id: String) -> Result<()> {
    cx.contribute(|own| own.sections.retain(|section| section.id != id));
    Ok(())
}

async fn sections(cx: Cx) -> Result<Json> {
    Ok(json!(cx.agent.inspect(None, &scope(&cx)).await?.sections))
}

async fn usage(cx: Cx) -> Result<Json> {
    Ok(json!(cx.agent.context_usage(&scope(&cx)).await))
}

fn estimate(_: &Cx, what: Value) -> Result<Json> {
    Ok(json!(match what {
        Value::List(_) | Value::Map(_) => {
            Vec::<Data<Message>>::read(what)?.iter().map(|message| estimate::message(&message.0)).sum()
        }
        text => estimate::text(&String::read(text)?),
    }))
}

async fn edit(cx: Cx, Data(edit): Data<Edit>) -> Result<()> {
    cx.agent.edit_context(edit, &scope(&cx)).await
}

async fn preview_compaction(cx: Cx, mut options: Options) -> Result<Json> {
    ensure!(!scope(&cx).awaited, "the agent is waiting for this call; preview from a command or a timer");
    let instructions = options.take("instructions")?;
    when_idle(&cx, |agent, scope| async move { agent.preview_compaction(instructions, &scope).await }).await
}

async fn accept_compaction(cx: Cx, Data(mut compaction): Data<Compacted>) -> Result<Json> {
    compaction.owner.get_or_insert(cx.owner.clone());
    when_idle(&cx, |agent, scope| async move { agent.accept_compaction(compaction, &scope).await }).await
}
