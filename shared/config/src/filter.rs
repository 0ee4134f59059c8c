//! A destination's `events` and `where`. Each is a syntax of its own, which compiles to a [`Predicate`].

use std::fmt;
use std::str::FromStr;

use landfall_providers::{Matcher, Predicate, Selected, Selector, Stored, Term};
use serde::{Deserialize, Serialize};

/// An event type, in which a last `*` stands for any rest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern(Matcher, String);

/// The subject of `events`.
#[derive(Clone, Copy, Debug)]
pub struct EventType;

impl Pattern {
    /// Whether `event_type` fits.
    pub fn matches(&self, event_type: &str) -> bool {
        self.0.accepts(&Selected::of_text(event_type))
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // A stray space would match nothing, and the events would be ignored in silence.
        let text = text.trim();
        // As a regular expression ".*" is everything, and here it would be nothing.
        if ["", ".*"].contains(&text) || text.strip_suffix('*').unwrap_or(text).contains('*') {
            return Err(format!(
                "{text:?} is no event pattern: write an exact type, \"*\", or a start and a last *, as in \"invoice.*\""
            ));
        }
        Ok(Self(Matcher::glob(text), text.into()))
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.1
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

pub(crate) fn compile_events(patterns: Vec<Pattern>) -> Predicate<EventType> {
    let any_of = patterns.into_iter().map(|pattern| pattern.0).collect();
    Predicate { terms: vec![Term { subject: EventType, any_of }] }
}

/// Dotted keys may be quoted or not.
pub(crate) fn compile_where(table: toml::Table) -> Result<Predicate<Selector>, String> {
    Ok(Predicate { terms: terms("", table)? })
}

fn terms(prefix: &str, table: toml::Table) -> Result<Vec<Term<Selector>>, String> {
    let mut all = Vec::new();
    for (key, value) in table {
        let key = format!("{prefix}{key}");
        let values = match value {
            toml::Value::Table(inner) => {
                all.extend(terms(&format!("{key}."), inner)?);
                continue;
            }
            toml::Value::Array(values) => values,
            value => vec![value],
        };
        let subject: Selector = key.parse()?;
        let any_of: Option<Vec<_>> = values.into_iter().map(|value| matcher(&subject, value)).collect();
        let Some(any_of) = any_of.filter(|any_of| !any_of.is_empty()) else {
            return Err(format!("where.{subject} must be a string, a number, a boolean or a list of those"));
        };
        all.push(Term { subject, any_of });
    }
    Ok(all)
}

fn matcher(subject: &Selector, value: toml::Value) -> Option<Matcher> {
    match value {
        toml::Value::String(text) if subject.is_plain() => Some(Matcher::Text(text)),
        // After `json:` or the like, a `*` means what it does in a source's `ping` and `when`.
        toml::Value::String(text) => Some(Matcher::glob(&text)),
        toml::Value::Integer(number) => Some(Matcher::Integer(number)),
        toml::Value::Float(number) => number.is_finite().then_some(Matcher::Float(number)),
        toml::Value::Boolean(flag) => Some(Matcher::Boolean(flag)),
        _ => None,
    }
}

/// The text of a pattern without its `*`, and whether it has one.
pub(crate) fn parts(pattern: &Matcher) -> (String, bool) {
    if let Matcher::Prefix(start) = pattern { (start.clone(), true) } else { (pattern.to_string(), false) }
}

/// Says how `event` fails a term of `where`. The event's own value is left out, since this is logged.
pub fn mismatch(term: &Term<Selector>, event: Stored<'_>) -> Option<String> {
    let selector = &term.subject;
    let Some(found) = selector.select(event) else { return Some(format!("{selector} is missing")) };
    if term.accepts(&found) {
        return None;
    }
    let is_recased =
        |it: &&Matcher| matches!(it, Matcher::Text(text) if text.as_bytes().eq_ignore_ascii_case(&found.text));
    Some(if let Some(matcher) = term.any_of.iter().find(is_recased) {
        format!("{selector} differs from {:?} in case", matcher.to_string())
    } else if term.accepts(&Selected { is_string: false, ..found }) {
        format!("{selector} is a string, so write its value in quotes")
    } else {
        format!("{selector} is not in [{}]", values(term))
    })
}

/// Whether no event passes both.
pub(crate) fn contradict(one: &Term<Selector>, other: &Term<Selector>) -> bool {
    let takes_one_of = |one: &Term<_>, other: &Term<_>| {
        other.any_of.iter().any(|matcher| one.accepts(&Selected::of_text(matcher.to_string())))
    };
    one.subject.is_same(&other.subject) && !takes_one_of(one, other) && !takes_one_of(other, one)
}

/// A term of `where`, in words.
pub(crate) fn describe(term: &Term<Selector>) -> String {
    match term.any_of.len() {
        1 => format!("{} = {}", term.subject, values(term)),
        _ => format!("{} in [{}]", term.subject, values(term)),
    }
}

fn values(term: &Term<Selector>) -> String {
    term.any_of.iter().map(|matcher| matcher.written().to_string()).collect::<Vec<_>>().join(", ")
}
