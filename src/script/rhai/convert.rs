//! Values into and out of Rhai. Null is `()`, and bytes are a blob.

use std::sync::Arc;

use anyhow::{Result, bail};
use rhai::{Array, Blob, Dynamic, FnPtr, GlobalRuntimeState, ImmutableString};

use super::{State, captured::LOCKED};
use crate::{
    registry::Lazy,
    script::{Native, Value, value::Budget},
};

/// The function behind every pointer to a [`Bound`].
pub const CALL_BOUND: &str = "pi_function";

/// A function of the host's, as a pointer carries it.
#[derive(Clone)]
pub struct Bound {
    pub name: Arc<str>,
    pub native: Native,
}

/// A large field of an event, which the script's text never names. It is built only if it is printed or handed back.
#[derive(Clone)]
pub struct Unbuilt(pub Lazy);

impl State {
    /// `name` is the value's key, if it has one.
    pub(super) fn to_rhai(&self, name: &str, value: Value) -> Dynamic {
        match value {
            Value::Null => Dynamic::UNIT,
            Value::Bool(flag) => flag.into(),
            Value::Int(number) => number.into(),
            Value::Float(number) => number.into(),
            Value::Text(text) => text.into(),
            Value::Bytes(bytes) => Dynamic::from_blob(bytes),
            Value::List(items) => Dynamic::from_array(items.into_iter().map(|it| self.to_rhai(name, it)).collect()),
            Value::Map(fields) => {
                let fields = fields.into_iter().map(|(key, value)| (key.as_str().into(), self.to_rhai(&key, value)));
                Dynamic::from_map(fields.collect())
            }
            Value::Function(function) => self.to_rhai(name, Value::Native(function.into())),
            Value::Native(native) => {
                let mut pointer = FnPtr::new(CALL_BOUND).expect("the name is an identifier");
                pointer.add_curry(Dynamic::from(Bound { name: name.into(), native }));
                pointer.into()
            }
            Value::Lazy(build) if self.script.sources.mention(name) => self.to_rhai(name, build().into()),
            Value::Lazy(build) => Dynamic::from(Unbuilt(build)),
        }
    }

    pub(super) fn to_value(self: &Arc<Self>, value: Dynamic, global: &GlobalRuntimeState) -> Result<Value> {
        self.read(value, global, 0, &mut Budget::new(&self.script))
    }

    fn read(
        self: &Arc<Self>,
        value: Dynamic,
        global: &GlobalRuntimeState,
        depth: usize,
        budget: &mut Budget,
    ) -> Result<Value> {
        let value = value.flatten();
        budget.spend(depth, value.as_immutable_string_ref().map_or(0, |text| text.len()))?;
        let mut inner = |value| self.read(value, global, depth + 1, budget);
        Ok(match value {
            it if it.is_shared() => bail!("{LOCKED}"),
            it if it.is_unit() => Value::Null,
            it if it.is_bool() => Value::Bool(it.cast()),
            it if it.is_int() => Value::Int(it.cast()),
            it if it.is_float() => Value::number(it.cast()),
            it if it.is_char() => Value::Text(it.cast::<char>().into()),
            it if it.is_string() => Value::Text(it.cast::<ImmutableString>().into()),
            it if it.is_blob() => Value::from_bytes(it.cast::<Blob>()),
            it if it.is_array() => Value::List(it.cast::<Array>().into_iter().map(inner).collect::<Result<_>>()?),
            it if it.is_map() => {
                let fields = it.cast::<rhai::Map>().into_iter().map(|(key, value)| Ok((key.into(), inner(value)?)));
                Value::Map(fields.collect::<Result<_>>()?)
            }
            it if it.is_fnptr() => Value::Function(self.export(it.cast(), global)),
            it if it.is::<Unbuilt>() => it.cast::<Unbuilt>().0().into(),
            other => bail!("a {} cannot leave the script", self.engine.map_type_name(other.type_name())),
        })
    }
}
