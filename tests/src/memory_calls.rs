//! Calls to the table in [memory](crate::memory), with the faults and the retries that they would meet through the SDK.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Result, bail};
use async_trait::async_trait;
use landfall_gateway::store::port::{Item, ItemWrite, Key, Page, Query, Range, Reservation, Table, Written};
use tokio::time::sleep;

use crate::faults::{Fate, Fault, INDEX_QUERY, Service};
use crate::memory::key_of;
use crate::services::Network;
use crate::world::World;

/// As the functions' SDK has it.
const TRIES: usize = 3;

impl Network {
    /// Makes a call, which `effect` carries out under the fault that it is given.
    async fn call<T: Send + 'static>(
        &self,
        (operation, request): (&str, &str),
        effect: impl Fn(&Arc<World>, Option<Fault>) -> T + Clone + Send + 'static,
    ) -> Result<T> {
        for _ in 0..TRIES {
            let (fate, effect) = (self.fate(Service::Table, operation, request), effect.clone());
            if let Ok(result) = self.try_once(fate, move |world| effect(world, fate.fault)).await {
                return Ok(result);
            }
        }
        bail!("an injected fault")
    }

    async fn try_once<T>(&self, fate: Fate, effect: impl FnOnce(&Arc<World>) -> T + Send + 'static) -> io::Result<T> {
        let fault = fate
            .fault
            .map(|fault| if matches!(fault, Fault::Throttled | Fault::Denied) { Fault::Refused } else { fault });
        let world = self.world.clone();
        self.undergo(Fate { fault, ..fate }, move |_| effect(&world)).await
    }
}

fn lock_name(write: &ItemWrite) -> String {
    let Key { pk, sk } = key_of(write);
    format!("{pk} {sk}")
}

impl World {
    /// Also gives how long a transaction goes on for, if its items appear one by one.
    fn write(self: &Arc<Self>, writes: &Arc<Vec<ItemWrite>>, fault: Option<Fault>) -> (Written, Duration) {
        let mut state = self.state();
        let is_held = !state.locked.is_empty() && writes.iter().any(|write| state.locked.contains(&lock_name(write)));
        let verdict =
            if is_held || fault == Some(Fault::Conflict) { Written::Busy } else { state.memory.judge(writes) };
        match fault {
            _ if verdict != Written::Done => (verdict, Duration::ZERO),
            Some(Fault::OneByOne(gap)) => {
                state.locked.extend(writes.iter().map(lock_name));
                // Landfall's record is the first item, so its order entries and hold entries are seen before it.
                let (world, all) = (self.clone(), writes.clone());
                tokio::spawn(async move {
                    for (index, write) in all.iter().enumerate().rev() {
                        world.state().memory.apply(write);
                        sleep(gap * u32::from(index > 0)).await;
                    }
                    all.iter().for_each(|write| _ = world.state().locked.remove(&lock_name(write)));
                });
                (verdict, gap * writes.len() as u32 + Duration::from_millis(writes.len() as u64))
            }
            _ => {
                writes.iter().for_each(|write| state.memory.apply(write));
                (verdict, Duration::ZERO)
            }
        }
    }
}

#[async_trait]
impl Table for Network {
    async fn get(&self, key: Key) -> Result<Option<Item>> {
        let key = Arc::new(key);
        self.call(("GetItem", ""), move |world, _| world.state().memory.items.get(&*key).cloned()).await
    }

    async fn get_many(&self, keys: Vec<Key>) -> Result<Vec<Option<Item>>> {
        let get =
            move |world: &Arc<World>, _| keys.iter().map(|key| world.state().memory.items.get(key).cloned()).collect();
        self.call(("BatchGetItem", ""), get).await
    }

    async fn query(&self, query: Query<'_>) -> Result<Page> {
        let index = if let Range::Index { sort_key, shard, .. } = query.range { Some((sort_key, shard)) } else { None };
        // It changes nothing, so it is answered here, where it can be borrowed.
        for _ in 0..TRIES {
            let fate = self.fate(Service::Table, "Query", if index.is_some() { INDEX_QUERY } else { "" });
            if self.try_once(Fate { after: Duration::ZERO, ..fate }, |_| ()).await.is_err() {
                continue;
            }
            let mut page = self.world.state().memory.query(&query);
            if let Some(index) = index.filter(|_| query.after.is_none()) {
                let earlier = self.world.state().memory_pages.insert(index, page.clone());
                if fate.fault == Some(Fault::StaleIndex) {
                    page = earlier.unwrap_or_default();
                }
            }
            if !fate.after.is_zero() {
                sleep(fate.after).await;
            }
            return Ok(page);
        }
        bail!("an injected fault")
    }

    async fn write(&self, writes: Vec<ItemWrite>) -> Result<Written> {
        let operation = match &writes[..] {
            [ItemWrite::Put(..)] => "PutItem",
            [ItemWrite::Delete(..)] => "DeleteItem",
            _ => "TransactWriteItems",
        };
        // A transaction has a token, by which its retry finds it done.
        let (writes, is_done) = (Arc::new(writes), Arc::new(AtomicBool::default()));
        let write = move |world: &Arc<World>, fault| {
            if is_done.load(Relaxed) {
                return (Written::Done, Duration::ZERO);
            }
            let result = world.write(&writes, fault);
            is_done.store(result.0 == Written::Done && writes.len() > 1, Relaxed);
            result
        };
        let (written, rest) = self.call((operation, ""), write).await?;
        if !rest.is_zero() {
            sleep(rest).await;
        }
        Ok(written)
    }

    async fn reserve(&self, key: Key, reservation: Reservation) -> Result<Option<i64>> {
        self.call(("UpdateItem", ""), move |world, _| Some(world.state().memory.reserve(&key, reservation))).await
    }
}
