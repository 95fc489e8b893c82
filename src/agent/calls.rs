//! Running the tool calls of an answer: in order, but side by side where they only read.

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use futures_util::{StreamExt, stream::FuturesOrdered};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::{
    Agent, CallId, Event,
    guard::{Verdict, guard, review},
    queue::Outgoing,
    run::Run,
};
use crate::{
    chat::{Content, Message, ToolCall, ToolOutput, ToolResult, Usage, did_you_mean, now_ms},
    context::Charge,
    registry::{Dispatch, EventKind, Job, Ledger, Scope, Tool},
    tools,
};

/// How long an aborted tool has to return what it has.
const WIND_DOWN: Duration = Duration::from_millis(500);

/// How many calls that only read run at once.
const SIDE_BY_SIDE: usize = 16;

const ABORTED: &str = "Not run: the user aborted.";
const STEERED: &str = "Not run: the user sent a new message first.";

/// A call whose guards have spoken.
struct Admitted {
    id: CallId,
    verdict: Verdict,
}

/// A call with its final result.
#[derive(Default)]
struct Done {
    result: ToolResult,
    charges: Vec<Charge>,
    /// A guard asked for the run to end here.
    terminate: bool,
    /// The local file that it was about.
    path: Option<PathBuf>,
}

impl Run {
    /// Runs the calls of `answer` and stores their results. Also says whether the model should see them now.
    pub async fn run_calls(&mut self, answer: &Message) -> (Vec<Arc<Message>>, bool) {
        let agent = self.agent().clone();
        let whole = answer.as_assistant().filter(|answer| !answer.failed());
        let calls: Vec<_> = whole.into_iter().flat_map(|answer| answer.tool_calls()).collect();
        let mut rest = &calls[..];
        let (mut results, mut wants_answer, mut touched) = (Vec::new(), false, Vec::new());
        while !rest.is_empty() {
            let hooks = self.claim.hooks();
            let only_reads = |call: &&&ToolCall| hooks.registry.tool(&call.name).is_some_and(|tool| tool.read_only);
            let batch;
            (batch, rest) = rest.split_at(rest.iter().take_while(only_reads).count().clamp(1, SIDE_BY_SIDE));

            let mut running = FuturesOrdered::new();
            for call in batch {
                let tool = agent.declared_tool(&hooks, &call.name);
                let tool = if agent.work().queue.user_is_steering() { Err(STEERED.into()) } else { tool };
                running.push_back(agent.execute(agent.admit(call, tool, &hooks).await, &hooks));
            }
            while let Some(done) = running.next().await {
                wants_answer |= !done.terminate;
                touched.extend(done.path);
                results.push(self.add(Outgoing::new(Message::ToolResult(done.result), done.charges)).await);
            }
        }
        for instructions in agent.instructions_for(&touched) {
            self.add(instructions).await;
        }
        (results, wants_answer)
    }
}

impl Agent {
    /// Calls a tool for a script. It passes the same guards as the model's calls, and is not stored.
    pub async fn call_tool(&self, name: &str, arguments: Value, scope: &Scope) -> Result<ToolOutput> {
        scope.refuse_in_preview("calling a tool")?;
        let cancel = self.work().epoch.child_token();
        let _ends_with_the_caller = cancel.drop_guard_ref();
        let hooks = self.hooks(&scope.nested()?, &cancel);
        let id = format!("script_{:08x}", fastrand::u32(..));
        let call = ToolCall { id, name: name.into(), arguments, ..ToolCall::default() };
        let tool = self.usable_tool(&hooks, name).map_err(anyhow::Error::msg)?;
        let result = self.execute(self.admit(&call, Ok(tool), &hooks).await, &hooks).await.result;
        self.charge(scope, result.usage.unwrap_or_default(), None);
        Ok(ToolOutput { content: result.content, details: result.details, is_error: result.is_error, usage: None })
    }

