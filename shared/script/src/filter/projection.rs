//! From JSON to CEL's values, for only the parts that a filter reads. The rest costs no memory, however odd it is.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use cel::common::types::{CelBool, CelDouble, CelInt, CelList, CelMap, CelMapKey, CelNull, CelString, CelUInt};
use cel::common::value::Val;
use landfall_providers::json;
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::budget;

/// What is needed of a value.
#[derive(Default)]
pub struct Wanted {
    is_whole: bool,
    keys: BTreeMap<String, Wanted>,
}

impl Wanted {
    /// Adds the value at `steps`: all of it, or only that it is there.
    pub fn add(&mut self, steps: &[String], is_whole: bool) {
        match steps.split_first() {
            Some((key, rest)) => self.keys.entry(key.clone()).or_default().add(rest, is_whole),
            None => self.is_whole |= is_whole,
        }
    }

    /// The wanted parts of a JSON `document`.
    pub fn project(&self, document: &str) -> serde_json::Result<Box<dyn Val>> {
        let mut parser = serde_json::Deserializer::from_str(document);
        self.deserialize(&mut parser).and_then(|value| parser.end().map(|()| value))
    }

    /// A map of the wanted `names`, as far as they have a `value`.
    pub fn strings<'a>(
        &self,
        names: impl Iterator<Item = &'a str>,
        value: impl Fn(&str) -> Option<String>,
    ) -> Box<dyn Val> {
        let names = names.filter(|name| self.is_whole || self.keys.contains_key(*name));
        let entry =
            |name: &str| Some((name.to_owned().into(), Box::new(CelString::from(value(name)?)) as Box<dyn Val>));
        Box::new(CelMap::from(names.filter_map(entry).collect::<HashMap<CelMapKey, _>>()))
    }
}

fn within_budget<E: Error>(extra: usize, value: impl Val + 'static) -> Result<Box<dyn Val>, E> {
    if budget::take(budget::VALUE + extra) { Ok(Box::new(value)) } else { Err(E::custom("it is too large")) }
}

impl<'de> DeserializeSeed<'de> for &Wanted {
    type Value = Box<dyn Val>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &Wanted {
    type Value = Box<dyn Val>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E: Error>(self) -> Result<Self::Value, E> {
        within_budget(0, CelNull)
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<Self::Value, E> {
        within_budget(0, CelBool::from(flag))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Self::Value, E> {
        within_budget(0, CelInt::from(number))
    }

    /// An `int` wherever it fits, since `uint` and `int` cannot be added.
    fn visit_u64<E: Error>(self, number: u64) -> Result<Self::Value, E> {
        i64::try_from(number).map_or_else(|_| within_budget(0, CelUInt::from(number)), |number| self.visit_i64(number))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Self::Value, E> {
        within_budget(0, CelDouble::from(number))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        within_budget(text.len(), CelString::from(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<Self::Value, A::Error> {
        let mut list = Vec::new();
        if self.is_whole {
            while let Some(element) = elements.next_element_seed(self)? {
                list.push(element);
            }
        } else {
            IgnoredAny.visit_seq(elements)?;
        }
        within_budget(0, CelList::from(list))
    }

    /// Of repeated keys the last counts, as it does for the parsers that destinations use.
    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self::Value, A::Error> {
        let mut map = HashMap::new();
        // A key that is no valid Unicode must not hide its neighbours.
        while let Some(quoted) = members.next_key::<&RawValue>()? {
            let key = String::from_utf8_lossy(&json::unquote(quoted.get().as_bytes()).unwrap_or_default()).into_owned();
            match if self.is_whole { Some(self) } else { self.keys.get(&key) } {
                Some(wanted) => {
                    budget::take(budget::ENTRY + key.len());
                    map.insert(CelMapKey::from(key), members.next_value_seed(wanted)?);
                }
                None => _ = members.next_value::<IgnoredAny>()?,
            }
        }
        within_budget(budget::ENTRY, CelMap::from(map))
    }
}
