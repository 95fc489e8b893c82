//! All that reaches the model, each part with an owner and a cost.
//!
//! One path builds every request, and the inspector is that path stopped before the network:
//!
//! ```text
//! gather -> assemble -> script hooks -> user's edits -> repair -> encode -> before_provider_request
//! ```

mod assembler;
mod charge;
pub mod cut;
mod edits;
pub mod estimate;
mod gauge;
mod history;
mod inspection;
mod prompt;
mod record;
mod section;
mod sent;
pub mod sources;

pub use assembler::{Assembler, Assembly, Ingredients};
pub use charge::{Charge, added_text};
pub use edits::{Edit, Edits};
pub use gauge::{Gauge, Usage};
pub use history::Line;
pub use inspection::Inspection;
pub use prompt::{Override, Prompt, instructions};
pub use section::{Kind, Section};
pub use sent::Change;
