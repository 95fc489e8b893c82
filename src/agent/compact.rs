//! Compaction: the agent picks the cut and stores the result; a script writes the summary.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Agent, Event, OnDrop, claim::Claim, run::Run};
use crate::{
    chat::{Message, Owner, Usage},
    context::{cut::Budget, estimate},
    registry::{Dispatch, EventKind, Handler, Ledger, Payload, Registry, Scope, field},
    session::{Body, Item, Kind},
    ui::Level,
};

const EVENT: EventKind = EventKind::SessionBeforeCompact;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Reason {
    Manual,
    Threshold,
    Overflow,
}

/// A summary, and the history that it stands in for.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Compacted {
    pub summary: String,
    /// Without it, no message is kept.
    pub first_kept_entry_id: Option<String>,
    #[serde(default)]
    pub tokens_before: u64,
    #[serde(default)]
    pub estimated_tokens_after: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub details: Value,
    /// The script that wrote it.
    #[serde(default)]
    pub owner: Option<Owner>,
}

impl Compacted {
    /// The same with an edited summary.
    pub fn with_summary(self, summary: String) -> Self {
        let rest = self.estimated_tokens_after.saturating_sub(estimate::text(&self.summary));
        Self { estimated_tokens_after: rest + estimate::text(&summary), summary, ..self }
    }
}

/// The one failure of a compaction, short of having no model, that comes before its events.
#[derive(Debug, thiserror::Error)]
#[error("there is nothing to compact")]
pub struct NothingToCompact;

#[derive(Debug, thiserror::Error)]
#[error("compaction was cancelled")]
struct Cancelled;

/// History, divided for one compaction.
struct Plan {
    reason: Reason,
    items: Arc<[Item]>,
    sizes: Vec<u64>,
    cut: usize,
    budget: Budget,
    tokens_before: u64,
}

impl Plan {
    fn event(&self, agent: &Agent, instructions: Option<&str>) -> Payload {
        let (items, cut, branch) = (self.items.clone(), self.cut, agent.session().branch().to_vec());
        let (mut settings, tokens_before) = (json!(self.budget), self.tokens_before);
        settings["model"] = json!(agent.config().settings.compaction.model);
        let preparation = move || {
            let mut messages: Vec<_> = items[..cut].iter().filter_map(Item::message).collect();
            let previous = messages.first().is_some_and(|it| matches!(**it, Message::CompactionSummary(_)));
            let previous = previous.then(|| messages.remove(0).text().into_owned());
            messages.retain(|message| message.for_model().is_some());
            let previous_details = match items[0].entry.body() {
                Body::Compaction { details, .. } => details.as_object(),
                _ => None,
            };
            json!({
                "messagesToSummarize": messages,
                "turnPrefixMessages": [],
                "previousSummary": previous,
                "previousDetails": previous_details,
                "firstKeptEntryId": items.get(cut).map(|item| item.entry.id()),
                "isSplitTurn": items.get(cut).is_some_and(|item| item.entry.kind() == Kind::Assistant),
                "tokensBefore": tokens_before,
                "settings": settings,
            })
        };
        let will_retry = self.reason == Reason::Overflow;
        Payload::from(json!({ "reason": self.reason, "customInstructions": instructions, "willRetry": will_retry }))
            .with_lazy("preparation", preparation)
            .with_lazy("branchEntries", move || json!(branch))
    }

    /// Checks a script's answer, and fills in what it may leave out.
    fn complete(&self, mut answer: Compacted, ledger: &Ledger) -> Result<Compacted> {
        check_summary(&answer.summary, ledger)?;
        let cut = match &answer.first_kept_entry_id {
            None => self.cut,
            Some(id) => kept_from(&self.items, id)?,
        };
        let (all, kept): (u64, u64) = (self.sizes.iter().sum(), self.sizes[cut..].iter().sum());
        let scale = |tokens: u64| tokens.min(self.tokens_before);
        answer.first_kept_entry_id = self.items.get(cut).map(|item| item.entry.id().into());
        answer.tokens_before = self.tokens_before;
        answer.estimated_tokens_after = self.tokens_before - scale(all - kept) + estimate::text(&answer.summary);
        Ok(answer)
    }
}

/// The place in `items` from which history is kept, if it is to be kept from the entry `id`.
fn kept_from(items: &[Item], id: &str) -> Result<usize> {
    let at = items.iter().position(|item| item.entry.id() == id && item.entry.kind() != Kind::Compaction);
    let at = at.with_context(|| format!("firstKeptEntryId \"{id}\" is not a message of the context"))?;
    // A result is kept with its call.
    Ok(items[..=at].iter().rposition(|item| item.entry.kind() != Kind::ToolResult).unwrap_or(at))
}

