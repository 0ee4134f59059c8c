//! Ingest's table. A sender waits for one put, and the SDK would be a third of the work around it.

use anyhow::Result;
use async_trait::async_trait;
use landfall_gateway::store::DynamoDb;
use landfall_gateway::store::port::{AnyOf, Item, ItemWrite, Key, Page, Query, Reservation, Table, Written};
use landfall_gateway::store::typed_json::{Attributes, Typed};
use serde::{Deserialize, Serialize};

use crate::calls::{Calls, Refusal};

pub(crate) struct SignedPuts {
    pub calls: Calls,
    /// The same table, for every other call.
    pub sdk: DynamoDb,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct PutItem<'a> {
    table_name: &'a str,
    item: Typed<'a, Item>,
    #[serde(skip_serializing_if = "Option::is_none")]
    condition_expression: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expression_attribute_values: Option<Typed<'a, Item>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    return_values_on_condition_check_failure: Option<&'a str>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct FailedCheck {
    item: Option<Attributes>,
}

impl SignedPuts {
    async fn put(&self, item: Item, condition: AnyOf) -> Result<Written> {
        let (condition, values) = condition.expression();
        let input = PutItem {
            table_name: &self.sdk.name,
            item: Typed(&item),
            condition_expression: condition.as_deref(),
            expression_attribute_values: values.as_ref().map(Typed),
            return_values_on_condition_check_failure: condition.as_ref().map(|_| "ALL_OLD"),
        };
        let Err(error) = self.calls.json("dynamodb", "1.0", "DynamoDB_20120810.PutItem", &input).await else {
            return Ok(Written::Done);
        };
        match error.downcast_ref::<Refusal>() {
            Some(refusal) if refusal.code == "ConditionalCheckFailedException" => {
                let FailedCheck { item } = serde_json::from_slice(refusal.body())?;
                Ok(Written::Failed(0, item.map(|Attributes(item)| item)))
            }
            Some(refusal) if refusal.code == "TransactionConflictException" => Ok(Written::Busy),
            _ => Err(error),
        }
    }
}

#[async_trait]
impl Table for SignedPuts {
    async fn write(&self, writes: Vec<ItemWrite>) -> Result<Written> {
        match <[_; 1]>::try_from(writes) {
            Ok([ItemWrite::Put(item, condition)]) => self.put(item, condition).await,
            Ok(other) => self.sdk.write(other.into()).await,
            Err(several) => self.sdk.write(several).await,
        }
    }

    async fn get(&self, key: Key) -> Result<Option<Item>> {
        self.sdk.get(key).await
    }

    async fn get_many(&self, keys: Vec<Key>) -> Result<Vec<Option<Item>>> {
        self.sdk.get_many(keys).await
    }

    async fn query(&self, query: Query<'_>) -> Result<Page> {
        self.sdk.query(query).await
    }

    async fn reserve(&self, key: Key, reservation: Reservation) -> Result<Option<i64>> {
        self.sdk.reserve(key, reservation).await
    }
}

#[cfg(test)]
mod tests {
    use aws_sdk_dynamodb::primitives::Blob;
    use aws_sdk_dynamodb::types::AttributeValue::{B, Bool, Bs, L, M, N, Ns, Null, S, Ss};
    use landfall_gateway::store::port::Test;
    use serde_json::Value;

    use super::*;
    use crate::fake::Server;
    use crate::{TimeoutProfile, connections};

    const FOUND: &str = r#"{"__type":"com.amazonaws.dynamodb.v20120810#ConditionalCheckFailedException","message":"No",
        "Item":{"pk":{"S":"a"},"body":{"B":"AP8="},"more":{"M":{"list":{"L":[{"N":"1"},{"NULL":true}]}}}}}"#;

    #[tokio::test]
    async fn a_put_is_the_sdks_request_and_its_answer_is_read_as_the_sdk_reads_it() {
        let (text, bytes) = ("\"zoë\"\n".to_owned(), Blob::new([0, 255]));
        let sets = [Ss(vec![text.clone()]), Ns(vec!["1.5".into()]), Bs(vec![bytes.clone()])];
        let list = L([B(bytes), Bool(true), Null(true), N("7".into())].into_iter().chain(sets).collect());
        let item = Item::from([("pk".into(), S(text.clone())), ("more".into(), M([(text, list)].into()))]);
        let vacant = vec![Test::Lacks("pk"), Test::AtMost("expires", N("5".into()))];
        for (tests, status, body) in [
            (vec![], 200, "{}"),
            (vec![Test::Has("pk")], 400, r#"{"__type":"x#ConditionalCheckFailedException"}"#),
            (vacant.clone(), 400, FOUND),
            (vacant.clone(), 400, r#"{"__type":"x#TransactionConflictException"}"#),
            (vacant, 400, r#"{"__type":"x#ResourceNotFoundException"}"#),
        ] {
            let server = Server::answering(move |_| (status, body));
            let sdk = server.sdk(connections()).await;
            let table = SignedPuts {
                calls: Calls::with(&sdk, None, TimeoutProfile::Worker.retries()),
                sdk: DynamoDb { client: aws_sdk_dynamodb::Client::new(&sdk), name: "events".into() },
            };
            let put = || vec![ItemWrite::Put(item.clone(), AnyOf(tests.clone()))];
            assert_eq!(table.write(put()).await.ok(), table.sdk.write(put()).await.ok(), "{body}");

            let inputs = Vec::from_iter(server.bodies().iter().map(|it| serde_json::from_slice::<Value>(it).unwrap()));
            assert_eq!((&inputs[0], server.connections()), (&inputs[1], vec![0, 0]));
            for head in server.heads() {
                let parts = ["POST / ", "x-amz-json-1.0", "DynamoDB_20120810.PutItem", "/test/dynamodb/aws4_request"];
                assert!(parts.iter().all(|part| head.contains(part)), "{head}");
            }
        }
    }
}
