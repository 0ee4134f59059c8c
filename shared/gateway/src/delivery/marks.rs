//! The newest position sent for each entity and destination, and who is sending for it now.

use anyhow::Result;
use aws_sdk_dynamodb::types::TransactWriteItem;
use landfall_providers::Position;
use serde::{Deserialize, Serialize};

use crate::Gateway;
use crate::record::{Lease, Place};
use crate::store::Document;
use crate::store::tickets::entity_partition;

/// It never expires, since an old event can be replayed at any time.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Stored {
    position: Position,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    lease: Option<Lease>,
}

/// An entity's mark, seen from one of its events.
pub(super) struct Mark<'a> {
    gateway: &'a Gateway,
    partition: String,
    position: &'a Position,
    document: Document<Stored>,
}

impl<'a> Mark<'a> {
    pub async fn read(gateway: &'a Gateway, destination: &str, place: &'a Place) -> Result<Self> {
        let partition = entity_partition(destination, place);
        let document = gateway.store.document(&partition).await?;
        Ok(Self { gateway, partition, position: &place.position, document })
    }

    /// The highest position that has been claimed.
    pub fn newest(&self) -> &Position {
        &self.document.value.position
    }

    /// Whether a newer event has been claimed.
    pub fn is_stale(&self) -> bool {
        self.position < self.newest()
    }

    /// Whether a delivery for the entity may be in flight, or an older one that is not stale is in line.
    pub async fn is_behind(&self) -> Result<bool> {
        let is_taken = self.document.value.lease.as_ref().is_some_and(|lease| self.gateway.is_live(lease));
        let older = self.gateway.store.first_in_line(&self.partition, self.newest(), Some(self.position));
        Ok(is_taken || older.await?.is_some())
    }

    /// Takes the entity for `lease` and advances the mark, unless another has it.
    pub async fn take(&mut self, lease: &Lease) -> Result<bool> {
        let (gateway, position) = (self.gateway, self.position);
        let take = |mark: &mut Stored| {
            if mark.lease.as_ref().is_none_or(|other| !gateway.is_live(other)) {
                *mark = Stored { position: position.max(&mark.position).clone(), lease: Some(lease.clone()) };
            }
        };
        gateway.store.revise(&mut self.document, take).await?;
        Ok(self.document.value.lease.as_ref() == Some(lease))
    }

    pub async fn free(&mut self, lease: &Lease) -> Result<()> {
        let free = |mark: &mut Stored| _ = mark.lease.take_if(|held| held == lease);
        self.gateway.store.revise(&mut self.document, free).await
    }

    /// Frees the entity within a transaction, which then fails if another worker has taken it since.
    pub fn freeing(&self) -> Result<TransactWriteItem> {
        self.gateway.store.replacement(&self.document, &Stored { lease: None, ..self.document.value.clone() })
    }
}
