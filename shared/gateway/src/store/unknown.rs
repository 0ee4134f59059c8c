//! What a newer build has put in an item. After a rollback, or during a deploy, a rewrite must keep it.

use std::any::Any;
use std::sync::Arc;

use anyhow::Result;
use landfall_core::record::Record;
use serde::Serialize;
use serde_json::Value;

use super::port::Item;

/// The parts of an item that this build does not read. Nearly always there are none.
#[derive(Clone, Debug, Default)]
pub(crate) struct Unknown(Option<Arc<Parts>>);

#[derive(Debug)]
struct Parts {
    attributes: Item,
    stored: Value,
    /// `stored`, as this build would have written it.
    understood: Value,
}

impl Unknown {
    /// What `item` has beside the `known` attributes, and its JSON `stored` beside the `contents` read from it.
    pub(super) fn of(item: &Item, known: &[&str], stored: &str, contents: &impl Serialize) -> Result<Self> {
        let others = item.iter().filter(|(name, _)| !known.contains(&name.as_str()));
        let attributes: Item = others.map(|(name, value)| (name.clone(), value.clone())).collect();
        if attributes.is_empty() && serde_json::to_string(contents)? == stored {
            return Ok(Self(None));
        }
        let (stored, understood) = (serde_json::from_str(stored)?, serde_json::to_value(contents)?);
        Ok(Self(Some(Arc::new(Parts { attributes, stored, understood }))))
    }

    /// In the form that a record carries it in, since records know nothing of the SDK.
    pub(super) fn into_opaque(self) -> Option<Arc<dyn Any + Send + Sync>> {
        self.0.map(|parts| parts as _)
    }

    pub(super) fn of_record(record: &Record) -> Self {
        Self(record.unknown.clone().and_then(|parts| parts.downcast().ok()))
    }

    /// The JSON of `contents` with the unknown fields back in their places, and the unknown attributes.
    pub(super) fn restore(&self, contents: &impl Serialize) -> Result<(String, Item)> {
        let Some(parts) = &self.0 else { return Ok((serde_json::to_string(contents)?, Item::new())) };
        let mut json = serde_json::to_value(contents)?;
        merge(&mut json, &parts.stored, &parts.understood);
        Ok((json.to_string(), parts.attributes.clone()))
    }
}

/// Adds to `new` what `stored` has and `understood` lacks. An element of a list keeps that until it is changed.
fn merge(new: &mut Value, stored: &Value, understood: &Value) {
    match (new, stored, understood) {
        (Value::Object(new), Value::Object(stored), Value::Object(understood)) => {
            for (name, value) in stored {
                match (new.get_mut(name), understood.get(name)) {
                    (Some(field), Some(known)) => merge(field, value, known),
                    (None, None) => _ = new.insert(name.clone(), value.clone()),
                    _ => {}
                }
            }
        }
        (Value::Array(new), Value::Array(stored), Value::Array(understood)) => {
            for element in new {
                if let Some((whole, _)) = stored.iter().zip(understood).find(|(_, known)| *known == element) {
                    element.clone_from(whole);
                }
            }
        }
        _ => {}
    }
}
