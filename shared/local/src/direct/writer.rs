//! Replacing records. Those that wait together share one commit, and only an index entry that changes is written.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow, ensure};
use dynoxide::types::{MAX_ITEM_SIZE, item_size};
use rusqlite::{Connection, TransactionBehavior, params};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::oneshot;
use tokio::task::spawn_blocking;

use super::rows::{self, Item, index_table};
use crate::TABLE_NAME;
use crate::connection::{connect, lock};

struct Index {
    /// Its two keys, and then the rest of what its entries have.
    attributes: Vec<String>,
    delete: String,
    insert: String,
}

/// A replacement, made ready on its caller's thread.
struct Row {
    key: [String; 2],
    json: String,
    size: usize,
    /// The attribute that the stored item must have, as JSON.
    revision: String,
    /// For each index, the two keys and the JSON of its entry, if it has one.
    entries: Vec<Option<[String; 3]>>,
}

#[derive(Default)]
struct Waiting {
    rows: Vec<(Row, oneshot::Sender<Result<bool>>)>,
    is_writing: bool,
}

pub(super) struct Writer {
    path: PathBuf,
    indexes: Vec<Index>,
    waiting: Mutex<Waiting>,
    connection: Mutex<Option<Connection>>,
}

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
        Ok(Self { path, indexes, waiting: Mutex::default(), connection: Mutex::default() })
    }

    pub async fn replace(self: &Arc<Self>, item: Item, revision: &str) -> Result<bool> {
        let (row, (reply, answer)) = (self.prepare(item, revision)?, oneshot::channel());
        let was_writing = {
            let mut waiting = lock(&self.waiting);
            waiting.rows.push((row, reply));
            std::mem::replace(&mut waiting.is_writing, true)
        };
        if !was_writing {
            let writer = self.clone();
            spawn_blocking(move || writer.write_waiting());
        }
        answer.await?
    }

    fn prepare(&self, item: Item, revision: &str) -> Result<Row> {
        let item = rows::to_stored(item)?;
        let (size, key) = (item_size(&item), |name: &str| item.get(name)?.to_key_string());
        ensure!(size <= MAX_ITEM_SIZE, "the item is larger than DynamoDB allows");
        let entry = |index: &Index| {
            Some([key(&index.attributes[0])?, key(&index.attributes[1])?, index.entry(|name| item.get(name))?])
        };
        Ok(Row {
            key: key("pk").zip(key("sk")).context("the item has no key")?.into(),
            json: serde_json::to_string(&item)?,
            size,
            revision: serde_json::to_string(&dynoxide::AttributeValue::S(revision.into()))?,
            entries: self.indexes.iter().map(entry).collect(),
        })
    }

    fn write_waiting(&self) {
        loop {
            let (rows, replies): (Vec<_>, Vec<_>) = {
                let mut waiting = lock(&self.waiting);
                waiting.is_writing = !waiting.rows.is_empty();
                std::mem::take(&mut waiting.rows).into_iter().unzip()
            };
            if rows.is_empty() {
                return;
            }
            let results = self.commit(&rows);
            for (number, reply) in replies.into_iter().enumerate() {
                _ = reply.send(results.as_ref().map(|all| all[number]).map_err(|error| anyhow!("{error:#}")));
            }
        }
    }

    fn commit(&self, rows: &[Row]) -> Result<Vec<bool>> {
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
        let results = rows.iter().map(|row| self.write(&transaction, row)).collect::<Result<_>>()?;
        transaction.commit()?;
        Ok(results)
    }

    fn write(&self, connection: &Connection, row: &Row) -> Result<bool> {
        let [pk, sk] = &row.key;
        let mut select =
            connection.prepare_cached(&format!("SELECT rowid, item_json FROM {TABLE_NAME} WHERE pk = ? AND sk = ?"))?;
        let found = select.query([pk, sk])?.mapped(|found| Ok((found.get(0)?, found.get(1)?))).next().transpose()?;
        let Some((rowid, json)): Option<(i64, String)> = found else { return Ok(false) };
        let old: HashMap<String, &RawValue> = serde_json::from_str(&json)?;
        if old.get("rev").is_none_or(|revision| revision.get() != row.revision) {
            return Ok(false);
        }
        let update = format!("UPDATE {TABLE_NAME} SET item_json = ?, item_size = ? WHERE rowid = ?");
        connection.prepare_cached(&update)?.execute(params![row.json, row.size as i64, rowid])?;
        for (index, entry) in self.indexes.iter().zip(&row.entries) {
            let was = index.entry(|name| old.get(name));
            if was.as_ref() == entry.as_ref().map(|[.., json]| json) {
                continue;
            }
            if was.is_some() {
                connection.prepare_cached(&index.delete)?.execute([pk, sk])?;
            }
            if let Some([partition, sort, json]) = entry {
                connection.prepare_cached(&index.insert)?.execute([pk, sk, partition, sort, json])?;
            }
        }
        Ok(true)
    }
}
