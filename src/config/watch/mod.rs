//! Tells when files change: saved in place or by rename, created, deleted, or behind a link that moved.
//!
//! The system watches real folders, never files, since a save by rename would end a file's watch. Subscribers hear only
//! of their own paths.

mod targets;
#[cfg(test)]
mod tests;
mod worker;

use std::{
    path::PathBuf,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering},
        mpsc::{Sender, channel},
    },
    thread,
    time::SystemTime,
};

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use self::worker::Order;

/// One watcher of the system's, shared by all subscriptions. It is made when the first path is set.
#[derive(Clone)]
pub struct Watcher(Arc<Shared>);

type Alarm = Arc<dyn Fn(String) + Send + Sync>;

struct Shared {
    alarm: Alarm,
    orders: OnceLock<Sender<Order>>,
    next_id: AtomicU64,
}

impl Watcher {
    /// `alarm` is given the cause if changes may go unseen.
    pub fn new(alarm: impl Fn(String) + Send + Sync + 'static) -> Self {
        Self(Arc::new(Shared { alarm: Arc::new(alarm), orders: OnceLock::new(), next_id: AtomicU64::new(0) }))
    }

    pub fn subscribe(&self) -> Subscription {
        let (sender, changes) = unbounded_channel();
        let id = self.0.next_id.fetch_add(1, Ordering::Relaxed);
        Subscription { shared: self.0.clone(), id, sender, changes, since: SystemTime::now() }
    }
}

impl Shared {
    fn tell(&self, order: Order) {
        if let Some(orders) = self.orders.get() {
            orders.send(order).ok();
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.tell(Order::Stop);
    }
}

pub struct Subscription {
    shared: Arc<Shared>,
    id: u64,
    sender: UnboundedSender<Vec<PathBuf>>,
    changes: UnboundedReceiver<Vec<PathBuf>>,
    /// When the subscriber last had cause to read its files.
    since: SystemTime,
}

impl Subscription {
    /// Replaces the paths, without waiting. Each is absolute and need not exist; a folder stands for all below it but
    /// hidden files. A new path that was written since the last [`Self::changed`] is reported at once.
    pub fn set(&self, paths: Vec<PathBuf>) {
        self.shared.orders.get_or_init(|| {
            let (sender, orders) = channel();
            let (events, alarm) = (sender.clone(), self.shared.alarm.clone());
            thread::Builder::new().name("watcher".into()).spawn(|| worker::run(orders, events, alarm)).ok();
            sender
        });
        self.shared.tell(Order::Set { id: self.id, paths, since: self.since, changes: self.sender.clone() });
    }

    /// Waits for a change, and gives all that have come, spelt as the paths that were set. It is safe to cancel.
    pub async fn changed(&mut self) -> Vec<PathBuf> {
        let mut paths = self.changes.recv().await.unwrap_or_default();
        while let Ok(more) = self.changes.try_recv() {
            paths.extend(more);
        }
        self.since = SystemTime::now();
        paths.sort();
        paths.dedup();
        paths
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.shared.tell(Order::Unsubscribe(self.id));
    }
}
