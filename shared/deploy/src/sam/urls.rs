//! The two ways to a source's function: its Function URL, and its route on the HTTP API.

use serde_json::{Value, json};

use super::sections::{Sections, arn, reference, substitute};
use crate::plan::{Plan, Route, Stack, logical_id};

/// The condition under which a stack has Function URLs.
pub(super) const CONDITION: &str = "HasFunctionUrls";
/// What a source's route starts with.
pub(super) const ROUTE_PREFIX: &str = "ANY /webhooks/";

/// Where CloudFormation has no `AWS::Lambda::Url`. Never add a region that has it: its stacks would lose their URLs.
pub(super) const REGIONS_WITHOUT: [&str; 14] = [
    "ap-east-2",
    "ap-south-2",
    "ap-southeast-4",
    "ap-southeast-5",
    "ap-southeast-6",
    "ap-southeast-7",
    "ca-west-1",
    "cn-northwest-1",
    "eu-central-2",
    "il-central-1",
    "me-central-1",
    "mx-central-1",
    "us-gov-east-1",
    "us-gov-west-1",
];

/// The definition of [`CONDITION`]: the region offers them, or the environment says that it does.
pub(super) fn condition(plan: &Plan) -> Value {
    let equals = |name: &str, value: &str| json!({"Fn::Equals": [reference(name), value]});
    let lacking = any(&REGIONS_WITHOUT.map(|region| equals("AWS::Region", region)));
    let insisting = plan.stacks.iter().filter(|(_, stack)| stack.function_urls == Some(true));
    let mut cases: Vec<_> = insisting.map(|(name, _)| equals("Environment", name)).collect();
    cases.push(json!({"Fn::Not": [lacking]}));
    any(&cases)
}

/// `Fn::Or` joins two to ten conditions.
fn any(conditions: &[Value]) -> Value {
    match conditions {
        [only] => only.clone(),
        few if few.len() <= 10 => json!({"Fn::Or": few}),
        many => any(&many.chunks(10).map(any).collect::<Vec<_>>()),
    }
}

pub(super) fn add_api(sections: &mut Sections) {
    sections.add("Api", "AWS::ApiGatewayV2::Api", json!({"Name": reference("AWS::StackName"), "ProtocolType": "HTTP"}));
    let stage = json!({"ApiId": reference("Api"), "StageName": "$default", "AutoDeploy": true});
    sections.add("ApiStage", "AWS::ApiGatewayV2::Stage", stage);
}

pub(super) fn add(sections: &mut Sections, route: &Route, stack: &Stack) {
    let id = |role| logical_id("Source", &route.source, role);
    add_route(sections, &route.source);
    let api_url = substitute(format!("${{Api.ApiEndpoint}}/webhooks/{}", route.source));
    let mut url = api_url.clone();
    if stack.function_urls != Some(false) {
        add_function_url(sections, &route.source);
        url = json!({"Fn::If": [CONDITION, {"Fn::GetAtt": [id("FunctionUrl"), "FunctionUrl"]}, api_url]});
    }
    let register = format!("Register this URL with {}", route.provider);
    let [of_url, of_api_url] = match route.prefers_api {
        true => ["The same source, for a sender that gives its password unasked", &register],
        false => [&register, "The same source, through the HTTP API"],
    };
    sections.output(&id("Url"), of_url, url);
    sections.output(&id("ApiUrl"), of_api_url, api_url);
}

fn add_route(sections: &mut Sections, name: &str) {
    let id = |role| logical_id("Source", name, role);
    let integration = json!({
        "ApiId": reference("Api"),
        "IntegrationType": "AWS_PROXY",
        "IntegrationUri": arn(&id("Function")),
        "PayloadFormatVersion": "2.0",
    });
    sections.add(&id("Integration"), "AWS::ApiGatewayV2::Integration", integration);
    let route = json!({
        "ApiId": reference("Api"),
        "RouteKey": format!("{ROUTE_PREFIX}{name}"),
        "Target": substitute(format!("integrations/${{{}}}", id("Integration"))),
    });
    sections.add(&id("Route"), "AWS::ApiGatewayV2::Route", route);
    let permission = json!({
        "Action": "lambda:InvokeFunction",
        "FunctionName": reference(&id("Function")),
        "Principal": "apigateway.amazonaws.com",
        "SourceArn": substitute(format!(
            "arn:${{AWS::Partition}}:execute-api:${{AWS::Region}}:${{AWS::AccountId}}:${{Api}}/*/*/webhooks/{name}"
        )),
    });
    sections.add(&id("ApiPermission"), "AWS::Lambda::Permission", permission);
}

/// SAM's `FunctionUrlConfig` takes no condition. These are its ids and properties, which deployed stacks have.
fn add_function_url(sections: &mut Sections, name: &str) {
    let function = logical_id("Source", name, "Function");
    let public = |action: &str, key: &str, value: Value| json!({"Action": action, "FunctionName": reference(&function), "Principal": "*", key: value});
    let resources = [
        ("Url", "Url", json!({"AuthType": "NONE", "TargetFunctionArn": reference(&function)})),
        (
            "UrlPublicPermissions",
            "Permission",
            public("lambda:InvokeFunctionUrl", "FunctionUrlAuthType", "NONE".into()),
        ),
        (
            "URLInvokeAllowPublicAccess",
            "Permission",
            public("lambda:InvokeFunction", "InvokedViaFunctionUrl", true.into()),
        ),
    ];
    // One after another, since Lambda can answer 409 to two changes of a function at once.
    let mut previous = logical_id("Source", name, "ApiPermission");
    for (role, kind, properties) in resources {
        let id = format!("{function}{role}");
        let resource = sections.add(&id, &format!("AWS::Lambda::{kind}"), properties);
        resource["Condition"] = CONDITION.into();
        resource["DependsOn"] = std::mem::replace(&mut previous, id).into();
    }
}
