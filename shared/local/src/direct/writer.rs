//! Writing items. Those that wait together share one commit, and only an index entry that changes is written.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow, bail, ensure};
use dynoxide::storage::compute_hash_prefix;
use dynoxide::types::{MAX_ITEM_SIZE, item_size};
use landfall_gateway::store::port::{AnyOf, Item, ItemWrite, Key, Written};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::oneshot;
use tokio::task::spawn_blocking;

use super::rows::{self, index_table, text_key};
use crate::TABLE_NAME;
use crate::connection::{connect, lock};

struct Index {
    /// Its two keys, and then the rest of what its entries have.
    attributes: Vec<String>,
    delete: String,
    insert: String,
}

/// A write, made ready on its caller's thread.
struct Prepared {
    key: [String; 2],
    condition: AnyOf,
    action: Action,
}

enum Action {
    Put(Row),
    Delete,
    Check,
}

struct Row {
    json: String,
    size: i64,
    hash_prefix: String,
    /// For each index, the two keys and the JSON of its entry, if it has one.
    entries: Vec<Option<[String; 3]>>,
}

/// The attributes of a stored item, as JSON.
type Stored<'a> = HashMap<String, &'a RawValue>;

#[derive(Default)]
struct Waiting {
    transactions: Vec<(Vec<Prepared>, oneshot::Sender<Result<Written>>)>,
    is_writing: bool,
}

struct Shared {
    path: PathBuf,
    indexes: Vec<Index>,
    waiting: Mutex<Waiting>,
    connection: Mutex<Option<Connection>>,
}

pub(super) struct Writer(Arc<Shared>);

impl Index {
    fn new(properties: &Value) -> Option<Self> {
        let keys = properties["KeySchema"].as_array()?.iter().map(|key| &key["AttributeName"]);
        let included = properties["Projection"]["NonKeyAttributes"].as_array().into_iter().flatten();
        let names = keys.chain(included).filter_map(Value::as_str).chain(["pk", "sk"]);
        let table = index_table(properties["IndexName"].as_str()?);
        Some(Self {
            attributes: names.map(Into::into).collect(),
            delete: format!("DELETE FROM {table} WHERE table_pk = ? AND table_sk = ?"),
            insert: format!(
                "INSERT INTO {table} (table_pk, table_sk, gsi_pk, gsi_sk, item_json) VALUES (?, ?, ?, ?, ?)"
            ),
        })
    }

    /// The JSON of the entry for an item whose attributes `get` gives. None if that lacks one of the keys.
    fn entry<T: serde::Serialize>(&self, get: impl Fn(&str) -> Option<T>) -> Option<String> {
        get(&self.attributes[0]).and(get(&self.attributes[1]))?;
        let entry: BTreeMap<_, _> = self.attributes.iter().filter_map(|name| Some((name, get(name)?))).collect();
        serde_json::to_string(&entry).ok()
    }
}

impl Writer {
    pub fn new(path: PathBuf) -> Result<Self> {
        let table = landfall_deploy::sam::table_properties();
        let indexes = table["GlobalSecondaryIndexes"].as_array().and_then(|all| all.iter().map(Index::new).collect());
        let indexes = indexes.context("the table's indexes are not described")?;
        Ok(Self(Arc::new(Shared { path, indexes, waiting: Mutex::default(), connection: Mutex::default() })))
    }

    pub async fn write(&self, writes: Vec<ItemWrite>) -> Result<Written> {
        let prepared = writes.into_iter().map(|write| self.prepare(write)).collect::<Result<_>>()?;
        let (reply, answer) = oneshot::channel();
        let was_writing = {
            let mut waiting = lock(&self.0.waiting);
            waiting.transactions.push((prepared, reply));
            std::mem::replace(&mut waiting.is_writing, true)
        };
        if !was_writing {
            let shared = self.0.clone();
            spawn_blocking(move || shared.write_waiting());
        }
        answer.await?
    }

    fn prepare(&self, write: ItemWrite) -> Result<Prepared> {
        let (Key { pk, sk }, condition, action) = match write {
            ItemWrite::Put(item, condition) => (Key::of(&item), condition, Action::Put(self.row(item)?)),
            ItemWrite::Delete(key, condition) => (key, condition, Action::Delete),
            ItemWrite::Check(key, condition) => (key, condition, Action::Check),
            ItemWrite::Owners(_) => bail!("an owner's write is Dynoxide's to make"),
        };
        Ok(Prepared { key: [text_key(&pk), text_key(&sk)], condition, action })
    }

    fn row(&self, item: Item) -> Result<Row> {
        let item = rows::to_stored(item)?;
        let (size, key) = (item_size(&item), |name: &str| item.get(name)?.to_key_string());
        ensure!(size <= MAX_ITEM_SIZE, "the item is larger than DynamoDB allows");
        let entry = |index: &Index| {
            Some([key(&index.attributes[0])?, key(&index.attributes[1])?, index.entry(|name| item.get(name))?])
        };
        Ok(Row {
            json: serde_json::to_string(&item)?,
            size: size as i64,
            hash_prefix: compute_hash_prefix(item.get("pk").context("the item has no key")?),
            entries: self.0.indexes.iter().map(entry).collect(),
        })
    }
}

