//! The HTTP API in front of the team console.

use serde_json::{Value, json};

use super::sections::{Sections, arn, reference, substitute};
use crate::plan::Trigger;

const API: &str = "ConsoleApi";

pub(super) fn url() -> Value {
    json!({"Fn::GetAtt": [API, "ApiEndpoint"]})
}

/// `function` is the logical id of the function that answers.
pub(super) fn add(sections: &mut Sections, function: &str) {
    let name = substitute("${AWS::StackName}-console");
    sections.add(API, "AWS::ApiGatewayV2::Api", json!({"Name": name, "ProtocolType": "HTTP"}));
    let (rate, burst) = Trigger::CONSOLE_THROTTLE;
    let stage = json!({
        "ApiId": reference(API),
        "StageName": "$default",
        "AutoDeploy": true,
        "DefaultRouteSettings": {"ThrottlingRateLimit": rate, "ThrottlingBurstLimit": burst},
    });
    sections.add("ConsoleApiStage", "AWS::ApiGatewayV2::Stage", stage);
    let integration = json!({
        "ApiId": reference(API),
        "IntegrationType": "AWS_PROXY",
        "IntegrationUri": arn(function),
        "PayloadFormatVersion": "2.0",
    });
    sections.add("ConsoleIntegration", "AWS::ApiGatewayV2::Integration", integration);
    let target = substitute("integrations/${ConsoleIntegration}");
    let route = json!({"ApiId": reference(API), "RouteKey": "$default", "Target": target});
    sections.add("ConsoleRoute", "AWS::ApiGatewayV2::Route", route);
    let permission = json!({
        "Action": "lambda:InvokeFunction",
        "FunctionName": reference(function),
        "Principal": "apigateway.amazonaws.com",
        "SourceArn": substitute("arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${ConsoleApi}/*"),
    });
    sections.add("ConsoleApiPermission", "AWS::Lambda::Permission", permission);
    sections.output("ConsoleUrl", "The team console. Its redirect URI is this and /auth/callback", url());
}
