//! The two ways to a source's function: its Function URL, and its route on the HTTP API.

use serde_json::{Value, json};

use super::sections::{Sections, arn, reference, substitute};
use crate::plan::{Plan, REGIONS_WITHOUT_URLS, Route, Stack, logical_id};

/// The condition under which a stack has Function URLs.
pub(super) const CONDITION: &str = "HasFunctionUrls";
/// What a source's route starts with.
pub(super) const ROUTE_PREFIX: &str = "ANY /webhooks/";

/// The definition of [`CONDITION`]: the region offers them, or the environment says that it does.
pub(super) fn condition(plan: &Plan) -> Value {
    let equals = |name: &str, value: &str| json!({"Fn::Equals": [reference(name), value]});
    let lacking = any(&REGIONS_WITHOUT_URLS.map(|region| equals("AWS::Region", region)));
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
    if stack.function_urls != Some(false) {
        add_function_url(sections, &route.source);
    }
    let register = format!("Register this URL with {}", route.provider);
    if let Some(domain) = &stack.domain {
        sections.output(
            &id("DomainUrl"),
            &register,
            format!("{}{}{}", domain.origin(), Route::PREFIX, route.source).into(),
        );
    }
    let [of_url, of_api_url] = match route.prefers_api {
        _ if stack.domain.is_some() => ["The same source, without the domain"; 2],
        true => ["The same source, for a sender that gives its password unasked", &register],
        false => [&register, "The same source, through the HTTP API"],
    };
    sections.output(&id("Url"), of_url, url(&route.source, stack));
    sections.output(&id("ApiUrl"), of_api_url, api_url(&route.source));
}

fn api_url(source: &str) -> Value {
    substitute(format!("${{Api.ApiEndpoint}}{}{source}", Route::PREFIX))
}

/// The Function URL of `source`, or its route where the stack has none.
pub(super) fn url(source: &str, stack: &Stack) -> Value {
    if stack.function_urls == Some(false) {
        return api_url(source);
    }
    let own = json!({"Fn::GetAtt": [logical_id("Source", source, "FunctionUrl"), "FunctionUrl"]});
    json!({"Fn::If": [CONDITION, own, api_url(source)]})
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
