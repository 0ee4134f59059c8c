//! Signed calls that are safe to repeat, and are repeated as an SDK would.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use aws_config::SdkConfig;
use bytes::Bytes;
use http::{Request, StatusCode};
use serde::Serialize;
use serde_json::Value;
use tokio::time::{sleep, timeout};

use crate::connections;
use crate::signed::{SignedClient, element};

/// Parts of the codes that ask for a later try, though their status is 400.
const PASSING: [&str; 4] = ["Throttl", "ThroughputExceeded", "RequestLimitExceeded", "RequestTimeout"];

/// What AWS has answered in place of a result.
#[derive(Debug, thiserror::Error)]
#[error("HTTP {}: {code} {message}", status.as_u16())]
pub(crate) struct Refusal {
    status: StatusCode,
    pub code: String,
    message: String,
    body: Body,
}

/// It may have an event, so no error prints it.
struct Body(Bytes);

impl std::fmt::Debug for Body {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} bytes", self.0.len())
    }
}

impl Refusal {
    fn new(status: StatusCode, body: Bytes) -> Self {
        let (json, xml): (Value, _) =
            (serde_json::from_slice(&body).unwrap_or_default(), String::from_utf8_lossy(&body));
        let text = |keys: [&str; 2]| keys.into_iter().find_map(|key| json[key].as_str().or_else(|| element(&xml, key)));
        // Some services put a namespace before it.
        let code = text(["__type", "Code"]).and_then(|code| code.rsplit('#').next()).unwrap_or_default().into();
        Self {
            status,
            code,
            message: text(["message", "Message"]).unwrap_or_default().into(),
            body: Body(body.clone()),
        }
    }

    pub fn body(&self) -> &[u8] {
        &self.body.0
    }

    fn is_lasting(&self) -> bool {
        let may_pass = self.status == StatusCode::TOO_MANY_REQUESTS || PASSING.iter().any(|it| self.code.contains(it));
        self.status.is_client_error() && !may_pass
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Retries {
    pub attempt_time: Duration,
    pub whole_time: Duration,
    /// The longest wait before each further attempt.
    pub pauses: &'static [Duration],
}

/// Calls in one region.
pub(crate) struct Calls {
    pub client: SignedClient,
    retries: Retries,
}

impl Calls {
    /// Calls in `region`, or else in that of `sdk`.
    pub fn with(sdk: &SdkConfig, region: Option<&str>, retries: Retries) -> Self {
        Self { client: SignedClient::new(sdk, region, connections::direct()), retries }
    }

    /// A call in that `version` of AWS's JSON protocol.
    pub async fn json(&self, service: &str, version: &str, target: &str, input: &impl Serialize) -> Result<Value> {
        let request = Request::post(self.client.endpoint(service)? + "/")
            .header("content-type", format!("application/x-amz-json-{version}"))
            .header("x-amz-target", target);
        self.signed(service, request.body(serde_json::to_vec(input)?.into())?).await
    }

    pub async fn signed(&self, service: &str, request: Request<Bytes>) -> Result<Value> {
        let answer = self.send(&self.client.sign(service, request).await?).await?;
        // A call with no result answers with no body.
        Ok(if answer.is_empty() { Value::Null } else { serde_json::from_slice(&answer)? })
    }

    pub async fn send(&self, request: &Request<Bytes>) -> Result<Bytes> {
        let attempts = async {
            for pause in self.retries.pauses {
                match self.send_once(request).await {
                    Err(error) if !error.downcast_ref().is_some_and(Refusal::is_lasting) => {
                        sleep(pause.mul_f64(fastrand::f64())).await;
                    }
                    result => return result,
                }
            }
            self.send_once(request).await
        };
        within(self.retries.whole_time, attempts).await
    }

    async fn send_once(&self, request: &Request<Bytes>) -> Result<Bytes> {
        let response = within(self.retries.attempt_time, self.client.send(request.clone())).await?;
        let (status, body) = (response.status(), response.into_body());
        if !status.is_success() {
            bail!(Refusal::new(status, body));
        }
        Ok(body)
    }
}

async fn within<T>(limit: Duration, call: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(limit, call).await.ok().with_context(|| format!("AWS has not answered within {limit:?}"))?
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::TimeoutProfile;
    use crate::fake::Server;

    #[tokio::test]
    async fn only_what_may_pass_is_tried_again_and_three_times_at_most() {
        for (status, body, attempts) in [
            (0, "", 3),
            (500, "<html>", 3),
            (429, "", 3),
            (400, r#"{"__type":"com.amazon.coral.availability#ThrottlingException"}"#, 3),
            (400, r#"{"__type":"com.amazonaws.dynamodb.v20120810#ProvisionedThroughputExceededException"}"#, 3),
            (400, r#"{"__type":"com.amazonaws.dynamodb.v20120810#RequestLimitExceeded"}"#, 3),
            (400, r#"{"__type":"com.amazon.coral.service#AccessDeniedException"}"#, 1),
            (403, "<Error><Code>ExpiredToken</Code></Error>", 1),
        ] {
            let server = Server::answering(move |_| (status, body));
            let calls = Calls::with(&server.sdk(connections()).await, None, TimeoutProfile::Worker.retries());
            assert!(calls.json("dynamodb", "1.0", "Any", &()).await.is_err());
            assert_eq!(server.heads().len(), attempts, "{status} {body}");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_server_that_never_answers_is_given_up_on() {
        let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let sdk = Server::answering(|_| (200, "")).sdk(connections()).await.into_builder();
        let sdk = sdk.endpoint_url(format!("http://{}", silent.local_addr().unwrap())).build();
        let call = Calls::with(&sdk, None, TimeoutProfile::Sender.retries()).json("dynamodb", "1.0", "Any", &()).await;
        assert_eq!(call.unwrap_err().to_string(), "AWS has not answered within 2.7s");
    }
}