pub(super) fn check_summary(summary: &str, ledger: &Ledger) -> Result<()> {
    ensure!(!summary.trim().is_empty(), "the summary is empty");
    let cut_off = ledger.cut_off.iter().any(|text| !text.trim().is_empty() && summary.contains(text.trim()));
    ensure!(!cut_off, "the summary was cut off by the length limit");
    Ok(())
}

impl Run {
    /// Compacts in mid-run. Whether history is shorter for it.
    pub async fn compact(&mut self, reason: Reason) -> bool {
        let agent = self.agent().clone();
        let Some(plan) = agent.plan(reason, &self.claim.scope).await else { return false };
        let compacted = agent.carry_out(&plan, None, &self.claim).await.is_ok();
        self.gave_up_compacting = !compacted;
        compacted
    }
}

impl Agent {
    /// Summarises older history now. A run that the user interrupts for this is aborted.
    pub async fn compact(&self, instructions: Option<String>, scope: &Scope) -> Result<Compacted> {
        let claim = self.take_over(scope).await?;
        self.carry_out(&self.manual_plan(&claim.scope).await?, instructions.as_deref(), &claim).await
    }

    /// What [`compact`](Self::compact) would store. It stores nothing, and a run goes on beside it.
    pub async fn preview_compaction(&self, instructions: Option<String>, scope: &Scope) -> Result<Compacted> {
        ensure!(!scope.awaited, "the agent is waiting for this call");
        let (_busy, epoch) = (self.busy(), self.work().epoch.clone());
        epoch.run_until_cancelled(self.ready()).await.context(Cancelled)?;
        let hooks = self.hooks(&Scope { awaited: true, ..scope.clone() }, &epoch);
        let (plan, ledger) = (self.manual_plan(&hooks.scope).await?, Arc::<Mutex<Ledger>>::default());
        self.work().previewed = plan.items.last().map(|last| (plan.tokens_before, last.entry.id().into()));
        let _paid_for_even_if_given_up = OnDrop(|| self.own.tally.lock().unstored += ledger.lock().usage);
        self.summarise(&plan, instructions.as_deref(), hooks, &ledger).await
    }

    /// Stores a previewed compaction, whose summary may have been edited. What was said since the preview is kept.
    pub async fn accept_compaction(&self, mut compacted: Compacted, scope: &Scope) -> Result<Compacted> {
        let claim = self.take_over(scope).await?;
        let mut plan = self.manual_plan(&claim.scope).await?;
        plan.cut = plan.items.len();
        let previewed = self.work().previewed.clone().filter(|(tokens, _)| *tokens == compacted.tokens_before);
        if let (Some((_, last)), None) = (previewed, &compacted.first_kept_entry_id) {
            let at = plan.items.iter().position(|item| item.entry.id() == last);
            let next = plan.items.get(at.context("the conversation has changed since the preview")? + 1);
            compacted.first_kept_entry_id = next.map(|item| item.entry.id().into());
        }
        let mut compacted = plan.complete(compacted, &Ledger::default())?;
        compacted.usage = Some(std::mem::take(&mut self.own.tally.lock().unstored));
        self.emit(Event::CompactionStart { reason: Reason::Manual });
        self.conclude(Reason::Manual, Ok(compacted), &claim).await
    }

    async fn manual_plan(&self, scope: &Scope) -> Result<Plan> {
        self.require_model().await?;
        self.plan(Reason::Manual, scope).await.context(NothingToCompact)
    }

    async fn plan(&self, reason: Reason, scope: &Scope) -> Option<Plan> {
        let tokens_before = self.context_usage(scope).await?.tokens;
        let budget = Budget::of(&self.config().settings, &*self.model()?);
        let fixed = self.work().fixed;
        let items: Arc<[Item]> = self.session().context().into();
        let mut gauge = self.own.assembler.gauge.lock();
        let sizes: Vec<_> = gauge.of_items(&items).into_iter().map(|size| gauge.corrected(size)).collect();
        let cut = budget.cut(&items, &sizes, gauge.corrected(fixed), reason != Reason::Threshold)?;
        Some(Plan { reason, items, sizes, cut, budget, tokens_before })
    }

    async fn carry_out(&self, plan: &Plan, instructions: Option<&str>, claim: &Claim) -> Result<Compacted> {
        self.work().compacting = true;
        self.emit(Event::CompactionStart { reason: plan.reason });
        let ledger = Arc::default();
        let result = self.summarise(plan, instructions, claim.hooks(), &ledger).await;
        if result.is_err() {
            self.charge(&claim.scope, ledger.lock().usage, None);
        }
        self.conclude(plan.reason, result, claim).await
    }

