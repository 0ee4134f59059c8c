//! The usual inbox in Rust: a conditional put, then a send, then the answer. It verifies nothing.

use aws_sdk_dynamodb::types::AttributeValue;
use lambda_http::{Error, Request, run, service_fn};
use serde_json::{Value, json};

struct Inbox {
    dynamodb: aws_sdk_dynamodb::Client,
    sqs: aws_sdk_sqs::Client,
    table: String,
    queue_url: String,
}

impl Inbox {
    async fn receive(&self, request: Request) -> Result<Value, Error> {
        let body = str::from_utf8(request.body())?;
        let event: Value = serde_json::from_str(body)?;
        let id = event["id"].as_str().ok_or("the event has no id")?;
        let put = (self.dynamodb.put_item().table_name(&self.table))
            .item("id", AttributeValue::S(id.into()))
            .item("body", AttributeValue::S(body.into()))
            .condition_expression("attribute_not_exists(id)");
        match put.send().await {
            Err(error) if error.as_service_error().is_some_and(|e| e.is_conditional_check_failed_exception()) => {
                return Ok(json!({"status": "duplicate", "id": id}));
            }
            result => result?,
        };
        self.sqs.send_message().queue_url(&self.queue_url).message_body(id).send().await?;
        Ok(json!({"status": "accepted", "id": id}))
    }
}

#[tokio::main]
async fn main() -> Result<(), Error> {
    let sdk = aws_config::load_from_env().await;
    let inbox = &Inbox {
        dynamodb: aws_sdk_dynamodb::Client::new(&sdk),
        sqs: aws_sdk_sqs::Client::new(&sdk),
        table: std::env::var("TABLE")?,
        queue_url: std::env::var("QUEUE_URL")?,
    };
    run(service_fn(|request| inbox.receive(request))).await
}
