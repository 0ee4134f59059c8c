//! From a compiled filter and an event to a verdict.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Instant;

use cel::common::ast::{Expr, operators};
use cel::common::value::Val;
use cel::{Context, ExecutionError, IdedExpr, Value};
use landfall_core::event::Event;
use landfall_gateway::scripts::Verdict;
use serde_json::json;

use super::budget;
use super::compile::Compiled;
use super::functions::ENV;
use super::projection::Wanted;
use crate::documents::{self, EVENT_FIELDS};
use crate::runs::{TIME_LIMIT, TOO_SLOW};

/// The JSON of the filter's `variable`.
pub fn document<'a>(variable: &str, event: &Event, body: &'a [u8]) -> Cow<'a, str> {
    let value = match variable {
        "headers" => json!(event.headers),
        "event" => documents::event(event).into_iter().filter(|(_, value)| !value.is_null()).collect(),
        _ => match documents::json_text(body) {
            Some(text) => return text,
            None => documents::form(event, body).unwrap_or_else(|| String::from_utf8_lossy(body).into()),
        },
    };
    value.to_string().into()
}

pub fn evaluate(compiled: &Compiled, event: &Event, body: &[u8]) -> Verdict {
    budget::reset();
    let verdict = run(compiled, event, body);
    match budget::is_spent() {
        true => Verdict::Error(format!("it needs more than {} MiB", budget::LIMIT >> 20)),
        false => verdict,
    }
}

fn run(compiled: &Compiled, event: &Event, body: &[u8]) -> Verdict {
    let mut variables = Vec::new();
    for (name, wanted) in &compiled.wanted {
        match project(name, wanted, event, body) {
            Ok(value) => variables.push((name, value)),
            Err(error) => return Verdict::Error(format!("what it reads of {name} cannot be parsed: {error}")),
        }
    }
    let deadline = Instant::now() + TIME_LIMIT;
    let is_late = || Instant::now() > deadline;
    let mut context = Context::with_env(ENV.clone());
    context.set_interrupt(&is_late);
    variables.into_iter().for_each(|(name, value)| context.add_variable_as_val(name, value));
    match judge(&compiled.expression, &context) {
        Verdict::Missing(key) => Verdict::Missing(name_missing(compiled, &key)),
        verdict => verdict,
    }
}

fn project(variable: &str, wanted: &Wanted, event: &Event, body: &[u8]) -> serde_json::Result<Box<dyn Val>> {
    let (headers, field) = (&event.headers, |name: &str| documents::event_field(event, name).map(Cow::into_owned));
    match variable {
        "headers" => Ok(wanted.strings(headers.keys().map(String::as_str), |name| headers.get(name).cloned())),
        "event" => Ok(wanted.strings(EVENT_FIELDS.into_iter(), field)),
        // Most bodies are JSON as they stand, and are read only once.
        _ => match str::from_utf8(body).map(|text| wanted.project(text)) {
            Ok(result) if result.is_ok() || budget::is_spent() => result,
            _ => wanted.project(&document(variable, event, body)),
        },
    }
}

/// `&&`, `||` and `!` are worked out here, since the library lets a missing field on one side hide an error on the other.
fn judge(node: &IdedExpr, context: &Context<'_, '_>) -> Verdict {
    let (name, operands) =
        if let Expr::Call(call) = &node.expr { (&*call.func_name, &call.args[..]) } else { ("", &[][..]) };
    let (decisive, left, right) = match (name, operands) {
        (operators::LOGICAL_AND, [left, right]) => (Verdict::NoMatch, left, right),
        (operators::LOGICAL_OR, [left, right]) => (Verdict::Match, left, right),
        (operators::LOGICAL_NOT, [operand]) => {
            return match judge(operand, context) {
                Verdict::Match => Verdict::NoMatch,
                Verdict::NoMatch => Verdict::Match,
                other => other,
            };
        }
        _ => {
            return match verdict(context.resolve(node)) {
                missing @ Verdict::Missing(_) => hidden_error(node, context).unwrap_or(missing),
                other => other,
            };
        }
    };
    let left = judge(left, context);
    if left == decisive {
        return left;
    }
    match (left, judge(right, context)) {
        (_, right) if right == decisive => right,
        (error @ Verdict::Error(_), _) | (_, error @ Verdict::Error(_)) => error,
        (missing @ Verdict::Missing(_), _) => missing,
        (_, right) => right,
    }
}

/// In `exists` and `all` too, an element that lacks a field can hide another's error.
fn hidden_error(node: &IdedExpr, context: &Context<'_, '_>) -> Option<Verdict> {
    let Expr::Comprehension(each) = &node.expr else { return None };
    let Expr::Call(step) = &each.loop_step.expr else { return None };
    let ([_, predicate], operators::LOGICAL_AND | operators::LOGICAL_OR) = (&step.args[..], &*step.func_name) else {
        return None;
    };
    let elements: Vec<Value> = match context.resolve(&each.iter_range).ok()? {
        Value::List(list) => Arc::unwrap_or_clone(list),
        Value::Map(map) => map.map.keys().map(Value::from).collect(),
        _ => return None,
    };
    elements.into_iter().find_map(|element| {
        let mut scope = context.new_inner_scope();
        scope.add_variable_from_value(&each.iter_var, element);
        Some(judge(predicate, &scope)).filter(|verdict| matches!(verdict, Verdict::Error(_)))
    })
}

fn verdict(result: Result<Value, ExecutionError>) -> Verdict {
    match result {
        Ok(Value::Bool(true)) => Verdict::Match,
        Ok(Value::Bool(false)) => Verdict::NoMatch,
        Ok(other) => Verdict::Error(format!("it gives a {}, and not true or false", other.type_of())),
        Err(ExecutionError::NoSuchKey(key)) => Verdict::Missing(key.to_string()),
        Err(ExecutionError::IndexOutOfBounds(_)) => Verdict::Missing(String::new()),
        Err(ExecutionError::NoSuchOverload(error)) => {
            let (function, types) = (error.function().trim_matches(['_', '@']), error.argument_types());
            // Null has no fields, and nor has the id that stands where an object was not expanded.
            match function == "." || function == "[_]" && (types[0] == "null_type" || types[1] == "string") {
                true => Verdict::Missing(String::new()),
                false => Verdict::Error(format!("{} does not apply to {}", as_written(function), types.join(" and "))),
            }
        }
        Err(ExecutionError::UnsupportedBinaryOperator(operator, left, right)) => Verdict::Error(format!(
            "{} does not apply to {} and {}",
            as_written(operator),
            left.type_of(),
            right.type_of()
        )),
        Err(ExecutionError::Interrupted) => Verdict::Error(TOO_SLOW.into()),
        Err(error) => Verdict::Error(error.to_string()),
    }
}

fn as_written(operator: &str) -> &str {
    let symbols = [("add", "+"), ("sub", "-"), ("mul", "*"), ("div", "/"), ("rem", "%"), ("[_]", "[…]")];
    symbols.into_iter().find(|(name, _)| *name == operator).map_or(operator, |(_, symbol)| symbol)
}

/// The path that ends in `key`. A key that is not in the filter's text is the event's own value, and this is logged.
fn name_missing(compiled: &Compiled, key: &str) -> String {
    let mut through = compiled.reads.iter().filter(|read| read.steps[1..].iter().any(|step| step == key));
    match (through.next(), through.next()) {
        (Some(only), None) => only.to_string(),
        _ if !key.is_empty() && compiled.text.contains(key) => format!("the field {key}"),
        _ => "a field or an element".into(),
    }
}
