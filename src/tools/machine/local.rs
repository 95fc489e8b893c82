//! This machine, as it is.

use std::{
    fs::{self, File, Metadata, OpenOptions},
    io::{self, Read},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use async_trait::async_trait;
use ignore::{DirEntry, WalkBuilder, WalkState};
use tokio_util::sync::CancellationToken;

use super::{ABORTED, IS_FOLDER, IS_SPECIAL, MISSING, Machine, NO_FOLDER, Scan, Shell, Visit};
use crate::{config::Config, registry::Job, tools::process};

pub struct Local {
    config: Arc<Config>,
    job: Job,
}

impl Local {
    pub fn new(config: &Arc<Config>, job: &Job) -> Self {
        Self { config: config.clone(), job: job.clone() }
    }

    /// Walks on several threads, each with a visitor of its own that says whether to go into a folder.
    fn walk_with<V>(&self, root: &Path, visitor: impl Fn() -> V) -> Result<usize>
    where
        V: FnMut(&DirEntry) -> io::Result<bool> + Send,
    {
        // Inside a repository, rules from above its root must not apply. Outside one, .gitignore still counts.
        let in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
        let mut walk = WalkBuilder::new(root);
        walk.hidden(false).require_git(in_repository).current_dir(&self.job.cwd);
        walk.filter_entry(|entry| entry.file_name() != ".git");
        let (unreadable, cancel) = (&AtomicUsize::new(0), &self.job.cancel);
        walk.build_parallel().run(|| {
            let mut visit = visitor();
            Box::new(move |entry| {
                let outcome = match entry {
                    _ if cancel.is_cancelled() => return WalkState::Quit,
                    Ok(entry) if entry.depth() == 0 => Some(true),
                    Ok(entry) => visit(&entry).ok(),
                    // A bad line in an ignore file hides nothing.
                    Err(error) => (!error.is_io()).then_some(true),
                };
                if outcome.is_none() {
                    unreadable.fetch_add(1, Ordering::Relaxed);
                }
                if outcome == Some(true) { WalkState::Continue } else { WalkState::Skip }
            })
        });
        ensure!(!cancel.is_cancelled(), ABORTED);
        Ok(unreadable.load(Ordering::Relaxed))
    }

    fn shell_program(&self) -> PathBuf {
        match self.config.settings.shell_path.as_deref() {
            Some(path) if path.contains('/') => self.config.dirs.expand(path, &self.job.cwd),
            Some(name) => name.into(),
            None => {
                let folders = ["/bin"].into_iter().chain(self.config.env.get("PATH").unwrap_or_default().split(':'));
                let mut found = folders.map(|folder| Path::new(folder).join("bash"));
                found.find(|path| path.is_absolute() && path.is_file()).unwrap_or_else(|| "/bin/sh".into())
            }
        }
    }
}

#[async_trait]
impl Machine for Local {
    fn open(&self, path: &Path) -> Result<Box<dyn Read + '_>> {
        // Asked first, because opening a pipe waits for its other end.
        ensure_regular(&stat(path)?)?;
        Ok(Box::new(Cancellable(File::open(path)?, &self.job.cancel)))
    }

    fn write(&self, path: &Path, content: &[u8]) -> Result<()> {
        ensure!(!self.job.cancel.is_cancelled(), ABORTED);
        write_file(path, content)
    }

    fn list(&self, folder: &Path) -> Result<Vec<String>> {
        ensure!(stat(folder)?.is_dir(), NO_FOLDER);
        let name = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            let is_folder = entry.file_type().is_ok_and(|it| it.is_dir() || (it.is_symlink() && entry.path().is_dir()));
            Ok(format!("{}{}", entry.file_name().display(), if is_folder { "/" } else { "" }))
        };
        fs::read_dir(folder)?.map(name).collect()
    }

    fn walk(&self, root: &Path, visit: Visit) -> Result<usize> {
        ensure!(stat(root)?.is_dir(), NO_FOLDER);
        self.walk_with(root, || |entry: &DirEntry| Ok(visit(entry.path(), is_folder(entry))))
    }

    fn scan(&self, root: &Path, scan: &Scan) -> Result<usize> {
        if !stat(root)?.is_dir() {
            (scan.reader)()(root, &mut self.open(root)?)?;
            return Ok(0);
        }
        self.walk_with(root, || {
            let mut read = (scan.reader)();
            move |entry: &DirEntry| {
                let wanted = (scan.wants)(entry.path(), is_folder(entry));
                if wanted && entry.file_type().is_some_and(|kind| kind.is_file()) {
                    read(entry.path(), &mut Cancellable(File::open(entry.path())?, &self.job.cancel))?;
                }
                Ok(wanted)
            }
        })
    }

    async fn shell(&self, script: &str) -> Result<Shell> {
        let mut command = process::command(&self.config, self.shell_program());
        command.arg("-c").arg(script).current_dir(&self.job.cwd);
        for (name, value) in &self.job.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        Shell::start(command, None)
    }

    async fn shell_words(&self, script: &str) -> Result<Vec<String>> {
        Ok(vec![self.shell_program().display().to_string(), "-c".into(), format!("exec </dev/null; {script}")])
    }
}

/// As [`Machine::write`], on this machine.
pub fn write_file(path: &Path, content: &[u8]) -> Result<()> {
    let existed = fs::metadata(path).ok().as_ref().map(ensure_regular).transpose()?.is_some();
    if let Some(folder) = path.parent().filter(|_| !existed) {
        fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    }
    let file = OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)?;
    overwrite(&file, content).inspect_err(|_| {
        if !existed {
            let _ = fs::canonicalize(path).and_then(fs::remove_file);
        }
    })
}

/// Replaces a file's content in place. The part that needs new room goes first, so a full disk finds the old content
/// untouched. Where even overwriting can fail, as on a copy-on-write file system, the old bytes are put back.
fn overwrite(file: &File, content: &[u8]) -> Result<()> {
    let old_size = file.metadata()?.len();
    let (over, beyond) = content.split_at(old_size.min(content.len() as u64) as usize);
    let mut old = vec![0; over.len()];
    file.read_exact_at(&mut old, 0)?;
    let written = file.write_all_at(beyond, old_size).and_then(|()| file.write_all_at(over, 0));
    let Err(error) = written.and_then(|()| file.set_len(content.len() as u64)) else { return Ok(()) };

    // Putting back may stop at the same point as writing did, so only reading tells whether it worked.
    let _ = file.set_len(old_size);
    let _ = file.write_all_at(&old, 0);
    let mut now = vec![0; old.len()];
    if file.read_exact_at(&mut now, 0).is_ok() && now == old && file.metadata()?.len() == old_size {
        bail!("{error}; nothing was changed");
    }
    bail!("{error}; the old content could not be put back")
}

fn stat(path: &Path) -> Result<Metadata> {
    fs::metadata(path)
        .map_err(|error| if error.kind() == io::ErrorKind::NotFound { anyhow!(MISSING) } else { error.into() })
}

fn ensure_regular(found: &Metadata) -> Result<()> {
    ensure!(!found.is_dir(), IS_FOLDER);
    ensure!(found.is_file(), IS_SPECIAL);
    Ok(())
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

struct Cancellable<'a>(File, &'a CancellationToken);

impl Read for Cancellable<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.is_cancelled() { Err(io::Error::other(ABORTED)) } else { self.0.read(buffer) }
    }
}
