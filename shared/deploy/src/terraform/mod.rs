//! Renders a [`Plan`] as a module for Terraform and OpenTofu.
//!
//! The resources, in `module/`, are the same for every plan. They take what is particular from [`PLAN_FILE`].

mod monitoring;
mod policies;

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::plan::manifest::{LAYER_PREFIX, PREFIX, Tool};
use crate::plan::storage::{BATCH_SIZE, EXPIRY_ATTRIBUTE, INDEXES, Index, MAX_RECEIVES, Queue};
use crate::plan::{Domain, Function, Grant, Plan, REGIONS_WITHOUT_URLS, Route, Secret, Setting, Stack, Trigger};

/// The resources. One file, so that an upgrade leaves none behind and the owner's own can lie beside it.
pub const MODULE_FILE: &str = "terraform/landfall.tf";
/// The plan, as JSON.
pub const PLAN_FILE: &str = "terraform/landfall.json";
/// Where the module looks for its artifacts.
pub const BUILD_FOLDER: &str = "terraform/build";

const MODULE: [&str; 11] = [
    "# Written by `landfall template`. Edit landfall.toml, or put files of your own beside this one.\n",
    include_str!("module/variables.tf"),
    include_str!("module/plan.tf"),
    include_str!("module/storage.tf"),
    include_str!("module/functions.tf"),
    include_str!("module/urls.tf"),
    include_str!("module/domain.tf"),
    include_str!("module/console.tf"),
    include_str!("module/monitoring.tf"),
    include_str!("module/manifest.tf"),
    include_str!("module/outputs.tf"),
];

/// The path and the text of each file. `names` has the default name of each environment's stack.
pub fn render(plan: &Plan, names: &BTreeMap<String, String>, release: &str) -> [(String, String); 2] {
    let stacks: Map<_, _> = plan.stacks.iter().map(|(name, it)| (name.clone(), stack(it, &names[name]))).collect();
    let index = |it: &Index| (it.name.to_owned(), json!({"sort_key": it.sort_key, "includes": it.includes}));
    let data = json!({
        "release": release,
        "default_environment": plan.default_environment,
        "environments": stacks,
        "indexes": INDEXES.iter().map(index).collect::<Map<_, _>>(),
        "expiry_attribute": EXPIRY_ATTRIBUTE,
        "dead_letters": {"id": Queue::DeadLetters.id(), "retention": Queue::DeadLetters.retention()},
        "max_receives": MAX_RECEIVES,
        "batch_size": BATCH_SIZE,
        "generated_secret": {"length": Secret::GENERATED_LENGTH, "excluded": Secret::excluded_characters()},
        "key_grant": policies::statement(&Grant::use_key()),
        "regions_without_urls": REGIONS_WITHOUT_URLS,
        "manifest": {"prefix": PREFIX, "layer_prefix": LAYER_PREFIX, "tool": Tool::Terraform.name()},
    });
    [(MODULE_FILE.into(), MODULE.join("\n")), (PLAN_FILE.into(), format!("{data:#}\n"))]
}

/// The `names` that the text of a [`PLAN_FILE`] was rendered with. One that cannot be read has none.
pub fn names_in(saved: &str) -> BTreeMap<String, String> {
    let saved: Value = serde_json::from_str(saved.trim_start_matches('\u{feff}')).unwrap_or_default();
    let stacks = saved["environments"].as_object().into_iter().flatten();
    stacks.filter_map(|(environment, stack)| Some((environment.clone(), stack["name"].as_str()?.into()))).collect()
}

fn stack(stack: &Stack, name: &str) -> Value {
    let secret = |it: &Secret| (it.id.clone(), json!({"description": it.description, "is_generated": it.is_generated}));
    let lane = |(queue, visibility): (Queue, u32)| {
        (queue.id().to_owned(), json!({"retention": queue.retention(), "visibility": visibility}))
    };
    let keys = |part: &Vec<Setting>| part.iter().map(Setting::key).collect::<Value>();
    json!({
        "name": name,
        "architecture": stack.architecture.unwrap_or_default().name(),
        "tags": stack.tags,
        "permissions_boundary": stack.permissions_boundary,
        "kms_key": stack.kms_key,
        "adopted": stack.adopted.as_ref().map(|it| json!({"table": it.table, "bucket": it.bucket})),
        "function_urls": stack.function_urls,
        "domain": stack.domain.as_ref().map(domain),
        "secrets": stack.secrets.iter().map(secret).collect::<Map<_, _>>(),
        "lanes": stack.lanes().map(lane).collect::<Map<_, _>>(),
        "functions": stack.functions.iter().map(|it| (it.name.clone(), function(it))).collect::<Map<_, _>>(),
        "alarm_email": stack.alarm_email,
        "alarms": stack.alarms.iter().map(|it| (it.id(), monitoring::alarm(it))).collect::<Map<_, _>>(),
        "dashboard": stack.has_dashboard.then(|| monitoring::dashboard(stack)),
        "manifest": (1..).zip(stack.manifest()).map(|(n, part): (u32, _)| (n.to_string(), keys(&part))).collect::<Map<_, _>>(),
    })
}

fn domain(domain @ Domain { name, certificate_arn, hosted_zone_id }: &Domain) -> Value {
    json!({"name": name, "origin": domain.origin(), "certificate_arn": certificate_arn, "hosted_zone_id": hosted_zone_id})
}

fn function(function: &Function) -> Value {
    let (mut texts, mut settings) = (Map::new(), Map::new());
    for (name, value) in &function.variables {
        match value {
            // Only `sam local invoke` needs these declared.
            Setting::Text(text) if text.is_empty() => None,
            Setting::Text(text) => texts.insert(name.clone(), json!(text)),
            deployed => settings.insert(name.clone(), deployed.key().into()),
        };
    }
    let grants = [Grant::write_logs()].into_iter().chain(function.grants.clone());
    let mut value = json!({
        "binary": function.binary,
        "memory": function.memory,
        "timeout": function.timeout,
        "variables": {"texts": texts, "settings": settings},
        "grants": grants.map(|grant| policies::statement(&grant)).collect::<Value>(),
        "reserved_concurrency": function.reserved_concurrency,
        "vpc": function.vpc.as_ref().map(|it| json!({"subnets": it.subnets, "security_groups": it.security_groups})),
        "route": null,
        "queues": {},
        "schedule": null,
        "console": null,
    });
    match &function.trigger {
        Trigger::Requests(Route { source, prefers_api, .. }) => {
            let (path, key) = (format!("{}{source}", Route::PREFIX), Setting::SourceUrl(source.clone()).key());
            value["route"] = json!({"source": source, "path": path, "key": key, "prefers_api": prefers_api});
        }
        Trigger::Messages(queues) => value["queues"] = queues.iter().map(|(queue, most)| (queue.id(), *most)).collect(),
        Trigger::Console => {
            let (rate, burst) = Trigger::CONSOLE_THROTTLE;
            value["console"] = json!({"rate": rate, "burst": burst});
        }
        Trigger::Schedule { minutes } => value["schedule"] = Trigger::rate(*minutes).into(),
    }
    value
}
