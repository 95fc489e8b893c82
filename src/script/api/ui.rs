//! `pi.ui`: dialogs, the slots of the screen, and the editor.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result};
use serde_json::{Value as Json, json};
use tokio::sync::oneshot;

use super::{
    Area,
    args::{Data, Options},
};
use crate::{
    registry::{Payload, Scope},
    script::{Cx, Function, Value},
    ui::{Answer, Dialog, Level, Line, Mode, Reply, Request, Slot, lines_from},
};

pub const AREA: Area = Area {
    title: "Interface",
    doc: "The terminal has all of these. RPC forwards notices, dialogs, statuses, widgets, the title and the editor's \
          new text. A dialog that is cancelled, or that nobody is there to answer, gives nothing or `false`. In a \
          preview, what would show something does nothing. Without `lines`, a slot is emptied.",
    functions: functions! {
        /// Shows a notice.
        "ui.notify"("text": "string", "level?": r#""info"|"warning"|"error""#) = now, notify;
        /// Lets the user choose one item.
        "ui.select"("title": "string", "items": "string[]", "options?": "pi.SelectOptions") -> "string?"
            = waits writes, select;
        /// Asks a question of yes or no.
        "ui.confirm"("title": "string", "message?": "string", "options?": "pi.DialogOptions") -> "boolean"
            = waits writes, confirm;
        /// Asks for one line.
        "ui.input"("title": "string", "placeholder?": "string", "options?": "pi.DialogOptions") -> "string?"
            = waits writes, input;
        /// Lets the user edit several lines.
        "ui.editor"("title": "string", "text?": "string") -> "string?" = waits writes, editor;
        /// Shows one line in the footer.
        "ui.set_status"("key": "string", "line?": "pi.Line") = now, set_status;
        /// Shows lines above the editor, or below it.
        "ui.set_widget"("key": "string", "lines?": "pi.Lines", "options?": "{ below?: boolean }") = now, set_widget;
        /// Replaces the start screen.
        "ui.set_header"("lines?": "pi.Lines") = now, |cx, lines| place(cx, Slot::Header, lines);
        /// Replaces the footer.
        "ui.set_footer"("lines?": "pi.Lines") = now, |cx, lines| place(cx, Slot::Footer, lines);
        /// Sets the terminal's title.
        "ui.set_title"("text": "string") = now, |cx, text: String| place(cx, Slot::Title, (!text.is_empty()).then(|| json!(text)));
        /// What the editor holds.
        "ui.get_editor_text"() -> "string" = waits, |cx| async move { Ok(editor_state(&cx).await.0) };
        /// How many bytes of the editor's text are before the caret.
        "ui.get_caret"() -> "integer" = waits, |cx| async move { Ok(json!(editor_state(&cx).await.1)) };
        /// Replaces the editor's text, with the caret after that many bytes, or at the end.
        "ui.set_editor_text"("text": "string", "caret?": "integer") = now, set_editor_text;
        /// Types text at the caret.
        "ui.insert_text"("text": "string") = now, |cx, text| tell(cx, Request::InsertText(text));
        /// Puts text on the clipboard.
        "ui.copy"("text": "string") = now, |cx, text| tell(cx, Request::Copy(text));
        /// Gets each key before the editor does, and keeps it from the editor by returning `true`. After a short
        /// deadline the key passes. Ctrl+C always does.
        "ui.on_key"("handler": "fun(key: { key: string, text?: string }): boolean?") = now writes, on_key;
        /// Runs an action that a key can be bound to, such as `tui.editor.undo`.
        "run_action"("name": "string")
            = waits writes, |cx, name| command(cx, |reply| Request::RunAction { name, reply });
        /// The terminal's size in cells.
        "ui.size"() -> "{ width: integer, height: integer }?" = waits, size;
        /// The theme in use.
        "ui.get_theme"() -> "pi.Theme?" = waits, |cx| async move { Ok(query(&cx, Request::Theme).await) };
        /// Uses another theme for this run.
        "ui.set_theme"("name": "string")
            = waits writes, |cx, name| command(cx, |reply| Request::SetTheme { name, reply });
    },
    types: types! {
        Record "pi.DialogOptions" { "timeout?": "number" => "Then it is cancelled." };
        Record "pi.SelectOptions" {
            "timeout?": "number",
            "start?": "string" => "The item that the pointer starts on.",
            "typed?": "boolean" => "Text that matches no item is an answer too.",
        };
        /// A list has one item a line, so one line of several spans is `{ { span, span } }`.
        Alias "pi.Lines" ("string|pi.Line[]|pi.Span");
        Alias "pi.Line" ("string|(string|pi.Span)[]|pi.Span");
        /// Text in one style. Control characters in it are shown, never obeyed.
        Record "pi.Span" {
            "text?": "string",
            "fg?": "pi.Color",
            "bg?": "pi.Color",
            "bold?": "boolean",
            "dim?": "boolean",
            "italic?": "boolean",
            "underline?": "boolean",
            "strike?": "boolean",
            "reverse?": "boolean",
            "fill?": "boolean" => "Repeats the text, or a space, over the width that the line leaves free.",
        };
        /// A theme's role, such as `accent`, `muted` or `error`; `#rrggbb`; or a number of the terminal's palette.
        Alias "pi.Color" ("string|integer");
        Open "pi.Theme" {
            "name": "string",
            "appearance?": r#""dark"|"light""#,
            "colors": "table<string, pi.Color>" => "By role. An empty one is the terminal's own.",
        };
    },
};

fn tell(cx: &Cx, request: Request) -> Result<()> {
    if cx.scope.preview.is_none() {
        cx.agent.ui(request);
    }
    Ok(())
}

/// Asks the terminal, if that is the front end.
async fn query<T>(cx: &Cx, request: impl FnOnce(Reply<T>) -> Request) -> Option<T> {
    let (reply, answer) = (cx.agent.mode() == Mode::Tui).then(oneshot::channel)?;
    cx.agent.ui(request(reply));
    answer.await.ok()
}

async fn command(cx: Cx, request: impl FnOnce(Reply<Result<()>>) -> Request) -> Result<()> {
    query(&cx, request).await.context("this needs the terminal interface")?
}

fn notify(cx: &Cx, text: String, Data(level): Data<Option<Level>>) -> Result<()> {
    tell(cx, Request::Notify { text, level: level.unwrap_or_default() })
}

async fn ask(cx: &Cx, dialog: Dialog, mut options: Options) -> Result<Option<Answer>> {
    Ok(cx.agent.ask(dialog, options.take::<Option<Duration>>("timeout")?).await)
}

async fn ask_text(cx: &Cx, dialog: Dialog, options: Options) -> Result<Option<String>> {
    Ok(if let Some(Answer::Text(text)) = ask(cx, dialog, options).await? { Some(text) } else { None })
}

async fn select(cx: Cx, title: String, items: Vec<String>, mut options: Options) -> Result<Option<String>> {
    if items.is_empty() {
        return Ok(None);
    }
    let (start, typed) = (options.take::<Option<String>>("start")?, options.take::<Option<bool>>("typed")?);
    let start = items.iter().position(|item| Some(item) == start.as_ref()).unwrap_or(0);
    ask_text(&cx, Dialog::Select { title, options: items, start, typed: typed.unwrap_or(false) }, options).await
}

async fn confirm(cx: Cx, title: String, message: Option<String>, options: Options) -> Result<bool> {
    let dialog = Dialog::Confirm { title, message: message.unwrap_or_default() };
    Ok(ask(&cx, dialog, options).await? == Some(Answer::Confirmed(true)))
}

async fn input(cx: Cx, title: String, placeholder: Option<String>, options: Options) -> Result<Option<String>> {
    ask_text(&cx, Dialog::Input { title, placeholder: placeholder.unwrap_or_default() }, options).await
}

async fn editor(cx: Cx, title: String, text: Option<String>) -> Result<Option<String>> {
    ask_text(&cx, Dialog::Editor { title, prefill: text.unwrap_or_default() }, Options::default()).await
}

pub fn lines(lines: Option<Json>) -> Result<Option<Vec<Line>>> {
    lines.as_ref().map(lines_from).transpose()
}

fn place(cx: &Cx, slot: Slot, content: Option<Json>) -> Result<()> {
    let lines = lines(content)?.filter(|lines| !lines.is_empty() || matches!(slot, Slot::Header | Slot::Footer));
    if cx.scope.preview.is_none() {
        cx.place(Request::Place { owner: cx.owner.clone(), slot, lines });
    }
    Ok(())
}

fn set_status(cx: &Cx, key: String, line: Option<Json>) -> Result<()> {
    place(cx, Slot::Status(key), line.map(|line| json!([line])))
}

fn set_widget(cx: &Cx, key: String, lines: Option<Json>, mut options: Options) -> Result<()> {
    place(cx, Slot::Widget { key, below: options.or("below", false)? }, lines)
}

async fn editor_state(cx: &Cx) -> (String, usize) {
    query(cx, Request::EditorText).await.unwrap_or_default()
}

fn set_editor_text(cx: &Cx, text: String, caret: Option<usize>) -> Result<()> {
    let caret = caret.map(|caret| text.floor_char_boundary(caret));
    tell(cx, Request::SetEditorText { text, caret })
}

fn on_key(cx: &Cx, handler: Function) -> Result<()> {
    let handler = move |key: Payload, scope: Scope| {
        let handler = handler.clone();
        async move { Ok(matches!(handler.call(vec![key.into()], scope).await?, Value::Bool(true)).into()) }
    };
    cx.contribute(|own| own.key_handlers.push(Arc::new(handler)));
    Ok(())
}

async fn size(cx: Cx) -> Result<Option<Json>> {
    Ok(query(&cx, Request::Size).await.map(|(width, height)| json!({ "width": width, "height": height })))
}
