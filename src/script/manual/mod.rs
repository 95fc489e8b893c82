//! The reference and the type stubs, printed from the tables of functions and events.

mod reference;
mod stubs;

pub use reference::{entry, names, reference};
pub use stubs::stubs;

use super::api::COMMON;
