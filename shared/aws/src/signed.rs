//! Signed calls to the services of which Landfall needs one or two. Their SDKs would add minutes to every build.

use std::time::SystemTime;

use anyhow::{Context, Result};
use aws_config::SdkConfig;
use aws_credential_types::provider::ProvideCredentials;
use aws_smithy_runtime_api::client::http::{HttpConnector, SharedHttpConnector};
use aws_smithy_types::body::SdkBody;
use aws_smithy_types::byte_stream::ByteStream;
use aws_types::service_config::ServiceConfigKey;
use bytes::Bytes;
use http::{Request, Response};
use landfall_gateway::sigv4::Signer;

/// The text of the first element called `name` in an answer's XML, which must have no attributes.
pub(crate) fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    Some(xml.split_once(&format!("<{name}>"))?.1.split_once('<')?.0)
}

/// Calls in one region. None is repeated, and the caller limits their time.
pub(crate) struct SignedClient {
    sdk: SdkConfig,
    region: Option<String>,
    connector: SharedHttpConnector,
}

impl SignedClient {
    /// A client for `region`, or else for that of `sdk`.
    pub fn new(sdk: &SdkConfig, region: Option<&str>, connector: SharedHttpConnector) -> Self {
        let region = region.or(sdk.region().map(AsRef::as_ref)).map(Into::into);
        Self { sdk: sdk.clone(), region, connector }
    }

    fn region(&self) -> Result<&str> {
        self.region.as_deref().context("no AWS region is set")
    }

    /// The URL of `service`, with no slash at its end.
    pub fn endpoint(&self, service: &str) -> Result<String> {
        let id = match service {
            "monitoring" => "CloudWatch",
            "logs" => "CloudWatch Logs",
            "secretsmanager" => "Secrets Manager",
            same => same,
        };
        let key = ServiceConfigKey::builder().service_id(id).env("AWS_ENDPOINT_URL").profile("endpoint_url").build()?;
        let own = self.sdk.service_config().and_then(|settings| settings.load_config(key));
        if let Some(url) = own.as_deref().or(self.sdk.endpoint_url()) {
            return Ok(url.trim_end_matches('/').into());
        }
        let (region, fips) = (self.region()?, if self.sdk.use_fips() == Some(true) { "-fips" } else { "" });
        match (service, region) {
            ("iam", "us-east-1") => return Ok(format!("https://iam{fips}.amazonaws.com")),
            ("iam", "us-gov-west-1") => return Ok("https://iam.us-gov.amazonaws.com".into()),
            _ => {}
        }
        let domain = match region.split('-').next() {
            Some("cn") => "amazonaws.com.cn",
            Some("eusc") => "amazonaws.eu",
            _ => "amazonaws.com",
        };
        Ok(format!("https://{service}{fips}.{region}.{domain}"))
    }

    pub async fn sign(&self, service: &str, request: Request<Bytes>) -> Result<Request<Bytes>> {
        let source = self.sdk.credentials_provider().context("the SDK has no source of credentials")?;
        let (credentials, (mut head, body)) = (source.provide_credentials().await?, request.into_parts());
        let signer = Signer { credentials, service, region: self.region()?, now: SystemTime::now() };
        signer.sign(head.method.as_str(), &head.uri.to_string(), &mut head.headers, &body)?;
        Ok(Request::from_parts(head, body))
    }

    /// The whole answer, whatever its status.
    pub async fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>> {
        let response = self.connector.call(request.map(SdkBody::from).try_into()?).await?;
        let (head, body) = response.try_into_http1x()?.into_parts();
        let body = ByteStream::new(body).collect().await?;
        Ok(Response::from_parts(head, body.into_bytes()))
    }
}
