//! Fetches providers' keys over the connections that a function has anyway, so that ingest links no second client.

use anyhow::{Result, ensure};
use async_trait::async_trait;
use aws_smithy_runtime_api::client::http::HttpConnector;
use aws_smithy_types::body::SdkBody;
use aws_smithy_types::byte_stream::ByteStream;
use bytes::Bytes;
use http::header::USER_AGENT;
use http::{HeaderValue, Request, Response};
use landfall_gateway::ports::{KeySource, MAX_KEY_ANSWER};

use crate::connections;

pub(crate) struct KeyClient;

#[async_trait]
impl KeySource for KeyClient {
    async fn call(&self, mut request: Request<Bytes>) -> Result<Response<Bytes>> {
        request.headers_mut().insert(USER_AGENT, HeaderValue::from_static("Landfall"));
        let response = connections::external().call(request.map(SdkBody::from).try_into()?).await?;
        let (head, body) = response.try_into_http1x()?.into_parts();
        let (mut stream, mut body) = (ByteStream::new(body), Vec::new());
        while let Some(chunk) = stream.try_next().await? {
            body.extend(chunk);
            ensure!(body.len() <= MAX_KEY_ANSWER, "the answer is too long");
        }
        Ok(Response::from_parts(head, body.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fake::Server;

    #[tokio::test]
    async fn it_gives_an_answer_of_any_status_up_to_the_limit() {
        let long: &'static str = "x".repeat(MAX_KEY_ANSWER + 1).leak();
        let mut answers = [(302, "moved"), (200, long)].into_iter();
        let server = Server::answering(move |_| answers.next().unwrap());
        let call = || KeyClient.call(Request::get(&server.url).body(Bytes::new()).unwrap());
        let moved = call().await.unwrap();
        assert_eq!((moved.status().as_u16(), &moved.body()[..]), (302, &b"moved"[..]));
        assert!(call().await.unwrap_err().to_string().contains("too long"));
    }
}
