//! How `--stack` finds its region and credentials, against a stand-in for SSM and CloudFormation.

use std::fs;
use std::sync::{Arc, Mutex};

use axum::Router;
use http::{HeaderMap, StatusCode};
use serde_json::json;
use tokio::runtime::Runtime;

use crate::project::Project;

struct Aws {
    url: String,
    /// The access key and the region of each search for a manifest.
    calls: Arc<Mutex<Vec<String>>>,
    _runtime: Runtime,
}

impl Aws {
    /// It has a stack called `shop` in each of `regions`, whose manifest has only its id.
    fn with_stacks_in(regions: &'static [&str]) -> Self {
        Self::new(regions, &[])
    }

    /// The stacks in `unpublished` have no manifest.
    fn new(regions: &'static [&str], unpublished: &'static [&str]) -> Self {
        let (runtime, calls) = (Runtime::new().unwrap(), Arc::<Mutex<Vec<_>>>::default());
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let (url, seen) = (format!("http://{}", listener.local_addr().unwrap()), calls.clone());
        let answer = move |headers: HeaderMap, body: String| async move {
            let scope: Vec<_> = headers["authorization"].to_str().unwrap().split(['=', '/']).collect();
            let (key, region, service) = (scope[1], scope[3], scope[4]);
            if service == "ssm" && !body.contains("NextToken") {
                seen.lock().unwrap().push(format!("{key} {region}"));
                // SSM may answer with an empty page that is not the last.
                return (StatusCode::OK, json!({"Parameters": [], "NextToken": "2"}).to_string());
            }
            if service == "ssm" {
                let part = json!({"Name": "/landfall/shop/1", "Value": json!({"StackId": arn(region)}).to_string()});
                let parameters = Vec::from_iter(regions.contains(&region).then_some(part));
                return (StatusCode::OK, json!({"Parameters": parameters}).to_string());
            }
            if !unpublished.contains(&region) {
                let error = "<ErrorResponse><Error><Code>ValidationError</Code></Error></ErrorResponse>";
                return (StatusCode::BAD_REQUEST, error.to_owned());
            }
            let output = "<OutputKey>EnvironmentName</OutputKey><OutputValue>live</OutputValue>";
            let stacks = format!("<Stacks><member><Outputs><member>{output}</member></Outputs></member></Stacks>");
            let result = format!("<DescribeStacksResult>{stacks}</DescribeStacksResult>");
            (StatusCode::OK, format!("<DescribeStacksResponse>{result}</DescribeStacksResponse>"))
        };
        runtime.spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
        Self { url, calls, _runtime: runtime }
    }

    /// The error of a command on `stack`, and the calls that it made.
    fn ask(&self, project: &Project, stack: &str, variables: &[(&str, &str)]) -> (String, Vec<String>) {
        let mut command = project.command(&format!("events list --stack {stack}"));
        command.env_clear().env("PATH", format!("{}:/usr/bin:/bin", project.path("").display()));
        command.env("AWS_CONFIG_FILE", project.path("config")).env("AWS_SHARED_CREDENTIALS_FILE", project.path("none"));
        command.env("AWS_EC2_METADATA_DISABLED", "true").env("AWS_ENDPOINT_URL", &self.url);
        let output = command.envs(variables.iter().copied()).output().unwrap();
        (String::from_utf8(output.stderr).unwrap(), std::mem::take(&mut self.calls.lock().unwrap()))
    }
}

fn arn(region: &str) -> String {
    format!("arn:aws:cloudformation:{region}:123456789012:stack/shop/1")
}

/// The stack was found, and then had too little in its manifest.
const FOUND: &str = "manifest has no StackName";

fn with_profiles() -> Project {
    let project = Project::empty();
    let profile = |name, key, region| {
        format!("[{name}]\naws_access_key_id = {key}\naws_secret_access_key = dummy\nregion = {region}\n")
    };
    project.write("config", profile("default", "own", "eu-west-1") + &profile("profile ops", "ops", "eu-west-2"));
    project
}