    /// Asks the guards about a call that a script will carry out itself, and gives the arguments as they leave them.
    pub async fn admit_tool(&self, name: &str, arguments: Value, scope: &Scope) -> Result<Value> {
        let hooks = self.free_hooks(&scope.nested()?);
        let tool = self.usable_tool(&hooks, name).map_err(anyhow::Error::msg)?;
        let (tool_call_id, parent_tool_call_id) =
            (format!("script_{:08x}", fastrand::u32(..)), scope.tool_call.clone());
        match guard(&hooks, &CallId { tool_call_id, tool_name: name.into(), parent_tool_call_id }, tool, arguments)
            .await
        {
            Verdict::Run(_, input) => Ok(input),
            Verdict::Answer { output, .. } => anyhow::bail!("{}", crate::chat::text_of(&output.content)),
        }
    }

    /// The program and arguments with which the `bash` tool would run `command`.
    pub async fn shell_words(&self, command: &str, scope: &Scope) -> Result<Vec<String>> {
        tools::shell_words(&self.config(), command, &self.job(&self.free_hooks(&scope.nested()?))).await
    }

    /// The tool that the model may call by this name, or what to tell it.
    fn declared_tool(&self, hooks: &Dispatch, name: &str) -> Result<Tool, String> {
        let active = self.active_tools();
        if active.iter().any(|known| known == name) {
            return self.usable_tool(hooks, name);
        }
        Err(format!("There is no tool \"{name}\"{}", did_you_mean(name, active.iter().map(String::as_str))))
    }

    async fn admit(&self, call: &ToolCall, tool: Result<Tool, String>, hooks: &Dispatch) -> Admitted {
        let parent_tool_call_id = hooks.scope.tool_call.clone();
        let id = CallId { tool_call_id: call.id.clone(), tool_name: call.name.clone(), parent_tool_call_id };
        self.publish(hooks, Event::ToolExecutionStart { call: id.clone(), args: Arc::new(call.arguments.clone()) })
            .await;
        let verdict = match (tool, &call.malformed) {
            _ if hooks.cancel.is_cancelled() => Verdict::refuse(ABORTED),
            (Err(why), _) => Verdict::refuse(why),
            (_, Some(why)) => Verdict::refuse(format!("Not run: {why}")),
            (Ok(tool), None) => guard(hooks, &id, tool, call.arguments.clone()).await,
        };
        Admitted { id, verdict }
    }

    async fn execute(&self, Admitted { id, verdict }: Admitted, hooks: &Dispatch) -> Done {
        let mut done = Done::default();
        let output = match verdict {
            _ if hooks.cancel.is_cancelled() => ToolOutput::error(ABORTED),
            Verdict::Answer { output, by, terminate } => {
                (done.charges, done.terminate) = (by.iter().map(Charge::whole).collect(), terminate);
                *output
            }
            Verdict::Run(tool, input) => {
                let (input, began) = (Arc::new(input), Instant::now());
                let mut output = self.run_tool(&id, &tool, &input, hooks).await;
                done.result.duration_ms = Some(began.elapsed().as_millis() as u64);
                done.path = self.local_path(&tool, &input, hooks).filter(|_| !output.is_error);
                if let (Some(path), Some(loader), false) = (&done.path, self.loader(), tool.read_only) {
                    let loaded = hooks.cancel.run_until_cancelled(loader.touched(path)).await;
                    output.content.extend(loaded.flatten().map(Content::text));
                }
                review(hooks, &id, &input, &mut output, &mut done.charges).await;
                output
            }
        };
        let (is_error, duration_ms) = (output.is_error, done.result.duration_ms);
        self.publish(
            hooks,
            Event::ToolExecutionEnd { call: id.clone(), result: output.clone(), is_error, duration_ms },
        )
        .await;
        let (ToolOutput { content, details, usage, .. }, CallId { tool_call_id, tool_name, .. }) = (output, id);
        let timestamp = now_ms();
        done.result = ToolResult { tool_call_id, tool_name, content, details, usage, is_error, duration_ms, timestamp };
        done
    }

