//! Queues whatever is overdue, which is what makes a lost message harmless.

use std::collections::BTreeSet;

use anyhow::Result;
use futures_util::future::{join_all, try_join_all};
use landfall_config::Config;
use landfall_core::record::Record;
use landfall_core::step::{GRACE, Input, Phase, Wait};
use landfall_core::{EventKey, SHARDS, Time};
use tokio::sync::OnceCell;

use crate::driver::{Change, Driver};
use crate::holds::Fronts;
use crate::ports::{Queue, Wakeup};
use crate::store::Unreadable;
use crate::store::indexes::{Cursor, Index};

/// One pass over the index of due times.
pub(super) struct Pass<'a> {
    config: &'a Config,
    driver: &'a Driver,
    queue: &'a dyn Queue,
    horizon: Time,
    /// The destinations that take deliveries. Of their order queues only the front gets a message. In any other's,
    /// each delivery gets one, which holds it.
    active: OnceCell<BTreeSet<String>>,
    fronts: Fronts,
}

impl<'a> Pass<'a> {
    /// A pass over what the sweeper is to look at by `horizon`.
    pub fn new(config: &'a Config, driver: &'a Driver, queue: &'a dyn Queue, horizon: Time) -> Self {
        Self { config, driver, queue, horizon, active: OnceCell::new(), fronts: Fronts::default() }
    }

    /// Looks at up to `most` records of each shard, and gives how many messages each has had.
    pub async fn run(&self, most: usize, deadline: Time) -> Vec<Result<usize>> {
        let store = &self.driver.store;
        let in_shard = |shard| async move {
            let mut cursor = Cursor::new(Index::Due, shard, Time::EPOCH..=self.horizon, true);
            let (mut results, mut looked_at) = (Vec::new(), 0);
            while looked_at < most && store.now() < deadline {
                match cursor.next(store).await {
                    Ok(Some(entry)) => {
                        let result = self.requeue(&entry.key).await;
                        // These stay at the front of the index, and must not use up every run.
                        looked_at += usize::from(!result.as_ref().is_err_and(|error| error.is::<Unreadable>()));
                        results.push(result);
                    }
                    Ok(None) => break,
                    Err(error) => {
                        results.push(Err(error));
                        break;
                    }
                }
            }
            results
        };
        join_all((0..SHARDS).map(in_shard)).await.into_iter().flatten().collect()
    }

    async fn requeue(&self, key: &EventKey) -> Result<usize> {
        let Some(mut record) = self.driver.store.load(key).await? else { return Ok(0) };
        if record.unplanned.is_some_and(|due| due <= self.horizon) {
            return self.requeue_new(&mut record).await.map(|()| 1);
        }
        let (read, mut inputs, mut sent) = (record.deliveries.clone(), Vec::new(), 0);
        let is_due = |time: Option<Time>| time.is_some_and(|due| due <= self.horizon);
        for (name, _) in read.iter().filter(|(_, one)| is_due(one.hand_over_at)) {
            self.driver.hand_over(key, name).await?;
            sent += self.wake_front(&record, name).await?;
        }
        for (name, _) in read.iter().filter(|(_, one)| is_due(one.sweep_at)) {
            if self.driver.phase(&record, name) == Some(Phase::Blocked) && self.is_active(name).await? {
                sent += self.wake_front(&record, name).await?;
                let parks = self.driver.allows(&record, name, &Input::Park)
                    && self.driver.await_predecessor(&record, name).await?;
                inputs.push((name.as_str(), if parks { Input::Park } else { Input::Defer(Wait::Predecessor) }));
            } else {
                inputs.push((name.as_str(), Input::Sweep { horizon: self.horizon }));
            }
        }
        // If a worker has changed a delivery since, its times stand.
        let change = Change { inputs: &inputs, is_for_what_was_read: true, ..Change::default() };
        Ok(sent + self.driver.apply_all(&mut record, &change).await?.messages)
    }

    /// The message goes first, so that a crash before the write only repeats it.
    async fn requeue_new(&self, record: &mut Record) -> Result<()> {
        let now = self.driver.store.now();
        self.queue.send(&Wakeup::now(record.key.clone())).await?;
        let postpone = |record: &mut Record| {
            record.unplanned.as_mut().filter(|due| **due <= now).map(|due| *due = now + GRACE).is_some()
        };
        self.driver.store.change(record, postpone).await.map(drop)
    }

    /// Sends a message for the front of `record`'s order queue, unless this pass has. Counts the messages.
    async fn wake_front(&self, record: &Record, destination: &str) -> Result<usize> {
        let store = &self.driver.store;
        let Some(order_key) = record.event.order.at(destination) else { return Ok(0) };
        let Some(lane) = self.fronts.meet(destination, order_key) else { return Ok(0) };
        let front = self.driver.front(destination, order_key).await?;
        // With no entry at all, as after a restore, it is its own front.
        let Record { key, deliveries, .. } = front.as_ref().unwrap_or(record);
        if !deliveries.get(destination).is_some_and(|delivery| delivery.is_due(store.now())) {
            return Ok(0);
        }
        self.queue.send(&Wakeup::of_delivery(key, destination, lane)).await.map(|()| 1)
    }

    async fn is_active(&self, destination: &str) -> Result<bool> {
        let read_all = || async {
            let names = self.config.destinations.keys();
            let healths = try_join_all(names.clone().map(|name| self.driver.health.read(name))).await?;
            anyhow::Ok(
                names.zip(healths).filter(|(_, health)| health.is_active()).map(|(name, _)| name.clone()).collect(),
            )
        };
        Ok(self.active.get_or_try_init(read_all).await?.contains(destination))
    }
}
