//! The reference and the type stubs, printed from the tables of functions and events.

mod reference;
mod stubs;

pub use reference::{entry, names, reference};
pub use stubs::stubs;

use super::api::Field;

/// What every event has beside its own fields.
const COMMON: &[Field] = &[
    Field { name: "type", kind: "string", doc: "The event's name." },
    Field { name: "agent?", kind: "string", doc: "The child agent that fired it, if one did." },
    Field { name: "preview?", kind: "boolean", doc: "The request is only being inspected." },
];
