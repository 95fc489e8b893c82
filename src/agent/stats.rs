//! What a session has cost so far.

use super::Agent;
use crate::{chat::Usage, session::Stats};

/// The totals of the entries counted so far, so that asking again costs only what is new.
#[derive(Default)]
pub(super) struct Tally {
    counted: usize,
    stats: Stats,
    /// Spent on previews of a compaction, which store nothing. The one that is accepted carries it.
    pub unstored: Usage,
}

impl Agent {
    /// The totals of the whole session, all branches included.
    pub async fn stats(&self) -> Stats {
        let own = self.own.clone();
        let count = move || {
            let mut tally = own.tally.lock();
            let new = own.session.lock().entries().get(tally.counted..).unwrap_or_default().to_vec();
            new.iter().for_each(|entry| tally.stats.add(entry));
            tally.counted += new.len();
            let mut stats = tally.stats.clone();
            stats.usage += tally.unstored;
            stats
        };
        self.world.runtime.spawn_blocking(count).await.unwrap_or_default()
    }
}
