//! A destination with `commit = true` whose writes are not idempotent, so that a second commit shows.

use serde_json::json;

use crate::attempts::Sent;
use crate::ledger::{self, Line};
use crate::process::Process;

/// The destination's name.
pub const NAME: &str = "books";
const KEY: &str = "app#books";

/// The answer that counts `sent` and lists it.
pub fn answer(sent: &Sent) -> String {
    let update = json!({
        "Key": {"pk": {"S": KEY}, "sk": {"S": "-"}},
        "UpdateExpression": "ADD events :one SET entries = list_append(if_not_exists(entries, :none), :line)",
        "ExpressionAttributeValues": {
            ":one": {"N": "1"},
            ":none": {"L": []},
            ":line": {"L": [{"S": format!("{} {}", sent.stale, sent.event_id)}]},
        },
    });
    json!({"writes": [{"Update": update}]}).to_string()
}

/// The counter, and what has been committed, in order.
pub async fn read(gateway: &Process) -> (usize, Vec<Line>) {
    let item = ledger::item(&gateway.world, KEY).await;
    (item.get("events").map_or(0, |count| count.as_n().unwrap().parse().unwrap()), ledger::lines(&item))
}
