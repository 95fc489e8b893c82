//! Scripts' key handlers and shortcuts. Ctrl+C goes to neither.

use std::time::Duration;

use serde_json::{Value, json};

use super::App;
use crate::{
    registry::Scope,
    tui::{
        keys::Action,
        terminal::{Input, Stroke},
    },
};

/// How long the handlers may keep a key.
const DEADLINE: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Interception {
    #[default]
    Ready,
    /// They have a key, and later keys wait for it.
    Asking,
    /// They missed the deadline, and are passed over until they return.
    Overdue,
}

impl Interception {
    pub fn holds_keys(self) -> bool {
        self == Self::Asking
    }
}

impl App {
    /// True if handlers have the key; it comes back unless one of them keeps it.
    pub(super) fn offer_to_scripts(&mut self, stroke: Stroke) -> bool {
        let (agent, registry) = (self.env.agent.clone(), self.env.agent.registry());
        let has_handlers = registry.each(|it| &it.key_handlers).next().is_some();
        if !has_handlers || stroke.is_ctrl_c() || self.interception != Interception::Ready {
            return false;
        }
        self.interception = Interception::Asking;
        let mut kept = Box::pin(async move {
            let event = json!({ "key": stroke.chord.to_string(), "text": stroke.char });
            for (owner, handler) in registry.each(|it| &it.key_handlers) {
                match handler.call(event.clone().into(), Scope::default()).await {
                    Ok(Value::Bool(true)) => return true,
                    Ok(_) => {}
                    Err(error) => agent.report(owner, "key", &error),
                }
            }
            false
        });
        let in_time = async move { tokio::time::timeout(DEADLINE, &mut kept).await.map_err(|_| kept) };
        self.spawn(in_time, move |app, in_time| {
            // What they did to the editor comes before the next key.
            app.catch_up();
            app.interception = if in_time.is_ok() { Interception::Ready } else { Interception::Overdue };
            if !matches!(in_time, Ok(true)) {
                app.route(&Input::Key(stroke));
            }
            if let Err(late) = in_time {
                app.spawn(late, |app, _| app.interception = Interception::Ready);
            }
            app.redraw_now();
        });
        true
    }

    /// A shortcut comes before a key's usual meaning, but cannot take the keys that stop work.
    pub(super) fn run_shortcut(&mut self, stroke: &Stroke) -> bool {
        let (agent, registry) = (self.env.agent.clone(), self.env.agent.registry());
        let reserved = stroke.is_ctrl_c() || self.keys.matches(stroke, Action::Interrupt);
        let Some(shortcut) = registry.shortcuts().iter().find(|it| stroke.is(&it.chord) && !reserved).cloned() else {
            return false;
        };
        let job = self.status.begin(format!("Running {}", shortcut.owner.name()));
        let run = async move {
            let what = format!("shortcut:{}", shortcut.chord);
            agent.run_callback(&shortcut.owner, &what, shortcut.handler.as_ref(), Value::Null).await;
        };
        self.spawn(run, |_, ()| drop(job));
        true
    }
}
