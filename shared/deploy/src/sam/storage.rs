//! The table, the bucket, the queues and the secrets.

use serde_json::{Value, json};

use super::sections::{Sections, arn, reference, substitute};
use crate::plan::storage::{EXPIRY_ATTRIBUTE, INDEXES, Index, MAX_RECEIVES, Queue};
use crate::plan::{Secret, Stack};

/// The table's keys and indexes, in the form that both CloudFormation and `CreateTable` take.
pub fn table_properties() -> Value {
    let keys = |hash: &str, range: &str| json!([{"AttributeName": hash, "KeyType": "HASH"}, {"AttributeName": range, "KeyType": "RANGE"}]);
    let index = |index: &Index| {
        let projection = match index.includes {
            [] => json!({"ProjectionType": "KEYS_ONLY"}),
            names => json!({"ProjectionType": "INCLUDE", "NonKeyAttributes": names}),
        };
        json!({"IndexName": index.name, "KeySchema": keys("shard", index.sort_key), "Projection": projection})
    };
    let attributes = [("pk", "S"), ("sk", "S"), ("shard", "N")].into_iter().chain(INDEXES.map(|it| (it.sort_key, "N")));
    let attributes: Value =
        attributes.map(|(name, kind)| json!({"AttributeName": name, "AttributeType": kind})).collect();
    json!({
        "BillingMode": "PAY_PER_REQUEST",
        "AttributeDefinitions": attributes,
        "KeySchema": keys("pk", "sk"),
        "GlobalSecondaryIndexes": INDEXES.each_ref().map(index),
    })
}

pub(super) fn add(sections: &mut Sections, stack: &Stack) {
    let mut table = table_properties();
    let (of_table, of_bucket, of_queues) = match &stack.kms_key {
        Some(key) => (
            json!({"SSEEnabled": true, "SSEType": "KMS", "KMSMasterKeyId": key}),
            json!({"ServerSideEncryptionByDefault": {"SSEAlgorithm": "aws:kms", "KMSMasterKeyID": key}, "BucketKeyEnabled": true}),
            json!({"KmsMasterKeyId": key}),
        ),
        None => (
            json!({"SSEEnabled": true}),
            json!({"ServerSideEncryptionByDefault": {"SSEAlgorithm": "AES256"}}),
            json!({"SqsManagedSseEnabled": true}),
        ),
    };
    table["SSESpecification"] = of_table;
    table["TimeToLiveSpecification"] = json!({"AttributeName": EXPIRY_ATTRIBUTE, "Enabled": true});
    table["PointInTimeRecoverySpecification"] = json!({"PointInTimeRecoveryEnabled": true});
    sections.retain("Table", "AWS::DynamoDB::Table", table);

    // No lifecycle rule: only the sweeper knows when a body's record is gone.
    let bucket = json!({
        "BucketEncryption": {"ServerSideEncryptionConfiguration": [of_bucket]},
        "PublicAccessBlockConfiguration": {
            "BlockPublicAcls": true,
            "BlockPublicPolicy": true,
            "IgnorePublicAcls": true,
            "RestrictPublicBuckets": true,
        },
    });
    sections.retain("Bucket", "AWS::S3::Bucket", bucket);
    let only_tls = json!({
        "Effect": "Deny",
        "Principal": "*",
        "Action": "s3:*",
        "Resource": [arn("Bucket"), substitute("${Bucket.Arn}/*")],
        "Condition": {"Bool": {"aws:SecureTransport": "false"}},
    });
    let policy = json!({"Version": "2012-10-17", "Statement": [only_tls]});
    sections.add(
        "BucketPolicy",
        "AWS::S3::BucketPolicy",
        json!({"Bucket": reference("Bucket"), "PolicyDocument": policy}),
    );

    let kept = |queue: Queue| {
        let mut properties = of_queues.clone();
        properties["MessageRetentionPeriod"] = queue.retention().into();
        properties
    };
    sections.add(Queue::DeadLetters.id(), "AWS::SQS::Queue", kept(Queue::DeadLetters));
    for (queue, visibility) in stack.lanes() {
        let properties = &mut sections.add(queue.id(), "AWS::SQS::Queue", kept(queue))["Properties"];
        properties["VisibilityTimeout"] = visibility.into();
        properties["RedrivePolicy"] =
            json!({"deadLetterTargetArn": arn(Queue::DeadLetters.id()), "maxReceiveCount": MAX_RECEIVES});
    }
    stack.secrets.iter().for_each(|secret| add_secret(sections, secret, stack));

    sections.output("TableName", "The events and their deliveries", reference("Table"));
    sections.output("BucketName", "Bodies too large for the table", reference("Bucket"));
    sections.output("QueueUrl", "Wakes the processor", reference("Queue"));
    sections.output("SlowQueueUrl", "Wakes the processor for slow destinations", reference("SlowQueue"));
    sections.output("DeadLetterQueueUrl", "Messages that the processor could not handle", reference("DeadLetterQueue"));
}

fn add_secret(sections: &mut Sections, Secret { id, description, is_generated }: &Secret, stack: &Stack) {
    let mut properties = json!({"Description": description});
    if *is_generated {
        let (length, punctuation) = (Secret::GENERATED_LENGTH, Secret::excluded_characters());
        properties["GenerateSecretString"] =
            json!({"PasswordLength": length, "ExcludePunctuation": true, "ExcludeCharacters": punctuation});
    }
    if let Some(key) = &stack.kms_key {
        properties["KmsKeyId"] = json!(key);
    }
    sections.retain(id, "AWS::SecretsManager::Secret", properties);
    // A deploy prints this. An output's description must be a literal, so it cannot have the stack's name.
    sections.output(&format!("{id}Arn"), &format!("{description} --stack <stack>"), reference(id));
}
