//! Functions of the host's that scripts call. Each is written once, and both languages serve it.

use std::{ops::Deref, sync::Arc};

use anyhow::{Result, bail};
use futures_util::future::BoxFuture;

use super::{Function, Script, Value, api};
use crate::{chat::did_you_mean, registry::Scope};

/// Who calls, and on whose behalf.
#[derive(Clone)]
pub struct Cx {
    pub script: Arc<Script>,
    pub scope: Scope,
}

impl Deref for Cx {
    type Target = Arc<Script>;

    fn deref(&self) -> &Arc<Script> {
        &self.script
    }
}

pub type Waiting = BoxFuture<'static, Result<Value>>;

/// One member of `pi`. The reference and the type stubs are made from these.
pub struct Def {
    /// Without `pi.`, and with at most one dot: `exec`, `ui.notify`.
    pub name: &'static str,
    pub doc: &'static str,
    /// Names with their LuaLS types. A name that ends in `?` may be left out.
    pub params: &'static [(&'static str, &'static str)],
    /// A LuaLS type, or "".
    pub returns: &'static str,
    pub body: Body,
}

/// It runs on the script's thread, within the runtime. The adapter adds the name, file and line to an error.
#[derive(Clone, Copy)]
pub enum Body {
    /// Returns at once, so it also serves inside callbacks such as those of `gsub` and `sort`.
    Now(fn(&Cx, Vec<Value>) -> Result<Value>),
    /// The script's other functions can run meanwhile. Dropping the future cancels it.
    Waits(fn(Cx, Vec<Value>) -> Waiting),
}

/// Pi's names that are too far from ours to be guessed.
const RENAMED: &[(&str, &str)] = &[
    ("appendEntry", "session.append"),
    ("events", "emit"),
    ("getAllTools", "get_tools"),
    ("getContextUsage", "context.usage"),
    ("getSessionName", "session.info"),
    ("registerEntryRenderer", "register_renderer"),
    ("registerMessageRenderer", "register_renderer"),
    ("setSessionName", "session.set_name"),
    ("custom", "ui.overlay"),
    ("onTerminalInput", "ui.on_key"),
    ("pasteToEditor", "ui.insert_text"),
    ("shutdown", "quit"),
];

/// What a name within `pi` stands for.
pub(super) enum Member {
    Namespace,
    Def(&'static Def),
}

impl Member {
    /// `prefix` is "" or such as "ui.".
    pub fn find(prefix: &str, key: &str) -> Result<Self> {
        for def in api::functions() {
            match def.name.strip_prefix(prefix).and_then(|name| name.strip_prefix(key)) {
                Some("") => return Ok(Self::Def(def)),
                Some(rest) if rest.starts_with('.') => return Ok(Self::Namespace),
                _ => {}
            }
        }
        let plain = |name: &str| name.replace('_', "").to_lowercase();
        let is_same = |name: &&str| name.rsplit('.').next().is_some_and(|last| plain(last) == plain(key));
        let same = || api::functions().map(|def| def.name).filter(is_same);
        let renamed = RENAMED.iter().find(|(old, _)| plain(old) == plain(key)).map(|(_, new)| *new);
        match renamed.or_else(|| same().find(|name| name.starts_with(prefix))).or_else(|| same().next()) {
            Some(name) => bail!("there is no pi.{prefix}{key}; did you mean pi.{name}?"),
            None => bail!("there is no pi.{prefix}{key}{}", did_you_mean(key, Self::names(prefix))),
        }
    }

    pub fn names(prefix: &str) -> Vec<&'static str> {
        api::functions().filter_map(|def| def.name.strip_prefix(prefix)?.split('.').next()).collect()
    }
}

type NowFn = dyn Fn(&Cx, Vec<Value>) -> Result<Value> + Send + Sync;

/// A closure as a value: a method of a handle. Lua may call it as `timer.cancel()` or as `timer:cancel()`.
///
/// The script holds it, so it must hold none of that script's [`super::Function`]s, or neither would ever be freed.
#[derive(Clone)]
pub enum Native {
    Now(Arc<NowFn>),
    Waits(Arc<dyn Fn(Cx, Vec<Value>) -> Waiting + Send + Sync>),
}

impl Native {
    pub fn now(body: impl Fn(&Cx, Vec<Value>) -> Result<Value> + Send + Sync + 'static) -> Self {
        Self::Now(Arc::new(body))
    }

    pub fn waits<F>(body: impl Fn(Cx, Vec<Value>) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Value>> + Send + 'static,
    {
        Self::Waits(Arc::new(move |cx, arguments| Box::pin(body(cx, arguments))))
    }
}

impl From<Body> for Native {
    fn from(body: Body) -> Self {
        match body {
            Body::Now(body) => Self::now(body),
            Body::Waits(body) => Self::Waits(Arc::new(body)),
        }
    }
}

/// How a script calls a function that it was handed, which may be another script's.
impl From<Function> for Native {
    fn from(function: Function) -> Self {
        Self::waits(move |cx, arguments| {
            let function = function.clone();
            async move { function.call(arguments, cx.scope.nested()?).await }
        })
    }
}
