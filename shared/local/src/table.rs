//! An embedded DynamoDB behind the real SDK client, with function calls in place of a network.

use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use anyhow::{Context, Result};
use async_trait::async_trait;
use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::config::retry::{RetryConfig, RetryPartition, TokenBucket};
use aws_sdk_dynamodb::config::timeout::TimeoutConfig;
use aws_sdk_dynamodb::config::{BehaviorVersion, Credentials, IdentityCache, Region, StalledStreamProtectionConfig};
use aws_smithy_runtime_api::client::http::{HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use dynoxide::{Database, DynoxideError};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::threads::Threads;

/// The name of the gateway's table in a local store.
pub const TABLE_NAME: &str = "landfall";

/// DynamoDB's answer to a request.
pub struct Reply {
    /// The HTTP status.
    pub status: u16,
    /// The JSON body.
    pub body: String,
}

/// Carries a request to DynamoDB. Tests put faults here.
#[async_trait]
pub trait Wire: Send + Sync {
    /// Sends the JSON `request` for an `operation` such as `PutItem`.
    async fn call(&self, operation: &str, request: &[u8]) -> io::Result<Reply>;
}

/// A store that holds the gateway's table, and any that handlers create.
#[derive(Clone)]
pub struct Table {
    database: Database,
    threads: Threads,
}

impl Table {
    /// The store in the SQLite file at `path`.
    pub fn open(path: &Path) -> Result<Self> {
        Self::prepare(Database::new(path.to_str().context("the path is not UTF-8")?)?)
    }

    /// An empty store that keeps nothing on disk.
    pub fn in_memory() -> Result<Self> {
        Self::prepare(Database::memory()?)
    }

    fn prepare(database: Database) -> Result<Self> {
        if database.get_table_metadata(TABLE_NAME)?.is_none() {
            let mut table = landfall_deploy::sam::table_properties();
            table["TableName"] = TABLE_NAME.into();
            database.create_table(serde_json::from_value(table)?)?;
            let expiry = json!({"AttributeName": "expires", "Enabled": true});
            let expiry = json!({"TableName": TABLE_NAME, "TimeToLiveSpecification": expiry});
            database.update_time_to_live(serde_json::from_value(expiry)?)?;
        }
        // SQLite takes one call at a time, and a second thread meanwhile reads or writes the JSON of another.
        Ok(Self { database, threads: Threads::new(2) })
    }

    /// Deletes expired items, as DynamoDB does by itself.
    pub fn delete_expired(&self) -> Result<usize> {
        Ok(self.database.sweep_ttl()?)
    }

    /// Rewrites its file without what has been replaced or deleted.
    pub(crate) fn vacuum(&self) -> Result<()> {
        Ok(self.database.vacuum()?)
    }

    /// Carries out a request. This blocks on the disk.
    pub fn answer(&self, operation: &str, request: &[u8]) -> Reply {
        let result = match operation {
            "BatchGetItem" => self.run(request, Database::batch_get_item),
            "BatchWriteItem" => self.run(request, Database::batch_write_item),
            "CreateTable" => self.run(request, Database::create_table),
            "DeleteItem" => self.run(request, Database::delete_item),
            "DescribeTable" => self.run(request, Database::describe_table),
            "GetItem" => self.run(request, Database::get_item),
            "ListTables" => self.run(request, Database::list_tables),
            "PutItem" => self.run(request, Database::put_item),
            "Query" => self.run(request, Database::query),
            "Scan" => self.run(request, Database::scan),
            "TransactGetItems" => self.run(request, Database::transact_get_items),
            "TransactWriteItems" => self.run(request, Database::transact_write_items),
            "UpdateItem" => self.run(request, Database::update_item),
            _ => Err(DynoxideError::ValidationException(format!("the local store has no {operation}"))),
        };
        match result {
            Ok(body) => Reply { status: 200, body },
            Err(error) => Reply { status: error.status_code(), body: error.to_json() },
        }
    }

    fn run<Request: DeserializeOwned, Response: Serialize>(
        &self,
        request: &[u8],
        action: fn(&Database, Request) -> dynoxide::Result<Response>,
    ) -> dynoxide::Result<String> {
        let invalid = |error: serde_json::Error| DynoxideError::ValidationException(error.to_string());
        serde_json::to_string(&action(&self.database, serde_json::from_slice(request).map_err(invalid)?)?)
            .map_err(invalid)
    }
}

#[async_trait]
impl Wire for Table {
    async fn call(&self, operation: &str, request: &[u8]) -> io::Result<Reply> {
        let (table, operation, request) = (self.clone(), operation.to_owned(), request.to_vec());
        self.threads.run(move || table.answer(&operation, &request)).await
    }
}

struct Connector(Arc<dyn Wire>);

impl fmt::Debug for Connector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Connector")
    }
}

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let wire = self.0.clone();
        HttpConnectorFuture::new(async move {
            let target = request.headers().get("x-amz-target").unwrap_or_default();
            let operation = target.rsplit('.').next().unwrap_or_default();
            let reply = wire.call(operation, request.body().bytes().unwrap_or_default()).await;
            let Reply { status, body } = reply.map_err(|error| ConnectorError::io(error.into()))?;
            let status = status.try_into().map_err(|error| ConnectorError::other(Box::new(error), None))?;
            Ok(HttpResponse::new(status, body.into()))
        })
    }
}

/// A DynamoDB client whose requests go over `wire`. Like a deployed one, it retries what fails.
pub fn client(wire: Arc<dyn Wire>) -> Client {
    let connector = SharedHttpConnector::new(Connector(wire));
    // With no random backoff and no retry budget shared between clients, a seeded test repeats exactly.
    let retry = RetryConfig::standard().with_max_attempts(3).with_max_backoff(std::time::Duration::ZERO);
    let config = aws_sdk_dynamodb::Config::builder()
        .behavior_version(BehaviorVersion::latest())
        .region(Region::from_static("local"))
        .endpoint_url("http://localhost")
        .credentials_provider(Credentials::new("local", "local", None, None, "landfall"))
        .identity_cache(IdentityCache::no_cache())
        .retry_config(retry)
        .retry_partition(RetryPartition::custom("local").token_bucket(TokenBucket::unlimited()).build())
        .timeout_config(TimeoutConfig::disabled())
        .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
        .http_client(http_client_fn(move |_, _| connector.clone()));
    Client::from_conf(config.build())
}
