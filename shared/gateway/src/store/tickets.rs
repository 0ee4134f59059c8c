//! Each delivery that is [in line](crate::record::Delivery::in_line) has a ticket, which sorts by its position.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use aws_sdk_dynamodb::types::{Delete, Put, TransactWriteItem};
use landfall_providers::Position;

use super::Store;
use super::items::{key, read_event_key, read_text, text, versioned};
use crate::record::{EventKey, Place, Record};

/// Holds an entity's mark, and after it the tickets.
pub(crate) fn entity_partition(destination: &str, place: &Place) -> String {
    format!("order#{destination}#{}", place.entity)
}

/// Sorts just before the tickets at `position`, and after those before it.
fn bound(position: &Position) -> String {
    format!("at#{}", position.sort_text())
}

fn in_line(record: &Record) -> BTreeSet<&String> {
    record.deliveries.iter().filter(|(_, delivery)| delivery.in_line).map(|(name, _)| name).collect()
}

impl Store {
    /// The writes that keep the tickets true when `old` becomes `new`.
    pub(super) fn ticketing(&self, old: &Record, new: &Record) -> Result<Vec<TransactWriteItem>> {
        let Some(place) = &new.event.place else { return Ok(Vec::new()) };
        let (before, after) = (in_line(old), in_line(new));
        let write = |destination: &&String| {
            let partition = entity_partition(destination, place);
            let sort = format!("{}{}", bound(&place.position), new.key.as_str());
            let write = TransactWriteItem::builder();
            let write = if after.contains(destination) {
                let mut item = versioned(&partition, &sort, &new.revision);
                item.insert("event".into(), text(new.key.as_str()));
                write.put(Put::builder().table_name(&self.table).set_item(Some(item)).build()?)
            } else {
                write.delete(Delete::builder().table_name(&self.table).set_key(Some(key(&partition, &sort))).build()?)
            };
            Ok(write.build())
        };
        before.symmetric_difference(&after).map(write).collect()
    }

    /// The oldest event in an entity's line that is at `from` or later, and before `until` if that is given.
    pub(crate) async fn first_in_line(
        &self,
        partition: &str,
        from: &Position,
        until: Option<&Position>,
    ) -> Result<Option<EventKey>> {
        if until.is_some_and(|until| until <= from) {
            return Ok(None);
        }
        let output = (self.client.query().table_name(&self.table).consistent_read(true).limit(1))
            .key_condition_expression("pk = :pk AND sk BETWEEN :from AND :until")
            .expression_attribute_values(":pk", text(partition))
            .expression_attribute_values(":from", text(&bound(from)))
            .expression_attribute_values(":until", text(&until.map_or("at#~".into(), bound)))
            .send()
            .await
            .context("cannot query the table")?;
        output.items().first().map(|item| read_event_key(read_text(item, "event")?)).transpose()
    }
}