impl Shared {
    fn write_waiting(&self) {
        loop {
            let (transactions, replies): (Vec<_>, Vec<_>) = {
                let mut waiting = lock(&self.waiting);
                waiting.is_writing = !waiting.transactions.is_empty();
                std::mem::take(&mut waiting.transactions).into_iter().unzip()
            };
            if transactions.is_empty() {
                return;
            }
            match self.commit(&transactions) {
                Ok(results) => replies.into_iter().zip(results).for_each(|(reply, result)| _ = reply.send(Ok(result))),
                Err(error) => replies.into_iter().for_each(|reply| _ = reply.send(Err(anyhow!("{error:#}")))),
            }
        }
    }

    fn commit(&self, transactions: &[Vec<Prepared>]) -> Result<Vec<Written>> {
        let mut kept = lock(&self.connection);
        let connection = match &mut *kept {
            Some(connection) => connection,
            none => {
                let connection = connect(&self.path)?;
                // In KB, and in pages. A replay's batch then writes each page to the log once, and once from it.
                connection.execute_batch("PRAGMA cache_size = -16000; PRAGMA wal_autocheckpoint = 8000")?;
                none.insert(connection)
            }
        };
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let results = transactions.iter().map(|writes| self.transact(&transaction, writes)).collect::<Result<_>>()?;
        transaction.commit()?;
        Ok(results)
    }

    /// Makes all of `writes` if each one's condition holds, and otherwise none.
    fn transact(&self, connection: &Connection, writes: &[Prepared]) -> Result<Written> {
        let mut select =
            connection.prepare_cached(&format!("SELECT rowid, item_json FROM {TABLE_NAME} WHERE pk = ? AND sk = ?"))?;
        let find = |Prepared { key: [pk, sk], .. }: &Prepared| {
            select.query_row([pk, sk], |row| Ok((row.get(0)?, row.get(1)?))).optional()
        };
        let found: Vec<Option<(i64, String)>> = writes.iter().map(find).collect::<Result<_, _>>()?;
        let mut all = Vec::new();
        for (index, (write, row)) in writes.iter().zip(&found).enumerate() {
            let old: Stored<'_> =
                row.as_ref().map(|(_, json)| serde_json::from_str(json)).transpose()?.unwrap_or_default();
            if !write.condition.holds(|name| rows::read_value(old.get(name)?.get()).ok()) {
                let row = row.as_ref().filter(|_| matches!(write.action, Action::Put(_)));
                return Ok(Written::Failed(index, row.map(|(_, json)| rows::read(json)).transpose()?));
            }
            all.push((write, row.as_ref().map(|(rowid, _)| *rowid), old));
        }
        all.iter().try_for_each(|(write, rowid, old)| self.apply(connection, write, *rowid, old))?;
        Ok(Written::Done)
    }

    fn apply(&self, connection: &Connection, write: &Prepared, rowid: Option<i64>, old: &Stored<'_>) -> Result<()> {
        let [pk, sk] = &write.key;
        let (changed, entries) = match (&write.action, rowid) {
            (Action::Check, _) | (Action::Delete, None) => return Ok(()),
            (Action::Delete, Some(rowid)) => (
                connection.prepare_cached(&format!("DELETE FROM {TABLE_NAME} WHERE rowid = ?"))?.execute([rowid]),
                &[][..],
            ),
            (Action::Put(row), Some(rowid)) => {
                let update = format!("UPDATE {TABLE_NAME} SET item_json = ?, item_size = ? WHERE rowid = ?");
                (connection.prepare_cached(&update)?.execute(params![row.json, row.size, rowid]), &row.entries[..])
            }
            (Action::Put(row), None) => {
                let insert = format!(
                    "INSERT INTO {TABLE_NAME} (pk, sk, item_json, item_size, hash_prefix) VALUES (?, ?, ?, ?, ?)"
                );
                let values = params![pk, sk, row.json, row.size, row.hash_prefix];
                (connection.prepare_cached(&insert)?.execute(values), &row.entries[..])
            }
        };
        changed?;
        for (number, index) in self.indexes.iter().enumerate() {
            let (was, entry) = (index.entry(|name| old.get(name)), entries.get(number).and_then(Option::as_ref));
            if was.as_ref() == entry.map(|[.., json]| json) {
                continue;
            }
            if was.is_some() {
                connection.prepare_cached(&index.delete)?.execute([pk, sk])?;
            }
            if let Some([partition, sort, json]) = entry {
                connection.prepare_cached(&index.insert)?.execute([pk, sk, partition, sort, json])?;
            }
        }
        Ok(())
    }
}
