//! What is found out about a new event before its destinations are chosen, so that no sender waits for it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use landfall_config::Config;
use landfall_core::event::{Event, TestKind};
use landfall_core::record::{Plan, Record, Withheld};

use crate::heartbeat::{Heartbeat, Stage};
use crate::ports::{Queue, Wakeup};
use crate::requested_tests::{self, Verdict};
use crate::store::Store;
use crate::store::sightings::First;
use crate::{Services, keys};

const TEST_WAIT: Duration = Duration::from_secs(1);
const MIGRATION_WAIT: Duration = Duration::from_secs(10);
/// The longest that a new event waits to be compared with the old ones.
const LONGEST_WAIT: Duration = Duration::from_secs(5 * 60);

/// Whether an event's destinations can be chosen.
#[derive(PartialEq)]
pub(super) enum Screening {
    Done,
    /// Not yet, and a message for later has been sent.
    Deferred,
}

pub(super) struct Screener {
    config: Arc<Config>,
    store: Arc<Store>,
    queue: Arc<dyn Queue>,
    /// Whether this process has seen that the migration has written its aliases.
    has_aliases: AtomicBool,
}

impl Screener {
    pub fn new(services: &Services) -> Self {
        let Services { config, store, queue, .. } = services.clone();
        Self { config, store, queue, has_aliases: AtomicBool::default() }
    }

    /// Marks a new event that is a requested test or repeats a signature, and withholds one that has come before.
    ///
    /// It finds the same however often it runs, and writes to the record only if it finds something.
    pub async fn screen(&self, record: &mut Record) -> Result<Screening> {
        if record.unplanned.is_none() {
            return Ok(Screening::Done);
        }
        if self.awaits_migration(&record.event).await? {
            return self.defer(record, MIGRATION_WAIT).await;
        }
        let mut found = record.clone();
        match requested_tests::find(&self.store, &record.event).await? {
            Verdict::Undecided => return self.defer(record, TEST_WAIT).await,
            Verdict::Test { deliver } => {
                found.event.mark_as_test(TestKind::Requested);
                found.withheld = (!deliver).then_some(Withheld::Test);
            }
            Verdict::Live => {}
        }
        self.find_first(&mut found).await?;
        if found.withheld.is_some() {
            self.store.put_lookups(&found, &keys::terms(&found, &[])).await?;
        }

        let apply = |record: &mut Record| {
            let is_news = (&record.event.repeats, record.event.test_kind, &record.withheld)
                != (&found.event.repeats, found.event.test_kind, &found.withheld);
            let applies = is_news && record.unplanned.is_some();
            if applies {
                record.event.clone_from(&found.event);
                record.withheld.clone_from(&found.withheld);
                if record.withheld.is_some() {
                    record.plan(&Plan::default());
                }
            }
            applies
        };
        if self.store.change(record, apply).await?
            && let Some(withheld) = &record.withheld
        {
            tracing::info!(reason = withheld.to_string(), "ignored");
        }
        Ok(Screening::Done)
    }

    /// Whether the new `event` may be a retry of an old one that has no alias yet.
    async fn awaits_migration(&self, event: &Event) -> Result<bool> {
        let is_affected = self.config.sources.get(&event.source).is_some_and(|source| Stage::Ids.concerns(source));
        if !is_affected || self.has_aliases.load(Ordering::Relaxed) {
            return Ok(false);
        }
        let heartbeat = Heartbeat::read(&self.store).await?;
        let has_aliases = heartbeat.migration.is_some_and(|migration| migration.stage() != Some(Stage::Ids));
        self.has_aliases.store(has_aliases, Ordering::Relaxed);
        // A table that no sweeper has run on is new.
        Ok(!has_aliases && heartbeat.at.is_some() && self.store.now() < event.received_at + LONGEST_WAIT)
    }

    async fn defer(&self, record: &Record, delay: Duration) -> Result<Screening> {
        self.queue.enqueue(&Wakeup { delay, ..Wakeup::now(record.key.clone()) }).await;
        Ok(Screening::Deferred)
    }

    /// Looks for an earlier event with `record`'s signed id or signed bytes.
    async fn find_first(&self, record: &mut Record) -> Result<()> {
        let Some(signed) = record.signed.clone() else { return Ok(()) };
        for digest in signed.digests() {
            let Some(first) = self.store.sight(record, &signed, digest, First::Seen).await? else { continue };
            if first.identity == signed.identity {
                record.withheld = Some(Withheld::Known { id: first.id, received_at: first.received_at });
                break;
            }
            record.event.repeats = Some(first.id);
        }
        Ok(())
    }
}
