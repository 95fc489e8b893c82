//! Keeps what was worked out for each message, so that a turn costs only what is new.

use std::{collections::HashMap, sync::Arc};

use super::{Message, map_parallel};

/// A value for each message of the last list, by address. Holding the message keeps its address from being used again.
pub struct PerMessage<T>(HashMap<usize, (Arc<Message>, T)>);

impl<T> Default for PerMessage<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T: Send> PerMessage<T> {
    /// The value of each message, made if it is new. Those of other messages are forgotten.
    pub fn of(&mut self, messages: &[Arc<Message>], make: impl Fn(&Message) -> T + Sync) -> Vec<&T> {
        let address = |message: &Arc<Message>| Arc::as_ptr(message).addr();
        let new: Vec<_> = messages.iter().filter(|it| !self.0.contains_key(&address(it))).collect();
        self.0.extend(map_parallel(&new, |&it| (address(it), (it.clone(), make(it)))));
        if self.0.len() > messages.len() {
            self.0 = messages.iter().filter_map(|it| self.0.remove_entry(&address(it))).collect();
        }
        messages.iter().map(|it| &self.0[&address(it)].1).collect()
    }
}
