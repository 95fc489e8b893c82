//! Prepares a state: its limits, the prelude, and what the prelude needs of the host.

use std::{
    path::{Path, PathBuf},
    rc::Rc,
    sync::OnceLock,
};

use anyhow::Result;
use mlua::{HookTriggers, IntoLua, Lua, LuaString, Table, VmState, chunk::ChunkMode};

use super::{Entry, State};
use crate::script::{Member, Value, api};

/// How many instructions run between two looks at the clock: some tens of microseconds' worth.
const CHECK_EVERY: u32 = 10_000;

/// What the conversions need of the prelude.
pub struct Prelude {
    pub wrap: mlua::Function,
    pub lazy: mlua::Function,
    pub event: mlua::Function,
    /// The metatables that mark a list, which stays one when it is empty, and a handle.
    pub list: Table,
    pub handle: Table,
}

/// Compiled once for all states, and without line numbers.
fn compiled(lua: &Lua, cache: &OnceLock<Vec<u8>>, source: &str) -> mlua::Result<mlua::Function> {
    let compile = || lua.load(source).into_function().expect("the prelude compiles").dump(true);
    lua.load(cache.get_or_init(compile).as_slice()).set_name("=prelude").set_mode(ChunkMode::Binary).into_function()
}

/// A result as pcall gives it.
pub fn answer(lua: &Lua, result: Result<impl IntoLua>) -> mlua::Result<(bool, mlua::Value)> {
    match result {
        Ok(value) => Ok((true, value.into_lua(lua)?)),
        Err(error) => Ok((false, format!("{error:#}").into_lua(lua)?)),
    }
}

impl State {
    pub(super) fn set_up(self: &Rc<Self>, lua: &Lua, entry: Entry) -> mlua::Result<()> {
        static PRELUDE: OnceLock<Vec<u8>> = OnceLock::new();
        static STREAMS: OnceLock<Vec<u8>> = OnceLock::new();
        // Nearly all that is made here is kept, so there is nothing to collect.
        lua.gc_stop();
        let host = self.host(lua)?;
        let entries: Table = compiled(lua, &PRELUDE, include_str!("prelude.lua"))?.call((lua.globals(), &host))?;
        compiled(lua, &STREAMS, include_str!("streams.lua"))?.call::<()>((lua.globals(), host))?;
        let (wrap, lazy, event) = (entries.get("wrap")?, entries.get("lazy")?, entries.get("event")?);
        self.prelude.set(Prelude { wrap, lazy, event, list: lua.create_table()?, handle: lua.create_table()? }).ok();
        self.functions.borrow_mut().insert(0, entries.get(<&str>::from(entry))?);

        lua.gc_restart();
        lua.set_memory_limit(self.script.meter.memory)?;
        let state = self.clone();
        let check = move |_: &Lua, _: &mlua::debug::Debug| state.check().map(|()| VmState::Continue);
        lua.set_global_hook(HookTriggers::new().every_nth_instruction(CHECK_EVERY), check)
    }

    pub(super) fn prelude(&self) -> &Prelude {
        self.prelude.get().expect("no script runs before the prelude")
    }

    fn check(&self) -> mlua::Result<()> {
        self.current.borrow().as_ref().map_or(Ok(()), |call| call.check()).map_err(mlua::Error::runtime)
    }

    fn host(self: &Rc<Self>, lua: &Lua) -> mlua::Result<Table> {
        let host = lua.create_table()?;
        let wait = lua.create_table()?;
        host.set("WAIT", &wait)?;
        host.set("null", mlua::Value::NULL)?;
        self.offer(lua, &host, "check", |state, _, ()| state.check())?;
        self.offer(lua, &host, "log", |state, _, text: LuaString| {
            state.script.log.append(&text.to_string_lossy());
            Ok(())
        })?;
        self.offer(lua, &host, "names", |_, _, prefix: String| Ok(Member::names(&prefix)))?;
        self.offer(lua, &host, "member", move |state, lua, (prefix, key): (String, mlua::Value)| {
            let member = Member::find(&prefix, &key.to_string()?).and_then(|member| match member {
                Member::Namespace => Ok(mlua::Value::Table(wait.clone())),
                Member::Def(def) => state
                    .bind(lua, format!("pi.{}", def.name).into(), def.body.into())
                    .map_err(|error| state.explain(error)),
            });
            answer(lua, member)
        })?;
        self.offer(lua, &host, "field", |state, lua, (event, key): (String, LuaString)| {
            let event = event.parse().map_err(mlua::Error::external)?;
            answer(lua, api::check_field(&state.script, event, &key.to_string_lossy()).map(|()| true))
        })?;
        self.offer(lua, &host, "main", |state, lua, ()| {
            let sources = &state.script.sources;
            answer(lua, sources.main_text().and_then(|text| state.compile(lua, &sources.main, &text)))
        })?;
        self.offer(lua, &host, "module", |state, lua, (name, templates): (String, String)| {
            Ok(match state.module(lua, &name, &templates) {
                Ok((chunk, path)) => (Some(chunk), path.display().to_string()),
                Err(error) => (None, format!("{error:#}")),
            })
        })?;
        self.offer(lua, &host, "traceback", |_, lua, message: mlua::Value| match message {
            mlua::Value::Nil => lua.traceback(None, 1).map(mlua::Value::String),
            mlua::Value::String(text) => lua.traceback(Some(&text.to_string_lossy()), 1).map(mlua::Value::String),
            other => Ok(other),
        })?;
        self.offer(lua, &host, "show", |state, _, value: mlua::Value| match state.to_value(value.clone()) {
            Ok(Value::Text(text)) => Ok(text),
            Ok(Value::Null) | Err(_) => value.to_string(),
            Ok(data) => Ok(data.show()),
        })?;
        Ok(host)
    }

    fn offer<A: mlua::FromLuaMulti, R: mlua::IntoLuaMulti>(
        self: &Rc<Self>,
        lua: &Lua,
        host: &Table,
        name: &str,
        body: impl Fn(&Rc<Self>, &Lua, A) -> mlua::Result<R> + 'static,
    ) -> mlua::Result<()> {
        let state = self.clone();
        host.set(name, lua.create_function(move |lua, arguments| body(&state, lua, arguments))?)
    }

    /// `templates` is `package.path`.
    fn module(&self, lua: &Lua, name: &str, templates: &str) -> Result<(mlua::Function, PathBuf)> {
        let name = name.replace('.', "/");
        let name = name.trim_start_matches('/');
        let more = templates.split(';').filter(|it| !it.is_empty()).map(|it| it.replace('?', name).into()).collect();
        let (path, text) = self.script.sources.module(name, "lua", more)?;
        Ok((self.compile(lua, &path, &text)?, path))
    }

    fn compile(&self, lua: &Lua, path: &Path, text: &str) -> Result<mlua::Function> {
        let name = format!("@{}", path.display());
        let load = |text: &str| lua.load(text).set_name(&name).set_mode(ChunkMode::Text).into_function();
        if let Some(short) = load("").ok().and_then(|chunk| chunk.info().short_src).filter(|it| *it != name[1..]) {
            self.shortened.borrow_mut().push((short, name[1..].into()));
        }
        // A first line such as `#!/usr/bin/env lua` is passed over, but still counts.
        let text = if text.starts_with('#') { &text[text.find('\n').unwrap_or(text.len())..] } else { text };
        load(text).map_err(|error| anyhow::Error::msg(self.message(&error)))
    }
}
