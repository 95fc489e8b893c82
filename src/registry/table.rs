//! The contributions of all owners, merged.

use std::{ops::Deref, sync::Arc};

use strum::EnumCount;

use super::{Callback, Command, Contribution, EventKind, Place, Rank, Shortcut, Tool};
use crate::chat::Owner;

/// Something registered, with who registered it.
#[derive(Clone)]
pub struct Owned<T> {
    pub owner: Owner,
    pub item: T,
}

impl<T> Deref for Owned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.item
    }
}

/// An immutable view. A change makes a new one, so a call in flight keeps the version that it began with.
#[derive(Default)]
pub struct Registry {
    contributions: Vec<Arc<Contribution>>,
    merged: std::sync::OnceLock<Merged>,
}

#[derive(Default)]
struct Merged {
    tools: Vec<Tool>,
    commands: Vec<Owned<Command>>,
    shortcuts: Vec<Owned<Shortcut>>,
    hooks: Vec<Vec<Owned<Arc<dyn Callback>>>>,
    place: Option<Owned<Place>>,
    notices: Vec<String>,
}

impl Registry {
    /// This registry with `contribution` in place of its owner's last one.
    pub fn with(&self, contribution: Contribution) -> Self {
        let mut next = self.without(&contribution.owner);
        let at = next.contributions.partition_point(|other| other.rank <= contribution.rank);
        next.contributions.insert(at, Arc::new(contribution));
        next
    }

    pub fn without(&self, owner: &Owner) -> Self {
        let contributions = self.contributions.iter().filter(|other| other.owner != *owner).cloned().collect();
        Self { contributions, merged: Default::default() }
    }

    /// In order of rank.
    pub fn contributions(&self) -> &[Arc<Contribution>] {
        &self.contributions
    }

    /// One kind of part from every owner, in order of rank: `registry.each(|c| &c.renderers)`.
    pub fn each<'a, T: 'a>(
        &'a self,
        parts: impl Fn(&'a Contribution) -> &'a [T],
    ) -> impl DoubleEndedIterator<Item = (&'a Owner, &'a T)> {
        self.contributions.iter().flat_map(move |from| parts(from).iter().map(|part| (&from.owner, part)))
    }

    /// A tool that overrides another stands in its place.
    pub fn tools(&self) -> &[Tool] {
        &self.merged().tools
    }

    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools().iter().find(|tool| tool.spec.name == name)
    }

    pub fn commands(&self) -> &[Owned<Command>] {
        &self.merged().commands
    }

    pub fn command(&self, name: &str) -> Option<&Owned<Command>> {
        self.commands().iter().find(|command| command.name == name)
    }

    pub fn shortcuts(&self) -> &[Owned<Shortcut>] {
        &self.merged().shortcuts
    }

    pub fn hooks(&self, event: EventKind) -> &[Owned<Arc<dyn Callback>>] {
        &self.merged().hooks[event as usize]
    }

    /// Where the tools work, if not simply here.
    pub fn place(&self) -> Option<&Place> {
        self.merged().place.as_deref()
    }

    /// Which names replaced which, and what could not be used.
    pub fn notices(&self) -> &[String] {
        &self.merged().notices
    }

    fn merged(&self) -> &Merged {
        self.merged.get_or_init(|| {
            let mut merged = Merged { hooks: vec![Vec::new(); EventKind::COUNT], ..Merged::default() };
            self.contributions.iter().for_each(|contribution| merged.add(contribution));
            merged
        })
    }
}

impl Merged {
    fn add(&mut self, from: &Contribution) {
        let owner = &from.owner;
        for def in &from.tools {
            let at = self.tools.iter().position(|tool| tool.spec.name == def.name);
            let base = at.map(|at| &self.tools[at]);
            let Some(tool) = Tool::settle(def, owner, from.rank == Rank::Core, base) else {
                self.notices.push(format!("{owner}: tool \"{}\" has no execute function", def.name));
                continue;
            };
            if let Some(base) = base.filter(|base| base.owner != *owner) {
                self.notices.push(format!("tool \"{}\" of {owner} replaces that of {}", def.name, base.owner));
            }
            match at {
                Some(at) => self.tools[at] = tool,
                None => self.tools.push(tool),
            }
        }
        replace(&mut self.commands, &from.commands, owner, &mut self.notices, |it| format!("command /{}", it.name));
        replace(&mut self.shortcuts, &from.shortcuts, owner, &mut self.notices, |it| format!("key {}", it.chord));
        if let Some(mut place) = from.place.clone() {
            // Either may be a confinement, so neither can give way.
            if let Some(other) = &self.place {
                let why = format!("{} and {owner} both move the tools; load only one", other.owner);
                self.notices.push(why.clone());
                place.command = Arc::new(move |_, _| std::future::ready(Err(anyhow::Error::msg(why.clone()))));
            }
            self.place = Some(Owned { owner: owner.clone(), item: place });
        }
        for hook in &from.hooks {
            self.hooks[hook.event as usize].push(Owned { owner: owner.clone(), item: hook.handler.clone() });
        }
    }
}

/// Adds `new` to `list`, each in place of the one that has its name.
fn replace<T: Clone>(
    list: &mut Vec<Owned<T>>,
    new: &[T],
    owner: &Owner,
    notices: &mut Vec<String>,
    name_of: impl Fn(&T) -> String,
) {
    for item in new {
        let name = name_of(item);
        if let Some(old) = list.iter().position(|old| name_of(old) == name).map(|at| list.remove(at))
            && old.owner != *owner
        {
            notices.push(format!("{name} of {owner} replaces that of {}", old.owner));
        }
        list.push(Owned { owner: owner.clone(), item: item.clone() });
    }
}
