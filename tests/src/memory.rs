//! A table in memory, which takes a tenth of the time of Dynoxide behind the SDK. The long simulation runs on it.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_dynamodb::types::{AttributeValue, Update};
use landfall_gateway::store::port::{Item, ItemWrite, Key, Page, Query, Range, Reservation, Written};

/// The sort keys of the indexes.
const INDEXES: [&str; 3] = ["due", "open", "received"];

/// An index, a shard, a value and an item.
type Entry = (&'static str, i64, i64, Key);

#[derive(Default)]
pub struct Memory {
    pub items: BTreeMap<Key, Item>,
    entries: BTreeSet<Entry>,
}

pub(crate) fn number(item: &Item, name: &str) -> Option<i64> {
    item.get(name)?.as_n().ok()?.parse().ok()
}

fn entry(index: &'static str, item: &Item) -> Option<Entry> {
    Some((index, number(item, "shard")?, number(item, index)?, Key::of(item)))
}

fn owners_update(write: &aws_sdk_dynamodb::types::TransactWriteItem) -> &Update {
    write.update().expect("the simulation's destinations return only updates")
}

/// The item that `write` is for.
pub(crate) fn key_of(write: &ItemWrite) -> Key {
    match write {
        ItemWrite::Put(item, _) => Key::of(item),
        ItemWrite::Delete(key, _) | ItemWrite::Check(key, _) => key.clone(),
        ItemWrite::Owners(write) => Key::of(owners_update(write).key()),
    }
}

impl Memory {
    pub fn query(&self, query: &Query<'_>) -> Page {
        let edge = |pk: &str, sk: &str| Key { pk: pk.into(), sk: sk.into() };
        let mut found: Vec<&Item> = match &query.range {
            Range::Between(pk, keys) => {
                self.items.range(edge(pk, keys.start())..=edge(pk, keys.end())).map(|it| it.1).collect()
            }
            Range::After(pk, after) => {
                let rest = self.items.range(edge(pk, after)..).take_while(|(key, _)| key.pk == *pk);
                rest.filter(|(key, _)| key.sk != *after).map(|it| it.1).collect()
            }
            &Range::Index { sort_key, shard, ref values } => {
                let rest = self.entries.range((sort_key, shard.into(), *values.start(), edge("", ""))..);
                let within = rest.take_while(|it| (it.0, it.1) == (sort_key, shard.into()) && it.2 <= *values.end());
                within.map(|(.., key)| &self.items[key]).collect()
            }
        };
        if !query.ascending {
            found.reverse();
        }
        let index = if let Range::Index { sort_key, .. } = query.range { Some(sort_key) } else { None };
        let position = |item: &Item| (index.and_then(|index| number(item, index)), Key::of(item));
        let start = query.after.map(position);
        let is_beyond = |item: &&Item| {
            start.as_ref().is_none_or(|it| if query.ascending { position(item) > *it } else { position(item) < *it })
        };
        let project = |item: &Item| match index {
            Some(index) => {
                let names = ["pk", "sk", "shard", index].into_iter().chain((index == "received").then_some("type"));
                names.filter_map(|name| Some((name.into(), item.get(name)?.clone()))).collect()
            }
            None => item.clone(),
        };
        Page::of(found.into_iter().filter(is_beyond).take(query.limit).map(project).collect(), query)
    }

    /// What becomes of `writes`, with nothing changed yet.
    pub fn judge(&self, writes: &[ItemWrite]) -> Written {
        for (index, write) in writes.iter().enumerate() {
            let (ItemWrite::Put(_, condition) | ItemWrite::Delete(_, condition) | ItemWrite::Check(_, condition)) =
                write
            else {
                continue;
            };
            let found = self.items.get(&key_of(write));
            if !condition.holds(|name| found?.get(name).cloned()) {
                return Written::Failed(index, found.filter(|_| matches!(write, ItemWrite::Put(..))).cloned());
            }
        }
        Written::Done
    }

    /// Makes `write`, whatever its condition.
    pub fn apply(&mut self, write: &ItemWrite) {
        let key = key_of(write);
        let new = match write {
            ItemWrite::Check(..) => return,
            ItemWrite::Delete(..) => None,
            ItemWrite::Put(item, _) => Some(item.clone()),
            ItemWrite::Owners(write) => Some(self.updated(&key, owners_update(write))),
        };
        for entry in self.items.remove(&key).iter().flat_map(|old| INDEXES.map(|index| entry(index, old))).flatten() {
            self.entries.remove(&entry);
        }
        if let Some(item) = new {
            self.entries.extend(INDEXES.into_iter().filter_map(|index| entry(index, &item)));
            self.items.insert(key, item);
        }
    }

    /// It knows the update of the [ledger](crate::ledger), and that of the [books](crate::books), which also counts.
    fn updated(&self, key: &Key, update: &Update) -> Item {
        assert!(update.update_expression().ends_with("entries = list_append(if_not_exists(entries, :none), :line)"));
        let values = update.expression_attribute_values().unwrap();
        let mut item = self.items.get(key).cloned().unwrap_or_else(|| key.clone().into_item());
        let entries =
            [item.get("entries").unwrap_or(&values[":none"]), &values[":line"]].map(|it| it.as_l().unwrap().clone());
        item.insert("entries".into(), AttributeValue::L(entries.concat()));
        if let Some(one) = number(values, ":one") {
            item.insert("events".into(), AttributeValue::N((number(&item, "events").unwrap_or(0) + one).to_string()));
        }
        item
    }

    pub fn reserve(&mut self, key: &Key, Reservation { now, step, span }: Reservation) -> i64 {
        let schedule = self.items.entry(key.clone()).or_insert_with(|| key.clone().into_item());
        let end = number(schedule, "free_at").filter(|end| *end >= now && number(schedule, "step_ms") == Some(step));
        let start = end.unwrap_or(now);
        schedule.extend(
            [("free_at", start + span), ("step_ms", step)]
                .map(|(name, it)| (name.into(), AttributeValue::N(it.to_string()))),
        );
        start
    }
}
