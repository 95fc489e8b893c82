//! Lets calls share the functions and handles that they have captured.
//!
//! Rhai locks a captured variable while a method runs on it, and `process.read()` or `helper.call()` may wait for long.
//! If the script never assigns to the variable, a copy of such a value is as good as the value, and takes no lock.

use rhai::{AST, ASTNode, Dynamic, EvalAltResult, Expr, FnPtr, Map, Position, Scope, Stmt};

use super::{Outcome, Running, convert::CALL_BOUND};

/// More than any handle has. It keeps the look at a captured map short.
const MAX_FIELDS: usize = 16;

/// Why a call could not use a variable that this module did not copy.
pub const LOCKED: &str = "a captured variable is locked while its method runs; use a copy: `let own = it; own.read()`";

/// The names of the variables that a file assigns to, or to a part of.
pub fn assigned(ast: &AST) -> Vec<String> {
    let mut names = Vec::new();
    ast.walk(&mut |path: &[ASTNode]| {
        if let Some(ASTNode::Stmt(Stmt::Assignment(assignment))) = path.last() {
            let mut target = &assignment.1.lhs;
            while let Expr::Dot(chain, ..) | Expr::Index(chain, ..) = target {
                target = &chain.lhs;
            }
            if let Expr::Variable(variable, ..) = target {
                names.push(variable.1.to_string());
            }
        }
        true
    });
    names
}

/// What stands for a variable, if it is not to be used as it is.
pub fn resolve(name: &str, scope: &Scope) -> Outcome<Option<Dynamic>> {
    let Some(value) = scope.get(name).filter(|value| value.is_shared()) else { return Ok(None) };
    // Rhai itself would panic.
    if value.is_locked() {
        return Err(EvalAltResult::ErrorDataRace(name.into(), Position::NONE).into());
    }
    let is_fixed = value.is_fnptr() || value.as_map_ref().is_ok_and(|map| is_handle(&map));
    Ok((is_fixed && !Running::current().state.assigned.lock().contains(name)).then(|| value.flatten_clone()))
}

fn is_handle(map: &Map) -> bool {
    let is_ours = |value: &Dynamic| value.read_lock::<FnPtr>().is_some_and(|it| it.fn_name() == CALL_BOUND);
    map.len() <= MAX_FIELDS && map.values().any(is_ours) && !map.values().any(|it| it.is_array() || it.is_map())
}
