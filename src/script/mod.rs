//! Lua and Rhai scripts: the host that loads and reloads them, and the API that it serves them.

mod function;
mod host;
mod native;
mod value;
mod version;

pub use function::Function;
pub use host::{Host, Status};
pub use native::{Body, Cx, Def, Native, Waiting};
pub use value::{Map, Value};
pub use version::{Log, Script, Shelf};
