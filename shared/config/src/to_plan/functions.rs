//! The kinds of function.

use std::collections::BTreeMap;

use landfall_deploy::plan::storage::Queue;
use landfall_deploy::plan::{Function, Route, Setting, Trigger, Vpc, logical_id};

use super::grants;
use crate::{Config, Destination, SecretName, Source};

/// The only function that runs handlers.
pub const PROCESSOR_BINARY: &str = "landfall-processor";
/// The sweeper's name in a plan.
pub const SWEEPER: &str = "Sweeper";
/// In MB, for a function that needs no more.
pub const FUNCTION_MEMORY: u32 = 256;
/// In MB: ten bodies of the largest size, each with its envelope or with what a script makes of it.
const PROCESSOR_MEMORY: u32 = 512;
/// In MB. Lambda gives CPU in proportion, and a batch of thousands needs it to be answered in time.
const BATCH_MEMORY: u32 = 1024;
/// Room for the longest attempt, its lease, and a wait for its rate slot.
const PROCESSOR_TIMEOUT: u32 = 120;
/// Lambda allows no more.
const LONGEST_TIMEOUT: u32 = 900;
/// `sam local invoke --env-vars` sets only variables that the template declares. Empty means unset.
const UNSET: Setting = Setting::Text(String::new());

/// Whether the processor's variables stay under Lambda's 4 KB, whatever AWS names the secrets.
pub(super) fn secrets_fit(config: &Config) -> bool {
    const OTHER_VARIABLES: usize = 950;
    const ARN_AROUND_LOGICAL_ID: usize = 90;
    let size = |secret: &SecretName| secret.arn_variable().len() + secret.logical_id().len() + ARN_AROUND_LOGICAL_ID;
    OTHER_VARIABLES + config.processor_secrets().iter().map(size).sum::<usize>() <= 4096
}

pub(crate) fn ingest(config: &Config, source: &Source) -> Function {
    let (name, secrets) = (&source.name, source.secrets());
    let route = Route { source: name.clone(), provider: source.provider.name, prefers_api: source.needs_api_route() };
    let mut variables = variables(&secrets);
    variables.insert("LANDFALL_SOURCE".into(), Setting::Text(name.clone()));
    variables.extend(secrets.iter().map(|secret| (secret.variable(), UNSET)));
    Function {
        name: logical_id("Source", name, ""),
        binary: "landfall-ingest",
        memory: if source.provider.batch.0.is_some() { BATCH_MEMORY } else { FUNCTION_MEMORY },
        timeout: 15,
        variables,
        grants: grants::ingest(config, source),
        trigger: Trigger::Requests(route),
        reserved_concurrency: source.reserved_concurrency,
        vpc: None,
    }
}

pub(crate) fn processor(config: &Config) -> Function {
    let concurrency = config.stack.processor_concurrency;
    // It mostly waits, and is billed by its memory meanwhile.
    let copies_no_body = |to: &Destination| {
        to.sink.http().is_some() && !to.sink.commits_writes() && to.filter.is_none() && to.transform.is_none()
    };
    let is_small = config.destinations.values().all(copies_no_body);
    Function {
        name: "Processor".into(),
        binary: PROCESSOR_BINARY,
        memory: if is_small { FUNCTION_MEMORY } else { PROCESSOR_MEMORY },
        timeout: PROCESSOR_TIMEOUT,
        variables: variables(&config.processor_secrets()),
        grants: grants::processor(config),
        trigger: Trigger::Messages(vec![(Queue::Fast, concurrency), (Queue::Slow, (concurrency / 2).max(2))]),
        reserved_concurrency: None,
        vpc: config.stack.vpc.clone().map(|it| Vpc { subnets: it.subnets, security_groups: it.security_groups }),
    }
}

pub(super) fn sweeper(config: &Config) -> Function {
    // It cannot read them. An ARN that changes tells it that a destination's secret is new.
    let mut secrets = config.destination_secrets();
    secrets.retain(|secret| matches!(secret, SecretName::Signing(_)));
    Function {
        name: SWEEPER.into(),
        binary: "landfall-sweeper",
        memory: FUNCTION_MEMORY,
        timeout: 55,
        variables: variables(&secrets),
        grants: grants::sweeper(config),
        trigger: Trigger::Schedule { minutes: 1 },
        reserved_concurrency: None,
        vpc: None,
    }
}

/// Each source has its own, so that no function can read another's API key.
pub(super) fn reconciler(config: &Config, source: &Source) -> Option<Function> {
    let minutes = source.reconcile?.as_secs().div_ceil(60) as u32;
    let secrets: Vec<_> = [source.api_key()].into_iter().chain(source.hash_key()).collect();
    let mut variables = variables(&secrets);
    variables.insert("LANDFALL_SOURCE".into(), Setting::Text(source.name.clone()));
    Some(Function {
        name: logical_id("Reconciler", &source.name, ""),
        binary: "landfall-reconciler",
        memory: FUNCTION_MEMORY,
        // So that a run has ended when the next begins.
        timeout: (60 * minutes - 5).min(LONGEST_TIMEOUT),
        variables,
        grants: grants::reconciler(config, source, &secrets),
        trigger: Trigger::Schedule { minutes },
        reserved_concurrency: None,
        vpc: None,
    })
}

pub(super) fn console(config: &Config) -> Option<Function> {
    config.stack.console.as_ref()?;
    let mut variables = variables(&config.console_secrets());
    variables.insert("LANDFALL_CONSOLE_URL".into(), Setting::ConsoleUrl);
    Some(Function {
        name: "Console".into(),
        binary: "landfall-console",
        memory: BATCH_MEMORY,
        // The HTTP API waits no longer.
        timeout: 30,
        variables,
        grants: grants::console(config),
        trigger: Trigger::Console,
        reserved_concurrency: None,
        vpc: None,
    })
}

/// What every function is told, and the ARNs of `secrets`.
fn variables(secrets: &[SecretName]) -> BTreeMap<String, Setting> {
    let common = [
        ("LANDFALL_STACK", Setting::StackName),
        ("LANDFALL_ENV", Setting::Environment),
        ("LANDFALL_TABLE", Setting::TableName),
        ("LANDFALL_BUCKET", Setting::BucketName),
        ("LANDFALL_QUEUE_URL", Setting::QueueUrl(Queue::Fast)),
        ("LANDFALL_SLOW_QUEUE_URL", Setting::QueueUrl(Queue::Slow)),
        ("LANDFALL_LOCAL_ENDPOINT", UNSET),
    ];
    let arns = secrets.iter().map(|secret| (secret.arn_variable(), Setting::SecretArn(secret.logical_id())));
    common.map(|(name, value)| (name.to_owned(), value)).into_iter().chain(arns).collect()
}
