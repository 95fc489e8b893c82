//! Building the next request, to send it or to look at it, and editing what goes into it.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::{Agent, Deliver, Event, Input, input::command_line, queue::Outgoing};
use crate::{
    chat::{Custom, Message, did_you_mean, now_ms},
    config,
    context::{Assembly, Charge, Edit, Edits, Ingredients, Inspection, Line, Override, Prompt, Usage},
    registry::{Dispatch, EventKind, Scope, field},
};

impl Agent {
    pub(super) fn edits(&self) -> Edits {
        let config = self.config();
        Edits::of(self.session().branch(), &config.settings)
    }

    fn ingredients(&self, hooks: Dispatch, overrides: Vec<Override>) -> Ingredients {
        let (config, edits) = (self.config(), self.edits());
        Ingredients {
            cwd: hooks.registry.place().and_then(|place| place.cwd.clone()).unwrap_or(config.dirs.cwd.clone()),
            tools: self.active_in(&hooks.registry).into_iter().cloned().collect(),
            sources: self.sources(),
            brief: self.own.brief.clone(),
            config,
            hooks,
            edits,
            overrides,
        }
    }

    pub(super) async fn assemble(
        &self,
        hooks: Dispatch,
        overrides: Vec<Override>,
        unsent: &[Line],
    ) -> Result<Assembly> {
        self.assemble_from(&self.ingredients(hooks, overrides), unsent).await
    }

    async fn assemble_from(&self, from: &Ingredients, unsent: &[Line]) -> Result<Assembly> {
        let model = from.hooks.cancel.run_until_cancelled(self.require_model()).await.context("aborted")??;
        let choice = (model, self.thinking());
        let assembly = self.own.assembler.assemble(from, &self.own.session, unsent, choice).await?;
        let mut work = self.work();
        (work.fixed, work.fixed_is_known) = (assembly.prompt.tokens(), true);
        Ok(assembly)
    }

    /// Runs the `before_agent_start` hooks. Gives their changes to the prompt, and the messages that they add.
    pub(super) async fn before_start(&self, opening: &Message, hooks: &Dispatch) -> (Vec<Override>, Vec<Outgoing>) {
        let (mut overrides, mut added, mut system) = (Vec::new(), Vec::new(), None);
        for handler in hooks.handlers(EventKind::BeforeAgentStart) {
            let given = match system.take() {
                Some(known) => known,
                None => Prompt::build(&self.ingredients(hooks.clone(), overrides.clone())).await.system(),
            };
            let images: Vec<_> = opening.content().iter().filter(|block| block.as_image().is_some()).collect();
            let mut event = match opening {
                Message::User(_) => json!({ "messageType": "user", "prompt": opening.text(), "images": images }),
                _ => json!({ "messageType": "custom", "message": opening }),
            };
            event["systemPrompt"] = given.as_str().into();
            let read = |keys: &mut _| Ok((field::<Custom>(keys, "message")?, field::<String>(keys, "systemPrompt")?));
            let answer = hooks.ask(handler, EventKind::BeforeAgentStart, event.into(), read).await;
            let (message, returned) = answer.unwrap_or_default();
            added.extend(message.map(|message| {
                let name = Some(message.custom_type.clone()).filter(|name| !name.is_empty());
                let custom_type = name.unwrap_or(handler.owner.name().into());
                let message = Message::Custom(Custom { custom_type, timestamp: now_ms(), ..message });
                Outgoing::new(message, vec![Charge::whole(&handler.owner)])
            }));
            match returned.filter(|returned| *returned != given) {
                Some(returned) => overrides.push(Override { owner: handler.owner.clone(), given, returned }),
                None => system = Some(given),
            }
        }
        (overrides, added)
    }

    fn preview_hooks(&self, scope: &Scope) -> Result<Dispatch> {
        scope.refuse_in_preview("inspecting the context")?;
        Ok(self.free_hooks(&Scope { awaited: true, preview: Some(Arc::default()), ..scope.clone() }))
    }

