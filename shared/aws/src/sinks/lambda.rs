//! Lambda's `Invoke`. The gateway says what its answer means.

use anyhow::Result;
use async_trait::async_trait;
use aws_config::SdkConfig;
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{Request, Response};
use landfall_config::sink::LambdaConfig;
use landfall_gateway::sinks::Invoke;

use crate::connections;
use crate::signed::SignedClient;

pub(super) struct Function {
    client: SignedClient,
    name: String,
}

impl Function {
    pub fn new(sdk: &SdkConfig, config: &LambdaConfig) -> Self {
        // The destination's timeout ends the call.
        Self {
            client: SignedClient::new(sdk, config.region.as_deref(), connections::external()),
            name: config.function.clone(),
        }
    }
}

#[async_trait]
impl Invoke for Function {
    async fn invoke(&self, payload: Bytes) -> Result<Response<Bytes>> {
        let (endpoint, name) = (self.client.endpoint("lambda")?, self.name.replace(':', "%3A"));
        let request = Request::post(format!("{endpoint}/2015-03-31/functions/{name}/invocations"))
            .header(CONTENT_TYPE, "application/json")
            .header("x-amz-invocation-type", "RequestResponse");
        self.client.send(self.client.sign("lambda", request.body(payload)?).await?).await
    }
}
