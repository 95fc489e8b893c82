//! Holds a script's value to a LuaLS type, and mends what the languages cannot tell apart.
//!
//! An empty table becomes a list or a map, `2.0` an integer and a number text, whichever the type asks for.

use anyhow::{Result, anyhow, bail};

use super::{Field, Form};
use crate::{
    chat::did_you_mean,
    script::{Map, Value},
};

/// Where in a value a fault is, such as `options.headers`. It is spelt out only on failure.
#[derive(Clone, Copy)]
pub enum At<'a> {
    Root(&'a str),
    Key(&'a At<'a>, &'a str),
    Item(&'a At<'a>, usize),
}

impl std::fmt::Display for At<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Root(name) => f.write_str(name),
            Self::Key(outer, key) => write!(f, "\"{key}\" of {outer}"),
            Self::Item(outer, index) => write!(f, "item {} of {outer}", index + 1),
        }
    }
}

/// A type that is no union.
#[derive(Clone, Copy)]
enum Shape {
    /// `string`, `integer`, `false` and the like.
    Plain(&'static str),
    Literal(&'static str),
    Function,
    List(&'static str),
    /// With the type of its values.
    Table(&'static str),
    /// The text between `{` and `}`.
    Inline(&'static str),
    Named(&'static [Field], bool),
}

/// Splits at each `mark` that is outside all brackets.
fn split(text: &'static str, mark: char) -> impl Iterator<Item = &'static str> {
    let mut depth = 0;
    let outermost = move |char| {
        depth += i32::from(matches!(char, '(' | '{' | '<')) - i32::from(matches!(char, ')' | '}' | '>'));
        depth == 0 && char == mark
    };
    text.split(outermost).map(str::trim)
}

/// The first of a union's shapes for which `pick` gives something.
fn find<T>(kind: &'static str, pick: &mut impl FnMut(Shape) -> Option<T>) -> Option<T> {
    // The union in `fun(): a|b` belongs to the result.
    if kind.starts_with("fun(") {
        return pick(Shape::Function);
    }
    let between = |text: &'static str, open, close| text.strip_prefix(open)?.strip_suffix(close);
    split(kind, '|').find_map(|one| {
        if let Some(item) = one.strip_suffix("[]") {
            pick(Shape::List(item))
        } else if let Some(inner) = between(one, "(", ")") {
            find(inner, pick)
        } else if let Some(text) = between(one, "\"", "\"") {
            pick(Shape::Literal(text))
        } else if let Some(values) = between(one, "table<string, ", ">") {
            pick(Shape::Table(values))
        } else if let Some(fields) = between(one, "{", "}") {
            pick(Shape::Inline(fields))
        } else if one.starts_with("pi.") {
            match super::types().find(|known| known.name == one)?.form {
                Form::Alias(kind) => find(kind, pick),
                Form::Record(fields) => pick(Shape::Named(fields, false)),
                Form::Open(fields) => pick(Shape::Named(fields, true)),
            }
        } else {
            pick(Shape::Plain(one))
        }
    })
}

impl Shape {
    fn fits(self, value: &Value) -> bool {
        match (self, value) {
            (Self::Plain("any"), _)
            | (Self::Plain("nil"), Value::Null)
            | (Self::Plain("string"), Value::Text(_) | Value::Bytes(_))
            | (Self::Plain("integer" | "number"), Value::Int(_))
            | (Self::Plain("number"), Value::Float(_))
            | (Self::Plain("boolean"), Value::Bool(_))
            | (Self::Plain("false"), Value::Bool(false))
            | (Self::Function, Value::Function(_))
            | (Self::List(_), Value::List(_))
            | (Self::Table(_) | Self::Inline(_) | Self::Named(..), Value::Map(_)) => true,
            (Self::Plain("integer"), Value::Float(number)) => number.fract() == 0.0,
            (Self::Literal(literal), Value::Text(text)) => literal == text,
            (Self::List(_), Value::Map(fields)) => fields.is_empty(),
            (Self::Table(_) | Self::Inline(_) | Self::Named(..), Value::List(items)) => items.is_empty(),
            _ => false,
        }
    }

    fn describe(self) -> String {
        match self {
            Self::Plain("nil") => "nothing".into(),
            Self::Plain("integer") => "a whole number".into(),
            Self::Plain("false") => "false".into(),
            Self::Plain(name) => format!("a {name}"),
            Self::Literal(text) => format!("\"{text}\""),
            Self::Function => "a function".into(),
            Self::List(_) => "a list".into(),
            Self::Table(_) | Self::Inline(_) | Self::Named(..) => "a table".into(),
        }
    }
}

pub fn conform(value: &mut Value, kind: &'static str, at: At) -> Result<()> {
    let Some(shape) = find(kind, &mut |shape| shape.fits(value).then_some(shape)) else {
        let takes_text = find(kind, &mut |shape| matches!(shape, Shape::Plain("string")).then_some(())).is_some();
        if takes_text && matches!(value, Value::Int(_) | Value::Float(_)) {
            *value = format!("{value:?}").into();
            return Ok(());
        }
        return Err(mismatch(value, kind, at));
    };
    match (shape, &*value) {
        (Shape::Plain("integer"), Value::Float(number)) => *value = Value::Int(*number as i64),
        (Shape::List(_), Value::Map(_)) => *value = Value::List(Vec::new()),
        (Shape::Table(_) | Shape::Inline(_) | Shape::Named(..), Value::List(_)) => *value = Value::Map(Map::new()),
        _ => {}
    }
    match (shape, value) {
        (Shape::List(kind), Value::List(items)) => {
            items.iter_mut().enumerate().try_for_each(|(index, item)| conform(item, kind, At::Item(&at, index)))
        }
        (Shape::Table(kind), Value::Map(map)) if kind != "any" => {
            map.iter_mut().try_for_each(|(key, item)| conform(item, kind, At::Key(&at, key)))
        }
        (Shape::Inline(fields), Value::Map(map)) => {
            record(map, &split(fields, ',').filter_map(|field| field.split_once(": ")).collect::<Vec<_>>(), false, at)
        }
        (Shape::Named(fields, open), Value::Map(map)) => {
            record(map, &fields.iter().map(|field| (field.name, field.kind)).collect::<Vec<_>>(), open, at)
        }
        _ => Ok(()),
    }
}

fn mismatch(value: &Value, kind: &'static str, at: At) -> anyhow::Error {
    let (mut wanted, mut literals) = (Vec::new(), Vec::new());
    find(kind, &mut |shape| {
        if let Shape::Literal(text) = shape {
            literals.push(text);
        }
        if !wanted.contains(&shape.describe()) {
            wanted.push(shape.describe());
        }
        None::<()>
    });
    let wanted = wanted.join(" or ");
    match value {
        Value::Text(text) if !literals.is_empty() => {
            anyhow!("{at} must be {wanted}, not \"{text:.80}\"{}", did_you_mean(text, literals))
        }
        Value::Map(fields) if fields.keys().any(|key| is_index(key)) => broken_list(at),
        Value::Null => anyhow!("{at} is missing; it must be {wanted}"),
        Value::Float(number) => anyhow!("{at} must be {wanted}, not {number}"),
        _ => anyhow!("{at} must be {wanted}, not {}", value.kind()),
    }
}

fn record(map: &mut Map, fields: &[(&'static str, &'static str)], open: bool, at: At) -> Result<()> {
    let names = || fields.iter().map(|(name, _)| name.trim_end_matches('?'));
    if let Some(key) = map.keys().find(|key| !open && names().all(|name| name != *key)) {
        return Err(unknown_key(key, names(), at));
    }
    for (name, kind) in fields {
        let key = name.trim_end_matches('?');
        match map.get_mut(key).filter(|value| !value.is_null()) {
            Some(value) => conform(value, kind, At::Key(&at, key))?,
            None if name.ends_with('?') => {}
            None => return Err(mismatch(&Value::Null, kind, At::Key(&at, key))),
        }
    }
    Ok(())
}

/// Checks a table in which each of `fields` may be left out.
pub fn conform_keys(map: &mut Map, fields: &[(&'static str, &'static str)], at: At) -> Result<()> {
    for (key, value) in map {
        match fields.iter().find(|(name, _)| name == key) {
            Some(_) if value.is_null() => {}
            Some((_, kind)) => conform(value, kind, At::Key(&at, key))?,
            None => bail!(unknown_key(key, fields.iter().map(|(name, _)| *name), at)),
        }
    }
    Ok(())
}

fn unknown_key<'a>(key: &str, known: impl Iterator<Item = &'a str> + Clone, at: At) -> anyhow::Error {
    match did_you_mean(key, known.clone()) {
        _ if is_index(key) => broken_list(at),
        hint if hint.is_empty() => {
            anyhow!("unknown key \"{key}\" in {at}; the keys are {}", known.collect::<Vec<_>>().join(", "))
        }
        hint => anyhow!("unknown key \"{key}\" in {at}{hint}"),
    }
}

/// A Lua table with a gap, or with both items and keys, arrives as a map.
fn is_index(key: &str) -> bool {
    key.parse::<usize>().is_ok()
}

fn broken_list(at: At) -> anyhow::Error {
    anyhow!("{at} is neither a list nor a table of keys: it has a nil among its items, or both items and keys")
}
