//! Hookdeck's filters as CEL.
//!
//! A filter does not say which fields are lists, and matches a list if it matches an element. So the CEL asks each
//! field for its type. It leaves out `has()` wherever a missing field is no match for Hookdeck and Landfall alike.

mod cel;
mod operators;
mod place;
mod reference;

use std::collections::BTreeSet;

use serde_json::{Map, Value};

pub use cel::{Cel, all};
use cel::{any, holds, not};
use place::{Level, Outcome, Place, Shape, Subject};

/// Each level is a loop in the CEL, and has a letter for its element.
const MAX_DEPTH: usize = 16;

type Fields = Map<String, Value>;

/// A filter on the body. `is_object` says that the source's provider sends nothing else.
pub fn on_body(filter: &Value, is_object: bool) -> Outcome {
    if filter.as_str().is_some_and(|text| serde_json::from_str::<Fields>(text).is_ok()) {
        return Err("it is JSON that is written as text".into());
    }
    if !is_object {
        return translate("body", Shape::Any, filter);
    }
    let guard = (!only_reads_fields(filter)).then(|| holds!("type(body) == map"));
    Ok(all(guard.into_iter().chain([translate("body", Shape::Map, filter)?])))
}

/// Whether a match takes reading some field, which what is no object does not have.
fn only_reads_fields(filter: &Value) -> bool {
    let reads = |(key, inner): (&String, &Value)| match (&**key, inner) {
        ("$or" | "$and", Value::Array(branches)) => !branches.is_empty() && branches.iter().all(only_reads_fields),
        _ => !key.starts_with('$') && inner["$exist"].is_null(),
    };
    filter.as_object().is_some_and(|fields| !fields.is_empty() && fields.iter().all(reads))
}

/// A filter on the headers, and the names that it reads.
pub fn on_headers(filter: &Value) -> Result<(Cel, BTreeSet<String>), String> {
    fn collect(filter: &Value, names: &mut BTreeSet<String>) -> Result<(), String> {
        for (key, inner) in filter.as_object().ok_or("it does not name the headers that it tests")? {
            match (&**key, inner) {
                ("$or" | "$and", Value::Array(branches)) => branches.iter().try_for_each(|it| collect(it, names))?,
                ("$not", _) => collect(inner, names)?,
                _ => _ = names.insert(key.to_lowercase()),
            }
        }
        Ok(())
    }
    let mut names = BTreeSet::new();
    collect(filter, &mut names)?;
    Ok((translate("headers", Shape::Map, filter)?, names))
}

fn translate(root: &'static str, shape: Shape, filter: &Value) -> Outcome {
    check(filter, root, 0)?;
    let place = Place { root, is_negated: false, key: None, levels: Vec::new() };
    whole(&Subject { text: root.into(), shape }, filter, &place)
}

fn check(filter: &Value, root: &str, depth: usize) -> Result<(), String> {
    match filter {
        _ if depth > MAX_DEPTH => Err(format!("it is nested more than {MAX_DEPTH} deep")),
        Value::Array(items) => items.iter().try_for_each(|item| check(item, root, depth + 1)),
        Value::Object(fields) => fields.iter().try_for_each(|(key, inner)| {
            let is_known = match &**key {
                "$or" | "$and" => inner.is_array(),
                "$not" => ![Value::Null, false.into(), 0.into(), "".into()].contains(inner),
                "$ref" => root == "body",
                _ => !key.starts_with('$') || operators::NAMES.contains(&&**key),
            };
            if is_known { check(inner, root, depth + 1) } else { Err(format!("what {key} does there is not known")) }
        }),
        _ => Ok(()),
    }
}

/// Whether some element of `x` passes `test`. What is no list counts as its own only element, unless it must be a list.
fn some_element(x: &Subject, place: &Place, test: impl FnOnce(&Subject, &Place) -> Outcome) -> Outcome {
    let list = match x.shape {
        Shape::Any => format!("(type({x}) == list ? {x} : [{x}])"),
        Shape::List => x.to_string(),
        _ => return test(x, place),
    };
    let name = char::from(b'a' + place.levels.len() as u8).to_string();
    let mut inside = place.clone();
    inside.levels.push(Level { key: place.key.clone(), whole: x.clone(), element: name.clone() });
    // CEL has no recursion, which a list directly inside a list would take.
    let nested = place.doubt(holds!("type({name}) == list"));
    let passes = test(&Subject { text: name.clone(), shape: Shape::NotList }, &inside)?;
    Ok(Cel::Exists(list, name, any([nested, passes]).into()))
}

fn is_operator(key: &str) -> bool {
    operators::NAMES.contains(&key)
}

fn has_operator(fields: &Fields) -> bool {
    fields.keys().any(|key| is_operator(key))
}

