//! Rhai. It cannot yield, so each call has a thread, which blocks while a host function waits.
//!
//! A script's calls take turns: one runs at a time, and gives up its turn only while it waits. So a script behaves as
//! it would in Lua, and a call that waits for another of the same script does not deadlock.

mod captured;
mod convert;
mod engine;
mod fields;
mod traceback;

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
    thread,
};

use anyhow::{Context, Result, anyhow};
use parking_lot::Mutex;
use rhai::{AST, Dynamic, Engine, EvalAltResult, FnPtr, GlobalRuntimeState, Module, NativeCallContext, Position};
use tokio::sync::{OwnedMutexGuard, Semaphore, oneshot};

use super::{Function, Script, Value, Waiting, api, meter::Call};

/// Room for the deepest calls and expressions that the engine allows. Only what is used is resident.
const STACK: usize = 32 << 20;
/// How many calls of one script can be under way, since each has a thread.
const MAX_CALLS: usize = 256;

type Outcome<T> = Result<T, Box<EvalAltResult>>;

/// What the calls of one version of a script share.
struct State {
    script: Arc<Script>,
    engine: Engine,
    turn: Arc<tokio::sync::Mutex<()>>,
    threads: Arc<Semaphore>,
    /// Every function in the files compiled so far, closures too. A name has one for each number of parameters.
    defined: Mutex<HashMap<String, Vec<Defined>>>,
    /// The variables that those files assign to.
    assigned: Mutex<HashSet<String>>,
    /// `None` while its file runs.
    modules: Mutex<HashMap<PathBuf, Option<Arc<Module>>>>,
}

#[derive(Clone)]
struct Defined {
    path: Arc<Path>,
    line: usize,
    parameters: usize,
    reads: Arc<[fields::Read]>,
}

/// The call that a thread runs.
struct Running {
    state: Arc<State>,
    call: Call,
    turn: Mutex<Option<OwnedMutexGuard<()>>>,
}

thread_local! {
    static RUNNING: RefCell<Option<Arc<Running>>> = const { RefCell::new(None) };
}

/// Gives the function that runs the script's file.
pub fn start(script: &Arc<Script>) -> Function {
    let state = Arc::new(State {
        script: script.clone(),
        engine: engine::new(&script.meter),
        turn: Arc::default(),
        threads: Arc::new(Semaphore::new(MAX_CALLS)),
        defined: Mutex::default(),
        assigned: Mutex::default(),
        modules: Mutex::default(),
    });
    Function::new(script.clone(), script.owner.to_string(), move |_, call| {
        Box::pin(state.clone().run(call, |state| {
            let sources = &state.script.sources;
            let ast = state.compile(&sources.main, &sources.main_text()?);
            let ran = ast.and_then(|ast| state.engine.run_ast(&ast));
            ran.map(|()| Value::Null).map_err(|error| state.explain(&sources.main, *error))
        }))
    })
}

impl State {
    async fn run(
        self: Arc<Self>,
        call: Call,
        body: impl FnOnce(&Arc<Self>) -> Result<Value> + Send + 'static,
    ) -> Result<Value> {
        let too_many = || format!("more than {MAX_CALLS} calls of the script are under way at once");
        let permit = self.threads.clone().try_acquire_owned().ok().with_context(too_many)?;
        let turn = Mutex::new(Some(self.turn.clone().lock_owned().await));
        if call.is_withdrawn() {
            return Ok(Value::Null);
        }
        let (reply, answer) = oneshot::channel();
        let thread = thread::Builder::new().name(format!("rhai {}", self.script.owner.name())).stack_size(STACK);
        let run = move || {
            let _runtime = self.script.commons.runtime.enter();
            RUNNING.set(Some(Arc::new(Running { state: self.clone(), call, turn })));
            let stretch = self.script.meter.stretch();
            let result = body(&self);
            drop((stretch, RUNNING.take(), permit));
            reply.send(result).ok();
        };
        thread.spawn(run).context("no thread could be started for the script")?;
        answer.await.context("the script has stopped")?
    }

