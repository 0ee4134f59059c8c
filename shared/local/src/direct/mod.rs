//! The store's own way to its items, through the SQLite tables in which Dynoxide keeps them.
//!
//! Those tables are no promise of Dynoxide's. A test compares each call with Dynoxide's own answer, and so shows
//! whether a newer version has changed them.

mod rows;
mod writer;

use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Context, Result};
use async_trait::async_trait;
use landfall_gateway::store::DynamoDb;
use landfall_gateway::store::port::{Item, ItemWrite, Key, Page, Query, Range, Reservation, Table, Written};
use rusqlite::{Connection, Params, params};

use crate::TABLE_NAME;
use crate::connection::{connect, lock};
use rows::{index_table, number_key, text_key};
use writer::Writer;

pub(crate) struct Direct {
    path: PathBuf,
    /// Those that no thread is using.
    readers: Mutex<Vec<Connection>>,
    writer: Writer,
    /// The same table, for what has an expression to be worked out.
    dynoxide: DynamoDb,
}

impl Direct {
    pub fn new(path: PathBuf, dynoxide: DynamoDb) -> Result<Self> {
        Ok(Self { writer: Writer::new(path.clone())?, path, readers: Mutex::default(), dynoxide })
    }

    /// It blocks, but only for a moment, since no writer keeps a reader waiting.
    async fn read<T>(&self, read: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        // Or a walk through many items would outlast its caller's time limit.
        tokio::task::consume_budget().await;
        let idle = lock(&self.readers).pop();
        let mut connection = idle.map_or_else(|| connect(&self.path), Ok)?;
        let result = read(&mut connection);
        lock(&self.readers).push(connection);
        result
    }
}

fn select(connection: &Connection, sql: &str, values: impl Params) -> Result<Vec<Item>> {
    connection.prepare_cached(sql)?.query_and_then(values, |row| rows::read(row.get_ref(0)?.as_str()?))?.collect()
}

fn get(connection: &Connection, Key { pk, sk }: &Key) -> Result<Option<Item>> {
    let sql = format!("SELECT item_json FROM {TABLE_NAME} WHERE pk = ? AND sk = ?");
    Ok(select(connection, &sql, [text_key(pk), text_key(sk)])?.pop())
}

fn query(connection: &Connection, Query { range, ascending, after, limit }: &Query<'_>) -> Result<Vec<Item>> {
    let ((beyond, within, order), limit) =
        (if *ascending { (">", "<=", "ASC") } else { ("<", ">=", "DESC") }, *limit as i64);
    // Each key sorts between "" and "~".
    let (least, most) = (String::new(), "~".to_owned());
    let (pk, is_first_in, first, last) = match range {
        Range::Between(pk, keys) => (pk, "=", text_key(keys.start()), text_key(keys.end())),
        Range::After(pk, after) => (pk, "", text_key(after), most.clone()),
        Range::Index { sort_key, shard, values } => {
            let (first, last) = (number_key(*values.start()), number_key(*values.end()));
            let (start, end) = if *ascending { ((first, least), last) } else { ((last, most), first) };
            let position = |item: &Item| {
                Some((number_key(item.get(*sort_key)?.as_n().ok()?.parse().ok()?), text_key(&Key::of(item).pk)))
            };
            let (time, pk) = after.map_or(Some(start), position).context("a page starts after no entry")?;
            let sql = format!(
                "SELECT item_json FROM {} WHERE gsi_pk = ? AND (gsi_sk, table_pk) {beyond} (?, ?) AND gsi_sk {within} ? \
                 ORDER BY gsi_sk {order}, table_pk {order} LIMIT ?",
                index_table(&format!("by-{sort_key}"))
            );
            return select(connection, &sql, params![number_key((*shard).into()), time, pk, end, limit]);
        }
    };
    let start = after.map_or(if *ascending { least } else { most }, |item| text_key(&Key::of(item).sk));
    // SQLite seeks by only one bound on each side, and a page's start is the nearer.
    let (first_column, last_column) = if after.is_none() {
        ("sk", "sk")
    } else if *ascending {
        ("+sk", "sk")
    } else {
        ("sk", "+sk")
    };
    let sql = format!(
        "SELECT item_json FROM {TABLE_NAME} WHERE pk = ? AND {first_column} >{is_first_in} ? AND {last_column} <= ? \
         AND {}sk {beyond} ? ORDER BY sk {order} LIMIT ?",
        if after.is_none() { "+" } else { "" }
    );
    select(connection, &sql, params![text_key(pk), first, last, start, limit])
}

#[async_trait]
impl Table for Direct {
    async fn get(&self, key: Key) -> Result<Option<Item>> {
        self.read(|connection| get(connection, &key)).await
    }

    async fn get_many(&self, keys: Vec<Key>) -> Result<Vec<Option<Item>>> {
        let get_all = |connection: &mut Connection| {
            // One transaction takes the file's lock once.
            let transaction = connection.transaction()?;
            keys.iter().map(|key| get(&transaction, key)).collect()
        };
        self.read(get_all).await
    }

    async fn query(&self, asked: Query<'_>) -> Result<Page> {
        Ok(Page::of(self.read(|connection| query(connection, &asked)).await?, &asked))
    }

    async fn write(&self, writes: Vec<ItemWrite>) -> Result<Written> {
        match writes.iter().any(|write| matches!(write, ItemWrite::Owners(_))) {
            true => self.dynoxide.write(writes).await,
            false => self.writer.write(writes).await,
        }
    }

    async fn reserve(&self, key: Key, reservation: Reservation) -> Result<Option<i64>> {
        self.dynoxide.reserve(key, reservation).await
    }

    fn is_local(&self) -> bool {
        true
    }
}
