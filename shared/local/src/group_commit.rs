//! Puts that wait together share one of SQLite's commits, and so one write to the disk.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};

use dynoxide::actions::transact_write_items::{TransactPut, TransactWriteItem, TransactWriteItemsRequest};
use dynoxide::{AttributeValue, Database};
use serde::Deserialize;
use tokio::sync::oneshot;
use tokio::task::spawn_blocking;

/// A transaction takes no more.
const LARGEST_GROUP: usize = 100;

/// A `PutItem` that means the same in a transaction, as one that asks for the old item does not.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "PascalCase")]
struct Put {
    table_name: String,
    item: HashMap<String, AttributeValue>,
    condition_expression: Option<String>,
    expression_attribute_names: Option<HashMap<String, String>>,
    expression_attribute_values: Option<HashMap<String, AttributeValue>>,
    return_values_on_condition_check_failure: Option<String>,
}

#[derive(Default)]
struct Waiting {
    puts: VecDeque<(TransactWriteItem, oneshot::Sender<()>)>,
    is_writing: bool,
}

#[derive(Clone, Default)]
pub(crate) struct GroupCommit(Arc<Mutex<Waiting>>);

impl GroupCommit {
    /// Says whether the `PutItem` is stored. If not, it has changed nothing, and making it alone gives its answer.
    pub async fn put(&self, database: &Database, request: &[u8]) -> bool {
        let Ok(put) = serde_json::from_slice::<Put>(request) else { return false };
        let put = TransactPut {
            table_name: put.table_name,
            item: put.item,
            condition_expression: put.condition_expression,
            expression_attribute_names: put.expression_attribute_names,
            expression_attribute_values: put.expression_attribute_values,
            return_values_on_condition_check_failure: put.return_values_on_condition_check_failure,
        };
        let (stored, answer) = oneshot::channel();
        let was_writing = self.change(|waiting| {
            waiting.puts.push_back((TransactWriteItem { put: Some(put), ..TransactWriteItem::default() }, stored));
            std::mem::replace(&mut waiting.is_writing, true)
        });
        if !was_writing {
            let (group, database) = (self.clone(), database.clone());
            spawn_blocking(move || group.write_all(&database));
        }
        answer.await.is_ok()
    }

    fn change<T>(&self, edit: impl FnOnce(&mut Waiting) -> T) -> T {
        edit(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn write_all(&self, database: &Database) {
        let next_group = |waiting: &mut Waiting| {
            let size = waiting.puts.len().min(LARGEST_GROUP);
            waiting.is_writing = size > 0;
            waiting.is_writing.then(|| waiting.puts.drain(..size).unzip::<_, _, Vec<_>, Vec<_>>())
        };
        while let Some((transact_items, callers)) = self.change(next_group) {
            if database.transact_write_items(TransactWriteItemsRequest { transact_items, ..Default::default() }).is_ok()
            {
                callers.into_iter().for_each(|caller| _ = caller.send(()));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use tokio::task::JoinSet;

    use crate::{TABLE_NAME, Table, Wire};

    #[tokio::test]
    async fn each_put_of_a_burst_gets_the_answer_that_it_would_get_alone() {
        let (table, mut puts) = (Table::in_memory().unwrap(), JoinSet::new());
        let key = |number: usize| json!({"pk": {"S": (number % 250).to_string()}, "sk": {"S": "-"}});
        for number in 0..300 {
            let (table, mut item) = (table.clone(), key(number));
            item["by"] = json!({"N": number.to_string()});
            let put = json!({"TableName": TABLE_NAME, "Item": item, "ConditionExpression": "attribute_not_exists(pk)"});
            puts.spawn(async move { (number, table.call("PutItem", put.to_string().as_bytes()).await.unwrap()) });
        }
        for (number, reply) in puts.join_all().await {
            let get = json!({"TableName": TABLE_NAME, "Key": key(number)}).to_string();
            let stored: Value = serde_json::from_str(&table.answer("GetItem", get.as_bytes()).body).unwrap();
            let has_won = stored["Item"]["by"]["N"].as_str().unwrap() == number.to_string();
            assert_eq!(reply.status == 200, has_won);
            assert_eq!(reply.body.contains("ConditionalCheckFailedException"), !has_won);
        }
    }
}
