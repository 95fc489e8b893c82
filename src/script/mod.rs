//! Lua and Rhai scripts: the host that loads and reloads them, and the API that it serves them.

pub mod api;
mod function;
mod host;
mod log;
mod lua;
pub mod manual;
mod meter;
mod native;
mod rhai;
mod sources;
mod value;
mod version;

pub use function::Function;
pub use host::{Host, Status};
pub use log::Log;
use native::Member;
pub use native::{Body, Cx, Def, Native, Waiting};
pub use value::{Map, Value};
pub use version::Script;