    /// The next request, as it would be if `input` were sent now. It calls no model and changes nothing.
    pub async fn inspect(&self, input: Option<Input>, scope: &Scope) -> Result<Inspection> {
        if !scope.awaited {
            self.ready().await;
        }
        let (hooks, mut caveats) = (self.preview_hooks(scope)?, Vec::new());
        let mut opening = Vec::new();
        if let Some(input) = input {
            match command_line(&input).filter(|(name, _)| hooks.registry.command(name).is_some()) {
                Some((name, _)) => caveats.push(format!("/{name} is a command, which a preview does not run")),
                None => match self.prepare(input, &hooks).await? {
                    Some(message) => opening.push(message),
                    None => caveats.push("an input hook handles this message, so nothing would be sent".into()),
                },
            }
        }

        let (running, mut overrides, [next_turn, steering]) = {
            let (config, work) = (self.config(), self.work());
            let due = |deliver| work.queue.due(deliver, &config.settings).to_vec();
            (work.running, work.overrides.clone(), [Deliver::NextTurn, Deliver::Steer].map(due))
        };
        let (has_input, mut cut_off) = (!opening.is_empty(), Vec::new());
        if running {
            caveats.push("a run is under way, so the real request will also have what it adds".into());
        } else {
            let first = opening.first().map_or_else(|| Arc::new(Message::user("")), |it| it.message.clone());
            let (changes, added) = self.before_start(&first, &hooks).await;
            overrides = changes;
            opening.extend(next_turn.into_iter().chain(added));
            cut_off.extend(self.interrupted_calls().into_iter().map(|result| Outgoing::new(result, Vec::new())));
        }
        opening.extend(steering);
        // Most of these hooks only take note of messages, so they are spared the live view's every refresh.
        for outgoing in opening.iter_mut().filter(|_| has_input) {
            outgoing.revise(&hooks).await;
        }
        let line =
            |(index, it): (usize, Outgoing)| Line::added(&format!("message:next{}", index + 1), it.message, it.charges);
        let unsent: Vec<_> = cut_off.into_iter().chain(opening).enumerate().map(line).collect();

        let from = self.ingredients(hooks, overrides);
        let assembly = self.assemble_from(&from, &unsent).await?;
        if self.compaction_is_due(&assembly) {
            caveats
                .push("compaction is due, so the real request will have a summary in place of older messages".into());
        }
        if from.hooks.scope.was_refused() {
            caveats.push(
                "a hook tried to call a model or to write, which a preview refuses; the real request may differ".into(),
            );
        }
        let body_has = |text: &str| String::from_utf8_lossy(&assembly.body.to_vec()).contains(text);
        let is_new = self.setup().only_looks && self.session().entries().is_empty();
        if is_new && body_has(&assembly.request.session_id) {
            caveats.push("the body has the session's id, and each new session gets another".into());
        }
        let mut inspection = self.own.assembler.inspect(assembly, &from, &self.session());
        inspection.skipped.extend(from.config.resources(config::Kind::Extensions).skipped);
        Ok(Inspection { caveats, ..inspection })
    }

    /// Changes what the model gets, on this branch, from the next request on.
    pub async fn edit_context(&self, edit: Edit, scope: &Scope) -> Result<()> {
        if let Some(id) = edit.id() {
            let sections = self.inspect(None, scope).await?.sections;
            let find = |id: &str| {
                let known = sections.iter().map(|section| section.id.as_str());
                let unknown = || format!("there is no section \"{id}\"{}", did_you_mean(id, known));
                sections.iter().find(|section| section.id == id).with_context(unknown)
            };
            // A change that is switched off is no longer made, so it may not be among the sections.
            if !(matches!(edit, Edit::Enable { .. } | Edit::Reset { .. }) && self.edits().off(id).is_some()) {
                find(id)?.permits(&edit)?;
            }
            if let Edit::Move { before: Some(before), .. } = &edit {
                ensure!(find(before)?.kind.in_system_prompt(), "{before} is not part of the system prompt");
            }
        }
        scope.refuse_in_preview("editing the context")?;
        let config = self.config();
        Edits::store(&mut self.session(), &config.settings, &edit)?;
        self.context_changed();
        Ok(())
    }

    /// Saves a section's switch to the `context.disable` setting, for every session.
    pub fn save_switch(&self, id: &str, enabled: bool) -> Result<()> {
        if id.contains("message:") {
            bail!("a message belongs to this session, so its switch is already stored there");
        }
        let mut disabled = self.config().settings.context.disable.clone();
        disabled.retain(|pattern| pattern != id);
        disabled.extend((!enabled).then(|| id.to_owned()));
        self.set_setting("context.disable", Value::from(disabled), true)?;
        let still_off = Edits::of(&[], &self.config().settings).off(id).is_some();
        ensure!(still_off != enabled, "a pattern in context.disable switches {id} off; change that setting");
        Ok(())
    }

    /// Ticks whenever [`inspect`](Self::inspect) may have something else to show.
    pub fn context_changes(&self) -> tokio::sync::watch::Receiver<()> {
        self.own.events.revisions.subscribe()
    }

    pub(super) fn context_changed(&self) {
        self.work().fixed_is_known = false;
        self.emit(Event::Changed);
    }

    /// How full the window is. It runs the prompt's hooks only if something has changed, and keeps no history in memory.
    pub async fn context_usage(&self, scope: &Scope) -> Option<Usage> {
        let model = self.model()?;
        if scope.preview.is_none() && !std::mem::replace(&mut self.work().fixed_is_known, true) {
            let overrides = self.work().overrides.clone();
            let mut hooks = self.preview_hooks(scope).ok()?;
            // The request itself will report a hook that fails.
            hooks.report = Arc::new(|_, _, _| {});
            let tokens = Prompt::build(&self.ingredients(hooks, overrides)).await.tokens();
            self.work().fixed = tokens;
        }
        let (own, fixed) = (self.own.clone(), self.work().fixed);
        let measure = move || {
            let (items, branch) = {
                let session = own.session.lock();
                (session.context().to_vec(), session.branch().to_vec())
            };
            own.assembler.gauge.lock().measure(fixed, &items, &branch, &model)
        };
        self.world.runtime.spawn_blocking(measure).await.ok()
    }
}
