//! `commit = true`: the writes that a destination answers with, and the tables that they may go to.

use std::collections::BTreeMap;

use landfall_deploy::plan::{Grant, Resource};

use super::keys::{Keys, aws_name, key_grant};
use crate::error::{Mistake, unknown};

/// What a transaction needs for each kind of write.
const ACTIONS: [&str; 4] =
    ["dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem", "dynamodb:ConditionCheckItem"];

/// Where a destination's writes may go, beside the `app#` items of Landfall's own table.
#[derive(Clone, Debug)]
pub struct Commit {
    /// The owner's tables, by name or ARN.
    pub tables: Vec<String>,
    /// For the tables that `dev` creates, the partition key and any sort key.
    pub local_keys: BTreeMap<String, Vec<KeyAttribute>>,
    /// The customer-managed key that encrypts the tables.
    kms_key: Option<String>,
}

/// An attribute of a table's key, written as `name` or `name:N`.
#[derive(Clone, Debug)]
pub struct KeyAttribute {
    /// Its name.
    pub name: String,
    /// `S`, `N` or `B`.
    pub kind: String,
}

pub(super) fn read(keys: &Keys<'_>) -> Result<Option<Commit>, Mistake> {
    let Some(commit) = keys.get::<bool>("commit")? else {
        let stray = keys.table.keys().find(|key| ["tables", "local_keys", "kms_key"].contains(&&**key.get_ref()));
        return stray.map_or(Ok(None), |key| Err(Mistake::at(key, format!("{key} needs commit = true"))));
    };
    let tables: Vec<_> = keys.list("tables", r#"["ledger"]"#)?.iter().map(aws_name).collect::<Result<_, _>>()?;
    let mut local_keys = BTreeMap::new();
    if let Some(written) = keys.get::<BTreeMap<String, Vec<String>>>("local_keys")? {
        for (table, attributes) in written.get_ref() {
            if !tables.iter().any(|known| table_name(known) == table) {
                return Err(Mistake::at(&written, unknown("table", table, tables.iter().map(|it| table_name(it)))));
            }
            let key: Option<Vec<_>> = attributes.iter().map(|text| attribute(text)).collect();
            let Some(key) = key.filter(|key| (1..=2).contains(&key.len())) else {
                let example = format!("{table} = [\"account\", \"entry:N\"]");
                return Err(Mistake::at(&written, format!("list a partition key and any sort key, as in {example}")));
            };
            local_keys.insert(table.clone(), key);
        }
    }
    let kms_key = keys.kms_key()?;
    Ok(commit.into_inner().then_some(Commit { tables, local_keys, kms_key }))
}

fn attribute(text: &str) -> Option<KeyAttribute> {
    let (name, kind) = text.trim().rsplit_once(':').unwrap_or((text.trim(), "S"));
    (!name.is_empty() && ["S", "N", "B"].contains(&kind)).then(|| KeyAttribute { name: name.into(), kind: kind.into() })
}

/// A table's name, from that or its ARN.
pub fn table_name(table: &str) -> &str {
    table.rsplit('/').next().unwrap_or(table)
}

impl Commit {
    pub(super) fn grants(&self) -> Vec<Grant> {
        let table = |table: &String| Grant::new(&ACTIONS, [Resource::named("dynamodb", "table/", table)]);
        key_grant(&self.kms_key, &["kms:Decrypt"]).into_iter().chain(self.tables.iter().map(table)).collect()
    }

    /// Adds its tables to a destination's [places](super::SinkSettings::places).
    pub(super) fn places(&self) -> impl Iterator<Item = (&'static str, String)> {
        self.tables.iter().map(|table| ("tables", table.clone()))
    }

    pub(super) fn warnings(&self) -> impl Iterator<Item = String> {
        (self.kms_key.is_some() && self.tables.is_empty())
            .then(|| "kms_key has no effect without tables".into())
            .into_iter()
    }
}
