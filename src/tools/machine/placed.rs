//! Another host or a sandbox: each operation is a shell script, which the place turns into a program to run.

use std::{
    collections::BTreeSet,
    ffi::OsStr,
    io::{self, BufRead, BufReader, Read},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    process::Stdio,
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use serde_json::Value;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{ChildStdout, Command},
    runtime::Handle,
    task::JoinHandle,
};
use tokio_util::sync::CancellationToken;

use super::{ABORTED, Machine, NO_FOLDER, Scan, Shell, Visit, scripts};
use crate::{
    config::Config,
    registry::{Job, Place},
    tools::process::{self, MARKERS, Process},
};

pub struct Placed {
    config: Arc<Config>,
    job: Job,
    place: Place,
    runtime: Handle,
}

impl Placed {
    pub fn new(config: &Arc<Config>, job: &Job, place: &Place) -> Self {
        Self { config: config.clone(), job: job.clone(), place: place.clone(), runtime: Handle::current() }
    }

    /// The local program and arguments that run `script` there.
    async fn words(&self, script: String) -> Result<Vec<String>> {
        let asking = self.place.command.call(Value::String(script).into(), self.job.scope.clone());
        let answer = self.job.cancel.run_until_cancelled(asking).await.context(ABORTED)?.context("nothing was run")?;
        let words = serde_json::from_value::<Vec<String>>(answer).unwrap_or_default();
        ensure!(!words.is_empty(), "the place gave no list of a program and arguments");
        Ok(words)
    }

    async fn command(&self, script: String) -> Result<Command> {
        let words = self.words(script).await?;
        let mut command = process::command(&self.config, &words[0]);
        command.args(&words[1..]).stdin(Stdio::piped());
        Ok(command)
    }

    fn shell_script(&self, command: &str, mark: Option<&str>) -> String {
        let markers = MARKERS.iter().map(|(name, value)| (*name, Some(*value)));
        let env: Vec<_> = markers.chain(self.job.env.iter().map(|(name, value)| (*name, value.as_deref()))).collect();
        // The setting names a program of this machine.
        let program = self.config.settings.shell_path.as_deref().filter(|_| !super::is_elsewhere(&self.job));
        scripts::shell(super::cwd(&self.job), program, &env, command, mark)
    }

    fn run(&self, script: String, input: Vec<u8>) -> Result<Running<'_>> {
        self.runtime.block_on(async {
            let mut process = Process::spawn(self.command(script).await?)?;
            let pipes = (process.stdin.take(), process.stdout.take(), process.stderr.take());
            let (Some(mut stdin), Some(stdout), Some(mut stderr)) = pipes else { anyhow::bail!("a pipe is missing") };
            // A script that stops reading has failed, and its status says so.
            tokio::spawn(async move { stdin.write_all(&input).await });
            let complaints = tokio::spawn(async move {
                let mut said = Vec::new();
                let _ = (&mut stderr).take(2048).read_to_end(&mut said).await;
                let _ = tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await;
                String::from_utf8_lossy(&said).trim().to_owned()
            });
            Ok(Running {
                process,
                stdout,
                complaints: Some(complaints),
                runtime: &self.runtime,
                cancel: &self.job.cancel,
            })
        })
    }

    /// What a script prints, split at each NUL.
    fn names(&self, script: String) -> Result<Vec<Vec<u8>>> {
        Ok(BufReader::new(self.run(script, Vec::new())?).split(0).collect::<io::Result<_>>()?)
    }

    /// Visits all under `root` in order of path, and returns the files that were wanted; `None` if `root` is a file.
    fn files(&self, root: &Path, visit: Visit) -> Result<Option<Vec<PathBuf>>> {
        let mut entries = BTreeSet::new();
        for name in self.names(scripts::walk(root))? {
            if name.is_empty() {
                return Ok(None);
            }
            let path = Path::new(OsStr::from_bytes(name.strip_prefix(b"./").unwrap_or(&name)));
            entries.insert((root.join(path.components().as_path()), name.ends_with(b"/")));
            // Git lists files alone.
            let mut above = path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
            while above.next().is_some_and(|folder| entries.insert((root.join(folder), true))) {}
        }
        let (mut files, mut skipped) = (Vec::new(), None);
        for (path, is_folder) in entries {
            if skipped.as_ref().is_some_and(|folder| path.starts_with(folder)) {
                continue;
            }
            match visit(&path, is_folder) {
                true if !is_folder => files.push(path),
                true => {}
                false => skipped = Some(path),
            }
        }
        Ok(Some(files))
    }
}

