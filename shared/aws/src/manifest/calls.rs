//! The few calls that finding a stack, reading its metrics and a drill take.

use std::time::Duration;

use anyhow::Result;
use aws_config::SdkConfig;
use bytes::Bytes;
use http::Request;
use serde_json::Value;

use crate::calls::{Calls, Retries};

/// A function's whole zip is downloaded within these.
const PATIENT: Retries = Retries {
    attempt_time: Duration::from_secs(20),
    whole_time: Duration::from_secs(45),
    pauses: &[Duration::from_millis(200), Duration::from_millis(800), Duration::from_millis(3200)],
};

impl Calls {
    pub fn new(sdk: &SdkConfig) -> Self {
        Self::with(sdk, None, PATIENT)
    }

    pub async fn ssm(&self, operation: &str, input: &Value) -> Result<Value> {
        self.json("ssm", "1.1", &format!("AmazonSSM.{operation}"), input).await
    }

    pub async fn cloudwatch(&self, operation: &str, input: &Value) -> Result<Value> {
        self.json("monitoring", "1.0", &format!("GraniteServiceVersion20100801.{operation}"), input).await
    }

    /// A call in AWS's query protocol, whose answer is XML.
    #[cfg(feature = "operator")]
    pub async fn query(&self, service: &str, fields: &[(&str, &str)]) -> Result<String> {
        let form = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let request = Request::post(format!("{}/", self.client.endpoint(service)?))
            .header("content-type", "application/x-www-form-urlencoded");
        Ok(String::from_utf8(self.send(&self.client.sign(service, request.body(form.into())?).await?).await?.into())?)
    }

    /// IAM has one region in each partition.
    #[cfg(feature = "operator")]
    pub fn to_iam(sdk: &SdkConfig) -> Self {
        let own = sdk.region().map_or("", AsRef::as_ref);
        let region = [("cn-", "cn-north-1"), ("us-gov-", "us-gov-west-1"), ("eusc-", own), ("", "us-east-1")];
        let region = region.into_iter().find(|(start, _)| own.starts_with(start)).map(|(_, region)| region);
        Self::with(sdk, region, PATIENT)
    }

    pub async fn lambda(&self, path_and_query: &str) -> Result<Value> {
        let request = Request::get(self.client.endpoint("lambda")? + path_and_query);
        self.signed("lambda", request.body(Bytes::new())?).await
    }

    /// What a presigned URL gives.
    pub async fn download(&self, url: &str) -> Result<Bytes> {
        self.send(&Request::get(url).body(Bytes::new())?).await
    }
}
