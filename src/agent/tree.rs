//! Going on from another entry of the session's tree, with or without a summary of the branch that is left.

use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Agent, Moved, claim::Claim, compact::check_summary, sessions::CANCELLED};
use crate::{
    chat::Usage,
    context::cut::Budget,
    registry::{EventKind, Ledger, Payload, Scope, field},
    session::{Body, Entry, Kind},
};

/// What to do with the branch that is left.
#[derive(Clone, Debug, Default)]
pub struct Navigation {
    /// Carry a summary of it over.
    pub summarize: bool,
    pub instructions: Option<String>,
    /// A label for the summary, or else for the entry gone to.
    pub label: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BranchSummary {
    summary: String,
    #[serde(default)]
    details: Value,
    usage: Option<Usage>,
    #[serde(skip)]
    from_hook: bool,
}

impl Agent {
    /// Goes on from another entry of the tree. At a message of the user's, that is from just before it.
    pub async fn navigate(&self, id: &str, mut how: Navigation, scope: &Scope) -> Result<Moved> {
        let target = self.entry(id)?;
        let claim = self.take_over(scope).await?;
        let new_leaf = landing(&target);
        let is_prompt = new_leaf != Some(target.id());
        let old_leaf = self.session().leaf().map(|leaf| leaf.id().to_owned());

        let ledger = Arc::default();
        let asked = self.before_tree(&target, &mut how, &claim, &ledger).await;
        let spent = ledger.lock().usage;
        let Ok(Some(summary)) = asked else {
            self.charge(&claim.scope, spent, None);
            return if claim.cancel.is_cancelled() { Ok(CANCELLED) } else { asked.map(|_| CANCELLED) };
        };

        self.session().set_leaf(new_leaf)?;
        let summary = summary.map(|BranchSummary { summary, details, usage, from_hook }| {
            let usage = Some(spent).filter(|spent| *spent != Usage::default()).or(usage);
            self.session().append(Body::BranchSummary { from_id: old_leaf.clone(), summary, details, usage, from_hook })
        });
        if summary.is_none() {
            self.charge(&claim.scope, spent, None);
        }
        if how.label.is_some() {
            self.set_label(summary.as_ref().unwrap_or(&target).id(), how.label)?;
        }
        self.announce_branch();
        self.context_changed();
        let leaf = self.session().leaf();
        let event =
            || json!({ "newLeafId": leaf.as_ref().map(Entry::id), "oldLeafId": old_leaf, "summaryEntry": summary });
        claim.hooks().notify(EventKind::SessionTree, event).await;
        Ok(Moved { cancelled: false, text: target.message().filter(|_| is_prompt).map(|it| it.text().into()) })
    }

    /// The last entry of the branch that going to `target` keeps, and the entries after it.
    pub fn left_by(&self, target: &Entry) -> Result<(Option<Entry>, Arc<[Entry]>)> {
        let session = self.session();
        let (branch, kept) = (session.branch(), session.branch_to(landing(target))?);
        let shared = branch.iter().zip(&kept).take_while(|(a, b)| a.id() == b.id()).count();
        Ok((branch[..shared].last().cloned(), branch[shared..].into()))
    }

    /// Runs the `session_before_tree` hooks, the latest first. `None` if one cancels; else the summary, if any.
    async fn before_tree(
        &self,
        target: &Entry,
        how: &mut Navigation,
        claim: &Claim,
        ledger: &Arc<Mutex<Ledger>>,
    ) -> Result<Option<Option<BranchSummary>>> {
        let (common, left) = self.left_by(target)?;
        let old_leaf = self.session().leaf();
        let config = self.config();
        let mut settings = json!(self.model().map(|model| Budget::of(&config.settings, &model)));
        settings["model"] = json!(config.settings.compaction.model);

        let mut hooks = claim.hooks();
        hooks.scope.ledger = Some(ledger.clone());
        self.work().compacting = how.summarize;
        let mut summary = None;
        for handler in hooks.handlers(EventKind::SessionBeforeTree).into_iter().rev() {
            let (fields, left) = (
                json!({
                    "targetId": target.id(),
                    "oldLeafId": old_leaf.as_ref().map(Entry::id),
                    "commonAncestorId": common.as_ref().map(Entry::id),
                    "userWantsSummary": how.summarize && summary.is_none(),
                    "customInstructions": how.instructions,
                    "label": how.label,
                    "settings": settings,
                }),
                left.clone(),
            );
            let event = Payload::default().with_lazy("preparation", move || {
                let mut preparation = fields.clone();
                let messages = left.iter().filter_map(Entry::message).filter(|message| message.for_model().is_some());
                let wanted = preparation["userWantsSummary"] == true;
                preparation["messagesToSummarize"] = json!(messages.take_while(|_| wanted).collect::<Vec<_>>());
                preparation["entriesToSummarize"] = json!(if wanted { &left[..] } else { &[] });
                preparation
            });
            let named = || handler.owner.to_string();
            let mut keys = hooks.call(handler, EventKind::SessionBeforeTree, event).await.with_context(named)?;
            if field(&mut keys, "cancel").with_context(named)? == Some(true) {
                return Ok(None);
            }
            how.instructions = field(&mut keys, "customInstructions").with_context(named)?.or(how.instructions.take());
            how.label = field(&mut keys, "label").with_context(named)?.or(how.label.take());
            let written: Option<BranchSummary> = field(&mut keys, "summary").with_context(named)?;
            if let Some(written) = written.filter(|_| how.summarize && summary.is_none()) {
                check_summary(&written.summary, &ledger.lock()).with_context(named)?;
                summary = Some(BranchSummary { from_hook: !handler.owner.is_builtin(), ..written });
            }
        }
        Ok(Some(summary).filter(|_| !claim.cancel.is_cancelled()))
    }
}

/// The leaf after going to `target`.
fn landing(target: &Entry) -> Option<&str> {
    if matches!(target.kind(), Kind::User | Kind::CustomMessage) { target.parent_id() } else { Some(target.id()) }
}
