//! Items and keys, as Dynoxide's rows have them.

use std::fmt;

use anyhow::{Result, bail};
use aws_sdk_dynamodb::primitives::Blob;
use aws_sdk_dynamodb::types::AttributeValue;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use dynoxide::AttributeValue as Stored;
use landfall_gateway::store::port::Item;
use serde::Deserialize;
use serde::de::{Deserializer, Error, MapAccess, Visitor};

use crate::TABLE_NAME;

pub(super) fn index_table(index: &str) -> String {
    format!("\"{TABLE_NAME}::gsi::{index}\"")
}

pub(super) fn text_key(text: &str) -> String {
    Stored::S(text.into()).to_key_string().unwrap_or_default()
}

pub(super) fn number_key(number: i64) -> String {
    Stored::N(number.to_string()).to_key_string().unwrap_or_default()
}

/// Dynoxide's own reader checks each value again, which takes longer than all the rest.
#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Value {
    S(String),
    N(String),
    B(String),
    Bool(bool),
    Null(bool),
    Ss(Vec<String>),
    Ns(Vec<String>),
    Bs(Vec<String>),
    L(Vec<Value>),
    M(Attributes),
}

impl Value {
    fn into_attribute(self) -> Result<AttributeValue> {
        let blob = |text: String| Ok(Blob::new(BASE64_STANDARD.decode(text)?));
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
            Self::M(attributes) => AttributeValue::M(attributes.0),
        })
    }
}

struct Attributes(Item);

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

pub(super) fn read(json: &str) -> Result<Item> {
    Ok(serde_json::from_str::<Attributes>(json)?.0)
}

pub(super) fn read_value(json: &str) -> Result<AttributeValue> {
    serde_json::from_str::<Value>(json)?.into_attribute()
}

pub(super) fn to_stored(item: Item) -> Result<dynoxide::Item> {
    item.into_iter().map(|(name, value)| Ok((name, stored_value(value)?))).collect()
}

fn stored_value(value: AttributeValue) -> Result<Stored> {
    Ok(match value {
        AttributeValue::S(text) => Stored::S(text),
        AttributeValue::N(number) => Stored::N(number),
        AttributeValue::B(blob) => Stored::B(blob.into_inner()),
        AttributeValue::Bool(value) => Stored::BOOL(value),
        AttributeValue::Null(value) => Stored::NULL(value),
        AttributeValue::Ss(texts) => Stored::SS(texts),
        AttributeValue::Ns(numbers) => Stored::NS(numbers),
        AttributeValue::Bs(blobs) => Stored::BS(blobs.into_iter().map(Blob::into_inner).collect()),
        AttributeValue::L(values) => Stored::L(values.into_iter().map(stored_value).collect::<Result<_>>()?),
        AttributeValue::M(item) => Stored::M(to_stored(item)?),
        _ => bail!("an attribute is of an unknown type"),
    })
}
