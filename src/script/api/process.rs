//! `pi.exec` and `pi.start`: programs on this machine.

use std::{collections::VecDeque, process::Stdio, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use bytes::BytesMut;
use futures_util::{FutureExt, StreamExt, stream};
use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::{ChildStdin, Command},
    sync::watch,
};
use tokio_util::sync::CancellationToken;

use super::{
    Area,
    args::{Args, Bytes, Options},
    fs,
    reader::{MAX_BYTES, Reader, method},
};
use crate::{
    registry::Scope,
    script::{Cx, Function, Native, Value},
    tools::process::{self, Process},
};

/// How long output may go on arriving after the program has exited, when something that it started holds the pipe.
const LINGER: Duration = Duration::from_millis(100);

/// How much of a started program's stderr is kept.
const STDERR_TAIL: usize = 16 << 10;

pub const AREA: Area = Area {
    title: "Processes",
    doc: "Programs run on this machine, wherever the tools are, with no shell in between and no terminal.",
    functions: functions! {
        /// Runs a program to its end. A status other than 0 is no error. An abort ends it with all that it started.
        "exec"("program": "string", "args?": "string[]", "options?": "pi.ExecOptions") -> "pi.ExecResult" = waits, exec;
        /// Starts a program that runs beside the script, until it exits, is killed or the script is unloaded.
        "start"("program": "string", "args?": "string[]", "options?": "pi.StartOptions") -> "pi.Process"
            = now writes, start;
        /// The program and arguments with which the `bash` tool would run a command: in the user's shell, and wherever
        /// the tools are. Give them to `start`, and leave the program's input open.
        "shell_command"("command": "string") -> "string[]"
            = waits, |cx: Cx, command: String| async move { cx.agent.shell_words(&command, &cx.scope).await };
    },
    types: types! {
        Record "pi.ExecOptions" {
            "cwd?": "string",
            "env?": "table<string, string|false>" => "Changes to the environment; `false` unsets a variable.",
            "stdin?": "string",
            "timeout?": "number" => "Then it is killed. There is none by default.",
        };
        Open "pi.ExecResult" {
            "stdout": "string" => "More than 64 MiB is an error.",
            "stderr": "string",
            "code": "integer" => "128 + N after signal N.",
            "killed": "boolean" => "The time ran out.",
        };
        Record "pi.StartOptions" {
            "cwd?": "string",
            "env?": "table<string, string|false>",
            "log?": "string" => "A file to append stdout and stderr to. Without it, the program waits to be read.",
            "on_exit?": "fun(code: integer)",
        };
        /// A read whose timeout runs out raises an error, and loses nothing.
        Open "pi.Process" {
            "pid": "integer",
            "write": "fun(text: string)",
            "close": "fun()" => "Ends its input.",
            "read": "fun(timeout?: number): string?" => "The output that has arrived; nothing at its end.",
            "read_line": "fun(timeout?: number): string?",
            "stderr": "fun(): string" => "The last 16 KiB.",
            "wait": "fun(timeout?: number): integer?" => "Its status, or nothing if it still runs.",
            "kill": "fun()" => "Ends it, with all that it started.",
        };
    },
};

fn command(cx: &Cx, program: &str, args: Vec<String>, options: &mut Options) -> Result<Command> {
    let is_line = args.is_empty() && program.split_once(' ').is_some_and(|(first, _)| !first.contains('/'));
    ensure!(!is_line, "no shell splits \"{program}\"; give the arguments as a list, or run sh with -c");
    let program = if program.starts_with("~/") { fs::absolute(cx, program) } else { program.into() };
    let mut command = process::command(&cx.agent.config(), program);
    command.args(args);
    if let Some(cwd) = options.take::<Option<String>>("cwd")? {
        command.current_dir(fs::absolute(cx, &cwd));
    }
    for (name, value) in options.take::<Options>("env")?.0 {
        match value {
            Value::Text(value) => command.env(name, value),
            _ => command.env_remove(name),
        };
    }
    Ok(command)
}

async fn collect(pipe: Option<impl AsyncRead + Unpin>, into: &mut Vec<u8>) -> Result<()> {
    let Some(mut pipe) = pipe else { return Ok(()) };
    while pipe.read_buf(into).await? > 0 {
        ensure!(into.len() <= MAX_BYTES, "the program printed more than {} MiB; use pi.start", MAX_BYTES >> 20);
    }
    Ok(())
}

async fn exec(cx: Cx, program: String, args: Vec<String>, mut options: Options) -> Result<Value> {
    let mut command = command(&cx, &program, args, &mut options)?;
    let (input, limit): (Option<Bytes>, Option<Duration>) = (options.take("stdin")?, options.take("timeout")?);
    if input.is_some() {
        command.stdin(Stdio::piped());
    }
    let mut process = Process::spawn(command)?;
    let (stdin, stdout, stderr) = (process.stdin.take(), process.stdout.take(), process.stderr.take());
    let (mut out, mut err) = (Vec::new(), Vec::new());
    let (code, killed) = {
        let feed = async {
            // A program need not read all of its input.
            if let (Some(mut stdin), Some(Bytes(input))) = (stdin, input) {
                stdin.write_all(&input).await.ok();
            }
            Ok(())
        };
        let pipes = async { tokio::try_join!(feed, collect(stdout, &mut out), collect(stderr, &mut err)).map(drop) };
        let mut ended = std::pin::pin!(async {
            let killed = tokio::time::timeout(limit.unwrap_or(Duration::MAX), process.wait()).await.is_err();
            if killed {
                process.end().await;
            }
            anyhow::Ok((process.wait().await?, killed))
        });
        let mut pipes = std::pin::pin!(pipes);
        tokio::select! {
            drained = &mut pipes => { drained?; ended.await? }
            status = &mut ended => { tokio::time::timeout(LINGER, pipes).await.unwrap_or(Ok(()))?; status? }
        }
    };
    // What it left running, such as a browser, was meant to go on.
    process.release();
    let (stdout, stderr, code) = (Value::from_bytes(out), Value::from_bytes(err), i64::from(code).into());
    Ok(Value::map([("stdout", stdout), ("stderr", stderr), ("code", code), ("killed", killed.into())]))
}

