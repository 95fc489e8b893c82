//! The library's face: the few types through which a program uses the agent, or only its models.

mod agent;
mod event;
mod model;
mod options;
mod tool;

pub use agent::{Agent, Run};
pub use event::Event;
pub use model::{Model, Request};
pub use options::Options;
pub use tool::{Job, Tool};
