//! Items and keys, as Dynoxide's rows have them.

use anyhow::{Result, bail};
use aws_sdk_dynamodb::primitives::Blob;
use aws_sdk_dynamodb::types::AttributeValue;
use dynoxide::AttributeValue as Stored;
use landfall_gateway::store::port::Item;
// Dynoxide's own reader checks each value again, which takes longer than all the rest.
pub(super) use landfall_gateway::store::typed_json::{read, read_value};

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
