//! Large bodies, in S3.

use anyhow::Result;
use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_config::timeout::TimeoutConfig;
use aws_sdk_s3::Client;
use aws_sdk_s3::error::ProvideErrorMetadata;
use bytes::Bytes;
use landfall_gateway::ports::BlobStore;

use crate::lazy_client::{Lazy, lazy};

pub(crate) struct Bucket {
    client: Lazy<Client>,
    name: String,
}

impl Bucket {
    pub fn new(sdk: &SdkConfig, timeouts: TimeoutConfig, name: String) -> Self {
        Self { client: client(sdk, timeouts), name }
    }
}

pub(crate) fn client(sdk: &SdkConfig, timeouts: TimeoutConfig) -> Lazy<Client> {
    lazy(sdk, |sdk| {
        // An emulator has no host name for each bucket.
        let config = aws_sdk_s3::config::Builder::from(sdk).force_path_style(sdk.endpoint_url().is_some());
        Client::from_conf(config.timeout_config(timeouts).build())
    })
}

#[async_trait]
impl BlobStore for Bucket {
    fn location(&self) -> String {
        self.name.clone()
    }

    async fn put(&self, key: &str, body: Bytes) -> Result<()> {
        self.client.put_object().bucket(&self.name).key(key).body(body.into()).send().await?;
        Ok(())
    }

    async fn get(&self, key: &str) -> Result<Bytes> {
        let object = match self.client.get_object().bucket(&self.name).key(key).send().await {
            Err(error) if error.as_service_error().is_some_and(|error| error.is_no_such_key()) => {
                return Err(std::io::Error::from(std::io::ErrorKind::NotFound).into());
            }
            Err(error) if error.code() == Some("AccessDenied") => {
                return Err(std::io::Error::new(std::io::ErrorKind::PermissionDenied, error).into());
            }
            object => object?,
        };
        Ok(object.body.collect().await?.into_bytes())
    }

    async fn delete(&self, key: &str) -> Result<()> {
        self.client.delete_object().bucket(&self.name).key(key).send().await?;
        Ok(())
    }

    async fn list(&self, prefix: &str, after: &str) -> Result<Vec<String>> {
        let request = self.client.list_objects_v2().bucket(&self.name).prefix(prefix).start_after(after.max(prefix));
        Ok(request.send().await?.contents.into_iter().flatten().filter_map(|object| object.key).collect())
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Error, ErrorKind};

    use super::*;
    use crate::connections::connections;
    use crate::fake::Server;

    #[tokio::test]
    async fn tells_a_missing_object_from_a_denied_one() {
        for (status, body, kind) in [
            (404, "<Error><Code>NoSuchKey</Code></Error>", Some(ErrorKind::NotFound)),
            (403, "<Error><Code>AccessDenied</Code></Error>", Some(ErrorKind::PermissionDenied)),
            (400, "<Error><Code>ExpiredToken</Code></Error>", None),
        ] {
            let server = Server::answering(move |_| (status, body));
            let bucket = Bucket::new(&server.sdk(connections()).await, TimeoutConfig::disabled(), "bodies".into());
            assert_eq!(bucket.get("key").await.unwrap_err().downcast_ref().map(Error::kind), kind);
        }
    }
}
