//! A command's shorter way to the records, through the SQLite tables in which Dynoxide keeps them.
//!
//! Those tables are no promise of Dynoxide's. The tests here compare each call with Dynoxide's own answer, and so show
//! whether a newer version has changed them.

mod rows;
#[cfg(test)]
mod tests;
mod writer;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use async_trait::async_trait;
use landfall_gateway::store::{DirectTable, IndexQuery};
use rusqlite::{Connection, params};

use crate::TABLE_NAME;
use crate::connection::{connect, lock};
use rows::{Item, index_table, number_key, text_key};
use writer::Writer;

pub(crate) struct Direct {
    path: PathBuf,
    /// Those that no thread is using.
    readers: Mutex<Vec<Connection>>,
    writer: Arc<Writer>,
}

impl Direct {
    pub fn new(path: PathBuf) -> Result<Self> {
        Ok(Self { writer: Writer::new(path.clone())?.into(), path, readers: Mutex::default() })
    }

    fn read<T>(&self, read: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let idle = lock(&self.readers).pop();
        let mut connection = idle.map_or_else(|| connect(&self.path), Ok)?;
        // One transaction takes the file's lock once.
        let result = read(&*connection.transaction()?);
        lock(&self.readers).push(connection);
        result
    }
}

#[async_trait]
impl DirectTable for Direct {
    fn get_many(&self, keys: &[(&str, &str)]) -> Result<Vec<Option<Item>>> {
        let get = |connection: &Connection| {
            let mut select =
                connection.prepare_cached(&format!("SELECT item_json FROM {TABLE_NAME} WHERE pk = ? AND sk = ?"))?;
            let one = |(pk, sk): &(&str, &str)| {
                let mut found = select.query([text_key(pk), text_key(sk)])?;
                found.next()?.map(|row| rows::read(row.get_ref(0)?.as_str()?)).transpose()
            };
            keys.iter().map(one).collect()
        };
        self.read(get).context("cannot read the table")
    }

    fn query(&self, IndexQuery { index, shard, range, ascending, after, limit }: &IndexQuery<'_>) -> Result<Vec<Item>> {
        let (table, (first, last)) = (index_table(index), range.clone().into_inner());
        // Each key sorts between "" and "~".
        let (start, end, beyond, within, order) =
            if *ascending { ((first, ""), last, ">", "<=", "ASC") } else { ((last, "~"), first, "<", ">=", "DESC") };
        let (time, pk) = after.map_or((start.0, start.1.into()), |(time, pk)| (time, text_key(pk)));
        let sql = format!(
            "SELECT item_json FROM {table} WHERE gsi_pk = ? AND (gsi_sk, table_pk) {beyond} (?, ?) AND gsi_sk {within} ? \
             ORDER BY gsi_sk {order}, table_pk {order} LIMIT ?"
        );
        self.read(|connection| {
            let values = params![number_key((*shard).into()), number_key(time), pk, number_key(end), *limit as i64];
            let mut select = connection.prepare_cached(&sql)?;
            select.query_and_then(values, |row| rows::read(row.get_ref(0)?.as_str()?))?.collect()
        })
    }

    async fn replace(&self, item: Item, revision: &str) -> Result<bool> {
        self.writer.replace(item, revision).await.context("cannot write to the table")
    }
}
