//! `landfall payouts`

use anyhow::{Result, ensure};
use landfall_handlers::payouts::{self, Payout};
use serde_json::json;

use crate::home;
use crate::options::Options;
use crate::output::{Table, note};

#[derive(clap::Args)]
pub struct Args {
    /// Only the payout with this id
    id: Option<String>,
}

pub async fn run(options: &Options, args: Args) -> Result<()> {
    let session = home::open(options).await?;
    let headings = ["PAYOUT", "SOURCE", "STATUS", "AMOUNT", "CURRENCY", "REFERENCE", "RAIL", "EXPECTED", "UPDATED"];
    let columns = [
        "payout_id",
        "source",
        "status",
        "amount",
        "currency",
        "external_ref",
        "rail_ref",
        "expected_delivery_date",
        "updated_at",
    ];
    let (mut table, mut is_empty) = (Table::new(options.json, headings), true);
    let print = |payout: Payout| {
        let mut row = json!({"payout_id": payout.payout_id, "source": payout.source});
        payout.fields().for_each(|(name, value)| row[name] = value.into());
        is_empty = false;
        Ok(table.row(&row, columns.map(|name| row[name].as_str().unwrap_or("-")))?)
    };
    let store = &session.store;
    payouts::read(store.client(), store.table(), args.id.as_deref(), print).await?;
    if is_empty {
        ensure!(args.id.is_none(), "no such payout is known; list them with: {}", session.command("payouts"));
        note(&format!("No payouts yet. A destination with handler = {:?} keeps them.", payouts::NAME));
    }
    Ok(table.flush()?)
}
