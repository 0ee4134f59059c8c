//! A Lambda function, as a destination: it gets the envelope, and its result may have writes.

use std::sync::Arc;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, StatusCode};
use landfall_config::sink::LambdaConfig;
use landfall_core::report::{Cause, Report, excerpt};
use serde_json::Value;
use url::Url;

use super::writes::{MAX_ANSWER, WriteRules};
use super::{Envelope, Outgoing, Receipt, Sink};
use crate::Services;
use crate::ports::{Http, Post};

/// Lambda answers 200 whether or not the function has failed, and says so in this.
const FUNCTION_ERROR: &str = "x-amz-function-error";

/// Calls one function and waits for it.
#[async_trait]
pub trait Invoke: Send + Sync {
    /// Calls it once with `payload`, and gives the whole answer as Lambda's API has it.
    async fn invoke(&self, payload: Bytes) -> Result<http::Response<Bytes>>;
}

/// Sends to a function.
pub struct FunctionSink {
    function: Box<dyn Invoke>,
    rules: Option<WriteRules>,
}

impl FunctionSink {
    /// The sink that reaches the function of `config` through `function`.
    pub fn new(config: &LambdaConfig, services: &Services, function: impl Invoke + 'static) -> Self {
        let rules = config.commit.as_ref().map(|commit| WriteRules::new(commit, services.store.table()));
        Self { function: Box::new(function), rules }
    }
}

#[async_trait]
impl Sink for FunctionSink {
    async fn send(&self, outgoing: &Outgoing<'_>) -> Result<Receipt> {
        let answer = outgoing.within_timeout(self.function.invoke(Envelope::of(outgoing)?.text.into())).await?;
        let (status, has_failed) = (answer.status(), answer.headers().contains_key(FUNCTION_ERROR));
        if status.is_success() && !has_failed {
            let writes = self.rules.as_ref().map(|rules| rules.read(answer.body())).transpose()?;
            return Ok(Receipt { writes: writes.unwrap_or_default(), ..Receipt::default() });
        }
        let said: Value = serde_json::from_slice(answer.body()).unwrap_or_default();
        let words = ["errorType", "errorMessage", "message", "Message"].map(|key| said[key].as_str());
        let words = words.into_iter().flatten().collect::<Vec<_>>().join(": ");
        let what = if has_failed { "the function failed".into() } else { format!("HTTP {}", status.as_u16()) };
        let mut report = Report::failure(Cause::Destination, format!("{what}: {words}").trim_end_matches([':', ' ']));
        // Python's runtime calls it the one, and Node's the other.
        let frames = ["stackTrace", "trace"].iter().filter_map(|key| said[key].as_array()).flatten();
        let trace = frames.filter_map(Value::as_str).map(str::trim_end).collect::<Vec<_>>().join("\n");
        let response = if words.is_empty() { String::from_utf8_lossy(answer.body()).into_owned() } else { trace };
        report.outcome.response = Some(excerpt(&response)).filter(|response| !response.is_empty());
        // A throttled function is left alone for a while, at no cost in attempts.
        report.outcome.status = (status == StatusCode::TOO_MANY_REQUESTS).then_some(status.as_u16());
        Ok(Receipt { report, writes: Vec::new() })
    }
}

/// A function's `local_url`, which `dev` posts to in its place.
pub struct LocalFunction {
    /// Where it is.
    pub url: Url,
    /// How it is reached.
    pub client: Arc<dyn Http>,
}

#[async_trait]
impl Invoke for LocalFunction {
    async fn invoke(&self, body: Bytes) -> Result<http::Response<Bytes>> {
        let headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        let post = Post { url: self.url.clone(), allow_private: true, headers, body, answer_limit: MAX_ANSWER };
        let response = self.client.post(post).await?;
        let start = response.start.await;
        ensure!(start.is_whole, "the result was cut off, or is larger than 6 MiB");
        let mut answer = http::Response::new(start.bytes.into());
        (*answer.status_mut(), *answer.headers_mut()) = (response.status, response.headers);
        Ok(answer)
    }
}
