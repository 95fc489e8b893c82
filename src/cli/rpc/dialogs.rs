//! What scripts ask of the user, as `extension_ui_request` records, and the client's answers.

use std::collections::{BTreeSet, HashMap};

use anyhow::anyhow;
use serde_json::{Value, json};

use crate::{
    chat::Owner,
    cli::sink::Sink,
    ui::{Answer, Dialog, Line, Reply, Request, Slot},
};

#[derive(Default)]
pub struct Dialogs {
    open: HashMap<String, (Dialog, Reply<Answer>)>,
    /// What each script has on show, to take away when it is unloaded.
    placed: HashMap<Owner, BTreeSet<Slot>>,
}

impl Dialogs {
    /// Passes on what a client can show. The rest needs a terminal, and is answered as if nobody were there.
    pub fn forward(&mut self, request: Request, sink: &mut Sink) {
        match request {
            Request::Dialog { dialog, timeout_ms, reply } => {
                self.open.retain(|_, (_, reply)| !reply.is_closed());
                let mut fields = json!(dialog);
                fields["timeout"] = json!(timeout_ms);
                self.open.insert(send(sink, fields), (dialog, reply));
            }
            Request::Notify { text, level } => {
                send(sink, json!({ "method": "notify", "message": text, "notifyType": level }));
            }
            Request::Place { owner, slot, lines } => {
                let placed = self.placed.entry(owner).or_default();
                match lines {
                    Some(_) => placed.insert(slot.clone()),
                    None => placed.remove(&slot),
                };
                place(sink, &slot, lines.as_deref());
            }
            Request::Clear { owner } => {
                self.placed.remove(&owner).into_iter().flatten().for_each(|slot| place(sink, &slot, None));
            }
            Request::SetEditorText { text, .. } | Request::InsertText(text) => {
                send(sink, json!({ "method": "set_editor_text", "text": text }));
            }
            Request::RunAction { reply, .. } | Request::SetTheme { reply, .. } => {
                reply.send(Err(anyhow!("that needs the terminal interface"))).ok();
            }
            _ => {}
        }
    }

    /// An answer that does not fit its question counts as cancelling; one that comes too late is dropped.
    pub fn answer(&mut self, record: &Value) {
        let Some((dialog, reply)) = record["id"].as_str().and_then(|id| self.open.remove(id)) else { return };
        let text = record["value"].as_str().map(String::from);
        let answer = match dialog {
            _ if record["cancelled"] == true => None,
            Dialog::Confirm { .. } => record["confirmed"].as_bool().map(Answer::Confirmed),
            Dialog::Select { options, typed, .. } => {
                text.filter(|text| typed || options.contains(text)).map(Answer::Text)
            }
            Dialog::Input { .. } | Dialog::Editor { .. } => text.map(Answer::Text),
        };
        if let Some(answer) = answer {
            reply.send(answer).ok();
        }
    }

    pub fn cancel_all(&mut self) {
        self.open.clear();
    }
}

fn place(sink: &mut Sink, slot: &Slot, lines: Option<&[Line]>) {
    let lines: Option<Vec<_>> = lines.map(|lines| lines.iter().map(Line::plain).collect());
    let fields = match slot {
        Slot::Status(key) => {
            json!({ "method": "setStatus", "statusKey": key, "statusText": lines.map(|it| it.join(" ")) })
        }
        Slot::Widget { key, below } => {
            let placement = if *below { "belowEditor" } else { "aboveEditor" };
            json!({ "method": "setWidget", "widgetKey": key, "widgetLines": lines, "widgetPlacement": placement })
        }
        Slot::Title => json!({ "method": "setTitle", "title": lines.unwrap_or_default().join(" ") }),
        Slot::Header | Slot::Footer => return,
    };
    send(sink, fields);
}

/// Leaves out the fields that are null, and gives the request's id.
fn send(sink: &mut Sink, fields: Value) -> String {
    let id = uuid::Uuid::now_v7().to_string();
    let mut record = json!({ "type": "extension_ui_request", "id": id });
    for (name, value) in fields.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        record[name] = value.clone();
    }
    sink.record(&record);
    id
}
