//! The functions, each with its role and its log group, and the queues and schedule that invoke them.

use serde_json::{Map, Value, json};

use super::sections::{Sections, arn, reference};
use super::settings::setting;
use super::{console, makefile, policies};
use crate::plan::storage::{BATCH_SIZE, Queue};
use crate::plan::{Function, Grant, Stack, Trigger};

pub(super) fn add(sections: &mut Sections, function: &Function, stack: &Stack) {
    let name = &function.name;
    let (id, logs, role) = (format!("{name}Function"), format!("{name}Logs"), format!("{name}Role"));
    sections.add(&logs, "AWS::Logs::LogGroup", json!({"RetentionInDays": reference("LogRetentionDays")}));
    add_role(sections, &role, &logs, function, stack);

    let variables: Map<_, _> =
        function.variables.iter().map(|(name, value)| (name.clone(), setting(value, stack))).collect();
    let mut properties = json!({
        // There is no such folder, so a deploy with no build fails, and does not put empty functions in place.
        "CodeUri": "run-sam-build-first",
        "Handler": "bootstrap",
        "Runtime": "provided.al2023",
        "Architectures": [reference("Architecture")],
        "MemorySize": function.memory,
        "Timeout": function.timeout,
        "Role": arn(&role),
        // Lambda's own three lines for each invocation would be a third of the log. It still reports one that fails.
        "LoggingConfig": {"LogGroup": reference(&logs), "LogFormat": "JSON", "ApplicationLogLevel": "INFO", "SystemLogLevel": "WARN"},
        "Environment": {"Variables": variables},
    });
    if let Some(reserved) = function.reserved_concurrency {
        properties["ReservedConcurrentExecutions"] = reserved.into();
    }
    if let Some(vpc) = &function.vpc {
        properties["VpcConfig"] = json!({"SubnetIds": vpc.subnets, "SecurityGroupIds": vpc.security_groups});
    }
    match &function.trigger {
        Trigger::Requests(_) => {}
        Trigger::Console => console::add(sections, &id),
        Trigger::Messages(queues) => {
            // It queues its own retries, and Lambda would cut that chain after about 16.
            properties["RecursiveLoop"] = "Allow".into();
            queues.iter().for_each(|(queue, concurrency)| add_mapping(sections, &id, *queue, *concurrency));
        }
        Trigger::Schedule { minutes } => {
            // The rule is named after it. It cannot depend on the rate, which environments may differ in.
            let name = if function.name == "Sweeper" { "EveryMinute" } else { "Schedule" };
            properties["Events"] =
                json!({name: {"Type": "Schedule", "Properties": {"Schedule": Trigger::rate(*minutes)}}});
        }
    }
    sections.add(&id, "AWS::Serverless::Function", properties)["Metadata"] = makefile::metadata();
}

fn add_role(sections: &mut Sections, id: &str, logs: &str, function: &Function, stack: &Stack) {
    let key = stack.kms_key.as_ref().map(|_| Grant::use_key());
    let grants = [Grant::write_logs()].into_iter().chain(function.grants.clone()).chain(key);
    let statements: Value = grants.map(|grant| policies::statement(&grant, logs, stack)).collect();
    let trust =
        json!({"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"});
    let mut properties = json!({
        "AssumeRolePolicyDocument": {"Version": "2012-10-17", "Statement": [trust]},
        "Policies": [{"PolicyName": function.binary, "PolicyDocument": {"Version": "2012-10-17", "Statement": statements}}],
    });
    if let Some(boundary) = &stack.permissions_boundary {
        properties["PermissionsBoundary"] = json!(boundary);
    }
    sections.add(id, "AWS::IAM::Role", properties);
}

fn add_mapping(sections: &mut Sections, function: &str, queue: Queue, concurrency: u32) {
    let mapping = json!({
        "FunctionName": reference(function),
        "EventSourceArn": arn(queue.id()),
        "BatchSize": BATCH_SIZE,
        "FunctionResponseTypes": ["ReportBatchItemFailures"],
        "ScalingConfig": {"MaximumConcurrency": concurrency},
    });
    sections.add(&format!("{}Mapping", queue.id()), "AWS::Lambda::EventSourceMapping", mapping);
}
