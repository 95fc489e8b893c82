//! The thread that owns the system's watcher, and turns its events into changes for subscribers.

use std::{
    collections::{HashMap, HashSet},
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::mpsc::{Receiver, RecvTimeoutError, Sender},
    time::{Duration, Instant, SystemTime},
};

use notify::{ErrorKind, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::mpsc::UnboundedSender;

use super::{
    Alarm,
    targets::{MAX_FOLDERS, Targets},
};

/// Editors move a file away and then write a new one, so a file counts as gone only when it stays gone this long.
const GONE_AFTER: Duration = Duration::from_millis(80);

/// Only Linux tells when a writer closes a file. Elsewhere the system gathers the writes of a short while.
const WRITTEN: EventKindMask =
    if cfg!(target_os = "linux") { EventKindMask::ACCESS_CLOSE } else { EventKindMask::MODIFY_DATA };

pub enum Order {
    /// The subscriber read its paths at some time after `since`.
    Set {
        id: u64,
        paths: Vec<PathBuf>,
        since: SystemTime,
        changes: UnboundedSender<Vec<PathBuf>>,
    },
    Unsubscribe(u64),
    Event(Event),
    Stop,
}

struct Subscriber {
    paths: Vec<PathBuf>,
    targets: Targets,
    changes: UnboundedSender<Vec<PathBuf>>,
    /// Paths that have just vanished.
    gone: HashSet<PathBuf>,
}

struct Worker {
    system: RecommendedWatcher,
    watching: HashSet<PathBuf>,
    subscribers: HashMap<u64, Subscriber>,
    report_gone_at: Option<Instant>,
    /// It is raised once.
    alarm: Option<Alarm>,
}

/// Runs until told to stop.
pub fn run(orders: Receiver<Order>, events: Sender<Order>, alarm: Alarm) {
    let kinds = EventKindMask::CREATE | EventKindMask::REMOVE | EventKindMask::MODIFY_NAME | WRITTEN;
    let options = notify::Config::default().with_event_kinds(kinds).with_fsevent_latency(Duration::from_millis(20));
    let forward = move |event: notify::Result<Event>| drop(event.map(|event| events.send(Order::Event(event))));
    let system = match RecommendedWatcher::new(forward, options) {
        Ok(system) => system,
        Err(error) => return alarm(format!("the system gives no watcher: {error}")),
    };
    let (watching, subscribers) = Default::default();
    let mut worker = Worker { system, watching, subscribers, report_gone_at: None, alarm: Some(alarm) };
    loop {
        let order = match worker.report_gone_at {
            Some(at) if at <= Instant::now() => Err(RecvTimeoutError::Timeout),
            Some(at) => orders.recv_timeout(at.saturating_duration_since(Instant::now())),
            None => orders.recv().map_err(RecvTimeoutError::from),
        };
        match order {
            Ok(Order::Set { id, paths, since, changes }) => worker.set(id, paths, since, changes),
            Ok(Order::Unsubscribe(id)) => {
                worker.subscribers.remove(&id);
                worker.arm();
            }
            Ok(Order::Event(event)) if event.need_rescan() => worker.rescan(),
            Ok(Order::Event(event)) => event.paths.iter().for_each(|path| worker.event(event.kind, path)),
            Err(RecvTimeoutError::Timeout) => worker.report_gone(),
            Ok(Order::Stop) | Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

impl Worker {
    fn set(&mut self, id: u64, paths: Vec<PathBuf>, since: SystemTime, changes: UnboundedSender<Vec<PathBuf>>) {
        let (known, gone) = self.subscribers.remove(&id).map(|old| (old.paths, old.gone)).unwrap_or_default();
        let known: HashSet<_> = known.into_iter().collect();
        let new: Vec<_> = paths.iter().filter(|path| !known.contains(*path)).cloned().collect();
        self.subscribers.insert(id, Subscriber { paths, targets: Targets::default(), changes, gone });
        self.retarget(id);
        // These had no watch between the subscriber's reading them and now.
        let missed = new.into_iter().filter(|path| changed_since(path, since)).collect();
        self.subscribers[&id].send(missed);
    }

    /// Looks again until no new folder turns up, since one can be made before its parent's watch is in place.
    fn retarget(&mut self, id: u64) {
        while let Some(subscriber) = self.subscribers.get_mut(&id) {
            subscriber.targets = Targets::of(&subscriber.paths);
            if let Some(alarm) = self.alarm.take_if(|_| subscriber.targets.is_full()) {
                alarm(format!("only {MAX_FOLDERS} folders are watched"));
            }
            if !self.arm() {
                break;
            }
        }
    }

    /// Brings the system's watches in line with the targets, and says whether any was added.
    fn arm(&mut self) -> bool {
        let wanted: HashSet<&Path> = self.subscribers.values().flat_map(|one| one.targets.watches()).collect();
        for folder in self.watching.extract_if(|folder| !wanted.contains(folder.as_path())) {
            self.system.unwatch(&folder).ok();
        }
        let mut added = false;
        for folder in wanted {
            if self.watching.contains(folder) {
                continue;
            }
            match self.system.watch(folder, RecursiveMode::NonRecursive) {
                Ok(()) => added |= self.watching.insert(folder.into()),
                // Other errors come from a folder that has just gone, or that is not the user's to read.
                Err(error) => {
                    if let Some(alarm) = self.alarm.take_if(|_| matches!(error.kind, ErrorKind::MaxFilesWatch)) {
                        alarm("the system's limit of watched folders is reached".into());
                    }
                }
            }
        }
        added
    }

    fn event(&mut self, kind: EventKind, at: &Path) {
        let was_folder = self.watching.contains(at);
        let affected = self.subscribers.iter().map(|(id, one)| (*id, one.targets.affected(at, was_folder)));
        let affected: Vec<_> = affected.filter(|(_, paths)| !paths.is_empty()).collect();
        if affected.is_empty() {
            return;
        }
        let now = at.symlink_metadata().ok();
        let is_file = now.as_ref().is_some_and(|about| about.is_file());
        // A new file is still being written, and its closing will follow. A new hard link is whole.
        if cfg!(target_os = "linux") && kind.is_create() && is_file && now.as_ref().is_some_and(|a| a.nlink() == 1) {
            return;
        }
        // What was moved away has been replaced already, and the replacement brings an event of its own.
        if is_file && !was_folder && cfg!(target_os = "linux") && is_departure(kind) {
            return;
        }
        if was_folder {
            // The watches there went with the old folder.
            for folder in self.watching.extract_if(|folder| folder.starts_with(at)) {
                self.system.unwatch(&folder).ok();
            }
        }
        for (id, paths) in affected {
            if was_folder || (now.is_some() && !is_file) || self.subscribers[&id].targets.is_entry(at) {
                self.retarget(id);
            }
            let Some(subscriber) = self.subscribers.get_mut(&id) else { continue };
            if now.is_some() {
                subscriber.gone.retain(|path| !paths.contains(path));
                // A folder on the way to a path that is still missing changes nothing yet.
                subscriber
                    .send(paths.into_iter().filter(|path| was_folder || !is_dir(&now) || path.exists()).collect());
            } else {
                subscriber.gone.extend(paths);
                self.report_gone_at = Some(Instant::now() + GONE_AFTER);
            }
        }
    }

    fn report_gone(&mut self) {
        self.report_gone_at = None;
        for subscriber in self.subscribers.values_mut() {
            let gone = subscriber.gone.drain().collect();
            subscriber.send(gone);
        }
    }

    /// The system dropped events, so anything may have changed.
    fn rescan(&mut self) {
        for id in self.subscribers.keys().copied().collect::<Vec<_>>() {
            self.retarget(id);
            self.subscribers[&id].send(self.subscribers[&id].paths.clone());
        }
    }
}

impl Subscriber {
    fn send(&self, paths: Vec<PathBuf>) {
        if !paths.is_empty() {
            self.changes.send(paths).ok();
        }
    }
}

fn is_dir(about: &Option<fs::Metadata>) -> bool {
    about.as_ref().is_some_and(fs::Metadata::is_dir)
}

/// Whether the event tells of a name being given up. A whole rename repeats what its two halves said.
fn is_departure(kind: EventKind) -> bool {
    use notify::event::{ModifyKind, RenameMode};
    matches!(kind, EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(RenameMode::From | RenameMode::Both)))
}

/// Whether a file, a folder or something directly in it may have been written after `since`.
fn changed_since(path: &Path, since: SystemTime) -> bool {
    // A file's time comes from a clock that lags by up to one of the kernel's ticks.
    const TICK: Duration = Duration::from_millis(10);
    let recent = since - TICK..SystemTime::now();
    let is_recent =
        |path: &Path| fs::metadata(path).and_then(|about| about.modified()).is_ok_and(|at| recent.contains(&at));
    is_recent(path) || fs::read_dir(path).into_iter().flatten().flatten().any(|entry| is_recent(&entry.path()))
}
