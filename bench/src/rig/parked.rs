//! How many deliveries are parked. No command tells these from others that wait, so this reads the table.

use std::time::Duration;

use anyhow::{Context, Result};
use landfall_local::{TABLE_NAME, Table};
use serde_json::{Value, json};

/// How long a delivery waits before the sweeper parks it.
pub const AFTER: Duration = Duration::from_secs(60);

pub fn count(table: &Table) -> Result<usize> {
    let query = json!({
        "TableName": TABLE_NAME, "Select": "COUNT",
        "KeyConditionExpression": "pk = :pk", "ExpressionAttributeValues": {":pk": {"S": "parked"}},
    });
    let output: Value = serde_json::from_str(&table.answer("Query", query.to_string().as_bytes()).body)?;
    Ok(output["Count"].as_u64().with_context(|| format!("the table answered {output}"))? as usize)
}
