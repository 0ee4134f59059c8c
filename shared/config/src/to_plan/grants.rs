//! What each function's role may do. A destination's own grants are with its type, in `sink`.

use landfall_deploy::plan::storage::Queue;
use landfall_deploy::plan::{Grant, Resource};
use landfall_providers::{Provider, Scheme};

use crate::sink::HandlerConfig;
use crate::{Config, SecretName, Source};

const LANES: [Resource; 2] = [Resource::Queue(Queue::Fast), Resource::Queue(Queue::Slow)];

fn query_indexes() -> Grant {
    Grant::new(&["dynamodb:Query"], ["by-due", "by-open", "by-received"].map(Resource::Index))
}

fn read_secret(secret: &SecretName) -> Grant {
    Grant::new(&["secretsmanager:GetSecretValue"], [Resource::Secret(secret.logical_id())])
}

fn on_bodies(actions: &[&'static str]) -> Grant {
    Grant::new(actions, [Resource::Objects("bodies/*".into())])
}

/// What a drain needs: it moves a large body from the spill to its place. An erasure runs one too.
fn drain_and_erase() -> [Grant; 2] {
    let on_spill = Grant::new(&["s3:GetObject", "s3:DeleteObject"], [Resource::Objects("spill/*".into())]);
    [on_bodies(&["s3:GetObject", "s3:PutObject", "s3:DeleteObject"]), on_spill]
}

/// What storing one of `source`'s events may write.
fn event_keys(config: &Config, source: &Source, nonces: Vec<String>) -> Vec<String> {
    let (name, mut keys) = (&source.name, vec![format!("event#{}#*", source.name)]);
    keys.extend(nonces);
    keys.extend(source.provider.feed().map(|_| format!("twin#{name}#*")));
    // The puts of a transaction need no other action.
    keys.extend(config.sorted_destinations(source).map(|to| format!("order#{}#*", to.name)));
    keys
}

fn own_bodies(source: &Source) -> Grant {
    let actions = ["s3:GetObject", "s3:PutObject", "s3:DeleteObject"];
    Grant::new(&actions, [Resource::Objects(format!("bodies/*/*/{}/*", source.name))])
}

pub(super) fn reconciler(config: &Config, source: &Source, secrets: &[SecretName]) -> Vec<Grant> {
    let document = |kind| format!("{kind}#{}", source.name);
    let on_table = |action, partition_keys| Grant { partition_keys, ..Grant::new(&[action], [Resource::Table]) };
    let read = [event_keys(config, source, Vec::new()), ["subscription", "backfill", "reconcile"].map(document).into()];
    let mut grants = vec![
        on_table("dynamodb:GetItem", read.concat()),
        on_table("dynamodb:BatchGetItem", vec![format!("event#{}#*", source.name)]),
        // For the source's first event. The index has only keys and types.
        Grant::new(&["dynamodb:Query"], [Resource::Index("by-received")]),
        // For the source's URLs, by which it knows its subscription.
        Grant::new(&["ssm:GetParametersByPath"], [Resource::Manifest]),
    ];
    // GitHub is asked to send again, so ingest stores its events.
    let written = match source.provider.name {
        "github" => vec![document("reconcile")],
        "properly" => read.concat(),
        _ => [event_keys(config, source, Vec::new()), vec![document("reconcile")]].concat(),
    };
    grants.push(on_table("dynamodb:PutItem", written));
    if source.provider.name != "github" {
        grants.extend([own_bodies(source), Grant::new(&["sqs:SendMessage"], [Resource::Queue(Queue::Slow)])]);
    }
    grants.extend(secrets.iter().map(read_secret));
    grants
}

pub(super) fn ingest(config: &Config, source: &Source) -> Vec<Grant> {
    let has_nonces = source.provider.schemes.iter().any(Scheme::has_nonce);
    let nonces = if has_nonces { vec![format!("nonce#{}#*", source.name), "nonce##*".into()] } else { Vec::new() };
    let partition_keys = event_keys(config, source, nonces);
    let mut grants = vec![
        Grant { partition_keys, ..Grant::new(&["dynamodb:PutItem"], [Resource::Table]) },
        // It reads a body only to compare it with a request that has the same id, and deletes that request's copy.
        own_bodies(source),
        Grant::new(&["sqs:SendMessage"], [Resource::Queue(Queue::Fast)]),
    ];
    let own_spill = Resource::Objects(format!("spill/{}/*", source.name));
    grants.extend(config.stack.spill.then(|| Grant::new(&["s3:PutObject"], [own_spill])));
    grants.extend(source.secrets().iter().map(read_secret));
    grants
}

pub(super) fn processor(config: &Config) -> Vec<Grant> {
    let mut grants = vec![
        Grant::new(&HandlerConfig::TABLE_ACTIONS, [Resource::Table]),
        // It also runs the jobs, which list events and may erase them.
        query_indexes(),
        // Without this, S3 reports a missing object as a denied one.
        Grant::new(&["s3:ListBucket"], [Resource::Bucket]),
        Grant::new(&["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes", "sqs:SendMessage"], LANES),
    ];
    grants.extend(drain_and_erase());
    grants.extend(config.processor_secrets().iter().map(read_secret));
    for grant in config.destinations.values().flat_map(|destination| destination.sink.grants()) {
        if !grants.contains(&grant) {
            grants.push(grant);
        }
    }
    if config.stack.vpc.is_some() {
        // Lambda manages the function's network interfaces through its role.
        let actions = [
            "ec2:CreateNetworkInterface",
            "ec2:DescribeNetworkInterfaces",
            "ec2:DescribeSubnets",
            "ec2:DeleteNetworkInterface",
            "ec2:AssignPrivateIpAddresses",
            "ec2:UnassignPrivateIpAddresses",
        ];
        grants.push(Grant::new(&actions, [Resource::Any]));
    }
    grants
}

pub(super) fn console(config: &Config) -> Vec<Grant> {
    let mut grants = vec![
        Grant::new(&HandlerConfig::TABLE_ACTIONS, [Resource::Table]),
        query_indexes(),
        Grant::new(&["s3:ListBucket"], [Resource::Bucket]),
        Grant::new(&["sqs:SendMessage"], LANES),
        Grant::new(&["ssm:GetParametersByPath"], [Resource::Manifest]),
        // For the counts of refused requests. A metric has no ARN.
        Grant::new(&["cloudwatch:GetMetricData"], [Resource::Any]),
    ];
    grants.extend(drain_and_erase());
    grants.extend(config.console_secrets().iter().map(read_secret));
    grants
}

pub(super) fn sweeper(config: &Config) -> Vec<Grant> {
    let mut grants = vec![
        Grant::new(&HandlerConfig::TABLE_ACTIONS, [Resource::Table]),
        query_indexes(),
        Grant::new(&["s3:ListBucket"], [Resource::Bucket]),
        on_bodies(&["s3:DeleteObject"]),
        Grant::new(&["sqs:SendMessage"], LANES),
    ];
    // The migration reads stored events, and copies those whose ids have changed.
    let providers = || config.sources.values().map(|source| &source.provider);
    // Before it removes a body, it takes what retries are compared with.
    let removes_bodies = config.sources.values().any(|source| source.body_retention.is_some());
    if providers().any(Provider::has_changed_ids) {
        grants.push(on_bodies(&["s3:GetObject", "s3:PutObject"]));
    } else if providers().any(Provider::signs_without_time) || removes_bodies {
        grants.push(on_bodies(&["s3:GetObject"]));
    }
    grants
}
