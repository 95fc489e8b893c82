//! `pi.register_*`: tools, commands, keys and the other parts of a script's contribution.

use anyhow::{Result, bail, ensure};
use parking_lot::Mutex;
use serde_json::{Value as Json, json};

use super::{
    Area,
    args::{Options, callback, procedure},
    tool,
};
use crate::{
    chat::did_you_mean,
    registry::{Command, Completer, Flag, Place, Provider, Renderer, Shortcut, ToolDef},
    script::{Cx, Function, Value},
};

pub const AREA: Area = Area {
    title: "Register",
    doc: "What a script registers while it loads takes effect once it has loaded without error, and what it registers \
          later at once. Registering a name again replaces the earlier one.",
    functions: functions! {
        /// Gives the model a tool. One that overrides another inherits each field that it omits.
        "register_tool"("tool": "pi.Tool") = now writes, register_tool;
        /// Adds `/name`, in every mode. The handler gets the text after the name.
        "register_command"("name": "string", "command": "pi.Command|(fun(args: string))") = now writes, command;
        /// Binds a key such as `ctrl+shift+x` in the editor.
        "register_shortcut"("key": "string", "shortcut": "pi.Shortcut|(fun())") = now writes, shortcut;
        /// Adds `--name` to the command line, and gives its value.
        "register_flag"("name": "string", "flag?": "pi.Flag") -> "any" = now writes, register_flag;
        /// The value of a flag that this script or another has registered.
        "get_flag"("name": "string") -> "any" = now, get_flag;
        /// Adds a source of models, or changes one.
        "register_provider"("id": "string", "provider": "pi.Provider") = now writes, provider;
        /// Draws the calls of a tool, or the messages and entries of a `customType`. It changes nothing that the model
        /// gets. Returning nothing keeps the usual look.
        "register_renderer"("name": "string", "render": "fun(view: pi.Rendering): pi.Lines?") = now writes, renderer;
        /// Completes words that start with `trigger`, such as `#`. The function gets the rest of the word.
        "register_completer"("trigger": "string", "complete": "fun(word: string): pi.Completion[]?")
            = now writes, completer;
        /// Moves the built-in tools and the user's `!` commands to another host or into a sandbox. Without an argument,
        /// it brings them back. While two scripts move them, they refuse to run.
        "set_place"("place?": "pi.Place") = now writes, set_place;
        /// Which script has moved the tools, if one has.
        "get_place"() -> "{ owner: string, cwd?: string }?" = now, get_place;
    },
    types: types! {
        Record "pi.Tool" {
            "name": "string" => "Up to 64 letters, digits, `_` and `-`.",
            "description?": "string",
            "parameters?": "table<string, any>" => "A JSON Schema. Calls are checked against it.",
            "guidelines?": "string|string[]" => "Rules for the system prompt, each under the tool's name.",
            "read_only?": "boolean" => "It changes nothing, so it may run beside other calls.",
            "active?": "boolean" => "`false` keeps it off until it is asked for by name.",
            "execute?": "fun(args: table<string, any>, job: pi.Job): pi.ToolAnswer?"
                => "An error becomes a result that tells the model of it.",
        };
        /// One run of a tool.
        Record "pi.Job" {
            "id": "string" => "The tool call's id.",
            "cwd": "string",
            "agent?": "string" => "The child agent that made the call, if one did.",
            "update": "fun(progress: pi.ToolAnswer)" => "Shows progress, in place of the last. After an abort, the model gets that.",
        };
        Alias "pi.ToolAnswer" ("string|pi.ToolOutput|pi.Content[]");
        Record "pi.Command" {
            "handler": "fun(args: string)",
            "description?": "string",
            "hint?": "string" => "Such as `<file> [focus]`.",
            "complete?": "fun(args: string): pi.Completion[]?",
        };
        Alias "pi.Completion" ("string|{ value: string, label?: string, description?: string }");
        Record "pi.Shortcut" { "handler": "fun()", "description?": "string" };
        Record "pi.Flag" {
            "description?": "string",
            "type?": r#""boolean"|"string""# => "A boolean, unless `fallback` is a string.",
            "fallback?": "boolean|string" => "Its value when it is not given.",
        };
        /// A provider as models.json declares one.
        Record "pi.Provider" {
            "name?": "string",
            "baseUrl?": "string",
            "api?": "string",
            "apiKey?": "string" => "A key, `$VARIABLE` or `!command`.",
            "authHeader?": "boolean",
            "headers?": "table<string, string>",
            "compat?": "table<string, any>",
            "models?": "table<string, any>[]",
            "modelOverrides?": "table<string, any>",
            "stream?": "fun(request: pi.Request, job: pi.Job): pi.ToolAnswer?"
                => "A wire API of its own. `job.update` streams each new piece; the result is the whole answer.",
        };
        /// What a provider's `stream` is asked.
        Open "pi.Request" {
            "model": "pi.Model",
            "system": "string",
            "messages": "pi.Message[]",
            "tools": "{ name: string, description: string, parameters: table<string, any> }[]",
            "thinking": "pi.ThinkingLevel",
            "maxTokens?": "integer",
            "sessionId": "string",
            "apiKey?": "string",
            "headers": "table<string, string>",
        };
        /// What a renderer is to draw: a tool's call, a message or an entry.
        Open "pi.Rendering" {
            "args": "table<string, any>",
            "result?": "pi.ToolOutput" => "While `running`, the progress so far.",
            "running": "boolean",
            "message?": "pi.Message",
            "entry?": "pi.Entry",
            "expanded": "boolean",
            "width": "integer",
        };
        Record "pi.Place" {
            "command": "fun(script: string): string[]"
                => "Gives the program and arguments that run a shell script there. If it fails, nothing runs.",
            "cwd?": "string" => "The working folder there, if the place has files of its own.",
        };
    },
};

