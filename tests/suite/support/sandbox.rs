//! A scratch home and project in which the binary runs against the scripted model.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Model, Process, Rpc, Run};

/// Nothing of the test's environment but `PATH` reaches the binary. The default model is `mock/m`.
pub struct Sandbox {
    pub model: Model,
    /// Holds the folders below, and is `TMPDIR`.
    pub root: PathBuf,
    pub home: PathBuf,
    /// `~/.pi/agent`
    pub agent: PathBuf,
    /// The working folder.
    pub project: PathBuf,
    pub env: BTreeMap<String, OsString>,
    _folder: TempDir,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox {
    pub const PROGRAM: &str = env!("CARGO_BIN_EXE_pi");

    pub fn new() -> Self {
        let sandbox = Self::bare();
        sandbox.models(json!([{"id": "m", "contextWindow": 1_000_000}]));
        sandbox.settings(json!({"defaultProvider": "mock", "defaultModel": "m"}));
        sandbox
    }

    /// With an empty home: no settings and no models.
    pub fn bare() -> Self {
        let folder = tempfile::Builder::new().prefix("pi-test-").tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let (home, project) = (root.join("home"), root.join("project"));
        fs::create_dir(&home).unwrap();
        fs::create_dir(&project).unwrap();
        let env = [
            ("PATH", std::env::var_os("PATH").unwrap()),
            ("HOME", home.clone().into()),
            ("TMPDIR", root.clone().into()),
            ("TERM", "xterm-256color".into()),
            ("COLORTERM", "truecolor".into()),
            ("LANG", "C.UTF-8".into()),
            ("PI_OFFLINE", "1".into()),
        ];
        let env = env.into_iter().map(|(name, value)| (name.into(), value)).collect();
        Self { model: Model::start(), agent: home.join(".pi/agent"), root, home, project, env, _folder: folder }
    }

    pub fn set_env(&mut self, name: &str, value: impl Into<OsString>) {
        self.env.insert(name.into(), value.into());
    }

    /// Writes a file and its folders. A relative path is inside the project.
    pub fn put(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Writes a file inside `~/.pi/agent`, such as `extensions/a.lua`.
    pub fn put_agent(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        self.put(self.agent.join(path), content)
    }

    /// Reads a file. A relative path is inside the project.
    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.project.join(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    /// Adds top-level keys to the user's settings.json.
    pub fn settings(&self, keys: Value) {
        let old = fs::read(self.agent.join("settings.json"));
        let mut settings = old.map_or_else(|_| serde_json::Map::new(), |old| serde_json::from_slice(&old).unwrap());
        settings.extend(keys.as_object().unwrap().clone());
        self.put_agent("settings.json", Value::Object(settings).to_string());
    }

    /// Sets the models of the provider `mock`, as models.json lists them.
    pub fn models(&self, models: Value) {
        let mock =
            json!({"baseUrl": self.model.url(), "api": "openai-completions", "apiKey": "none", "models": models});
        self.put_agent("models.json", json!({"providers": {"mock": mock}}).to_string());
    }

    /// The session files in the default place, oldest first.
    pub fn sessions(&self) -> Vec<PathBuf> {
        let list = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
        let mut files: Vec<_> = list(self.agent.join("sessions")).flat_map(list).collect();
        files.retain(|file| file.extension().is_some_and(|extension| extension == "jsonl"));
        files.sort_by(|a, b| a.file_name().cmp(&b.file_name()));
        files
    }

    /// The binary in the project, with all three streams piped. Start it with [`Process::spawn`] or [`Rpc::spawn`].
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(Self::PROGRAM);
        command.args(args).env_clear().envs(&self.env).current_dir(&self.project);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// The library's options for the same home and project.
    pub fn options(&self) -> pi_lua::Options {
        let env = self.env.iter().map(|(name, value)| (name.clone(), value.to_string_lossy().into_owned()));
        pi_lua::Options::new().env(env).cwd(&self.project)
    }

    /// Starts the binary with no input.
    pub fn spawn(&self, args: &[&str]) -> Process {
        Process::spawn(self.command(args).stdin(Stdio::null()))
    }

    /// Runs the binary to its end with no input.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Run {
        self.spawn(args).wait()
    }

    /// Runs the binary to its end with this piped in.
    #[track_caller]
    pub fn run_with_input(&self, args: &[&str], input: impl AsRef<[u8]>) -> Run {
        let mut process = Process::spawn(&mut self.command(args));
        process.write(input);
        process.finish()
    }

    /// Starts `--mode rpc` with these further arguments, and waits until it answers.
    #[track_caller]
    pub fn rpc(&self, args: &[&str]) -> Rpc {
        let mut rpc = Rpc::spawn(&mut self.command(&[&["--mode", "rpc"], args].concat()));
        rpc.get("get_state");
        rpc
    }
}
