//! What an `order` says.

use std::fmt;

use serde::Deserialize;

use crate::Locator;

const MOST_TIES: usize = 100;
/// Stands for the types that no other entry takes.
const REST: &str = "*";

/// How a source's events are ordered.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Order {
    /// The value that names the entity.
    pub entity: Locator,
    /// The values to compare, most significant first.
    pub by: Vec<Locator>,
    /// What decides where those are equal.
    #[serde(default)]
    pub ties: Ties,
}

/// Types, each exact or with one `*`, in the order that they take at an equal position.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Ties(Vec<String>);

impl TryFrom<toml::Value> for Ties {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let written: Vec<String> =
            value.try_into().map_err(|_| "ties must be a list of types such as [\"*.created\", \"invoice.paid\"]")?;
        let ties: Vec<_> = written.iter().map(|entry| entry.trim().to_owned()).collect();
        if ties.len() > MOST_TIES {
            return Err(format!("ties may list up to {MOST_TIES} types"));
        }
        for (index, entry) in ties.iter().enumerate() {
            if entry.is_empty() || entry.contains([',', '|']) || entry.matches('*').count() > 1 {
                return Err(format!("{entry:?} in ties must be one type, exact or with one *"));
            }
            if ties[..index].contains(entry) {
                return Err(format!("{entry:?} is in ties twice, and a type has only one place"));
            }
        }
        Ok(Self(ties))
    }
}

impl Ties {
    /// The place of a type: its own entry's, else the first pattern's that fits, else that of the rest. None with no ties.
    pub(crate) fn rank(&self, event_type: &str) -> Option<usize> {
        let fits = |entry: &str| {
            let ends = entry.split_once('*').filter(|_| entry != REST);
            ends.is_some_and(|(start, end)| event_type.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)))
        };
        let find = |test: &dyn Fn(&str) -> bool| self.0.iter().position(|entry| test(entry));
        let rank = find(&|entry| entry == event_type).or_else(|| find(&fits)).or_else(|| find(&|entry| entry == REST));
        (!self.0.is_empty()).then(|| rank.unwrap_or(self.0.len()))
    }
}

/// As it is written in `landfall.toml`.
impl fmt::Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let by: Vec<_> = self.by.iter().map(ToString::to_string).collect();
        write!(f, "{{ entity = {:?}, by = {by:?}", self.entity.to_string())?;
        if !self.ties.0.is_empty() {
            write!(f, ", ties = {:?}", self.ties.0)?;
        }
        f.write_str(" }")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ties(entries: &[&str]) -> Result<Ties, String> {
        toml::Value::from(entries.to_vec()).try_into::<Ties>().map_err(|error| error.to_string())
    }

    #[test]
    fn an_exact_entry_counts_before_the_first_pattern_and_that_before_the_rest() {
        let listed = ties(&["*.created", " a.* ", "*", "a.b.created", "ab*ba", "*.deleted"]).unwrap();
        let types = ["a.created", "a.deleted", "b.paid", "aba", "a.b.created", "abba", "b.deleted"];
        assert_eq!(types.map(|name| listed.rank(name).unwrap()), [0, 1, 2, 2, 3, 4, 5]);
        assert_eq!(ties(&["a", "b"]).unwrap().rank("c"), Some(2));
        assert_eq!(ties(&[]).unwrap().rank("c"), None);
    }

    #[test]
    fn an_entry_that_is_no_type_is_refused() {
        for entries in [&["*.a.*"][..], &[""], &["a, b"], &["a", "a "]] {
            assert!(ties(entries).unwrap_err().contains("ties"), "{entries:?}");
        }
    }
}