#[test]
fn the_region_and_the_profile_are_those_that_sam_deploys_with() {
    let (aws, project) = (Aws::with_stacks_in(&[]), with_profiles());
    let default_region = [("AWS_DEFAULT_REGION", "us-east-2")];
    let shop = "[default.deploy.parameters]\nregion = 'sa-east-1'\n[live.global.parameters]\nstack_name = 'shop'\n";
    for (samconfig, variables, call, origin) in [
        (String::new(), &[][..], "own eu-west-1", "your AWS profile"),
        (String::new(), &default_region, "own us-east-2", "AWS_DEFAULT_REGION"),
        (format!("{shop}profile = 'ops'"), &[], "ops eu-west-2", "your AWS profile"),
        (format!("{shop}region = 'ca-central-1'"), &default_region, "own ca-central-1", "samconfig.toml"),
    ] {
        project.write("samconfig.toml", &samconfig);
        let (error, calls) = aws.ask(&project, "shop", variables);
        assert!(calls == [call] && error.contains(&format!("(from {origin})")), "{samconfig}: {calls:?} {error}");
    }
}

#[test]
fn a_stack_in_aws_region_is_found_too_and_two_of_a_name_are_never_guessed_between() {
    let (project, variables) = (with_profiles(), [("AWS_REGION", "us-west-2")]);
    for regions in [&["eu-west-1"], &["us-west-2"]] {
        let (error, _) = Aws::with_stacks_in(regions).ask(&project, "shop", &variables);
        assert!(error.contains(FOUND), "{error}");
    }

    let aws = Aws::with_stacks_in(&["eu-west-1", "us-west-2"]);
    let (error, _) = aws.ask(&project, "shop", &variables);
    assert!(error.contains(&arn("eu-west-1")) && error.contains(&arn("us-west-2")), "{error}");
    let (error, calls) = aws.ask(&project, &arn("us-west-2"), &variables);
    assert!(error.contains(FOUND) && calls == ["own us-west-2"], "{error}");
    let (error, _) = aws.ask(&project, &arn("us-west-2").replace("123456789012", "999999999999"), &variables);
    assert!(error.contains("there is no stack"), "{error}");
}

#[test]
fn a_stack_with_no_manifest_is_told_to_deploy_again_and_is_not_passed_over() {
    let (project, variables) = (with_profiles(), [("AWS_REGION", "us-west-2")]);
    let deploy = "landfall template && sam build --config-env live && sam deploy --config-env live --stack-name shop";
    let (error, _) = Aws::new(&["us-west-2"], &["eu-west-1"]).ask(&project, "shop", &variables);
    assert!(error.contains(deploy) && !error.contains("--region"), "{error}");
    let (error, _) = Aws::new(&[], &["us-west-2"]).ask(&project, "shop", &variables);
    assert!(error.contains(&format!("{deploy} --region us-west-2")), "{error}");
}

#[cfg(unix)]
#[test]
fn credentials_come_from_a_slow_prompt_or_from_a_login_that_only_the_aws_cli_knows() {
    let (aws, project) = (Aws::with_stacks_in(&["eu-west-1"]), Project::empty());
    let credentials = r#"{"Version": 1, "AccessKeyId": "signed-in", "SecretAccessKey": "dummy"}"#;
    // The prompt takes longer than any call may.
    project.write("aws", format!("#!/bin/sh\n[ \"$1\" = prompt ] && sleep 10\necho '{credentials}'"));
    fs::set_permissions(project.path("aws"), std::os::unix::fs::PermissionsExt::from_mode(0o700)).unwrap();
    for source in ["credential_process = aws prompt", "login_session = arn:aws:iam::123456789012:user/owner"] {
        project.write("config", format!("[default]\nregion = eu-west-1\n{source}"));
        let (error, calls) = aws.ask(&project, "shop", &[]);
        assert!(error.contains(FOUND) && calls == ["signed-in eu-west-1"], "{source}: {error}");
    }
}
