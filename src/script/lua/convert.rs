//! Values into and out of Lua.
//!
//! Null is nil, except within a list, where `pi.null` keeps its place. A table whose keys are 1 to n is a list, and any
//! other is a map. A float without a fraction leaves Lua as an integer, since `10 / 2` is meant as 5.

use std::rc::Rc;

use anyhow::{Result, anyhow, bail};
use mlua::{IntoLua, Lua, MultiValue, Table};

use super::{State, setup::answer};
use crate::script::{Map, Native, Value, value::Budget};

impl State {
    pub(super) fn to_lua(self: &Rc<Self>, lua: &Lua, value: Value) -> mlua::Result<mlua::Value> {
        self.named_to_lua(lua, "function", value)
    }

    /// `name` is what the errors of a function call it.
    fn named_to_lua(self: &Rc<Self>, lua: &Lua, name: &str, value: Value) -> mlua::Result<mlua::Value> {
        Ok(match value {
            Value::Null => mlua::Value::Nil,
            Value::Bool(flag) => mlua::Value::Boolean(flag),
            Value::Int(number) => mlua::Value::Integer(number),
            Value::Float(number) => mlua::Value::Number(number),
            Value::Text(text) => mlua::Value::String(lua.create_string(text)?),
            Value::Bytes(bytes) => mlua::Value::String(lua.create_string(bytes)?),
            Value::List(items) => {
                let table = lua.create_table_with_capacity(items.len(), 0)?;
                for item in items {
                    table.raw_push(if item.is_null() { mlua::Value::NULL } else { self.to_lua(lua, item)? })?;
                }
                table.set_metatable(Some(self.prelude().list.clone()))?;
                mlua::Value::Table(table)
            }
            Value::Map(fields) => mlua::Value::Table(self.table(lua, fields)?),
            Value::Function(function) => self.bind(lua, name.into(), function.into())?,
            Value::Native(native) => self.bind(lua, name.into(), native)?,
            Value::Lazy(build) => self.to_lua(lua, build().into())?,
        })
    }

    fn table(self: &Rc<Self>, lua: &Lua, fields: Map) -> mlua::Result<Table> {
        let table = lua.create_table_with_capacity(0, fields.len())?;
        let (mut unbuilt, mut is_handle) = (Vec::new(), false);
        for (key, value) in fields {
            is_handle |= matches!(value, Value::Native(_));
            if let Value::Lazy(build) = value {
                let state = self.clone();
                unbuilt.push((key, lua.create_function(move |lua, ()| state.to_lua(lua, build().into()))?));
            } else {
                table.raw_set(key.as_str(), self.named_to_lua(lua, &key, value)?)?;
            }
        }
        if !unbuilt.is_empty() {
            table.set_metatable(Some(self.prelude().lazy.call(lua.create_table_from(unbuilt)?)?))?;
        } else if is_handle {
            table.set_metatable(Some(self.prelude().handle.clone()))?;
        }
        Ok(table)
    }

    /// A Lua function that calls `native`.
    pub(super) fn bind(self: &Rc<Self>, lua: &Lua, name: Rc<str>, native: Native) -> mlua::Result<mlua::Value> {
        let waits = matches!(native, Native::Waits(_)).then_some(&*name).into_lua(lua)?;
        let state = self.clone();
        let body = lua.create_function(move |lua, mut arguments: MultiValue| {
            let is_handle = |first: &mlua::Value| {
                first.as_table().and_then(Table::metatable).is_some_and(|meta| meta == state.prelude().handle)
            };
            if !name.starts_with("pi.") && arguments.front().is_some_and(is_handle) {
                arguments.pop_front();
            }
            let arguments: Result<Vec<_>> = arguments.into_iter().map(|argument| state.to_value(argument)).collect();
            let result = arguments.and_then(|arguments| match &native {
                Native::Now(body) => body(&state.cx(), arguments),
                Native::Waits(body) => {
                    state.waiting.set(Some((name.clone(), body(state.cx(), arguments))));
                    Ok(Value::Null)
                }
            });
            match result {
                Ok(value) => Ok((true, state.to_lua(lua, value)?)),
                Err(error) => answer(lua, Err::<bool, _>(error.context(name.to_string()))),
            }
        })?;
        self.prelude().wrap.call((body, waits))
    }

    pub(super) fn to_value(&self, value: mlua::Value) -> Result<Value> {
        self.read(value, 0, &mut Budget::new(&self.script))
    }

    fn read(&self, value: mlua::Value, depth: usize, budget: &mut Budget) -> Result<Value> {
        budget.spend(depth, value.as_string().map_or(0, |text| text.as_bytes().len()))?;
        Ok(match value {
            mlua::Value::Nil | mlua::Value::LightUserData(_) => Value::Null,
            mlua::Value::Boolean(flag) => Value::Bool(flag),
            mlua::Value::Integer(number) => Value::Int(number),
            mlua::Value::Number(number) => Value::number(number),
            mlua::Value::String(text) => Value::from_bytes(text.as_bytes().to_vec()),
            mlua::Value::Table(table) => self.read_table(&table, depth + 1, budget)?,
            mlua::Value::Function(function) => Value::Function(self.export(function)?),
            mlua::Value::Error(error) => Value::Text(self.explain(*error).to_string()),
            other => bail!("a {} cannot leave the script", other.type_name()),
        })
    }

    fn read_table(&self, table: &Table, depth: usize, budget: &mut Budget) -> Result<Value> {
        let fault = |error| anyhow!(self.message(&error));
        let meta = table.metatable();
        // This builds what is lazy.
        if let Some(pairs) = meta.as_ref().and_then(|meta| meta.raw_get::<mlua::Function>("__pairs").ok()) {
            pairs.call::<()>(table).map_err(fault)?;
        }
        let length = table.raw_len();
        let (mut items, mut fields) = (Vec::new(), Map::new());
        for pair in table.pairs() {
            let (key, value): (mlua::Value, _) = pair.map_err(fault)?;
            let value = self.read(value, depth, budget)?;
            match key {
                mlua::Value::Integer(index) if (1..=length as i64).contains(&index) => items.push((index, value)),
                mlua::Value::String(key) => {
                    budget.spend(depth, key.as_bytes().len())?;
                    fields.insert(key.to_string_lossy(), value);
                }
                mlua::Value::Integer(key) => drop(fields.insert(key.to_string(), value)),
                mlua::Value::Number(key) => drop(fields.insert(key.to_string(), value)),
                other => bail!("a table's keys must be strings or numbers, and one is a {}", other.type_name()),
            }
        }
        let is_list = length > 0 || meta.is_some_and(|meta| meta == self.prelude().list);
        if is_list && fields.is_empty() && items.len() == length {
            items.sort_by_key(|(index, _)| *index);
            return Ok(Value::List(items.into_iter().map(|(_, item)| item).collect()));
        }
        fields.extend(items.into_iter().map(|(index, item)| (index.to_string(), item)));
        Ok(Value::Map(fields))
    }
}
