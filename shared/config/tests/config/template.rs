//! What the emulator does not enforce: roles, retention and encryption.

use landfall_config::Project;
use landfall_deploy::sam;
use serde_json::{Value, json};

pub const SOURCES: &str = "[sources]\na.provider = 'cleff'\nb = { provider = 'properly', reserved_concurrency = 7 }\n";

pub fn sam_template(project: &Project) -> Result<Value, sam::TooLarge> {
    sam::build(&project.to_plan().unwrap())
}

pub fn resources(more: &str) -> Value {
    sam_template(&Project::parse(&format!("{SOURCES}{more}")).unwrap()).unwrap()["Resources"].take()
}

pub fn statements<'a>(resources: &'a Value, role: &str) -> &'a Vec<Value> {
    resources[role]["Properties"]["Policies"][0]["PolicyDocument"]["Statement"].as_array().unwrap()
}

#[test]
fn an_ingest_role_can_only_add_its_own_events_and_read_its_own_secret() {
    let resources = resources("");
    let statements = statements(&resources, "SourceARole");
    let actions: Vec<_> = statements.iter().flat_map(|statement| statement["Action"].as_array().unwrap()).collect();
    let logs = ["logs:CreateLogStream", "logs:PutLogEvents"];
    // It deletes what it has uploaded for a duplicate, which may be an erased event's retry.
    let store = ["dynamodb:PutItem", "s3:GetObject", "s3:PutObject", "s3:DeleteObject"];
    assert_eq!(
        actions,
        [&logs[..], &store, &["sqs:SendMessage", "s3:PutObject", "secretsmanager:GetSecretValue"]].concat()
    );
    assert_eq!(statements[1]["Condition"]["ForAllValues:StringLike"]["dynamodb:LeadingKeys"], json!(["event#a#*"]));
    assert_eq!(statements[2]["Resource"], json!({"Fn::Sub": "${Bucket.Arn}/bodies/*/*/a/*"}));
    assert_eq!(statements[4]["Resource"], json!({"Fn::Sub": "${Bucket.Arn}/spill/a/*"}));
    assert_eq!(statements[5]["Resource"], json!({"Fn::GetAtt": ["SourceASecret", "Id"]}));
}

#[test]
fn the_processor_may_reach_each_destination_and_no_source_secret() {
    let resources = resources(
        "[destinations]\n\
         app = { type = 'http', url = 'https://app.example.com/url-token' }\n\
         queue = { type = 'sqs', queue_url = 'https://sqs.eu-west-1.amazonaws.com/123456789012/in' }\n\
         bus = { type = 'eventbridge', bus = 'orders' }\n\
         books = { type = 'handler', handler = 'books', tables = ['ledger'], kms_key = 'k1' }",
    );
    let policy = json!(statements(&resources, "ProcessorRole")).to_string();
    for allowed in [
        "DestinationAppSecret",
        "arn:aws:sqs:eu-west-1:123456789012:in",
        "event-bus/orders",
        "events:DescribeEventBus",
        "table/ledger",
        "key/k1",
    ] {
        assert!(policy.contains(allowed), "{allowed}");
    }
    assert!(!policy.contains("SourceASecret") && !policy.contains("\"*\""), "{policy}");
    assert!(!resources.to_string().contains("url-token"));
}

#[test]
fn data_is_encrypted_recoverable_and_outlives_the_stack() {
    let resources = resources("");
    for id in ["Table", "Bucket", "SourceASecret", "SourceBSecret"] {
        let policies = [&resources[id]["DeletionPolicy"], &resources[id]["UpdateReplacePolicy"]];
        assert_eq!(policies, ["RetainExceptOnCreate", "Retain"], "{id}");
    }
    for setting in [
        "/Table/Properties/SSESpecification/SSEEnabled",
        "/Table/Properties/TimeToLiveSpecification/Enabled",
        "/Table/Properties/PointInTimeRecoverySpecification/PointInTimeRecoveryEnabled",
        "/Bucket/Properties/PublicAccessBlockConfiguration/BlockPublicPolicy",
        "/Queue/Properties/SqsManagedSseEnabled",
    ] {
        assert_eq!(resources.pointer(setting), Some(&json!(true)), "{setting}");
    }
}

