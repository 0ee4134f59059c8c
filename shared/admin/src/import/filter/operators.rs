//! Hookdeck's operators with an operand that is written out. They convert types as JavaScript does.

use serde_json::Value;

use super::cel::{self, Cel, all, any, holds, not};
use super::place::{Outcome, Shape, Subject};

pub const NAMES: [&str; 11] =
    ["$eq", "$neq", "$gt", "$gte", "$lt", "$lte", "$in", "$nin", "$startsWith", "$endsWith", "$exist"];
const DECIMAL: &str = "^-?[0-9]+([.][0-9]*)?$";

/// CEL's sign for an operator that orders.
pub fn sign(operator: &str) -> Option<&'static str> {
    [("$gt", ">"), ("$gte", ">="), ("$lt", "<"), ("$lte", "<=")].iter().find(|it| it.0 == operator).map(|it| it.1)
}

/// Whether `x`, which is there, passes.
pub fn apply(x: &Subject, operator: &str, operand: &Value) -> Outcome {
    let of_text = |test| all([x.is(Shape::Text), test]);
    let call = |function, text: &str| holds!("{x}.{function}({})", cel::text(text));
    let odd = || format!("{operator} has an operand of a kind that it does not take");
    Ok(match (operator, operand) {
        ("$exist", Value::Bool(is_wanted)) => Cel::Always(*is_wanted),
        ("$eq", _) => equals_as_json(x, operand)?,
        ("$neq", _) => not(equals_as_json(x, operand)?),
        ("$in" | "$nin", Value::Array(items)) if items.iter().all(|it| it.is_string() || it.is_number()) => {
            let is_in = holds!("{x} in {}", cel::literal(operand));
            let is_plain =
                if x.shape == Shape::Text { Cel::Always(true) } else { not(holds!("type({x}) in [list, map]")) };
            if operator == "$in" { is_in } else { all([is_plain, not(is_in)]) }
        }
        ("$in" | "$nin", Value::String(_) | Value::Number(_)) => {
            let contains = call("contains", &operand.as_str().map_or_else(|| cel::literal(operand), String::from));
            of_text(if operator == "$in" { contains } else { not(contains) })
        }
        ("$startsWith" | "$endsWith", _) => {
            let texts = operand.as_array().map_or(std::slice::from_ref(operand), Vec::as_slice);
            let calls: Option<Vec<_>> = texts.iter().map(|text| Some(call(&operator[1..], text.as_str()?))).collect();
            of_text(any(calls.ok_or_else(odd)?))
        }
        (_, Value::String(text)) => {
            let sign = sign(operator).ok_or_else(odd)?;
            let as_number = to_number(text).map(|it| all([is_number(x), holds!("{x} {sign} {}", cel::number(it))]));
            any([of_text(holds!("{x} {sign} {}", cel::text(text)))].into_iter().chain(as_number))
        }
        _ => {
            let (sign, number) = sign(operator).zip(operand.as_f64()).ok_or_else(odd)?;
            let takes_zero = if number == 0.0 { sign.ends_with('=') } else { sign.starts_with('<') == (number > 0.0) };
            let compared = holds!("double({x}) {sign} {}", cel::number(number));
            any([all([any([is_number(x), is_decimal(x)]), compared])]
                .into_iter()
                .chain(takes_zero.then(|| holds!("{x} == \"\""))))
        }
    })
}

/// Every value that JavaScript's `==` takes for `wanted`, but for the ways to write a number as text.
pub fn equal_values(wanted: &Value) -> Vec<Value> {
    let number = match wanted {
        Value::Bool(flag) => Some(f64::from(*flag)),
        Value::String(text) => to_number(text),
        _ => wanted.as_f64(),
    };
    let mut values = vec![wanted.clone()];
    let Some(number) = number else { return values };
    values.extend((!wanted.is_number()).then(|| number.into()));
    values.extend((!wanted.is_boolean() && [0.0, 1.0].contains(&number)).then(|| (number == 1.0).into()));
    values.extend(wanted.is_boolean().then(|| cel::number(number).into()));
    values.extend((!wanted.is_string() && number == 0.0).then(|| "".into()));
    values
}

/// Whether `x` equals one of `wanted`, none of which is a list or an object.
pub fn equals(x: &Subject, wanted: &[&Value]) -> Cel {
    let values = wanted.iter().flat_map(|it| equal_values(it)).filter(|it| x.shape != Shape::Text || it.is_string());
    let as_text = wanted.iter().filter_map(|it| it.as_f64()).map(|it| holds!("double({x}) == {}", cel::number(it)));
    any([is_one_of(x, values.collect()), all([is_decimal(x), any(as_text)])])
}

fn is_one_of(x: &Subject, values: Vec<Value>) -> Cel {
    match &values[..] {
        [] => Cel::Always(false),
        [only] => holds!("{x} == {}", cel::literal(only)),
        _ => holds!("{x} in {}", cel::literal(&values.into())),
    }
}

/// `$eq` compares lists and objects by their JSON.
fn equals_as_json(x: &Subject, operand: &Value) -> Outcome {
    match operand {
        Value::String(text) if text.starts_with(['[', '{']) && serde_json::from_str::<Value>(text).is_ok() => {
            Err("it compares a value with JSON that is written as text".into())
        }
        _ if depends_on_order(operand) => Err("it compares whole objects, in which the order of keys counts".into()),
        Value::Array(_) | Value::Object(_) => Ok(is_one_of(x, vec![operand.clone(), operand.to_string().into()])),
        _ => Ok(equals(x, &[operand])),
    }
}

fn depends_on_order(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(depends_on_order),
        Value::Object(fields) => fields.len() > 1 || fields.values().any(depends_on_order),
        _ => false,
    }
}

pub fn is_number(x: &Subject) -> Cel {
    if x.shape == Shape::Text { Cel::Always(false) } else { holds!("type({x}) in [int, uint, double]") }
}

fn is_decimal(x: &Subject) -> Cel {
    all([x.is(Shape::Text), holds!("{x}.matches(\"{DECIMAL}\")")])
}

/// JavaScript's `Number(text)`, if that is finite.
fn to_number(text: &str) -> Option<f64> {
    let text = text.trim().to_ascii_lowercase();
    let in_base = |(prefix, base)| Some(u128::from_str_radix(text.strip_prefix(prefix)?, base).ok()? as f64);
    let other = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find_map(in_base);
    if text.is_empty() { Some(0.0) } else { other.or(text.parse().ok()).filter(|number| number.is_finite()) }
}
