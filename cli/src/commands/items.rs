//! `landfall items`: what destinations with `commit = true` have written.

use anyhow::{Result, ensure};
use landfall_core::printable::inline;
use landfall_gateway::store::{OWNERS_PREFIX, TypedItem};
use serde_json::Value;

use crate::home;
use crate::options::Options;
use crate::output::{note, report};

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Args {
    /// The items of Landfall's table with this pk, which starts with app#
    pk: Option<String>,
    /// All the items of this table of yours
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
}

pub async fn run(options: &Options, Args { pk, table }: Args) -> Result<()> {
    let (session, mut is_empty) = (home::open(options).await?, true);
    let print = |item: TypedItem| {
        is_empty = false;
        Ok(report(options.json, &item, &describe(&item))?)
    };
    if let Some(table) = table {
        session.store.read_table(&table, print).await?;
    } else if let Some(pk) = pk {
        ensure!(pk.starts_with(OWNERS_PREFIX), "the pk of your own items starts with {OWNERS_PREFIX}");
        session.store.read_partition(&pk, print).await?;
    }
    if is_empty {
        note("There is no such item.");
    }
    Ok(())
}

fn describe(item: &TypedItem) -> String {
    let attribute = |(name, typed): (&String, &Value)| {
        let value = typed.as_object().and_then(|typed| typed.values().next()).unwrap_or(typed);
        format!("{name}={}", value.as_str().map_or_else(|| value.to_string(), Into::into))
    };
    let (keys, others): (Vec<_>, Vec<_>) = item.iter().partition(|(name, _)| ["pk", "sk"].contains(&name.as_str()));
    inline(&keys.into_iter().chain(others).map(attribute).collect::<Vec<_>>().join("  "))
}