fn start(cx: &Cx, program: String, args: Vec<String>, mut options: Options) -> Result<Value> {
    let mut command = command(cx, &program, args, &mut options)?;
    command.stdin(Stdio::piped());
    if let Some(path) = options.take::<Option<String>>("log")? {
        let log = fs::open_to_append(cx, &path)?;
        command.stdout(log.try_clone()?).stderr(log);
    }
    let on_exit: Option<Function> = options.take("on_exit")?;
    let mut process = Process::spawn(command)?;
    let (status, stop, tail) = (watch::Sender::new(None), CancellationToken::new(), Arc::<Mutex<_>>::default());

    let output = stream::try_unfold(process.stdout.take(), |pipe| async {
        let (Some(mut pipe), mut chunk) = (pipe, BytesMut::with_capacity(64 << 10)) else { return Ok(None) };
        Ok((pipe.read_buf(&mut chunk).await? > 0).then(|| (chunk.freeze(), Some(pipe))))
    });
    let output = Arc::new(tokio::sync::Mutex::new(Reader::of(output.boxed())));
    let input = Arc::new(tokio::sync::Mutex::new(process.stdin.take()));
    let handle = Value::map([
        ("pid", i64::from(process.id()).into()),
        ("read", method(&output, None, |output| output.some().boxed())),
        ("read_line", method(&output, None, |output| output.line().boxed())),
        ("write", write(input.clone()).into()),
        ("close", method(&input, None, |input| close(input).boxed())),
        ("stderr", stderr(Arc::clone(&tail)).into()),
        ("wait", wait(status.subscribe(), None).into()),
        ("kill", wait(status.subscribe(), Some(stop.clone())).into()),
    ]);

    let script = cx.script.clone();
    cx.spawn(async move {
        // The handle may be forgotten, and closing these would end a program that uses them.
        let _pipes = (input, output);
        let mut complaints = std::pin::pin!(keep_tail(process.stderr.take(), &tail).fuse());
        let code = loop {
            tokio::select! {
                () = &mut complaints => {}
                code = process.wait() => break code,
                () = stop.cancelled() => {
                    process.end().await;
                    break process.wait().await;
                }
            }
        };
        drop(process);
        if !futures_util::future::FusedFuture::is_terminated(&complaints) {
            tokio::time::timeout(LINGER, complaints).await.ok();
        }
        let code = i64::from(code.unwrap_or(-1));
        status.send_replace(Some(code));
        if let Some(on_exit) = on_exit
            && script.went_live().await
            && let Err(error) = on_exit.call(vec![code.into()], Scope::default()).await
        {
            script.agent.report(&script.owner, "on_exit", &error);
        }
    });
    Ok(handle)
}

async fn keep_tail(pipe: Option<impl AsyncRead + Unpin>, tail: &Mutex<VecDeque<u8>>) {
    let (Some(mut pipe), mut chunk) = (pipe, [0; 4096]) else { return };
    while let Ok(count @ 1..) = pipe.read(&mut chunk).await {
        let mut tail = tail.lock();
        tail.extend(&chunk[..count]);
        let excess = tail.len().saturating_sub(STDERR_TAIL);
        tail.drain(..excess);
    }
}

fn stderr(tail: Arc<Mutex<VecDeque<u8>>>) -> Native {
    Native::now(move |_, _| Ok(String::from_utf8_lossy(tail.lock().make_contiguous()).into_owned().into()))
}

fn write(input: Arc<tokio::sync::Mutex<Option<ChildStdin>>>) -> Native {
    Native::waits(move |_, values| {
        let input = input.clone();
        async move {
            let Bytes(text) = Args::checked(&[("text", "string")], values)?.take("text")?;
            let mut input = input.lock().await;
            let written = input.as_mut().context("the program's input has been closed")?.write_all(&text).await;
            written.context("the program no longer reads its input").map(Into::into)
        }
    })
}

async fn close(input: &mut Option<ChildStdin>) -> Result<Value> {
    *input = None;
    Ok(Value::Null)
}

/// Waits for the status, after firing `stop` if there is one.
fn wait(status: watch::Receiver<Option<i64>>, stop: Option<CancellationToken>) -> Native {
    Native::waits(move |_, values| {
        stop.iter().for_each(CancellationToken::cancel);
        let mut status = status.clone();
        async move {
            let limit = Args::of(values).take::<Option<Duration>>("timeout")?.unwrap_or(Duration::MAX);
            let Ok(ended) = tokio::time::timeout(limit, status.wait_for(Option::is_some)).await else {
                return Ok(Value::Null);
            };
            Ok((*ended.ok().context("the program was ended because its script was unloaded")?).into())
        }
    })
}