#[test]
fn reserved_concurrency_and_a_vpc_are_there_only_if_asked_for() {
    let resources = resources("[env.prod.stack]\nvpc = { subnets = ['subnet-1'], security_groups = ['sg-1'] }");
    let reserved = |id: &str| resources[id]["Properties"].get("ReservedConcurrentExecutions");
    assert_eq!((reserved("SourceAFunction"), reserved("SourceBFunction")), (None, Some(&json!(7))));
    let vpc = json!({"SubnetIds": ["subnet-1"], "SecurityGroupIds": ["sg-1"]});
    let only_in_prod = json!({"Fn::If": ["InProd", vpc, {"Ref": "AWS::NoValue"}]});
    assert_eq!(resources["ProcessorFunction"]["Properties"]["VpcConfig"], only_in_prod);
}

#[test]
fn a_template_agrees_however_git_saved_it_but_not_once_a_source_changes() {
    let render = |text: &str| sam::render(&Project::parse(text).unwrap().to_plan().unwrap()).unwrap();
    let rendered = render(SOURCES);
    assert!(sam::agrees(&format!("\u{feff}{}", rendered.replace('\n', "\r\n")), &rendered));
    assert!(!sam::agrees(&rendered, &render(&format!("{SOURCES}c.provider = 'cleff'"))));
}

#[test]
fn the_most_sources_fit_a_stack_and_more_across_environments_are_refused() {
    let sources =
        |table: &str, count| (0..count).map(|n| format!("{table}{n}.provider = 'cleff'\n")).collect::<String>();
    let build = |text: String| sam_template(&Project::parse(&text).unwrap());
    assert!(build(sources("sources.s", 40)).is_ok());
    let refusal = build(sources("env.a.sources.a", 25) + &sources("env.b.sources.b", 25)).unwrap_err();
    assert!(refusal.to_string().contains("resources and CloudFormation allows 500"), "{refusal}");
}

const ADOPT: &str = "[stack]\nadopt = { table = ' old-Table ', bucket = 'old-bucket' }\n";

#[test]
fn an_adopted_table_and_bucket_are_used_everywhere_and_not_made() {
    let template = sam_template(&Project::parse(&format!("{SOURCES}{ADOPT}")).unwrap()).unwrap();
    assert_eq!(template["Outputs"]["TableName"]["Value"], "old-Table");
    let policy = json!(statements(&template["Resources"], "SweeperRole")).to_string();
    assert!(
        policy.contains(":table/old-Table/index/by-due") && policy.contains(":s3:::old-bucket/bodies/*"),
        "{policy}"
    );
    for trace in [
        "AWS::DynamoDB::Table",
        "AWS::S3::Bucket\"",
        "\"Table\"",
        "Ref\":\"Bucket",
        "[\"Bucket",
        "${Table.",
        "${Bucket.",
    ] {
        assert!(!template.to_string().contains(trace), "{trace}");
    }
}

#[test]
fn staging_does_not_inherit_productions_table() {
    let text = format!("{SOURCES}{ADOPT}[env.staging.stack]\nprocessor_concurrency = 2");
    let project = Project::parse(&text).unwrap();
    assert!(project.environment(Some("staging")).unwrap().stack.adopt.is_none());
    assert_eq!(sam_template(&project).unwrap()["Resources"]["Table"]["Condition"], "InStaging");
    let shared = format!("{text}\nadopt = {{ table = 'another', bucket = 'old-bucket' }}");
    assert!(Project::parse(&shared).unwrap_err().to_string().contains("adopt the same table or bucket"));
}

#[test]
fn the_sweeper_may_check_a_record_in_a_transaction() {
    assert!(json!(statements(&resources(""), "SweeperRole")).to_string().contains("dynamodb:ConditionCheckItem"));
}

