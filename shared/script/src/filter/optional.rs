//! Has `?.` and `has()` find nothing where CEL has an error: below null or a string, and for `has()` below what is missing.

use cel::IdedExpr;
use cel::common::ast::{CallExpr, Expr, LiteralValue, operators};

use super::functions::{self, pass_through};

/// Rewrites `node`, and the path that leads to it.
pub fn soften(node: &mut IdedExpr) {
    match &mut node.expr {
        Expr::Select(select) if select.test => {
            make_optional(node);
            let target = Some(std::mem::take(node).into());
            node.expr = Expr::Call(CallExpr { func_name: "hasValue".into(), target, args: Vec::new() });
        }
        Expr::Select(select) => soften(&mut select.operand),
        Expr::Call(call) if call.func_name == operators::INDEX => soften(&mut call.args[0]),
        Expr::Call(call) if [operators::OPT_SELECT, operators::OPT_INDEX].contains(&&*call.func_name) => {
            let operand = &mut call.args[0];
            if !matches!(&operand.expr, Expr::Call(inner) if inner.func_name == functions::CONTAINER) {
                soften(operand);
                pass_through(operand, functions::CONTAINER);
            }
        }
        _ => {}
    }
}

/// Turns `a.b.c` into `a.?b.?c`.
fn make_optional(node: &mut IdedExpr) {
    let (name, mut operand, key) = match &mut node.expr {
        Expr::Select(select) => {
            let field = Expr::Literal(LiteralValue::String(select.field.clone().into()));
            (operators::OPT_SELECT, std::mem::take(&mut *select.operand), IdedExpr { id: node.id, expr: field })
        }
        Expr::Call(call) if call.func_name == operators::INDEX => {
            (operators::OPT_INDEX, std::mem::take(&mut call.args[0]), std::mem::take(&mut call.args[1]))
        }
        _ => return soften(node),
    };
    make_optional(&mut operand);
    pass_through(&mut operand, functions::CONTAINER);
    node.expr = Expr::Call(CallExpr { func_name: name.into(), target: None, args: vec![operand, key] });
}
