//! One run of one case: a scratch home, a program, and the clocks.

use std::{
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use crate::support::{DEADLINE, Rpc, Sandbox, terminal::Terminal};

pub struct Trial {
    pub sandbox: Sandbox,
    pub random: fastrand::Rng,
    pub figures: Vec<(String, f64)>,
    program: String,
    scale: f64,
}

impl Trial {
    pub fn new(program: &str, seed: u64, scale: f64) -> Self {
        let sandbox = Sandbox::new();
        sandbox.models(serde_json::json!([{"id": "m", "contextWindow": 100_000_000}]));
        Self { sandbox, random: fastrand::Rng::with_seed(seed), figures: Vec::new(), program: program.into(), scale }
    }

    pub fn scaled(&self, size: usize) -> usize {
        (size as f64 * self.scale).round() as usize
    }

    pub fn record(&mut self, label: &str, value: f64) {
        self.figures.push((label.into(), value));
    }

    pub fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).env_clear().envs(&self.sandbox.env).current_dir(&self.sandbox.project);
        command
    }

    /// Times the whole process, after a run that fills its caches.
    pub fn time(&mut self, label: &str, args: &[&str]) {
        self.once(args);
        self.record(label, self.once(args));
    }

    /// Times the whole process.
    pub fn once(&self, args: &[&str]) -> f64 {
        self.time_program(&self.program, args)
    }

    pub fn time_program(&self, program: &str, args: &[&str]) -> f64 {
        millis(|| {
            let output = self.command(program, args).output().unwrap();
            assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
        })
    }

    pub fn rpc(&self, args: &[&str]) -> Rpc {
        let mut command = self.command(&self.program, &[&["--mode", "rpc"], args].concat());
        let mut rpc = Rpc::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()));
        rpc.get("get_state");
        rpc
    }

    /// Starts the terminal interface, and returns when it has drawn a typed letter.
    pub fn terminal(&self, args: &[&str]) -> Terminal {
        let mut terminal = Terminal::spawn(&self.sandbox, &[&[self.program.as_str()], args].concat(), 120, 40);
        spin(|| terminal.screen().bracketed_paste());
        // Some agents drop what is typed while they start.
        let mut typed = None::<Instant>;
        spin(|| {
            if typed.is_none_or(|at| at.elapsed() > Duration::from_millis(20)) {
                terminal.press("ж");
                typed = Some(Instant::now());
            }
            terminal.text().contains('ж')
        });
        terminal
    }
}

pub fn millis<T>(work: impl FnOnce() -> T) -> f64 {
    let (start, _kept) = (Instant::now(), work());
    start.elapsed().as_secs_f64() * 1e3
}

/// Waits with a finer grain than the tests do.
#[track_caller]
pub fn spin(mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(start.elapsed() < DEADLINE, "waited in vain");
        std::thread::sleep(Duration::from_micros(100));
    }
}

/// From sending `keys` until `sign` is on the screen.
#[track_caller]
pub fn until_drawn(terminal: &mut Terminal, keys: &str, sign: &str) -> f64 {
    let start = Instant::now();
    terminal.press(keys);
    spin(|| terminal.text().contains(sign));
    start.elapsed().as_secs_f64() * 1e3
}

/// Lets start-up's background work end.
pub fn settle() {
    std::thread::sleep(Duration::from_secs(1));
}

pub fn resident_mb(pid: rustix::process::Pid) -> f64 {
    let output = Command::new("ps").args(["-o", "rss=", "-p", &pid.to_string()]).output().unwrap();
    String::from_utf8_lossy(&output.stdout).trim().parse::<f64>().unwrap() / 1024.0
}

pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
