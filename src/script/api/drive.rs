//! Steering the agent: messages, tools, models and the end of a run.

use anyhow::{Result, bail, ensure};
use serde_json::{Value as Json, json};

use super::{
    Area,
    args::{Arg, Data, Options},
    llm,
};
use crate::{
    agent::{Agent, Input, Source},
    chat::{Content, Custom, ThinkingLevel, text_of},
    registry::Scope,
    script::{Cx, Value},
    ui::Request,
};

pub const AREA: Area = Area {
    title: "Drive",
    doc: "",
    functions: functions! {
        /// Sends a message as the user would, and returns once the run has begun or the message is queued.
        "send_user_message"("content": "string|pi.Content[]", "options?": "pi.SendOptions")
            = waits writes, send_user_message;
        /// Adds a message of the script's own, which the model gets as the user's. During a run it waits until the
        /// turn's tool results are in.
        "send_message"("message": "string|pi.CustomMessage", "options?": "pi.MessageOptions")
            = now writes, send_message;
        /// Ends the run or the compaction that is under way.
        "abort"() = now writes, abort;
        /// Whether no run or compaction is under way.
        "is_idle"() -> "boolean" = now, |cx: &Cx| Ok(!cx.agent.is_claimed());
        /// Waits until no run or compaction is under way. Inside a hook or a tool, which the agent waits for in turn,
        /// it is an error.
        "wait_for_idle"() = waits, wait_for_idle;
        /// Ends the program, in the terminal or over RPC.
        "quit"() = now writes, quit;
        /// Has every file and script read again, as `/reload` does.
        "reload"() = now writes, reload;
        /// Calls a tool, whether or not the model has it. The call passes the guards, and is not stored.
        "call_tool"("name": "string", "args?": "table<string, any>") -> "pi.ToolResult" = waits writes, call_tool;
        /// Asks the guards about a call that the script will carry out itself, and gives the arguments as they leave
        /// them. If one blocks or answers it, that is raised.
        "admit_tool"("name": "string", "args?": "table<string, any>") -> "table<string, any>"
            = waits writes, admit_tool;
        /// Summarises older history. Inside a hook or a tool it is put off until the agent is idle, and gives nothing.
        "compact"("options?": "{ instructions?: string }") -> "pi.Compaction?" = waits writes, compact;
        /// The current model, if there is one; or the one that a pattern names, as for `--model`.
        "get_model"("pattern?": "string") -> "pi.Model?" = waits, get_model;
        /// The models whose providers have a key, or need none.
        "get_models"() -> "pi.Model[]" = now, |cx: &Cx| Ok(json!(cx.agent.models().available()));
        /// Uses the model that a pattern names from the next request on.
        "set_model"("pattern": "string") -> "pi.Model" = waits writes, set_model;
        /// The level that the model gets.
        "get_thinking_level"() -> "pi.ThinkingLevel" = now, |cx: &Cx| Ok(json!(cx.agent.thinking()));
        /// Asks for a level, and gives the nearest that the model has.
        "set_thinking_level"("level": "pi.ThinkingLevel") -> "pi.ThinkingLevel"
            = now writes, |cx: &Cx, level: Data<ThinkingLevel>| Ok(json!(cx.agent.set_thinking(level.0)));
        /// Every registered tool.
        "get_tools"() -> "pi.ToolInfo[]" = now, get_tools;
        /// The names of the tools that the model has.
        "get_active_tools"() -> "string[]" = now, |cx: &Cx| Ok(cx.agent.active_tools());
        /// Gives the model exactly these tools, as far as the command line permits.
        "set_active_tools"("names": "string[]")
            = now writes, |cx: &Cx, names: Vec<String>| cx.agent.set_active_tools(&names);
        /// Scripts' commands, templates and skills.
        "get_commands"() -> "pi.CommandInfo[]" = now, get_commands;
        /// Which front end drives the agent.
        "mode"() -> r#""tui"|"rpc"|"json"|"print""# = now, |cx: &Cx| Ok(json!(cx.agent.mode()));
        /// Whether somebody can answer a dialog.
        "has_ui"() -> "boolean" = now, |cx: &Cx| Ok(cx.agent.mode().has_ui());
    },
    types: types! {
        /// When a message reaches the model: before the next request, when the run would end, or with the user's next
        /// prompt.
        Alias "pi.Delivery" (r#""steer"|"followUp"|"nextTurn""#);
        Record "pi.SendOptions" {
            "deliver_as?": "pi.Delivery" => "During a run, `followUp` by default.",
            "expand?": "boolean" => "Lets the text name a command, a template or a skill.",
        };
        Record "pi.MessageOptions" {
            "trigger_turn?": "boolean" => "Has the model answer it.",
            "deliver_as?": "pi.Delivery",
        };
        Open "pi.ToolResult" { "text": "string", "content": "pi.Content[]", "details?": "any", "isError": "boolean" };
        Open "pi.ToolInfo" {
            "name": "string",
            "description": "string",
            "parameters": "table<string, any>",
            "guidelines": "string[]",
            "readOnly": "boolean",
            "active": "boolean",
            "owner": "string",
        };
        Open "pi.CommandInfo" {
            "name": "string",
            "description?": "string",
            "hint?": "string",
            "source": r#""extension"|"prompt"|"skill""#,
            "path": "string",
        };
    },
};

/// The caller's scope. While a script loads, the agent may be waiting for it.
pub fn scope(cx: &Cx) -> Scope {
    Scope { awaited: cx.scope.awaited || cx.is_staged(), ..cx.scope.clone() }
}

/// Does what needs the conversation: now, or once the agent no longer waits for the caller. Then it gives null.
pub async fn when_idle<T: serde::Serialize, F>(cx: &Cx, work: impl FnOnce(Agent, Scope) -> F) -> Result<Json>
where
    F: Future<Output = Result<T>> + Send + 'static,
{
    Ok(json!(cx.agent.when_idle(&scope(cx), work).await?))
}

async fn send_user_message(cx: Cx, content: Value, mut options: Options) -> Result<()> {
    llm::permit(&cx)?;
    let (text, images) = match content {
        Value::List(_) => {
            let Data::<Vec<Content>>(blocks) = Data::read(content)?;
            (text_of(&blocks).into(), blocks.iter().filter_map(Content::as_image).cloned().collect())
        }
        text => (String::read(text)?, Vec::new()),
    };
    let (deliver, literal) = (options.data("deliver_as")?, !options.or("expand", false)?);
    let source = Source::Script(cx.owner.clone(), scope(&cx));
    cx.agent.prompt(Input { text, images, source, deliver, literal }).await.map(drop)
}

fn send_message(cx: &Cx, message: Value, mut options: Options) -> Result<()> {
    let mut fields = Options::or_just("content", message).0;
    fields.retain(|_, value| !value.is_null());
    fields.entry("customType".into()).or_insert(cx.owner.name().into());
    fields.entry("display".into()).or_insert(true.into());
    let Data::<Custom>(message) = Data::read(Value::Map(fields))?;
    let (deliver, trigger) = (options.data("deliver_as")?, options.or("trigger_turn", false)?);
    if trigger {
        llm::permit(cx)?;
    }
    cx.agent.send_message(&cx.owner, message, deliver, trigger)
}

fn abort(cx: &Cx) -> Result<()> {
    cx.agent.abort_run();
    Ok(())
}

async fn wait_for_idle(cx: Cx) -> Result<()> {
    ensure!(!scope(&cx).awaited, "the agent is waiting for this call, so it cannot become idle; handle agent_settled");
    cx.agent.unclaimed().await;
    Ok(())
}

fn quit(cx: &Cx) -> Result<()> {
    cx.agent.ui(Request::Quit);
    Ok(())
}

fn reload(cx: &Cx) -> Result<()> {
    if cx.is_staged() {
        bail!("a script that reloads while it loads would never stop");
    }
    // Not a task of the script's, since the reload ends those.
    let agent = cx.agent.clone();
    tokio::spawn(async move { agent.reload().await });
    Ok(())
}

async fn call_tool(cx: Cx, name: String, args: Options) -> Result<Json> {
    let output = cx.agent.call_tool(&name, Value::Map(args.0).into_json()?, &cx.scope).await?;
    let text = text_of(&output.content);
    Ok(json!({ "text": text, "content": output.content, "details": output.details, "isError": output.is_error }))
}

async fn admit_tool(cx: Cx, name: String, args: Options) -> Result<Json> {
    cx.agent.admit_tool(&name, Value::Map(args.0).into_json()?, &cx.scope).await
}

async fn compact(cx: Cx, mut options: Options) -> Result<Json> {
    let instructions = options.take("instructions")?;
    when_idle(&cx, |agent, scope| async move { agent.compact(instructions, &scope).await }).await
}

async fn get_model(cx: Cx, pattern: Option<String>) -> Result<Json> {
    Ok(match pattern {
        Some(pattern) => json!(cx.agent.models().resolve(None, Some(&pattern)).await?.0),
        None => json!(cx.agent.require_model().await.ok()),
    })
}

async fn set_model(cx: Cx, pattern: String) -> Result<Json> {
    let models = cx.agent.models();
    let (model, thinking) = models.resolve(None, Some(&pattern)).await?;
    models.require_credentials(&model)?;
    cx.agent.set_model(model.clone(), thinking);
    Ok(json!(model))
}

fn get_tools(cx: &Cx) -> Result<Json> {
    let (registry, active) = (cx.agent.registry(), cx.agent.active_tools());
    let tools = registry.tools().iter().map(|tool| {
        json!({
            "name": tool.spec.name, "description": tool.spec.description, "parameters": tool.spec.parameters,
            "guidelines": tool.guidelines, "readOnly": tool.read_only, "active": active.contains(&tool.spec.name),
            "owner": tool.owner,
        })
    });
    Ok(tools.collect())
}

fn get_commands(cx: &Cx) -> Result<Json> {
    let commands = cx.agent.commands().into_iter().map(|it| {
        let path = it.path.to_string_lossy();
        json!({ "name": it.name, "description": it.description, "hint": it.hint, "source": it.source, "path": path })
    });
    Ok(commands.collect())
}