fn without(fields: &Fields, key: &str) -> Fields {
    fields.iter().filter(|it| it.0 != key).map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// The root's filter, or a branch of `$or`, `$and` or `$not`. Only here does `$not` apply to what is no object.
fn whole(x: &Subject, filter: &Value, place: &Place) -> Outcome {
    let fields = match filter {
        Value::Null => return Ok(Cel::Always(false)),
        Value::Object(fields) => fields,
        _ => return value(x, filter, place),
    };
    if fields.contains_key("$ref") || fields.iter().any(|(key, it)| is_operator(key) && it.get("$ref").is_some()) {
        return Err("a $ref is not directly under a field".into());
    }
    let excluded = fields.get("$not").map(|inner| whole(x, inner, &place.negated())).transpose()?;
    let rest = without(fields, "$not");
    let included = if rest.is_empty() && excluded.is_some() {
        Cel::Always(true)
    } else if has_operator(&rest) {
        all([not(x.is(Shape::Map)), value(x, filter, place)?])
    } else if x.shape == Shape::Map {
        object(x, &rest, place)?
    } else if rest.contains_key("$or") {
        let beside = without(&rest, "$or");
        let beside = match beside.is_empty() {
            true => Cel::Always(true),
            false => any([not(x.is(Shape::Map)), object(&x.known_as(Shape::Map), &beside, place)?]),
        };
        all([value(x, filter, place)?, beside])
    } else {
        // Each element of a list faces `$not` again, which tells nothing new if that only tests fields.
        let is_plain = |inner: &Fields| !has_operator(inner) && !inner.contains_key("$not");
        let is_settled = x.shape != Shape::Any || filter["$not"].as_object().is_some_and(is_plain);
        value(x, &if is_settled { rest.into() } else { filter.clone() }, place)?
    };
    Ok(all(excluded.map(not).into_iter().chain([included])))
}

/// The filter of a field, or of an element.
fn value(x: &Subject, filter: &Value, place: &Place) -> Outcome {
    match filter {
        Value::Array(wanted) if wanted.is_empty() => Err("it has an empty list".into()),
        Value::Array(_) if x.shape != Shape::Any => Ok(Cel::Always(false)),
        Value::Array(wanted) => {
            let list = x.known_as(Shape::List);
            let found = wanted.iter().map(|wanted| some_element(&list, place, |x, place| value(x, wanted, place)));
            Ok(all([Ok(x.is(Shape::List))].into_iter().chain(found).collect::<Result<Vec<_>, _>>()?))
        }
        Value::Object(fields) if has_operator(fields) => {
            let tests =
                fields.iter().filter(|(key, _)| is_operator(key)).map(|(key, operand)| match operand.get("$ref") {
                    Some(path) => reference::compare(x, Some(key), path, place),
                    None => operators::apply(x, key, operand),
                });
            let tests = all(tests.collect::<Result<Vec<_>, _>>()?);
            if !fields.contains_key("$or") && !fields.contains_key("$ref") {
                return Ok(tests);
            }
            // A list faces the operators, and anything else only what stands beside them.
            let (is_list, other) = (x.is(Shape::List), if x.shape == Shape::Any { Shape::NotList } else { x.shape });
            Ok(any([all([is_list.clone(), tests]), all([not(is_list), single(&x.known_as(other), fields, place)?])]))
        }
        Value::Object(fields) => some_element(x, place, |x, place| single(x, fields, place)),
        _ if x.shape == Shape::Any
            && !place.is_negated
            && filter.is_string()
            && operators::equal_values(filter).len() == 1 =>
        {
            let is_among = all([x.is(Shape::List), holds!("{} in {x}", cel::literal(filter))]);
            Ok(any([operators::equals(x, &[filter]), is_among]))
        }
        _ => some_element(x, place, |x, _| Ok(operators::equals(x, &[filter]))),
    }
}

/// The filter of a field that is no list. `$or` and `$ref` each hide the keys beside them.
fn single(x: &Subject, fields: &Fields, place: &Place) -> Outcome {
    match (fields.get("$or"), fields.get("$ref"), fields.get("$not")) {
        (Some(branches), ..) => either(x, branches, place),
        (_, Some(path), _) => reference::compare(x, None, path, place),
        (.., Some(_)) => Ok(all([x.is(Shape::Map), whole(&x.known_as(Shape::Map), &fields.clone().into(), place)?])),
        _ => object(x, fields, place),
    }
}

fn either(x: &Subject, branches: &Value, place: &Place) -> Outcome {
    let branches = branches.as_array().into_iter().flatten().filter(|branch| !branch.is_null());
    let (deep, plain): (Vec<_>, Vec<_>) = branches.partition(|branch| branch.is_object() || branch.is_array());
    let deep = deep.into_iter().map(|branch| whole(x, branch, place));
    Ok(any([Ok(operators::equals(x, &plain))].into_iter().chain(deep).collect::<Result<Vec<_>, _>>()?))
}

/// Whether `x` is an object that passes each of `fields`.
fn object(x: &Subject, fields: &Fields, place: &Place) -> Outcome {
    let is_implied = !place.is_negated && only_reads_fields(&fields.clone().into());
    let (map, mut parts) = (x.known_as(Shape::Map), Vec::from_iter((!is_implied).then(|| x.is(Shape::Map))));
    for (key, filter) in fields {
        match (&**key, filter) {
            ("$or", _) => parts.push(either(&map, filter, place)?),
            ("$and", Value::Array(branches)) => {
                parts.extend(branches.iter().map(|it| whole(&map, it, place)).collect::<Result<Vec<_>, _>>()?);
            }
            _ => parts.push(field(x, key, filter, place)?),
        }
    }
    Ok(all(parts))
}

fn field(outer: &Subject, key: &str, filter: &Value, place: &Place) -> Outcome {
    let (key, shape) =
        if place.root == "headers" { (key.to_lowercase(), Shape::Text) } else { (key.into(), Shape::Any) };
    let is_there = cel::has(&outer.text, &key);
    if filter["$exist"] == false {
        let is_alone = filter.as_object().is_some_and(|fields| fields.len() == 1);
        return if is_alone { Ok(not(is_there)) } else { Err("\"$exist\": false has other keys beside it".into()) };
    }
    let x = Subject { text: cel::field(&outer.text, &key), shape };
    let passes = value(&x, filter, &Place { key: Some(key), ..place.clone() })?;
    let needs_guard = place.is_negated || passes == Cel::Always(true);
    Ok(if needs_guard { all([is_there, passes]) } else { passes })
}