    async fn run_tool(&self, id: &CallId, tool: &Tool, input: &Arc<Value>, hooks: &Dispatch) -> ToolOutput {
        let ledger = Arc::new(Mutex::new(Ledger::default()));
        let scope = match hooks.scope.nested() {
            Ok(scope) => {
                Scope { tool_call: Some(id.tool_call_id.as_str().into()), ledger: Some(ledger.clone()), ..scope }
            }
            Err(error) => return ToolOutput::error(error.to_string()),
        };
        // Only the newest update matters, so a tool that reports faster than anyone listens costs no memory.
        let (progress, mut updates) = watch::channel(ToolOutput::default());
        let latest = updates.clone();
        // What a tool had done before an abort is not lost.
        let aborted = || {
            let mut output = ToolOutput { is_error: true, ..latest.borrow().clone() };
            output.content.push(Content::text("Aborted by the user."));
            output
        };
        let job = Job {
            id: id.tool_call_id.clone(),
            env: self.session_env(),
            update: Arc::new(move |output| drop(progress.send_replace(output))),
            scope,
            ..self.job(hooks)
        };
        let relay = async {
            while updates.changed().await.is_ok() {
                let partial_result = updates.borrow_and_update().clone();
                self.publish(
                    hooks,
                    Event::ToolExecutionUpdate { call: id.clone(), args: input.clone(), partial_result },
                )
                .await;
            }
            std::future::pending().await
        };
        let overdue = async {
            hooks.cancel.cancelled().await;
            tokio::time::sleep(WIND_DOWN).await;
        };
        let mut output = tokio::select! {
            biased;
            () = relay => unreachable!("the relay never ends"),
            result = tool.execute.execute(Value::clone(input), job) => match result {
                Err(_) if hooks.cancel.is_cancelled() && !latest.borrow().content.is_empty() => aborted(),
                result => result.unwrap_or_else(|error| ToolOutput::error(format!("{error:#}"))),
            },
            () = overdue => aborted(),
        };
        let spent = ledger.lock().usage;
        output.usage = Some(spent).filter(|spent| *spent != Usage::default()).or(output.usage);
        output
    }

    /// A job in the tools' place of work that reports to nobody.
    pub(super) fn job(&self, hooks: &Dispatch) -> Job {
        Job {
            id: String::new(),
            cwd: self.config().dirs.cwd.clone(),
            place: hooks.registry.place().cloned(),
            env: Vec::new(),
            cancel: hooks.cancel.clone(),
            update: Arc::new(|_| {}),
            scope: hooks.scope.clone(),
        }
    }

    fn session_env(&self) -> Vec<(&'static str, Option<String>)> {
        let (model, thinking) = (self.model(), self.thinking());
        let session = self.session();
        vec![
            ("PI_SESSION_ID", Some(session.id().into())),
            ("PI_SESSION_FILE", session.path().map(|path| path.display().to_string())),
            ("PI_PROVIDER", model.as_ref().map(|model| model.provider.clone())),
            ("PI_MODEL", model.map(|model| model.id.clone())),
            ("PI_REASONING_LEVEL", Some(thinking.to_string())),
        ]
    }

    /// Gives a tool's event to its hooks and to the client.
    async fn publish(&self, hooks: &Dispatch, event: Event) {
        let kind = match event {
            Event::ToolExecutionStart { .. } => EventKind::ToolExecutionStart,
            Event::ToolExecutionUpdate { .. } => EventKind::ToolExecutionUpdate,
            _ => EventKind::ToolExecutionEnd,
        };
        let fields = (!hooks.handlers(kind).is_empty()).then(|| json!(event));
        self.emit(event);
        hooks.notify(kind, || fields.unwrap_or_default()).await;
    }

    /// The file on this machine that a call of a built-in tool names.
    fn local_path(&self, tool: &Tool, input: &Value, hooks: &Dispatch) -> Option<PathBuf> {
        let elsewhere = hooks.registry.place().is_some_and(|place| place.cwd.is_some());
        let (config, typed) = (self.config(), input["path"].as_str().filter(|_| tool.core && !elsewhere)?);
        Some(tools::resolve_path(&config, &config.dirs.cwd, typed))
    }
}