/// Puts `new` in the place of the item with the same key, or last.
pub fn upsert<T, K: PartialEq + ?Sized>(list: &mut Vec<T>, new: T, key: impl Fn(&T) -> &K) {
    match list.iter().position(|old| key(old) == key(&new)) {
        Some(at) => list[at] = new,
        None => list.push(new),
    }
}

fn register_tool(cx: &Cx, mut tool: Options) -> Result<()> {
    let name: String = tool.take("name")?;
    ensure!(
        crate::provider::is_plain(&name, 64),
        "\"{name}\" is not a tool's name, which has up to 64 letters, digits, _ and -"
    );
    let tool = ToolDef {
        name,
        description: tool.take("description")?,
        parameters: tool.take::<Option<Json>>("parameters")?.map(tool::schema).transpose()?,
        guidelines: tool.take("guidelines")?,
        read_only: tool.take("read_only")?,
        active: tool.take("active")?,
        execute: tool.take::<Option<Function>>("execute")?.map(tool::body),
    };
    cx.contribute(|own| upsert(&mut own.tools, tool, |it| &it.name));
    Ok(())
}

/// A name as it is typed after `prefix`, with or without that.
fn word(name: &str, prefix: &str) -> Result<String> {
    let name = name.strip_prefix(prefix).unwrap_or(name);
    ensure!(!name.is_empty() && !name.contains(char::is_whitespace), "\"{name}\" is not one word");
    Ok(name.into())
}

fn command(cx: &Cx, name: String, command: Value) -> Result<()> {
    let mut command = Options::or_just("handler", command);
    let command = Command {
        name: word(&name, "/")?,
        description: command.take("description")?,
        hint: command.take("hint")?,
        handler: procedure(command.take("handler")?),
        complete: command.take::<Option<_>>("complete")?.map(|it| callback(it, "pi.Completion[]")),
    };
    cx.contribute(|own| upsert(&mut own.commands, command, |it| &it.name));
    Ok(())
}