#[test]
fn a_region_without_function_urls_gets_the_api_route_in_their_place() {
    let environments = "[env]\nstaging.sources.c.provider = 'cleff'\n\
                        on.stack.function_urls = true\noff.stack.function_urls = false";
    let template = sam_template(&Project::parse(&format!("{SOURCES}{environments}")).unwrap()).unwrap();
    for (environment, region, urls) in [
        ("default", "us-east-1", 2),
        ("staging", "eu-south-2", 3),
        ("default", "ap-south-2", 0),
        ("staging", "us-gov-west-1", 0),
        ("on", "ap-south-2", 2),
        ("off", "us-east-1", 0),
    ] {
        let parameters = [("Environment", environment), ("AWS::Region", region)];
        let stack = sam::resolve(&template, &parameters);
        let count = |text| stack["Resources"].to_string().matches(text).count();
        assert_eq!([count("AWS::Lambda::Url"), count(r#""Principal":"*"}"#)], [urls, 2 * urls], "{parameters:?}");
        let [url, route] = ["SourceAUrl", "SourceAApiUrl"].map(|name| &stack["Outputs"][name]["Value"]);
        assert_eq!(url == route, urls == 0, "{parameters:?}");
    }
}

#[test]
fn a_functions_url_and_permissions_are_made_one_after_another() {
    let resources = resources("");
    let before = |id: &&str| resources[*id]["DependsOn"].as_str();
    let chain: Vec<_> = std::iter::successors(Some("SourceAFunctionURLInvokeAllowPublicAccess"), before).collect();
    assert_eq!(chain[1..], ["SourceAFunctionUrlPublicPermissions", "SourceAFunctionUrl", "SourceAApiPermission"]);
}

#[test]
fn a_source_with_a_password_is_registered_at_the_api_route() {
    let text = "[sources.a]\nprovider = 'custom'\nid = 'id'\nsignature = { algorithm = 'basic' }";
    let outputs = sam_template(&Project::parse(text).unwrap()).unwrap()["Outputs"].take();
    let is_advised = |name: &str| outputs[name]["Description"].as_str().unwrap().starts_with("Register");
    assert_eq!((is_advised("SourceAUrl"), is_advised("SourceAApiUrl")), (false, true));
}

#[test]
fn a_key_a_boundary_and_tags_reach_only_the_environment_that_has_them() {
    let (key, boundary) = ("arn:aws:kms:eu-west-1:123456789012:key/k", "arn:aws:iam::123456789012:policy/b");
    let live =
        format!("[env.live.stack]\nkms_key = '{key}'\npermissions_boundary = '{boundary}'\ntags = {{ a = 'b' }}");
    let template = sam_template(&Project::parse(&format!("{SOURCES}{live}")).unwrap()).unwrap();
    let [usual, live] =
        ["default", "live"].map(|name| sam::resolve(&template, &[("Environment", name)])["Resources"].take());
    assert!(usual["Table"]["Properties"]["Tags"].is_null());
    assert!(!usual.to_string().contains(key) && !usual.to_string().contains(boundary));
    // SAM cannot take a condition around a function's tags.
    let tags = &template["Resources"]["SweeperFunction"]["Properties"]["Tags"];
    assert_eq!(tags, &json!({"a": {"Fn::If": ["InDefault", "", "b"]}}));
    for id in
        ["Table", "Bucket", "Queue", "SlowQueue", "DeadLetterQueue", "SourceASecret", "SourceARole", "SweeperRole"]
    {
        assert!(live[id].to_string().contains(key) && !live[id].to_string().contains("SqsManagedSse"), "{id}");
        assert_eq!(live[id]["Properties"]["Tags"], json!([{"Key": "a", "Value": "b"}]), "{id}");
    }
    assert_eq!(live["ProcessorRole"]["Properties"]["PermissionsBoundary"], boundary);
}

#[test]
fn what_aws_would_refuse_halfway_through_a_deploy_is_refused_at_once() {
    for (setting, cause) in [
        ("architecture = 'aarch64'", "\"x86_64\" or \"arm64\""),
        ("kms_key = 'alias/ours'", "whole ARN"),
        ("kms_key = 'arn:aws:kms:eu-west-1:123456789012:alias/ours'", "whole ARN"),
        ("permissions_boundary = 'arn:aws:iam::123456789012:policy/${x}'", "whole ARN"),
        ("tags = { 'aws:own' = 'a' }", "a tag takes"),
        ("tags = { team = 'a,b' }", "a tag takes"),
    ] {
        let error = Project::parse(&format!("[stack]\n{setting}")).unwrap_err().to_string();
        assert!(error.contains("line 2") && error.contains(cause), "{error}");
    }
}

#[test]
fn each_part_of_the_largest_manifest_fits_a_free_parameter() {
    let sources = (10..50).map(|number| format!("sources.{}{number}.provider = 'meta'\n", "s".repeat(38)));
    let plan = Project::parse(&sources.collect::<String>()).unwrap().to_plan().unwrap();
    // Terraform's, which is longer than CloudFormation's.
    let arn = |key: &str| {
        let (stack, suffix) = ("n".repeat(40), "0".repeat(26));
        format!("arn:aws-us-gov:secretsmanager:ap-southeast-7:123456789012:secret:{stack}/{key}-{suffix}-AbCdEf")
    };
    let parts = plan.stacks["default"].manifest();
    for part in &parts {
        let text = part.iter().map(|setting| (setting.key(), arn(&setting.key()))).collect::<Value>().to_string();
        assert!(text.len() <= 4096, "{}", text.len());
    }
    assert_eq!(parts[1..].concat().len(), 4 * 40 + 2);
}
