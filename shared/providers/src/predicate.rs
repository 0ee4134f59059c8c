//! The one test behind a destination's `events` and `where`, and a provider's `ping`, `test` and `when`.
//!
//! Each has its own syntax, which decides what a `*` means and compiles to the [`Matcher`] that says so.

use std::fmt;

use serde::{Deserialize, Deserializer};

use crate::Field;
use crate::request::View;

/// Holds if each of its terms does. `S` names a value, such as a field of a request.
#[derive(Clone, Debug)]
pub struct Predicate<S = Field> {
    /// The terms. With none it always holds.
    pub terms: Vec<Term<S>>,
}

/// A value that must fit one of several matchers.
#[derive(Clone, Debug)]
pub struct Term<S> {
    /// Where the value is.
    pub subject: S,
    /// What it may be.
    pub any_of: Vec<Matcher>,
}

/// What a value may be.
#[derive(Clone, Debug, PartialEq)]
pub enum Matcher {
    /// This very text, in a string or not.
    Text(String),
    /// Any text that starts so.
    Prefix(String),
    /// Any text but the empty one.
    NonEmpty,
    /// This number, and no string of it.
    Integer(i64),
    /// The same, as a float.
    Float(f64),
    /// This boolean, and no string of it.
    Boolean(bool),
}

/// A value of an event.
#[derive(Debug, PartialEq, Eq)]
pub struct Selected {
    /// A JSON string's content, or any other value as it is written.
    pub text: Vec<u8>,
    /// Whether it is a JSON string, and so neither a number nor a boolean.
    pub is_string: bool,
}

impl Selected {
    /// A value with no type of its own, as in a form or a header.
    pub fn of_text(text: impl Into<Vec<u8>>) -> Self {
        Self { text: text.into(), is_string: false }
    }
}

impl Matcher {
    /// `text` itself, or with a last `*` any text that starts so.
    pub fn glob(text: &str) -> Self {
        text.strip_suffix('*').map_or_else(|| Self::Text(text.into()), |start| Self::Prefix(start.into()))
    }

    /// Whether `found` fits.
    pub fn accepts(&self, found: &Selected) -> bool {
        let bare = str::from_utf8(&found.text).ok().filter(|_| !found.is_string);
        match self {
            Self::Text(text) => found.text == text.as_bytes(),
            Self::Prefix(start) => found.text.starts_with(start.as_bytes()),
            Self::NonEmpty => !found.text.is_empty(),
            // As text, since a float would take two long ids for one.
            Self::Integer(number) => bare.is_some_and(|text| {
                let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
                whole == number.to_string() && fraction.bytes().all(|digit| digit == b'0')
            }),
            Self::Float(number) => bare.and_then(|text| text.parse().ok()) == Some(*number),
            Self::Boolean(flag) => bare == Some(&flag.to_string()),
        }
    }

    /// The value that it is written as.
    pub fn written(&self) -> toml::Value {
        match self {
            Self::Text(text) => text.as_str().into(),
            Self::Prefix(start) => format!("{start}*").into(),
            Self::NonEmpty => "*".into(),
            Self::Integer(number) => (*number).into(),
            Self::Float(number) => (*number).into(),
            Self::Boolean(flag) => (*flag).into(),
        }
    }
}

/// As it is written, without quotes.
impl fmt::Display for Matcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.written() {
            toml::Value::String(text) => f.write_str(&text),
            other => other.fmt(f),
        }
    }
}

impl<S> Term<S> {
    /// Whether `found` fits one of its matchers.
    pub fn accepts(&self, found: &Selected) -> bool {
        self.any_of.iter().any(|matcher| matcher.accepts(found))
    }
}

impl<S> Default for Predicate<S> {
    fn default() -> Self {
        Self { terms: Vec::new() }
    }
}

impl<S> Predicate<S> {
    /// The first term that fails on the values that `read` gives, with its value. A missing value fits nothing.
    pub fn failure(&self, read: impl Fn(&S) -> Option<Selected>) -> Option<(&Term<S>, Option<Selected>)> {
        let mut values = self.terms.iter().map(|term| (term, read(&term.subject)));
        values.find(|(term, found)| !found.as_ref().is_some_and(|found| term.accepts(found)))
    }
}

impl Predicate {
    pub(crate) fn fields(&self) -> impl Iterator<Item = &Field> {
        self.terms.iter().map(|term| &term.subject)
    }

    /// A value that a request lacks counts as empty, so that `""` asks for none.
    pub(crate) fn holds(&self, view: View<'_>) -> bool {
        self.failure(|field| Some(Selected::of_text(field.read_any(view).unwrap_or_default()))).is_none()
    }

    /// A condition compares everything as text, and its lone `*` asks for some value.
    fn from_condition(table: toml::Table) -> Result<Self, String> {
        const FORM: &str =
            "write a condition like { type = \"ping\", \"data.live\" = false }, with a dotted path in quotes";
        let term = |(field, wanted): (String, toml::Value)| {
            let matcher = match wanted {
                toml::Value::String(text) if text.trim() == "*" => Matcher::NonEmpty,
                toml::Value::String(text) => Matcher::glob(text.trim()),
                toml::Value::Integer(_) | toml::Value::Boolean(_) => Matcher::Text(wanted.to_string()),
                _ => return Err(FORM.to_owned()),
            };
            Ok(Term { subject: field.parse()?, any_of: vec![matcher] })
        };
        // An empty one would take every event for a ping.
        if table.is_empty() {
            return Err(FORM.into());
        }
        Ok(Self { terms: table.into_iter().map(term).collect::<Result<_, _>>()? })
    }
}

impl<'de> Deserialize<'de> for Predicate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_condition(toml::Table::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
