//! Finding events by a value. A value is only ever compared, and indexed, as its [`term`].

use serde::{Deserialize, Serialize};

use crate::label::digest;
use crate::record::Record;

/// The hash that stands for `value` in the index, in a job and in the audit log.
pub fn term(value: &str) -> String {
    digest(&[b"lookup", value.as_bytes()])
}

/// Where in an event a value is looked for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Field {
    /// In the key with this name.
    Key(String),
    /// In its entity, under any order.
    Entity,
    /// Among the `webhook-id`s that its deliveries have had.
    WebhookId,
    /// In any of those, as far as the index has them.
    Indexed,
}

/// A value to look for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lookup {
    /// Where.
    pub field: Field,
    /// The term of the value, and then those of the hashes that may be stored in its place.
    pub terms: Vec<String>,
}

impl Lookup {
    /// Whether `value` is the one, or stands for it.
    pub fn is(&self, value: &str) -> bool {
        self.terms.contains(&term(value))
    }

    /// Whether `record` has the value.
    pub fn matches(&self, record: &Record) -> bool {
        let is_entity = || record.event.order.iter().any(|key| self.is(key.entity_label()) || self.is(&key.entity));
        let is_webhook_id = || {
            let mut deliveries = record.deliveries.iter();
            deliveries.any(|(name, one)| (0..=one.generation).any(|n| self.is(&record.key.webhook_id(name, n))))
        };
        match &self.field {
            Field::Key(name) => record.event.keys.get(name).is_some_and(|value| self.is(value)),
            Field::Entity => is_entity(),
            Field::WebhookId => is_webhook_id(),
            Field::Indexed => record.event.keys.values().any(|value| self.is(value)) || is_entity() || is_webhook_id(),
        }
    }
}
