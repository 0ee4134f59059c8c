//! Items in DynamoDB's JSON, where each value has its type.

use std::collections::HashMap;
use std::fmt;

use anyhow::{Context, Result};
use aws_sdk_dynamodb::primitives::Blob;
use aws_sdk_dynamodb::types::AttributeValue;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::de::{Deserializer, Error, MapAccess, Visitor};
use serde::ser::{self, SerializeMap};
use serde::{Deserialize, Serialize, Serializer};

use super::port::Item;

/// An item, or a value, to be written.
pub struct Typed<'a, T>(pub &'a T);

impl Serialize for Typed<'_, Item> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, Typed(value))))
    }
}

impl Serialize for Typed<'_, AttributeValue> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (mut map, text) = (serializer.serialize_map(Some(1))?, |blob: &Blob| BASE64_STANDARD.encode(blob));
        match self.0 {
            AttributeValue::S(text) => map.serialize_entry("S", text),
            AttributeValue::N(number) => map.serialize_entry("N", number),
            AttributeValue::B(blob) => map.serialize_entry("B", &text(blob)),
            AttributeValue::Bool(value) => map.serialize_entry("BOOL", value),
            AttributeValue::Null(value) => map.serialize_entry("NULL", value),
            AttributeValue::Ss(texts) => map.serialize_entry("SS", texts),
            AttributeValue::Ns(numbers) => map.serialize_entry("NS", numbers),
            AttributeValue::Bs(blobs) => map.serialize_entry("BS", &Vec::from_iter(blobs.iter().map(text))),
            AttributeValue::L(values) => map.serialize_entry("L", &Vec::from_iter(values.iter().map(Typed))),
            AttributeValue::M(item) => map.serialize_entry("M", &Typed(item)),
            _ => Err(ser::Error::custom("an attribute is of an unknown type")),
        }?;
        map.end()
    }
}

/// A value that has been read, with its bytes still in base64.
#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Value {
    S(String),
    N(String),
    B(String),
    Bool(bool),
    Null(bool),
    M(HashMap<String, Value>),
    L(Vec<Value>),
    Ss(Vec<String>),
    Ns(Vec<String>),
    Bs(Vec<String>),
}

impl Value {
    fn into_attribute(self) -> Result<AttributeValue> {
        let blob = |text: String| BASE64_STANDARD.decode(text).map(Blob::new).context("a B value must be base64");
        Ok(match self {
            Self::S(text) => AttributeValue::S(text),
            Self::N(number) => AttributeValue::N(number),
            Self::B(text) => AttributeValue::B(blob(text)?),
            Self::Bool(value) => AttributeValue::Bool(value),
            Self::Null(value) => AttributeValue::Null(value),
            Self::Ss(texts) => AttributeValue::Ss(texts),
            Self::Ns(numbers) => AttributeValue::Ns(numbers),
            Self::Bs(texts) => AttributeValue::Bs(texts.into_iter().map(blob).collect::<Result<_>>()?),
            Self::L(values) => AttributeValue::L(values.into_iter().map(Self::into_attribute).collect::<Result<_>>()?),
            Self::M(values) => AttributeValue::M(attributes(values)?),
        })
    }
}

pub(crate) fn attributes(values: HashMap<String, Value>) -> Result<Item> {
    values.into_iter().map(|(name, value)| Ok((name, value.into_attribute()?))).collect()
}

/// An item that has been read.
pub struct Attributes(pub Item);

impl<'de> Deserialize<'de> for Attributes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Item::with_capacity(14)))
    }
}

impl<'de> Visitor<'de> for Attributes {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("attributes")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((name, value)) = map.next_entry::<String, Value>()? {
            self.0.insert(name, value.into_attribute().map_err(A::Error::custom)?);
        }
        Ok(self)
    }
}

/// The item that `json` is.
pub fn read(json: &str) -> Result<Item> {
    Ok(serde_json::from_str::<Attributes>(json)?.0)
}

/// The value that `json` is.
pub fn read_value(json: &str) -> Result<AttributeValue> {
    serde_json::from_str::<Value>(json)?.into_attribute()
}
