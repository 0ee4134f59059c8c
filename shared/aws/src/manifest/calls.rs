//! The few calls to SSM, Lambda and CloudWatch that finding a stack and reading its metrics take.

use std::time::Duration;

use anyhow::{Result, bail};
use aws_config::SdkConfig;
use bytes::Bytes;
use http::{Request, StatusCode};
use serde_json::Value;

use crate::signed::SignedClient;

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
        let request = Request::post(format!("{}/", self.0.endpoint("ssm")?))
            .header("content-type", "application/x-amz-json-1.1")
            .header("x-amz-target", format!("AmazonSSM.{operation}"));
        self.signed("ssm", request.body(input.to_string().into())?).await
    }

    pub async fn cloudwatch(&self, operation: &str, input: &Value) -> Result<Value> {
        let request = Request::post(format!("{}/", self.0.endpoint("monitoring")?))
            .header("content-type", "application/x-amz-json-1.0")
            .header("x-amz-target", format!("GraniteServiceVersion20100801.{operation}"));
        self.signed("monitoring", request.body(input.to_string().into())?).await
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
        Ok(serde_json::from_slice(&self.send(&self.0.sign(service, request).await?).await?)?)
    }

    /// Each of these calls only reads, so it is safe to repeat.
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
            let text = |keys: &[&str]| keys.iter().find_map(|key| answer[key].as_str()).unwrap_or_default().to_owned();
            bail!(Refusal { status, code: text(&["__type"]), message: text(&["message", "Message"]) });
        }
        Ok(body)
    }
}
