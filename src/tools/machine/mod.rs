//! The one interface through which the tools reach files and processes: on this machine, or through a [`Place`].
//!
//! [`Place`]: crate::registry::Place

mod local;
mod placed;
mod scripts;
mod shell;

use std::{
    io::{self, Read},
    path::Path,
    sync::Arc,
};

use anyhow::Result;
use async_trait::async_trait;

pub use self::{
    local::{Local, write_file},
    shell::{Exit, Shell},
};
use crate::{config::Config, registry::Job};

/// Given a path and whether it is a folder, says whether to go on into it. Called from several threads.
pub type Visit<'a> = &'a (dyn Fn(&Path, bool) -> bool + Sync);

/// Reads files one after another.
pub type Reader<'a> = Box<dyn FnMut(&Path, &mut dyn Read) -> io::Result<()> + Send + 'a>;

/// A search through the content of files.
pub struct Scan<'a> {
    pub wants: Visit<'a>,
    /// A file that holds none of these may be left out, which spares sending it.
    pub clues: &'a (dyn Fn() -> Option<Vec<String>> + Sync),
    /// Asked once for each thread.
    pub reader: &'a (dyn Fn() -> Reader<'a> + Sync),
}

/// All but `shell` block the thread. Each fails soon after the job is cancelled.
#[async_trait]
pub trait Machine: Send + Sync {
    /// The bytes of a regular file.
    fn open(&self, path: &Path) -> Result<Box<dyn Read + '_>>;

    /// Makes the file and its folders, or changes it in place so that links, owner and attributes stay.
    /// After a failure the file is as it was.
    fn write(&self, path: &Path, content: &[u8]) -> Result<()>;

    /// The names in a folder, in any order. Those of folders end in `/`.
    fn list(&self, folder: &Path) -> Result<Vec<String>>;

    /// Visits what is under a folder and not ignored, in any order. Returns how many could not be read.
    fn walk(&self, root: &Path, visit: Visit) -> Result<usize>;

    /// As `walk`, but reads the files; `root` may be one. Returns how many could not be read.
    fn scan(&self, root: &Path, scan: &Scan) -> Result<usize>;

    /// Starts a command in the user's shell, in the working folder.
    async fn shell(&self, command: &str) -> Result<Shell>;

    /// The local program and arguments that would. The command never reads their input, but in a place it lasts only
    /// while that is open.
    async fn shell_words(&self, command: &str) -> Result<Vec<String>>;
}

/// The machine on which `job` works.
pub fn of(config: &Arc<Config>, job: &Job) -> Box<dyn Machine> {
    match &job.place {
        Some(place) => Box::new(placed::Placed::new(config, job, place)),
        None => Box::new(Local::new(config, job)),
    }
}

/// The working folder on that machine.
pub fn cwd(job: &Job) -> &Path {
    job.place.as_ref().and_then(|place| place.cwd.as_deref()).unwrap_or(&job.cwd)
}

/// Whether that machine has files of its own, unlike a sandbox around ours.
pub fn is_elsewhere(job: &Job) -> bool {
    job.place.as_ref().is_some_and(|place| place.cwd.is_some())
}

const ABORTED: &str = "aborted";
const IS_FOLDER: &str = "it is a folder";
const IS_SPECIAL: &str = "it is a pipe, socket or device, not a regular file";
const NO_FOLDER: &str = "it is not a folder";
const MISSING: &str = "no such file or folder";
