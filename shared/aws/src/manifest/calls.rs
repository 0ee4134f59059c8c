//! The few calls that finding a stack, reading its metrics and a drill take.

use std::time::Duration;

use anyhow::{Result, bail};
use aws_config::SdkConfig;
use bytes::Bytes;
use http::{Request, StatusCode};
use serde_json::Value;

use crate::signed::{SignedClient, element};

const TIME_LIMIT: Duration = Duration::from_secs(10);
const PAUSES: [Duration; 3] = [Duration::from_millis(100), Duration::from_millis(400), Duration::from_millis(1600)];

/// What AWS has answered in place of a result.
#[derive(Debug, thiserror::Error)]
#[error("HTTP {}: {code} {message}", status.as_u16())]
pub struct Refusal {
    status: StatusCode,
    pub code: String,
    message: String,
}

/// Calls in one region.
pub struct Calls(SignedClient);

impl Calls {
    pub fn new(sdk: &SdkConfig) -> Self {
        Self(SignedClient::new(sdk, None, TIME_LIMIT))
    }

    pub async fn ssm(&self, operation: &str, input: &Value) -> Result<Value> {
        self.json("ssm", "1.1", &format!("AmazonSSM.{operation}"), input).await
    }

    pub async fn cloudwatch(&self, operation: &str, input: &Value) -> Result<Value> {
        self.json("monitoring", "1.0", &format!("GraniteServiceVersion20100801.{operation}"), input).await
    }

    /// A call in that `version` of AWS's JSON protocol.
    pub async fn json(&self, service: &str, version: &str, target: &str, input: &Value) -> Result<Value> {
        let request = Request::post(format!("{}/", self.0.endpoint(service)?))
            .header("content-type", format!("application/x-amz-json-{version}"))
            .header("x-amz-target", target);
        self.signed(service, request.body(input.to_string().into())?).await
    }

    /// A call in AWS's query protocol, whose answer is XML.
    #[cfg(feature = "operator")]
    pub async fn query(&self, service: &str, fields: &[(&str, &str)]) -> Result<String> {
        let form = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let request = Request::post(format!("{}/", self.0.endpoint(service)?))
            .header("content-type", "application/x-www-form-urlencoded");
        Ok(String::from_utf8(self.send(&self.0.sign(service, request.body(form.into())?).await?).await?.into())?)
    }

    /// IAM has one region in each partition.
    #[cfg(feature = "operator")]
    pub fn to_iam(sdk: &SdkConfig) -> Self {
        let own = sdk.region().map_or("", AsRef::as_ref);
        let region = [("cn-", "cn-north-1"), ("us-gov-", "us-gov-west-1"), ("eusc-", own), ("", "us-east-1")];
        let region = region.into_iter().find(|(start, _)| own.starts_with(start)).map(|(_, region)| region);
        Self(SignedClient::new(sdk, region, TIME_LIMIT))
    }

    pub async fn lambda(&self, path_and_query: &str) -> Result<Value> {
        let request = Request::get(self.0.endpoint("lambda")? + path_and_query);
        self.signed("lambda", request.body(Bytes::new())?).await
    }

    /// What a presigned URL gives.
    pub async fn download(&self, url: &str) -> Result<Bytes> {
        self.send(&Request::get(url).body(Bytes::new())?).await
    }

    async fn signed(&self, service: &str, request: Request<Bytes>) -> Result<Value> {
        let answer = self.send(&self.0.sign(service, request).await?).await?;
        // A call with no result answers with no body.
        Ok(if answer.is_empty() { Value::Null } else { serde_json::from_slice(&answer)? })
    }

    /// Each of these calls is safe to repeat.
    async fn send(&self, request: &Request<Bytes>) -> Result<Bytes> {
        let is_lasting = |refusal: &Refusal| {
            let is_throttled = refusal.status == StatusCode::TOO_MANY_REQUESTS || refusal.code.contains("Throttling");
            refusal.status.is_client_error() && !is_throttled
        };
        for pause in PAUSES {
            match self.send_once(request).await {
                Err(error) if !error.downcast_ref().is_some_and(is_lasting) => tokio::time::sleep(pause).await,
                result => return result,
            }
        }
        self.send_once(request).await
    }

    async fn send_once(&self, request: &Request<Bytes>) -> Result<Bytes> {
        let response = self.0.send(request.clone()).await?;
        let (status, body) = (response.status(), response.into_body());
        if !status.is_success() {
            let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
            let xml = String::from_utf8_lossy(&body);
            let text = |keys: &[&str]| {
                keys.iter()
                    .find_map(|key| answer[key].as_str().or_else(|| element(&xml, key)))
                    .unwrap_or_default()
                    .to_owned()
            };
            bail!(Refusal { status, code: text(&["__type", "Code"]), message: text(&["message", "Message"]) });
        }
        Ok(body)
    }
}
