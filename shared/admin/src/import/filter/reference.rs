//! `$ref`, which compares a value with another of the same body.

use serde_json::Value;

use super::cel::{self, Cel, all, any, holds, not};
use super::operators::{is_number, sign};
use super::place::{Outcome, Place, Shape, Subject};

#[derive(PartialEq)]
enum Step<'a> {
    Key(&'a str),
    Position(u32),
    /// `[$index]`: the position of the element that is being matched.
    Current,
}

/// Whether `x` stands to the value at `path` as `operator` says. With no operator, that value is the filter.
pub fn compare(x: &Subject, operator: Option<&str>, path: &Value, place: &Place) -> Outcome {
    if operator == Some("$neq") {
        return Ok(not(compare(x, Some("$eq"), path, &place.negated())?));
    }
    let steps = path.as_str().and_then(steps).ok_or("a $ref is no plain path, such as order.items[0].id")?;
    let (start, is_reached, rest) = start(&steps, place)?;
    let other = Subject { text: "other".into(), shape: Shape::Any };
    let types_differ = holds!("type({x}) != type(other)");
    // Where Hookdeck would convert one of the two, the event is not sent.
    let (sure, unsure) = match operator.map(|operator| (operator, sign(operator))) {
        None | Some(("$eq", _)) => {
            let numbers = all([is_number(x), is_number(&other)]);
            let mixed = all([types_differ, holds!("{x} != null"), holds!("other != null"), not(numbers)]);
            let is_filter = all([Cel::Always(operator.is_none()), x.is(Shape::Map), other.is(Shape::Map)]);
            (holds!("{x} == other"), any([mixed, is_filter]))
        }
        Some((_, Some(sign))) => {
            let pair = |x, other| all([x, other]);
            let alike = any([pair(is_number(x), is_number(&other)), pair(x.is(Shape::Text), other.is(Shape::Text))]);
            let mixed = any([pair(is_number(x), other.is(Shape::Text)), pair(x.is(Shape::Text), is_number(&other))]);
            (all([alike, holds!("{x} {sign} other")]), mixed)
        }
        Some((operator, None)) => return Err(format!("{operator} has a $ref as its operand")),
    };
    let compared =
        Cel::Exists(format!("[{}]", value_or_null(start, rest)), other.text, any([sure, place.doubt(unsure)]).into());
    let compared = any([place.doubt(not(is_reached.clone())), all([is_reached, compared])]);
    Ok(all([not(x.is(Shape::List)), compared]))
}

fn steps(path: &str) -> Option<Vec<Step<'_>>> {
    let mut steps = Vec::new();
    for (at, part) in path.split('.').enumerate() {
        let mut pieces = part.split('[');
        match pieces.next()? {
            "" if at == 0 && !part.is_empty() => {}
            key if cel::is_name(key) => steps.push(Step::Key(key)),
            _ => return None,
        }
        for piece in pieces {
            steps.push(match piece.strip_suffix(']')? {
                "$index" => Step::Current,
                position => Step::Position(position.parse().ok()?),
            });
        }
    }
    Some(steps)
}

/// The element that the last `$index` means, whether the body has its lists where the path does, and the steps left.
fn start<'a>(mut steps: &'a [Step<'a>], place: &Place) -> Result<(String, Cel, &'a [Step<'a>]), String> {
    let (mut start, mut conditions) = (place.root.to_owned(), Vec::new());
    for level in &place.levels {
        if !steps.contains(&Step::Current) {
            break;
        }
        match (&level.key, steps) {
            (None, _) => {}
            (Some(key), [Step::Key(first), rest @ ..]) if key == first => steps = rest,
            _ => break,
        }
        let is_list = level.whole.is(Shape::List);
        conditions.push(if steps.first() == Some(&Step::Current) { is_list } else { not(is_list) });
        steps = steps.strip_prefix(&[Step::Current]).unwrap_or(steps);
        start.clone_from(&level.element);
    }
    match steps.contains(&Step::Current) {
        true => Err("a $ref has $index in another list than the one that is being matched".into()),
        false => Ok((start, all(conditions), steps)),
    }
}

fn value_or_null(mut value: String, steps: &[Step<'_>]) -> String {
    let mut is_there = Vec::new();
    for step in steps {
        match step {
            Step::Key(key) => {
                is_there.extend([holds!("type({value}) == map"), cel::has(&value, key)]);
                value = cel::field(&value, key);
            }
            Step::Position(position) => {
                is_there.extend([holds!("type({value}) == list"), holds!("size({value}) > {position}")]);
                value = format!("{value}[{position}]");
            }
            Step::Current => {}
        }
    }
    format!("{} ? {value} : null", all(is_there).on_one_line())
}
