//! Which event first came with some signed bytes, or with a signed id. These items outlive the record.

use anyhow::{Context, Result};
use landfall_core::Time;
use landfall_core::event::TestKind;
use landfall_core::record::{Record, Signed};
use serde::{Deserialize, Serialize};

use super::arrivals::Conditional;
use super::items::{self, number};
use super::port::{AnyOf, Test};
use super::unknown::Unknown;
use super::{Store, keys};

/// The first event with something signed.
#[derive(Serialize, Deserialize)]
pub(crate) struct Sighting {
    pub id: String,
    pub received_at: Time,
    /// Its [identity](Signed::identity).
    pub identity: String,
}

/// Which of two records that have the same thing signed is the first.
#[derive(Clone, Copy)]
pub(crate) enum First {
    /// The one that is seen first, since it may have gone out unmarked.
    Seen,
    /// The one that was received first, for records that have gone out already.
    Received,
}

impl Store {
    /// Makes `record` the first with `digest`, unless another is. Gives that other.
    pub(crate) async fn sight(
        &self,
        record: &Record,
        signed: &Signed,
        digest: &str,
        first: First,
    ) -> Result<Option<Sighting>> {
        let event = &record.event;
        // Our own test must not make a real event a repeat. A provider's flag may be a stranger's, added or removed.
        let is_test = event.test_kind.is_some_and(|kind| kind != TestKind::Flagged);
        let own = Sighting { id: event.id.clone(), received_at: event.received_at, identity: signed.identity.clone() };
        let partition = keys::sighting(&event.source, is_test, digest);
        let mut item = items::with_contents(&partition, &record.receipt, &own, &Unknown::default())?;
        item.insert("first_at".into(), number(event.received_at.0));
        if signed.has_time {
            item.insert("expires".into(), number(record.keep_until.0 / 1000 + 1));
        }
        let yields_after = match first {
            First::Seen => Time::END,
            First::Received => event.received_at,
        };
        let put = self.put_if(item, AnyOf(vec![Test::Lacks("pk"), Test::Above("first_at", number(yields_after.0))]));
        match put.await.context("cannot record what is signed")? {
            Conditional::Found(item) if items::read_text(&item, "rev")? != record.receipt => {
                Ok(Some(items::read_contents(&item)?.0))
            }
            _ => Ok(None),
        }
    }
}
