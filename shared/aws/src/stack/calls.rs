//! The few calls to SSM and Lambda that finding a stack takes. Their SDKs would add minutes to every build.

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail};
use aws_config::SdkConfig;
use aws_credential_types::provider::ProvideCredentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use aws_smithy_runtime_api::client::http::{HttpConnector, SharedHttpConnector};
use aws_smithy_types::body::SdkBody;
use aws_smithy_types::byte_stream::ByteStream;
use bytes::Bytes;
use http::{Request, StatusCode};
use serde_json::Value;

use crate::{connections, variable};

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
pub struct Calls<'a> {
    sdk: &'a SdkConfig,
    connector: SharedHttpConnector,
}

impl<'a> Calls<'a> {
    pub fn new(sdk: &'a SdkConfig) -> Self {
        Self { sdk, connector: connections::direct(TIME_LIMIT) }
    }

    pub async fn ssm(&self, operation: &str, input: &Value) -> Result<Value> {
        let request = Request::post(format!("{}/", self.endpoint("ssm")?))
            .header("content-type", "application/x-amz-json-1.1")
            .header("x-amz-target", format!("AmazonSSM.{operation}"));
        self.signed("ssm", request.body(input.to_string())?).await
    }

    pub async fn lambda(&self, path_and_query: &str) -> Result<Value> {
        let request = Request::get(self.endpoint("lambda")? + path_and_query);
        self.signed("lambda", request.body(String::new())?).await
    }

    /// What a presigned URL gives.
    pub async fn download(&self, url: &str) -> Result<Bytes> {
        self.send(&Request::get(url).body(String::new())?).await
    }

    fn region(&self) -> Result<&str> {
        Ok(self.sdk.region().context("no AWS region is set")?.as_ref())
    }

    fn endpoint(&self, service: &str) -> Result<String> {
        let own = variable(&format!("AWS_ENDPOINT_URL_{}", service.to_uppercase()));
        if let Some(url) = own.as_deref().or(self.sdk.endpoint_url()) {
            return Ok(url.trim_end_matches('/').into());
        }
        let (region, fips) = (self.region()?, if self.sdk.use_fips() == Some(true) { "-fips" } else { "" });
        let domain = match region.split('-').next() {
            Some("cn") => "amazonaws.com.cn",
            Some("eusc") => "amazonaws.eu",
            _ => "amazonaws.com",
        };
        Ok(format!("https://{service}{fips}.{region}.{domain}"))
    }

    async fn signed(&self, service: &str, mut request: Request<String>) -> Result<Value> {
        let source = self.sdk.credentials_provider().context("the SDK has no source of credentials")?;
        let identity = source.provide_credentials().await?.into();
        let parameters = (SigningParams::builder().identity(&identity).region(self.region()?).name(service))
            .time(SystemTime::now())
            .settings(SigningSettings::default());
        let headers = request.headers().iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        let body = SignableBody::Bytes(request.body().as_bytes());
        let signable = SignableRequest::new(request.method().as_str(), request.uri().to_string(), headers, body)?;
        let (signature, _) = sign(signable, &parameters.build()?.into())?.into_parts();
        signature.apply_to_request_http1x(&mut request);
        Ok(serde_json::from_slice(&self.send(&request).await?)?)
    }

    /// Each of these calls only reads, so it is safe to repeat.
    async fn send(&self, request: &Request<String>) -> Result<Bytes> {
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

    async fn send_once(&self, request: &Request<String>) -> Result<Bytes> {
        let response = self.connector.call(request.clone().map(SdkBody::from).try_into()?).await?;
        let status = StatusCode::from_u16(response.status().as_u16())?;
        let body =
            tokio::time::timeout(TIME_LIMIT, ByteStream::new(response.into_body()).collect()).await??.into_bytes();
        if !status.is_success() {
            let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
            let text = |keys: &[&str]| keys.iter().find_map(|key| answer[key].as_str()).unwrap_or_default().to_owned();
            bail!(Refusal { status, code: text(&["__type"]), message: text(&["message", "Message"]) });
        }
        Ok(body)
    }
}
