//! Scripts' renderers. They are called in the background, and a block shows the last answer until the next arrives.

use std::{collections::HashSet, sync::Arc, time::Duration};

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{
    item::{Item, Stage},
    look::Pen,
};
use crate::{
    agent::Agent,
    chat::{Message, Owner},
    registry::{Callback, Registry, Scope},
    tui::{kit::Ui, text::Row},
    ui,
};

/// After this long a block takes its usual look.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Renderers {
    agent: Agent,
    ui: Ui,
    registry: Arc<Registry>,
    /// The names whose failure has been reported since the scripts last changed.
    reported: Arc<Mutex<HashSet<String>>>,
    tickets: u64,
    sender: mpsc::UnboundedSender<Answer>,
    answers: mpsc::UnboundedReceiver<Answer>,
}

pub struct Answer {
    pub block: usize,
    ticket: u64,
    lines: Option<Vec<ui::Line>>,
}

/// What one block has had of its renderer. It has at most one call under way.
#[derive(Default)]
pub struct Rendered {
    /// The look for which the item, as it is now, was last asked about.
    asked: Option<u64>,
    awaited: Option<u64>,
    /// `Some(None)` asks for the usual look.
    lines: Option<Option<Vec<ui::Line>>>,
}

impl Rendered {
    pub fn expire(&mut self) {
        self.asked = None;
    }

    pub fn take(&mut self, answer: Answer) {
        if self.awaited.take_if(|ticket| *ticket == answer.ticket).is_some() {
            self.lines = Some(answer.lines);
        }
    }
}

impl Renderers {
    pub fn new(agent: Agent, ui: Ui) -> Self {
        let (sender, answers) = mpsc::unbounded_channel();
        Self { registry: agent.registry(), agent, ui, reported: Arc::default(), tickets: 0, sender, answers }
    }

    /// Takes the renderers that are registered now. True if they are others than before.
    pub fn refresh(&mut self) -> bool {
        let old = std::mem::replace(&mut self.registry, self.agent.registry());
        let addresses = |registry: &Registry| -> Vec<_> {
            registry.each(|from| &from.renderers).map(|(_, it)| Arc::as_ptr(&it.render).cast::<()>()).collect()
        };
        let changed = !Arc::ptr_eq(&old, &self.registry) && addresses(&old) != addresses(&self.registry);
        if changed {
            self.reported = Arc::default();
        }
        changed
    }

    pub fn answer(&mut self) -> Option<Answer> {
        self.answers.try_recv().ok()
    }

    /// The rows of an item that a script draws; `None` for the usual look. A renderer gets whole arguments only, and
    /// until it first answers the item shows its title.
    pub fn draw(&mut self, block: usize, item: &Item, pen: &Pen, epoch: u64, had: &mut Rendered) -> Option<Vec<Row>> {
        let name = match item {
            Item::Call(call) => &call.name,
            Item::Custom(message) if let Message::Custom(custom) = &**message => &custom.custom_type,
            Item::Entry(name, _) => name,
            _ => return None,
        };
        let (owner, renderer) = self.registry.each(|from| &from.renderers).rfind(|(_, it)| it.name == *name)?;
        let is_whole = !matches!(item, Item::Call(call) if matches!(call.stage, Stage::Streaming(_)));
        if is_whole && had.awaited.is_none() && had.asked != Some(epoch) {
            self.tickets += 1;
            (had.asked, had.awaited) = (Some(epoch), Some(self.tickets));
            self.ask(block, (owner.clone(), name.clone()), renderer.render.clone(), view(item, pen));
        }
        match &had.lines {
            Some(lines) => lines.as_ref().map(|lines| pen.lines(lines)),
            None => Some(pen.rows(item).into_iter().filter(|row| row.indent() > 0).take(1).collect()),
        }
    }

    fn ask(&self, block: usize, (owner, name): (Owner, String), render: Arc<dyn Callback>, view: Value) {
        let (agent, ui, sender, reported) =
            (self.agent.clone(), self.ui.clone(), self.sender.clone(), self.reported.clone());
        let ticket = self.tickets;
        tokio::spawn(async move {
            let lines = call(&*render, view).await.unwrap_or_else(|error| {
                if reported.lock().insert(name.clone()) {
                    agent.report(&owner, &format!("the renderer of {name}"), &error);
                }
                None
            });
            _ = sender.send(Answer { block, ticket, lines });
            ui.redraw();
        });
    }
}

async fn call(render: &dyn Callback, view: Value) -> Result<Option<Vec<ui::Line>>> {
    let value = tokio::time::timeout(PATIENCE, render.call(view.into(), Scope::default())).await;
    let value = value.map_err(|_| anyhow!("it gave no answer in {} seconds", PATIENCE.as_secs()))??;
    (!value.is_null()).then(|| ui::lines_from(&value)).transpose()
}

fn view(item: &Item, pen: &Pen) -> Value {
    let mut view = json!({ "expanded": pen.open, "width": pen.width });
    match item {
        Item::Call(call) => {
            (view["args"], view["running"]) = (call.args.clone(), json!(!matches!(call.stage, Stage::Over)));
            if let Some(result) = &call.result {
                view["result"] = json!(result);
                view["result"]["text"] = result.text().into();
            }
        }
        Item::Custom(message) => view["message"] = json!(message),
        Item::Entry(_, entry) => view["entry"] = json!(entry),
        _ => {}
    }
    view
}
