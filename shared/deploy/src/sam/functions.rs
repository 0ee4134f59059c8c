//! The functions, each with its role and its log group, and the queues and schedule that invoke them.

use serde_json::{Map, Value, json};

use super::policies;
use super::sections::{Sections, arn, reference};
use crate::plan::storage::{BATCH_SIZE, Queue};
use crate::plan::{Function, Setting, Trigger};

pub(super) fn add(sections: &mut Sections, function: &Function) {
    let Function { name, binary, .. } = function;
    let (id, logs, role) = (format!("{name}Function"), format!("{name}Logs"), format!("{name}Role"));
    sections.add(&logs, "AWS::Logs::LogGroup", json!({"RetentionInDays": reference("LogRetentionDays")}));
    add_role(sections, &role, &logs, function);

    let variables: Map<_, _> = function.variables.iter().map(|(name, value)| (name.clone(), setting(value))).collect();
    let mut properties = json!({
        "CodeUri": "functions",
        "Handler": "bootstrap",
        "Runtime": "provided.al2023",
        "Architectures": [reference("Architecture")],
        "MemorySize": function.memory,
        "Timeout": function.timeout,
        "Role": arn(&role),
        "LoggingConfig": {"LogGroup": reference(&logs)},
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
        Trigger::Messages(queues) => {
            // It queues its own retries, and Lambda would cut that chain after about 16.
            properties["RecursiveLoop"] = "Allow".into();
            queues.iter().for_each(|(queue, concurrency)| add_mapping(sections, &id, *queue, *concurrency));
        }
        Trigger::EveryMinute => {
            properties["Events"] =
                json!({"EveryMinute": {"Type": "Schedule", "Properties": {"Schedule": "rate(1 minute)"}}});
        }
    }
    let resource = sections.add(&id, "AWS::Serverless::Function", properties);
    resource["Metadata"] = json!({"BuildMethod": "rust-cargolambda", "BuildProperties": {"Binary": binary}});
    // Naming a handler makes the template stale, and `landfall template` checks that it exists.
    if !function.handlers.is_empty() {
        resource["Metadata"]["Handlers"] = json!(function.handlers);
    }
}

fn add_role(sections: &mut Sections, id: &str, logs: &str, function: &Function) {
    let grants = function.grants.iter().map(policies::statement);
    let statements: Value = [policies::write_logs(logs)].into_iter().chain(grants).collect();
    let trust =
        json!({"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"});
    let properties = json!({
        "AssumeRolePolicyDocument": {"Version": "2012-10-17", "Statement": [trust]},
        "Policies": [{"PolicyName": function.binary, "PolicyDocument": {"Version": "2012-10-17", "Statement": statements}}],
    });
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

fn setting(setting: &Setting) -> Value {
    match setting {
        Setting::Text(text) => text.as_str().into(),
        Setting::StackName => reference("AWS::StackName"),
        Setting::Environment => reference("Environment"),
        Setting::TableName => reference("Table"),
        Setting::BucketName => reference("Bucket"),
        Setting::QueueUrl(queue) => reference(queue.id()),
        Setting::SecretArn(id) => reference(id),
    }
}
