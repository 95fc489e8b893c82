//! Clocks, timers, and doing several things at once.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock, Weak},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::{Timestamp, tz::TimeZone};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::{Area, args::Options};
use crate::{
    chat::now_ms,
    registry::Scope,
    script::{Cx, Function, Native, Value},
};

pub const AREA: Area = Area {
    title: "Time",
    doc: "Every duration is in milliseconds. While one function of a script waits, its others can run.",
    functions: functions! {
        /// Waits.
        "sleep"("ms": "number") = waits, sleep;
        /// Calls a function once, later. A timer ends when its script is unloaded.
        "after"("ms": "number", "callback": "fun()") -> "pi.Timer"
            = now writes, |cx, delay, callback| Ok(timer(cx, delay, callback, false));
        /// Calls a function again and again, with this pause in between, until it is cancelled or fails.
        "every"("ms": "number", "callback": "fun()") -> "pi.Timer"
            = now writes, |cx, delay, callback| Ok(timer(cx, delay, callback, true));
        /// Runs functions side by side, at most `limit` at a time, and gives their results in order, with `false` for
        /// nothing. The first error ends the others and is raised.
        "parallel"("functions": "(fun(): any)[]", "options?": "{ limit?: integer }") -> "any[]" = waits, parallel;
        /// Runs a function once no other of this script holds the key, and gives its result. The key is released
        /// however the function ends, by an abort too. Asking for it again from within is an error.
        "lock"("key": "string", "callback": "fun(): any") -> "any" = waits, lock;
        /// Milliseconds since 1970.
        "now"() -> "integer" = now, |_| Ok(now_ms());
        /// Milliseconds, with a fraction, on a clock that never jumps.
        "clock"() -> "number" = now, clock;
        /// A local time in a `strftime` format: by default now, as `%Y-%m-%d %H:%M:%S`.
        "date"("format?": "string", "ms?": "number") -> "string" = now, date;
    },
    types: types! {
        Open "pi.Timer" { "cancel": "fun()" };
    },
};

async fn sleep(_: Cx, duration: Duration) -> Result<()> {
    tokio::time::sleep(duration).await;
    Ok(())
}

fn timer(cx: &Cx, delay: Duration, callback: Function, repeats: bool) -> Value {
    let (stop, script) = (CancellationToken::new(), cx.script.clone());
    let stopped = stop.clone();
    let delay = if repeats { delay.max(Duration::from_millis(1)) } else { delay };
    cx.spawn(async move {
        let mut goes_on = script.went_live().await;
        // A call that has begun is not cancelled, so that one which cancels its own timer still runs to its end.
        while goes_on && stopped.run_until_cancelled(tokio::time::sleep(delay)).await.is_some() {
            let result = callback.call_unless(Some(stopped.clone()), Vec::new(), Scope::default()).await;
            goes_on = repeats && result.is_ok();
            result.err().inspect(|error| script.agent.report(&script.owner, "timer", error));
        }
    });
    let cancel = Native::now(move |_, _| {
        stop.cancel();
        Ok(Value::Null)
    });
    Value::map([("cancel", cancel.into())])
}

async fn parallel(cx: Cx, functions: Vec<Function>, mut options: Options) -> Result<Vec<Value>> {
    let (limit, scope) = (options.or("limit", 64_usize)?.max(1), cx.scope.nested()?);
    let calls = stream::iter(functions.into_iter().enumerate()).map(|(index, function)| {
        let scope = scope.clone();
        async move { function.call(Vec::new(), scope).await.map(|result| (index, result)) }
    });
    let mut results: Vec<_> = calls.buffer_unordered(limit).try_collect().await?;
    results.sort_by_key(|(index, _)| *index);
    // A Lua list ends at its first nil.
    Ok(results.into_iter().map(|(_, result)| if result.is_null() { false.into() } else { result }).collect())
}

#[derive(Default)]
struct Locks(Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>);

async fn lock(cx: Cx, key: String, callback: Function) -> Result<Value> {
    let (mut scope, name) = (cx.scope.clone(), format!("{} {key}", cx.owner));
    ensure!(!scope.locks.contains(&name), "\"{key}\" is held by a call that waits for this one");
    scope.locks.push(name);
    let lock = {
        let locks = cx.local.get::<Locks>();
        let mut locks = locks.0.lock();
        locks.retain(|_, lock| lock.strong_count() > 0);
        let lock = locks.get(&key).and_then(Weak::upgrade).unwrap_or_default();
        locks.insert(key, Arc::downgrade(&lock));
        lock
    };
    let _held = lock.lock().await;
    callback.call(Vec::new(), scope).await
}

fn clock(_: &Cx) -> Result<Value> {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    Ok(Value::Float(START.elapsed().as_secs_f64() * 1000.0))
}

fn date(_: &Cx, format: Option<String>, ms: Option<f64>) -> Result<String> {
    let time = ms.map_or(Ok(Timestamp::now()), |ms| Timestamp::from_millisecond(ms as i64))?;
    let format = format.as_deref().unwrap_or("%Y-%m-%d %H:%M:%S");
    jiff::fmt::strtime::format(format, &time.to_zoned_datetime(TimeZone::system())).context("the format is not usable")
}
