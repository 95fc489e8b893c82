//! Lua 5.4. Each version of a script has a state of its own on a thread of its own, which serves a mailbox.
//!
//! Each call is a coroutine. A host function that waits leaves its future with the state and yields; the call's task
//! awaits that and resumes it, and other calls run meanwhile. Dropping the task therefore cancels the call cleanly.

mod convert;
mod setup;
mod traceback;

use std::{
    cell::{Cell, OnceCell, RefCell},
    collections::HashMap,
    rc::Rc,
    sync::Arc,
    thread,
};

use anyhow::{Context, Result, anyhow};
use futures_util::{StreamExt, stream::FuturesUnordered};
use mlua::{Lua, MultiValue, Thread};
use tokio::sync::{mpsc, oneshot};

use self::setup::Prelude;
use super::{Cx, Function, Script, Value, Waiting, meter::Call};

/// Lua nests up to 200 calls of C functions, and ours convert values by recursion. Only what is used is resident.
const STACK: usize = 16 << 20;

/// What the first function of a state does.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Entry {
    /// Runs the script's file.
    File,
    /// Runs the code that it is given, and shows the results.
    Console,
}

enum Mail {
    Call { function: u64, arguments: Vec<Value>, call: Call, reply: oneshot::Sender<Result<Value>> },
    Release(u64),
}

/// A function in the state. The thread ends when the last of these is dropped.
struct Reference {
    mailbox: mpsc::UnboundedSender<Mail>,
    function: u64,
}

impl Drop for Reference {
    fn drop(&mut self) {
        self.mailbox.send(Mail::Release(self.function)).ok();
    }
}

impl Reference {
    fn into_function(self, script: Arc<Script>, origin: String) -> Function {
        Function::new(script, origin, move |arguments, call| {
            let (reply, answer) = oneshot::channel();
            let Self { mailbox, function } = &self;
            mailbox.send(Mail::Call { function: *function, arguments, call, reply }).ok();
            Box::pin(async { answer.await.context("the script has stopped")? })
        })
    }
}

/// Makes a state for `script`, and gives its first function.
pub fn start(script: &Arc<Script>, entry: Entry) -> Result<Function> {
    let (mailbox, mail) = mpsc::unbounded_channel();
    let (own, weak) = (script.clone(), mailbox.downgrade());
    let serve = move || {
        let runtime = own.commons.runtime.clone();
        runtime.block_on(State::new(own, weak).serve(entry, mail));
    };
    let thread = thread::Builder::new().name(format!("lua {}", script.owner.name())).stack_size(STACK);
    thread.spawn(serve).context("no thread could be started for the script")?;
    Ok(Reference { mailbox, function: 0 }.into_function(script.clone(), script.owner.to_string()))
}

/// All that belongs to the script's thread, but for the interpreter, whose callbacks hold this.
struct State {
    script: Arc<Script>,
    mailbox: mpsc::WeakUnboundedSender<Mail>,
    prelude: OnceCell<Prelude>,
    functions: RefCell<HashMap<u64, mlua::Function>>,
    last_function: Cell<u64>,
    /// The call that is running now.
    current: RefCell<Option<Rc<Call>>>,
    /// What it is about to wait for, and the name of that.
    waiting: Cell<Option<(Rc<str>, Waiting)>>,
    /// Lua shortens long paths in its messages. These are the short forms, with the whole ones.
    shortened: RefCell<Vec<(String, String)>>,
}

impl State {
    fn new(script: Arc<Script>, mailbox: mpsc::WeakUnboundedSender<Mail>) -> Rc<Self> {
        Rc::new(Self {
            script,
            mailbox,
            prelude: OnceCell::new(),
            functions: RefCell::default(),
            last_function: Cell::new(0),
            current: RefCell::default(),
            waiting: Cell::new(None),
            shortened: RefCell::default(),
        })
    }