fn shortcut(cx: &Cx, key: String, shortcut: Value) -> Result<()> {
    let mut shortcut = Options::or_just("handler", shortcut);
    let (description, handler) = (shortcut.take("description")?, procedure(shortcut.take("handler")?));
    let shortcut = Shortcut { chord: key.parse()?, description, handler };
    ensure!(shortcut.chord != "ctrl+c".parse()?, "ctrl+c always stops work, and is not a script's to take");
    cx.contribute(|own| upsert(&mut own.shortcuts, shortcut, |it| &it.chord));
    Ok(())
}

/// The script's flags, which the registry lacks until the script has loaded.
#[derive(Default)]
struct OwnFlags(Mutex<Vec<Flag>>);

fn register_flag(cx: &Cx, name: String, mut flag: Options) -> Result<Json> {
    let fallback: Json = flag.take("fallback")?;
    let takes_value = flag.take::<Option<String>>("type")?.map_or(fallback.is_string(), |kind| kind == "string");
    let default = if fallback.is_null() && !takes_value { false.into() } else { fallback };
    let flag = Flag { name: word(&name, "--")?, description: flag.take("description")?, takes_value, default };
    upsert(&mut cx.local.get::<OwnFlags>().0.lock(), flag.clone(), |it| &it.name);
    cx.contribute(|own| upsert(&mut own.flags, flag, |it| &it.name));
    get_flag(cx, name)
}

fn get_flag(cx: &Cx, name: String) -> Result<Json> {
    let (name, registry, own) = (word(&name, "--")?, cx.agent.registry(), cx.local.get::<OwnFlags>());
    let own = own.0.lock();
    let known = || own.iter().chain(registry.each(|it| &it.flags).map(|(_, flag)| flag));
    let Some(flag) = known().find(|flag| flag.name == name) else {
        bail!("no script has registered --{name}{}", did_you_mean(&name, known().map(|flag| flag.name.as_str())))
    };
    Ok(match cx.agent.setup().flags.get(&name) {
        // The command line was read before it was known that the word after the flag is not its value.
        Some(given) if !flag.takes_value => (*given != false).into(),
        Some(given) if given.is_string() => given.clone(),
        _ => flag.default.clone(),
    })
}

fn provider(cx: &Cx, id: String, mut provider: Options) -> Result<()> {
    let stream = provider.take::<Option<Function>>("stream")?.map(tool::body);
    let provider = Provider { id: word(&id, "")?, config: Value::Map(provider.0).into_json()?, stream };
    cx.contribute(|own| upsert(&mut own.providers, provider, |it| &it.id));
    Ok(())
}

fn renderer(cx: &Cx, name: String, render: Function) -> Result<()> {
    let renderer = Renderer { name, render: callback(render, "pi.Lines") };
    cx.contribute(|own| upsert(&mut own.renderers, renderer, |it| &it.name));
    Ok(())
}

fn completer(cx: &Cx, trigger: String, complete: Function) -> Result<()> {
    let completer = Completer { trigger: word(&trigger, "")?, complete: callback(complete, "pi.Completion[]") };
    cx.contribute(|own| upsert(&mut own.completers, completer, |it| &it.trigger));
    Ok(())
}

fn set_place(cx: &Cx, place: Option<Options>) -> Result<()> {
    let read = |mut place: Options| {
        anyhow::Ok(Place { cwd: place.data("cwd")?, command: callback(place.take("command")?, "string[]") })
    };
    let place = place.map(read).transpose()?;
    cx.contribute(|own| own.place = place);
    Ok(())
}

fn get_place(cx: &Cx) -> Result<Option<Json>> {
    let registry = cx.agent.registry();
    let mut latest_first = registry.contributions().iter().rev();
    Ok(latest_first.find_map(|it| Some(json!({ "owner": it.owner, "cwd": it.place.as_ref()?.cwd }))))
}
