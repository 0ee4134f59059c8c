//! `[env.<name>]`: how it is laid over the base, and what it must not inherit unasked.

use std::collections::BTreeMap;

use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use crate::error::{Mistake, unknown};
use crate::shape::table;
use crate::{Config, Destination};

/// The base with an environment's tables laid over it.
pub(crate) fn merged<'a>(
    base: &Spanned<DeTable<'a>>,
    overrides: &DeTable<'a>,
) -> Result<Spanned<DeTable<'a>>, Mistake> {
    check_names(base.get_ref(), overrides)?;
    let mut merged = base.clone();
    // Staging must not work on production's table, nor take its requests.
    if let Some(DeValue::Table(stack)) = merged.get_mut().get_mut("stack").map(Spanned::get_mut) {
        stack.remove("adopt");
        stack.remove("domain");
    }
    overlay(merged.get_mut(), overrides, &[]);
    Ok(merged)
}

/// A table that is too little to stand alone was meant to override one of the base's.
fn check_names(base: &DeTable<'_>, overrides: &DeTable<'_>) -> Result<(), Mistake> {
    for (kind, what, required) in [("sources", "source", "provider"), ("destinations", "destination", "type")] {
        let known: Vec<&str> = table(base, kind).into_iter().flatten().map(|(name, _)| &**name.get_ref()).collect();
        for (name, value) in table(overrides, kind).into_iter().flatten() {
            let is_whole = value.get_ref().as_table().is_some_and(|settings| settings.contains_key(required));
            if !is_whole && !known.contains(&&**name.get_ref()) {
                let problem = unknown(what, name.get_ref(), known.iter().copied());
                return Err(Mistake::at(name, format!("{problem} (a new one needs the key `{required}`)")));
            }
        }
    }
    Ok(())
}

/// Values keep their places in the file, so a mistake in an override names its own line.
fn overlay<'a>(base: &mut DeTable<'a>, overrides: &DeTable<'a>, path: &[&str]) {
    let kind = |table: &DeTable<'_>| Some(table.get("type")?.get_ref().as_str()?.to_owned());
    for (key, value) in overrides {
        let path = [path, &[&**key.get_ref()]].concat();
        let old = base.get_mut(key.get_ref().as_ref()).map(Spanned::get_mut);
        let new = match (&path[..], old, value.get_ref()) {
            // A destination or an auth of another type shares no keys with the one that it replaces.
            (["destinations", _] | ["destinations", _, "auth"], Some(DeValue::Table(old)), DeValue::Table(new))
                if kind(new).is_some() && kind(new) != kind(old) =>
            {
                value.clone()
            }
            (["destinations", _, "where"], Some(DeValue::Table(old)), DeValue::Table(new)) => {
                Spanned::new(value.span(), DeValue::Table(merged_where(old, new)))
            }
            (_, Some(DeValue::Table(old)), DeValue::Table(new)) => {
                overlay(old, new, &path);
                continue;
            }
            _ => value.clone(),
        };
        base.insert(key.clone(), new);
    }
}

/// An empty list lifts the base's test of that value, and an empty table all of them.
fn merged_where<'a>(base: &DeTable<'a>, overrides: &DeTable<'a>) -> DeTable<'a> {
    let mut merged: DeTable<'a> = flattened("", base).into_iter().filter(|_| !overrides.is_empty()).collect();
    for (key, value) in flattened("", overrides) {
        let is_empty = value.get_ref().as_array().is_some_and(|values| values.is_empty());
        if merged.remove(key.get_ref().as_ref()).is_none() || !is_empty {
            merged.insert(key, value);
        }
    }
    merged
}

/// Each value under its whole dotted key, so that `"a.b"` overrides `a.b`.
fn flattened<'a>(prefix: &str, table: &DeTable<'a>) -> Vec<(Spanned<DeString<'a>>, Spanned<DeValue<'a>>)> {
    let mut values = Vec::new();
    for (key, value) in table {
        match value.get_ref() {
            DeValue::Table(inner) => values.extend(flattened(&format!("{prefix}{key}."), inner)),
            _ => values.push((Spanned::new(key.span(), format!("{prefix}{key}").into()), value.clone())),
        }
    }
    values
}

/// Fails if the environment would send to a target of the base's, and does not itself say `enabled`.
pub(crate) fn check_targets(
    name: &Spanned<DeString<'_>>,
    overrides: &DeTable<'_>,
    config: &Config,
    base: &Config,
) -> Result<(), Mistake> {
    let theirs = || base.destinations.values().chain(base.disabled.destinations.values());
    for (own_name, own) in &config.destinations {
        let written = table(overrides, "destinations").and_then(|all| all.get(own_name.as_str()));
        if written.and_then(|it| it.get_ref().as_table()).is_some_and(|settings| settings.contains_key("enabled")) {
            continue;
        }
        if let Some((key, other)) = theirs().find_map(|other| Some((shared_target(own, other)?, &other.name))) {
            return Err(Mistake {
                span: written.map_or(name.span(), Spanned::span),
                message: format!(
                    "the environment {name} would send to the same {key} as [destinations.{other}]. Under \
                     [env.{name}.destinations.{own_name}], give it its own {key}, or write enabled = false to leave \
                     it out, or enabled = true to share it"
                ),
            });
        }
    }
    Ok(())
}

/// Two stacks on one table take each other's events, and on one bucket delete each other's bodies. A name leads to one.
pub(crate) fn check_stack(
    name: &Spanned<DeString<'_>>,
    config: &Config,
    others: &BTreeMap<String, Config>,
) -> Result<(), Mistake> {
    let shared = |other: &Config| {
        let adopted = config.stack.adopt.as_ref().zip(other.stack.adopt.as_ref());
        if adopted.is_some_and(|(own, theirs)| own.table == theirs.table || own.bucket == theirs.bucket) {
            return Some("adopt the same table or bucket");
        }
        let domains = config.stack.domain.as_ref().zip(other.stack.domain.as_ref());
        domains.filter(|(own, theirs)| own.name == theirs.name).map(|_| "have the same domain")
    };
    let Some((other, what)) = others.iter().find_map(|(other, its)| Some((other, shared(its)?))) else { return Ok(()) };
    Err(Mistake::at(name, format!("the environments {name} and {other} {what}; give each its own")))
}

/// The key by which both name one target, if they do.
fn shared_target(one: &Destination, other: &Destination) -> Option<&'static str> {
    // A bare name may be the same resource as any ARN that ends in it.
    let is_arn_of = |arn: &String, name: &String| {
        arn.starts_with("arn:") && arn.strip_suffix(name.as_str()).is_some_and(|start| start.ends_with(['/', ':']))
    };
    let is_same = |a: &String, b: &String| a == b || is_arn_of(a, b) || is_arn_of(b, a);
    let theirs = other.sink.places();
    one.sink
        .places()
        .into_iter()
        .find(|(key, a)| theirs.iter().any(|(its, b)| key == its && is_same(a, b)))
        .map(|it| it.0)
}
