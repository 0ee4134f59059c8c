//! A transaction as plain reads see it on AWS: its items appear one by one, and meanwhile no other write reaches them.

use std::sync::Arc;
use std::time::Duration;

use landfall_local::Reply;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::world::World;

/// The items that a request writes or checks.
fn keys(request: &Value) -> Vec<String> {
    let key = |write: &Value| {
        let item = write.get("Item").or(write.get("Key"))?;
        Some(format!("{} {}", item["pk"], item["sk"]))
    };
    match request["TransactItems"].as_array() {
        Some(writes) => writes.iter().filter_map(|write| key(action(write))).collect(),
        None => key(request).into_iter().collect(),
    }
}

/// What is inside a `Put`, `Update`, `Delete` or `ConditionCheck`.
fn action(write: &Value) -> &Value {
    write.as_object().unwrap().values().next().unwrap()
}

/// The write's condition alone, if it has one.
fn condition(write: &Value) -> Option<Value> {
    let mut check = action(write).as_object()?.clone();
    check.get("ConditionExpression")?;
    if let Some(item) = check.remove("Item") {
        check.insert("Key".into(), json!({"pk": item["pk"], "sk": item["sk"]}));
    }
    check.remove("UpdateExpression");
    Some(json!({"ConditionCheck": check}))
}

impl World {
    /// Whether `request` names an item of a transaction that is under way.
    pub(crate) fn meets_a_transaction(&self, request: &str) -> bool {
        let locked = &self.state().locked;
        !locked.is_empty() && keys(&serde_json::from_str(request).unwrap()).iter().any(|key| locked.contains(key))
    }

    fn transact(&self, writes: Vec<Value>) -> Reply {
        self.dynoxide().answer("TransactWriteItems", json!({"TransactItems": writes}).to_string().as_bytes())
    }

    /// Commits the transaction last item first, with `gap` between any two. None if it has to be refused.
    /// Landfall's record is the first item, so its order entries and hold entries are seen before it.
    pub(crate) async fn commit_one_by_one(self: Arc<Self>, request: &str, gap: Duration) -> Option<Reply> {
        let parsed: Value = serde_json::from_str(request).unwrap();
        let writes = parsed["TransactItems"].as_array()?.clone();
        let conditions: Vec<_> = writes.iter().filter_map(condition).collect();
        if self.meets_a_transaction(request) || !conditions.is_empty() && self.transact(conditions).status != 200 {
            return None;
        }
        let keys = keys(&parsed);
        self.state().locked.extend(keys.clone());
        // It ends whatever becomes of its caller.
        let commit = tokio::spawn(async move {
            for (index, write) in writes.into_iter().enumerate().rev() {
                if write.get("ConditionCheck").is_none() {
                    assert_eq!(self.transact(vec![write]).status, 200);
                }
                sleep(gap * u32::from(index > 0)).await;
            }
            self.state().locked.retain(|key| !keys.contains(key));
        });
        commit.await.unwrap();
        Some(Reply { status: 200, body: "{}".into() })
    }
}