    fn compile(&self, path: &Path, text: &str) -> Outcome<AST> {
        // A first line such as `#!/usr/bin/env rhai-run` is passed over, but still counts.
        let text = if text.starts_with("#!") { &text[text.find('\n').unwrap_or(text.len())..] } else { text };
        let mut ast = self.engine.compile(text)?;
        ast.set_source(path.to_string_lossy().as_ref());
        self.assigned.lock().extend(captured::assigned(&ast));
        let (path, mut defined) = (Arc::<Path>::from(path), self.defined.lock());
        for def in ast.iter_fn_def() {
            let line = def.body.start_position().line().unwrap_or(1);
            let new =
                Defined { path: path.clone(), line, parameters: def.params.len(), reads: fields::reads(def).into() };
            defined.entry(def.name.to_string()).or_default().push(new);
        }
        Ok(ast)
    }

    /// Of the functions of this name, the one that takes the most of `given` arguments, or else needs the fewest more.
    fn definition(&self, name: &str, given: usize) -> Option<Defined> {
        let distance = |def: &&Defined| (def.parameters > given, def.parameters.abs_diff(given));
        self.defined.lock().get(name)?.iter().min_by_key(distance).cloned()
    }

    /// `global` has the functions and imports that were in view where the script handed `pointer` over.
    fn export(self: &Arc<Self>, pointer: FnPtr, global: &GlobalRuntimeState) -> Function {
        let origin = self.definition(pointer.fn_name(), 0).map(|def| format!("{}:{}", def.path.display(), def.line));
        let (state, mut global) = (self.clone(), global.clone());
        global.level = 0;
        let target = Arc::new((pointer, global));
        Function::new(self.script.clone(), origin.unwrap_or(self.script.owner.to_string()), move |arguments, call| {
            let target = target.clone();
            Box::pin(state.clone().run(call, move |state| state.apply(&target.0, &target.1, arguments)))
        })
    }

    /// As in Lua, a function may take fewer arguments than it is given, or more.
    fn apply(self: &Arc<Self>, pointer: &FnPtr, global: &GlobalRuntimeState, mut given: Vec<Value>) -> Result<Value> {
        let captured = pointer.curry().len();
        if let Some(def) = self.definition(pointer.fn_name(), captured + given.len()) {
            given.resize(def.parameters.saturating_sub(captured), Value::Null);
            if let Some(event) = Running::current().call.event {
                for read in def.reads.iter().filter(|read| read.parameter == captured) {
                    let at = || vec![(def.path.to_path_buf(), read.line)];
                    api::check_field(&self.script, event, &read.field)
                        .map_err(|error| anyhow!(self.script.sources.explain(&error.to_string(), at())))?;
                }
            }
        }
        let arguments: Vec<Dynamic> = given.into_iter().map(|argument| self.to_rhai("function", argument)).collect();
        let context = NativeCallContext::from((&self.engine, pointer.fn_name(), None, global, Position::NONE));
        let result = pointer.call_raw(&context, None, arguments);
        let result = result.map_err(|error| self.explain(&self.script.path, *error))?;
        self.to_value(result, global).context("what the function returned is not usable")
    }
}

impl Running {
    fn current() -> Arc<Self> {
        RUNNING.with_borrow(Clone::clone).expect("Rhai runs only on the thread of a call")
    }

    /// The error that no `catch` can take, if the call must not go on.
    fn check(&self) -> Option<Dynamic> {
        self.call.check().err().map(|error| error.to_string().into())
    }

    /// Blocks the thread, and lets the script's other calls run meanwhile.
    fn wait(&self, waiting: Waiting) -> Result<Value> {
        let script = &self.state.script;
        script.meter.pause();
        self.turn.lock().take();
        let (answer, turn) = script.commons.runtime.block_on(async {
            (self.call.cancel.run_until_cancelled(waiting).await, self.state.turn.clone().lock_owned().await)
        });
        *self.turn.lock() = Some(turn);
        script.meter.resume();
        answer.context("the call was cancelled")?
    }
}