    async fn serve(self: Rc<Self>, entry: Entry, mut mail: mpsc::UnboundedReceiver<Mail>) {
        let lua = Lua::new();
        let set_up = self.set_up(&lua, entry);
        let mut calls = FuturesUnordered::new();
        loop {
            let letter = tokio::select! {
                biased;
                letter = mail.recv() => letter,
                Some(()) = calls.next() => continue,
            };
            match (letter, &set_up) {
                (None, _) => break,
                (Some(Mail::Release(function)), _) => drop(self.functions.borrow_mut().remove(&function)),
                (Some(Mail::Call { reply, .. }), Err(error)) => drop(reply.send(Err(anyhow!("{error}")))),
                (Some(Mail::Call { function, arguments, call, reply }), Ok(())) => {
                    let function = self.functions.borrow()[&function].clone();
                    let result = self.run(&lua, function, arguments, Rc::new(call));
                    calls.push(async { drop(reply.send(result.await)) });
                }
            }
        }
    }

    async fn run(
        self: &Rc<Self>,
        lua: &Lua,
        function: mlua::Function,
        arguments: Vec<Value>,
        call: Rc<Call>,
    ) -> Result<Value> {
        call.check()?;
        if call.is_withdrawn() {
            return Ok(Value::Null);
        }
        // Whatever allocates can run a finaliser.
        let thread = self.within(&call, || lua.create_thread(function.clone())).map_err(|error| self.explain(error))?;
        let result = self.drive(lua, &thread, arguments, &call).await;
        if result.is_err() {
            // This closes its `<close>` variables.
            self.within(&call, || thread.reset(function)).ok();
        }
        result
    }

    async fn drive(
        self: &Rc<Self>,
        lua: &Lua,
        thread: &Thread,
        mut input: Vec<Value>,
        call: &Rc<Call>,
    ) -> Result<Value> {
        let mut event = call.event;
        loop {
            let step = self.within(call, || {
                let resume = || {
                    let input: MultiValue =
                        input.into_iter().map(|it| self.to_lua(lua, it)).collect::<mlua::Result<_>>()?;
                    if let Some(event) = event.take() {
                        self.prelude().event.call::<()>((input.front().cloned(), event.name()))?;
                    }
                    thread.resume(input)
                };
                let output = resume().map_err(|error| self.explain(error))?;
                thread.is_finished().then(|| self.result(output)).transpose()
            });
            let waiting = self.waiting.take();
            if let Some(result) = step? {
                return Ok(result);
            }
            let (name, waiting) = waiting.context("it yielded outside a coroutine")?;
            let answer = call.cancel.run_until_cancelled(waiting).await;
            // Other calls have their turn even if the answer was ready at once.
            tokio::task::yield_now().await;
            call.check()?;
            input = match answer.context("the call was cancelled")? {
                Ok(value) => vec![true.into(), value],
                Err(error) => vec![false.into(), format!("{name}: {error:#}").into()],
            };
        }
    }

    /// The first of a function's results. `return nil, "why"` is Lua's other way to fail, and so is an error.
    fn result(&self, results: MultiValue) -> Result<Value> {
        use mlua::Value::{Boolean, Nil, String};
        let mut results = results.into_iter();
        match (results.next().unwrap_or(Nil), results.next(), results.next()) {
            (Nil | Boolean(false), Some(String(why)), None) => Err(anyhow!(why.to_string_lossy())),
            (first, ..) => self.to_value(first).context("what the function returned is not usable"),
        }
    }

    /// Runs Lua on behalf of `call`, and under its limits.
    fn within<T>(&self, call: &Rc<Call>, run: impl FnOnce() -> T) -> T {
        let _stretch = self.script.meter.stretch();
        self.current.replace(Some(call.clone()));
        let result = run();
        self.current.take();
        result
    }

    /// Outside any call, as in a finaliser while the state closes, the scope is an empty one.
    fn cx(&self) -> Cx {
        let outside = || Cx { script: self.script.clone(), scope: Default::default() };
        self.current.borrow().as_ref().map_or_else(outside, |call| call.cx.clone())
    }

    /// Keeps a function of the script's for as long as the result is held.
    fn export(&self, function: mlua::Function) -> Result<Function> {
        let mailbox = self.mailbox.upgrade().context("the script has stopped")?;
        let about = function.info();
        let origin = match (about.source.as_ref().and_then(|source| source.strip_prefix('@')), about.line_defined) {
            (Some(path), Some(line)) => format!("{path}:{line}"),
            _ => self.script.owner.to_string(),
        };
        self.last_function.update(|last| last + 1);
        self.functions.borrow_mut().insert(self.last_function.get(), function);
        Ok(Reference { mailbox, function: self.last_function.get() }.into_function(self.script.clone(), origin))
    }
}
