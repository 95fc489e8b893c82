//! The built-in tools, one file each. They reach files and processes only through a [`machine::Machine`].

mod arguments;
mod bash;
pub mod edit;
mod find;
mod grep;
pub mod image;
mod limits;
mod ls;
mod machine;
mod path;
pub mod process;
mod read;
mod search;
mod write;

use std::{path::PathBuf, sync::Arc};

use anyhow::{Result, anyhow};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::{
    arguments::check_arguments,
    bash::{run_shell, shell_words, temp_folder},
    limits::{MAX_BYTES, MAX_LINES},
    machine::write_file,
    path::resolve_path,
    read::attach,
};
use crate::{
    chat::{Owner, ToolOutput},
    config::Config,
    registry::{Contribution, Job, Rank, ToolDef},
};

/// The seven tools. `grep`, `find` and `ls` stay off until they are asked for.
pub fn builtin(config: &Arc<Config>) -> Contribution {
    let reading = |tool| ToolDef { read_only: Some(true), ..tool };
    let on_request = |tool| ToolDef { active: Some(false), ..reading(tool) };
    // Child agents and scripts call tools side by side, and one change must not undo another.
    let changing = Arc::default();
    let tools = vec![
        reading(read::tool(config)),
        bash::tool(config),
        edit::tool(config, Arc::clone(&changing)),
        write::tool(config, changing),
        on_request(grep::tool(config)),
        on_request(find::tool(config)),
        on_request(ls::tool(config)),
    ];
    Contribution { tools, ..Contribution::new(Owner::builtin("tools"), Rank::Core) }
}

/// What one call of a tool works with.
struct Call {
    config: Arc<Config>,
    job: Job,
    machine: Box<dyn machine::Machine>,
}

impl Call {
    fn cwd(&self) -> &std::path::Path {
        machine::cwd(&self.job)
    }

    fn resolve(&self, typed: &str) -> PathBuf {
        match machine::is_elsewhere(&self.job) {
            true => path::resolve_elsewhere(self.cwd(), typed),
            false => resolve_path(&self.config, self.cwd(), typed),
        }
    }
}

/// A tool whose body blocks, and so runs on a thread of its own. `job.cancel` also fires when the call is dropped.
fn file_tool<A: DeserializeOwned>(
    config: &Arc<Config>,
    name: &str,
    description: &str,
    parameters: Value,
    body: impl Fn(A, &Call) -> Result<ToolOutput> + Send + Sync + 'static,
) -> ToolDef {
    let (config, body) = (config.clone(), Arc::new(body));
    ToolDef::new(name, description, parameters, move |arguments, mut job: Job| {
        let (config, body) = (config.clone(), body.clone());
        async move {
            job.cancel = job.cancel.child_token();
            let _abandoned = job.cancel.clone().drop_guard();
            let call = Call { machine: machine::of(&config, &job), config, job };
            tokio::task::spawn_blocking(move || body(parse(arguments)?, &call)).await?
        }
    })
}

fn parse<A: DeserializeOwned>(arguments: Value) -> Result<A> {
    serde_path_to_error::deserialize(arguments).map_err(|error| anyhow!("Bad argument {error}"))
}

/// Ends `text` with a remark of ours, set apart from what a file or command said.
fn add_note(text: &mut String, note: impl AsRef<str>) {
    match text.as_bytes() {
        [] => {}
        [.., b'\n'] => text.push('\n'),
        _ => text.push_str("\n\n"),
    }
    text.extend(["[", note.as_ref(), "]"]);
}
