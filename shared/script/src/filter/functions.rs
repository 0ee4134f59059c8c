//! The functions that a filter can call. CEL's extensions are left out, since one call of some takes any amount of memory.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use cel::common::ast::{CallExpr, Expr};
use cel::common::types::{CelBool, CelOptional, CelString, DYN_TYPE, Kind, STRING_TYPE};
use cel::common::value::CowVal;
use cel::{DeclarationError, Env, ExecutionError, IdedExpr, add_member_overload};
use regex::Regex;

use super::budget;

/// Gives its argument, once that has been counted. No filter can spell this name.
pub const COUNTED: &str = "@counted";
/// Gives its argument if that has fields or elements, and otherwise an empty optional.
pub const CONTAINER: &str = "@container";
/// `matches`, for a pattern that is written in the filter.
pub const MATCHES: &str = "@matches";

pub static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| Arc::new(environment().expect("the names are distinct")));

fn environment() -> Result<Env, DeclarationError> {
    let mut env = Env::stdlib();
    add_member_overload!(&mut env, fn lower_ascii: (CelString) -> CelString)?;
    add_member_overload!(&mut env, fn upper_ascii: (CelString) -> CelString)?;
    add_member_overload!(&mut env, fn trim: (CelString) -> CelString)?;
    env.add_overload(COUNTED, COUNTED, vec![DYN_TYPE], counted)?;
    env.add_overload(CONTAINER, CONTAINER, vec![DYN_TYPE], container)?;
    env.add_overload(MATCHES, MATCHES, vec![STRING_TYPE, STRING_TYPE], matches)?;
    Ok(env)
}

/// Makes `node` a call of `function` with what it was.
pub fn pass_through(node: &mut IdedExpr, function: &str) {
    let args = vec![std::mem::take(node)];
    node.expr = Expr::Call(CallExpr { func_name: function.into(), target: None, args });
}

fn lower_ascii(text: &CelString<'_>) -> CelString<'static> {
    text.to_ascii_lowercase().into()
}

fn upper_ascii(text: &CelString<'_>) -> CelString<'static> {
    text.to_ascii_uppercase().into()
}

fn trim(text: &CelString<'_>) -> CelString<'static> {
    text.inner().trim().to_owned().into()
}

fn counted<'b, 'v>(mut arguments: Vec<CowVal<'b, 'v>>) -> Result<CowVal<'b, 'v>, ExecutionError> {
    arguments.pop().filter(|value| budget::take(budget::size_of(&**value))).ok_or(ExecutionError::Interrupted)
}

fn container<'b, 'v>(mut arguments: Vec<CowVal<'b, 'v>>) -> Result<CowVal<'b, 'v>, ExecutionError> {
    let has_members = |value: &CowVal<'b, 'v>| {
        let inner = value.downcast_ref::<CelOptional>().and_then(CelOptional::inner).unwrap_or(&**value);
        matches!(inner.get_type().kind(), Kind::Map | Kind::List)
    };
    Ok(arguments.pop().filter(has_members).unwrap_or_else(|| CowVal::owned(CelOptional::none())))
}

fn matches<'b, 'v>(arguments: Vec<CowVal<'b, 'v>>) -> Result<CowVal<'b, 'v>, ExecutionError> {
    let [text, written] = [0, 1].map(|at| arguments[at].downcast_ref::<CelString>().map_or("", CelString::inner));
    let pattern = pattern(written).map_err(|problem| ExecutionError::function_error("matches", problem))?;
    Ok(CowVal::owned(CelBool::from(pattern.is_match(text))))
}

/// A pattern that is written in a filter, compiled once for the process.
pub fn pattern(text: &str) -> Result<Arc<Regex>, String> {
    static COMPILED: Mutex<BTreeMap<String, Arc<Regex>>> = Mutex::new(BTreeMap::new());
    let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
    if !compiled.contains_key(text) {
        let pattern = Regex::new(text).map_err(|error| {
            format!("{text:?} is no regular expression: {}", error.to_string().lines().last().unwrap_or_default())
        })?;
        compiled.insert(text.into(), pattern.into());
    }
    Ok(compiled[text].clone())
}