#[async_trait]
impl Machine for Placed {
    fn open(&self, path: &Path) -> Result<Box<dyn Read + '_>> {
        let mut content = BufReader::with_capacity(64 * 1024, self.run(scripts::read(path), Vec::new())?);
        content.fill_buf()?;
        Ok(Box::new(content))
    }

    fn write(&self, path: &Path, content: &[u8]) -> Result<()> {
        io::copy(&mut self.run(scripts::write(path, content.len()), content.into())?, &mut io::sink())?;
        Ok(())
    }

    fn list(&self, folder: &Path) -> Result<Vec<String>> {
        Ok(self.names(scripts::list(folder))?.iter().map(|name| String::from_utf8_lossy(name).into()).collect())
    }

    fn walk(&self, root: &Path, visit: Visit) -> Result<usize> {
        ensure!(self.files(root, visit)?.is_some(), NO_FOLDER);
        Ok(0)
    }

    fn scan(&self, root: &Path, scan: &Scan) -> Result<usize> {
        let mut read = (scan.reader)();
        let Some(files) = self.files(root, scan.wants)? else {
            read(root, &mut self.open(root)?)?;
            return Ok(0);
        };
        let mut names = Vec::new();
        for name in files.iter().filter_map(|path| path.strip_prefix(root).ok()) {
            names.extend([b"./", name.as_os_str().as_bytes(), b"\0"].concat());
        }
        let clues = (scan.clues)().filter(|clues| !clues.is_empty()).unwrap_or_else(|| vec![String::new()]);
        let mut stream = BufReader::with_capacity(64 * 1024, self.run(scripts::scan(root, &clues), names)?);
        let mut unreadable = 0;
        while let Some(name) = stream.by_ref().split(0).next().transpose()? {
            let path = root.join(OsStr::from_bytes(name.strip_prefix(b"./").unwrap_or(&name)));
            // Files come in order, so once one is no longer wanted, none after it is.
            if !(scan.wants)(&path, false) {
                break;
            }
            unreadable += usize::from(read(&path, &mut UpToNul(&mut stream)).is_err());
            stream.skip_until(0)?;
        }
        Ok(unreadable)
    }

    async fn shell(&self, command: &str) -> Result<Shell> {
        let mark = format!("{:032x}", fastrand::u128(..));
        Shell::start(self.command(self.shell_script(command, Some(&mark))).await?, Some(&mark))
    }

    async fn shell_words(&self, command: &str) -> Result<Vec<String>> {
        self.words(self.shell_script(command, None)).await
    }
}

/// The output of a script. If the script fails, the read that would end the output fails with what the script said.
struct Running<'a> {
    process: Process,
    stdout: ChildStdout,
    /// Taken at the end of the output.
    complaints: Option<JoinHandle<String>>,
    runtime: &'a Handle,
    cancel: &'a CancellationToken,
}

impl Running<'_> {
    async fn next(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stdout.read(buffer).await?;
        let Some(complaints) = self.complaints.take_if(|_| count == 0 && !buffer.is_empty()) else { return Ok(count) };
        match self.process.wait().await? {
            0 => Ok(0),
            status => Err(io::Error::other(match complaints.await? {
                said if said.is_empty() => format!("exit status {status}"),
                said => said,
            })),
        }
    }
}

impl Read for Running<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (runtime, cancel) = (self.runtime, self.cancel);
        runtime.block_on(async {
            if let Some(count) = cancel.run_until_cancelled(self.next(buffer)).await {
                return count;
            }
            self.process.end().await;
            Err(io::Error::other(ABORTED))
        })
    }
}

/// The bytes before the next NUL.
struct UpToNul<R>(R);

impl<R: BufRead> Read for UpToNul<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let ready = self.0.fill_buf()?;
        let ready = &ready[..ready.len().min(buffer.len())];
        let count = memchr::memchr(0, ready).unwrap_or(ready.len());
        buffer[..count].copy_from_slice(&ready[..count]);
        self.0.consume(count);
        Ok(count)
    }
}
