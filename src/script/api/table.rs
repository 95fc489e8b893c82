//! How functions and types are declared.

use crate::script::Def;

/// One section of the reference.
pub struct Area {
    pub title: &'static str,
    pub doc: &'static str,
    pub functions: &'static [Def],
    pub types: &'static [Type],
}

/// A type that signatures name, such as `pi.Span`.
pub struct Type {
    pub name: &'static str,
    pub doc: &'static str,
    pub form: Form,
}

pub enum Form {
    Alias(&'static str),
    /// A table with these keys alone.
    Record(&'static [Field]),
    /// Data in Pi's format, which may have further keys.
    Open(&'static [Field]),
}

pub struct Field {
    /// One that ends in `?` may be absent.
    pub name: &'static str,
    pub kind: &'static str,
    pub doc: &'static str,
}

/// Rows of `"name"("param": "type", ...) -> "type" = now|waits, body;`.
///
/// The body takes the [`Cx`](crate::script::Cx), by value if it waits, then each parameter as an
/// [`Arg`](super::args::Arg). `now writes` and `waits writes` are refused in a preview.
macro_rules! functions {
    ($(
        $(#[doc = $doc:literal])+
        $name:literal($($param:literal: $kind:literal),*) $(-> $returns:literal)?
            = $how:ident $($writes:ident)?, $body:expr;
    )*) => {
        &[$({
            const PARAMS: &[(&str, &str)] = &[$(($param, $kind)),*];
            $crate::script::Def {
                name: $name,
                doc: concat!($($doc,)+ $(functions!(@note $writes))?).trim_ascii(),
                params: PARAMS,
                returns: concat!($($returns)?),
                body: functions!(@$how cx, values, {
                    $(functions!(@refuse $writes, cx);)?
                    let mut _args = $crate::script::api::args::Args::checked(PARAMS, values)?;
                    let body = $body;
                    body(cx, $(_args.take($param)?),*)
                }),
            }
        }),*]
    };
    (@note writes) => { " Refused in a preview." };
    (@refuse writes, $cx:ident) => { $cx.scope.refuse_in_preview("this call")? };
    (@now $cx:ident, $values:ident, $call:block) => {
        $crate::script::Body::Now(|$cx, $values| {
            let result: anyhow::Result<_> = $call;
            result.map(Into::into)
        })
    };
    (@waits $cx:ident, $values:ident, $call:block) => {
        $crate::script::Body::Waits(|$cx, $values| {
            Box::pin(async move {
                let result: anyhow::Result<_> = $call.await;
                result.map(Into::into)
            })
        })
    };
}

/// Rows of `Alias "name" ("type");` and `Record|Open "name" { "field": "type" => "doc", ... };`.
macro_rules! types {
    ($($(#[doc = $doc:literal])* $form:ident $name:literal $body:tt;)*) => {
        &[$($crate::script::api::Type {
            name: $name,
            doc: concat!($($doc),*).trim_ascii(),
            form: $crate::script::api::Form::$form(types!(@body $body)),
        }),*]
    };
    (@body ($kind:literal)) => { $kind };
    (@body { $($field:literal: $kind:literal $(=> $doc:literal)?),* $(,)? }) => {
        &[$($crate::script::api::Field { name: $field, kind: $kind, doc: concat!($($doc)?) }),*]
    };
}
