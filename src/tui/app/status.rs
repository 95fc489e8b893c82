//! What is going on, as the rule above the editor tells it.

use std::time::{Duration, Instant};

use ratatui::text::Line;
use tokio::sync::oneshot;

use crate::{
    agent::Event,
    chat::Delta,
    tui::{
        kit::{Action, Page},
        text::seconds,
    },
    ui::{Reply, Role},
};

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
pub const TICK: Duration = Duration::from_millis(100);
/// How long a passing remark stays.
pub const FLASH: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Status {
    run: Option<Instant>,
    /// Pieces of an answer are coming.
    streaming: bool,
    thinking: bool,
    /// The ids and names of the tool calls under way.
    tools: Vec<(String, String)>,
    compaction: Option<Instant>,
    retry: Option<Retry>,
    jobs: Vec<Job>,
    flash: Option<(String, Instant)>,
}

struct Retry {
    at: Instant,
    attempt: u32,
    of: u32,
}

/// Work of the user's other than a run. It is over when `cancel` closes.
struct Job {
    label: String,
    since: Instant,
    cancel: Reply<()>,
}

impl Status {
    pub fn event(&mut self, event: &Event) {
        match event {
            Event::AgentStart => self.run = self.run.or(Some(Instant::now())),
            Event::AgentSettled { .. } => {
                *self = Self { jobs: std::mem::take(&mut self.jobs), flash: self.flash.take(), ..Self::default() }
            }
            Event::MessageUpdate { delta, .. } => {
                self.streaming = true;
                self.thinking = matches!(delta, Delta::ThinkingStart { .. } | Delta::ThinkingDelta { .. });
            }
            Event::MessageEnd { .. } => (self.streaming, self.thinking) = (false, false),
            Event::ToolExecutionStart { call, .. } => {
                self.tools.push((call.tool_call_id.clone(), call.tool_name.clone()));
            }
            Event::ToolExecutionEnd { call, .. } => self.tools.retain(|(id, _)| *id != call.tool_call_id),
            Event::CompactionStart { .. } => self.compaction = Some(Instant::now()),
            Event::CompactionEnd { .. } => (self.compaction, self.retry) = (None, None),
            Event::AutoRetryStart { attempt, max_attempts, delay_ms, .. }
            | Event::SummarizationRetryScheduled { attempt, max_attempts, delay_ms, .. } => {
                let at = Instant::now() + Duration::from_millis(*delay_ms);
                self.retry = Some(Retry { at, attempt: *attempt, of: *max_attempts });
            }
            Event::AutoRetryEnd { .. } | Event::SummarizationRetryAttemptStart | Event::SummarizationRetryFinished => {
                self.retry = None
            }
            _ => {}
        }
    }

    pub fn add_job(&mut self, label: String, cancel: Reply<()>) {
        self.jobs.retain(|job| !job.cancel.is_closed());
        self.jobs.push(Job { label, since: Instant::now(), cancel });
    }

    /// Shows `label` for as long as the result is held.
    pub fn begin(&mut self, label: impl Into<String>) -> oneshot::Receiver<()> {
        let (cancel, held) = oneshot::channel();
        self.add_job(label.into(), cancel);
        held
    }

    pub fn cancel_jobs(&mut self) {
        self.jobs.drain(..).for_each(|job| _ = job.cancel.send(()));
    }

    /// Cancels the newest job alone.
    pub fn cancel_job(&mut self) {
        self.jobs.retain(|job| !job.cancel.is_closed());
        self.jobs.pop().map(|job| job.cancel.send(()));
    }

    fn job(&self) -> Option<&Job> {
        self.jobs.iter().rfind(|job| !job.cancel.is_closed())
    }

    pub fn has_job_since(&self, moment: Instant) -> bool {
        self.job().is_some_and(|job| job.since >= moment)
    }

    pub fn has_job(&self) -> bool {
        self.job().is_some()
    }

    pub fn is_streaming(&self) -> bool {
        self.streaming
    }

    pub fn is_running(&self) -> bool {
        self.run.is_some()
    }

    pub fn is_working(&self) -> bool {
        self.run.is_some() || self.compaction.is_some() || self.has_job()
    }

    pub fn flash(&mut self, remark: impl Into<String>) {
        self.flash = Some((remark.into(), Instant::now() + FLASH));
    }

    pub fn end_flash(&mut self) {
        self.flash = None;
    }

    /// The remark, and when it goes.
    pub fn remark(&self) -> Option<(&str, Instant)> {
        self.flash.as_ref().filter(|(_, until)| *until > Instant::now()).map(|(text, until)| (text.as_str(), *until))
    }

    /// The words, and when the work began. A job is not shown in its first moment, in which most are over.
    fn activity(&self) -> Option<(String, Instant)> {
        let job = self.job().filter(|job| job.since.elapsed() >= TICK);
        let since = self.compaction.or(job.map(|job| job.since)).or(self.run)?;
        let words = match (&self.retry, job, &self.tools[..]) {
            (Some(Retry { at, attempt, of }), ..) if *at > Instant::now() => {
                format!("Retry {attempt} of {of} in {}", seconds(*at - Instant::now() + Duration::from_millis(999)))
            }
            (Some(Retry { attempt, of, .. }), ..) => format!("Retry {attempt} of {of}"),
            _ if self.compaction.is_some() => "Compacting".into(),
            (_, Some(job), _) => job.label.clone(),
            (.., [(_, tool)]) => format!("Running {tool}"),
            (.., [_, _, ..]) => format!("Running {} tools", self.tools.len()),
            _ if self.thinking => "Thinking".into(),
            _ => "Working".into(),
        };
        Some((words, since))
    }

    pub fn line(&self, page: &Page) -> Line<'static> {
        let Some((words, since)) = self.activity() else { return Line::default() };
        let (elapsed, role) = (since.elapsed(), if self.retry.is_some() { Role::Warning } else { Role::Accent });
        let frame = SPINNER[(elapsed.as_millis() / TICK.as_millis()) as usize % SPINNER.len()];
        let mut line = Line::from(page.span(format!("{frame} {words}"), role));
        if elapsed.as_secs() > 0 && self.retry.is_none() {
            line.push_span(page.span(format!(" {}", seconds(elapsed)), Role::Muted));
        }
        let key = page.keys.label(Action::Interrupt);
        if !key.is_empty() {
            line.push_span(page.span(format!(" · {key} to stop"), Role::Dim));
        }
        line
    }
}
