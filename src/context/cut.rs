//! When to compact, and where history divides into what is summarised and what is kept.

use serde::Serialize;

use crate::{
    config::Settings,
    provider::Model,
    session::{Body, Entry, Item, Kind},
};

/// The end of a branch that its last summary does not stand in for.
pub fn uncompacted(branch: &[Entry]) -> &[Entry] {
    let Some(at) = branch.iter().rposition(|entry| entry.kind() == Kind::Compaction) else { return branch };
    let Body::Compaction { first_kept_entry_id: first, .. } = branch[at].body() else { return branch };
    &branch[branch[..at].iter().rposition(|entry| Some(entry.id()) == first.as_deref()).unwrap_or(at)..]
}

/// The settings for one model. Neither figure takes more than a quarter of the window, so small windows work too.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Budget {
    pub reserve_tokens: u64,
    pub keep_recent_tokens: u64,
    pub context_window: u64,
}

impl Budget {
    pub fn of(settings: &Settings, model: &Model) -> Self {
        let (general, most) = (&settings.compaction, model.context_window / 4);
        let own = general.model_overrides.get(&model.key());
        let reserve = own.and_then(|own| own.reserve_tokens).unwrap_or(general.reserve_tokens);
        let keep = own.and_then(|own| own.keep_recent_tokens).unwrap_or(general.keep_recent_tokens);
        // A reserve above the default is a wish to compact early, and stands while it leaves room to work in.
        let wished = reserve > Settings::default().compaction.reserve_tokens && reserve < model.context_window;
        let reserve_tokens = if wished { reserve } else { reserve.min(most) };
        let keep_recent_tokens = keep.min(most).min((model.context_window - reserve_tokens) / 2);
        Self { reserve_tokens, keep_recent_tokens, context_window: model.context_window }
    }

    /// A request larger than this calls for compaction. `None` if it is not automatic.
    pub fn compact_at(settings: &Settings, model: &Model) -> Option<u64> {
        settings.compaction.enabled.then(|| Self::of(settings, model).threshold())
    }

    fn threshold(&self) -> u64 {
        self.context_window - self.reserve_tokens
    }

    /// The index of the first item to keep, which is `items.len()` when none can be.
    ///
    /// `sizes` are the items' tokens and `fixed` the prompt's. A call is never parted from its results. `None` means
    /// that there is nothing to summarise; with `insist`, a history that is all recent is divided even so.
    pub fn cut(&self, items: &[Item], sizes: &[u64], fixed: u64, insist: bool) -> Option<usize> {
        let start = usize::from(items.first()?.entry.kind() == Kind::Compaction);
        let mut tail = 0;
        let mut cuts = Vec::new();
        for at in (start..items.len()).rev() {
            tail += sizes[at];
            if items[at].entry.kind() != Kind::ToolResult && sizes[at] > 0 {
                cuts.push((at, tail));
            }
        }
        // The newest message is worth more than the budget, as long as a summary still fits beside it.
        let room = self.threshold().saturating_sub(fixed) * 3 / 4;
        let recent = cuts.iter().take_while(|(_, tail)| *tail <= self.keep_recent_tokens).last();
        let cut = recent.or(cuts.first().filter(|(_, tail)| *tail <= room)).map_or(items.len(), |(at, _)| *at);
        let has_substance = |cut: &usize| sizes[start..*cut].iter().any(|size| *size > 0);
        let last_prompt = items.iter().rposition(|item| item.entry.kind() == Kind::User);
        let later = last_prompt.into_iter().chain([items.len()]).filter(|_| insist);
        std::iter::once(cut).chain(later).find(has_substance)
    }
}
