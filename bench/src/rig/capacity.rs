//! The units that DynamoDB would bill for a call, from the items as they were before and after it.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use landfall_deploy::sam::table_properties;
use landfall_local::{Reply, Table};
use serde_json::{Value, json};

pub const READ_UNITS: &str = "read units";
/// The table's and the indexes' together. Each index is also counted under its name.
pub const WRITE_UNITS: &str = "write units";
pub const TABLE_BYTES: &str = "bytes in the table";
/// The size of each item that is written, each time.
pub const WRITTEN_BYTES: &str = "bytes written";
pub const OBJECT_BYTES: &str = "bytes in the bucket";
/// What DynamoDB adds to each stored item and index entry.
const OVERHEAD: usize = 100;

/// Calls by their operation's name, and the amounts above.
#[derive(Default)]
pub struct Tally(pub BTreeMap<String, f64>);

impl Tally {
    pub fn add(&mut self, what: &str, amount: f64) {
        *self.0.entry(what.into()).or_default() += amount;
    }

    pub fn get(&self, what: &str) -> f64 {
        self.0.get(what).copied().unwrap_or_default()
    }
}

pub fn answer_and_count(table: &Table, operation: &str, request: &[u8], tally: &mut Tally) -> Result<Reply> {
    let input: Value = serde_json::from_slice(request)?;
    let (writes, factor) = match operation {
        "GetItem" | "Query" => {
            let reply = table.answer(operation, request);
            let output: Value = serde_json::from_str(&reply.body)?;
            let bytes: usize = elements(&output["Items"]).chain([&output["Item"]]).map(size).sum();
            let share = if input["ConsistentRead"] == true { 1.0 } else { 0.5 };
            tally.add(READ_UNITS, share * units(bytes, 4096));
            return Ok(reply);
        }
        "PutItem" | "UpdateItem" | "DeleteItem" => (vec![&input], 1.0),
        "TransactWriteItems" => {
            (elements(&input["TransactItems"]).filter_map(|write| write.as_object()?.values().next()).collect(), 2.0)
        }
        _ => bail!("{operation} is not counted here"),
    };
    let before = writes.iter().map(|write| stored(table, write)).collect::<Result<Vec<_>>>()?;
    let reply = table.answer(operation, request);
    for (write, old) in writes.into_iter().zip(before) {
        count_write(&old, &stored(table, write)?, factor, tally);
    }
    Ok(reply)
}

fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The item that `write` is for, or null.
fn stored(table: &Table, write: &Value) -> Result<Value> {
    let item = write.get("Key").unwrap_or(&write["Item"]);
    let get = json!({"TableName": write["TableName"], "Key": {"pk": item["pk"], "sk": item["sk"]}});
    Ok(serde_json::from_str::<Value>(&table.answer("GetItem", get.to_string().as_bytes()).body)?["Item"].take())
}

fn units(bytes: usize, per_unit: usize) -> f64 {
    bytes.div_ceil(per_unit).max(1) as f64
}

fn size(item: &Value) -> usize {
    let attribute = |(name, value): (&String, &Value)| {
        let text = |kind| value[kind].as_str().unwrap_or_default();
        let digits = text("N").trim_matches('0').len();
        let number = if text("N").is_empty() { 0 } else { digits.div_ceil(2) + 1 };
        name.len() + text("S").len() + text("B").trim_end_matches('=').len() * 3 / 4 + number
    };
    item.as_object().into_iter().flatten().map(attribute).sum()
}

/// What `index` holds of `item`, or null.
fn entry(item: &Value, index: &Value) -> Value {
    let keys = || elements(&index["KeySchema"]).filter_map(|key| key["AttributeName"].as_str());
    if keys().any(|key| item[key].is_null()) {
        return Value::Null;
    }
    let included = elements(&index["Projection"]["NonKeyAttributes"]).filter_map(Value::as_str);
    keys().chain(["pk", "sk"]).chain(included).map(|name| (name, item[name].clone())).collect()
}

fn count_write(old: &Value, new: &Value, factor: f64, tally: &mut Tally) {
    let kept = |item: &Value| if item.is_null() { 0.0 } else { (size(item) + OVERHEAD) as f64 };
    tally.add(WRITE_UNITS, factor * units(size(old).max(size(new)), 1024));
    tally.add(WRITTEN_BYTES, size(new) as f64);
    // The lease on an event's first attempts is gone in a day or two.
    if !new["pk"]["S"].as_str().is_some_and(|pk| pk.starts_with("first#")) {
        tally.add(TABLE_BYTES, kept(new) - kept(old));
    }
    for index in elements(&table_properties()["GlobalSecondaryIndexes"]) {
        let (old, new) = (entry(old, index), entry(new, index));
        if old != new {
            // A changed key is a delete and a put.
            let writes = [&old, &new].into_iter().filter(|entry| !entry.is_null());
            let writes = writes.map(|entry| units(size(entry), 1024)).sum();
            tally.add(WRITE_UNITS, writes);
            tally.add(index["IndexName"].as_str().unwrap_or_default(), writes);
            tally.add(TABLE_BYTES, kept(&new) - kept(&old));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_is_billed_on_the_larger_item_and_on_each_index_that_it_changes() {
        let table = Table::in_memory().unwrap();
        let bill = |operation, input: Value| {
            let mut tally = Tally::default();
            let reply = answer_and_count(&table, operation, input.to_string().as_bytes(), &mut tally).unwrap();
            assert_eq!(reply.status, 200, "{}", reply.body);
            [WRITE_UNITS, "by-due", READ_UNITS].map(|what| tally.get(what))
        };
        let put = |doc: usize, due: &str| {
            let (key, doc) = (json!({"S": "k"}), json!({"S": "x".repeat(doc)}));
            json!({"TableName": "landfall", "Item": {"pk": key, "sk": key, "doc": doc, "shard": {"N": "1"}, "due": {"N": due}}})
        };
        // The names and the other values take 21 bytes.
        assert_eq!(bill("PutItem", put(1003, "1")), [2.0, 1.0, 0.0]);
        assert_eq!(bill("PutItem", put(1004, "1")), [2.0, 0.0, 0.0]);
        assert_eq!(bill("PutItem", put(1, "2")), [4.0, 2.0, 0.0]);
        assert_eq!(bill("TransactWriteItems", json!({"TransactItems": [{"Put": put(5000, "2")}]})), [10.0, 0.0, 0.0]);
        let key = json!({"TableName": "landfall", "Key": {"pk": {"S": "k"}, "sk": {"S": "k"}}});
        assert_eq!(bill("GetItem", key.clone()), [0.0, 0.0, 1.0]);
        assert_eq!(bill("DeleteItem", key), [6.0, 1.0, 0.0]);
        // As ingest stores an event with its order entry: both items count double, and the index once.
        let entry = json!({"TableName": "landfall", "Item": {"pk": {"S": "order"}, "sk": {"S": "at"}}});
        let both = json!({"TransactItems": [{"Put": put(1500, "1")}, {"Put": entry}]});
        assert_eq!(bill("TransactWriteItems", both), [7.0, 1.0, 0.0]);
    }
}
