//! Finds the fields that a function reads of its parameters, so that a handler's can be held to its event.
//!
//! Rhai's own hook for a missing field cannot tell reading from assigning, so this looks at the code.

use rhai::{ASTNode, Expr, ScriptFuncDef, ScriptFuncPayload, Stmt};

/// `parameter.field`, where the parameter is given by its position.
pub struct Read {
    pub parameter: usize,
    pub field: String,
    pub line: usize,
}

/// Leaves out each parameter whose name the function also gives to something else, and each field that it assigns.
pub fn reads(def: &ScriptFuncDef) -> Vec<Read> {
    let ScriptFuncPayload::Statements(body) = &def.body;
    let (mut reads, mut assigned, mut shadowed) = (Vec::new(), Vec::new(), Vec::new());
    let mut visit = |path: &[ASTNode]| {
        match path.last() {
            Some(ASTNode::Expr(expr)) => reads.extend(read(def, expr)),
            Some(ASTNode::Stmt(Stmt::Var(var, ..))) => shadowed.push(var.0.name.to_string()),
            Some(ASTNode::Stmt(Stmt::For(each, ..))) => shadowed.push(each.0.name.to_string()),
            Some(ASTNode::Stmt(Stmt::TryCatch(flow, ..))) => shadowed.extend(variable(&flow.expr).map(Into::into)),
            Some(ASTNode::Stmt(Stmt::Assignment(assignment))) => {
                shadowed.extend(variable(&assignment.1.lhs).map(Into::into));
                assigned.extend(read(def, &assignment.1.lhs).map(|it| it.field));
            }
            _ => {}
        }
        true
    };
    for statement in body.statements() {
        statement.walk(&mut Vec::new(), &mut visit);
    }
    reads.retain(|it| !assigned.contains(&it.field) && !shadowed.contains(&def.params[it.parameter].to_string()));
    reads
}

fn variable(expr: &Expr) -> Option<&str> {
    if let Expr::Variable(variable, ..) = expr { Some(variable.1.as_str()) } else { None }
}

fn read(def: &ScriptFuncDef, expr: &Expr) -> Option<Read> {
    let Expr::Dot(chain, ..) = expr else { return None };
    let name = variable(&chain.lhs)?;
    let parameter = def.params.iter().position(|it| it.as_str() == name)?;
    let first = match &chain.rhs {
        Expr::Dot(rest, ..) | Expr::Index(rest, ..) => &rest.lhs,
        last => last,
    };
    let Expr::Property(property, at) = first else { return None };
    Some(Read { parameter, field: property.2.to_string(), line: at.line()? })
}
