"""The usual inbox in Python: Powertools' idempotency around a send to SQS. It verifies nothing."""

import json
import os
from typing import Any

import boto3
from aws_lambda_powertools.utilities.idempotency import DynamoDBPersistenceLayer, IdempotencyConfig, idempotent
from aws_lambda_powertools.utilities.typing import LambdaContext

sqs = boto3.client("sqs")
store = DynamoDBPersistenceLayer(table_name=os.environ["TABLE"])
config = IdempotencyConfig(event_key_jmespath="powertools_json(body).id", raise_on_no_idempotency_key=True)


def receive(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    sqs.send_message(QueueUrl=os.environ["QUEUE_URL"], MessageBody=event["body"])
    return {"statusCode": 200, "body": json.dumps({"status": "accepted", "id": json.loads(event["body"])["id"]})}


handler = idempotent(receive, config=config, persistence_store=store)