    /// Asks the scripts, the latest first. When one fails, only an automatic compaction goes on to the next.
    async fn summarise(
        &self,
        plan: &Plan,
        instructions: Option<&str>,
        mut hooks: Dispatch,
        ledger: &Arc<Mutex<Ledger>>,
    ) -> Result<Compacted> {
        hooks.scope.ledger = Some(ledger.clone());
        let event = plan.event(self, instructions);
        let mut failure = None;
        for handler in hooks.handlers(EVENT).into_iter().rev() {
            self.warn_of_fallback(failure.take(), &handler.owner);
            match ask(&hooks, handler, plan, &event, ledger).await {
                Ok(Some(compacted)) => return Ok(compacted),
                Ok(None) => {}
                Err(_) if hooks.cancel.is_cancelled() => bail!(Cancelled),
                Err(error) if error.is::<Cancelled>() || plan.reason == Reason::Manual => return Err(error),
                Err(error) => failure = Some(error),
            }
        }

        // The user's script may have taken the bundled one's place, and then not have answered.
        let bundled = Owner::builtin(EVENT.default_script().unwrap_or_default());
        if let Some(loader) = self.loader().filter(|_| hooks.handlers(EVENT).iter().all(|it| it.owner != bundled)) {
            self.warn_of_fallback(failure.take(), &bundled);
            hooks.registry = Arc::new(Registry::default().with(loader.bundled(bundled.name()).await?));
            if let Some(handler) = hooks.handlers(EVENT).first()
                && let Some(compacted) = ask(&hooks, handler, plan, &event, ledger).await?
            {
                return Ok(compacted);
            }
        }
        Err(failure.unwrap_or_else(|| anyhow!("no script wrote a summary")))
    }

    fn warn_of_fallback(&self, failure: Option<anyhow::Error>, next: &Owner) {
        if let Some(error) = failure {
            self.notify(Level::Warning, format!("compaction falls back on {next}: {error:#}"));
        }
    }

    /// Stores the result if there is one, and tells everyone.
    async fn conclude(&self, reason: Reason, result: Result<Compacted>, claim: &Claim) -> Result<Compacted> {
        let (hooks, will_retry) = (claim.hooks(), reason == Reason::Overflow && result.is_ok());
        let aborted = result.as_ref().is_err_and(|error| error.is::<Cancelled>() || claim.cancel.is_cancelled());
        let error_message = result.as_ref().err().filter(|_| !aborted).map(|error| format!("{error:#}"));
        let mut fields = json!({ "reason": reason, "willRetry": will_retry });
        let event = match result.as_ref().cloned() {
            Ok(Compacted { summary, first_kept_entry_id, tokens_before, usage, details, owner, .. }) => {
                let from_hook = owner.is_some_and(|owner| !owner.is_builtin());
                let body = Body::Compaction { summary, first_kept_entry_id, tokens_before, details, usage, from_hook };
                fields["compactionEntry"] = json!(self.session().append(body));
                fields["fromExtension"] = from_hook.into();
                EventKind::SessionCompact
            }
            Err(_) => {
                (fields["aborted"], fields["errorMessage"]) = (aborted.into(), json!(error_message));
                EventKind::SessionCompactFailed
            }
        };
        self.work().compacting = false;
        self.pass_on_session_notices();
        self.emit(Event::CompactionEnd {
            reason,
            result: result.as_ref().ok().cloned(),
            aborted,
            will_retry,
            error_message,
        });
        hooks.notify(event, || fields).await;
        result
    }
}

/// One script's answer, checked; `None` if it leaves the summary to others.
async fn ask(
    hooks: &Dispatch,
    handler: &Handler,
    plan: &Plan,
    event: &Payload,
    ledger: &Mutex<Ledger>,
) -> Result<Option<Compacted>> {
    let answer = async {
        let mut keys = hooks.call(handler, EVENT, event.clone()).await?;
        ensure!(field(&mut keys, "cancel")? != Some(true), Cancelled);
        let Some(answer) = field::<Compacted>(&mut keys, "compaction")? else { return Ok(None) };
        let ledger = ledger.lock();
        let usage = Some(ledger.usage).filter(|spent| *spent != Usage::default()).or(answer.usage);
        plan.complete(Compacted { usage, owner: Some(handler.owner.clone()), ..answer }, &ledger).map(Some)
    };
    answer.await.with_context(|| handler.owner.to_string())
}
